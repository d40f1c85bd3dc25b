"""What a target is. A parser is reached through an operation where one takes its input, and otherwise directly."""

from collections.abc import Callable
from pathlib import Path

from attrs import frozen

TESTS = Path(__file__).parents[2]
CORPUS, SAMPLES, CHECKS = TESTS / "corpus", TESTS / "faults/samples", TESTS.parent / "plugins/checks/tests/corpus"


@frozen
class Target:
    read: Callable
    """Takes the bench and the bytes."""
    samples: Callable
    """Takes the bench, and gives input that is read without a refusal."""
    hard: tuple[bytes, ...] = ()
    """Input that is always tried, since it once crashed or stalled this parser."""
    weight: float = 1
    """Its share of the usual number of tries: less for one that stores or runs git."""


TARGETS = {}


def target(name, samples, *hard, weight=1):
    def register(read):
        TARGETS[name] = Target(read, samples if callable(samples) else lambda _: samples, hard, weight)
        return read

    return register


def files(folder, *patterns):
    return lambda _: [file.read_bytes() for pattern in patterns for file in sorted(folder.glob(pattern))]


def text(data):
    """As an argument or a name arrives: JSON can carry any code point."""
    return data.decode(errors="surrogateescape")
