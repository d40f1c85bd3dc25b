"""Our own coverage.py, for an environment that has none."""

import contextlib
import shutil
import sys
import tempfile
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ._probing import Facts


@cache
def _ours() -> tuple[str, SpecifierSet, Path]:
    found = metadata.distribution("coverage")
    return found.version, SpecifierSet(found.metadata["Requires-Python"]), Path(str(found.locate_file("coverage")))


def version_for(facts: Facts) -> str | None:
    """The version to lend, if the interpreter needs one and can run it."""
    if "coverage" in facts.packages:
        return None
    version, pythons, _ = _ours()
    return version if facts.release in pythons else None


def lend(cache_folder: Path) -> Path:
    """A folder that holds that package alone, so that nothing else of ours becomes importable."""
    version, _, package = _ours()
    folder = cache_folder / f"coverage-{version}-{sys.implementation.cache_tag}"
    if not folder.is_dir():
        cache_folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder) as draft:
            shutil.copytree(package, Path(draft, "lent", "coverage"), ignore=shutil.ignore_patterns("__pycache__"))
            # Another run may have got there first.
            with contextlib.suppress(OSError):
                Path(draft, "lent").rename(folder)
    return folder
