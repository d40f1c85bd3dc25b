"""Makes the root distribution carry the standard plugins, each as its own pyproject.toml describes it."""

import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

# Not at the top of site-packages, where a plugin's own wheel would overwrite them and its removal delete them.
_BUNDLED = "covledger/standard-plugins"


def standard_plugins(root: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each folder and its `[project]`. They are the members of the workspace."""
    extras = _load(root)["tool"]["uv"]["workspace"]["exclude"]
    for folder in sorted(each.parent for each in root.glob("plugins/*/pyproject.toml")):
        if folder.relative_to(root).as_posix() not in extras:
            yield folder, _load(folder)["project"]


def _load(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        needs, groups = set(self.config["host-dependencies"]), dict[str, dict[str, str]]()
        for _, project in standard_plugins(Path(self.root)):
            needs.update(project["dependencies"])
            for group, points in project["entry-points"].items():
                groups.setdefault(group, {}).update(points)
        metadata["dependencies"] = sorted(needs - {"covledger"})
        metadata["entry-points"] = groups


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = [folder / "src" for folder, _ in standard_plugins(Path(self.root))]
        self._scratch = tempfile.TemporaryDirectory()
        listing = Path(self._scratch.name, "covledger_standard_plugins.pth")
        if version == "editable":
            listing.write_text("".join(f"{folder}\n" for folder in sources), "utf-8")
            build_data["force_include_editable"][str(listing)] = listing.name
            return
        # Type checkers find the plugins' contracts by it.
        listing.write_text(f"{_BUNDLED}\n", "utf-8")
        build_data["force_include"][str(listing)] = listing.name
        for folder in sources:
            for package in folder.glob("covledger_*/"):
                build_data["force_include"][str(package)] = f"{_BUNDLED}/{package.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
