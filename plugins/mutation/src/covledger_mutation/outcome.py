"""What a trial's log says."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import msgspec
from attrs import Factory, define, frozen

from covledger_mutation_api import Ending, Kind


class _Event(msgspec.Struct):
    event: str
    test: str | None = None
    seconds: float = 0
    file: str | None = None
    is_fault: bool = False
    site: int = 0
    kind: Kind | None = None
    is_loading: bool = False
    effect: str = ""


_decode = msgspec.json.Decoder(_Event).decode


@frozen
class Failure:
    test: str | None
    file: str | None
    """The innermost of the project's that the error came through."""
    is_fault: bool
    """The error is of a type that no assertion raises."""


@define
class Outcome:
    ending: Ending
    seconds: float
    passed: dict[str, float] = Factory(dict)
    failures: list[Failure] = Factory(list)
    kinds: dict[int, set[Kind]] = Factory(lambda: defaultdict(set))
    """By site."""
    reached: dict[int, set[str | None]] = Factory(lambda: defaultdict(set))
    """Each site's tests, and `None` for what ran outside any."""
    at_load: set[int] = Factory(set)
    effects: set[str] = Factory(set)
    was_refused: bool = False
    has_looped: bool = False
    is_invalid: bool = False


def read_outcome(log: Path, ids: Mapping[str, str], ending: Ending, seconds: float) -> Outcome:
    """`ids` has the ledger's id for the runner's."""
    outcome, running = Outcome(ending, seconds), None
    for event in _events(log):
        event.test = ids.get(event.test or "")
        match event.event:
            case "started":
                running = event.test
            case "passed" if event.test:
                outcome.passed[event.test], running = event.seconds, None
            case "failed":
                outcome.failures.append(Failure(event.test, event.file, event.is_fault))
                outcome.passed.pop(event.test or "", None)
                running = None
            case "saw":
                outcome.reached[event.site].add(running)
                outcome.kinds[event.site].update(filter(None, [event.kind]))
                outcome.at_load.update([event.site] if event.is_loading else [])
            case "did":
                outcome.effects.add(event.effect)
            case "refused":
                outcome.was_refused = True
            case "looped":
                outcome.has_looped = True
            case "invalid":
                outcome.is_invalid = True
    return outcome


def _events(log: Path) -> list[_Event]:
    events = []
    for line in log.read_bytes().splitlines():
        # A process may be killed in the middle of a line.
        with contextlib.suppress(msgspec.DecodeError):
            events.append(_decode(line))
    return events
