"""How a language's programs read variables, so that no test goes on without one that was withheld."""

from collections.abc import Callable, Iterable

from attrs import frozen


@frozen
class Hook:
    """Code that an interpreter loads through a variable, and that records each look-up.

    It finds a folder through COVLEDGER_LOOKUPS. The file `plan` there has fields between zero bytes, each of words
    between spaces: the checkout's path; the vital names; and for each hook its `variable`, then what is withheld of its
    `at_start`. The hook appends `reader name` lines to `seen`, where the reader is `project`, `library` or `runner`.
    For a vital name it appends the name to `stop` and never returns, so that not even a parent process can go on; the
    daemon then ends the run.
    """

    variable: str
    value: str
    """It goes in front of the variable's own."""
    separator: str
    programs: tuple[str, ...]
    """Those that read the variable. They get shims if the project overwrites it."""
    at_start: str
    """What the interpreter has read before the hook can see it."""


@frozen
class Runtime:
    """Yield it from `covledger_extensions`. Names are between spaces, and `A_*` stands for all that start so."""

    name: str
    suffixes: tuple[str, ...]
    native: str = ""
    """What its toolchain reads unseen."""
    programs: str = ""
    """A regular expression. A command that starts one of these uses all of `native`."""
    hook: Hook | None = None
    mentions: Callable[[str, str], Iterable[str]] | None = None
    """(a text, the same without comment lines) -> the variables that it reads in ways of this language's own.

    It is given the files with its suffixes, and those for which no other runtime has a search.
    """
    follows_locale: bool = True
    """Its programs may speak the locale's language without asking for it."""
    installed: tuple[str, ...] = ()
    """The names of the folders that hold installed packages."""
