"""Where tracing was lost. A line that was not seen to run there may have run all the same."""

from collections.abc import Iterable, Sequence

from covledger.api import some
from covledger_verify_api import Follower, Ledger

from .records import Gap


class Blindness:
    def __init__(self, followers: Iterable[Follower]) -> None:
        self._blind = [
            (follow.ledger, follow, blind)
            for follow in followers
            if (blind := [name for name, unit in follow.ledger.units.items() if unit.blind or unit.unmeasured])
        ]

    def hiding(self, path: str) -> str | None:
        """Which unit may have run this file unseen, and why."""
        for ledger, follow, blind in self._blind:
            importers = follow.importers(path) if ledger.traces_tests else set()
            for name in blind:
                unit = ledger.units[name]
                if not unit.unmeasured.isdisjoint({path, *importers}):
                    return f"{name}: it runs the file in a process that gives no coverage"
                if not unit.blind:
                    continue
                is_seen_there = path in unit.reads or (path in ledger.marks and name in ledger.marks[path].units)
                if is_seen_there or unit.file is None or unit.file in importers or _imports_it(ledger, name, path):
                    return f"{name}: {unit.blind}"
        return None

    def sort_out(self, gaps: Sequence[Gap]) -> tuple[list[Gap], list[str]]:
        """The gaps that are known, and the reasons why the others are not."""
        hidden = {path: why for path in {gap.path for gap in gaps} if (why := self.hiding(path))}
        places: dict[str, list[str]] = {}
        for gap in gaps:
            if gap.path in hidden:
                places.setdefault(hidden[gap.path], []).append(f"{gap.path}:{gap.ranges[0][0]}")
        reasons = [
            f"Cannot tell whether {some(found)} ran, as tracing was lost in {why}. Cover it with another test."
            for why, found in places.items()
        ]
        return [gap for gap in gaps if gap.path not in hidden], reasons


def _imports_it(ledger: Ledger, name: str, path: str) -> bool:
    return f"import:{path}" in ledger.units[name].uses
