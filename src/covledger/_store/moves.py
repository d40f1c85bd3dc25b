"""Keeping stored paths true when a repository moves."""

from typing import TYPE_CHECKING

from attrs import frozen

from .._plugins.declarations import Subscriber

if TYPE_CHECKING:
    from .database import Session
    from .project import Project


@frozen
class RepositoryMoved:
    """An event, before the first call at the new path."""

    old: str
    new: str

    def rewrite(self, session: "Session", table: str, *columns: str) -> None:
        for column in columns:
            asked = f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE starts_with({column} || '/', ?)"
            session.rows(asked, self.new, len(self.old) + 1, f"{self.old}/")


def follow_moves(table: str, *columns: str) -> Subscriber:
    """For a plugin's table whose columns hold absolute paths."""

    def follow(project: "Project", moved: RepositoryMoved) -> None:
        with project.database.write() as session:
            moved.rewrite(session, table, *columns)

    return Subscriber(f"move-{table}", RepositoryMoved, follow)
