"""A structural graph of the code, for the evidence index."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from covledger.api import Language, Operation, Service, hookimpl

_CPP = (
    rb"(?m)^[ \t]*(?:namespace[\w \t:]*\s*\{|template\s*<|class[ \t]+\w|(?:public|private):|#include <\w+>)|\w::\w+\("
)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger.api.services import CodeGraph

    yield Service(CodeGraph, lambda _: import_module("._part", __name__).Part(), stateless=True)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._route import OPERATION

    yield OPERATION


@hookimpl
def covledger_languages() -> Iterator[Language]:
    yield _language("python", ".py .pyi .pyw")
    yield _language("javascript", ".js .jsx .mjs .cjs", "script javascript jsx")
    yield _language("typescript", ".ts .mts .cts", "script typescript", "language_typescript")
    yield _language("tsx", ".tsx", "script typescript jsx", "language_tsx", dialect_of="typescript")
    yield _language("go", ".go")
    yield _language("rust", ".rs")
    yield _language("java", ".java")
    yield _language("c", ".c .h")
    yield _language("cpp", ".cc .cpp .cxx .c++ .h .hh .hpp .hxx .ipp .tpp", "c cpp", sign=_CPP)


def _language(
    name: str,
    suffixes: str,
    queries: str = "",
    entry: str = "language",
    dialect_of: str | None = None,
    sign: bytes | None = None,
) -> Language:
    def grammar() -> object:
        return getattr(import_module(f"tree_sitter_{dialect_of or name}"), entry)()

    def query() -> str:
        folder = Path(__file__).with_name("queries")
        return "".join((folder / f"{each}.scm").read_text("utf-8") for each in (queries or name).split())

    return Language(name, tuple(suffixes.split()), grammar, query, dialect_of, sign)
