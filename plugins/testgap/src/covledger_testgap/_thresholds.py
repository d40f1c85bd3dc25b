"""The repository's option `thresholds`."""

from attrs import frozen

from covledger.api import Option


@frozen
class Thresholds:
    review: float = 35
    block: float = 65


def _read(table: object) -> Thresholds:
    if isinstance(table, dict) and table.keys() <= {"review", "block"}:
        found = Thresholds(**table)
        if all(isinstance(each, int | float) for each in table.values()) and 0 < found.review <= found.block <= 100:
            return found
    raise ValueError("must be such as { review = 35, block = 65 }, above 0 and in that order")


THRESHOLDS = Option(
    "thresholds", "The test-gap scores from which a change is `review` and `block`.", _read, Thresholds()
)
