"""The `go` plugin: what covledger knows of Go."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from covledger.api import Extension, Language, Naming, hookimpl

_NAMING = Naming(
    family="go",
    test_files=r"_test\.go$",
    test_support=r"(?:^|/)(?:(?:mocks?|fakes|testutils?)/[^/]*|mock_[^/]*|[^/]*_mock)\.go$",
    dependencies=r"(?:^|/)go\.(?:mod|sum|work|work\.sum)$",
    tools=r"(?:^|/)magefile\.go$",
    projects=r"(?:^|/)go\.mod$",
)
_VARIABLES = "GOFLAGS GOOS GOARCH GODEBUG GOEXPERIMENT GOWORK GOTOOLCHAIN CGO_*"


def _grammar() -> object:
    import tree_sitter_go

    return tree_sitter_go.language()


def _query() -> str:
    return (Path(__file__).parent / "queries" / "go.scm").read_text("utf-8")


@hookimpl
def covledger_languages() -> Iterator[Language]:
    from .syntax import classify

    yield Language("go", (".go",), _grammar, _query, naming=_NAMING, classify=classify)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_mutation_api import Breaking
    from covledger_rules_api import RuleLanguage
    from covledger_runs_api.runtimes import Runtime
    from covledger_verify_api import Reading

    yield GraphLanguage("go", lambda: import_module(".graph", __name__).SEMANTICS)
    yield RuleLanguage("go", lambda: import_module(".rules", __name__).SYNTAX)
    yield Reading(_NAMING.family, lambda: import_module(".reader", __name__).GoReader())
    yield Breaking(
        _NAMING.family,
        lambda source: import_module(".mutants", __name__).find_breakable(source),
        r"^\s*if\b|\.(?:Error|Fatal|Fail)|\b(?:assert|require|check|expect)",
    )
    yield Runtime("go", (".go",), _VARIABLES, programs="go")
