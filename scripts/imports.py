"""Run import-linter on the host's layers, each plugin's own, and what plugins take from one another."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import tomlkit
from environment import BIN, ROOT


def configuration() -> dict:
    linter = _tools(ROOT)["importlinter"]
    contracts, folders = linter.setdefault("contracts", []), sorted(ROOT.glob("plugins/*/"))
    packages = {folder: sorted(each.name for each in folder.glob("src/covledger_*/")) for folder in folders}
    every = {name for names in packages.values() for name in names}
    linter["root_packages"] += sorted(every)
    contracts.append(_forbidden("The host imports no plugin", ["covledger"], every))
    contracts.append(
        {
            "name": "Plugins import nothing of the host but covledger.api",
            "type": "protected",
            "protected_modules": ["covledger.*"],
            "allowed_importers": ["covledger"],
            "ignored_imports": ["** -> covledger.api", "** -> covledger.api.services"],
        }
    )
    for folder, own in packages.items():
        tools = _tools(folder)
        declared = {f"covledger_{name}_api" for name in tools.get("covledger-plugin", {}).get("contracts", ())}
        name = f"{folder.name} imports of other plugins only the contracts that it declares"
        contracts.append(_forbidden(name, own, every - declared - set(own)))
        if own[1:]:
            contracts.append(_forbidden(f"The contract of {folder.name} stands without it", own[1:], {own[0]}))
        contracts += tools.get("importlinter", {}).get("contracts", [])
    return {"tool": {"importlinter": linter}}


def _tools(folder: Path) -> dict:
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8")).get("tool", {})


def _forbidden(name: str, sources: list[str], targets: set[str]) -> dict:
    rule = {"source_modules": sources, "forbidden_modules": sorted(targets), "allow_indirect_imports": True}
    return {"name": name, "type": "forbidden", **rule}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "imports.toml")).write_text(tomlkit.dumps(configuration()), "utf-8")
        argv = [BIN / "lint-imports", "--no-logo", "--no-cache", "--config", os.fspath(file)]
        sys.exit(subprocess.call(argv, cwd=ROOT))
