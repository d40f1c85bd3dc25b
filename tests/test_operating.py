"""The daemon's log, and shell completion."""

import shlex
import shutil
import subprocess

import pytest

from covledger.testing import need, wait_until


@pytest.mark.usefixtures("quick_daemon")
def test_the_daemons_log_is_rotated_and_follows_a_move(cli):
    cli.env["COVLEDGER_LOG_MAX_BYTES"] = "1024"
    cli.daemon()
    log = cli.home / "daemon.log"
    for number in (1, 2, 3):
        (cli.home / f"daemon.log.{number}").write_text(f"older {number}")
    with log.open("a") as stream:
        stream.write("x" * 1024)

    wait_until(lambda: log.exists() and log.stat().st_size == 0)

    older = {file.name: file.read_text() for file in cli.home.glob("daemon.log.*")}
    assert "is listening" in older.pop("daemon.log.1")
    assert older == {"daemon.log.2": "older 1", "daemon.log.3": "older 2"}
    log.rename(cli.home / "moved")
    wait_until(log.exists)
    cli.run("daemon", "stop")
    assert "covledger has stopped" in log.read_text()
    assert ((cli.home / "moved").read_text(), log.stat().st_mode & 0o777) == ("", 0o600)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rev", "review"),
        ("snapshots com", "compare"),
        ("verify --fu", "--full"),
        ("export --format pa", "parquet"),
        ("review insi", "insight"),
        ("plugins disable lc", "lcov"),
        ("call coverage_rev", "coverage_review"),
        ("import lco", "default"),
        ("mistyped x", ""),
    ],
)
def test_bash_completes_and_starts_no_daemon(cli, tmp_path, typed, offered):
    need(shutil.which("bash"), "bash")
    (program := tmp_path / "covledger").write_text(f'#!/bin/sh\nexec {shlex.join(cli.argv)} "$@"\n')
    program.chmod(0o755)
    script = f"""
        eval "$({program} completion bash)"
        compopt() {{ echo "$2"; }}
        COMP_WORDS=(covledger {typed}) COMP_CWORD={len(typed.split())}
        _covledger_completion {program}
        echo "${{COMPREPLY[@]}}"
    """

    done = subprocess.run(["bash", "-c", script], cwd=cli.folder, env=cli.env, capture_output=True, text=True)

    assert (done.stdout.strip(), done.stderr) == (offered, "")
    assert not (cli.home / "daemon.lock").exists()
