"""The contract of the `checks` plugin: what a run was expected to do, against what it did."""

from .counting import CheckCount, Checks, ShortScenario
from .expectations import counted_ids, shortfall

__all__ = ["CheckCount", "Checks", "ShortScenario", "counted_ids", "shortfall"]
