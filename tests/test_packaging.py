"""What the root distribution carries, and what a standard plugin's own wheel does beside it."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger.api import Setting

ROOT = Path(__file__).parents[1]
BUNDLED = "covledger/standard-plugins"


def load(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))


EXTRA = load(ROOT)["tool"]["uv"]["workspace"]["exclude"]
STANDARD = [each.parent for each in ROOT.glob("plugins/*/pyproject.toml") if f"plugins/{each.parent.name}" not in EXTRA]


def build(project, target, into):
    argv = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", into]
    subprocess.run(argv, cwd=project, check=True, capture_output=True)
    return next(into.iterdir())


def unpack(wheel, site):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
        return archive.namelist()


def run(site, *argv, cwd=None):
    """With -S no .pth file is read, so the checkout's editable install cannot fill a hole in the wheel."""
    libraries = [each for each in sys.path if each.endswith("site-packages")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *libraries]), "TMPDIR": str(cwd or site)}
    return subprocess.run([sys.executable, "-S", *argv], cwd=cwd or site, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(ROOT, "wheel", tmp_path_factory.mktemp("dist"))


def test_the_wheel_has_every_standard_plugin_and_no_bytecode(wheel, tmp_path):
    names = unpack(wheel, tmp_path)
    [distribution] = metadata.distributions(path=[str(tmp_path)])
    sources = {
        f"{BUNDLED}/{file.relative_to(folder / 'src')}"
        for folder in STANDARD
        for file in folder.glob("src/**/*")
        if file.is_file() and {"__pycache__", ".ruff_cache"}.isdisjoint(file.parts)
    }
    points = {
        (group, *point)
        for folder in STANDARD
        for group, own in load(folder)["project"]["entry-points"].items()
        for point in own.items()
    }

    assert {name for name in names if name.startswith(BUNDLED)} == sources
    assert points <= {(each.group, each.name, each.value) for each in distribution.entry_points}
    assert [name for name in names if name.endswith(".pyc")] == []


def test_the_sdist_has_no_bytecode_and_builds_the_same_wheel(wheel, tmp_path):
    with tarfile.open(build(ROOT, "sdist", tmp_path / "sdist")) as sdist:
        assert [name for name in sdist.getnames() if name.endswith(".pyc")] == []
        sdist.extractall(tmp_path / "source", filter="data")

    rebuilt = build(next((tmp_path / "source").iterdir()), "wheel", tmp_path / "wheel")

    assert sorted(unpack(rebuilt, tmp_path / "new")) == sorted(unpack(wheel, tmp_path / "old"))


def test_installing_and_removing_a_standard_plugins_own_wheel_loses_no_feature(wheel, tmp_path):
    def state():
        source = run(site, "-c", "import covledger, covledger_runs as runs; print(runs.__file__)").stdout
        listed = run(site, "-m", "covledger", "plugins").stdout
        return (
            BUNDLED in source,
            re.findall(r"(?m)^runs +(\w+)", listed),
            bool(re.search(r"set aside  covledger[ -](runs )?\d", listed)),
        )

    ours = unpack(wheel, site := tmp_path / "site")
    its = unpack(build(ROOT / "plugins/runs", "wheel", tmp_path / "dist"), site)
    assert set(ours).isdisjoint(its)
    assert state() == (False, ["loaded"], False)

    for folder in {name.partition("/")[0] for name in its}:
        shutil.rmtree(site / folder)
    assert state() == (True, ["loaded"], False)


def test_the_wheel_alone_runs_the_demo_as_the_readme_shows_it(wheel, tmp_path):
    unpack(wheel, tmp_path / "site")
    (scratch := tmp_path / "scratch").mkdir()

    done = run(tmp_path / "site", "-m", "covledger", "demo", cwd=scratch)

    assert (done.returncode, done.stderr, list(scratch.iterdir())) == (0, "", []), done.stdout + done.stderr
    unchecked, failing = re.findall(r"(?ms)^\$ covledger verify$.*?^Next:.*?\n", done.stdout)
    readme = (ROOT / "README.md").read_text("utf-8")
    assert readme.index(f"{unchecked}```") < readme.index(f"{failing}```")


def test_the_standard_plugins_list_their_settings_so_that_a_disabled_ones_are_known():
    standard = [each for each in installed_plugins() if each.package.startswith("covledger ")]
    declared = Registry(standard, load_settings(), (Setting,)).declared(Setting)
    groups = [load(folder)["project"]["entry-points"] for folder in STANDARD]

    assert {name for each in groups for name in each.get("covledger.settings", ())} == declared.keys()


def test_the_example_plugins_import_nothing_of_covledger_but_its_api_and_contracts():
    sources = "".join(file.read_text("utf-8") for file in ROOT.glob("examples/plugins/*/src/**/*.py"))

    imported = set(re.findall(r"(?m)^ *(?:from|import) (covledger[\w.]*)", sources))

    assert {name for name in imported if not re.match(r"covledger_\w+_api\b", name)} == {
        "covledger.api",
        "covledger.api.services",
    }
