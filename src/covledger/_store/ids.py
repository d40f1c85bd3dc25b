"""Ids that end in a mark of their project, so that another repository's can be told from a mistake."""

import secrets
from collections.abc import Callable, Iterable

from attrs import frozen

from .._errors import CovledgerError
from .._text import quote

_MARK = 4


@frozen
class ProjectEntry:
    id: str
    repo_key: str


@frozen
class Ids:
    _own: ProjectEntry
    _projects: Callable[[], Iterable[ProjectEntry]]

    def new(self) -> str:
        return secrets.token_hex(6) + self._own.id[:_MARK]

    def refuse_foreign(self, id: str) -> None:
        """For an id that this project does not know."""
        for other in self._projects():
            if id[12:] == other.id[:_MARK] != self._own.id[:_MARK]:
                cause = f"The snapshot {quote(id)} belongs to {other.repo_key}, not to {self._own.repo_key}."
                raise CovledgerError("foreign-snapshot", cause, "Use this repository's snapshots, or select that one.")
