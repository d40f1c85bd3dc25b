"""The caller's Go, and what it says of the module's packages."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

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


def list_packages(site: Site, go: str, flags: list[str]) -> list[Package]:
    """Raises ValueError with Go's own words."""
    fields = "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles"
    asked = site.ask([go, "list", "-e", fields, *flags, "./..."], OFFLINE, seconds=120)
    if asked.returncode:
        raise ValueError(decode(asked.stderr).strip())
    return list(_packages(site.folder, decode(asked.stdout)))


def _packages(top: Path, listing: str) -> Iterator[Package]:
    # Go prints one indented object after another.
    for text in re.findall(r"(?ms)^\{.*?^\}", listing):
        if "Dir" not in (about := json.loads(text)):
            continue
        folder = Path(about["Dir"]).resolve().relative_to(top)
        files = [folder / name for name in (*about.get("TestGoFiles", ()), *about.get("XTestGoFiles", ()))]
        tests = {name: str(file) for file in files for name in _TEST.findall(decode((top / file).read_bytes()))}
        yield Package(about["ImportPath"], str(folder), tests)
