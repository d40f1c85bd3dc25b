import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def load(path):
    return tomllib.loads(path.read_text("utf-8"))


def test_the_root_repeats_every_standard_plugin():
    root, plugins = load(ROOT / "pyproject.toml"), [load(file) for file in ROOT.glob("plugins/*/pyproject.toml")]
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
    assert set(tools["hatch"]["build"]["targets"]["wheel"]["packages"]) == set(tools["mypy"]["files"]) == folders
    assert set(independence["modules"]) == set(host["forbidden_modules"]) == set(points.values())


def test_the_wheel_alone_runs_the_bundled_example(tmp_path, monkeypatch, capfd):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # With -S no .pth file is read, so the checkout's editable install cannot fill a hole in the wheel.
    (tmp_path / "covledger").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -m covledger "$@"\n')
    (tmp_path / "covledger").chmod(0o755)
    paths = {
        "PATH": [tmp_path, Path(sys.executable).parent, os.environ["PATH"]],
        "PYTHONPATH": [tmp_path / "site", sysconfig.get_path("purelib")],
    }
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from example import show_example

    show_example(os.environ | {name: os.pathsep.join(map(str, folders)) for name, folders in paths.items()})

    shown = [line for line in capfd.readouterr().out.split("\n") if line.startswith("  shop/")]
    assert len(shown) == 3
    assert "\n".join(shown) in (ROOT / "README.md").read_text("utf-8")
