"""The `python` plugin: what covledger knows of Python."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Extension, Language, Naming, Service, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project
    from covledger_python_api import Pythons
    from covledger_verify_api import Analyst, Reader

_NAMING = Naming(
    family="py",
    leftovers=r"(?:^|/)(?:(?:__pycache__|site-packages|\.(?:hypothesis|tox|nox|venv))/|\.coverage(?:\.[^/]*)?$)",
    environment_marks=("pyvenv.cfg", "conda-meta"),
    test_files=r"(?:^|/)(?:test_[^/]*|tests?|[^/]*_(?:test|tests|unittest))\.py$",
    test_support=r"(?:^|/)conftest\.py$",
    configuration=(
        r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.(?:ini|toml)|\.coveragerc|sitecustomize\.py)$"
    ),
    dependencies=r"(?:^|/)(?:[^/]*requirements[^/]*\.(?:txt|in)|Pipfile|setup\.py)$",
    tools=r"(?:^|/)(?:noxfile|toxfile|fabfile|dodo|hatch_build|conanfile|gunicorn\.conf|docs?/(?:source/)?conf)\.py$",
    top_tools=r"(?:^|/)(?:setup|manage)\.py$",
    declarations=r"\.pyi$",
    projects=r"(?:^|/)(?:pyproject\.toml|setup\.py|setup\.cfg|pytest\.ini|tox\.ini|manage\.py)$",
)


def _grammar() -> object:
    import tree_sitter_python

    return tree_sitter_python.language()


def _query() -> str:
    return (Path(__file__).parent / "queries" / "python.scm").read_text("utf-8")


@hookimpl
def covledger_languages() -> Iterator[Language]:
    from importlib.util import decode_source

    from .exclusions import exclusions
    from .misnamed import misnamed_sources
    from .syntax import classify

    yield Language(
        "python",
        (".py", ".pyi", ".pyw"),
        _grammar,
        _query,
        naming=_NAMING,
        classify=classify,
        decode=decode_source,
        pragma=r"#\s*(?i:pragma[:\s]?\s*no\s*(?:cover(?:age)?|branch))",
        exclusions=exclusions,
        counts_every_statement=True,
        misnamed_sources=misnamed_sources,
    )


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_python_api import Pythons

    yield Service(Pythons, _toolchain, preload=(f"{__name__}.toolchain._setups", f"{__name__}.toolchain._running"))


def _toolchain(_: "Project") -> "Pythons":
    from .toolchain import PythonToolchain

    return PythonToolchain()


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_mutation_api import Breaking, Harness
    from covledger_rules_api import RuleLanguage
    from covledger_verify_api import Analysis, Reading

    from .variables import RUNTIME

    yield RUNTIME
    yield GraphLanguage("python", lambda: import_module(".graph", __name__).SEMANTICS)
    yield RuleLanguage("python", lambda: import_module(".rules", __name__).SYNTAX)
    yield Analysis(_NAMING.family, _analyst)
    yield Reading(_NAMING.family, _reader)
    yield Breaking(
        _NAMING.family,
        lambda source: import_module(".mutation.statements", __name__).find_breakable(source),
        r"\bassert|\.(?:raises|warns|deprecated_call|fail)\b|\b(?:check|expect|verify)\w*\(",
    )
    yield Harness("python", lambda batch: import_module(".mutation.harness", __name__).open_rig(batch))


def _analyst() -> "Analyst":
    from .selection.analyst import PythonAnalyst

    return PythonAnalyst()


def _reader() -> "Reader":
    from .reader import PythonReader

    return PythonReader()
