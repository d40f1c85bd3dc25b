"""The conclusions of a suite's last check. Each holds while its statement, its tests and what they use are the same."""

import contextlib
import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
from attrs import frozen

from covledger.api import VERSION, Context
from covledger_verify_api import governs_tests, is_prose

from .cases import Case, Conclusion
from .reach import Reach


@frozen
class _Stored:
    conditions: str
    ids: dict[str, str]
    """Of the tree's files."""
    conclusions: dict[str, Conclusion]


class Kept:
    def __init__(self, context: Context, reach: Reach) -> None:
        ledger, self._reach, self._roles = reach.ledger, reach, context.checkout.roles
        self._file = context.project.caches.of(context.checkout.root) / "mutants" / _digest(ledger.suite)
        conditions = ledger.conditions
        variables = conditions and [(name, conditions.variables.get(name)) for name in sorted(conditions.looked_up)]
        outside = sorted(ledger.outside.items())
        self._conditions = _digest(VERSION, conditions and conditions.fingerprint, variables, outside)
        self._conclusions: dict[str, Conclusion] = {}
        self._changed: set[str] = set()
        self._current: dict[str, Conclusion] = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            stored = msgspec.msgpack.decode(self._file.read_bytes(), type=_Stored)
            if stored.conditions == self._conditions:
                self._conclusions = stored.conclusions
                self._changed = {path for path, _ in stored.ids.items() ^ ledger.ids.items()}

    def get(self, case: Case) -> Conclusion | None:
        if (conclusion := self._conclusions.get(_key(case))) is None or not self._changed:
            return conclusion
        tests = [*case.route.tests, *case.route.near]
        if any(map(self._reach.may_run_unseen, tests)):
            return None
        used = self._reach.files_used(tests) | {case.subject.path}
        return None if any(self._matters(path, used) for path in self._changed) else conclusion

    def _matters(self, path: str, used: set[str]) -> bool:
        roles = self._roles
        if path in used or governs_tests(roles, path):
            return True
        if not roles.is_code(path):
            return not is_prose(roles, path)
        is_support = roles.is_test(path) and not roles.holds_tests(path)
        return is_support or not used.isdisjoint(self._reach.importers(path))

    def store(self, conclusions: Mapping[Case, Conclusion]) -> None:
        """With those that it was given before, and no older ones."""
        self._current |= {_key(case): each for case, each in conclusions.items() if each.is_lasting}
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._file.parent, delete=False) as aside:
            aside.write(msgspec.msgpack.encode(_Stored(self._conditions, self._reach.ledger.ids, self._current)))
        Path(aside.name).replace(self._file)


def _key(case: Case) -> str:
    subject = case.subject
    mutants = [each.mutant for each in subject.candidates]
    return _digest(subject.path, mutants, sorted(subject.changed), sorted(case.route.tests))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
