"""One job. The journal's events are listed in covledger's docs/reference/runners.md."""

import json
import re
import time
from pathlib import Path

from covledger.api import Exit
from covledger.api.services import TestJob, TestsRan

from ._coverage import Coverage

_LIBRARY = Path(__file__).with_name("lib")


def run(job: TestJob) -> TestsRan:
    tests, coverage, status = _choose(job), Coverage(job), 0
    job.record("collected", ids=tests)
    for test in () if job.mode == "list" else tests:
        job.record("started", id=test)
        file, lines, began = job.site.folder / test, list[str](), time.monotonic()
        measuring = [f"-I{_LIBRARY}", "-d:Covledger"] if job.mode in ("coverage", "trace") else []
        argv = ["perl", str(_LIBRARY / "judge.pl"), "perl", f"-I{job.site.folder / 'lib'}", *measuring, test]
        exit = job.execute(argv, coverage.variables(test), output=lines.append)
        if exit.stopped or exit.code:
            # With no `finished` in the journal, the run counts as stopped or crashed.
            return TestsRan(exit)
        verdict = json.loads(lines[-1])
        place = re.search(rf"at {re.escape(test)} line (\d+)", verdict["said"])
        frame = {"file": str(file), "line": int(place[1]) if place else None}
        causes = [{"message": verdict["said"], "frames": [frame]}] if verdict["outcome"] == "failed" else []
        job.record("result", id=test, outcome=verdict["outcome"], causes=causes, seconds=time.monotonic() - began)
        status |= bool(causes)
    if job.mode == "trace":
        coverage.write_traces()
    job.record("finished")
    return TestsRan(Exit(status), (coverage.write_lcov(),) if job.mode == "coverage" else ())


def _choose(job: TestJob) -> list[str]:
    tests = {str(each.relative_to(job.site.folder)) for each in job.site.folder.glob("t/*.t")}
    if job.tests:
        job.record("missing", ids=sorted(set(job.tests) - tests))
        return sorted(tests.intersection(job.tests))
    for selector in set(job.selectors) - tests - {"t", "."}:
        job.record("problem", message=f"{selector} is no test file.")
    if job.selectors and {"t", "."}.isdisjoint(job.selectors):
        return sorted(tests.intersection(job.selectors))
    return sorted(tests.difference(job.skip))
