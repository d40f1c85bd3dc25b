"""The configurations in examples/deployments, as an operator would use them."""

import shutil
from pathlib import Path

import pytest

from covledger._plugins.discovery import installed_plugins

EXAMPLES = Path(__file__).parents[2] / "examples" / "deployments"
TEST = """\
import pathlib, unittest
import cart
pathlib.Path({ran!r}).touch()
class Cart(unittest.TestCase):
    def test_total(self):
        assert cart.total(1) == 1
"""


@pytest.fixture
def deploy(cli, repo, tmp_path):
    """A project whose change leaves line 4 untested, and the file that its tests leave when they load."""

    def deploy(name):
        shutil.copy(EXAMPLES / f"{name}.toml", cli.home / "config.toml")
        ran = tmp_path / "ran"
        files = {"cart.py": "def total(n):\n    return n\n", "test_cart.py": TEST.format(ran=str(ran))}
        repo.commit({".gitignore": "*.info\n", **files})
        repo.write("cart.py", files["cart.py"] + "def refund(n):\n    return -n\n")
        repo.lcov({"cart.py": {1: 1, 2: 1, 3: 1, 4: 0}})
        return ran

    return deploy


def tools(bridge):
    bridge.send(1, "tools/list")
    return {tool["name"]: tool for tool in bridge.receive()["result"]["tools"]}


def test_read_only_reviews_on_every_surface_and_executes_nothing(cli, deploy, connect, install_plugin, tmp_path):
    ran = deploy("read-only")
    install_plugin("later", f"open({str(tmp_path / 'loaded')!r}, 'w').close()")
    bridge = connect()

    assert cli.run("import").code == 0
    assert "cart.py:4" in bridge.call("coverage_review")["result"]["content"][0]["text"]
    assert cli.http("GET", "/api/review").json()["data"]["claim_status"] == "supported"
    project = cli.run("projects", "show", "--json").json()["data"]["id"]
    assert b"cart.py" in cli.http("GET", f"/p/{project}/change").body
    assert cli.run("doctor").code == 0

    assert [name for name, tool in tools(bridge).items() if tool["annotations"]["destructiveHint"]] == []
    for tool in ("verify_change", "run_tests", "run_test", "detect_runner"):
        assert bridge.call(tool)["result"]["isError"]
        assert "[unknown-operation]" in cli.run("call", tool).stderr
    assert {cli.http("POST", f"/api/{route}", {}).status for route in ("verify", "tests/run", "runs/profiled")} == {404}
    assert "covledger plugins enable verify" in cli.run("verify").stderr
    assert "set_aside" not in {each["state"] for each in cli.run("plugins", "--json").json()}
    assert not ran.exists()
    assert not (tmp_path / "loaded").exists()


def test_ci_only_verifies_and_gates_and_binds_no_port(cli, deploy, tmp_path):
    ran = deploy("ci-only")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(
        "import sys\n"
        "def watch(event, arguments):\n"
        f"    if event == 'socket.bind': open({str(tmp_path / 'bound')!r}, 'w').close()\n"
        "sys.addaudithook(watch)\n"
    )
    cli.env["PYTHONPATH"] = str(tmp_path / "site")

    assert "UNTESTED cart.py:4" in cli.run("verify").stdout
    assert ran.exists()
    assert "cart.py:4" in cli.run("review").stdout
    assert cli.run("gate", "--fail-under", "90").code == 1
    assert cli.run("doctor").code == 0
    for command in (["daemon", "start"], ["serve"], ["review", "--daemon"]):
        assert "daemon = false" in cli.run(*command).stderr
    assert not (tmp_path / "bound").exists()

    assert cli.run("daemon", "start", COVLEDGER_DAEMON="true").code == 0
    assert (tmp_path / "bound").exists()


def test_formats_and_mcp_serves_an_agent_and_nothing_else(cli, deploy, connect):
    deploy("formats-and-mcp")
    bridge = connect()

    assert tools(bridge).keys() == {"project_context", "coverage_import", "coverage_review"}
    assert not bridge.call("coverage_import", report_path="lcov.info")["result"].get("isError")
    assert "cart.py:4" in bridge.call("coverage_review")["result"]["content"][0]["text"]
    assert {cli.http("GET", path).status for path in ("/", "/api/review", "/openapi.json")} == {404}
    assert cli.http("POST", "/mcp/", {}, {"Authorization": None}).status == 401


def test_switching_a_plugin_edits_the_list_that_the_operator_keeps(cli):
    (config := cli.home / "config.toml").write_text('# Ours.\nonly = ["lcov", "mcp"]\n')

    assert cli.run("plugins", "enable", "rest").code == cli.run("plugins", "disable", "lcov").code == 0

    assert config.read_text() == '# Ours.\nonly = ["mcp", "rest"]\n'
    loaded = {each["name"] for each in cli.run("plugins", "--json").json() if each["state"] == "loaded"}
    assert loaded == {"mcp", "rest", *(each.name for each in installed_plugins() if each.is_language)}
