"""Sources that git stores through a filter, such as an encrypting one. They are compared as they are checked out."""

from collections.abc import Collection, Mapping
from pathlib import Path

from attrs import evolve

from .._text import decode
from .commands import git_output, run_git
from .revisions import Revision
from .sources import disk_name

# Git LFS's filter would fetch from the network.
_NO_FILTER = (b"unspecified", b"unset", b"set", b"lfs")


def filtered(root: Path, paths: Collection[str]) -> list[str]:
    names = b"".join(disk_name(root, path) + b"\0" for path in paths)
    answers = git_output(root, ["check-attr", "-z", "--stdin", "filter"], names).split(b"\0") if names else []
    return [decode(name) for name, value in zip(answers[::3], answers[2::3], strict=False) if value not in _NO_FILTER]


def checked_out(root: Path, blobs: Mapping[str, str]) -> dict[str, bytes]:
    """Without those whose filter fails, as with no key."""
    done = {
        path: run_git(root, ["cat-file", "--filters", b"--path=" + disk_name(root, path), blob])
        for path, blob in blobs.items()
    }
    return {path: each.stdout for path, each in done.items() if not each.returncode}


def with_texts(revision: Revision, texts: Mapping[str, bytes], ids: Mapping[str, str]) -> Revision:
    """With these files laid over it as edits."""
    edits = tuple(sorted({**dict(revision.edits), **ids}.items()))
    return evolve(
        revision, edits=edits, edited_text=lambda path: texts[path] if path in texts else revision.edited_text(path)
    )
