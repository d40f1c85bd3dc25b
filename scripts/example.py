"""Change the project in examples/shop, run its tests under coverage.py, and ask which changed lines are untested."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from environment import ROOT, activated, install


def show_example(env: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch) / "shop"
        env = {name: value for name, value in env.items() if not name.startswith(("GIT_", "COVLEDGER_"))}
        env |= {"COVLEDGER_HOME": f"{scratch}/home", "GIT_CONFIG_GLOBAL": "/dev/null"}

        def run(command: str, *, shown: bool = True) -> None:
            if shown:
                print(f"\n$ {command}", flush=True)
            subprocess.run(command.split(), cwd=project, env=env, check=True, stdin=subprocess.DEVNULL)

        shutil.copytree(ROOT / "examples/shop/before", project)
        for step in (
            "init -q -b main",
            "add .",
            "-c user.name=example -c user.email=example@example.invalid commit -qm shop",
        ):
            run(f"git {step}", shown=False)
        shutil.copytree(ROOT / "examples/shop/change", project, dirs_exist_ok=True, copy_function=shutil.copyfile)
        run("git status --short")
        run("coverage run --branch --source=shop -m unittest --quiet")
        run("coverage json --quiet")
        run("covledger import --no-daemon")
        run("covledger review --no-daemon")


if __name__ == "__main__":
    install("--editable", ".", "coverage")
    show_example(activated())
