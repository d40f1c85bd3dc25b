"""The error codes that the source raises. errors.toml says what each means."""

import ast
import functools
import tomllib
from collections import defaultdict
from pathlib import Path

from .product import ROOT


@functools.cache
def raised() -> dict[str, set[int]]:
    """Code -> its HTTP statuses."""
    found = defaultdict(set)
    for file in (*ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")):
        text = file.read_text("utf-8")
        for node in ast.walk(ast.parse(text)) if "CovledgerError(" in text else ():
            is_error = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "CovledgerError" and node.args
            if is_error and isinstance(code := node.args[0], ast.Constant):
                status = next(iter([*node.args[3:], *(each.value for each in node.keywords)]), ast.Constant(400))
                found[code.value].update(
                    each.value for each in ast.walk(status) if type(getattr(each, "value", "")) is int
                )
    return found


def meanings() -> dict[str, str]:
    file = Path(__file__).with_suffix(".toml")
    known = tomllib.loads(file.read_text("utf-8"))
    if unmatched := sorted(known.keys() ^ raised().keys()):
        raise SystemExit(f"{file.relative_to(ROOT)} and the source differ in: {', '.join(unmatched)}.")
    return known
