"""The GitHub action's steps against a mock of its API, the GitLab template's script, and actionlint on them all."""

import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from covledger.testing import need

ROOT = Path(__file__).parents[2]
SHOP = {
    "a.py": "def f():\n    return 1\n",
    "test_a.py": "import unittest, a\nclass A(unittest.TestCase):\n    def test_f(self): assert a.f() == 1\n",
}


@pytest.fixture
def github():
    """Its address, and the comments of pull request 7."""
    comments = [{"id": 1, "user": {"type": "User"}, "body": "<!-- covledger verify -->\nA stranger's"}]

    class Api(BaseHTTPRequestHandler):
        def answer(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            path = self.path.removeprefix("/repos/shop/shop/issues/").partition("?")[0]
            if (self.command, path) == ("POST", "7/comments"):
                comments.append({"id": len(comments) + 1, "user": {"type": "Bot"}, **sent})
            elif self.command == "PATCH":
                comments[int(path.removeprefix("comments/")) - 1] |= sent
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(comments).encode())

        do_GET = do_POST = do_PATCH = answer

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", comments
        server.shutdown()


def test_the_action_keeps_one_comment_up_to_date_and_exits_as_verify_does(cli, repo, tmp_path, github):
    address, comments = github
    repo.commit(SHOP)
    repo.git("checkout", "--quiet", "-b", "topic")
    env = cli.env | {"CI": "true", "GITHUB_BASE_REF": "main", "RUNNER_TEMP": str(tmp_path), "no_proxy": "127.0.0.1"}
    env |= {"GITHUB_API_URL": address, "GITHUB_REPOSITORY": "shop/shop", "GITHUB_JOB": "verify", "PULL_REQUEST": "7"}
    env |= {"GITHUB_OUTPUT": str(tmp_path / "output"), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}

    def job(args):
        verifying = env | {"COVLEDGER_ACTION_ARGS": args}
        status = subprocess.call([sys.executable, ROOT / "ci/github_verify.py"], cwd=repo.path, env=verifying)
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
        commenting = env | {"GITHUB_TOKEN": "token", "MARKDOWN": outputs["markdown"]}
        subprocess.run([sys.executable, ROOT / "ci/github_comment.py"], env=commenting, check=True)
        return status, outputs["verdict"], comments[-1]["body"].split("**")[1].partition(":")[0]

    repo.commit({"a.py": SHOP["a.py"] + "def g():\n    return 2\n"})
    assert job("--no-mutants") == (1, "untested", "Untested")
    repo.commit({"a.py": "def f():\n    return 2 - 1\n"})
    assert job("--no-mutants") == (0, "tested", "Tested")
    assert job("--base 'no such branch'") == (2, "unknown", "Unknown")
    assert [each["body"].endswith("A stranger's") for each in comments] == [True, False]


def test_the_gitlab_templates_shards_and_merge_leave_its_reports(cli, repo, tmp_path):
    repo.commit(SHOP)
    repo.commit({"a.py": "def f():\n    return 2 - 1\n"})
    repo.git("clone", "--quiet", ".", str(clone := tmp_path / "clone"))
    template = yaml.safe_load((ROOT / "ci/gitlab.yml").read_text())[".covledger"]
    # Its first two lines install covledger.
    script = "\n".join(template["script"][2:]).replace("/tmp/covledger/bin/covledger", " ".join(cli.argv))
    env = cli.env | template["variables"] | {"CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_NODE_TOTAL": "2"}

    for mode, index in ("shard", "1"), ("shard", "2"), ("merge", ""):
        own = {"COVLEDGER_MODE": mode, "CI_NODE_INDEX": index, "COVLEDGER_ARGS": "--no-mutants"}
        subprocess.run(["sh", "-ec", script], cwd=clone, env=env | own, check=True)

    assert 'tests="2" failures="0"' in (clone / "covledger-reports/junit.xml").read_text()
    assert json.loads((clone / "covledger-reports/code-quality.json").read_text()) == []


def test_actionlint_accepts_the_workflows_and_the_action(repo):
    actionlint = ROOT / ".venv/tools/team/bin/actionlint"
    need(actionlint.exists(), "actionlint, which plugins/team/tests/prepare.sh installs")
    shutil.copy(ROOT / "action.yml", repo.path)
    for example in ROOT.glob("examples/github-*.yml"):
        repo.write(f".github/workflows/{example.name}", example.read_text().replace("OWNER/covledger@main", "./"))
    # It checks only the inputs and outputs of an action, so the steps are given to it as a workflow's too.
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    repo.write(
        ".github/workflows/steps.yml", yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )

    done = subprocess.run([actionlint], cwd=repo.path, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
