"""What a search of a run's logs finds."""

from attrs import frozen

from covledger.api import Call


@frozen
class LogLine:
    line_number: int
    text: str


@frozen
class Match:
    stream: str
    line_number: int
    text: str
    context: tuple[LogLine, ...]


@frozen
class Found:
    matches: tuple[Match, ...] = ()


RUN_LOGS = Call("run_logs", Found)
