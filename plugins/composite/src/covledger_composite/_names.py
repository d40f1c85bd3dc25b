"""The names of the two file formats, of a region's states, and of languages."""

import re
from typing import Literal

INVENTORY, REGIONS = "coverage-mcp-inventory-v1", "coverage-mcp-regions-v1"

State = Literal["covered", "uncovered", "unmeasured", "missing_artifact", "stale_evidence", "source_mismatch"]
STATES: tuple[State, ...] = (
    "covered",
    "uncovered",
    "unmeasured",
    "missing_artifact",
    "stale_evidence",
    "source_mismatch",
)
# A region's value is its hits, or one of these. Better evidence is greater, so a union is `max`.
UNMEASURED, MISSING, STALE, MISMATCH = -1, -2, -3, -4
REMEDIATION: dict[State, str] = {
    "uncovered": "test_gap",
    "unmeasured": "instrumentation_gap",
    "missing_artifact": "generated_variant_gap",
    "stale_evidence": "stale_evidence",
    "source_mismatch": "source_mismatch",
}

_LANGUAGES = {
    "rust": "rs",
    "python": "py pyw pyx",
    "javascript": "js jsx mjs cjs vue svelte",
    "typescript": "ts tsx mts cts",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp hxx",
    "kotlin": "kt",
    "ruby": "rb",
    "csharp": "cs",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
_FAMILIES = {"wgsl": "rust", "typescript": "javascript"}


def state_of(value: int) -> State:
    return STATES[0 if value > 0 else 1 - value]


def language_of(path: str) -> str:
    suffix = path.rpartition("/")[2].rpartition(".")[2].lower()
    return _BY_SUFFIX.get(suffix, suffix)


def family_of(language: str) -> str:
    """The component that a language belongs to unless it is told otherwise."""
    return _FAMILIES.get(language.lower(), language.lower())


def detect(head: bytes) -> bool:
    # An inventory names the format too, and with sorted keys the marker may come after the head.
    if not head.lstrip().startswith(b"{") or b'"entries"' in head or b'"testResults"' in head:
        return False
    marked = re.search(rb':\s*"%b"' % REGIONS.encode(), head)
    return bool(marked or (b'"discriminator"' in head and b'"source_hash"' in head))
