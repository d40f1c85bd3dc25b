"""Expressions and types as chains: a root and steps, which the resolver follows across files.

Roots: `nNAME` a name at the file's top, `dKEY` a definition, `mSPEC` a module, `pKEY` a parameter,
`cN` a list or map that is written out, `!` a built-in value, `?` unknown.
Steps: `.NAME` a member, `(` a call, `*` an instance, `^` the bases, `]` a list of, `}` a map to, `w` what `with` gives,
`[` an element, perhaps with its key, index or slice, `@` the same by unpacking, `e` what iteration gives,
`~NAME` a member if there is one and otherwise a name at the top.
"""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from covledger_graph_api.semantics import text

from .._conventions import Dialect
from .._records import name_key

Chain = tuple[str, ...]
UNKNOWN, BUILT_IN, NOTHING = ("?",), ("!",), ("0",)
_DEEPEST, _LONGEST, _MOST_ELEMENTS = 24, 24, 200
_DOTTED = re.compile(r"""["']([\w.]+)(?:\[.*\])?(?: \| None)?["']""")


def parts_of(node: Node) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra]


def is_spread(node: Node) -> bool:
    return (node.text or b"")[:3].startswith((b"*", b"..."))


class Reader:
    def __init__(self, dialect: Dialect, look_up: Callable[[str, int, int], Chain]) -> None:
        self._nodes, self._names, self._look_up = dialect.nodes, dialect.names, look_up
        """(name, byte offset, depth)"""
        self._numbers: dict[int, int] = {}
        self.containers: dict[int, list[str]] = {}
        """By its number: its kind, its length, and each element's place and chain."""

    def last_name(self, node: Node) -> str:
        """`c` of `a.b.c<T>`."""
        for _ in range(_DEEPEST):
            if not (inner := node.named_children):
                break
            node = inner[0] if node.type in self._nodes["first"] or node.type in self._nodes["generic"] else inner[-1]
        return text(node)

    def type_names(self, node: Node) -> Iterator[Node]:
        """Each name in a type."""
        waiting = [node]
        while waiting:
            node = waiting.pop()
            if node.type in self._nodes["member"] or node.type in ("identifier", "type_identifier", "string"):
                yield node
            else:
                waiting += node.named_children

    def value(self, node: Node | None, depth: int = 0) -> Chain:
        if node is None or depth > _DEEPEST:
            return UNKNOWN
        chain = self._value(node, depth + 1)
        return chain if len(chain) <= _LONGEST else ("?", chain[-1])

    def _value(self, node: Node, depth: int) -> Chain:
        kind, nodes = node.type, self._nodes
        if kind == "identifier":
            return self._look_up(text(node), node.start_byte, depth)
        if kind in nodes["literal"]:
            return BUILT_IN
        if kind in nodes["null"]:
            return NOTHING
        if not (inner := node.named_children):
            if kind in nodes["sequence"] or kind in nodes["mapping"]:
                return BUILT_IN
            is_name = kind.endswith("identifier") or kind in nodes["own"]
            return self._look_up(text(node), node.start_byte, depth) if is_name else UNKNOWN
        if kind in nodes["member"]:
            chain = self.value(inner[0], depth)
            while len(inner) > 1:
                nested = inner[-1].named_children if inner[-1].type in nodes["nested"] else []
                chain, inner = (*chain, "." + self.last_name(nested[0] if nested else inner[-1])), nested
            return chain
        if kind in nodes["call"]:
            called = self.value(node.child_by_field_name("function") or node.child_by_field_name("name"), depth)
            is_cast = called[0][0] == "m" and called[0][1:] + called[-1] in self._names["cast"]
            allocates = len(called) == 1 and called[0][0] == "n" and called[0][1:] in self._names["allocator"]
            if (is_cast or allocates) and inner[-1].named_children:
                return self.instance(inner[-1].named_children[0], depth)
            return called if called[-1] == "^" else (*called, "(")
        if kind in nodes["method_call"]:
            return (*self.member(node.child_by_field_name("object"), node.child_by_field_name("name"), depth), "(")
        if kind in nodes["typed"]:
            return self.instance(node.child_by_field_name("type") or inner[0], depth)
        if kind in nodes["cast"]:
            return self.instance(inner[-1], depth)
        if kind in nodes["indexed"]:
            return self._indexed(node, inner, depth)
        if kind in nodes["sequence"] or kind in nodes["mapping"]:
            return self._container(node, depth)
        if kind in nodes["first"]:
            return self.value(inner[0], depth)
        return self.value(inner[-1], depth) if kind in nodes["last"] else UNKNOWN

    def _indexed(self, node: Node, inner: list[Node], depth: int) -> Chain:
        # What was just stored there is bound to the very same words.
        if (stored := self._look_up(text(node), node.start_byte, depth)) != UNKNOWN:
            return stored
        if inner[-1].type not in self._nodes["slice"]:
            return (*self.value(inner[0], depth), "[" + self._place(inner[-1]))
        is_fixed = re.fullmatch(r"(?:-?\d{1,4})?:(?:-?\d{1,4})?", bounds := text(inner[-1]), re.ASCII)
        return self.value(inner[0], depth) + (("[" + bounds,) if is_fixed else ())

    def _place(self, node: Node) -> str:
        """Empty unless it is a constant."""
        if re.fullmatch(r"-?\d{1,9}", written := text(node), re.ASCII):
            return written
        return name_key(written.strip("\"'")) if node.type in self._nodes["constant"] else ""

    def _container(self, node: Node, depth: int) -> Chain:
        parts, is_map = parts_of(node), node.type in self._nodes["mapping"]
        counted = next((at for at, each in enumerate(parts) if is_spread(each)), len(parts))
        elements = []
        for at, part in enumerate(parts[:_MOST_ELEMENTS]):
            key, value = part.child_by_field_name("key"), part.child_by_field_name("value")
            if is_map:
                place, chain = self._place(key or part), self.value(value if key else part, depth)
            else:
                place, chain = str(at) if at < counted else "", self.value(part, depth)
            if chain[0][0] in "ndmcp":
                elements.append("\t".join((place or "?", *chain)))
        if not elements:
            return BUILT_IN
        length = "" if is_map or counted < len(parts) else str(counted)
        number = self._numbers.setdefault(node.id, len(self._numbers))
        self.containers[number] = ["map" if is_map else "list", length, *elements]
        return (f"c{number}",)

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
        return self.value(node.named_children[0] if node.type in self._nodes["generic"] else node, depth)

    def instance(self, node: Node, depth: int = 0) -> Chain:
        """A value of that type."""
        kind, inner, depth = node.type, node.named_children, depth + 1
        if depth > _DEEPEST:
            return UNKNOWN
        nodes, names = self._nodes, self._names
        if kind in nodes["wrapped"] and inner:
            return self.instance(inner[-1], depth)
        if kind in nodes["union"]:
            return self._either(inner, depth)
        if (kind in nodes["list"] or kind in nodes["map"]) and inner:
            element = node.child_by_field_name("element") or node.child_by_field_name("value") or inner[0]
            return (*self.instance(element, depth), "}" if kind in nodes["map"] else "]")
        if kind in nodes["nested"] and inner and inner[-1].type in nodes["generic"]:
            return self.instance(inner[-1], depth)
        name, is_generic = self.last_name(node), kind in nodes["generic"] and len(inner) > 1
        if is_generic and (given := inner[1:] if kind in nodes["indexed"] else inner[1].named_children):
            if name in names["transparent"]:
                return self._either(given[:1], depth)
            if name in names["union"]:
                return self._either(given, depth)
            if name in names["class_of"]:
                return chain[:-1] if (chain := self.instance(given[0], depth))[-1] == "*" else UNKNOWN
            if name in names["map"]:
                return (*self.instance(given[-1], depth), "}")
            if name in names["list"]:
                return (*self.instance(given[0], depth), "]")
        if name in names["vague"]:
            return UNKNOWN
        if name in names["null"] or name in nodes["null"]:
            return NOTHING
        if name in ("Self", "this"):
            return (*self._look_up("Self", node.start_byte, depth), "*")
        return chain if (chain := self.named(node, depth)) in (UNKNOWN, BUILT_IN) else (*chain, "*")

    def _either(self, nodes: list[Node], depth: int) -> Chain:
        chains = {self.instance(each, depth) for each in nodes} - {NOTHING}
        return chains.pop() if len(chains) == 1 else UNKNOWN
