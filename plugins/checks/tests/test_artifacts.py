import json
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError
from covledger_checks_api import Checks

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
THIN = '<testsuite name="unit"><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>'


def manifest(scenarios):
    return json.dumps({"schemaVersion": 1, "scenarios": scenarios})


@pytest.fixture
def files(repo):
    expected = {"junit:unit": ["a", "b"], "junit:gone": ["c"], "client:auth/x": ["a", "b"]}
    repo.commit({"manifest.json": manifest(expected), "thin.txt": THIN})


def register(host, command, path="junit.xml", **more):
    artifact = {"path": path, "checks_manifest": "manifest.json"} | more
    host.call("register_test_command", name="unit", command=command, artifact_paths={"tests": artifact}, **APPROVAL)


def run(host, **more):
    return host.reply("run_test", command_ref="unit", wait=True, **more)


def test_a_commands_run_shows_its_count_and_keeps_it(cli, repo, files):
    cli.run("--no-daemon", "commands", "register", "unit", "cp thin.txt out.xml", "--checks", "out.xml=manifest.json")

    done = cli.run("--no-daemon", "commands", "run", "unit")

    assert done.code == 0, done.stderr
    assert done.stdout.splitlines()[-3:] == [
        "Checks in out.xml: 1/3 expected checks emitted.",
        "  junit:unit: 1/2. Not emitted: b",
        "  junit:gone: 0/1. Not emitted: c",
    ]


def test_only_what_this_run_wrote_counts_and_the_count_outlives_the_files(make_host, repo, files):
    old, new = (f"out/auth/x-2026-02-1{day}T16-08-37-806Z" for day in (1, 2))
    repo.write(f"{old}/checks.json", '[{"id": "b", "status": "SUCCESS"}]')
    repo.write(f"{new}/checks.json", "[]")
    host = make_host(repo)
    register(host, f"""echo '[{{"id": "a", "status": "SUCCESS"}}]' > {new}/checks.json""", "out", required=True)

    done = run(host)
    repo.write("manifest.json", "")

    short = [{"scenario": "client:auth/x", "expected": 2, "emitted": 1, "missing": ["b"]}]
    assert done.exit_code == 0
    assert make_host(repo).call("run_review", run_id=done.envelope["data"]["id"])["checks"] == {
        "tests": {"status": "counted", "expected": 2, "emitted": 1, "short_count": 1, "short": short}
    }


def test_a_run_without_a_count_says_why(make_host, repo, files):
    host = make_host(repo)
    for command, more, status, said in [
        ("true", {}, "skipped_stale", "this run did not write it"),
        ("rm junit.xml", {}, "missing", "it is missing"),
        ("echo '<testsuite' > junit.xml", {}, "failed", "broken or cut off"),
        ("cp thin.txt junit.xml", {"checks_manifest": "nowhere.json"}, "failed", "[manifest-invalid]"),
        ("cp thin.txt junit.xml", {"spec_version": "2"}, "no_baseline", "no baseline"),
        ("cp thin.txt junit.xml; sleep 100", {}, "skipped_run_status", "the run was stopped"),
    ]:
        repo.write("junit.xml", THIN)
        register(host, command, **more)

        done = run(host, timeout_seconds=1 if "sleep" in command else None)

        assert done.envelope["data"]["checks"]["tests"]["status"] == status
        assert said in done.text
        assert "expected checks" not in done.text


def test_without_the_plugin_a_run_says_so_and_a_registration_is_refused(make_host, repo, files):
    register(make_host(repo), "cp thin.txt junit.xml")
    host = make_host(repo, ["runs", "commands"])

    assert "The plugin checks is not loaded" in run(host).text
    with pytest.raises(CovledgerError, match="plugin-unavailable"):
        register(host, "true")


def test_both_formats_count_exactly_the_expected_ids_that_ran(make_host, repo):
    checks, ids = make_host(repo).context().project.service(Checks), st.text('ab<é" ', min_size=1, max_size=2)
    tags = {"SUCCESS": "", "FAILURE": "<failure/>", "SKIPPED": "<skipped/>"}

    @settings(max_examples=60, derandomize=True, database=None, deadline=None)
    @given(st.sets(ids, min_size=1), st.lists(st.tuples(ids, st.sampled_from(list(tags)))))
    def check(expected, rows):
        cases = "".join(f"<testcase name={quoteattr(id)}>{tags[status]}</testcase>" for id, status in rows)
        repo.write("junit.xml", f'<testsuite name="s">{cases}</testsuite>')
        repo.write("out/s/checks.json", json.dumps([{"id": id, "status": status} for id, status in rows]))
        repo.write("manifest.json", manifest({key: list(expected) for key in ("junit:s", "client:s")}))
        ran = {id for id, status in rows if status != "SKIPPED"}

        for results in ("junit.xml", "out"):
            count = checks.count(repo.path / results, repo.path / "manifest.json", {}, None)
            assert (count.expected, count.emitted) == (len(expected), len(expected & ran))

    check()
