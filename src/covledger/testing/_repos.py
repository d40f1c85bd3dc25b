"""Real git repositories."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

_AUTHOR = {"NAME": "Tests", "EMAIL": "tests@example.invalid"}


class Repo:
    def __init__(self, path: Path, *, init: bool = True) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path = path.resolve()
        self._written_ns = 0
        if init:
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments: str, date: str | None = None) -> str:
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        env |= {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _AUTHOR.items()}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        argv = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        done = subprocess.run(argv, cwd=self.path, env=env, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace").strip()

    def write(self, name: str, content: str | bytes) -> str:
        """Write a file, later by its time than the one before, and return `name`."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        # The kernel's clock for files ticks only every few milliseconds.
        self._written_ns = max(time.time_ns(), self._written_ns + 1000)
        os.utime(file, ns=(self._written_ns, self._written_ns))
        return name

    def commit(self, files: Mapping[str, str | bytes] | None = None, *, date: str | None = None) -> str:
        """Write and commit `files`, or commit everything, and return the commit's id. `date` is in ISO form."""
        names = [self.write(name, content) for name, content in (files or {}).items()]
        self.git("--literal-pathspecs", "add", "--all", "--", *(names or ["."]))
        self.git("commit", "--quiet", "--allow-empty", "--message=change", date=date)
        return self.git("rev-parse", "HEAD")

    def commit_folder(self, folder: Path) -> str:
        """Copy a folder's files in and commit them."""
        shutil.copytree(folder, self.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
        return self.commit()

    def link_packages(self, modules: Path) -> None:
        """Link a node_modules folder in, package by package, so that the folder itself is the project's own."""
        (self.path / "node_modules").mkdir()
        for package in modules.glob("[!.]*"):
            (self.path / "node_modules" / package.name).symlink_to(package)
        self.commit({".gitignore": "node_modules\n"})

    def lcov(self, files: Mapping[str, Mapping[int, int]], name: str = "lcov.info") -> str:
        """Write an LCOV report of path -> line -> hits, and return its name."""
        sections = (
            f"SF:{path}\n" + "".join(f"DA:{line},{hits}\n" for line, hits in lines.items()) + "end_of_record\n"
            for path, lines in files.items()
        )
        return self.write(name, "".join(sections))
