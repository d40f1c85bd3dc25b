"""The contract suites pass a sound plugin, and each check fails the plugin that breaks it."""

import pytest

from covledger.api import CovledgerError, Exit, FileCoverage, ReportFormat, Runner, hookimpl, parse_count
from covledger.api.services import Detection, Setup
from covledger.api.services import TestsRan as Ran
from covledger.testing import FormatContract, RunnerContract


class Rows:
    def __init__(self, fault):
        self.fault = fault

    def detect(self, head):
        return self.fault == "greedy" or (self.fault == "brittle" and head[0] < 0) or head.startswith(b"rows")

    def parse(self, report):
        for row in report.stream.read().split(b"\n")[1:]:
            try:
                if row.strip():
                    path, line, hits = row.decode().split(" ")
                    hits = "0" if self.fault == "zeroing" and not hits.strip().isdigit() else hits
                    hits = "?" if self.fault == "unix" and "\r" in hits else hits
                    if not (self.fault == "skipping" and not report.wanted("other")):
                        yield FileCoverage(path, {parse_count(line) + (self.fault == "shifted"): parse_count(hits)})
            except ValueError as error:
                if self.fault == "crashing":
                    raise
                raise report.malformed(str(error), "a row") from None

    @hookimpl
    def covledger_report_formats(self):
        parse = (lambda report: self.parse(report)) if self.fault == "local" else self.parse
        yield ReportFormat("rows", None if self.fault == "aside" else "", self.detect, parse)


def check_of(contract, words):
    [name] = [name for name in dir(contract) if name.startswith("test_") and words in name]
    return getattr(contract(), name)


def format_contract(fault):
    fields = {"report": "rows\na.py 1 3\na.py 2 0\n", "lines": {"a.py": {1: 3, 2: 0}}, "plugins": [Rows(fault)]}
    return type("Contract", (FormatContract,), fields)


class TestSoundFormat(format_contract(None)):
    pass


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("aside", "each_name", "a plugin is not loaded"),
        ("shifted", "each_name", "the lines differ"),
        ("unix", "spelling", "with CRLF the report is refused"),
        ("greedy", "claimed", "detect claims"),
        ("brittle", "claimed", "detect raises IndexError"),
        ("crashing", "damage", "parse raises (Value|UnicodeDecode)Error"),
        ("zeroing", "unreadable", "no refusal and no warning"),
        ("skipping", "wanted", "when it alone is wanted"),
        ("local", "worker", "module-level"),
    ],
)
def test_a_broken_format_fails(make_host, repo, fault, check, words):
    with pytest.raises(AssertionError, match=words):
        check_of(format_contract(fault), check)(make_host, repo)


class Words:
    """Each *.t file is a test, which fails if it has any text."""

    def __init__(self, fault):
        self.fault = fault

    def detect(self, site):
        return Detection(3, ("*.t",)) if self.fault == "greedy" or any(site.folder.glob("*.t")) else None

    def inspect(self, site):
        problem = None if self.fault == "unmeasured" else CovledgerError("no-coverage", "None.", "None.")
        return Setup("words", ("words",), {}, "1", None, problem)

    def run(self, job):
        every, asked = sorted(each.name for each in job.site.folder.glob("*.t")), [*job.selectors, *job.tests]
        tests = [test for test in every if not asked or test in asked or self.fault == "unselective"]
        if self.fault != "forgetful":
            job.record("missing", ids=sorted(set(job.tests) - set(every)))
        if set(job.selectors) - set(every) and self.fault != "lenient":
            job.record("problem", message="No such test.")
        if self.fault == "littering":
            (job.site.folder / "cache").touch()
        job.record("collected", ids=tests)
        for test in () if job.mode == "list" and self.fault != "eager" else tests:
            text = (file := job.site.folder / test).read_text() * (self.fault != "blind")
            cause = {
                "message": text * (self.fault != "silent"),
                "frames": [{"file": str(file)}] * (self.fault != "lost"),
            }
            job.record("result", id=test, outcome="failed" if text else "passed", causes=[cause])
        job.record("finished")
        return Ran(Exit(0))

    @hookimpl
    def covledger_runners(self):
        yield Runner("words", "", (".t",), self.detect, self.inspect, self.run)


def runner_contract(fault):
    fields = {"files": {"a.t": "", "b.t": "wrong"}, "passing": "a.t", "failing": "b.t"}
    return type("Contract", (RunnerContract,), {**fields, "plugins": [Words(fault), "runs", "testrun"]})


class TestSoundRunner(runner_contract(None)):
    pass


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("greedy", "detected", "a project with no tests"),
        ("blind", "failure", "expected failed"),
        ("silent", "failure", "no message"),
        ("lost", "failure", "no file of the project"),
        ("unmeasured", "failure", "measured no covered line"),
        ("littering", "failure", "wrote into the project"),
        ("forgetful", "failure", "not reported as missing"),
        ("eager", "listing", "expected listed"),
        ("unselective", "selects", "expected passed"),
        ("lenient", "selects", "names nothing gives no_tests"),
    ],
)
def test_a_broken_runner_fails(make_host, repo, fault, check, words):
    with pytest.raises(AssertionError, match=words):
        check_of(runner_contract(fault), check)(make_host, repo)
