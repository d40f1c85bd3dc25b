"""What a run was expected to do, against what it did, so that it cannot pass by doing less.

A row is (id, status), of a test or a check. An id counts, once, if any of its rows has a `counting` status.
"""

from collections.abc import Container, Iterable, Mapping

from attrs import frozen


@frozen
class Shortfall:
    expected: int
    missing: Mapping[str, str | None]
    """Each expected id that did not count, in sorted order, with its last status, or `None` if it had no row."""
    unexpected: tuple[str, ...]
    """Ids that counted but were not expected, sorted. They make up for nothing."""

    @property
    def met(self) -> int:
        return self.expected - len(self.missing)


def counted_ids(rows: Iterable[tuple[str, str]], counting: Container[str]) -> frozenset[str]:
    """What a reference run leads us to expect. Chain the rows of several runs for their union."""
    return frozenset([name for name, status in rows if status in counting])


def shortfall(expected: Iterable[str], rows: Iterable[tuple[str, str]], counting: Container[str]) -> Shortfall:
    """A run's rows against the ids that were expected of it."""
    wanted, counted, others = frozenset(expected), set(), {}
    for name, status in rows:
        if status in counting:
            counted.add(name)
        else:
            others[name] = status
    missing = {name: others.get(name) for name in sorted(wanted - counted)}
    return Shortfall(len(wanted), missing, tuple(sorted(counted - wanted)))
