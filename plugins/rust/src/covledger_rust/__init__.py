"""The `rust` plugin: what covledger knows of Rust."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from covledger.api import Extension, Language, Naming, hookimpl

_NAMING = Naming(
    family="rs",
    test_files=r"(?:^|/)(?:tests?|[^/]*_tests?)\.rs$",
    dependencies=r"(?:^|/)Cargo\.toml$",
    tools=r"^(?!(?:.*/)?src/)(?:.*/)?(?:build|(?:benches|examples|fuzz|xtask)/.*)\.rs$",
    projects=r"(?:^|/)Cargo\.toml$",
    has_inline_tests=True,
)
_VARIABLES = """
    RUSTFLAGS RUSTDOCFLAGS RUST_TEST_* RUST_MIN_STACK RUSTUP_TOOLCHAIN CARGO_BUILD_* CARGO_PROFILE_* CARGO_ENCODED_*
"""


def _grammar() -> object:
    import tree_sitter_rust

    return tree_sitter_rust.language()


def _query() -> str:
    return (Path(__file__).parent / "queries" / "rust.scm").read_text("utf-8")


@hookimpl
def covledger_languages() -> Iterator[Language]:
    from .syntax import classify

    yield Language("rust", (".rs",), _grammar, _query, naming=_NAMING, classify=classify)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_mutation_api import Breaking
    from covledger_rules_api import RuleLanguage
    from covledger_runs_api.runtimes import Runtime
    from covledger_verify_api import Reading

    yield GraphLanguage("rust", lambda: import_module(".graph", __name__).SEMANTICS)
    yield RuleLanguage("rust", lambda: import_module(".rules", __name__).SYNTAX)
    yield Reading(_NAMING.family, lambda: import_module(".reader", __name__).RustReader())
    yield Breaking(
        _NAMING.family,
        lambda source: import_module(".mutants", __name__).find_breakable(source),
        r"\bassert|\.(?:unwrap|expect)|\bpanic!",
    )
    yield Runtime("rust", (".rs",), _VARIABLES, programs="cargo")
