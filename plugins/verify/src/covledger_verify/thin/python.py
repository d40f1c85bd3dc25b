"""The outline of a Python file."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from covledger_python.selection.caches import Def
from covledger_python.selection.parser import parse

from .outline import FAILING, OFF, Definition, Outline, Written, words

_MARKS = frozenset(["skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"])
_SKIPS = re.compile(r"(?:pytest\.)?(?:skip|xfail|importorskip)|(?:\w+\.)*(?:skipTest|SkipTest)")
_SETUPS = re.compile(r"(?:asyncS|s)etUp(?:Class|Module)?|setup_(?:method|function|class|module)")


def outline(text: bytes) -> Outline | None:
    if (tree := parse(text)) is None:
        return None
    try:
        return Outline(tuple(_Module(tree).tests()), tuple(_definitions(tree.body, None)), dict(_imports(tree)))
    except (ValueError, RecursionError):
        return None


def _flat(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The statements of one scope, those under `if`, `try` and `with` too."""
    for node in body:
        yield node
        if not isinstance(node, Def | ast.ClassDef):
            yield from _flat(
                each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt | ast.excepthandler)
            )


def _assigned(body: Iterable[ast.AST]) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for node in _flat(body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
    return found


def _definitions(body: list[ast.stmt], owner: str | None) -> Iterator[Definition]:
    for name, value in _assigned(body).items():
        yield Definition(name, owner, value.lineno, value.end_lineno or value.lineno)
    for node in _flat(body):
        if isinstance(node, Def | ast.ClassDef):
            yield Definition(node.name, owner, node.lineno, node.end_lineno or node.lineno)
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, node.name)


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in _flat(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = alias.name if isinstance(node, ast.Import) else node.module or ""
                yield alias.asname or alias.name.rpartition(".")[2], module.rpartition(".")[2]


def _name(node: ast.AST) -> str:
    """The dotted name that is used or called."""
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Attribute):
        return f"{_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _skip(node: ast.AST) -> str | None:
    """The name of the skip that a statement calls or raises."""
    value = node.exc if isinstance(node, ast.Raise) else node.value if isinstance(node, ast.Expr | ast.Assign) else None
    if value and isinstance(node, ast.Assign) and not isinstance(value, ast.Call):
        return None
    return _name(value) if value and _SKIPS.fullmatch(_name(value)) else None


def _skips(body: list[ast.stmt]) -> set[str]:
    named = ((node, name.rpartition(".")[2]) for node in _flat(body) if (name := _skip(node)))
    # Only its kind is kept, since a reworded reason is no new skip.
    return {OFF if node in body and name not in ("importorskip", "xfail") else name for node, name in named}


def _is_false(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and not node.value


def _label(case: ast.expr) -> str:
    """pytest's id for plain values, and their text otherwise."""
    values = [case]
    if isinstance(case, ast.Tuple | ast.List):
        values = case.elts
    elif isinstance(case, ast.Call) and _name(case).endswith("param"):
        values = [each.value for each in case.keywords if each.arg == "id"] or case.args
    return "-".join(str(each.value) if isinstance(each, ast.Constant) else ast.unparse(each) for each in values)


class _Module:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._values: Mapping[str, ast.expr] = _assigned(tree.body)
        self._classes = {node.name: node for node in _flat(tree.body) if isinstance(node, ast.ClassDef)}

    def tests(self) -> Iterator[Written]:
        return self._scope([self._tree.body], (), set(), True)

    def _scope(
        self, bodies: list[list[ast.stmt]], names: tuple[str, ...], marks: set[str], collected: bool
    ) -> Iterator[Written]:
        """`bodies` are a class's and its bases', the most distant first. The last of a name is the one that runs."""
        body = [node for each in bodies for node in each]
        members = {node.name: node for node in _flat(body) if isinstance(node, Def | ast.ClassDef)}
        values = _assigned(body)
        collected = collected and not _is_false(values.get("__test__"))
        marks = marks | _skips(body) | self._marks([values["pytestmark"]] if "pytestmark" in values else [])
        for name, node in members.items():
            if _SETUPS.fullmatch(name):
                marks |= _skips(node.body)
        for name, node in members.items():
            own = marks | self._marks(node.decorator_list)
            if isinstance(node, Def):
                fixture = any(_name(each).endswith("fixture") for each in node.decorator_list)
                is_test = collected and name.startswith("test") and not fixture
                said = [each for each in node.body[bool(ast.get_docstring(node)) :] if not _skip(each)]
                found = words("\n".join(map(ast.unparse, said)))
                own |= _skips(node.body)
                yield Written((*names, name), node.lineno, found, frozenset(own), is_test, self._cases(node))
            elif len(names) < 8:
                lineage = self._lineage(node)
                bases = (_name(base) for each in lineage for base in each.bases if _name(base) not in self._classes)
                is_test = name.startswith("Test") or any("Test" in base or "Case" in base for base in bases)
                yield from self._scope([each.body for each in lineage], (*names, name), own, collected and is_test)

    def _lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        found = [node]
        for each in found:
            found += [base for base in map(self._classes.get, map(_name, each.bases)) if base and base not in found]
        return found[::-1]

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self._values.get(node.id, node) if isinstance(node, ast.Name) else node

    def _marks(self, decorators: Iterable[ast.expr]) -> set[str]:
        found = set()
        for node in map(self._resolved, decorators):
            kind = _name(node).rpartition(".")[2]
            if isinstance(node, ast.List | ast.Tuple):
                found |= self._marks(each for each in node.elts if not isinstance(self._resolved(each), ast.List))
            elif kind == "skip":
                found.add(OFF)
            elif kind in _MARKS:
                condition = ast.unparse(node.args[0]) if isinstance(node, ast.Call) and node.args else None
                if condition != ("True" if kind == "skipUnless" else "False"):
                    found.add(f"{kind} {condition}" if condition else FAILING)
            elif kind == "parametrize":
                for case in self._listed(node) or ():
                    keywords = case.keywords if isinstance(case, ast.Call) else []
                    if self._marks(each.value for each in keywords if each.arg == "marks"):
                        found.add(f"[{_label(case)}]")
        return found

    def _listed(self, call: ast.expr) -> list[ast.expr] | None:
        cases = self._resolved(call.args[1]) if isinstance(call, ast.Call) and len(call.args) > 1 else None
        if isinstance(cases, ast.List | ast.Tuple) and not any(isinstance(each, ast.Starred) for each in cases.elts):
            return cases.elts
        return None

    def _cases(self, node: Def) -> tuple[str, ...] | None:
        calls = [each for each in node.decorator_list if _name(each).endswith("parametrize")]
        labels = [""] if calls else []
        for cases in map(self._listed, reversed(calls)):
            if cases is None or len(labels) * len(cases) > 10_000:
                return None
            labels = [f"{first}-{_label(case)}" if first else _label(case) for first in labels for case in cases]
        return tuple(labels)
