import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

from covledger._plugins.extras import EXTRAS

ROOT = Path(__file__).parents[1]


def load(path):
    return tomllib.loads(path.read_text("utf-8"))


def test_the_root_repeats_every_standard_plugin():
    root, extras = load(ROOT / "pyproject.toml"), {each.name: f"covledger_{each.name}" for each in EXTRAS}
    plugins = [load(file) for file in ROOT.glob("plugins/*/pyproject.toml") if file.parent.name not in extras]
    points = {
        name: target for plugin in plugins for name, target in plugin["project"]["entry-points"]["covledger"].items()
    }
    tools, folders = (
        root["tool"],
        {"src/covledger", *(f"plugins/{name}/src/{target}" for name, target in points.items())},
    )
    independence, _, host = tools["importlinter"]["contracts"]

    assert root["project"]["entry-points"]["covledger"] == points
    assert {need for plugin in plugins for need in plugin["project"]["dependencies"]} <= {
        "covledger",
        *root["project"]["dependencies"],
    }
    assert set(tools["hatch"]["build"]["targets"]["wheel"]["packages"]) == folders
    assert set(tools["mypy"]["files"]) >= folders | {f"plugins/{name}/src/{to}" for name, to in extras.items()}
    assert set(independence["modules"]) == set(host["forbidden_modules"]) == {*points.values(), *extras.values()}


def test_the_wheel_alone_runs_the_demo_as_the_readme_shows_it(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    folders = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    # With -S no .pth file is read, so the checkout's editable install cannot fill a hole in the wheel.
    argv = [sys.executable, "-S", "-m", "covledger", "demo"]
    (scratch := tmp_path / "scratch").mkdir()
    env = os.environ | {"PYTHONPATH": folders, "TMPDIR": str(scratch)}

    done = subprocess.run(argv, cwd=scratch, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stderr, list(scratch.iterdir())) == (0, "", [])
    answer = done.stdout[done.stdout.rindex("$ covledger verify") :]
    assert f"{answer}```" in (ROOT / "README.md").read_text("utf-8")


def test_the_example_plugins_import_nothing_of_covledger_but_its_api():
    sources = "".join(file.read_text("utf-8") for file in ROOT.glob("examples/plugins/*/src/**/*.py"))

    assert set(re.findall(r"(?m)^ *(?:from|import) (covledger\S*)", sources)) == {
        "covledger.api",
        "covledger.api.services",
    }
