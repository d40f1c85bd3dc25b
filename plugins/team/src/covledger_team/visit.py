"""What one verification takes from the store, and leaves there."""

import time
from collections.abc import Callable, Mapping, Sequence

from covledger.api import Cache, CovledgerError
from covledger_verify_api.sharing import Occasion, Parcels

from . import PUSH, STORE
from .history import Taken, ancestors, take
from .store import Entry, Store

# With the import of the store's library, an answer is late by under 2 s.
_PATIENCE_SECONDS, _PUSH_SECONDS = 1.5, 120
_MOST_ANCESTORS, _MOST_TRIED = 40, 3
# An agent verifies every few seconds, and need not hear each time that the store is down or has nothing.
_QUIET_SECONDS = 60
_asked: Cache[list[tuple[float, str | None]]] = Cache(64)


class StoreVisit:
    def __init__(self, occasion: Occasion) -> None:
        self._occasion, self._context, self._has_failed = occasion, occasion.context, False

    def pull(self) -> str | None:
        context = self._context
        key = (
            context.environment.setting(STORE),
            str(context.project.folder),
            self._occasion.base,
            context.checkout.status().head,
        )
        last = _asked.get(key, list)
        if not last or last[0][0] + _QUIET_SECONDS < time.monotonic():
            last[:] = [(time.monotonic(), self._pull())]
        return last[0][1]

    def _pull(self) -> str | None:
        base, lineage, taken = self._occasion.base, ancestors(self._context, _MOST_ANCESTORS), Taken()
        try:
            store = Store(self._context, _PATIENCE_SECONDS)
            # What lies behind the base is of no use if the store has the base.
            near = [*lineage[: lineage.index(base)], base] if base in lineage else [*lineage, *filter(None, [base])]
            found = store.entries(near)
            has_base = base is not None and self._take(store, found[base], taken)
            if not has_base:
                found |= store.entries([each for each in lineage if each not in found])
            self._take_nearest(store, [each for each in lineage if each in found], found, taken, has_base=has_base)
        except CovledgerError as error:
            self._has_failed = True
            return str(error)
        return next(iter(taken.unusable), None)

    def _take_nearest(
        self, store: Store, lineage: Sequence[str], found: Mapping[str, list[Entry]], taken: Taken, *, has_base: bool
    ) -> None:
        """For selection, which needs the same toolchain."""
        alike = {each: [one for one in found[each] if one.toolchain == self._occasion.toolchain] for each in lineage}
        parcels = self._context.service(Parcels)
        for commit in [each for each in lineage if alike[each]][:_MOST_TRIED]:
            if commit == self._occasion.base and not has_base:
                continue
            if parcels.has_ledgers(self._context, commit) or self._take(store, alike[commit], taken):
                return

    def _take(self, store: Store, entries: Sequence[Entry], taken: Taken) -> bool:
        best = sorted(entries, key=lambda each: each.toolchain != self._occasion.toolchain)[:_MOST_TRIED]
        return any(take(self._context, store, each, taken, with_ledgers=True) for each in best)

    def push(self, commit: str, pack: Callable[[], bytes], *, is_news: bool) -> str | None:
        occasion, environment = self._occasion, self._context.environment
        is_ci = environment.is_ci and occasion.is_default_branch
        if self._has_failed or not {"always": True, "ci": is_ci}.get(environment.setting(PUSH)):
            return None
        try:
            # A listing shows quickly whether the store answers at all.
            store = Store(self._context, _PATIENCE_SECONDS)
            there = store.entries([commit])[commit]
            if not is_news and any(each.toolchain == occasion.toolchain for each in there):
                return None
            store.write(commit, occasion.toolchain, pack(), _PUSH_SECONDS)
        except CovledgerError as error:
            return f"This run was not shared. {error}"
        return f"This run of {commit[:8]} is in the shared store."
