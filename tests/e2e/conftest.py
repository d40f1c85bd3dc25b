import hashlib
import json

import pytest
from attrs import frozen

TEXT = "one = 1\ntwo = 2\nthree = 3\n"


@frozen
class Served:
    """A daemon's project, with something of every kind that a route can name."""

    project: str
    base: str
    """A snapshot of main."""
    branched: str
    """A snapshot of the worktree, where line 2 of src/a.py has lost its test."""
    worktree: dict
    command: str
    run: dict
    case: dict
    """A later run, against the first one's composite."""


@pytest.fixture
def served(cli, repo, make_repo):
    def post(route, **body):
        response = cli.http("POST", f"/api/{route}", body)
        assert response.status == 200, response.body
        return response.json()["data"]

    def report(*hits):
        lines = "".join(f"DA:{line},{count}\n" for line, count in enumerate(hits, 1))
        section = f"SF:src/a.py\nFN:1,f\nFNDA:1,f\nBRDA:1,0,0,1\nBRDA:1,0,1,0\n{lines}end_of_record\n"
        return f"TN:first\n{section}TN:second\n{section}"

    head = repo.commit({".gitignore": "*.info\ninventory.json\n", "src/a.py": TEXT})
    base = post("ingest", report_path=repo.write("lcov.info", report(1, 1, 0)), suite="unit")

    repo.git("worktree", "add", "--quiet", "-b", "topic", str(repo.path.parent / "topic"))
    topic = make_repo("topic", init=False)
    worktree = post("worktrees/register", path=str(topic.path), base_ref="main", name="topic")
    topic.commit({"src/a.py": TEXT + "four = 4\n"})
    topic.write("lcov.info", report(1, 0, 0, 0))
    branched = post("ingest", report_path="lcov.info", suite="unit", repo_path=str(topic.path))

    entry = {"logical_source_id": "a", "path": "src/a.py", "package": "a", "language": "python", "role": "production"}
    entry |= {"source_hash": hashlib.sha256(TEXT.encode()).hexdigest(), "variants": ["cpython"], "regions": [1, 2, 3]}
    inventory = {"format": "coverage-mcp-inventory-v1", "mapping_version": "1", "source_revision": head}
    repo.write("inventory.json", json.dumps(inventory | {"entries": [entry | {"expected_formats": []}]}))
    part = {"component_id": "python", "package_variant": "cpython", "inventory_artifact": "inventory.json"}
    command = post(
        "commands/register",
        name="all",
        command="cp lcov.info run.info; echo 2 passed; : {{args}}",
        human_approved=True,
        approved_by="me",
        approval_note="yes",
        artifact_paths={"coverage": {"path": "run.info", "coverage_format": "lcov", "composite": part}},
    )
    run = post("runs/profiled", command_ref="all", wait=True)
    fixed = {"composite_snapshot_id": run["composite_snapshot_id"]}
    case = post("runs/profiled", command_ref="all", wait=True, baseline=fixed)
    project = post("projects", repo_path=str(repo.path))
    return Served(project["id"], base["id"], branched["id"], worktree, command["id"], run, case)
