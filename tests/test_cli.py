import os
import pty
import subprocess
import sys

import pytest

HEAVY = {"duckdb", "litestar", "mcp", "mcp_types", "uvicorn", "pydantic"}


@pytest.mark.parametrize("command", [["--help"], ["review"], ["connect"], ["plugins"], ["import", "--help"]])
def test_commands_import_neither_the_store_nor_the_servers(cli, command):
    cli.daemon()
    cli.argv = [sys.executable, "-X", "importtime", "-m", "covledger"]

    done = cli.run(*command)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert done.code == 0
    assert "click" in imported
    assert not imported & HEAVY


def test_connect_loads_no_other_plugin(cli):
    cli.daemon()
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import covledger.__main__ as m; m.main()"
    cli.argv = [sys.executable, "-c", code]

    loaded = {name.partition(".")[0] for name in cli.run("connect").stdout.split() if name.startswith("covledger_")}

    assert loaded == {"covledger_mcp"}


def test_a_wrong_note_of_command_owners_is_only_a_hint(cli):
    cli.run("context", "--help")
    note = cli.home / "commands.json"
    for text in (note.read_text().replace('["snapshots"', '["rest"'), "[", '{"plugins": 1}'):
        note.write_text(text)
        assert cli.run("context", "--help").code == 0


def test_repo_and_json_work_before_or_after_the_command(cli, make_repo):
    other = make_repo("other é")
    other.commit({"pkg/a.py": "x = 1\n"})
    other.lcov({"pkg/a.py": {1: 1}})

    before = cli.run("-C", str(other.path), "--json", "import", "lcov.info").json()
    after = cli.run("context", "--repo", str(other.path / "pkg"), "--json").json()

    assert before["context"] == after["context"]
    assert after["context"]["checkout_path"] == str(other.path)


def test_call_prints_the_envelope_or_the_error(cli):
    cli.env["CI"] = "true"

    assert cli.run("call", "coverage_review", "-", stdin='{"task": "history"}').json()["data"]["task"] == "history"
    for arguments, code in ((["nope"], "unknown-operation"), (["project_context", "{"], "invalid-argument")):
        refused = cli.run("call", *arguments)
        assert (refused.code, f'"code": "{code}"' in refused.stdout, f"[{code}]" in refused.stderr) == (2, True, True)


def test_a_terminal_gets_colour_but_never_a_file_names_escapes(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.write("evil\x1b]0;owned\x07\n.py", "y = 2\n")
    cli.env["CI"] = "true"
    cli.run("import", repo.lcov({"a.py": {1: 1}}))
    ours, theirs = pty.openpty()
    subprocess.run([*cli.argv, "review"], cwd=repo.path, env=cli.env, stdout=theirs, check=True)
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)

    assert b"\x1b[33m" in shown
    assert rb"evil\x1b]0;owned\x07\n.py:1" in shown
    assert "\x1b" not in cli.run("review").stdout


def test_plugins_are_switched_in_the_config_file_which_keeps_its_comments(cli):
    (cli.home / "config.toml").write_text("# mine\ndb_pool_size = 2\n")

    cli.run("plugins", "disable", "review")
    listed = {plugin["name"]: plugin["state"] for plugin in cli.run("plugins", "--json").json()}

    assert (listed["review"], listed["lcov"]) == ("disabled", "loaded")
    assert "covledger plugins enable review" in cli.run("review").stderr
    assert "COVLEDGER_DISABLE" in cli.run("plugins", "enable", "review", COVLEDGER_DISABLE="review").stderr
    assert cli.run("review", "--help").code == 0
    assert (cli.home / "config.toml").read_text().startswith("# mine\ndb_pool_size = 2\n")
    assert "No installed plugin is named 'nope'" in cli.run("plugins", "disable", "nope").stderr


def test_a_plugin_that_cannot_be_imported_is_named_and_a_disabled_one_is_not_imported(cli, install_plugin):
    install_plugin("broken", "import sys; print('imported', file=sys.stderr); import not_installed")

    listing = cli.run("plugins")

    assert "set aside  covledger_extra_broken 1.0: ModuleNotFoundError" in listing.stdout
    assert cli.run("context", "--no-daemon").code == 0
    assert "imported" not in cli.run("plugins", COVLEDGER_DISABLE="broken").stderr


def test_a_stranger_cannot_take_a_standard_plugins_name(cli, install_plugin):
    install_plugin("lcov", "", package="aaa")

    [stranger] = [each for each in cli.run("plugins", "--json").json() if each["state"] == "set_aside"]

    assert stranger["package"] == "aaa 1.0"
    assert "both lcov from covledger " in stranger["reason"]


@pytest.mark.parametrize(
    ("env", "config", "said"),
    [
        ({"COVLEDGER_PORT": "http"}, "", "COVLEDGER_PORT is 'http'. Give a whole number from 0 to 65535"),
        ({"COVERAGE_MCP_DB_POOL_SIZE": "17"}, "", "COVERAGE_MCP_DB_POOL_SIZE is '17'"),
        ({"COVLEDGER_HOST": "0.0.0.0"}, "", "loopback only"),
        ({"COVLEDGER_DB_QUERY_TIMEOUT_MS": "60000"}, "", "must be shorter than the request deadline"),
        ({}, "db_pool_size = true", "db_pool_size in "),
        ({}, "db_pool_sise = 2", "unknown setting 'db_pool_sise'"),
        ({"COVLEDGER_APPROVAL": "never"}, "", "COVLEDGER_APPROVAL is 'never'. Use agent or confirm"),
        ({}, "run_retention = 0", "Give a whole number from 1 to 100000"),
        ({}, "disable = 'mcp'", "Write a list"),
        ({}, "port = ", "config.toml cannot be read"),
    ],
)
def test_a_bad_setting_is_refused_with_its_source(cli, env, config, said):
    (cli.home / "config.toml").write_text(config)

    refused = cli.run("serve", **env)

    assert refused.code == 2
    assert said in refused.stderr
    assert "[invalid-setting]" in refused.stderr


def test_the_setting_of_a_disabled_plugin_is_no_error(cli):
    (cli.home / "config.toml").write_text('disable = ["compaction"]\ncompaction_after_days = 0\n')

    assert cli.run("plugins").code == 0


def test_the_setting_of_a_plugin_that_lists_none_is_known_by_its_hook(cli, install_plugin):
    install_plugin(
        "deep",
        """
        from covledger.api import Setting, hookimpl

        @hookimpl
        def covledger_settings():
            yield Setting("depth", "", 3, 1, 9)
        """,
    )

    for text, status in (("depth = 4", 0), ("depth = 10", 2)):
        (cli.home / "config.toml").write_text(text)
        assert cli.run("plugins").code == status


def test_our_variables_outrank_the_older_names_which_outrank_the_file(cli, tmp_path):
    (cli.home / "config.toml").write_bytes(
        b"\xef\xbb\xbfdb_pool_size = 2\r\nhttp_concurrency = 2\r\nmax_report_bytes = 2\r\n"
    )
    cli.env |= {"COVERAGE_MCP_DB_POOL_SIZE": "3", "COVERAGE_MCP_HTTP_CONCURRENCY": "3", "COVLEDGER_DB_POOL_SIZE": "5"}
    cli.env["COVERAGE_MCP_COMMON_DB"] = str(tmp_path / "theirs.duckdb")

    health = cli.http("GET", "/health").json()

    assert (health["db_pool_size"], health["http_concurrency"], health["max_report_bytes"]) == (5, 3, 2)
    assert health["common_db_path"] == str(cli.home / "common.duckdb")


def test_a_command_whose_plugin_is_set_aside_is_not_offered_as_the_remedy(cli):
    refused = cli.run("verify", COVLEDGER_DISABLE="runs")

    offered, _, reasons = refused.stderr.partition("The commands are:")[2].partition(".")
    assert ("review" in offered, "verify" in offered, "The plugin runs is disabled" in reasons) == (True, False, True)


def test_a_tasks_own_arguments_are_set_by_name(cli):
    def window(*flags):
        return cli.run("review", "history", "--no-daemon", "--json", *flags).json()["data"]["history"]["summary"][
            "window"
        ]

    assert (window("--window", "4"), window("--set", "history.summary_window=5")) == (4, 5)
    assert (
        "history.summary_window must be an integer"
        in cli.run("review", "--no-daemon", "--set", "history.summary_window=x").stderr
    )
