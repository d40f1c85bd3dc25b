"""Takes out of a trace what only tests that check nothing have run: those expected to fail, or that skip themselves.

Coverage is by test file, so their files run once more without them.
"""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

from covledger.api.services import TestJob

from ._settling import Entry, path_of


def plan_again(job: TestJob, plan: Entry, planned: Collection[str], ids: Collection[str]) -> Entry:
    """The second run's results and reads go where nobody looks."""
    folder = second_folder(job)
    (folder / "scripts").mkdir(parents=True)
    others = set(map(path_of, planned)) - set(map(path_of, ids))
    trace = {
        **plan["trace"],
        "journal": str(folder),
        "skip": [*job.skip, *others],
        "without": list(ids),
        "shaped": [str(job.site.root.resolve() / path) for path in job.site.files()],
    }
    watch = {**plan["watch"], "log": str(folder / "reads.log"), "scripts": str(folder / "scripts")}
    return {**plan, "log": str(folder / "events.log"), "trace": trace, "watch": watch}


def replace_hits(job: TestJob, ids: Collection[str]) -> None:
    """With the second run's, which may be of other shapes."""
    files = set(map(path_of, ids))
    for journal in job.journal.glob("node-*.trace"):
        # A last line with no end is one whose writer was killed.
        lines = journal.read_bytes().split(b"\n")[:-1]
        journal.write_bytes(b"".join(line + b"\n" for line in lines if json.loads(line).get("unit") not in files))
    for journal in second_folder(job).glob("node-*.trace"):
        shutil.move(journal, job.journal / f"again-{journal.name}")


def second_folder(job: TestJob) -> Path:
    return job.scratch / "again"
