"""What `setup --write` and `--hooks` do to a client's files."""

import json
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covledger_mcp._merging import merged

OTHERS = '{\n\t// Ours\n\t"servers": {\n\t\t"db": {"url": "http://a//b"}, /* é */\n\t},\n\t"inputs": [],\n}\n'


def test_a_hook_that_cannot_work_does_not_hold_the_agent(cli):
    done = cli.run("hook", "stop", "claude", stdin="[")

    assert (done.code, done.stdout) == (1, "")
    assert "JSON" in done.stderr


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_what_the_file_had_stays_as_it_was_written(cli, repo, mark, ending):
    (file := repo.path / ".vscode/mcp.json").parent.mkdir()
    file.write_bytes(before := (mark + OTHERS.replace("\n", ending)).encode())

    cli.run("setup", "vscode", "--write")
    once, again = file.read_bytes(), cli.run("setup", "vscode", "--write")

    head, tail = before.split(b'"servers": {')
    assert once.startswith(head + b'"servers": {' + ending.encode() + b'\t\t"covledger": {')
    assert once.endswith(tail)
    assert (file.read_bytes(), "has it already" in again.stdout) == (once, True)


def test_the_launcher_puts_the_shells_tools_before_the_systems_and_after_the_clients_own(cli, tmp_path):
    shells, clients = tmp_path / "node 22", tmp_path / "venv"
    shells.mkdir()
    cli.run("setup", "claude", "--write", PATH=f"{shells}:/usr/bin:/bin")
    cli.run("setup", "claude", "--write", PATH="/usr/bin:/bin")
    script = (cli.home / "launch/covledger").read_text().rpartition("exec ")[0] + 'echo "$PATH"'

    def leading(path):
        found = subprocess.check_output(["/bin/sh", "-c", script], env={"PATH": path}, text=True)
        return found.partition(":/usr/bin")[0]

    assert leading("/usr/bin:/bin") == str(shells)
    assert leading(f"{clients}:/bin") == f"{clients}:{shells}"


def test_codex_is_told_to_pass_on_the_allowed_variables_and_keeps_its_settings(cli, repo):
    own = '# Ours\nmodel = "m"\n[mcp_servers.covledger]\nenv_vars = ["OWN"]\ntool_timeout_sec = 5\n'
    repo.write(".codex/config.toml", own)

    cli.run("setup", "codex", "--write", "--allow-env=APP_*", APP_MODE="a secret")

    text = (repo.path / ".codex/config.toml").read_text()
    entry = tomllib.loads(text)["mcp_servers"]["covledger"]
    assert text.startswith('# Ours\nmodel = "m"\n')
    assert "a secret" not in text
    assert {"OWN", "APP_MODE", "VIRTUAL_ENV"} <= set(entry["env_vars"])
    assert entry["tool_timeout_sec"] == 5


def test_other_hooks_stay_and_ours_is_not_added_twice(cli, repo):
    theirs = {"hooks": [{"type": "command", "command": "make lint"}]}
    repo.write(".claude/settings.json", json.dumps({"model": "m", "hooks": {"Stop": [theirs]}}))

    cli.run("setup", "claude", "--hooks")
    cli.run("setup", "claude", "--write", "--allow-env=A")

    settings = json.loads((repo.path / ".claude/settings.json").read_text())
    kept, ours = settings["hooks"]["Stop"]
    assert (settings["model"], kept) == ("m", theirs)
    assert ours["hooks"][0]["command"].endswith("hook stop claude --allow-env A")


@pytest.mark.parametrize("text", ['{"hooks": ', "[]", '{"hooks": {"Stop": 1}}'])
def test_nothing_is_written_if_one_file_cannot_be_read(cli, repo, text):
    repo.write(".claude/settings.json", text)

    done = cli.run("setup", "claude", "--hooks")

    assert (done.code, (repo.path / ".mcp.json").exists()) == (2, False)
    assert "settings.json cannot be read" in done.stderr
    assert (repo.path / ".claude/settings.json").read_text() == text


_TEXT = st.text('ab"\\/*,{}\n é', max_size=5)
_VALUES = st.recursive(
    st.none() | st.integers() | _TEXT, lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=6
)


@given(
    st.dictionaries(_TEXT, _VALUES), st.none() | st.dictionaries(_TEXT, _VALUES), st.sampled_from([None, 2]), _VALUES
)
def test_a_merge_sets_one_value_and_no_other(tmp_path_factory, rest, servers, indent, value):
    file, old = tmp_path_factory.getbasetemp() / "merged.json", rest | ({} if servers is None else {"a": servers})
    old = {key: each for key, each in old.items() if key != "a" or servers is not None}
    file.write_text(json.dumps(old, indent=indent))

    assert json.loads(merged(file, {("a", "b"): lambda _: value})) == old | {"a": (servers or {}) | {"b": value}}
