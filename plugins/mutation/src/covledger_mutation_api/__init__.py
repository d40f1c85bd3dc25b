"""The contract of the `mutation` plugin: how a language supplies mutants, and how a toolchain tries them."""

from .mutants import Breakable, Breaking, Kind, Mutant, Operator
from .trials import Batch, Ending, Harness, Rig, Site, Trial, Unfit

__all__ = [
    "Batch",
    "Breakable",
    "Breaking",
    "Ending",
    "Harness",
    "Kind",
    "Mutant",
    "Operator",
    "Rig",
    "Site",
    "Trial",
    "Unfit",
]
