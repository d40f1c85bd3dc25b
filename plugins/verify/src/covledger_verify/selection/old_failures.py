"""Which failures the stored run of the change's base has too, or that the repository accepts."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from covledger_verify_api import Failure, Ledger

from ..ledger.standing import is_alike
from ..sharing.portable import veiled_message
from .certainty import is_same_failure


class OldFailures:
    def __init__(
        self,
        base: Ledger | None,
        root: Path,
        is_outdated: Callable[[Ledger], object],
        is_waived: Callable[[str], object],
    ) -> None:
        self.is_waived, self._root = is_waived, root
        self._then = {each.id: each for each in base.failures} if base else {}
        self.are_known = base is not None
        self.ids = base.failing_ids() if base else set[str]()
        self.is_current = cache(lambda: base is not None and not is_outdated(base))

    def __contains__(self, failure: Failure) -> bool:
        """Under other packages or variables, only the very same message shows it."""
        if self.is_waived(failure.id):
            return True
        if (then := self._then.get(failure.id)) is None:
            return failure.id in self.ids
        is_same = is_alike(then.message, failure.message) or then.message == veiled_message(failure, self._root)
        return is_same or (is_same_failure(then, failure) and self.is_current())

    def was_sure(self, failure: Failure) -> bool:
        return failure in self and failure.id in self._then and self._then[failure.id].is_sure
