"""The record that a language plugin yields."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from .._text import decode

if TYPE_CHECKING:
    from pathlib import Path

    from tree_sitter import Node

    from .roles import Roles

NodeKind = Literal[
    "block",
    "statement",
    "function",
    "import",
    "conditional",
    "container",
    "inert",
    "text",
    "markup",
    "tuple",
    "wrapper",
    "cast",
]
"""What a node of a syntax tree is to an assessment. docs/reference/languages.md explains each."""


@frozen
class Naming:
    """What a path alone says. The patterns are regular expressions, searched for in paths from the checkout's top."""

    family: str
    """Languages whose files one suite runs together share it."""
    test_files: str = ""
    """The files in which runners look for tests."""
    test_support: str = ""
    """Mocks, fixtures and set-up files."""
    configuration: str = ""
    """What any test may depend on."""
    dependencies: str = ""
    """Lists of packages, and lock files."""
    tools: str = ""
    """Other code that only drives a tool."""
    top_tools: str = ""
    """Those that are tools only at a project's top, and not among its modules."""
    declarations: str = ""
    """Files with one of the language's suffixes and no code."""
    projects: str = ""
    """The files at the top of a project."""
    has_inline_tests: bool = False
    """Any project may have tests, since they are written in its sources."""
    leftovers: str = ""
    """Installed packages and what tools leave behind, which a repository may not ignore. A folder ends in a slash."""
    environment_marks: tuple[str, ...] = ()
    """Names in a folder that show it to be an environment of installed packages."""


@frozen
class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: Callable[[], object] | None = None
    """Gives what a tree-sitter wheel's `language()` does."""
    query: Callable[[], str] | None = None
    """A tree-sitter query for the code graph. docs/reference/graph.md lists its captures."""
    dialect_of: str | None = None
    """The language that its files are shown as."""
    sign: bytes | None = None
    """A regular expression. Of languages that share a suffix, one with a sign takes only the files that match it."""
    naming: Naming | None = None
    decode: Callable[[bytes], str] = decode
    """A source's text. It may raise ValueError or SyntaxError."""
    classify: Callable[[Node, Node], NodeKind | None] | None = None
    """Given a named node and its parent. Without it, statements are read from brackets and operators."""
    pragma: str = ""
    """A regular expression for the comments that tell its coverage tools to look away."""
    exclusions: Callable[[str, str], Collection[str]] | None = None
    """Given a configuration file's path and text: the regular expressions for lines that its tools leave out."""
    counts_every_statement: bool = False
    """Its tools list all statements, so one that a report lacks has been excluded."""
    misnamed_sources: Callable[[Path, Roles, Collection[str]], Collection[str]] | None = None
    """Given a checkout's top and some paths: those that are named like test files, and are part of the product."""
