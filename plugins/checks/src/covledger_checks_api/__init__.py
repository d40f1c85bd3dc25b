"""The contract of the `checks` plugin: what a run was expected to do, against what it did."""

from .counting import Case, CheckCount, Checks, ShortScenario
from .expectations import counted_ids, shortfall

__all__ = ["Case", "CheckCount", "Checks", "ShortScenario", "counted_ids", "shortfall"]
