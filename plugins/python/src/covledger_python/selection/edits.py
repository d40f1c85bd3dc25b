"""What an edit of one Python file amounts to, statement by statement."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from attrs import Factory, define

from covledger_verify_api import Edit

from .caches import Def, last_name
from .outline import (
    acts_on_others,
    bound_names,
    has_effects,
    imported_by,
    is_plainly_decorated,
    names_in,
    own_nodes,
)
from .parser import compiles, parse

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
# Whether the interpreter reports their lines depends on its version, or they act on the whole function.
_UNSEEN = (
    ast.Global
    | ast.Nonlocal
    | ast.Pass
    | ast.Break
    | ast.Continue
    | ast.Try
    | ast.TryStar
    | ast.ExceptHandler
    | ast.match_case
)


@define
class PythonEdit(Edit):
    is_unreadable: bool = False
    reaches_users: bool = False
    """Tests may be affected that run none of `lines`, and name nothing of it."""
    calls: set[str] = Factory(set)
    """What changed import-time code calls, and so may register something with."""
    acts_on_others: bool = False
    """Such as a call that registers something, or an assignment to another module's variable."""
    names: set[str] = Factory(set)
    """Whatever mentions one is affected."""
    classes: set[str] = Factory(set)
    """Whatever uses one is affected."""
    tests: set[str] = Factory(set)
    """The names of test functions."""


@define(eq=False)
class _Statement:
    node: ast.AST
    first: int
    last: int
    """Without the blocks that it holds."""
    path: tuple[str, ...]
    """The blocks around it."""
    text: bytes
    parent: "_Statement | None"
    function: "_Statement | None"
    """The innermost whose call runs it."""
    siblings: list["_Statement"]
    twin: "_Statement | None" = None

    @property
    def identity(self) -> tuple[str, ...]:
        return (*self.path, getattr(self.node, "name", ""))

    @property
    def body(self) -> range:
        assert isinstance(self.node, Def)
        return range(min(self.last + 1, self.node.body[0].lineno), (self.node.end_lineno or 0) + 1)


def _header(node: ast.AST) -> tuple[int, int]:
    """The first and last line of a compound statement's own part."""
    lines, left = [getattr(node, "lineno", 0)], [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
    while left:
        if isinstance(part := left.pop(), list):
            left += part
        elif hasattr(part, "lineno"):
            lines += [part.lineno, part.end_lineno]
        elif isinstance(part, ast.AST):
            left += ast.iter_child_nodes(part)
    return min(filter(None, lines)), max(lines)


def _statements(node: ast.AST, lines: Sequence[bytes], parent: _Statement | None = None) -> Iterator[_Statement]:
    function = parent and (parent if isinstance(node, Def) else parent.function)
    label = f"{type(node).__name__} {node.name}" if isinstance(node, Def | ast.ClassDef) else type(node).__name__
    for block in _BLOCKS:
        siblings, path = list[_Statement](), (*(parent.path if parent else ()), f"{label}.{block}")
        for child in getattr(node, block, ()):
            if is_compound := hasattr(child, "body") or isinstance(child, ast.Match):
                first, last = _header(child)
            else:
                first, last = child.lineno, child.end_lineno
            siblings.append(
                _Statement(child, first, last, path, b"\n".join(lines[first - 1 : last]), parent, function, siblings)
            )
            yield siblings[-1]
            yield from _statements(child, lines, siblings[-1]) if is_compound else ()


def compare(path: str, old_text: bytes, new_text: bytes, *, holds_tests: bool) -> PythonEdit:
    old_tree, new_tree = parse(old_text), parse(new_text)
    if old_tree is None or new_tree is None or not compiles(new_tree):
        return PythonEdit(is_unreadable=True, reaches_users=True, on_import=True)
    old, new = (
        list(_statements(tree, re.split(b"\r?\n", text))) for tree, text in ((old_tree, old_text), (new_tree, new_text))
    )
    edit = PythonEdit()
    for was, now in _alike(old, new):
        was.twin, now.twin = now, was
        edit.mapping.update(zip(range(was.first, was.last + 1), range(now.first, now.last + 1), strict=True))
    _Judge(path, edit, old, new, holds_tests).judge()
    return edit


def _alike(old: list[_Statement], new: list[_Statement]) -> Iterator[tuple[_Statement, _Statement]]:
    a, b = ([(each.path, each.text) for each in side] for side in (old, new))
    same = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    yield from zip(old[:same], new[:same], strict=True)
    rest = zip(reversed(a[same:]), reversed(b[same:]), strict=False)
    end = next((n for n, (x, y) in enumerate(rest) if x != y), min(len(a), len(b)) - same)
    yield from zip(old[len(a) - end :], new[len(b) - end :], strict=True)
    for i, j, count in SequenceMatcher(
        None, a[same : len(a) - end], b[same : len(b) - end], False
    ).get_matching_blocks():
        yield from zip(old[same + i : same + i + count], new[same + j : same + j + count], strict=True)


def _words(statements: Iterable[_Statement]) -> set[str]:
    return {word.decode() for each in statements for word in re.findall(rb"\w+", each.text)}


def _names_bound(statement: _Statement) -> Iterator[str]:
    """With that of the class whose attribute it sets."""
    stored = (each for each in ast.walk(statement.node) if isinstance(each, ast.Name))
    yield from (each.id for each in stored if isinstance(each.ctx, ast.Store))
    if statement.parent and isinstance(statement.parent.node, ast.ClassDef):
        yield statement.parent.node.name


def _is_docstring(statement: _Statement) -> bool:
    node = statement.node
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _is_unseen(statement: _Statement) -> bool:
    node = statement.node
    constant = getattr(node, "value" if isinstance(node, ast.Expr) else "test", None)
    return (
        isinstance(node, _UNSEEN)
        or isinstance(constant, ast.Constant)
        or (isinstance(node, ast.AnnAssign) and not node.value)
    )


@define
class _Judge:
    path: str
    edit: PythonEdit
    old: list[_Statement]
    new: list[_Statement]
    holds_tests: bool

    def judge(self) -> None:
        gone, added = ([each for each in side if each.twin is None] for side in (self.old, self.new))
        pairs, was = {}, set(gone)
        for statement in (*gone, *added):
            is_old = statement in was
            if (function := statement.function) is None:
                self._on_import(statement, is_old)
            elif not (both := [self._namesakes(side, function) for side in (self.old, self.new)])[0]:
                continue
            elif _is_docstring(statement) and statement is statement.siblings[0] and statement.parent is function:
                self._docstring(function, both[0])
            else:
                pairs[function.identity] = both
                self._in_function(statement, is_old, both[0])
        for before, after in pairs.values():
            self._scope(before, after)

    def _namesakes(self, side: list[_Statement], wanted: _Statement) -> list[_Statement]:
        """Several, for a property or an overload."""
        return [
            each
            for each in side
            if each.path == wanted.path and each.identity == wanted.identity and type(each.node) is type(wanted.node)
        ]

    def _whole(self, functions: list[_Statement]) -> None:
        self.edit.lines.update(line for each in functions for line in each.body)

    def _in_function(self, statement: _Statement, is_old: bool, functions: list[_Statement]) -> None:
        anchor = statement if is_old else self._anchor(statement)
        if _is_unseen(statement) or (anchor and (_is_unseen(anchor) or anchor in functions)):
            self._whole(functions)
        elif anchor:
            self.edit.lines.update(range(anchor.first, anchor.last + 1))

    def _anchor(self, statement: _Statement) -> _Statement | None:
        """An old statement that everything ran which can reach this new one. `None` if another covers that."""
        at, parent = statement.siblings.index(statement), statement.parent
        before = next((each.twin for each in reversed(statement.siblings[:at]) if each.twin), None)
        after = next((each.twin for each in statement.siblings[at:] if each.twin), None)
        if neighbour := before or after:
            # Whatever gets here ran the old statement in this place, if there is one, and otherwise the neighbour.
            place = neighbour.siblings.index(neighbour) + 1 if before else 0
            there = neighbour.siblings[place : place + 1]
            return there[0] if there and (there[0].twin is None or not before) else neighbour
        assert parent is not None
        if parent.twin:
            there = [each for each in self.old if each.parent is parent.twin and each.path == statement.path]
            return there[0] if there else parent.twin
        return self._namesakes(self.old, parent)[0] if parent is statement.function else None

    def _scope(self, before: list[_Statement], after: list[_Statement]) -> None:
        """An edit can make a name local, or a function a generator, for lines that are the same."""

        def facts(functions: list[_Statement]) -> tuple[set[str], bool]:
            bodies = [(f.node, own_nodes(f.node.body)) for f in functions if isinstance(f.node, Def)]
            yields = any(isinstance(each, ast.Yield | ast.YieldFrom) for _, nodes in bodies for each in nodes)
            return {name for node, nodes in bodies for name in bound_names(node, nodes)}, yields

        (old_names, old_yields), (new_names, new_yields) = facts(before), facts(after)
        extent = {line for each in before for line in each.body}
        kept = (each for each in self.old if each.twin and each.first in extent)
        if old_yields != new_yields:
            self.edit.names.add(before[0].identity[-1])
        words = _words(kept) if old_names != new_names else set()
        if old_yields != new_yields or any(name in words or not name.isascii() for name in old_names ^ new_names):
            self._whole(before)

    def _docstring(self, function: _Statement, before: list[_Statement]) -> None:
        if function.function:
            self.edit.lines.update(line for each in before for line in range(each.first, each.last + 1))
        elif isinstance(function.node, Def) and not is_plainly_decorated(function.node) and not self._is_test(function):
            self.edit.reaches_users = True
            self.edit.names.add(function.identity[-1])
        else:
            self.edit.names.update(("__doc__", "getdoc", "doctest", function.identity[-1]))

    def _is_test(self, statement: _Statement) -> bool:
        return self.holds_tests and statement.identity[-1].lower().startswith("test")

    def _on_import(self, statement: _Statement, is_old: bool) -> None:
        node, edit, parent = statement.node, self.edit, statement.parent
        edit.on_import = True
        if (
            parent
            and isinstance(parent.node, ast.ClassDef)
            and not self._namesakes(self.new if is_old else self.old, parent)
        ):
            return
        if acts_on_others(node):
            edit.acts_on_others = True
        elif isinstance(node, Def | ast.ClassDef):
            self._definition(statement, node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, is_old, is_guarded=parent is not None)
        elif _is_docstring(statement):
            edit.names.update(("__doc__", "getdoc", "doctest"))
            edit.reaches_users |= parent is not None
        else:
            is_plain = isinstance(node, ast.Assign | ast.AnnAssign) and not (is_old or parent or has_effects(node))
            if isinstance(node, ast.Assign | ast.AnnAssign) and not self.holds_tests:
                edit.calls.update(last_name(each) for each in ast.walk(node) if isinstance(each, ast.Call))
            edit.reaches_users |= not (is_plain and self._is_unused(node))
            edit.names.update(_names_bound(statement) if not self.holds_tests else ())

    def _is_unused(self, node: ast.AST) -> bool:
        """Whether the names that a new statement binds are new to the file, and mean nothing to a runner."""
        bound = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        bound |= {
            (each.asname or each.name).partition(".")[0] for each in ast.walk(node) if isinstance(each, ast.alias)
        }
        words = _words(self.old)
        is_special = re.compile(r"(?i)__|\*|pytest|collect_|(?:setup|teardown)").match
        return not any(name in words or is_special(name) for name in bound)

    def _import(self, node: ast.Import | ast.ImportFrom, is_old: bool, *, is_guarded: bool) -> None:
        def bindings(side: list[_Statement]) -> set[tuple[str, str | None]]:
            nodes = (
                each.node
                for each in side
                if each.function is None and isinstance(each.node, ast.Import | ast.ImportFrom)
            )
            return {pair for each in nodes for pair in self._bindings(each)}

        changed = self._bindings(node) - bindings(self.new if is_old else self.old)
        aliases = [each for each in node.names if any(m.endswith(each.name) and a == each.asname for m, a in changed)]
        # With the same names the order may have changed, which matters too.
        inert = (changed or is_old) and not is_guarded and getattr(node, "module", "") != "__future__"
        if not inert or (is_old and changed) or not all(map(self._is_unused, aliases)):
            self.edit.reaches_users = True
        self.edit.names.update(each.asname or each.name for each in aliases if not self.holds_tests)

    def _bindings(self, node: ast.Import | ast.ImportFrom) -> set[tuple[str, str | None]]:
        return set(zip(imported_by([node], self.path), (each.asname for each in node.names), strict=True))

    def _definition(self, statement: _Statement, node: Def | ast.ClassDef) -> None:
        before, after = self._namesakes(self.old, statement), self._namesakes(self.new, statement)
        owner = statement.parent.node if statement.parent else None
        if isinstance(node, Def):
            self._whole(before)
        if self._is_test(statement) and "fixture" not in names_in(
            each for top in node.decorator_list for each in ast.walk(top)
        ):
            self.edit.tests.add(node.name)
            # A class's tests may have been inherited.
            self.edit.reaches_users |= isinstance(node, ast.ClassDef) and bool(before)
            self.edit.names.update([node.name, *([owner.name] if isinstance(owner, ast.ClassDef) else [])])
            return
        # A runner or a framework calls these by their names, and a base class may call any method.
        is_called_unseen = re.match(r"(?i)__|pytest_|set_?up|tear_?down|load_tests", node.name) or getattr(
            owner, "bases", None
        )
        is_subclass = isinstance(node, ast.ClassDef) and bool(before or node.bases or node.keywords)
        self.edit.calls.update(map(last_name, node.decorator_list) if not self.holds_tests else ())
        self.edit.reaches_users |= bool(has_effects(node) or is_called_unseen or is_subclass or not after)
        self.edit.names.add(node.name)
        self.edit.classes.update([owner.name] if isinstance(owner, ast.ClassDef) and not before else ())
