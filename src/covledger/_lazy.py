"""Public modules whose names are imported on first use, so that a command loads only what it needs."""

import importlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any


def homes_in(stub: Path) -> dict[str, str]:
    """Each name that it imports, and the module that has it."""
    return {name: home for home, name in re.findall(r"(?m)^from (\S+) import (\w+) as", stub.read_text("utf-8"))}


def export_lazily(module: dict[str, Any], otherwise: Callable[[str], object | None] = lambda name: None) -> None:
    """Give a module, by its globals, the names that the `.pyi` file beside it imports."""
    homes = homes_in(Path(module["__file__"]).with_suffix(".pyi"))

    def load(name: str) -> object:
        if name in homes:
            value = getattr(importlib.import_module(homes[name], module["__package__"]), name)
        elif (value := otherwise(name)) is None:
            raise AttributeError(f"{module['__name__']} has no {name!r}")
        module[name] = value
        return value

    module.update(__all__=sorted(homes), __getattr__=load, __dir__=lambda: sorted(homes))
