"""Coverage MCP's eight tools, called over `connect` as its clients call them."""

import json
import sys

import pytest

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
RUNTIME = "def sign(n):\n    if n < 0:\n        n = -n\n    return n\n"
TESTS = """
from pkg.runtime import sign

def test_one(): assert sign(1) == 1
def test_two(): assert sign(2) == 2
def test_negative(): assert sign(-1) == 1
def test_both(): assert sign(-1) == sign(1)
"""
MEASURE = f"""
{sys.executable} -m coverage run --data-file=target/data --include='pkg/*' main.py "$@"
{sys.executable} -m coverage json --data-file=target/data -o target/python.json
"""
DESCRIPTOR = {
    "path": "target/python.json",
    "required": True,
    "coverage_format": "coveragepy",
    "composite": {
        "component_id": "python",
        "package_variant": "cpython",
        "language": "python",
        "format": "coveragepy",
        "inventory_artifact": "target/inventory.json",
        "role": "coverage",
        "logical_source_aliases": [{"path": "pkg/runtime.py", "logical_source_id": "python:pkg/runtime.py"}],
        "toolchain_versions": {"coverage.py": "7.x"},
    },
}
LIMITS = {"max_files": 3, "max_regions": 5, "max_words": 600, "max_bytes": 12000}


def test_the_coverage_toolset_is_eight_tools_that_take_that_servers_requests(cli, repo, connect):
    main = "import sys\nfrom pkg.runtime import sign\nsign(-1 if sys.argv[1:] else 1)\n"
    repo.commit({".gitignore": "target\n__pycache__\n"})
    repo.commit({"pkg/runtime.py": RUNTIME, "main.py": main, "measure.sh": MEASURE})
    bridge = connect("--toolset", "coverage")

    def call(tool, **arguments):
        result = bridge.call(tool, **arguments)["result"]
        assert not result.get("isError"), result
        assert not (result["structuredContent"]["page"] or {}).get("dropped_fields"), result
        return result["structuredContent"]["data"]

    def ended(run):
        return call("run_review", run_id=run["id"], wait=True)

    bridge.send(1, "tools/list")
    assert sorted(tool["name"] for tool in bridge.receive()["result"]["tools"]) == [
        "cancel_run",
        "coverage_import",
        "coverage_review",
        "find_duplicate_coverage_tests",
        "project_context",
        "register_test_command",
        "run_review",
        "run_test",
    ]
    command = {"name": "coverage-tests", "command": "sh measure.sh {{args}}", "artifact_paths": {"python": DESCRIPTOR}}
    call("register_test_command", **command, **APPROVAL)
    assert "inventory" in json.dumps(ended(call("run_test", command_ref="coverage-tests"))["warnings"])
    built = cli.run("inventory", "build", "python/cpython=target/python.json", "-o", "target/inventory.json")
    assert built.code == 0, built.stderr
    full = ended(call("run_test", command_ref="coverage-tests"))
    base = {"kind": "explicit", "snapshot_id": full["coverage_ingest"]["snapshot_ids"][0]}

    case = ended(
        call(
            "run_test",
            command_ref="coverage-tests",
            arguments=["--filter", "parser::handles_empty_input"],
            execution={"mode": "incremental", "label": "parser empty input"},
            baseline=base,
            reuse_if_unchanged=True,
            idempotency_key="parser-empty-input-v1",
        )
    )
    ordinary = call(
        "coverage_review",
        task="incremental",
        measurement={"snapshot_id": case["coverage_ingest"]["snapshot_ids"][0]},
        baseline=base,
        limits=LIMITS | {"max_test_ids": 10},
        representation="compact",
    )
    composite = call(
        "coverage_review",
        task="incremental",
        measurement={"composite_snapshot_id": case["composite_snapshot_id"]},
        baseline={"kind": "explicit", "composite_snapshot_id": full["composite_snapshot_id"]},
        representation="compact",
        limits={"max_regions": 20, "max_test_ids": 10, "max_words": 600, "max_bytes": 12000},
    )
    change = call(
        "coverage_review",
        task="change",
        measurement={"run_id": full["id"]},
        baseline={"kind": "parent_commit"},
        limits=LIMITS,
        representation="review",
    )
    twins = call("find_duplicate_coverage_tests", max_groups=10, max_tests_per_group=10, max_words=600, max_bytes=12000)

    assert case["incremental_review"]["incremental"] == ordinary["incremental"]
    assert (ordinary["baseline"]["covered_lines"], ordinary["measurement"]["covered_lines"]) == (3, 4)
    assert (composite["baseline"]["covered_regions"], composite["measurement"]["covered_regions"]) == (3, 4)
    assert change["change"]["changed_code"]["status"] == "measured"
    assert twins["status"] == "unavailable"


def test_our_own_runs_tell_tests_apart_by_their_branches(make_host, repo):
    repo.commit({"pkg/__init__.py": "", "pkg/runtime.py": RUNTIME, "test_sign.py": TESTS})
    host = make_host(repo)
    host.call("verify_change")

    twins, inside, kept = (
        host.call("find_duplicate_coverage_tests", view=view, ignore_test_files=True)
        for view in ("duplicates", "contained", "minimal")
    )

    # test_negative and test_both run the same lines.
    assert [group["tests"] for group in twins["duplicate_test_groups"]] == [
        ["test_sign.py::test_one", "test_sign.py::test_two"]
    ]
    assert {each["contained_in"] for each in inside["contained_tests"]} == {"test_sign.py::test_both"}
    assert [each["test"] for each in kept["minimal_tests"]] == ["test_sign.py::test_both"]


@pytest.mark.usefixtures("quick_daemon")
def test_a_snapshot_saved_in_ci_is_the_base_of_a_developers_verify(cli, repo, tmp_path):
    repo.commit({"pkg/__init__.py": "", "pkg/runtime.py": RUNTIME, "test_sign.py": TESTS})
    saved, ci = str(tmp_path / "main.covledger"), {"CI": "true", "COVLEDGER_HOME": str(tmp_path / "ci")}
    cli.run("verify", **ci)
    cli.run("export", "--format", "snapshot", "-o", saved, **ci)
    repo.write("test_sign.py", TESTS.replace("-1", "1"))

    cli.run("import", saved)

    assert json.loads(cli.run("verify", "--json").stdout)["data"]["lost"] == [
        {"path": "pkg/runtime.py", "ranges": [[3, 3]]}
    ]
