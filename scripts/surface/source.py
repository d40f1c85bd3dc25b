"""Public classes and functions as they are written, which no Python version spells differently."""

import ast
import functools
import importlib.util
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from attrs import frozen

PUBLIC_MODULES = ("covledger.api", "covledger.api.services", "covledger.testing")
_HOST_ONLY = "Host only"


@frozen
class Member:
    name: str
    node: ast.stmt
    doc: str


@frozen
class Definition(Member):
    module: str

    def members(self) -> list[Member]:
        """A class's public fields, methods, and the attributes that its `__init__` sets."""
        if not isinstance(self.node, ast.ClassDef):
            return []
        bases = [each for base in self.node.bases if (each := find(self.module, ast.unparse(base)))]
        found = [*(member for base in bases for member in base.members()), *_members(self.node.body)]
        for init in [each.node for each in found if each.name == "__init__"]:
            found += [each for each in _members(init.body, "self.") if each.name.isidentifier()]
        return [
            each
            for each in found
            if (each.name == "__init__" or not each.name.startswith("_")) and not each.doc.startswith(_HOST_ONLY)
        ]


def _members(body: list[ast.stmt], prefix: str = "") -> Iterator[Member]:
    for node, after in pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and not prefix:
            yield Member(node.name, node, ast.get_docstring(node) or "")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            is_doc = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in map(ast.unparse, target.elts if isinstance(target, ast.Tuple) else [target]):
                    if name.startswith(prefix):
                        yield Member(name.removeprefix(prefix), node, after.value.value if is_doc else "")


def file_of(module: str) -> Path:
    file = Path(importlib.util.find_spec(module).origin)
    return stub if (stub := file.with_suffix(".pyi")).exists() else file


@functools.cache
def _module(name: str) -> tuple[ast.Module, str]:
    """Its tree, and the package that its relative imports start from."""
    return ast.parse(file_of(name).read_text("utf-8")), importlib.util.find_spec(name).parent


@functools.cache
def find(module: str, name: str) -> Definition | None:
    """What a name in a module stands for, if its own package defines it."""
    tree, package = _module(module)
    if own := next((each for each in _members(tree.body) if each.name == name), None):
        return Definition(name, own.node, own.doc, module)
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.ImportFrom) and node.level else ():
            if (alias.asname or alias.name) == name:
                return find(importlib.util.resolve_name("." * node.level + (node.module or ""), package), alias.name)
    return None


def of(kind: type) -> Definition:
    return find(kind.__module__, kind.__name__)


def exported(module: str) -> list[Definition]:
    return [find(module, name) for name in importlib.import_module(module).__all__]


def mentioned(definition: Definition) -> Iterator[Definition]:
    """The host's classes and aliases that a caller meets through a definition's public members."""
    is_class = isinstance(definition.node, ast.ClassDef)
    for member in definition.members() if is_class else [definition]:
        node = member.node
        if member.name == "__init__":
            continue
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            parts = [node.args, node.returns]
        elif isinstance(node, ast.AnnAssign):
            parts = [node.annotation]
        else:
            parts = [node.value.func if isinstance(node.value, ast.Call) else node.value]
        for name in (name for part in parts if part for name in _names(part)):
            found = find(definition.module, name)
            if found and not name.startswith("_") and (isinstance(found.node, ast.ClassDef) or _is_alias(found.node)):
                yield found


def _is_alias(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Subscript | ast.BinOp)


def _names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from ("".join(c if c.isalnum() else " " for c in node.value)).split()
    elif isinstance(node, ast.Subscript) and ast.unparse(node.value) in ("Literal", "Annotated"):
        yield from _names(node.slice.elts[0]) if ast.unparse(node.value) == "Annotated" else ()
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names(child)


def spelt(annotation: ast.expr | None) -> str:
    """Without quotes around names, or an argument's help."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return annotation.value.replace('"', "'")
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value) == "Annotated":
        return spelt(annotation.slice.elts[0])
    return ast.unparse(annotation) if annotation else ""


def default_of(node: ast.AnnAssign) -> str | None:
    """A record field's, or `None` if it is required."""
    if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in ("field", "attrs.field"):
        return next(
            (ast.unparse(each.value) for each in node.value.keywords if each.arg in ("default", "factory")), None
        )
    return node.value and ast.unparse(node.value)
