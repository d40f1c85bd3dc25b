"""The diff between two revisions.

Each revision becomes a tree in a scratch object folder, and plumbing compares the trees. So staged, unstaged and
untracked files make one diff with renames, no porcelain setting has a say, and the repository is not written to.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._errors import CovledgerError, busy
from .._text import decode
from .commands import git_output
from .revisions import UNREADABLE, FileChange, Hunk, Revision
from .sources import disk_name

_DIFF = """
    diff-tree -r -z --raw --patch --full-index --no-abbrev --unified=0 --inter-hunk-context=0 --find-renames -l5000
    --indent-heuristic --no-color --no-ext-diff --no-textconv --ignore-submodules=all
"""
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_INDEX = re.compile(rb"index ([0-9a-f]+)\.\.([0-9a-f]+)")
_RAW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:[RC]\d+\0([^\0]*)|\w+)\0([^\0]*)\0")

_Blobs = tuple[bytes, bytes]


def diff(root: Path, objects: Path, old: Revision, new: Revision, ignore_whitespace: bool) -> tuple[FileChange, ...]:
    asked = [*_DIFF.split(), *["--ignore-all-space"] * ignore_whitespace]
    if old.commit and new.commit and not (old.edits or new.edits):
        return tuple(_changes(git_output(root, [*asked, old.commit, new.commit])))
    import tempfile

    with tempfile.TemporaryDirectory(prefix="covledger-") as folder:
        scratch = Path(folder)
        (scratch / "objects" / "info").mkdir(parents=True)
        (scratch / "objects" / "info" / "alternates").write_bytes(bytes(objects) + b"\n")
        env = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        trees = [_tree(root, revision, scratch / name, env) for name, revision in (("old", old), ("new", new))]
        changes = list(_changes(git_output(root, [*asked, *trees], env=env)))
    unread = {path for path, blob in set(old.edits) ^ set(new.edits) if blob and blob.startswith(UNREADABLE)}
    listed = [change for change in changes if change.path not in unread]
    return (*listed, *(FileChange(path, path, readable=False) for path in sorted(unread)))


def _tree(root: Path, revision: Revision, scratch: Path, env: Mapping[str, str]) -> str:
    edits = [(path, blob) for path, blob in revision.edits if not (blob and blob.startswith(UNREADABLE))]
    if revision.commit and not edits:
        return revision.commit
    scratch.mkdir()
    env = {**env, "GIT_INDEX_FILE": str(scratch / "index")}
    git_output(root, ["read-tree", "--no-sparse-checkout", revision.commit or "--empty"], env=env)
    files = []
    for number, (path, blob) in enumerate(edits):
        if blob:
            if (text := revision.edited_text(path)) is None:
                raise changed_meanwhile(path)
            files.append(scratch / str(number))
            files[-1].write_bytes(text)
    if files:
        names = b"".join(bytes(file) + b"\n" for file in files)
        git_output(root, ["hash-object", "-w", "--no-filters", "--stdin-paths"], names, env)
    if edits:
        nothing = "0" * len(revision.commit or next((blob for _, blob in edits if blob), "0" * 40))
        entries = [
            (f"100644 {blob}\t" if blob else f"0 {nothing}\t").encode() + disk_name(root, path) + b"\0"
            for path, blob in edits
        ]
        git_output(root, ["update-index", "--add", "--replace", "-z", "--index-info"], b"".join(entries), env)
    return git_output(root, ["write-tree", "--missing-ok"], env=env).decode().strip()


def changed_meanwhile(path: str) -> CovledgerError:
    return busy(f"{path} changed while it was being read.", "Ask again.")


def _changes(output: bytes) -> Iterator[FileChange]:
    """Names come from the NUL-separated listing and hunks are found by blob ids, so no patch header is unquoted."""
    listing, position = [], 0
    while entry := _RAW.match(output, position):
        listing.append(entry.groups())
        position = entry.end()
    hunks, binary = _patches(output[position + 1 :])
    for old_mode, new_mode, old_blob, new_blob, renamed_from, name in listing:
        # A link or a submodule has no source lines, so on its side the file does not exist.
        was, now = old_mode.startswith(b"100"), new_mode.startswith(b"100")
        if was or now:
            nothing = b"0" * len(new_blob)
            blobs = old_blob if was else nothing, new_blob if now else nothing
            old_path = decode(renamed_from or name) if was else None
            yield FileChange(decode(name) if now else None, old_path, hunks.get(blobs, ()), blobs not in binary)


def _patches(patch: bytes) -> tuple[dict[_Blobs, tuple[Hunk, ...]], set[_Blobs]]:
    found: dict[_Blobs, list[Hunk]] = {}
    binary: set[_Blobs] = set()
    blobs = b"", b""
    # Every content line begins with a sign, so none can pass for a header.
    for line in patch.split(b"\n"):
        if line.startswith(b"@@") and (header := _HUNK.match(line)):
            old_start, old_count, new_start, new_count = (int(number or 1) for number in header.groups())
            found[blobs].append(Hunk(old_start + (not old_count), old_count, new_start + (not new_count), new_count))
        elif line.startswith(b"index ") and (index := _INDEX.match(line)):
            blobs = index[1], index[2]
            found[blobs] = []
        elif line.startswith(b"Binary files "):
            binary.add(blobs)
    return {blobs: tuple(hunks) for blobs, hunks in found.items()}, binary
