"""Keeps the bytecode cache true. Python checks only a source's size and whole seconds, which a quick edit can keep."""

import contextlib
import os
import re
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import cast

from . import IN_PROCESS

# Such as cart.cpython-313.pyc, and test_cart.cpython-39-pytest-7.0.1.pyc.
_TAG = re.compile(r"\.[a-z]+-?\d+(?:-pytest-.*|\.opt-\d)?\.pyc$")


def _shared_rule() -> Callable[[Path, Path], bool]:
    """The tests' processes apply it too, and can import nothing of ours, so it lives with their code."""
    spec = spec_from_file_location("covledger_bytecode", IN_PROCESS / "covledger_bytecode.py")
    assert spec is not None
    assert spec.loader is not None
    spec.loader.exec_module(module := module_from_spec(spec))
    return cast("Callable[[Path, Path], bool]", module.is_settled)


_is_settled = _shared_rule()


def drop_doubtful(prefix: Path, anchor: str) -> None:
    """Remove what was not compiled well after its source last changed. `prefix` mirrors the tree under `anchor`."""
    for folder, subfolders, names in os.walk(prefix, topdown=False):
        cached = Path(folder)
        sources = anchor / cached.relative_to(prefix)
        for name in names:
            if not _is_settled(cached / name, sources / _TAG.sub(".py", name)):
                with contextlib.suppress(OSError):
                    (cached / name).unlink()
        if not names and not any((cached / name).exists() for name in subfolders):
            with contextlib.suppress(OSError):
                cached.rmdir()
