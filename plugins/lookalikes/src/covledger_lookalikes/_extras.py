"""The format plugins that are installed apart from covledger, and the command that installs one beside it."""

import json
import re
import shlex
import sys
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from attrs import frozen

from covledger.api import Lookalike


def _remedy(name: str, missing_plugins: str) -> str:
    if missing_plugins and name in _installed():
        return missing_plugins
    host = _origin("covledger")
    if source := host and host.plugin(name):
        return f"Install the plugin {name}: `{_install_command(source, host)}`"
    command = _install_command(f"./plugins/{name}", host)
    return f"Install the plugin {name}, from the top of a clone of covledger: `{command}`"


def _installed() -> dict[str, str]:
    """Each plugin's distribution."""
    return {each.name: each.dist.name for each in metadata.entry_points(group="covledger") if each.dist}


EXTRAS = (
    Lookalike(
        "clover",
        "a Clover report, which no loaded plugin reads",
        rb"<coverage\b[^>]*(\bclover\s*=|>\s*(<!--[^>]*>\s*)*<project\b)",
        partial(_remedy, "clover"),
        ("clover.xml", "coverage/clover.xml", "build/logs/clover.xml", "target/site/clover/clover.xml"),
    ),
    Lookalike(
        "simplecov",
        "a SimpleCov report, which no loaded plugin reads",
        rb'^\s*\{\s*"[^"]*"\s*:\s*\{\s*("timestamp"[^,]*,\s*)?"coverage"\s*:|"simplecov_version"\s*:'
        rb'|"command_name"\s*:\s*"[^"]*"\s*,\s*"files"\s*:|"coverage"\s*:\s*\{\s*"[^"]*\.rb"\s*:',
        partial(_remedy, "simplecov"),
        ("coverage/coverage.json", "coverage/.resultset.json"),
    ),
)


@frozen
class _Origin:
    """Where a distribution was installed from."""

    place: str
    """A path or a URL, as an installer takes it."""
    is_repository: bool = False
    is_editable: bool = False

    def plugin(self, name: str) -> str | None:
        if self.is_repository:
            return f"{self.place}#subdirectory=plugins/{name}"
        # A wheel lies in its clone's dist folder, or beside the plugins' wheels.
        place = Path(self.place)
        folders = [each / "plugins" / name / "pyproject.toml" for each in (place, *place.parents[:2])]
        wheels = sorted(place.parent.glob(f"covledger_{name}-*.whl")) if place.suffix == ".whl" else []
        found = [*(each.parent for each in folders if each.is_file()), *reversed(wheels)]
        return str(found[0]) if found and place.is_absolute() else None


def _origin(package: str) -> _Origin | None:
    try:
        noted = json.loads(metadata.distribution(package).read_text("direct_url.json") or "")
        url, inside = noted["url"], noted.get("subdirectory")
        if vcs := noted.get("vcs_info"):
            folder = f"#subdirectory={inside}" if inside else ""
            return _Origin(f"{vcs['vcs']}+{url}@{vcs['commit_id']}{folder}", True)
        place = str(Path(unquote(urlsplit(url).path), inside or "")) if url.startswith("file:") else url
        return _Origin(place, is_editable=bool(noted.get("dir_info", {}).get("editable")))
    except (metadata.PackageNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _install_command(source: str, host: _Origin | None) -> str:
    prefix = Path(sys.prefix)
    is_tool, is_uvx = (prefix / "uv-receipt.toml").exists(), re.search(r"/(archive|environments)-v\d+/", sys.prefix)
    if host and (is_tool or is_uvx):
        # uv makes the environment anew, so the other plugins must be named again.
        packages = sorted(set(_installed().values()) - {"covledger"})
        others = [origin.place if (origin := _origin(package)) else package for package in packages]
        added = [word for each in (*others, source) for word in ("--with", each)]
        if is_tool:
            return shlex.join(["uv", "tool", "install", *added, *["--editable"] * host.is_editable, host.place])
        return shlex.join(["uvx", "--from", host.place, *added, "covledger"]) + " ..."
    if (prefix / "pipx_metadata.json").exists():
        return shlex.join(["pipx", "inject", "covledger", source])
    if find_spec("pip") is None:
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, source])
    return shlex.join([sys.executable, "-m", "pip", "install", source])
