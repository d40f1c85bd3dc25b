"""A file's outline: what it imports, the names that each function uses, and which functions remember results."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from covledger_verify_api import Function, Keeping, Outline

from .caches import ANY, CACHING, Def, Scope, keeping, last_name
from .parser import parse

_DOTTED = re.compile(r"[A-Za-z_][\w.:]{0,200}")
_IMPORTS_ANYTHING = {"import_module", "__import__", "spec_from_file_location", "run_module", "run_path", "entry_points"}
_SEES_ANYTHING = {"dir", "vars", "globals", "getmembers", "eval", "exec"}
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "property", "setter", "getter", "deleter", "overload", "abstractmethod"),
    *("contextmanager", "asynccontextmanager", "cache", "lru_cache", "cached_property", "wraps", "final", "override"),
}


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """A string counts, since `getattr` and `patch` take names so."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.add(node.name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _DOTTED.fullmatch(node.value):
            names.update(re.split("[.:]", node.value))
        elif last_name(node) in ("getattr", "hasattr") and isinstance(node, ast.Call) and node.args[1:]:
            names.update(() if isinstance(node.args[1], ast.Constant) else [ANY])
    return names | {ANY} if names & _SEES_ANYTHING else names


def is_plainly_decorated(node: Def | ast.ClassDef) -> bool:
    return all(last_name(each) in _PLAIN_DECORATORS for each in node.decorator_list)


def own_nodes(
    body: Sequence[ast.AST], owners: tuple[str, ...] = (), inner: list[tuple[Def, tuple[str, ...]]] | None = None
) -> list[ast.AST]:
    """What runs when `body` does. The functions that it defines are added to `inner`."""
    found, left = [], [(node, owners) for node in body]
    while left:
        node, around = left.pop()
        found.append(node)
        if isinstance(node, Def):
            if inner is not None:
                inner.append((node, around))
            left += [(each, around) for each in (*node.decorator_list, node.args)]
        else:
            around = (*around, node.name) if isinstance(node, ast.ClassDef) else around
            left += [(each, around) for each in ast.iter_child_nodes(node)]
    return found


def bound_names(function: Def, nodes: Sequence[ast.AST]) -> set[str]:
    names = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, Def | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            names.add(node.name)
    return names


def imported_by(nodes: Iterable[ast.AST], path: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, each.name])) for each in node.names)


def has_effects(node: ast.AST) -> bool:
    """Whether an import-time statement may do more than bind names in its own module."""
    if isinstance(node, Def):
        return not is_plainly_decorated(node)
    if isinstance(node, ast.ClassDef):
        return not all(
            last_name(each) in ("dataclass", "final", "define", "frozen", "total_ordering")
            for each in node.decorator_list
        )
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return any(isinstance(each, ast.Attribute | ast.Subscript) for target in targets for each in ast.walk(target))
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.Constant)
    return not isinstance(node, ast.Import | ast.ImportFrom | ast.Pass)


def acts_on_others(node: ast.AST) -> bool:
    """Whether a statement at the top of a test file may change what other files' tests find."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and "pytest" not in names_in(ast.walk(node.value.func))
    return isinstance(node, ast.Assign | ast.AnnAssign) and has_effects(node)


def outline(path: str, text: bytes) -> Outline:
    if (tree := parse(text)) is None:
        words = frozenset(re.findall(r"\w+", text.decode(errors="replace")))
        keeps = Keeping(words, words, (), True, False) if CACHING.search(" ".join(words)) else None
        whole = Function("", 1, text.count(b"\n") + 1, (), words | {ANY}, words, keeps=keeps)
        return Outline(frozenset([ANY]), words, (whole,), frozenset(), True)
    left = list[tuple[Def, tuple[str, ...]]]()
    top = own_nodes([each for each in tree.body if not _is_export_list(each)], (), left)
    modules = {(each.asname or each.name).partition(".")[0] for each in top if isinstance(each, ast.alias)}
    shared = {each.id for each in top if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    shared.update(each.name for each in top if isinstance(each, ast.ClassDef))
    aliases = {each.asname: each.name for each in top if isinstance(each, ast.alias) and each.asname}
    every, functions, nested = list(top), [], len(left)
    for number, (node, owners) in enumerate(left):
        every += (nodes := own_nodes(node.body, (*owners, node.name), left))
        local, named = bound_names(node, nodes), (each.name for each in nodes if isinstance(each, ast.alias | Def))
        scope = Scope(local, local - {"cls", *named}, modules, shared, aliases)
        functions.append(
            Function(
                name=node.name,
                first=node.body[0].lineno,
                last=node.end_lineno or 0,
                owners=owners,
                mentions=frozenset(names_in(nodes) | {each.name for each in nodes if isinstance(each, Def)}),
                calls=scope.calls(nodes),
                is_property=any("property" in last_name(each) for each in node.decorator_list),
                keeps=keeping(node, nodes, scope, is_nested=number >= nested),
            )
        )
    imports = set(imported_by(every, path))
    strings = (each.value for each in every if isinstance(each, ast.Constant) and isinstance(each.value, str))
    imports.update(each.replace(":", ".") for each in strings if _DOTTED.fullmatch(each))
    imports.update(
        [ANY] if any(last_name(each) in _IMPORTS_ANYTHING for each in every if isinstance(each, ast.Call)) else ()
    )
    handed = {(node.name, last_name(each)) for node, _ in left for each in node.decorator_list}
    for call in (each for each in top if isinstance(each, ast.Call)):
        callee = last_name(call) or last_name(call.func)
        handed.update(
            (name, aliases.get(callee, callee))
            for each in (*call.args, *call.keywords)
            for name in names_in(ast.walk(each))
        )
    mentions = frozenset(
        names_in(each for each in top if not isinstance(each, ast.alias) or each.asname not in (None, each.name))
    )
    bases = frozenset(
        (each.name, last_name(base)) for each in every if isinstance(each, ast.ClassDef) for base in each.bases
    )
    return Outline(
        frozenset(imports),
        mentions,
        tuple(functions),
        frozenset(handed),
        any(map(has_effects, filter(_runs, tree.body))),
        bases,
    )


def _is_export_list(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and last_name(node.targets[0]) == "__all__"


def _runs(node: ast.stmt) -> bool:
    return not (isinstance(node, ast.If) and names_in(ast.walk(node.test)) & {"__name__", "TYPE_CHECKING"})
