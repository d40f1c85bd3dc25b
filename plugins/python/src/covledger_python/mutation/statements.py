"""Which of Python's statements are worth breaking, and how."""

import re
from collections.abc import Iterator

from attrs import evolve, frozen
from tree_sitter import Node

from covledger.api import Source
from covledger_mutation_api import Breakable, arid
from covledger_mutation_api.breaker import Breaker, own_lines, text_of
from covledger_verify_api import parts_of

from .expressions import SPELLING, callee_of, is_arid_value
from .uses import only_feeds_reports

_ARID_FUNCTIONS = ("__repr__", "__del__", "__hash__", "__rich_repr__", "__dir__")
_ARID_CONDITION = re.compile(r"\b(?:TYPE_CHECKING|__name__|__debug__|version_info|sys\.platform|os\.name)\b")
_TYPES = re.compile(
    r"(?:\w+\.)?(?:(?:TypeVar|ParamSpec|TypeVarTuple|NewType|TypedDict|TypeAliasType)\(|(?:Union|Optional|Literal"
    r"|Callable|Annotated|Tuple|List|Dict|Type|Mapping|Sequence|Iterable|tuple|list|dict|type|set)\[)"
    r"|[\w.]+(?:\[.*\])?(?: \| [\w.]+(?:\[.*\])?)+$"
)
_JUMP = re.compile(r"\b(?:return|continue|break)\b")
_TYPE_NAME = re.compile(r"_?[A-Z][a-z]\w*")
_BLANKS = ("None", '""', "''", "[]", "{}", "()", "set()")
# As in a look-up of what has been computed before.
_REMEMBERS = re.compile(r"(?:el)?if (\w+) (?:not )?in ([\w.]+):\s*(?:return )?\2\[\1\]")
_CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause", "case_clause")
_NO_BLOCKS = frozenset[str]()


@frozen
class _Scope:
    function: str | None = None
    owner: str = ""
    """The names of the classes and functions around it, each with a dot."""
    is_enum: bool = False

    def plain(self, code: str) -> str:
        """In a class that is a cache, what it keeps is no tuning."""
        return re.sub("(?i)cache", "", code) if "Cache" in self.owner else code


def find_breakable(source: Source) -> Iterator[Breakable]:
    root = source.tree()
    return iter(()) if root.has_error else _block(root, _Scope())


def _block(block: Node, scope: _Scope) -> Iterator[Breakable]:
    for statement in parts_of(block):
        yield from _statement(statement, scope)


def _statement(node: Node, scope: _Scope) -> Iterator[Breakable]:
    if node.type == "decorated_definition":
        yield from _statement(node.children[-1], scope)
    elif node.type in ("function_definition", "class_definition"):
        yield from _definition(node, scope)
    elif any(each.type == "block" for each in node.children):
        inner = [found for each in node.children for found in _part(each, scope)]
        # A head is worth no more than what it leads to.
        if inner and not _guards_import(node):
            is_minor = all(each.is_minor for each in inner) and not _JUMP.search(text_of(node))
            yield from _head(node, scope, is_minor=is_minor)
        yield from inner
    else:
        yield from _simple(node, scope)


def _part(node: Node, scope: _Scope) -> Iterator[Breakable]:
    if node.type == "block":
        yield from _block(node, scope)
    elif node.type in _CLAUSES:
        yield from _statement(node, scope)


def _guards_import(node: Node) -> bool:
    return bool(_ARID_CONDITION.search(text_of(node.child_by_field_name("condition"))))


def _definition(node: Node, scope: _Scope) -> Iterator[Breakable]:
    name, body = text_of(node.child_by_field_name("name")), node.child_by_field_name("body")
    if name in _ARID_FUNCTIONS or body is None:
        return
    inner = _Scope(scope.owner + name, f"{scope.owner}{name}.")
    if node.type == "class_definition":
        inner = evolve(
            inner, function=scope.function, is_enum="Enum" in text_of(node.child_by_field_name("superclasses"))
        )
    for parameter in parts_of(node.child_by_field_name("parameters")):
        value = parameter.child_by_field_name("value")
        is_literal = value is not None and SPELLING.literals.get(value.type) in ("number", "bool", "text")
        if value and is_literal and not is_arid_value(text_of(parameter.child_by_field_name("name")), value):
            breaker = Breaker(SPELLING)
            breaker.value(value, is_returned=True)
            yield from breaker.breakable(own_lines(parameter, _NO_BLOCKS), inner.function, (name,), is_minor=True)
    yield from _block(body, inner)


def _head(node: Node, scope: _Scope, *, is_minor: bool) -> Iterator[Breakable]:
    breaker = Breaker(SPELLING)
    part = node.child_by_field_name("right" if node.type == "for_statement" else "condition")
    if part is None or arid.is_tuning(scope.plain(text_of(part))) or text_of(part) in ("True", "1"):
        return
    if node.type == "for_statement":
        breaker.remove(part, "()")
        breaker.inside(part)
    else:
        breaker.condition(part, may_be_true=node.type != "while_statement")
    lines = tuple(range(node.start_point[0] + 1, part.end_point[0] + 2))
    yield from breaker.breakable(lines, scope.function, is_minor=is_minor or bool(_REMEMBERS.match(text_of(node))))


def _simple(node: Node, scope: _Scope) -> Iterator[Breakable]:
    breaker, parts, is_minor, names = Breaker(SPELLING), parts_of(node), False, ()
    match node.type:
        case "return_statement" if parts and parts[0].type != "none":
            if text_of(parts[0]) != "NotImplemented":
                breaker.value(parts[0], is_returned=True, is_call=bool(callee_of(parts[0])))
        case "return_statement" | "continue_statement" if not _is_last(node):
            breaker.remove(node, "pass", is_statement=True)
            # What follows may well come to the same, only more slowly.
            is_minor = True
        case "raise_statement" if "NotImplementedError" not in text_of(node):
            breaker.remove(node, "pass", is_statement=True)
        case "break_statement" | "delete_statement" if not arid.is_tuning(scope.plain(text_of(node))):
            breaker.remove(node, "pass", is_statement=True)
            is_minor = node.type == "break_statement" or parts[0].type != "subscript"
        case "expression_statement" if parts[0].type in ("assignment", "augmented_assignment"):
            return _assignment(node, parts[0], scope)
        case "expression_statement" if parts[0].type == "yield":
            for value in parts_of(parts[0]):
                if parts[0].children[1].type == "from":
                    breaker.remove(value, "()")
                else:
                    breaker.value(value, is_returned=True)
        case "expression_statement" if callee := callee_of(parts[0]):
            if not (arid.is_reporting(callee) or arid.is_tuning(scope.plain(callee))):
                breaker.remove(parts[0], "None")
                breaker.inside(parts[0])
                is_minor = arid.is_tidying(callee) or callee.startswith("super().__") or _hands_over(parts[0])
    return breaker.breakable(own_lines(node, _NO_BLOCKS), scope.function, names, is_minor=is_minor)


def _hands_over(call: Node) -> bool:
    """Whether it only gives another greenlet its turn, as `sleep(0)` gives a task."""
    if not text_of(call).endswith(".switch()"):
        return False
    while call.parent:
        call = call.parent
    return "greenlet" in text_of(call)


def _is_last(node: Node) -> bool:
    """Whether nothing would follow it anyway, in its function or its loop's turn."""
    ends = ("function_definition",) if node.type == "return_statement" else ("for_statement", "while_statement")
    while (parent := node.parent) and parent.type not in ends:
        if parent.type in ("for_statement", "while_statement") or (
            parent.type == "block" and parts_of(parent)[-1] != node
        ):
            return False
        node = parent
    return True


def _assignment(statement: Node, assignment: Node, scope: _Scope) -> Iterator[Breakable]:
    target, value = text_of(assignment.child_by_field_name("left")), assignment.child_by_field_name("right")
    while value and value.type == "assignment":
        value = value.child_by_field_name("right")
    if value is None or value.type in ("yield", "ellipsis") or is_arid_value(scope.plain(target), value):
        return
    if re.fullmatch(r"__\w+__|_", target) or "TypeAlias" in text_of(assignment.child_by_field_name("type")):
        return
    if (_TYPE_NAME.fullmatch(target) and _TYPES.match(text_of(value))) or only_feeds_reports(target, statement):
        return
    if "getLogger" in (callee := callee_of(value)) or "TypeVar" in callee or arid.is_tuning(scope.plain(callee)):
        return
    breaker = Breaker(SPELLING)
    breaker.value(value)
    is_minor = text_of(value) in _BLANKS and arid.is_mere_reset(target, scope.function)
    is_minor = is_minor or (not scope.function and (scope.is_enum or arid.is_label(target, text_of(value))))
    names = tuple(re.findall(r"\w+$", target))
    yield from breaker.breakable(own_lines(statement, _NO_BLOCKS), scope.function, names, is_minor=is_minor)
