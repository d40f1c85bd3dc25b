"""The caller's Go, and what keeps it from starting."""

import os
import re
import shutil
from collections.abc import Sequence
from subprocess import CompletedProcess

from attrs import frozen

from covledger.api import CovledgerError, clip, decode
from covledger.api.services import Setup, Site

from ._modules import modules_of, variables

Version = tuple[int, ...]

_OLDEST = (1, 19)
_SETTINGS = ("GOVERSION", "GOFLAGS", "GOOS", "GOARCH", "GOEXPERIMENT", "CGO_ENABLED")
# Go may be fetching modules, or the toolchain that go.mod asks for.
_SECONDS = 600
_NO_DOWNLOAD = re.compile(
    r"module lookup disabled|dial tcp|(?:Get \"|reading )(?:https?|file)://|git ls-remote|GOPROXY list is not"
    r"|unrecognized import path|executable file not found.*(?:git|hg)\b|missing (?:Git|Mercurial) command"
)
_NO_C = re.compile(r"requires cgo|C compiler \S+ not found|exec: \"[\w+.-]+\": executable file not found")
_NO_LIBRARY = re.compile(r"was not found in the pkg-config search path|ld: cannot find -l")
_REFUSED = re.compile(
    r"requires go >= |toolchain not available|unknown directive: (?:toolchain|godebug|tool)\b"
    r"|invalid go version '1\.\d+(?:\.\d+|rc\d+)'"
)
# What newer Go's language and library look like to an older one.
_TOO_NEW = re.compile(
    r"is not in (?:GOROOT|std)|requires go1\.|cannot range over|undefined: (?:min|max|clear|[a-z]\w*\.\w+)\b"
    r"|\(type \*?[a-z]\w*\.\w+ has no field or method"
)


@frozen
class Go:
    site: Site
    program: str
    settings: str

    @property
    def version(self) -> Version:
        return _version(self.settings)

    @property
    def packages_at_once(self) -> int:
        found = re.search(r"(?<!\S)--?p=(\d+)", self.settings)
        return int(found[1]) if found else os.cpu_count() or 1

    def ask(self, *arguments: str) -> CompletedProcess[bytes]:
        return self.site.ask([self.program, *arguments], variables(self.site), seconds=_SECONDS)

    def require_able(self, said: str) -> None:
        """Raises if Go's complaint is about this machine, and not about the project's code."""
        if problem := _inability(self.site, self.version, said):
            raise problem


def find_go(site: Site) -> Go:
    if (program := shutil.which("go", path=site.environment.get("PATH", ""))) is None:
        raise CovledgerError("runner-unavailable", "There is no `go` on the PATH.", _install(site))
    asked = Go(site, program, "").ask("env", *_SETTINGS)
    if asked.returncode:
        said = decode(asked.stderr).strip()
        # A broken go.mod is the project's fault, which its run will report.
        asked = site.ask([program, "env", *_SETTINGS], {"GOTOOLCHAIN": "local", "GOWORK": "off"})
        if asked.returncode or "toolchain" in said:
            raise CovledgerError("runner-unavailable", f"{program} does not work: {clip(said, 400)}", _install(site))
    go = Go(site, program, decode(asked.stdout))
    if go.version < _OLDEST:
        raise CovledgerError("runner-unavailable", f"{program} is older than Go {_dotted(_OLDEST)}.", _install(site))
    return go


def inspect(site: Site) -> Setup:
    command = ("go", "test", *patterns(site))
    try:
        go = find_go(site)
    except CovledgerError as problem:
        return Setup("no go", command, {"go": None}, "", problem)
    version = go.settings.partition("\n")[0].removeprefix("go")
    return Setup(f"{go.program} (on the PATH)", command, {"go": version}, go.settings)


def patterns(site: Site) -> list[str]:
    return ["./..." if each == "." else f"./{each}/..." for each in modules_of(site)] or ["./..."]


def _inability(site: Site, version: Version, said: str) -> CovledgerError | None:
    def problem(found: re.Match[str], what: str, remedy: str) -> CovledgerError:
        line = said[said.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].strip()
        return CovledgerError("runner-unavailable", f"{what}: {clip(line, 300)}", remedy)

    if found := _REFUSED.search(said) or (version < _wanted(site) and _TOO_NEW.search(said)):
        return problem(found, f"Go {_dotted(version)} is older than the project asks for", _install(site))
    if found := _NO_DOWNLOAD.search(said):
        remedy = f"Run `go mod download` in {site.folder}, where the modules can be reached."
        return problem(found, "Go cannot fetch a module", remedy)
    if found := _NO_C.search(said):
        remedy = "Install them, as with `apt-get install build-essential pkg-config`, and leave CGO_ENABLED at 1."
        return problem(found, "Go needs tools for C", remedy)
    if found := _NO_LIBRARY.search(said):
        return problem(found, "A C library is missing", "Install its development package.")
    return None


def _wanted(site: Site) -> Version:
    files = [site.folder / "go.work", *(site.folder / each / "go.mod" for each in modules_of(site))]
    texts = (decode(file.read_bytes()) for file in files if file.is_file())
    return max([_OLDEST, *(_version(line) for text in texts for line in re.findall(r"(?m)^go\s+\S+", text))])


def _install(site: Site) -> str:
    wanted = _dotted(_wanted(site))
    return (
        f"Put Go {wanted} or later on the PATH, from go.dev/dl or with `conda install -c conda-forge 'go>={wanted}'`."
    )


def _version(text: str) -> Version:
    found = re.search(r"(\d+)\.(\d+)", text.partition("\n")[0])
    return tuple(map(int, found.groups())) if found else _OLDEST


def _dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))
