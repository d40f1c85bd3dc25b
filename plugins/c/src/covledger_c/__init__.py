"""The `c` plugin: what covledger knows of C and C++."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from covledger.api import Extension, Language, Naming, hookimpl

_NAMING = Naming(
    family="c",
    test_files=r"(?:^|/)(?:test_[^/]*|tests?|[^/]*[._-](?:test|tests|unittest))\.\w+$",
    test_support=r"(?:^|/)(?:mocks?/[^/]*|mock_[^/]*)\.(?:c|cc|cpp|cxx|h|hh|hpp)$",
    configuration=r"(?:^|/)(?:CMakeLists\.txt|meson\.build)$",
    projects=r"(?:^|/)(?:CMakeLists\.txt|meson\.build)$",
)
_CPP = (
    rb"(?m)^[ \t]*(?:namespace[\w \t:]*\s*\{|template\s*<|class[ \t]+\w|(?:public|private):|#include <\w+>)|\w::\w+\("
)


@hookimpl
def covledger_languages() -> Iterator[Language]:
    yield _language("c", ".c .h", "c", None)
    yield _language("cpp", ".cc .cpp .cxx .c++ .h .hh .hpp .hxx .ipp .tpp", "c cpp", _CPP)


def _language(name: str, suffixes: str, queries: str, sign: bytes | None) -> Language:
    from .syntax import classify

    def grammar() -> object:
        return import_module(f"tree_sitter_{name}").language()

    def query() -> str:
        folder = Path(__file__).with_name("queries")
        return "".join((folder / f"{each}.scm").read_text("utf-8") for each in queries.split())

    return Language(name, tuple(suffixes.split()), grammar, query, sign=sign, naming=_NAMING, classify=classify)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_rules_api import RuleLanguage

    yield GraphLanguage("c", lambda: import_module(".graph", __name__).C)
    yield RuleLanguage("c", lambda: import_module(".rules", __name__).C)
    yield GraphLanguage("cpp", lambda: import_module(".graph", __name__).CPP)
    yield RuleLanguage("cpp", lambda: import_module(".rules", __name__).CPP)
