"""Where a checkout and its git folders are."""

import os
from pathlib import Path

from attrs import frozen

from .._cache import Cache
from .._errors import CovledgerError
from .._text import quote
from .commands import complaint, run_git


@frozen
class GitFolders:
    own: Path
    common: Path
    """Shared by linked worktrees."""
    hash_name: str

    @property
    def is_linked(self) -> bool:
        return self.own.resolve() != self.common


@frozen
class Place:
    root: Path
    git: GitFolders | CovledgerError
    """Or why git cannot be used here."""

    @property
    def key(self) -> str:
        """The same for every worktree of one repository."""
        if isinstance(self.git, CovledgerError):
            return str(self.root)
        return str(self.git.common.parent if self.git.common.name == ".git" else self.git.common)

    def has_siblings(self) -> bool:
        if isinstance(self.git, CovledgerError):
            return False
        return self.git.is_linked or any(map(_leads_to_worktree, self.git.common.glob("worktrees/*/gitdir")))


def _leads_to_worktree(pointer: Path) -> bool:
    """Git keeps the entry of a deleted worktree until it is pruned."""
    try:
        return (pointer.parent / os.fsdecode(pointer.read_bytes().removesuffix(b"\n"))).exists()
    except (OSError, ValueError):
        return False


@frozen
class Worktree:
    root: Path
    repository: str
    """The same for every worktree of one repository."""
    is_linked: bool
    """Made by `git worktree add`."""


_found: Cache[Place] = Cache(64)


def find_place(folder: str | Path) -> Place:
    """The checkout that holds `folder`. Without git, the folder itself."""
    if "\0" in str(folder) or not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        cause = f"{quote(str(folder), 200)} is not a folder."
        raise CovledgerError("no-repository", cause, "Give the absolute path of a checkout, or a project id.")
    start = Path(folder).resolve()
    for root in (start, *start.parents):
        try:
            mark = (root / ".git").stat()
        except OSError:
            continue
        try:
            # A linked worktree's .git is a file, which is rewritten when the worktree moves to another repository.
            stamp = mark.st_ctime_ns if (root / ".git").is_file() else None
            return _found.get((root, mark.st_ino, stamp), lambda root=root: _ask_git(root))  # type: ignore[misc]
        except CovledgerError as error:
            if error.code != "no-git":
                raise
            return Place(root, error)
    cause = f"{start} is not in a git repository with a working tree, so its changes are unknown."
    return Place(start, CovledgerError("no-git", cause, "Run `git init`, or name a checkout with --repo."))


def find_worktree(folder: str | Path) -> Worktree | None:
    """The git checkout that holds `folder`, if any."""
    try:
        place = find_place(folder)
    except (CovledgerError, OSError):
        return None
    return Worktree(place.root, place.key, place.git.is_linked) if isinstance(place.git, GitFolders) else None


def _ask_git(root: Path) -> Place:
    asked = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format"]
    done = run_git(root, asked)
    if done.returncode:
        owner = b"dubious ownership" in done.stderr
        remedy = f"If you trust it, run `git config --global --add safe.directory {root}`." if owner else None
        raise CovledgerError("no-git", f"git refuses {root}: {complaint(done)}.", remedy or "Check `git status` there.")
    top, own, common, hash_name = os.fsdecode(done.stdout).removesuffix("\n").rsplit("\n", 3)
    return Place(Path(top).resolve(), GitFolders(Path(own), (root / common).resolve(), hash_name))
