"""The findings that a repository accepts."""

from fnmatch import fnmatchcase

from attrs import frozen

from covledger.api import Options, Waiver
from covledger_verify_api import Ledger

from .ledger.evidence import KnownTest
from .options import OLD_FAILURES, REMOVED_TESTS, Reasons
from .thin.records import Thin
from .thin.waivers import Comments


@frozen
class Accepted:
    """The options on both sides of a change, and the comments in its tests."""

    now: Options
    before: Options
    comments: Comments

    def named(self, option: Reasons, name: str) -> Waiver | None:
        reason = self.now.of(option).get(name)
        return Waiver(name, reason, name not in self.before.of(option)) if reason else None

    def thin(self, thin: Thin) -> Waiver | None:
        return self.test(REMOVED_TESTS, thin.id) or self.comments.of_thin(thin)

    def failure(self, ledger: Ledger, id: str) -> Waiver | None:
        test = ledger.tests.get(id)
        known = KnownTest(id, ledger.suite, test.file if test else None, "failed")
        return self.test(OLD_FAILURES, id) or self.comments.of_failure(known)

    def test(self, option: Reasons, id: str) -> Waiver | None:
        """An entry is an id, one of its file, class or function, or a pattern with `*`."""
        for entry, reason in self.now.of(option).items():
            is_inside = id.startswith(entry) and id[len(entry) :][:1] in ("", ":", ".", "[", "/", " ")
            if is_inside or fnmatchcase(id, entry.replace("[", "[[]")):
                return Waiver(id, reason, entry not in self.before.of(option))
        return None
