import json
import os
import pwd
import shutil
import textwrap
from pathlib import Path

import pytest

from covledger.testing import need

PLUGINS = Path(__file__).parents[2]
# rustup's proxies look for their toolchains in the account's home folder, which tests are not given.
RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path(pwd.getpwuid(os.getuid()).pw_dir, ".rustup"))
QUICK = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}


class Project:
    def __init__(self, host, repo):
        self.host, self.repo = host, repo

    def write(self, files):
        for path, text in files.items():
            self.repo.write(path, textwrap.dedent(text).lstrip("\n"))

    def edit(self, path, old, new):
        text = (self.repo.path / path).read_text()
        assert text.count(old) == 1, (path, old)
        self.repo.write(path, text.replace(old, new))

    def call(self, operation, **arguments):
        answer = self.host.call(operation, **arguments)
        while answer.get("pending"):
            answer = self.host.call(operation, run_id=answer["run_id"])
        return answer

    def verify(self, files=None, **arguments):
        self.write(files or {})
        return self.call("verify_change", base="HEAD", **arguments)

    def mutate(self, **arguments):
        return self.call("mutate", base="HEAD", **arguments)

    @staticmethod
    def faults(answer, key="gaps"):
        found = [each.get("survivor", each) for each in answer[key]]
        return [f"{each['path']}:{each['line']} {each['original']} -> {each['replacement']}" for each in found]

    @staticmethod
    def counts(answer):
        """The verdict, and the statements that are checked, not checked and not judged."""
        return answer["verdict"], *answer["statements"].values()


@pytest.fixture
def project(make_host, repo):
    def make(files=QUICK, plugins=None, **settings):
        made = Project(None, repo)
        made.write({".gitignore": "node_modules\n"} | files)
        repo.commit({})
        # A busy machine must not turn a finding into one that was not judged.
        made.host = make_host(repo, plugins, **{"COVLEDGER_MUTATION_BUDGET_SECONDS": "120"} | settings)
        return made

    return make


@pytest.fixture
def python_project(project):
    return lambda files=None, **settings: project(QUICK | (files or {}), **settings)


@pytest.fixture
def node_project(project, repo, monkeypatch):
    """`install` is a runner and a folder of its `tests/installs`, such as `jest/30`."""

    def make(install, files=None, **manifest):
        runner, _, version = install.partition("/")
        programs = PLUGINS / "javascript/tests/installs/22/node_modules/.bin"
        need(programs.exists(), "Node 22; run scripts/nodes.py")
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        if version:
            need((modules := PLUGINS / runner / "tests/installs" / version / "node_modules").exists(), install)
            repo.link_packages(modules)
        script = {"vitest": "vitest run --globals", "nodetest": "node --test", "mocha": "mocha '*.test.js'"}
        scripts = {"test": script.get(runner, runner)}
        return project({"package.json": json.dumps({"scripts": scripts, **manifest})} | (files or {}))

    return make


@pytest.fixture
def rust_project(project, monkeypatch, tmp_path):
    need(shutil.which("cargo"), "cargo")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP)
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    return lambda: project({"Cargo.toml": manifest, "src/lib.rs": "", ".gitignore": "Cargo.lock\n"})


@pytest.fixture
def go_project(project, monkeypatch, tmp_path):
    """Offline, and outside the home folder."""
    need(shutil.which("go"), "go")
    (settings := tmp_path / "settings" / "go" / "telemetry").mkdir(parents=True)
    (settings / "mode").write_text("off")
    (settings.parent / "env").write_text("GOPROXY=off\nGOTOOLCHAIN=local\nCC=gcc\nCGO_ENABLED=1\n")
    for name in ("GOFLAGS", "GOPROXY", "GOROOT", "GOWORK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.setenv("GOPATH", str(tmp_path / "gopath"))
    monkeypatch.setenv("GOCACHE", str(PLUGINS.parent / ".venv" / "tools" / "go-cache"))
    return lambda: project({"go.mod": "module shop\n\ngo 1.19\n"})
