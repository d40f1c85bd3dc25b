"""The contract of the `verify` plugin: its ledgers, what languages tell it, and what other plugins add to it."""

from .analysis import Analysis, Analyst, Follower, Place
from .checks import Check, Remark, Verifying
from .ledger import (
    Arc,
    Conditions,
    Failure,
    Function,
    Keeping,
    Ledger,
    Marks,
    Outline,
    Scope,
    Shape,
    Test,
    Unit,
    flags,
    join_arc,
    split_arc,
)
from .selection import Edit, Everything, Selection, Selector, Situation, governs_tests, is_prose

__all__ = [
    "Analysis",
    "Analyst",
    "Arc",
    "Check",
    "Conditions",
    "Edit",
    "Everything",
    "Failure",
    "Follower",
    "Function",
    "Keeping",
    "Ledger",
    "Marks",
    "Outline",
    "Place",
    "Remark",
    "Scope",
    "Selection",
    "Selector",
    "Shape",
    "Situation",
    "Test",
    "Unit",
    "Verifying",
    "flags",
    "governs_tests",
    "is_prose",
    "join_arc",
    "split_arc",
]
