"""All that a working tree holds, for telling whether two runs saw the same files."""

import contextlib
import hashlib
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from .._text import decode
from .commands import git_output
from .places import find_place
from .revisions import Revision
from .sources import disk_name, read_source

if TYPE_CHECKING:
    from .checkout import Checkout

_MOST_HASHED, _MOST_IGNORED = 5000, 20_000


@frozen
class Contents:
    taken_ns: int
    ids: Mapping[str, str]
    """Path -> a value that changes with its content, for all that git does not ignore."""
    untracked: frozenset[str]
    executable: frozenset[str]

    def digest(self, ignore: Callable[[str], bool] = lambda path: False) -> str:
        listing = "\0".join(
            f"{path}\0{id} {path in self.executable}" for path, id in sorted(self.ids.items()) if not ignore(path)
        )
        return hashlib.sha256(listing.encode(errors="surrogatepass")).hexdigest()

    def differences(self, other: "Contents") -> frozenset[str]:
        return frozenset(path for path, _ in self.ids.items() ^ other.ids.items()) | self.executable ^ other.executable


def written_since(checkout: "Checkout", before: Contents) -> frozenset[str]:
    """By their times too, since an edit may have been undone, even with its modification time."""
    root, written = os.fsencode(checkout.root) + b"/", set(before.differences(checkout.contents()))
    for path in before.ids:
        try:
            about = os.lstat(root + disk_name(checkout.root, path))
        except OSError:
            continue
        if before.taken_ns < about.st_ctime_ns <= time.time_ns() and stat.S_ISREG(about.st_mode):
            written.add(path)
    return frozenset(written)


def read_ignored(checkout: "Checkout") -> dict[str, str]:
    """Without caches and installed packages, and with the empty folders, which git does not keep.

    One that is too large to walk ends in a slash, and gets a value that equals no other.
    """
    if not checkout.has_git:
        return {}
    asked = ["ls-files", "--others", "--exclude-standard", "--directory", "-z"]
    untracked = (decode(name) for name in git_output(checkout.root, asked).split(b"\0") if name.endswith(b"/"))
    found = {path[:-1]: "empty" for path in untracked if _is_empty(checkout.root / path)}
    left = deque(git_output(checkout.root, [*asked, "--ignored"]).split(b"\0")[:-1])
    root = os.fsencode(checkout.root) + b"/"
    while left:
        name = left.popleft().rstrip(b"/")
        path, file = decode(name), Path(os.fsdecode(root + name))
        with contextlib.suppress(OSError):
            about = file.stat()
            if not stat.S_ISDIR(about.st_mode):
                if not checkout.roles.is_leftover(path):
                    found[path] = f"{about.st_size} {about.st_ctime_ns}"
            elif file.is_symlink() or checkout.roles.is_leftover(f"{path}/") or _is_set_apart(checkout, file):
                continue
            elif len(inside := list(file.iterdir())) + len(found) + len(left) > _MOST_IGNORED:
                found[f"{path}/"] = str(time.time_ns())
            else:
                if not inside:
                    found[path] = "empty"
                left.extend(name + b"/" + os.fsencode(each.name) for each in inside)
    return found


def _is_empty(folder: Path) -> bool:
    return not any(names for _, _, names in os.walk(folder))


def _is_set_apart(checkout: "Checkout", folder: Path) -> bool:
    """An environment of packages, a tool's cache or another checkout."""
    return any(os.path.lexists(folder / name) for name in (*checkout.roles.environment_marks, "CACHEDIR.TAG", ".git"))


def read_contents(checkout: "Checkout") -> Contents:
    taken_ns, status = time.time_ns(), checkout.status()
    untracked = frozenset(path for path in status.untracked if not checkout.roles.is_leftover(path))
    ids, changed = dict(checkout.source_ids(Revision(status.head))), status.edited | untracked
    inner = {path for path in status.nested if not checkout.roles.is_leftover(f"{path}/")}
    executable = set()
    if checkout.has_git:
        # What the commit's regular files leave out: links, submodules, and files whose edits status does not see.
        for entry in git_output(checkout.root, ["ls-files", "--stage", "-v", "-z"]).split(b"\0")[:-1]:
            if entry.startswith(b"H 100755"):
                executable.add(decode(entry.partition(b"\t")[2]))
            elif not entry.startswith(b"H 100"):
                path = decode(entry.partition(b"\t")[2])
                inner, changed = (inner | {path}, changed) if entry[2:5] == b"160" else (inner, changed | {path})
    for path in changed:
        if (id := _identify(checkout, path, path not in untracked or len(untracked) <= _MOST_HASHED)) is None:
            ids.pop(path, None)
        else:
            ids[path] = id
    for path in inner:
        if (folder := checkout.root / path).joinpath(".git").exists() and not folder.is_symlink():
            ids[path] = type(checkout)(find_place(folder), checkout.roles).contents().digest()
    executable = (executable - changed) | {path for path in changed if os.access(checkout.root / path, os.X_OK)}
    return Contents(taken_ns, ids, untracked, frozenset(executable))


def _identify(checkout: "Checkout", path: str, may_read: bool) -> str | None:
    if may_read and (found := read_source(checkout.root, path)):
        return checkout.blob_id(found[0])
    name = os.fsencode(checkout.root) + b"/" + disk_name(checkout.root, path)
    try:
        about = os.lstat(name)
        if stat.S_ISLNK(about.st_mode):
            return f"link {Path(os.fsdecode(name)).readlink()}"
    except OSError:
        return None
    return f"{about.st_size} {about.st_mtime_ns} {about.st_ctime_ns}" if stat.S_ISREG(about.st_mode) else None
