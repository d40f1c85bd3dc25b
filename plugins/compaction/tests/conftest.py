import random
from datetime import UTC, datetime, timedelta

import pytest

from covledger.api import Provenance


@pytest.fixture
def store_aged():
    """Stores a report as a snapshot that is `days` old, and returns its id."""

    def store(host, report, days, **provenance):
        context, then = host.context(), datetime.now(UTC) - timedelta(days)
        measured = context.measure([host.repo.path / report])
        return context.project.snapshots.add(measured, context.checkout, Provenance(**provenance), created_at=then).id

    return store


@pytest.fixture
def drift(repo):
    """Writes the next report of a history in which one count of each file moves."""
    rng = random.Random(0)
    files = {f"m{n}.py": {line: rng.randrange(10**6) for line in range(1, 101)} for n in range(100)}

    def report():
        if not (repo.path / "m0.py").exists():
            repo.commit(dict.fromkeys(files, "x = 1\n" * 100))
        for lines in files.values():
            lines[rng.randint(1, 100)] += 1
        return repo.lcov(files)

    return report
