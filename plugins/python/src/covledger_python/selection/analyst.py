"""Python, as `verify` asks about it."""

from covledger_verify_api import Analyst, Follower, Ledger, Outline, Selector, Situation

from .follower import PythonFollower
from .outline import outline
from .selector import PythonSelector


class PythonAnalyst(Analyst):
    def compares(self, path: str) -> bool:
        return path.endswith((".py", "pyproject.toml"))

    def outline(self, path: str, text: bytes) -> Outline:
        return outline(path, text)

    def selector(self, situation: Situation) -> Selector:
        return PythonSelector(situation) if situation.ledger.traces_tests else Selector(situation)

    def follower(self, ledger: Ledger) -> Follower:
        return PythonFollower(ledger)
