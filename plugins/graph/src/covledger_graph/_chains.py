"""Expressions and types as chains: a root and steps, which the resolver follows across files.

Roots: `nNAME` a name at the file's top, `dKEY` a definition, `mSPEC` a module, `!` a built-in value, `?` unknown.
Steps: `.NAME` a member, `(` a call, `*` an instance, `^` the bases, `[` an element, `]` a list of, `}` a map to,
`w` what `with` gives, `~NAME` a member if there is one and otherwise a name at the top.

The tables hold the node types of every built-in grammar. Other grammars share many, and lose only precision.
"""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

Chain = tuple[str, ...]
UNKNOWN, BUILT_IN, NOTHING = ("?",), ("!",), ("0",)
_DEEPEST, _LONGEST = 24, 24


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEMBERS = words("""attribute member_expression selector_expression field_expression field_access scoped_identifier
    scoped_type_identifier qualified_identifier qualified_type nested_type_identifier member_type nested_identifier""")
_CALLS = {"call": "function", "call_expression": "function", "struct_expression": "name"}
_TYPED = words("""composite_literal object_creation_expression type_assertion_expression cast_expression
    type_cast_expression compound_literal_expression""")
_FIRST = words("""parenthesized_expression await await_expression non_null_expression try_expression generic_function
    template_function template_method satisfies_expression conditional_expression boolean_operator generic_type
    template_type expression_list""")
_LAST = words("unary_expression reference_expression pointer_expression named_expression")
_INDEXED = words("subscript subscript_expression index_expression array_access")
_LITERALS = words("""string concatenated_string template_string integer float number true false list dictionary set
    tuple array regex list_comprehension dictionary_comprehension set_comprehension generator_expression string_literal
    interpreted_string_literal raw_string_literal array_expression comparison_operator predefined_type primitive_type
    integral_type boolean_type void_type floating_point_type""")
_NULLS = words("none null undefined nil null_literal nullptr")
_SELF = words("this self super crate")
_WRAPPED = words("""type type_annotation pointer_type reference_type parenthesized_type type_descriptor dynamic_type
    abstract_type readonly_type struct_specifier""")
_GENERIC = words("generic_type subscript template_type")
_TRANSPARENT = words("""Optional Final ClassVar Annotated Box Rc Arc Option Result Promise Awaitable Readonly Partial
    Required unique_ptr shared_ptr""")
_LISTS = words("""list List Sequence MutableSequence Iterable Iterator Generator Collection set Set frozenset deque Vec
    Array ReadonlyArray ArrayList vector tuple Tuple AsyncIterator""")
_MAPS = words("dict Dict Mapping MutableMapping defaultdict Map HashMap BTreeMap Record map unordered_map")
_VAGUE = words("Any any object Object unknown auto var")
_DOTTED = re.compile(r"""["']([\w.]+)(?:\[.*\])?(?: \| None)?["']""")


def text(node: Node) -> str:
    """Without tabs, which join a stored chain."""
    return (node.text or b"")[:200].decode(errors="replace").replace("\t", " ")


def _is_name(node: Node) -> bool:
    return node.type.endswith("identifier") or node.type in _SELF


def last_name(node: Node) -> str:
    """`c` of `a.b.c<T>`."""
    for _ in range(_DEEPEST):
        if not (inner := node.named_children):
            break
        node = inner[0] if node.type in _FIRST or node.type in _GENERIC else inner[-1]
    return text(node)


def type_names(node: Node) -> Iterator[Node]:
    """Each name in a type."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.type in _MEMBERS or node.type in ("identifier", "type_identifier", "string"):
            yield node
        else:
            waiting += node.named_children


class Reader:
    def __init__(self, look_up: Callable[[str, int, int], Chain]) -> None:
        self._look_up = look_up
        """(name, byte offset, depth)"""

    def value(self, node: Node | None, depth: int = 0) -> Chain:
        if node is None or depth > _DEEPEST:
            return UNKNOWN
        chain = self._value(node, depth + 1)
        return chain if len(chain) <= _LONGEST else ("?", chain[-1])

    def _value(self, node: Node, depth: int) -> Chain:
        kind = node.type
        if kind == "identifier":
            return self._look_up(text(node), node.start_byte, depth)
        if kind in _LITERALS or kind in _NULLS:
            return BUILT_IN if kind in _LITERALS else NOTHING
        if not (inner := node.named_children):
            return self._look_up(text(node), node.start_byte, depth) if _is_name(node) else UNKNOWN
        if kind in _MEMBERS:
            chain = self.value(inner[0], depth)
            while len(inner) > 1:  # C++ nests to the right.
                nested = inner[-1].named_children if inner[-1].type == "qualified_identifier" else []
                chain, inner = (*chain, "." + last_name(nested[0] if nested else inner[-1])), nested
            return chain
        if kind in _CALLS:
            called = self.value(node.child_by_field_name(_CALLS[kind]), depth)
            if called[-1] == ".cast" and called[0] == "mtyping" and inner[-1].named_children:
                return self.instance(inner[-1].named_children[0], depth)
            return called if called[-1] == "^" else (*called, "(")
        if kind == "method_invocation":
            return (*self.member(node.child_by_field_name("object"), node.child_by_field_name("name"), depth), "(")
        if kind in _TYPED or kind == "new_expression":
            return self.instance(node.child_by_field_name("type") or inner[0], depth)
        if kind == "as_expression":
            return self.instance(inner[-1], depth)
        if kind in _INDEXED:
            return self.value(inner[0], depth) + (() if inner[-1].type == "slice" else ("[",))
        return self.value(inner[0] if kind in _FIRST else inner[-1] if kind in _LAST else None, depth)

    def member(self, receiver: Node | None, name: Node | None, depth: int = 0) -> Chain:
        if receiver is None or name is None:
            return self.value(name, depth)
        return (*self.value(receiver, depth), "." + text(name))

    def named(self, node: Node, depth: int = 0) -> Chain:
        """A class by its name, which may be quoted or have type arguments."""
        if node.type == "string":
            if not (found := _DOTTED.fullmatch(text(node))):
                return UNKNOWN
            first, *rest = found[1].split(".")
            return (*self._look_up(first, node.start_byte, depth), *("." + each for each in rest))
        return self.value(node.named_children[0] if node.type in _GENERIC else node, depth)

    def instance(self, node: Node, depth: int = 0) -> Chain:
        """A value of that type."""
        kind, inner, depth = node.type, node.named_children, depth + 1
        if depth > _DEEPEST:
            return UNKNOWN
        if kind in _WRAPPED and inner:
            return self.instance(inner[-1], depth)
        if kind in ("union_type", "binary_operator"):
            return self._either(inner, depth)
        if kind in ("array_type", "slice_type", "map_type") and inner:
            element = node.child_by_field_name("element") or node.child_by_field_name("value") or inner[0]
            return (*self.instance(element, depth), "}" if kind == "map_type" else "]")
        if kind == "qualified_identifier" and inner and inner[-1].type in _GENERIC:
            return self.instance(inner[-1], depth)
        name = last_name(node)
        if (
            kind in _GENERIC
            and len(inner) > 1
            and (given := inner[1:] if kind == "subscript" else inner[1].named_children)
        ):
            if name in _TRANSPARENT or name == "Union":
                return self._either(given if name == "Union" else given[:1], depth)
            if name in ("type", "Type"):
                return chain[:-1] if (chain := self.instance(given[0], depth))[-1] == "*" else UNKNOWN
            if name in _LISTS or name in _MAPS:
                return (*self.instance(given[-(name in _MAPS)], depth), "}" if name in _MAPS else "]")
        if name in _VAGUE or name in _NULLS or name == "None":
            return UNKNOWN if name in _VAGUE else NOTHING
        if name in ("Self", "this"):
            return (*self._look_up("Self", node.start_byte, depth), "*")
        return chain if (chain := self.named(node, depth)) in (UNKNOWN, BUILT_IN) else (*chain, "*")

    def _either(self, nodes: list[Node], depth: int) -> Chain:
        chains = {self.instance(each, depth) for each in nodes} - {NOTHING}
        return chains.pop() if len(chains) == 1 else UNKNOWN
