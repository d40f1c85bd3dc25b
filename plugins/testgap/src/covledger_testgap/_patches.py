"""A unified diff as a change, checked against the files that it leads to."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from attrs import Factory, define, evolve

from covledger.api import (
    Change,
    CovledgerError,
    FileChange,
    Hunk,
    SourceTree,
    decode,
    quote,
    source_lines,
    strip_escapes,
)

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_BINARY = re.compile(r"Binary files (?=.* differ$)(.*) and (.*) differ")
_ESCAPES = dict(zip("abtnvfr", "\a\b\t\n\v\f\r", strict=True))


@define
class _Patch:
    """Of one file."""

    old_path: str | None
    hunks: list[Hunk] = Factory(list)
    added: dict[int, str] = Factory(dict)
    removed: dict[int, str] = Factory(dict)


def read_patch(data: bytes, tree: SourceTree, ignore_whitespace: bool) -> Change:
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = source_lines(data.decode("utf-16", "replace").encode() if is_utf16 else data)
    if text and "\r" in text[0]:
        raise _refused("its lines end in CR alone")
    if text and text[0].startswith("\x1b["):
        text = list(map(strip_escapes, text))
    lines, old, patch = iter(text), "", None
    patches, others = dict[str, _Patch](), dict[str, FileChange]()
    for line in lines:
        if line.startswith("--- "):
            old = line[4:]
        elif line.startswith("+++ "):
            path = _path(old, line[4:], tree)
            patch = _Patch(None if old.startswith("/dev/null") else path)
            if line[4:].startswith("/dev/null"):
                others[path] = FileChange(None, path)
            else:
                patch = patches.setdefault(path, patch)
        elif binary := _BINARY.fullmatch(line):
            name = _path(binary[1], binary[2], tree)
            others[name] = FileChange(None if binary[2] == "/dev/null" else name, name, readable=False)
        elif line.startswith("rename to "):
            name = _unquoted(line.removeprefix("rename to "))
            patches.setdefault(name, _Patch(name))
        elif line.startswith("@@"):
            if not (patch and (header := _HUNK.match(line))):
                raise _refused(f"it has the line {quote(line)} outside a file, or is a combined diff")
            _read_hunk(patch, header, lines)
    if not (patches or others or any(line.startswith("diff ") for line in text)) and data.strip():
        raise _refused("it names no file")
    for name, each in patches.items():
        _require_same(name, each.added, tree)
    files = {name: FileChange(name, each.old_path, _hunks(each, ignore_whitespace)) for name, each in patches.items()}

    def new_texts(paths: list[str]) -> dict[str, bytes]:
        return {path: found for path in paths if (found := tree.read(path)) is not None}

    def old_texts(paths: list[str]) -> dict[str, bytes]:
        return {path: _undone(now, patches.get(path)) for path, now in new_texts(paths).items()}

    return Change(list((files | others).values()), (), old_texts, new_texts)


def _read_hunk(patch: _Patch, header: re.Match[str], lines: Iterator[str]) -> None:
    """By the hunk's counts, since content may look like a header. It is cut up at its context."""
    old, old_left, new, new_left = (int(each or 1) for each in header.groups())
    old, new, is_open = old + (not old_left), new + (not new_left), False
    while old_left > 0 or new_left > 0:
        if (line := next(lines, None)) is None or line[:1] not in " +-\\":
            raise _refused(f"the hunk {quote(header[0])} is cut off")
        if (sign := line[:1]) == "\\":
            continue
        is_old, is_new = sign != "+", sign != "-"
        if is_old != is_new:
            last = patch.hunks.pop() if is_open else Hunk(old, 0, new, 0)
            patch.hunks.append(evolve(last, old_count=last.old_count + is_old, new_count=last.new_count + is_new))
            (patch.added if is_new else patch.removed)[new if is_new else old] = line[1:]
        is_open = is_old != is_new
        old, old_left, new, new_left = old + is_old, old_left - is_old, new + is_new, new_left - is_new


def _hunks(patch: _Patch, ignore_whitespace: bool) -> tuple[Hunk, ...]:
    if not ignore_whitespace:
        return tuple(patch.hunks)
    found = []
    for hunk in patch.hunks:
        before = ["".join(patch.removed[hunk.old_start + n].split()) for n in range(hunk.old_count)]
        after = ["".join(patch.added[hunk.new_start + n].split()) for n in range(hunk.new_count)]
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes():
            if kind != "equal":
                found.append(Hunk(hunk.old_start + first, last - first, hunk.new_start + start, end - start))
    return tuple(found)


def _undone(data: bytes, patch: _Patch | None) -> bytes:
    """The file as it was before."""
    lines = data.split(b"\n")
    for hunk in reversed(patch.hunks) if patch else ():
        assert patch is not None
        removed = [patch.removed[hunk.old_start + n].encode(errors="replace") for n in range(hunk.old_count)]
        lines[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count] = removed
    return b"\n".join(lines)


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
