import json
from pathlib import Path

import pytest

CORPUS = Path(__file__).with_name("corpus")


def id_of(name):
    """The corpus names pytest's cases by node id, of which JUnit keeps a dotted class and a name."""
    owner, separator, last = name.rpartition("::")
    return owner.replace(".py", "").replace("/", ".").replace("::", ".") + separator + last


@pytest.mark.parametrize(
    "name", ["junit-pytest/junit.xml", "junit-jest/junit.xml", "junit-jest/junit-suite-errors.xml"]
)
def test_real_reports_give_their_cases(bench, name):
    file = CORPUS / name
    expected = json.loads(file.with_name("expected.json").read_text())["reports"][file.name]
    counts, broken = expected["counts"], "test/broken.test.js"

    done = bench.record(results=str(file))
    runs = bench.report("--json", "--fail-on-missing", results=str(file)).json()["runs"]

    # The file that failed to load is a failure but no check, or repairing it would look like a gap.
    ran = [id_of(case["name"]) for case in expected["cases"] if case["outcome"] != "skipped" and case["name"] != broken]
    assert list(bench.recorded()["scenarios"].values()) == [sorted(ran)]
    assert (f"{broken} failed to load" in done.stderr) == ("errors" in name)
    assert [sum(run[key] for run in runs) for key in ("passed", "failed", "skipped")] == [
        counts["passed"],
        counts["failed"] + counts["error"],
        counts["skipped"],
    ]


def test_suites_are_scenarios_however_they_are_written(bench, make_repo):
    results = make_repo("plain/results", init=False)
    results.write(
        "nested.xml",
        """
        <!DOCTYPE testsuites SYSTEM "absent.dtd">
        <testsuites><testcase name="loose"/>
          <testsuite name="outer">
            <testsuite name="inner"><testcase classname="A" name="t"/><testcase classname="B" name="t"/></testsuite>
            <testcase name="own"><flakyFailure/></testcase>
            <testcase name="off" status="notrun"/>
            <testcase name="torn"><skipped/><error/></testcase>
            <testcase classname="" name="tests.test_x"><error message="collection failure"/></testcase>
          </testsuite>
        </testsuites>""",
    )
    results.write("a/shard.xml", '<testsuite name="pytest"><testcase name="one"/></testsuite>')
    results.write("b/shard.xml", '<testsuite name="pytest"><testcase name="twö"/></testsuite>'.encode("utf-16"))
    results.write("coverage.xml", "<coverage/>")

    bench.record()
    done = bench.report("--fail-on-missing")

    assert bench.recorded()["scenarios"] == {
        "junit:outer": ["own", "torn"],
        "junit:outer/inner": ["A::t", "B::t"],
        "junit:pytest": ["one", "twö"],
        "junit:tests": ["loose"],
    }
    assert (done.code, done.stderr, list(bench.folder.rglob("coverage.json"))) == (0, "", [])


def test_a_skipped_case_an_empty_suite_and_a_vanished_suite_are_all_gaps(bench):
    bench.expect({"junit:a": "xy", "junit:empty": "x", "junit:vanished": "x"})
    (bench.folder / "junit.xml").write_text(
        '<testsuites><testsuite name="a" tests="2"><testcase name="x"/><testcase name="y"><skipped/></testcase>'
        '</testsuite><testsuite name="empty" tests="1"/></testsuites>'
    )

    assert bench.report(results="junit.xml").stdout.splitlines() == [
        "✓ a: 1 passed, 0 failed (coverage 1/2)",
        "Coverage: 1/2 expected checks emitted. Not emitted: y",
        "✓ empty: 0 passed, 0 failed (coverage 0/1)",
        "Coverage: 0/1 expected checks emitted. Not emitted: x",
        "No results for 1 scenario of the manifest: junit:vanished",
    ]


def test_control_characters_are_read_and_a_suites_own_error_is_a_failure(bench):
    bench.expect({"junit:a": "x", "junit:b": "y"})
    start = '<testsuites><testsuite name="a"><testcase name="x"><failure message="\x1b[31m\0">'
    # The file is read in pieces, and the first ends inside a reference.
    references = "&#x1B;&#0;&#10;&amp;"
    (bench.folder / "junit.xml").write_text(
        f'{start.ljust(65533)}{references}</failure></testcase></testsuite><testsuite name="b"><error/></testsuite>'
        "</testsuites>"
    )

    assert bench.report(results="junit.xml").stdout.splitlines()[::2] == [
        "✗ a: 0 passed, 1 failed (coverage 1/1)",
        "✗ b: 0 passed, 1 failed (coverage 0/1)",
    ]


def test_shards_given_one_by_one_are_told_apart_from_thin_runs(bench):
    bench.expect({"junit:a": "xy"})
    for name in "xy":
        (bench.folder / f"{name}.xml").write_text(f'<testsuite name="a"><testcase name="{name}"/></testsuite>')

    done = bench.report("--results", "y.xml", "--fail-on-missing", results="x.xml")

    assert (done.code, "If they are shards, give their folder" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("text", "cause", "code"),
    [
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite name="&a;"/>', "entities", "report-malformed"),
        ('<testsuite><testcase name="a"/>', "cut off at line 1", "report-malformed"),
        ("<testsuite>" * 300, "nested", "report-malformed"),
        ("<coverage/>", "its root", "report-unrecognised"),
        ("<testsuite>" + " " * 9000, "larger than 8000 bytes", "report-too-large"),
    ],
    ids=["entity", "cut", "deep", "other", "large"],
)
def test_a_bad_file_that_was_named_is_refused(bench, text, cause, code):
    (bench.folder / "junit.xml").write_text(text)

    refused = bench.record(results="junit.xml", COVLEDGER_MAX_REPORT_BYTES="8000")

    assert (refused.code, bench.manifest.exists()) == (2, False)
    assert cause in refused.stderr
    assert refused.stderr.endswith(f"[{code}]\n")
