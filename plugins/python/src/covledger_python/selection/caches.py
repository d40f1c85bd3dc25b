"""Recognising a function that keeps something for later calls: a cached result, or state that tests share."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from attrs import frozen

from covledger_verify_api import Keeping

Def = ast.FunctionDef | ast.AsyncFunctionDef
ANY = "*"
CACHING = re.compile(r"(?i)cache|memo|lazy|once|singleton|reify")
_STORING = {"setdefault", "append", "add", "update", "extend", "insert", "put", "set", "__setitem__"}


def last_name(node: ast.AST) -> str:
    """The last word of a name, an attribute, or a call of either."""
    node = node.func if isinstance(node, ast.Call) else node
    node = node.value if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) else node
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


@frozen
class Scope:
    """What the names in a function's body stand for."""

    local: set[str]
    """Its own variables."""
    variables: set[str]
    """Those of them that no import or `def` binds."""
    modules: set[str]
    """The file's imported names."""
    shared: set[str]
    """The file's variables and classes."""
    aliases: Mapping[str, str]
    """What was imported under another name."""

    def calls(self, nodes: Iterable[ast.AST]) -> frozenset[str]:
        """What is called, or handed to a call. An attribute has a leading dot: it calls only a property.

        `ANY` stands for a call such as `handlers[key]()`, where the text does not say which function that is.
        """
        names = set[str]()
        for node in nodes:
            if isinstance(node, ast.Call):
                given = (*node.args, *(each.value for each in node.keywords))
                names.update([last_name(node)], (each.id for each in given if isinstance(each, ast.Name)))
                if isinstance(node.func, ast.Subscript) or getattr(node.func, "id", "") in self.variables:
                    names.add(ANY)
            elif isinstance(node, ast.Attribute):
                names.add(f".{node.attr}")
            elif isinstance(node, Def):
                names.add(node.name)
        return frozenset(names.union(self.aliases[name] for name in names & self.aliases.keys()))


@frozen
class _Place:
    """Where a store goes, if that outlives the call."""

    root: str
    state: str
    """The variable or attribute."""
    is_keyed: bool

    @property
    def is_own(self) -> bool:
        return self.root == "self"


@frozen
class _Fill:
    place: _Place
    line: int
    span: tuple[int, int]
    """The lines that compute what is stored."""


def keeping(function: Def, nodes: Sequence[ast.AST], scope: Scope, *, is_nested: bool) -> Keeping | None:
    """`nodes` are those of its body."""
    decorators = [scope.aliases.get(name, name) for name in map(last_name, function.decorator_list)]
    if decorators := list(filter(CACHING.search, decorators)):
        on_instance = any("property" in name or name == "reify" for name in decorators)
        return Keeping(frozenset([function.name]), scope.calls(nodes), (), not on_instance, on_instance)
    is_global = any(isinstance(each, ast.Global) for each in nodes)
    if not (fills := list(_fills(function, nodes, scope, is_global))):
        return None
    ends = [line for each in fills for line in each.span]
    filling = [each for each in nodes if min(ends) <= getattr(each, "lineno", 0) <= max(ends)]
    return Keeping(
        names=frozenset(each.place.state for each in fills),
        calls=scope.calls(filling),
        fills=tuple(each.line for each in fills),
        is_keyed=any(each.place.is_keyed for each in fills),
        delegates=any(isinstance(each, ast.Call) and isinstance(each.func, ast.Name) for each in filling)
        or not is_nested,
        on_instance=all(each.place.is_own for each in fills) or (is_nested and not is_global),
    )


def _fills(function: Def, nodes: Sequence[ast.AST], scope: Scope, is_global: bool) -> Iterator[_Fill]:
    given = function.args
    defaults = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    declared = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
    mutable = {each.arg for each, value in defaults if isinstance(value, ast.Dict | ast.List | ast.Set)}
    local = scope.local - declared - mutable
    shared, lookups = scope.shared - local, cache(lambda state, is_own: list(_lookups(nodes, state, is_own)))
    for target, line, last in _stores(nodes, declared):
        place = _place(target, local, scope.modules | shared)
        if not place.state or (place.is_own and function.name == "__init__"):
            continue
        looks = [each for each in lookups(place.state, place.is_own) if each.lineno <= line]
        # An object's state is its users' own business, unless it is looked into and then trusted.
        if looks or place.root == "cls" or place.root in shared or (is_global and place.state in declared):
            guards = [end for each in looks if (end := each.end_lineno or 0) >= last]
            # After `done = True`, the filling goes on to the end of what guards it.
            end = max(guards, default=(function.end_lineno or last) if looks and not place.is_keyed else last)
            yield _Fill(place, last, (min((each.lineno for each in looks), default=function.lineno), end))


def _stores(nodes: Sequence[ast.AST], declared: set[str]) -> Iterator[tuple[ast.expr, int, int]]:
    """(where it stores, the statement's first line, its last)"""
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Delete):
            for target in node.targets if isinstance(node, ast.Assign | ast.Delete) else [node.target]:
                for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                    if not isinstance(each, ast.Name) or each.id in declared:
                        yield each, node.lineno, node.end_lineno or node.lineno
        elif isinstance(node, ast.Call):
            match node.func, node.args:
                case ast.Attribute(attr=method), _ if method in _STORING:
                    yield node.func, node.lineno, node.end_lineno or node.lineno
                case ast.Name("setattr"), [owner, ast.Constant(str(name)), _]:
                    yield ast.Attribute(owner, name), node.lineno, node.end_lineno or node.lineno


def _place(target: ast.expr, local: set[str], modules: set[str]) -> _Place:
    """Its `state` is empty for what ends with the call."""
    steps = list[str]()
    while isinstance(target, ast.Attribute | ast.Subscript):
        steps.append(target.attr if isinstance(target, ast.Attribute) else "")
        target = target.value
    root = target.id if isinstance(target, ast.Name) else ""
    if root in ("self", "cls") or (root in modules and steps and steps[-1] not in ("", *_STORING)):
        return _Place(root, steps[-1] if steps else "", len(steps) > 1)
    return _Place(root, "" if root in local else root, bool(steps))


def _lookups(nodes: Sequence[ast.AST], state: str, is_own: bool) -> Iterator[ast.stmt]:
    """The statements that test for it, return from it, or take from it a value that is stored and returned."""

    def reads(value: ast.AST | None) -> bool:
        return value is not None and any(_reads(each, state, is_own) for each in ast.walk(value))

    returned = {each.value.id for each in nodes if isinstance(each, ast.Return) and isinstance(each.value, ast.Name)}
    returned &= (
        {last_name(each.value) for each in nodes if isinstance(each, ast.Assign) and reads(each.targets[-1])}
        | {last_name(value) for each in nodes if isinstance(each, ast.Call) and reads(each.func) for value in each.args}
        | {last_name(each.targets[0]) for each in nodes if isinstance(each, ast.Assign) and len(each.targets) > 1}
    )
    taken = {last_name(each.targets[0]) for each in nodes if isinstance(each, ast.Assign) and reads(each.value)}
    for node in nodes:
        if isinstance(node, ast.Assign):
            if last_name(node.targets[0]) in returned and reads(node.value):
                yield node
        elif isinstance(node, ast.Try):
            # Looked for by catching the error of its absence.
            catches = {last_name(each.type) for each in node.handlers if each.type} & {
                "KeyError",
                "AttributeError",
                "NameError",
            }
            yield from [node] if catches and reads(node.body[0]) else ()
        elif isinstance(node, ast.If | ast.Return) and reads(node.test if isinstance(node, ast.If) else node.value):
            yield node
        elif isinstance(node, ast.If) and isinstance(node.test, ast.Compare) and last_name(node.test.left) in taken:
            yield from [node] if isinstance(node.test.ops[0], ast.Is) and any(map(reads, node.body)) else ()


def _reads(node: ast.AST, state: str, is_own: bool) -> bool:
    if isinstance(node, ast.Constant):
        return node.value == state
    return (isinstance(node, ast.Attribute) or (isinstance(node, ast.Name) and not is_own)) and last_name(node) == state
