"""A project's copy in the selection benchmark, with its bare runner and its peer. No covledger here."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

TIMEOUT = 30
# A developer's shell has none of these, and each changes what a runner does or which one is found.
UNSET = ("CI", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV", "PYTEST_ADDOPTS")
ENV = {name: value for name, value in os.environ.items() if name not in UNSET}


@dataclass
class Done:
    status: int | None  # None after a time-out.
    out: str
    err: str
    seconds: float


def execute(argv, cwd, env=ENV, timeout=TIMEOUT):
    started, pipe = time.perf_counter(), subprocess.PIPE
    streams = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, "text": True, "errors": "replace"}
    with subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True, **streams) as child:
        try:
            out, err = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return Done(None, "", "timed out", timeout)
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)  # The group, since an edit can leave a worker spinning.
    return Done(child.returncode, out, err, time.perf_counter() - started)


class Project:
    name = repository = commit = note = ""
    sources = tests = ""
    count = 0
    hanging = 0  # How many edits that hang are kept. Each costs a time-out.
    kinds = ("operator", "constant", "deletion", "module", "operator", "deletion", "fixture", "constant")  # In turns.
    areas = ()  # Pairs of a kind of edit and how the paths of its files start.

    def __init__(self, work):
        self.folder = work / self.name
        self.path = self.folder / "checkout"
        self.cache = self.folder / "edits.json"

    def __str__(self):
        return f"{self.repository} at {self.commit[:8]}: {self.note}"

    def must(self, *argv, env=ENV):
        done = execute(argv, self.path, env, timeout=900)
        if done.status != 0:
            raise RuntimeError(f"{self.name}: {' '.join(map(str, argv))} failed\n{done.out[-2000:]}{done.err[-2000:]}")
        return done.out

    def git(self, *arguments):
        who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "commit.gpgsign=false"]
        return self.must("git", *who, *arguments)

    @contextlib.contextmanager
    def held(self):
        """Two stages in one checkout would test each other's edits."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"{self.name}: waiting for another stage to finish", flush=True)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if (self.folder / "ready").exists():
                for path in self.git("diff", "--name-only").splitlines():  # Left by an interrupted stage.
                    self.write(path, self.git("show", f"HEAD:{path}"))
                self.git("clean", "-qf")
            yield

    def set_up(self, source):
        if (self.folder / "ready").exists():
            return
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()
        self.git("clone", "-q", "--no-checkout", source or f"https://github.com/{self.repository}", ".")
        self.git("checkout", "-q", "-B", "main", self.commit)
        self.git("remote", "remove", "origin")
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/exclude").write_text(".venv/\n.coverage\n.coverage.*\n")
        self.adapt()
        self.git("add", "--all")
        self.git("commit", "-qm", "Adapt the suite for the benchmark")
        self.install()
        (self.folder / "ready").touch()

    def read(self, path):
        return (self.path / path).read_text(encoding="utf-8")

    def replace(self, path, old, new):
        if old not in self.read(path):
            raise RuntimeError(f"{self.name}: {path} does not hold {old!r}")
        self.write(path, self.read(path).replace(old, new))

    def write(self, path, text):
        """None removes the file."""
        file = self.path / path
        if text is None:
            file.unlink()
        else:
            file.write_text(text, encoding="utf-8")
        # Python trusts bytecode whose source has the same size and the same whole second.
        for stale in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
            stale.unlink()

    @contextlib.contextmanager
    def changed(self, texts):
        before = {path: self.read(path) if (self.path / path).exists() else None for path in texts}
        try:
            for path, text in texts.items():
                self.write(path, text)
            yield
        finally:
            for path, text in before.items():
                self.write(path, text)

    def edits(self):
        return json.loads(self.cache.read_text())["edits"] if self.cache.exists() else []


class Python(Project):
    needs = ("-e", ".")
    leaks = ()  # Statements that change what the whole process shares.
    templates = ()  # Pathspecs.
    middleware_list = None  # The file that lists the middleware.

    def new_migrations(self):
        """Pairs of a path and a text."""
        return []

    def pytest(self, *arguments):
        return [self.path / ".venv/bin/python", "-m", "pytest", "-q", *arguments]

    def install(self):
        packages = ["pytest>=9,<10", "pytest-cov>=7,<8", "pytest-testmon>=2.2,<3", *self.needs]
        if uv := shutil.which("uv"):
            self.must(uv, "venv", "-q", "--python", sys.executable, ".venv")
            self.must(uv, "pip", "install", "-q", "--compile-bytecode", "--python", ".venv/bin/python", *packages)
        else:
            self.must(sys.executable, "-m", "venv", ".venv")
            self.must(self.path / ".venv/bin/python", "-m", "pip", "install", "-q", *packages)

    def bare(self, timeout=TIMEOUT):
        return execute(self.pytest(), self.path, timeout=timeout)

    def executed(self):
        report = self.folder / "coverage.json"
        measured = (f"--cov={self.sources}", f"--cov={self.tests}", f"--cov-config={os.devnull}")
        self.must(*self.pytest(*measured, f"--cov-report=json:{report}"))
        files = json.loads(report.read_text())["files"]
        return {path: set(file["executed_lines"]) for path, file in files.items() if file["executed_lines"]}

    def record_testmon(self):
        for name in ("testmon", "testmon-clean"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / "testmon").mkdir()
        first = self._testmon(timeout=300)
        shutil.copytree(self.folder / "testmon", self.folder / "testmon-clean")
        again = self.testmon(timeout=300)
        if first["status"] != 0 or again["status"] not in (0, 5) or again["ran"] > first["ran"] / 10:
            raise RuntimeError(f"{self.name}: testmon does not select: first {first}, with nothing changed {again}")

    def testmon(self, timeout=TIMEOUT):
        shutil.rmtree(self.folder / "testmon")
        shutil.copytree(self.folder / "testmon-clean", self.folder / "testmon")
        return self._testmon(timeout)

    def _testmon(self, timeout):
        env = {**ENV, "TESTMON_DATAFILE": str(self.folder / "testmon/data")}
        done = execute(self.pytest("--testmon", "--testmon-forceselect"), self.path, env, timeout)
        summary = "".join(re.findall(r"(?m)^.* in \d+\.\d+s.*$", done.out)[-1:])
        ran = sum(map(int, re.findall(r"(\d+) (?:passed|failed|skipped|xfailed|xpassed|error)", summary)))
        return {"status": done.status, "ran": ran, "seconds": done.seconds}
