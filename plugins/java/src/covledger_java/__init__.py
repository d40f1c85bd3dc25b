"""The `java` plugin: what covledger knows of Java."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from covledger.api import Extension, Language, Naming, Service, hookimpl

_NAMING = Naming(
    family="java",
    test_files=r"^(?!(?:.*/)?src/main/).*(?:\wTests?|[a-z]IT|\bsrc/test/java/.*)\.java$",
    test_support=r"(?:^|/)src/testFixtures/",
    configuration=r"(?:^|/)(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|gradle\.properties)$",
    tools=r"(?:^|/)(?:buildSrc|build-logic|src/jmh)/",
    projects=r"(?:^|/)(?:pom\.xml|build\.gradle(?:\.kts)?|build\.sbt)$",
)
_VARIABLES = "JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS CLASSPATH MAVEN_ARGS ORG_GRADLE_PROJECT_*"


def _grammar() -> object:
    import tree_sitter_java

    return tree_sitter_java.language()


def _query() -> str:
    return (Path(__file__).parent / "queries" / "java.scm").read_text("utf-8")


@hookimpl
def covledger_languages() -> Iterator[Language]:
    from .syntax import classify

    yield Language("java", (".java",), _grammar, _query, naming=_NAMING, classify=classify)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_graph_api import GraphLanguage
    from covledger_rules_api import RuleLanguage
    from covledger_runs_api.runtimes import Runtime
    from covledger_verify_api import Reading

    yield GraphLanguage("java", lambda: import_module(".graph", __name__).SEMANTICS)
    yield RuleLanguage("java", lambda: import_module(".rules", __name__).SYNTAX)
    yield Reading(_NAMING.family, lambda: import_module(".reader", __name__).JavaReader())
    yield Runtime("java", (".java",), _VARIABLES, programs="java|mvnw?|gradlew?")


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_java_api import Jvms

    yield Service(Jvms, lambda _: import_module(".toolchain", __name__).JvmToolchain())
