"""Where bad input is tried."""

import contextlib
import gzip
import shutil

from covledger._cli.local import serve_locally
from covledger._host import Host
from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger.api import Operation, ReportFormat, shape_of
from covledger.testing import Repo, ScratchHost

from .parsers import CORPUS


class Bench:
    """One host, and a repository with the sources of every sample report and an edit."""

    def __init__(self, folder):
        self.folder, self.repo, self._known = folder, Repo(folder / "repo"), {}
        for sources in sorted(CORPUS.glob("*/repo")):
            shutil.copytree(sources, self.repo.path, dirs_exist_ok=True)
        self.repo.write(".gitignore", "out/\n")
        self.repo.commit()
        with (self.repo.path / "src/shop/cart.py").open("a") as edited:
            edited.write("rate = 1\n")
        self.patch = self.repo.git("diff").encode() + b"\n"
        self._settings, self._plugins = load_settings({"COVLEDGER_HOME": str(folder / "home")}), installed_plugins()
        self.host = ScratchHost(Host(self._settings, Registry(self._plugins, self._settings), resident=True), self.repo)
        self.formats = self.host.registry.declared(ReportFormat)
        self.lcov = (CORPUS / "coveragepy/coverage.lcov").read_bytes()
        self.gzipped = gzip.compress(self.lcov, mtime=0)
        named = self.repo.write("out/named", (CORPUS / "coveragepy/coverage.json").read_bytes())
        self.snapshot = self.host.call("coverage_import", report_path=named)["id"]

    def once(self, make):
        return self._known.get(make) or self._known.setdefault(make, make(self))

    def scratch(self, data, name="input"):
        shutil.rmtree(self.repo.path / "out/scratch", ignore_errors=True)
        (file := self.repo.path / "out/scratch" / name).parent.mkdir(parents=True)
        file.write_bytes(data)
        return file

    @contextlib.contextmanager
    def holding(self, name, data):
        file = self.repo.path / name
        before = file.read_bytes() if file.exists() else None
        file.write_bytes(data)
        try:
            yield
        finally:
            file.unlink() if before is None else file.write_bytes(before)

    def arguments(self, operation, **given):
        return shape_of(self.host.registry.declared(Operation)[operation].input).parse(given)

    def local(self, operation, **arguments):
        """A command that needs no daemon."""
        declared = self.host.registry.declared(Operation)[operation]
        with contextlib.chdir(self.repo.path):
            serve_locally(declared, arguments, self._settings, self._plugins, str(self.repo.path))

    def saved(self):
        arguments = {"format": "snapshot", "snapshot_id": self.snapshot, "output": str(self.folder / "saved")}
        self.host._host.call("snapshot_export", arguments, str(self.repo.path), "cli")
        return (self.folder / "saved").read_bytes()
