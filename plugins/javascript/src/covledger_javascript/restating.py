"""Whether two texts of a source differ only in comments, layout or types, and where each line has gone."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

from attrs import evolve

from covledger.api import Source
from covledger_verify_api import MOVED, Shape

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = frozenset(
    """interface_declaration type_alias_declaration function_signature method_signature abstract_method_signature
    index_signature type_annotation type_predicate_annotation asserts_annotation type_arguments type_parameters
    implements_clause""".split()  # noqa: SIM905
)
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_FUNCTIONS = re.compile("function|method|class")
# Runners, compilers and coverage tools read these, and mind where they stand among the other comments.
_DIRECTIVE = re.compile(
    r"@(?:jest|vitest|jsx|flow)|(?:istanbul|c8|v8|coverage) (?:ignore|disable|enable)|sourceMappingURL|/// *<"
)
# Any tag but JSDoc's may be some library's, as `@openapi` is.
_FOR_A_TOOL = re.compile(
    rb"(?<![\w.])@(?!(?:param|returns?|throws|example|see|link|deprecated|since|default|remarks|description|summary"
    rb"|template|typeParam|typedef|type|property|public|private|protected|internal|readonly|author|license|todo|group"
    rb"|category|module|file)\b)\w|__\w+__|webpack[A-Z]|GraphQL"
)
_Token = tuple[tuple[str, bytes | None], int | None]
"""What it is, and the line on which it begins if it is a leaf."""


def _is_type(node: "Node") -> bool:
    if node.type in ("import_statement", "export_statement"):
        declared = node.child_by_field_name("declaration")
        return declared.type in _TYPES if declared else node.children[1].type == "type"
    return node.type in _TYPES


def _type_names(root: "Node") -> set[bytes | None]:
    """Those of the file's top. An export of one is dropped only while the compiler knows it for a type."""
    names, left = set(), [each for each in root.children if _is_type(each)]
    while left:
        node = left.pop()
        if name := node.child_by_field_name("alias") or node.child_by_field_name("name"):
            names.add(name.text)
        elif node.type == "identifier":
            names.add(node.text)
        else:
            left += node.children
    return names


def _tokens(root: "Node", *, without_types: bool, prints_functions: bool) -> Iterator[_Token]:
    left = [(root, 0, False)]
    while left:
        node, depth, is_seen = left.pop()
        if node.type == "comment" and not (is_seen or _FOR_A_TOOL.search(node.text or b"")):
            continue
        if without_types and _is_type(node):
            continue
        if without_types and node.type in _CASTS:
            left.append((node.children[0], depth, is_seen))
        elif node.child_count or node is root:
            yield (f"{depth} {node.type}", None), None
            # Injectors read the names of parameters from a function's text.
            is_seen |= node.type == "formal_parameters" or (prints_functions and bool(_FUNCTIONS.search(node.type)))
            left += [(each, depth + 1, is_seen) for each in reversed(node.children)]
        else:
            yield (f"{depth} {node.type}", node.text), node.start_point.row + 1


def line_moves(old: Source, new: Source, *, without_types: bool, prints_functions: bool) -> dict[int, int] | None:
    """Old line -> new line, if the code is the same and each line of it is still one line."""
    roots = old.tree(), new.tree()
    if any(each.has_error for each in roots) or _DIRECTIVE.search(old.text + new.text):
        return None
    # A decorator may be handed the types.
    without_types &= not re.search(r"(?m)^\s*@\w|[(,]\s*@\w", old.text)
    without_types &= _type_names(roots[0]) <= _type_names(roots[1])
    moves: dict[int, int] = {}
    sides = (_tokens(each, without_types=without_types, prints_functions=prints_functions) for each in roots)
    for was, now in zip_longest(*sides):
        if was is None or now is None or was[0] != now[0]:
            return None
        if was[1] and now[1] and moves.setdefault(was[1], now[1]) != now[1]:
            return None
    return moves if len(set(moves.values())) == len(moves) else None


def moved(shape: Shape, moves: Mapping[int, int]) -> Shape | None:
    """`None` if it counts a line that holds no code."""
    try:
        return evolve(
            shape,
            id=MOVED,
            lines=tuple(moves[line] for line in shape.lines),
            regions=tuple((moves[first], start, moves[last], end) for first, start, last, end in shape.regions),
            branches=tuple((moves[line], key) for line, key in shape.branches),
            functions=tuple((name, moves[line], end and moves[end], key) for name, line, end, key in shape.functions),
        )
    except KeyError:
        return None
