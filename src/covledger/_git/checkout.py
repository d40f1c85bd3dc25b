"""One call's view of a checkout."""

import hashlib
import os
from collections.abc import Callable, Container, Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import frozen

from .._cache import Cache
from .._errors import CovledgerError
from .._text import decode, quote
from . import diffing, filters
from .commands import git_output, run_git
from .places import GitFolders, Place, find_place
from .revisions import UNREADABLE, FileChange, Revision
from .sources import SourceTree, disk_name, read_source

if TYPE_CHECKING:
    from .._languages.roles import Roles
    from .contents import Contents

T = TypeVar("T")

_MOST_FILES_WITHOUT_GIT = 200_000
_trees: Cache[Mapping[str, str]] = Cache(8)
_diffs: Cache[tuple[FileChange, ...]] = Cache(32)


@frozen
class Status:
    head: str | None
    """`None` before the first commit."""
    branch: str | None
    """`None` when HEAD is detached."""
    edited: frozenset[str]
    """Tracked files that differ from HEAD, staged or not."""
    untracked: frozenset[str]
    nested: frozenset[str] = frozenset()
    """Untracked folders that are repositories of their own."""


class Checkout:
    """Answers are remembered in `memo`, which lasts for one call, or for as long as a watcher sees no change."""

    def __init__(self, place: Place, roles: "Roles", memo: dict[Hashable, Any] | None = None) -> None:
        """Host only."""
        self.root = place.root
        self.key = place.key
        self.roles = roles
        """What each of its files is for."""
        self.git_problem = place.git if isinstance(place.git, CovledgerError) else None
        self.has_git = self.git_problem is None
        self._place = place
        self._memo = {} if memo is None else memo

    def again(self) -> "Checkout":
        """The same checkout, with nothing remembered."""
        return Checkout(self._place, self.roles)

    def has_siblings(self) -> bool:
        """Whether the repository has other worktrees, so that an answer must say which one it is about."""
        return self._place.has_siblings()

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, or its earlier result if nothing in the checkout or its refs has changed since."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(T, self._memo[key])

    def ask(self, *arguments: str) -> str | None:
        """The output of a read-only git command, or `None` if it fails."""

        def run() -> str | None:
            self._folders()
            done = run_git(self.root, arguments)
            return None if done.returncode else decode(done.stdout).removesuffix("\n")

        return self.remember(arguments, run)

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """The output of a read-only git command, asked afresh. It raises if that fails."""
        self._folders()
        return git_output(self.root, arguments, stdin)

    def find_commit(self, ref: str) -> str | None:
        if "\0" in ref:
            return None
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        """The id of the commit that `ref` names."""
        if commit := self.find_commit(ref):
            return commit
        remedy = "Check the name with `git branch -a`, or fetch it: `git fetch origin NAME:refs/remotes/origin/NAME`."
        raise CovledgerError("unknown-ref", f"{quote(ref)} names no commit in {self.root}.", remedy, 404)

    def status(self) -> Status:
        return self.remember("status", self._read_status)

    def _read_status(self) -> Status:
        if not self.has_git:
            return Status(None, None, frozenset(), frozenset(_walk(self.root, self.roles)))
        asked = "status --porcelain=v2 --branch -z -uall --no-renames --no-ahead-behind --ignore-submodules=all"
        headers, edited, untracked, nested = {}, [], [], []
        for entry in map(decode, git_output(self.root, asked.split()).split(b"\0")):
            if entry.startswith("# "):
                _, name, value = entry.split(" ", 2)
                headers[name] = None if value in ("(initial)", "(detached)") else value
            elif entry.startswith("? ") and entry.endswith("/"):
                nested.append(entry[2:-1])
            elif entry.startswith("? "):
                untracked.append(entry[2:])
            elif entry.startswith(("1 ", "u ")):
                edited.append(entry.split(" ", 8 if entry[0] == "1" else 10)[-1])
        return Status(
            headers["branch.oid"], headers["branch.head"], frozenset(edited), frozenset(untracked), frozenset(nested)
        )

    def sources(self, commit: str | None = None) -> SourceTree:
        """The files of the working tree, and those of `commit` too."""
        status = self.status()
        changed = status.edited | status.untracked
        deleted = {path for path in changed if (file := self._file(path)).is_symlink() or not file.is_file()}
        present = (self._tree(status.head).keys() | changed) - deleted
        return SourceTree(self.root, present | self._tree(commit).keys())

    def contents(self) -> "Contents":
        """Every file of the working tree now, asked of git and the disk afresh."""
        from .contents import read_contents

        return read_contents(self.again())

    def ignored(self) -> Mapping[str, str]:
        """The ignored files that a test may read, such as `.env`, each with a value that changes when it is written."""
        from .contents import read_ignored

        return read_ignored(self)

    def written_since(self, before: "Contents") -> frozenset[str]:
        """The files that have been added, removed or written since then."""
        from .contents import written_since

        return written_since(self, before)

    def working_revision(self, measured: Container[str] = ()) -> Revision:
        """The working tree now. Its edits are those to code, to `measured`, and to attributes, which shape diffs."""
        status = self.status()
        changed = sorted(status.edited | status.untracked)
        relevant = tuple(
            path for path in changed if self.roles.is_code(path) or path in measured or path.endswith(".gitattributes")
        )
        return self.remember(("working", relevant), lambda: self._read_working(status.head, changed, relevant))

    def _read_working(self, head: str | None, changed: list[str], relevant: tuple[str, ...]) -> Revision:
        edits: dict[str, str | None] = {}
        converted = set()
        for path in relevant:
            file = self._file(path)
            # A folder on the way may have become a link to somewhere else.
            inside = file.parent.resolve().is_relative_to(self.root)
            if inside and (found := read_source(self.root, path)):
                text = found[0]
                if b"\r\n" in text and self._stores_lf(path, text):
                    converted.add(path)
                    text = text.replace(b"\r\n", b"\n")
                edits[path] = self.blob_id(text)
            elif inside and file.is_file() and not file.is_symlink():
                edits[path] = f"{UNREADABLE}{file.stat().st_mtime_ns}"
            else:
                edits[path] = None

        def edited_text(path: str) -> bytes | None:
            found = read_source(self.root, path)
            text = found and (found[0].replace(b"\r\n", b"\n") if path in converted else found[0])
            if text is None or self.blob_id(text) != edits[path]:
                raise diffing.changed_meanwhile(path)
            return text

        committed = self._tree(head) if edits else {}
        real = tuple((path, blob) for path, blob in edits.items() if blob != committed.get(path))
        others = (*(path for path in changed if path not in edits), *self._changed_submodules())
        return Revision(head, real, others, edited_text)

    def _changed_submodules(self) -> tuple[str, ...]:
        """One whose own sources are edited ends in a slash. One that is only at another commit does not."""
        if not (self.has_git and (self.root / ".gitmodules").is_file()):
            return ()
        asked = ["status", "--porcelain=v2", "-z", "-unormal", "--no-renames", "--ignore-submodules=none"]
        entries = (decode(each).split(" ", 8) for each in git_output(self.root, asked).split(b"\0"))
        found = []
        for *about, path in (each for each in entries if each[0] == "1" and each[2].startswith("S")):
            is_there = (self.root / path / ".git").exists()
            inner = (
                Checkout(find_place(self.root / path), self.roles).working_revision() if is_there else Revision(None)
            )
            if any(self.roles.needs_test(each) for each in (*dict(inner.edits), *inner.others)):
                found.append(f"{path}/")
            elif about[2][1] == "C" or about[1] != ".M":
                found.append(path)
        return tuple(found)

    def staged_revision(self, index: str | None = None) -> Revision:
        """What a commit would hold now. `index` is the file that git names to a hook, used if it is this checkout's."""
        file = Path(index or "").resolve()
        env = {"GIT_INDEX_FILE": str(file)} if file.parent == self._folders().own.resolve() else {}
        head = self.status().head
        listing = map(decode, git_output(self.root, ["ls-files", "--stage", "-z"], env=env).split(b"\0"))
        entries = [(about.split(), path) for about, _, path in (each.partition("\t") for each in listing if each)]
        # `git add -N` notes a name and stages no text.
        asked = ["diff-files", "--name-only", "--diff-filter=A", "-z"]
        noted = set(map(decode, git_output(self.root, asked, env=env).split(b"\0")))
        staged = {path: blob for (mode, blob, _), path in entries if mode.startswith("100") and path not in noted}
        differing = sorted({path for path, _ in staged.items() ^ self._tree(head).items()})
        edits = tuple((path, staged.get(path)) for path in differing)
        stored = Revision(head, edits, (), lambda path: git_output(self.root, ["cat-file", "blob", staged[path]]))
        return self._unfiltered(stored, {path: blob for path, blob in edits if blob})

    def _checked_out(self, blobs: Mapping[str, str]) -> dict[str, bytes]:
        """Of the sources among them that git stores through a filter."""

        def may_filter() -> bool:
            names = (*self._tree(self.status().head), *self.status().untracked)
            files = [self._file(path) for path in names if path.endswith(".gitattributes")]
            files.append(self._folders().common / "info" / "attributes")
            return any(file.is_file() and b"filter=" in file.read_bytes() for file in files)

        if not blobs or self.remember("may filter", may_filter) is False:
            return {}
        paths = filters.filtered(self.root, list(filter(self.roles.is_code, blobs)))
        return filters.checked_out(self.root, {path: blobs[path] for path in paths})

    def _unfiltered(self, revision: Revision, blobs: Mapping[str, str]) -> Revision:
        texts = self._checked_out(blobs)
        ids = {path: self.blob_id(text) for path, text in texts.items()}
        return filters.with_texts(revision, texts, ids) if texts else revision

    def _stores_lf(self, path: str, text: bytes) -> bool:
        """Whether git would turn this file's CRLF into LF on commit."""
        if not self.has_git:
            return False
        stored = git_output(self.root, ["hash-object", "--", disk_name(self.root, path)]).decode().strip()
        return stored == self.blob_id(text.replace(b"\r\n", b"\n"))

    def blob_id(self, text: bytes) -> str:
        return self._object_id(b"blob", text)

    def empty_tree(self) -> str:
        """Git's id for the tree with no file, which is what a first commit is a change from."""
        return self._object_id(b"tree", b"")

    def _object_id(self, kind: bytes, content: bytes) -> str:
        name = self._place.git.hash_name if isinstance(self._place.git, GitFolders) else "sha1"
        return hashlib.new(name, b"%b %d\0%b" % (kind, len(content), content)).hexdigest()

    def source_ids(self, revision: Revision) -> Mapping[str, str]:
        """Path -> git blob id, for every file of a revision."""
        if not revision.edits:
            return self._tree(revision.commit)
        return {path: blob for path, blob in {**self._tree(revision.commit), **dict(revision.edits)}.items() if blob}

    def texts(self, revision: Revision, paths: list[str]) -> dict[str, bytes]:
        """The text of those of `paths` that a revision has and that can be read."""
        edits, tree = dict(revision.edits), self._tree(revision.commit)
        edited = [path for path in paths if (blob := edits.get(path)) and not blob.startswith(UNREADABLE)]
        found = {path: text for path in edited if (text := revision.edited_text(path)) is not None}
        if committed := [path for path in paths if path not in edits and path in tree]:
            asked = "".join(f"{tree[path]}\n" for path in committed).encode()
            output, position = git_output(self.root, ["cat-file", "--batch"], asked), 0
            for path in committed:
                start = output.index(b"\n", position) + 1
                header, position = output[position:start].split(), start
                if header[1] == b"blob":
                    found[path] = output[start : start + int(header[2])]
                    position += int(header[2]) + 1
            found |= self._checked_out({path: tree[path] for path in committed})
        return found

    def diff(self, old: Revision, new: Revision, *, ignore_whitespace: bool = False) -> tuple[FileChange, ...]:
        objects = self._folders().common / "objects"
        key = self.root, old, new, ignore_whitespace

        def compare() -> tuple[FileChange, ...]:
            changes = diffing.diff(self.root, objects, old, new, ignore_whitespace)
            sides = []
            for side, paths in ((old, [each.old_path for each in changes]), (new, [each.path for each in changes])):
                tree, edits = self._tree(side.commit), dict(side.edits)
                sides.append(self._unfiltered(side, {p: tree[p] for p in paths if p and p in tree and p not in edits}))
            is_plain = sides == [old, new]
            return changes if is_plain else diffing.diff(self.root, objects, sides[0], sides[1], ignore_whitespace)

        return _diffs.get(key, compare)

    def _tree(self, commit: str | None) -> Mapping[str, str]:
        """Regular files only. A commit that the repository has lost has none."""

        def read() -> dict[str, str]:
            listing = git_output(self.root, ["ls-tree", "-r", "-z", str(commit)]).split(b"\0")
            entries = (decode(entry).partition("\t") for entry in listing if entry.startswith(b"100"))
            return {path: about[12:] for about, _, path in entries}

        try:
            return _trees.get((self.key, commit), read) if commit and self.has_git else {}
        except CovledgerError as error:
            if error.code != "git-failed" or self.find_commit(str(commit)):
                raise
            return {}

    def _file(self, path: str) -> Path:
        return Path(os.fsdecode(bytes(self.root) + b"/" + disk_name(self.root, path)))

    def _folders(self) -> GitFolders:
        if isinstance(self._place.git, CovledgerError):
            raise self._place.git
        return self._place.git


def _walk(root: Path, roles: "Roles") -> list[str]:
    """With no git to say what is ignored, hidden folders and installed packages are."""
    paths: list[str] = []
    for folder, folders, files in os.walk(bytes(root)):
        folders[:] = [name for name in folders if not (name.startswith(b".") or roles.is_leftover(f"{decode(name)}/"))]
        paths += [decode(os.path.relpath(folder + b"/" + name, bytes(root))) for name in files]
        if len(paths) > _MOST_FILES_WITHOUT_GIT:
            cause = f"{root} is not a git repository and holds over {_MOST_FILES_WITHOUT_GIT} files."
            raise CovledgerError("no-repository", cause, "Name the project's own folder with --repo.")
    return paths
