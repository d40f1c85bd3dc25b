"""How Python programs read variables. `in-process/` holds the hook that sees their look-ups."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from covledger_runs_api.runtimes import Hook, Runtime

_DECOUPLED = r"""config\(\s*["']([A-Z]\w*)["']"""
_PREFIX_OPTION = r"""(?:envvar_prefix\s*=|from_prefixed_env\((?:prefix=)?)\s*["'](\w+?)_?["']"""


def _mentions(text: str, code: str) -> Iterator[str]:
    if "env" in code:
        yield from (f"{prefix}_*" for prefix in re.findall(_PREFIX_OPTION, code))
    if "decouple" in code or "starlette.config" in code:
        yield from re.findall(_DECOUPLED, code)
    if "BaseSettings" in code or "env_prefix" in code:
        yield from _settings_fields(text)


def _settings_fields(text: str) -> Iterator[str]:
    """pydantic-settings reads a variable for each field, in any case and behind the class's prefix."""
    import ast

    try:
        classes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError, RecursionError):
        return
    prefixes = {"BaseSettings": ""}
    for each in classes:
        inherited = [prefixes[name] for base in each.bases if (name := ast.unparse(base).split(".")[-1]) in prefixes]
        stated = re.search(r"env_prefix'?\s*[=:]\s*'(\w*)'", ast.unparse(each))
        if not (inherited or (stated and each.bases)):
            continue
        prefix = prefixes[each.name] = stated[1] if stated else inherited[0]
        for field in each.body:
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
                alias = re.search(r"\b(?:(?:validation_)?alias|env)='(\w+)'", ast.unparse(field))
                name = (alias[1] if alias else prefix + field.target.id).upper()
                yield from (name, name.lower(), f"{name}__*")


RUNTIME = Runtime(
    "python",
    (".py",),
    native="PYTHONIOENCODING PYTHONUSERBASE PYTHON* PYTEST_*",
    hook=Hook(
        "PYTHONPATH",
        str(Path(__file__).with_name("in-process")),
        os.pathsep,
        programs=("python", "python3", "pytest", "coverage", "uv", "poetry", "pipenv"),
        at_start="PYTHONPATH PYTHONHOME PYTHONOPTIMIZE PYTHONWARNINGS PYTHONHASHSEED PYTHONDEVMODE PYTHONSAFEPATH "
        "PYTHONUTF8 PYTHONNOUSERSITE PYTHONINTMAXSTRDIGITS PYTHONWARNDEFAULTENCODING PYTHON_GIL PYTHON_CPU_COUNT",
    ),
    mentions=_mentions,
    # It does so only in `setlocale`, which counts as naming the locale's variables.
    follows_locale=False,
    installed=("site-packages", "dist-packages"),
)
