"""What a file's name and its `//go:build` line say of where it is built."""

import platform
import re

_LINE = re.compile(r"^//go:build (.*)|^// \+build (.*)|^package ", re.MULTILINE)
_SUFFIX = re.compile(
    r"(?:_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos))?"
    r"(?:_(386|amd64|arm|arm64|loong64|mips\w*|ppc64|ppc64le|riscv64|s390x|wasm))?_test\.go$"
)
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
_HERE = {platform.system().lower(), _MACHINES.get(platform.machine(), platform.machine()), "unix", "cgo", "gc"}


def constraints(path: str, text: str) -> list[str]:
    """All must hold."""
    line, suffix = _LINE.search(text), _SUFFIX.search(path)
    written = line and (line[1] or " || ".join((line[2] or "").split()).replace(",", " && "))
    return [each.strip() for each in (written, *(suffix.groups() if suffix else ())) if each]


def fails_here(constraint: str) -> bool:
    """With no `-tags`. One with brackets is taken to hold."""

    def holds(term: str) -> bool:
        tag = term.strip().lstrip("!")
        return tag.startswith("go1.") or (tag in _HERE) != term.strip().startswith("!")

    return "(" not in constraint and not any(all(map(holds, each.split("&&"))) for each in constraint.split("||"))
