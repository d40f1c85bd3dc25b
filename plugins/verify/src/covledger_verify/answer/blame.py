"""Which changed lines a failing test ran, the likeliest cause first."""

import math
from collections.abc import Collection, Iterator
from functools import cache

from attrs import evolve, frozen

from covledger.api import FileChange, Roles
from covledger_verify_api import Failure, Follower, Ledger

from ..change import Change
from ..ledger.figures import Findings
from .records import Failing, Place

_MOST_PLACES, _MOST_SUSPECTS = 5, 400


@frozen
class _Suspect:
    place: Place
    lines: frozenset[int]
    """To have run any of these is to have run it."""


def _suspects(change: FileChange, ledger: Ledger) -> Iterator[_Suspect]:
    path = str(change.path)
    firsts = {line: first for shape in ledger.shapes.get(path, ()) for line, first in shape.first_lines}
    # A line inside a region has no mark of its own.
    regions = sorted((r for shape in ledger.shapes.get(path, ()) for r in shape.regions), key=lambda r: r[0] - r[2])
    for hunk in change.hunks:
        if not hunk.new_count:
            near = max(hunk.new_start - 1, 1)
            yield _Suspect(
                Place(path, ((near, near),), True), frozenset(firsts.get(n, n) for n in (near, hunk.new_start))
            )
        for line in range(hunk.new_start, hunk.new_start + hunk.new_count):
            inner = [first for first, _, last, _ in regions if first <= line <= last][-1:]
            yield _Suspect(Place(path, ((line, line),)), frozenset([line, firsts.get(line, line), *inner]))


def unblamed(failure: Failure) -> Failing:
    location = f"{failure.frames[-1][0]}:{failure.frames[-1][1]}" if failure.frames else None
    return Failing(failure.id, failure.kind, failure.message, location, ())


class Blamer:
    def __init__(self, now: Findings, follow: Follower, change: Change, roles: Roles, flaky: Collection[str]) -> None:
        ledger, is_code = follow.ledger, roles.is_code
        self._now, self._ledger, self._flaky = now, ledger, flaky
        self._files = {each.path: each for each in change.files if each.path and is_code(each.path)}
        self._data = [
            *change.revision.others,
            *(each.path for each in change.files if each.path and not is_code(each.path)),
        ]
        self._suspects = {path: list(_suspects(each, ledger)) for path, each in self._files.items()}
        self._failed = set(map(ledger.unit_of, ledger.failed_tests()))
        self._shares: dict[_Suspect, float] = {}
        self._follow, self._importers = follow, cache(follow.importers)

    def _lines_of(self, units: Collection[str]) -> dict[str, set[int]]:
        figures = (self._now.figures(self._ledger, path) for path in self._follow.files_run_by(units))
        return {each.path: each.lines(each.marks.mask(units)) for each in figures}

    def failing(self, failure: Failure) -> Failing:
        ledger, frames = self._ledger, failure.frames
        units = ledger.with_shared(ledger.unit_of(failure.id)) & ledger.units.keys()
        own = self._lines_of(units)
        files = {*own, *(path for path, _ in frames)}
        ranked: list[tuple[tuple[float, ...], Place]] = []
        for path, suspects in self._suspects.items():
            # Import-time code has run for it too, if it could have loaded the file.
            figures = self._now.figures(ledger, path)
            imported = figures.lines(figures.marks.mask([f"import:{path}"]))
            mentioned = path in own or any(path == each for each, _ in frames)
            for suspect in suspects[:_MOST_SUSPECTS]:
                depth = max(
                    (n for n, (file, line) in enumerate(frames, 1) if file == path and line in suspect.lines), default=0
                )
                if (ran := not suspect.lines.isdisjoint(own.get(path, ()))) or depth:
                    innermost = depth > 0 and depth == len(frames) and (len(frames) > 1 or not ran)
                    ranked.append(((2 + innermost, round(self._share(suspect), 2), depth), suspect.place))
                elif not (suspect.lines.isdisjoint(imported) or files.isdisjoint(self._importers(path))):
                    ranked.append(((mentioned, 0, 0), suspect.place))
        read = {path for name in units for path in ledger.units[name].reads}
        ranked += [((2, 1, 0), Place(path, ())) for path in self._data if path in read]
        # With something that it ran itself, import-time code is a poor suspect.
        direct = [each for each in ranked if each[0][0] >= 2]
        places = _joined(sorted(direct or ranked, key=lambda each: [-part for part in each[0]]))
        return evolve(
            unblamed(failure),
            changed_lines=tuple(places[:_MOST_PLACES]),
            flaky=failure.id in self._flaky or None,
            untraced=ledger.traces is None or None,
        )

    def _share(self, suspect: _Suspect) -> float:
        """Ochiai's measure: highest where all the failing tests ran, and no other."""
        if suspect not in self._shares:
            running = self._now.figures(self._ledger, suspect.place.path).running(suspect.lines)
            self._shares[suspect] = len(running & self._failed) / math.sqrt(len(running) * len(self._failed) or 1)
        return self._shares[suspect]


def _joined(ranked: list[tuple[tuple[float, ...], Place]]) -> list[Place]:
    """Neighbouring lines that are equally likely become one range."""
    joined: list[tuple[tuple[float, ...], Place]] = []
    for rank, place in ranked:
        if (
            joined
            and joined[-1][0] == rank
            and (last := joined[-1][1]).path == place.path
            and last.ranges
            and place.ranges
        ):
            (start, end), line = last.ranges[0], place.ranges[0][0]
            if line == end + 1 and not (last.deleted or place.deleted):
                joined[-1] = rank, Place(place.path, ((start, line),))
                continue
        joined.append((rank, place))
    return [place for _, place in joined]
