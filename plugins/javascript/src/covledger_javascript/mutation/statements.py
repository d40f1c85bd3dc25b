"""Which statements of JavaScript and TypeScript are worth breaking, and how."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from covledger.api import Source
from covledger_mutation_api import Breakable, arid
from covledger_mutation_api.breaker import Breaker, own_lines, text_of
from covledger_verify_api import parts_of

from .expressions import FUNCTIONS, SPELLING, bare, callee_of, is_arid_value, is_static
from .uses import only_feeds_reports

_BLOCKS = frozenset(["statement_block", "class_body"])
_WITHOUT_CODE = ("enum_declaration", "ambient_declaration", "interface_declaration", "type_alias_declaration")
_HEADS = ("if_statement", "while_statement", "do_statement", "for_statement", "for_in_statement")
_LOOPS = _HEADS[1:]
_FIELDS = ("variable_declarator", "public_field_definition", "field_definition")
_MARKUP = ("jsx_element", "jsx_self_closing_element")
_ARID_CONDITION = re.compile(r"NODE_ENV|__DEV__|import\.meta\.(?:env|vitest|hot|main)|require\.main|process\.platform")
_ARID_TARGET = re.compile(r"^(?:module\.)?exports\b|\.(?:displayName|stack)$|^this\.name$")
_ARID_FUNCTION = re.compile(r"inspect|toStringTag")
_JUMP = re.compile(r"\b(?:return|continue|break)\b")
# As in a look-up of what has been computed before.
_REMEMBERS = re.compile(r"if \(!?([\w.#]+)\.has\((\w+)\)\)[\s{]*(?:return )?\1\.[gs]et\(\2")
_BLANKS = ("null", "undefined", '""', "''", "[]", "{}")


def find_breakable(source: Source) -> Iterator[Breakable]:
    root = source.tree()
    return iter(()) if root.has_error else _within(root, None)


def _within(node: Node, function: str | None) -> Iterator[Breakable]:
    """Of the node and all that it holds. A chain of calls or sums is too deep to recurse into."""
    left = [(node, function)]
    while left:
        each, function = left.pop()
        if each.type in _WITHOUT_CODE:
            continue
        if each.type in FUNCTIONS:
            function = _name_of(each) or function
            if _ARID_FUNCTION.search(function or "") and "[" in (function or ""):
                continue
        if each.type in _HEADS:
            yield from _compound(each, function)
        else:
            yield from _simple(each, function)
            left += ((part, function) for part in reversed(each.named_children))


def _name_of(function: Node) -> str | None:
    holder = function if function.child_by_field_name("name") else function.parent
    name = holder and (holder.child_by_field_name("name") or holder.child_by_field_name("key"))
    return text_of(name) or None


def _compound(node: Node, function: str | None) -> Iterator[Breakable]:
    part = node.child_by_field_name("right" if node.type == "for_in_statement" else "condition")
    if "import.meta.vitest" in text_of(part):
        return
    bodies = [each for name in ("body", "consequence", "alternative") if (each := node.child_by_field_name(name))]
    inner = [found for each in bodies for found in _within(each, function)]
    # A head is worth no more than what it leads to.
    if part and inner:
        is_minor = all(each.is_minor for each in inner) and not _JUMP.search(text_of(node))
        yield from _head(node, part, function, is_minor=is_minor)
    for each in node.named_children:
        yield from _within(each, function) if each not in bodies else ()
    yield from inner


def _head(node: Node, part: Node, function: str | None, *, is_minor: bool) -> Iterator[Breakable]:
    if part.type in ("parenthesized_expression", "expression_statement"):
        part = parts_of(part)[0]
    text, breaker = text_of(part), Breaker(SPELLING)
    if part.type in ("empty_statement", "true") or arid.is_tuning(text) or _ARID_CONDITION.search(text):
        return
    if node.type == "for_in_statement":
        breaker.remove(part, "[]")
        breaker.inside(part)
    else:
        breaker.condition(part, may_be_true=node.type == "if_statement")
    first = part if node.type == "do_statement" else node
    lines = tuple(range(first.start_point[0] + 1, part.end_point[0] + 2))
    yield from breaker.breakable(lines, function, is_minor=is_minor or bool(_REMEMBERS.match(text_of(node))))


def _simple(node: Node, function: str | None) -> Iterator[Breakable]:
    breaker, parts, is_minor = Breaker(SPELLING), parts_of(node), False
    match node.type:
        case "return_statement" if parts and text_of(parts[0]) != "undefined":
            _returned(breaker, parts[0])
        case "arrow_function" if parts[-1].type != "statement_block" and parts[-1].type not in FUNCTIONS:
            _returned(breaker, parts[-1])
            node = parts[-1]
        case "return_statement" | "continue_statement" if not _is_last(node):
            breaker.remove(node, ";", is_statement=True)
            # What follows may well come to the same, only more slowly.
            is_minor = True
        case "break_statement" if node.parent and node.parent.type != "switch_default":
            breaker.remove(node, ";", is_statement=True)
            is_minor = True
        case "throw_statement":
            breaker.remove(node, ";", is_statement=True)
        case kind if kind in _FIELDS and (value := node.child_by_field_name("value")):
            return _assignment(node, text_of(node.child_by_field_name("name") or parts[0]), value, function)
        case "expression_statement" if parts[0].type in ("assignment_expression", "augmented_assignment_expression"):
            return _assignment(node, text_of(parts_of(parts[0])[0]), parts_of(parts[0])[-1], function)
        case "expression_statement" if parts[0].type == "yield_expression":
            for value in parts_of(parts[0]):
                breaker.value(value, is_returned=True)
        case "expression_statement" if parts[0].type == "update_expression" and only_feeds_reports(
            text_of(parts_of(parts[0])[0]), node
        ):
            return iter(())
        case "expression_statement" if _has_effect(parts[0]):
            breaker.remove(parts[0], "void 0")
            breaker.inside(parts[0])
            is_minor = arid.is_tidying(callee_of(parts[0]))
        case _:
            return iter(())
    return breaker.breakable(own_lines(node, _BLOCKS), function, is_minor=is_minor)


def _returned(breaker: Breaker, value: Node) -> None:
    callee = callee_of(value)
    if bare(value).type in _MARKUP:
        breaker.remove(value, "null")
        breaker.inside(value)
    elif not (bare(value).type in FUNCTIONS or is_static(value) or _is_arid_call(callee)):
        breaker.value(value, is_returned=True, is_call=bool(callee) or "assignment" in bare(value).type)


def _is_arid_call(callee: str) -> bool:
    return arid.is_tuning(callee) or (arid.is_reporting(callee) and not callee.startswith("Math."))


def _has_effect(expression: Node) -> bool:
    if expression.type in ("string", "identifier", "member_expression", "internal_module") or is_static(expression):
        return False
    if expression.type == "binary_expression":
        return _has_effect(parts_of(expression)[-1])
    callee = callee_of(expression)
    is_idle_wait = expression.type == "await_expression" and (not callee or "setTimeout" in text_of(expression))
    return not (callee == "super" or is_idle_wait or _is_arid_call(callee or text_of(expression)))


def _is_last(node: Node) -> bool:
    """Whether nothing would follow it anyway, in its function or its loop's turn."""
    ends = FUNCTIONS if node.type == "return_statement" else _LOOPS
    while (parent := node.parent) and parent.type not in ends:
        is_followed = parent.type in ("statement_block", "switch_body") and parts_of(parent)[-1] != node
        if parent.type in _LOOPS or is_followed:
            return False
        node = parent
    return True


def _assignment(node: Node, target: str, value: Node, function: str | None) -> Iterator[Breakable]:
    if bare(value).type in (*FUNCTIONS, "class") or is_static(bare(value)) or _ARID_TARGET.search(target):
        return
    if is_arid_value(target, value) or _is_arid_call(callee_of(value)) or only_feeds_reports(target, node):
        return
    breaker = Breaker(SPELLING)
    breaker.value(value)
    is_minor = text_of(bare(value)) in _BLANKS and arid.is_mere_reset(target, function)
    is_minor = is_minor or (not function and arid.is_label(target, text_of(value)))
    yield from breaker.breakable(own_lines(node, _BLOCKS), function, is_minor=is_minor)
