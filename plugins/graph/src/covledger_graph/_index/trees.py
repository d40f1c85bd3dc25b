"""Reading from git what changes from each commit to the next, and the blobs that need parsing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from attrs import frozen

from covledger.api import decode
from covledger_evidence_api import path_policy

from .._records import MOST_BYTES, MOST_FILES, Status

_BATCH_BYTES = 8 << 20


class Git(Protocol):
    def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes: ...


@frozen
class Blob:
    id: str
    skipped: Status | None
    """Why it is not parsed."""


@frozen
class Step:
    commit: str
    changed: dict[str, Blob | None]
    """By path. `None` for a file that is gone."""
    truncated: bool


def steps(
    git: Git, commits: Sequence[str], start: Mapping[str, str], was_cut: bool, reads: Callable[[str], bool]
) -> Iterator[Step]:
    """`start` maps each path to its blob before the first. Its commit may no longer exist."""
    tree, over = dict(start), set[str]()
    for commit, blobs in zip(commits, _differences(git, commits, start), strict=True):
        tree.update(blobs)
        for path in [path for path, blob in blobs.items() if not blob]:
            del tree[path]
        before, over = over, set()
        if len(tree) > MOST_FILES:
            over = set(sorted(path for path in tree if not policy(path, reads))[MOST_FILES:])
        changed = {
            path: Blob(tree[path], "too_large" if path in over else policy(path, reads)) if path in tree else None
            for path in sorted({*blobs, *(before ^ over), *(tree if was_cut else ())})
        }
        was_cut = False
        yield Step(commit, changed, bool(over))


def policy(path: str, reads: Callable[[str], bool]) -> Status | None:
    if found := path_policy(path):
        return "sensitive" if found == "sensitive" else "generated"
    return None if reads(path) else "unsupported"


def _differences(git: Git, commits: Sequence[str], start: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Path -> its new blob, or nothing. Links and submodules are not files."""
    rows = (row.partition(b"\t") for row in git("ls-tree", "-r", "-z", "--full-tree", commits[0]).split(b"\0"))
    first = {decode(path): about.split()[2].decode() for about, _, path in rows if about.startswith(b"100")}
    yield {path: first.get(path, "") for path in {*first, *start} if first.get(path) != start.get(path)}
    if len(commits) == 1:
        return
    pairs = "".join(f"{new} {old}\n" for old, new in zip(commits, commits[1:], strict=False)).encode()  # noqa: RUF007
    output = git("diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", stdin=pairs)
    fields, found = iter(output.split(b"\0")[1:]), dict[str, str]()
    for about in fields:
        if about.startswith(b":"):
            (old_mode, mode, _, blob, _), path = about[1:].split(), decode(next(fields))
            if mode.startswith(b"100") or old_mode.startswith(b"100"):
                found[path] = blob.decode() if mode.startswith(b"100") else ""
        else:  # The next commit, or the end.
            yield found
            found = {}


def read_blobs(git: Git, blobs: Sequence[str]) -> Iterator[bytes | Status]:
    """In order, holding only a few megabytes at once."""
    if not blobs:
        return
    rows = [row.split() for row in git("cat-file", "--batch-check", stdin=_lines(blobs)).splitlines()]
    sizes = [int(row[2]) if len(row) == 3 else -1 for row in rows]
    start = 0
    while start < len(blobs):
        end, total = start, 0
        while end < len(blobs) and total < _BATCH_BYTES:
            total, end = total + min(sizes[end], MOST_BYTES), end + 1
        wanted = [blobs[index] for index in range(start, end) if 0 <= sizes[index] <= MOST_BYTES]
        data, at = git("cat-file", "--batch", stdin=_lines(wanted)) if wanted else b"", 0
        for size in sizes[start:end]:
            if 0 <= size <= MOST_BYTES:
                at = data.index(b"\n", at) + 1 + size + 1
                yield data[at - size - 1 : at - 1]
            else:
                yield "error" if size < 0 else "too_large"
        start = end


def _lines(blobs: Sequence[str]) -> bytes:
    return "".join(f"{blob}\n" for blob in blobs).encode()
