"""The contract of the `testrun` plugin: the detected suites, and how each test of a run ended."""

from .outcomes import Outcomes, RecordedOutcome
from .suites import Ended, Failed, Suite, SuiteHistory, SuiteRun, Suites

__all__ = ["Ended", "Failed", "Outcomes", "RecordedOutcome", "Suite", "SuiteHistory", "SuiteRun", "Suites"]
