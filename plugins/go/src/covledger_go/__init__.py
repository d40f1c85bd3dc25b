"""The `go` plugin: what covledger knows of Go."""

from collections.abc import Iterator
from pathlib import Path

from covledger.api import Language, Naming, hookimpl

_NAMING = Naming(
    family="go",
    test_files=r"_test\.go$",
    test_support=r"(?:^|/)(?:mocks?/[^/]*|mock_[^/]*|[^/]*_mock)\.go$",
    dependencies=r"(?:^|/)go\.(?:mod|sum|work|work\.sum)$",
    tools=r"(?:^|/)(?:magefile|tools)\.go$",
    projects=r"(?:^|/)go\.mod$",
)


def _grammar() -> object:
    import tree_sitter_go

    return tree_sitter_go.language()


def _query() -> str:
    return (Path(__file__).parent / "queries" / "go.scm").read_text("utf-8")


@hookimpl
def covledger_languages() -> Iterator[Language]:
    from .syntax import classify

    yield Language("go", (".go",), _grammar, _query, naming=_NAMING, classify=classify)
