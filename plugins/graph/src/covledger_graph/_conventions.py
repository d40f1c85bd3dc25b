"""What the loaded language plugins say of names, modules and test files."""

import functools
import re
from collections.abc import Mapping
from typing import Any, get_args

from covledger.api import Context
from covledger_evidence_api import path_policy
from covledger_graph_api import GraphLanguage
from covledger_graph_api.semantics import NameRole, NodeRole, Semantics

_ASIDE = re.compile(r"(?:^|/)(?:examples?|samples?|docs?/.*examples?|benchmarks?|benches|testdata|fixtures|test-d)/")


class Dialect:
    """One language's semantics, with its tables as sets."""

    def __init__(self, name: str, semantics: Semantics, *tables: Semantics) -> None:
        self.name, self.semantics, self.family = name, semantics, semantics.family or name
        self.nodes: Mapping[NodeRole, set[str]] = _sets(NodeRole, [each.nodes for each in tables])
        self.names: Mapping[NameRole, set[str]] = _sets(NameRole, [each.names for each in tables])


def _sets(roles: object, tables: list[dict[Any, str]]) -> dict[Any, set[str]]:
    return {role: {word for each in tables for word in each.get(role, "").split()} for role in get_args(roles)}


class Conventions:
    def __init__(self, context: Context) -> None:
        self.languages, self.roles = context.languages, context.languages.roles
        self._semantics = {name: each.semantics() for name, each in context.registry.declared(GraphLanguage).items()}
        self._manifests = dict(each.manifest for each in self._semantics.values() if each.manifest)
        self.of = functools.cache(self._dialect)
        self.is_test = functools.cache(self.roles.is_test)
        self.is_core = functools.cache(self._is_core)

    def _dialect(self, language: str) -> Dialect:
        if own := self._semantics.get(language):
            return Dialect(language, own, own)
        # Grammars share many node types, so one that says nothing borrows the others' tables.
        return Dialect(language, Semantics(), *self._semantics.values())

    def _is_core(self, path: str) -> bool:
        return not self.is_test(path) and not _ASIDE.search(path)

    def kind_at(self, path: str, key: str, kind: str) -> str:
        kind = "method" if kind == "property" else kind
        named_so = kind in ("function", "method") and key.rpartition("::")[2].startswith(("test", "Test"))
        return "test" if named_so and self.is_test(path) else kind

    def is_manifest(self, path: str) -> bool:
        return path.rpartition("/")[2] in self._manifests and not path_policy(path)

    def package_name(self, path: str, text: bytes | str) -> str:
        found = isinstance(text, bytes) and re.search(self._manifests[path.rpartition("/")[2]], text)
        return found[1].decode(errors="replace") if found else ""
