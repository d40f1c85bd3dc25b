"""The demo's scratch repository, and the real commands that run in it."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

# Its files end in .txt, so that no tool takes them for covledger's own modules or tests.
_EXAMPLE = Path(__file__).parent.with_name("demo-shop")
# The user's settings, repository and Python environment have no say here.
_FOREIGN = ("GIT_", "COVLEDGER_", "COVERAGE_", "VIRTUAL_ENV", "CONDA_PREFIX")
# With a fixed date the commit's id is fixed too.
_IDENTITY = {"NAME": "Demo", "EMAIL": "demo@example.invalid", "DATE": "2026-01-01T00:00:00Z"}


class _Broken(Exception):
    """A step did not end as it should."""


def show(covledger: Sequence[str], *, keep: bool, dashboard: bool) -> int:
    if not shutil.which("git"):
        print("covledger: The demo needs git, which is not on PATH. Install it.", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch = Path(tempfile.mkdtemp(prefix="covledger-demo-")).resolve()
    shop = _Shop(scratch, covledger)
    try:
        shop.commit()
        print("A small shop with passing tests, in a scratch repository. The first run records what each test runs.")
        shop.verify("--base", "HEAD", expected=0)
        print("\nNow an uncommitted change, whose test runs the new line and checks nothing:")
        print(*shop.change("unchecked"), sep="\n")
        shop.verify(expected=1)
        print("\nAnother change in its place:")
        print(*shop.change("change"), sep="\n")
        shop.verify(expected=1)
        if dashboard:
            shop.show_dashboard()
    except _Broken as error:
        print(f"covledger: The demo failed: {error} `covledger demo --keep` keeps its files.", file=sys.stderr)
        return 2
    finally:
        if keep:
            home = shlex.quote(shop.env["COVLEDGER_HOME"])
            print(f"\nKept. To go on:\n  cd {shlex.quote(str(shop.folder))}")
            print(f"  COVLEDGER_HOME={home} {shlex.join(covledger)} verify --no-daemon")
        else:
            shutil.rmtree(scratch, ignore_errors=True)
    return 0


class _Shop:
    def __init__(self, scratch: Path, covledger: Sequence[str]) -> None:
        self.folder, self._covledger = scratch / "shop", covledger
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
        self.env |= {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _IDENTITY.items()}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": str(scratch)}
        self.env["COVLEDGER_HOME"] = str(scratch / "home")

    def _copy(self, stage: str) -> None:
        for source in (_EXAMPLE / stage).rglob("*.txt"):
            target = self.folder / source.relative_to(_EXAMPLE / stage).with_suffix("")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())

    def _git(self, *arguments: str) -> str:
        argv = ["git", "-c", "maintenance.auto=false", *arguments]
        done = subprocess.run(argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise _Broken(f"`git {arguments[0]}` said: {done.stderr.decode(errors='replace').strip()}.")
        return done.stdout.decode()

    def commit(self) -> None:
        self._copy("before")
        self._git("init", "--quiet", "--template=", "--initial-branch=main")
        self._git("add", "--all")
        self._git("commit", "--quiet", "--message=Open the shop")

    def change(self, stage: str) -> list[str]:
        self._copy("before")
        self._copy(stage)
        rows = list(_rows(self._git("diff", "--unified=0")))
        width = max(len(place) for place, _ in rows)
        return [f"  {place:{width}}  {line}" for place, line in rows]

    def verify(self, *arguments: str, expected: int) -> None:
        print("\n$ covledger verify", *arguments, flush=True)
        argv = [*self._covledger, "verify", *arguments, "--no-daemon"]
        with subprocess.Popen(
            argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as child:
            try:
                errors = child.communicate()[1].decode(errors="replace")
            except KeyboardInterrupt:
                # It must be gone before its folder is.
                child.send_signal(signal.SIGINT)
                child.communicate()
                raise
        sys.stderr.write(errors)
        # Python exits with 1 after a crash too.
        if child.returncode != expected or "Traceback" in errors:
            raise _Broken(f"`covledger verify` did not give the expected verdict (exit code {child.returncode}).")

    def show_dashboard(self) -> None:
        env = self.env | {"COVLEDGER_PORT": "0"}
        # The browser is the user's own, so it gets the user's own settings.
        browser = {name: value for name, value in env.items() if name != "XDG_CONFIG_HOME"}
        browser |= {name: value for name, value in os.environ.items() if name == "XDG_CONFIG_HOME"}

        def run(env: dict[str, str], *arguments: str, quiet: bool = True) -> int:
            output = subprocess.DEVNULL if quiet else None
            return subprocess.call([*self._covledger, *arguments], cwd=self.folder, env=env, stdout=output)

        print("\n$ covledger dashboard", flush=True)
        try:
            if run(env, "daemon", "start") or run(browser, "dashboard", quiet=False):
                raise _Broken("the dashboard did not start.")
            print("Press Ctrl-C to end the demo.", flush=True)
            while True:
                signal.pause()
        except KeyboardInterrupt:
            print()
        finally:
            run(env, "daemon", "stop")


def _rows(patch: str) -> Iterator[tuple[str, str]]:
    """(place, changed line), with the place on the first line of each hunk."""
    path, number, first = "", 0, False
    for line in patch.splitlines():
        if line.startswith("+++ b/"):
            path = line.removeprefix("+++ b/")
        elif hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number, first = int(hunk[1]), True
        elif line == "+":
            number += 1
        elif line.startswith(("+", "-")) and not line.startswith("--- "):
            yield f"{path}:{number}" if first else "", f"{line[0]} {line[1:]}"
            first = False
