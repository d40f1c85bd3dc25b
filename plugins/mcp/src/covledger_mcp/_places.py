"""Which checkout a client of the bridge works in, for a call that names none."""

import os
from collections.abc import Sequence
from pathlib import Path

from covledger.api import Worktree, find_worktree


class Workplace:
    """`--repo` settles the repository. The client's roots, or else its folder, settle which worktree of it."""

    def __init__(self, repo: str, *, pinned: bool) -> None:
        self._pinned = pinned
        self._start = Path(repo)
        # Claude Code promises this variable, and no working folder.
        project = os.environ.get("CLAUDE_PROJECT_DIR")
        if project and not pinned and find_worktree(repo) is None:
            self._start = Path(project).resolve()
        self._worktree = find_worktree(self._start)
        for folder in filter(None, (os.curdir, project)):
            # Anything may be started from the main checkout, so only a linked worktree says where the work is.
            if (found := find_worktree(folder)) and found.is_linked and self._is_related(found):
                self._start, self._worktree = self._same_folder_in(found), found
                break
        self._first_root: Path | None = None

    def folder(self, roots: Sequence[Path]) -> str:
        worktrees = {root: found for root in roots if (found := find_worktree(root))}
        related = {root: found for root, found in worktrees.items() if self._is_related(found)}
        holds_start = any(self._start.is_relative_to(root) for root in roots)
        if related:
            root, found = next(iter(related.items()))
            self._first_root = self._first_root or root
            # The start may be one of several roots, or a worktree nested in one. It stands until the client moves.
            stays = root == self._first_root and (holds_start or self._worktree in related.values())
            return str(self._start if stays else self._same_folder_in(found))
        if self._pinned or (self._worktree and holds_start):
            return str(self._start)
        return str(next(iter(worktrees if self._worktree else worktrees or roots), self._start))

    def _is_related(self, other: Worktree) -> bool:
        return self._worktree is not None and other.repository == self._worktree.repository

    def _same_folder_in(self, other: Worktree) -> Path:
        """A package of a monorepo stays that package."""
        assert self._worktree
        folder = other.root / self._start.relative_to(self._worktree.root)
        return folder if folder.is_dir() else other.root
