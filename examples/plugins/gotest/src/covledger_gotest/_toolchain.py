"""The caller's Go, and what it says of the module's packages."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from attrs import frozen

from covledger.api import CovledgerError, decode
from covledger.api.services import Setup, Site

# A runner installs nothing, so Go may fetch neither modules nor another toolchain.
OFFLINE = {"GOPROXY": "off", "GOTOOLCHAIN": "local"}

_TEST = re.compile(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)


@frozen
class Package:
    import_path: str
    folder: str
    """From the module's top, which is `.`."""
    files: list[str]
    """Its test files, from the module's top."""
    tests: dict[str, str]
    """Function -> its file, from the module's top."""

    def id(self, test: str) -> str:
        return f"{self.tests.get(test, self.folder)}::{test}"


def find_go(site: Site) -> str | None:
    return shutil.which("go", path=site.environment.get("PATH", ""))


def inspect(site: Site) -> Setup:
    go, command = find_go(site), ("go", "test", "./...")
    asked = site.ask([go, "env", "GOVERSION", "GOFLAGS", "CGO_ENABLED"], OFFLINE) if go else None
    if asked is None or asked.returncode:
        cause = f"{go} does not work: {decode(asked.stderr).strip()}" if asked else "There is no `go` on the PATH."
        problem = CovledgerError("runner-unavailable", cause, "Install the Go that go.mod asks for.")
        return Setup(go or "no go", command, {"go": None}, "", problem)
    settings = decode(asked.stdout)
    return Setup(f"{go} (on the PATH)", command, {"go": settings.partition("\n")[0].removeprefix("go")}, settings)


def ask_list(site: Site, go: str, flags: list[str]) -> list[dict[str, Any]]:
    """Raises ValueError with Go's own words."""
    asked = site.ask([go, "list", "-e", *flags, "./..."], OFFLINE, seconds=120)
    if asked.returncode:
        raise ValueError(decode(asked.stderr).strip())
    # Go prints one indented object after another.
    return [json.loads(text) for text in re.findall(r"(?ms)^\{.*?^\}", decode(asked.stdout))]


def list_packages(site: Site, go: str, flags: list[str]) -> list[Package]:
    listed = ask_list(site, go, ["-json=ImportPath,Dir,TestGoFiles,XTestGoFiles", *flags])
    return [_package(site.folder, about) for about in listed if "Dir" in about]


def _package(top: Path, about: dict[str, Any]) -> Package:
    folder = Path(about["Dir"]).resolve().relative_to(top)
    files = [str(folder / name) for name in (*about.get("TestGoFiles", ()), *about.get("XTestGoFiles", ()))]
    tests = {name: file for file in files for name in _TEST.findall(decode((top / file).read_bytes()))}
    return Package(about["ImportPath"], str(folder), files, tests)
