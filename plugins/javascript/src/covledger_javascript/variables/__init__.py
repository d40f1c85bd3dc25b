"""How Node's programs read variables. `covledger_lookups.cjs` is the hook that sees their look-ups."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from covledger_runs_api.runtimes import Hook, Runtime

_NAME = r"[A-Za-z_]\w*"
_PROPERTY = rf"(?:process|meta|Bun)\.env\??\.({_NAME})\b(?!\s*=[^=])|\benv\??\.([A-Z][A-Z\d_]+)\b(?!\s*=[^=])"
_UNPACKED = r"\{([^{}]*)\}\s*=\s*(?:process|import\.meta)\.env\b"
_SCHEMA_KEY = r"\b([A-Z][A-Z\d_]+)[\"']?\s*:\s*(?:z\.|Joi\.|v\.|(?:str|num|bool|port|url|host|json)\()"
_HOOK = Path(__file__).with_name("covledger_lookups.cjs")


def _mentions(_: str, code: str) -> Iterator[str]:
    if "env" not in code:
        return
    yield from (first or second for first, second in re.findall(_PROPERTY, code))
    for keys in re.findall(_UNPACKED, code):
        yield from re.findall(rf"(?:^|,)\s*({_NAME})", keys)
    if "process.env" in code:
        yield from re.findall(_SCHEMA_KEY, code)


RUNTIME = Runtime(
    "node",
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    native="NODE_* JEST_* MOCHA_* TSX_* VITE_* VITEST_* BABEL_* TS_* CI",
    hook=Hook(
        "NODE_OPTIONS",
        f"--require {json.dumps(str(_HOOK), ensure_ascii=False)}",
        " ",
        programs=("node",),
        at_start="NODE_OPTIONS NODE_PATH NODE_ICU_DATA NODE_PRESERVE_SYMLINKS NODE_PENDING_DEPRECATION",
    ),
    mentions=_mentions,
    installed=("node_modules",),
)
