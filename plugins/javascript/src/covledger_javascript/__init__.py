"""The `javascript` plugin: what covledger knows of JavaScript and TypeScript."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Extension, Language, Naming, Service, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project
    from covledger_javascript_api import Nodes
    from covledger_verify_api import Analyst, Reader

_SCRIPT = r"\.[cm]?[jt]sx?$"
# In `src`, a name such as app.config.ts is the product's own.
_BESIDE_SOURCES = r"^(?!(?:app|lib|server)/|(?:.*/)?src/)(?:.*/)?"
_NAMING = Naming(
    family="js",
    leftovers=r"(?:^|/)(?:node_modules|\.nyc_output|\.turbo)/",
    test_files=rf"(?:^|/)__tests__/|(?:^|/)test{_SCRIPT}|[._]test\.\w+$|\.(?:spec|cy|e2e|e2e-spec|test-d)\.\w+$",
    test_support=(
        r"(?:^|/)__(?:tests|mocks|fixtures|snapshots|testfixtures)__/|(?:^|/)(?:cypress|e2e)/"
        rf"|(?:^specs?|(?:^|/)mocks)/.*{_SCRIPT}|\.(?:mocks?|fixtures?){_SCRIPT}"
        rf"|(?:^|/)(?i:(?:jest|vitest|tests?)[._-]?(?:setup|teardown|utils|helpers)[^/]*|setup[._-]?(?:jest|tests?)){_SCRIPT}"
    ),
    configuration=(
        r"(?:^|/)(?:package\.json|[jt]sconfig[^/]*\.json|\.(?:babel|mocha|c8|nyc)rc[^/]*|vitest\.workspace\.\w+)$"
        rf"|{_BESIDE_SOURCES}[^/]*\.config\.\w+$"
    ),
    tools=(
        rf"{_BESIDE_SOURCES}(?i:[^/]*\.(?:setup|workspace|conf)|[^/]*\.config\.[\w-]+|webpack\.\w+|gulpfile|gruntfile|dangerfile){_SCRIPT}"
        rf"|\.(?:stories|bench){_SCRIPT}"
    ),
    declarations=r"\.d\.[cm]?ts$",
    projects=r"(?:^|/)(?:package\.json|deno\.jsonc?)$",
)
_PRAGMA = r"(?:istanbul|c8|v8|node:coverage) (?:ignore|disable|enable)(?: (?:next|if|else|file|start|stop))?(?: \d+)?"


@hookimpl
def covledger_languages() -> Iterator[Language]:
    yield _language("javascript", ".js .jsx .mjs .cjs", "script javascript jsx", "language")
    yield _language("typescript", ".ts .mts .cts", "script typescript", "language_typescript")
    yield _language("tsx", ".tsx", "script typescript jsx", "language_tsx", dialect_of="typescript")
    yield Language("components", (".vue", ".svelte"), naming=_NAMING, pragma=_PRAGMA)


def _language(name: str, suffixes: str, queries: str, entry: str, dialect_of: str | None = None) -> Language:
    from .syntax import classify

    def grammar() -> object:
        return getattr(import_module(f"tree_sitter_{dialect_of or name}"), entry)()

    def query() -> str:
        folder = Path(__file__).with_name("queries")
        return "".join((folder / f"{each}.scm").read_text("utf-8") for each in queries.split())

    own = tuple(suffixes.split())
    return Language(name, own, grammar, query, dialect_of, naming=_NAMING, classify=classify, pragma=_PRAGMA)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_javascript_api import Nodes

    yield Service(Nodes, _toolchain)


def _toolchain(project: "Project") -> "Nodes":
    from .toolchain import NodeToolchain

    return NodeToolchain(project)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_mutation_api import Breaking, Harness
    from covledger_rules_api import RuleLanguage
    from covledger_verify_api import Analysis, Reading

    from .variables import RUNTIME

    yield RUNTIME
    for name in "javascript", "typescript":
        yield GraphLanguage(name, lambda: import_module(".graph", __name__).SEMANTICS)
        yield RuleLanguage(name, lambda: import_module(".rules", __name__).SYNTAX)
    yield Analysis(_NAMING.family, _analyst)
    yield Reading(_NAMING.family, _reader)
    yield Breaking(
        _NAMING.family,
        lambda source: import_module(".mutation.statements", __name__).find_breakable(source),
        r"\b(?:expect|assert|check|verify)|\.should\b|\bt\.\w+\(|\b(?:ok|equal|\w+Equal|throws|rejects)\(",
    )
    yield Harness("node-in-place", lambda batch: import_module(".mutation.in_place", __name__).open_rig(batch))
    yield Harness("node-afresh", lambda batch: import_module(".mutation.afresh", __name__).open_rig(batch))


def _analyst() -> "Analyst":
    from .selection import ScriptAnalyst

    return ScriptAnalyst()


def _reader() -> "Reader":
    from .reader import ScriptReader

    return ScriptReader()
