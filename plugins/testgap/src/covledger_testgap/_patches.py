"""The added lines of a unified diff, checked against the files that it leads to."""

import re
from collections.abc import Iterator

from covledger.api import CovledgerError, SourceTree, decode, quote, source_lines

from ._scoring import Changed

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_BINARY = re.compile(r"Binary files (?=.* differ$)(.*) and (.*) differ")
_ESCAPES = dict(zip("abtnvfr", "\a\b\t\n\v\f\r", strict=True))


def read_patch(data: bytes, tree: SourceTree, ignore_whitespace: bool) -> list[Changed]:
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = source_lines(data.decode("utf-16", "replace").encode() if is_utf16 else data)
    if text and "\r" in text[0]:
        raise _refused("its lines end in CR alone")
    lines, old, path = iter(text), "", None
    added, others = dict[str, dict[int, str]](), dict[str, Changed]()
    for line in lines:
        if line.startswith("--- "):
            old = line[4:]
        elif line.startswith("+++ "):
            path = _path(old, line[4:], tree)
            if line[4:].startswith("/dev/null"):
                others[path] = Changed(path, is_deleted=True)
            else:
                added.setdefault(path, {})
        elif binary := _BINARY.fullmatch(line):
            name = _path(binary[1], binary[2], tree)
            others[name] = Changed(name, (), binary[2] == "/dev/null", True)
        elif line.startswith("rename to "):
            added.setdefault(_unquoted(line.removeprefix("rename to ")), {})
        elif line.startswith("@@"):
            if not (path and (hunk := _HUNK.match(line))):
                raise _refused(f"it has the line {quote(line)} outside a file, or is a combined diff")
            added.get(path, {}).update(_added(hunk, lines, ignore_whitespace))
    if not (added or others or any(line.startswith("diff ") for line in text)) and data.strip():
        raise _refused("it names no file")
    for name, new in added.items():
        _require_same(name, new, tree)
    return list(({name: Changed(name, sorted(new)) for name, new in added.items()} | others).values())


def _added(hunk: re.Match[str], lines: Iterator[str], ignore_whitespace: bool) -> Iterator[tuple[int, str]]:
    """By the hunk's counts, since content may look like a header."""
    old_left, number, new_left = (int(each or 1) for each in hunk.groups())
    removed = list[str]()
    while old_left > 0 or new_left > 0:
        if (line := next(lines, None)) is None or line[:1] not in " +-\\":
            raise _refused(f"the hunk {quote(hunk[0])} is cut off")
        sign, bare = line[:1], "".join(line[1:].split())
        if sign == "-":
            removed.append(bare)
        elif sign == "+" and ignore_whitespace and bare in removed:
            del removed[: removed.index(bare) + 1]
        elif sign == "+":
            yield number, line[1:]
        elif sign != "\\":
            removed.clear()
        is_new = sign in ("+", " ", "")
        old_left, new_left, number = old_left - (sign in ("-", " ", "")), new_left - is_new, number + is_new


def _path(old: str, new: str, tree: SourceTree) -> str:
    before, name = _unquoted(old), _unquoted(new)
    name = before if name == "/dev/null" else name
    bare = name.partition("/")[2]
    # Prefixes such as a/ and b/ differ between the sides; without them the names are equal.
    if name in tree and (before == name or bare not in tree):
        return name
    return bare if bare in tree or re.match("[abciwo12]/", name) else name


def _unquoted(text: str) -> str:
    if not (quoted := re.match(r'"((?:[^"\\]|\\.)*)"', text)):
        return text.partition("\t")[0].rstrip(" ")

    def plain(escape: re.Match[bytes]) -> bytes:
        code = escape[1].decode("latin-1")
        return bytes([int(code, 8)]) if len(code) == 3 else _ESCAPES.get(code, code).encode("latin-1")

    return decode(re.sub(rb"\\([0-3][0-7]{2}|.)", plain, quoted[1].encode()))


def _require_same(path: str, added: dict[int, str], tree: SourceTree) -> None:
    """Other text would give the line numbers another meaning."""
    data = tree.read(path)
    if data is None and path in tree:
        return
    now = source_lines(data or b"")
    for number, text in added.items():
        if not 0 < number <= len(now) or _plain(now[number - 1]) != _plain(text):
            raise _refused(f"{path}:{number} is not in the working tree as the diff has it")


def _plain(text: str) -> bytes:
    """One file of a diff may be in another encoding than the rest."""
    return text.encode("ascii", "ignore").strip()


def _refused(problem: str) -> CovledgerError:
    remedy = "Give the output of `git diff BASE`, made at the repository's top from the files as they are now."
    return CovledgerError("diff-unusable", f"The diff cannot be used: {problem}.", remedy)
