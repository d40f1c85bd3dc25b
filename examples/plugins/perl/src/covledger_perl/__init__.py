"""A runner for Perl's test files."""

import shutil
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from covledger.api import CovledgerError, Language, Naming, Runner, decode, hookimpl

if TYPE_CHECKING:
    from covledger.api.services import Detection, Setup, Site


def detect(site: "Site") -> "Detection | None":
    from covledger.api.services import Detection

    return Detection(2, ("it has t/*.t",)) if any(site.folder.glob("t/*.t")) else None


def inspect(site: "Site") -> "Setup":
    from covledger.api.services import Setup

    if not (perl := shutil.which("perl", path=site.environment.get("PATH", ""))):
        problem = CovledgerError("runner-unavailable", "There is no perl on the PATH.", "Run `apt-get install perl`.")
        return Setup("no perl", ("prove", "-l"), {"perl": None}, "", problem)
    version = decode(site.ask([perl, "-e", "print $^V"]).stdout)
    return Setup(f"{perl} (on the PATH)", ("prove", "-l"), {"perl": version}, version)


@hookimpl
def covledger_languages() -> Iterator[Language]:
    yield Language("perl", (".pm", ".pl", ".t"), naming=Naming("perl", test_files=r"\.t$", test_support=r"(?:^|/)t/"))


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    yield Runner(
        name="perl",
        summary="Perl's t/*.t files",
        suffixes=(".t", ".pm", ".pl"),
        project_files=("Makefile.PL", "Build.PL", "dist.ini"),
        detect=detect,
        inspect=inspect,
        run=lambda job: import_module("._running", __name__).run(job),
        traces="files",
    )
