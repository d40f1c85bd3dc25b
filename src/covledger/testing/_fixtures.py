"""The fixtures. Each loads only the plugin under test, the providers that it declares, and the languages."""

import itertools
import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest

from .._daemon.launching import stop_daemon
from .._host import Host
from .._plugins.discovery import Installed, installed_plugins
from .._plugins.registry import Registry
from .._settings import load_settings
from .._variables import PIPELINE
from ._commands import Cli
from ._hosts import ScratchHost
from ._repos import Repo


def _declared(test_file: Path) -> list[str]:
    """The entry points of the nearest pyproject.toml, and its `[tool.covledger-testing] providers`."""
    for folder in test_file.parents:
        if (folder / "pyproject.toml").is_file():
            config = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))
            project = config.get("project", {})
            own = list(project.get("entry-points", {}).get("covledger", {}))
            if "entry-points" in project.get("dynamic", ()):
                own = [each.name for each in installed_plugins() if each.package.startswith(f"{project['name']} ")]
            return [*own, *config.get("tool", {}).get("covledger-testing", {}).get("providers", [])]
    return []


def need(found: object, what: str) -> None:
    """Skip the test if a tool was not found; under CI, fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """COVLEDGER_HOME for this test, with the developer's own covledger and git settings out of the way."""
    for name in [name for name in os.environ if name.startswith(("COVLEDGER_", "COVERAGE_MCP_", "GIT_"))]:
        monkeypatch.delenv(name)
    # The flags of the pytest that runs this test are not for those that it starts.
    for name in (*PIPELINE, "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COVLEDGER_HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return home


@pytest.fixture
def make_repo(tmp_path: Path) -> Callable[..., Repo]:
    """Makes further repositories, or with `init=False` plain folders."""
    numbers = itertools.count(1)
    return lambda name=None, init=True: Repo(tmp_path / (name or f"repo{next(numbers)}"), init=init)


@pytest.fixture
def repo(make_repo: Callable[..., Repo]) -> Repo:
    """An empty repository on the branch main."""
    return make_repo("repo")


@pytest.fixture
def make_host(request: pytest.FixtureRequest, scratch_home: Path) -> Iterator[Callable[..., ScratchHost]]:
    """`make_host(repo, plugins=None, **environment)`.

    `plugins` holds names, or objects with hook implementations. A new host closes the previous one, as a restart
    would, and finds its data.
    """
    hosts: list[ScratchHost] = []

    def make(repo: Repo, plugins: Sequence[object] | None = None, **environment: str) -> ScratchHost:
        allowed, installed = _declared(request.path), {plugin.name: plugin for plugin in installed_plugins()}
        chosen = []
        for plugin in allowed if plugins is None else plugins:
            if isinstance(plugin, str):
                assert plugin in allowed, f"declare {plugin} under [tool.covledger-testing] providers"
                assert plugin in installed, f"{plugin} is not installed; run `pip install -e .` in its folder"
                chosen.append(installed[plugin])
            else:
                name = getattr(plugin, "__name__", type(plugin).__name__).lower()
                chosen.append(Installed(name, name, f"{name}-package 0", plugin))
        chosen += [each for each in installed.values() if each.is_language and each not in chosen]
        while hosts:
            hosts.pop().close()
        settings = load_settings({"COVLEDGER_HOME": str(scratch_home), **environment})
        hosts.append(ScratchHost(Host(settings, Registry(chosen, settings), resident=True), repo))
        return hosts[-1]

    yield make
    while hosts:
        hosts.pop().close()


@pytest.fixture
def cli(request: pytest.FixtureRequest, scratch_home: Path, repo: Repo) -> Iterator[Cli]:
    """Runs `covledger` in `repo`. Its daemon takes a free port, and is stopped afterwards."""
    others = {plugin.name for plugin in installed_plugins() if not plugin.is_language} - set(_declared(request.path))
    yield Cli(scratch_home, repo.path, {"COVLEDGER_DISABLE": ",".join(sorted(others))})
    stop_daemon(scratch_home)
