"""Disabling any one standard plugin leaves the rest working, and enabling it again finds its data whole."""

import json
import re

import pytest

from covledger._plugins.discovery import installed_plugins
from covledger.api import CovledgerError, Operation
from covledger_evidence_api import Annotation, Evidence

STANDARD = [each.name for each in installed_plugins() if each.package.startswith("covledger ")]
SET_ASIDE = {
    "runs": {"commands", "mutation", "testrun", "verify"},
    "testrun": {"mutation", "verify"},
    "verify": {"mutation"},
    "graph": {"history", "rules"},
    "review": {"incremental"},
    "python": {"django", "pytest", "unittest"},
    "javascript": {"jest", "mocha", "nodetest", "vitest"},
    "java": {"gradle", "maven"},
    "checks": {"maven"},
}
# The other plugins' answers that hold a part of a plugin's, or that ask for its task or baseline.
SHOWN_BY = {
    "baselines": {"coverage_review", "dashboard_overview", "topology"},
    "review": {"dashboard_overview"},
    "incremental": {"coverage_review", "dashboard_overview"},
    "composite": {"dashboard_overview", "run_review"},
    "compaction": {"dashboard_overview", "project_context"},
    "runs": {"dashboard_overview", "project_context"},
    "evidence": {"dashboard_overview"},
    "commands": {"dashboard_overview", "project_context", "run_review", "topology"},
}
TEST = "import unittest, a\nclass A(unittest.TestCase):\n    def test_f(self): assert a.f(1)\n"
SOURCE = "def f(n):\n    if n:\n        return 1\n    return 0\n"
# Ages, and the size of the file, which closing it changes.
CLOCK = re.compile(r'"\w*age(_seconds)?": ("[^"]*"|\d+)|"\w*(word|_bytes)\w*": \d+')


def report(*hits):
    section = "SF:a.py\n" + "".join(f"DA:{line},{count}\n" for line, count in enumerate(hits, 1)) + "end_of_record\n"
    return f"TN:first\n{section}TN:second\n{section}"


def populate(host, repo, tmp_path):
    """Something in every plugin's tables. Gives the reads that show it."""
    repo.commit({".gitignore": "*.info\ninventory.json\n", "a.py": SOURCE, "test_a.py": TEST})
    base = host.call("coverage_import", report_path=repo.write("lcov.info", report(1, 1, 1, 0)))["id"]
    repo.git("worktree", "add", "--quiet", "-b", "topic", str(tmp_path / "topic"))
    worktree = host.call("worktree_register", path=str(tmp_path / "topic"), base_ref="main")["id"]
    repo.write("a.py", SOURCE + "def g():\n    return 2\n")
    verified = host.call("verify_change")["run_id"]
    tested = host.call("run_tests")["run_id"]
    repo.write("lcov.info", report(1, 1, 1, 0, 1, 0))
    head = repo.git("rev-parse", "HEAD")
    entry = {"logical_source_id": "a", "path": "a.py", "package": "a", "language": "python", "role": "production"}
    entry |= {"source_hash": "0" * 64, "variants": ["cpython"], "regions": [1, 2, 3], "expected_formats": []}
    inventory = {"format": "coverage-mcp-inventory-v1", "mapping_version": "1", "source_revision": head}
    repo.write("inventory.json", json.dumps(inventory | {"entries": [entry]}))
    part = {"component_id": "python", "package_variant": "cpython", "inventory_artifact": "inventory.json"}
    artifacts = {"coverage": {"path": "run.info", "coverage_format": "lcov", "composite": part}}
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}
    host.call(
        "register_test_command", name="all", command="cp lcov.info run.info", artifact_paths=artifacts, **approval
    )
    run = host.call("run_test", command_ref="all", wait=True)
    now = host.call("snapshot_latest")["id"]
    host.call("project_update", compaction_after_days=7, compaction_enabled=False)
    host.call("project_compact", older_than_days=0)
    host.call("coverage_import", report_path=repo.write("lcov.info", report(2, 2, 2, 0, 2, 0)))
    host.call("coverage_review")
    context = host.context()
    context.service(Evidence).index(context)
    context.service(Evidence).annotate(context, Annotation("note:1", "me", "why", "note", "2026-01-01T00:00:00Z"))
    pair = {"measurement": {"snapshot_id": now}, "baseline": {"kind": "explicit", "snapshot_id": base}}
    return [
        ("project_context", {}),
        ("snapshot_export", {"snapshot_id": base}),
        ("snapshot_files", {"snapshot_id": now}),
        ("snapshot_dependencies", {"snapshot_id": now}),
        ("coverage_review", {}),
        ("coverage_review", {"task": "history"}),
        ("coverage_review", {"task": "incremental", **pair}),
        ("find_duplicate_coverage_tests", {"snapshot_id": base}),
        ("worktree_show", {"worktree_id": worktree}),
        ("composite_show", {"composite_snapshot_id": run["composite_snapshot_id"]}),
        ("command_show", {"command_ref": "all"}),
        ("run_review", {"run_id": run["id"]}),
        ("topology", {"kind": "run", "id": run["id"]}),
        ("run_list", {}),
        ("verify_change", {"run_id": verified}),
        ("run_tests", {"run_id": tested}),
        ("dashboard_overview", {}),
    ]


def ask(host, reads):
    """Each read's data, or its refusal."""
    answers = []
    for operation, arguments in reads:
        try:
            answers.append(CLOCK.sub("", json.dumps(host.call(operation, **arguments))))
        except CovledgerError as error:
            answers.append(error)
    return answers


def tables(host):
    with host.context().project.database.read() as session:
        return {name: session.rows(f"FROM {name} ORDER BY ALL") for (name,) in session.rows("SHOW TABLES")}


def evidence(host):
    context = host.context()
    return context.service(Evidence).ask(context, "history_search", {"query": "why"})["data"]


@pytest.mark.timeout(400)
@pytest.mark.second_tier
def test_each_plugin_can_be_switched_off_and_on(make_host, repo, tmp_path):
    host = make_host(repo, STANDARD)
    reads = populate(host, repo, tmp_path)
    answers, stored, noted = ask(host, reads), tables(host), evidence(host)
    assert [each for each in answers if not isinstance(each, str)] == []
    unfilled = {"discarded", "standings", "test_trees", "judged_statements", "command_decisions"}
    assert {name for name, rows in stored.items() if not rows} <= unfilled
    assert "note:1" in json.dumps(noted)
    different = {}

    for name in STANDARD:
        host = make_host(repo, STANDARD, COVLEDGER_DISABLE=name)
        assert {each.name for each in host.registry.plugins() if each.state == "set_aside"} == SET_ASIDE.get(
            name, set()
        )
        for (operation, _), before, now in zip(reads, answers, ask(host, reads), strict=True):
            if isinstance(now, CovledgerError):
                assert f"The plugin {name} is disabled" in now.remedy, (name, operation, now)
            if now != before and operation in host.registry.declared(Operation):
                different.setdefault(name, set()).add(operation)

    host = make_host(repo, STANDARD)
    assert (ask(host, reads), tables(host), evidence(host)) == (answers, stored, noted)
    assert different == SHOWN_BY


def test_what_was_stored_while_a_plugin_was_off_is_its_too(make_host, repo):
    repo.commit({".gitignore": "*.info\n", "a.py": SOURCE, "test_a.py": TEST})
    off = "duplicates,compaction,composite,incremental,evidence,commands,dashboard,testgap,checks"
    host = make_host(repo, STANDARD, COVLEDGER_DISABLE=off)
    repo.write("a.py", SOURCE + "def g():\n    return 2\n")
    assert "UNTESTED a.py:6" in host.reply("verify_change").text
    id = host.call("coverage_import", report_path=repo.write("lcov.info", report(1, 1, 1, 0, 1, 0)))["id"]

    host = make_host(repo, STANDARD)

    assert "are in 1 group" in host.reply("find_duplicate_coverage_tests", snapshot_id=id).text
    assert host.call("project_compact", older_than_days=0)["compacted_snapshots"] == len(host.call("snapshot_list"))
