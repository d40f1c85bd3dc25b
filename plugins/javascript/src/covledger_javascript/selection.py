"""JavaScript, as `verify` asks about it."""

import re

from covledger_verify_api import Analyst, Selector, Situation


class ScriptAnalyst(Analyst):
    def selector(self, situation: Situation) -> Selector:
        return _ScriptSelector(situation)


class _ScriptSelector(Selector):
    def may_replace_another(self, path: str) -> bool:
        """As a mock, in place of a package, or under another suffix."""
        ledger, stem = self.ledger, _stem(path)
        packages = ledger.conditions.versions if ledger.conditions else {}
        if "__mocks__/" in path or not packages.keys().isdisjoint(stem.split("/")):
            return True
        return any(_stem(each) == stem for unit in ledger.units.values() for each in unit.reads)


def _stem(path: str) -> str:
    return re.sub(r"(?:/index)?\.[^/]*$", "", path)
