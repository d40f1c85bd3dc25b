"""Which modules a folder's run includes, from go.mod and go.work."""

import os
import re
from pathlib import Path

from covledger.api import decode
from covledger.api.services import Detection, Site

_USE = re.compile(r"^\s*use\b\s*(?:\(([^)]*)\)|(.+))", re.MULTILINE)
_WORD = re.compile(r'"([^"]*)"|`([^`]*)`|(\S+)')


def detect(site: Site) -> Detection | None:
    if not (modules := modules_of(site)):
        return None
    top = "" if site.folder == site.root else f"{site.folder.relative_to(site.root)}/"
    sources = [path for path in site.files() if path.endswith(".go") and path.startswith(top)]
    members = tuple(each for each in modules if each != ".")
    evidence = "it has go.work" if members else "it has go.mod"
    if any(path.endswith("_test.go") for path in sources):
        # A module needs no script: `go test` is its test command.
        return Detection(4, (evidence, "it has _test.go files"), members)
    # A go.mod with no code only pins tools, or a site's theme.
    return Detection(2, (evidence,), members) if sources else None


def modules_of(site: Site) -> list[str]:
    """As folders from the site's: its own module, and those below it that its go.work uses."""
    used = _used(site.folder / "go.work") if site.environment.get("GOWORK") != "off" else []
    inside = [str(each.relative_to(site.folder)) for each in used if each.is_relative_to(site.folder)]
    return sorted({*inside, *(["."] if (site.folder / "go.mod").is_file() else [])})


def variables(site: Site) -> dict[str, str]:
    """Go refuses a module that lies below a go.work which does not use it. Such a module stands alone."""
    files = (each / "go.work" for each in site.folder.parents)
    above = next((each for each in files if each.is_file()), None)
    if above is None or "GOWORK" in site.environment or (site.folder / "go.work").is_file():
        return {}
    return {} if site.folder in _used(above) else {"GOWORK": "off"}


def _used(file: Path) -> list[Path]:
    text = re.sub(r"//.*", "", decode(file.read_bytes())) if file.is_file() else ""
    words = (word for use in _USE.findall(text) for word in _WORD.findall("".join(use)))
    return [Path(os.path.normpath(file.parent / "".join(word))) for word in words]
