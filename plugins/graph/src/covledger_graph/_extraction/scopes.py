"""One file's scopes, and what each name is bound to."""

from bisect import bisect_right
from collections.abc import Callable

from attrs import Factory, define
from tree_sitter import Node

from .._conventions import Dialect
from .._records import CLASSES
from .chains import NOTHING, UNKNOWN, Chain, Reader


@define(eq=False)
class Binding:
    at: int
    read: Callable[[int], Chain]
    """Given the depth so far."""
    declared: bool = False
    is_certain: bool = False
    """It is a statement of the file's own, under no condition."""
    chain: Chain | None = None

    def get(self, depth: int = 0) -> Chain:
        if self.chain is None:
            self.chain = UNKNOWN  # For `a = b; b = a`.
            self.chain = self.read(depth)
        return self.chain


def fixed(at: int, *chain: str) -> Binding:
    return Binding(at, lambda _: chain)


@define(eq=False)
class Scope:
    node: Node
    kind: str
    """Empty for one that is no node, such as a lambda."""
    parent: "Scope | None" = None
    key: str = ""
    """Its own, or that of the nearest definition around it."""
    prefix: str = ""
    """Of its members' keys."""
    type: Chain | None = None
    """The class whose members it defines."""
    owner: "Scope | None" = None
    """The scope of the class that `this` means."""
    names: dict[str, list[Binding]] = Factory(dict)

    @property
    def shared(self) -> bool:
        """Whether its names can be reached from outside."""
        return self.parent is None or self.type is not None or self.kind == "module"

    def bind(self, name: str, binding: Binding) -> None:
        self.names.setdefault(name, []).append(binding)


class Scopes:
    def __init__(self, root: Node, dialect: Dialect) -> None:
        self.top = Scope(root, "file")
        self.all, self.reader = [self.top], Reader(dialect, self.look_up)
        self._semantics = dialect.semantics
        self._open, self._starts, self._inside = [self.top], [0], [self.top]

    def enter(self, node: Node, kind: str) -> Scope:
        """In the order of the text, outer ones first."""
        self.close(node.start_byte)
        around = self._open[-1]
        scope = Scope(node, kind, around, around.key, around.prefix, None, around.owner)
        for each in self.all, self._open, self._inside:
            each.append(scope)
        self._starts.append(node.start_byte)
        return scope

    def close(self, at: int) -> None:
        while len(self._open) > 1 and self._open[-1].node.end_byte <= at:
            self._starts.append(self._open.pop().node.end_byte)
            self._inside.append(self._open[-1])

    def at(self, offset: int) -> Scope:
        return self._inside[bisect_right(self._starts, offset) - 1]

    def look_up(self, name: str, at: int, depth: int) -> Chain:
        scope = start = self.at(at)
        if name.endswith("]"):
            return self._choose(start.names.get(name, []), at, depth, True) or UNKNOWN
        if start.owner and (own := start.owner.type):
            if name in self._semantics.own_object:
                return (*own, "*")
            if name == "Self":
                return own
            if name == "super" and name not in self._semantics.own_modules:
                return (*own, "^")
        if name in self._semantics.own_modules:
            return self.module(name, start)
        implicit = self._semantics.has_implicit_this
        while scope.parent:
            visible = scope.kind not in CLASSES and scope.type is None
            if (bound := scope.names.get(name)) and (visible or implicit or scope is start):
                if scope.shared and implicit:
                    return (*(scope.type or ("d" + scope.key,)), "*", "." + name)
                if (chain := self._choose(bound, at, depth, scope is start)) is not None:
                    return chain
            scope = scope.parent
        if implicit and start.owner and start.owner.type:
            return (*start.owner.type, "~" + name)
        return (self._reassigned(name, at, depth) if start is self.top else None) or ("n" + name,)

    def _reassigned(self, name: str, at: int, depth: int) -> Chain | None:
        """The file's own statements run in order, so they see a name's latest value and not all of them."""
        if len(bound := self.top.names.get(name, [])) < 2:
            return None
        latest = max((each for each in bound[:200] if each.at <= at), key=lambda each: each.at, default=None)
        return (
            chain if latest and latest.is_certain and (chain := latest.get(depth)) not in (NOTHING, UNKNOWN) else None
        )

    def module(self, name: str, scope: Scope) -> Chain:
        """In a module that is written inline, `super` is the file."""
        while scope.parent and scope.kind != "module":
            scope = scope.parent
        return ("mself",) if name == "super" and scope.parent else ("m" + name,)

    @staticmethod
    def _choose(bound: list[Binding], at: int, depth: int, own: bool) -> Chain | None:
        """The latest declared type, or else the latest value. `None` if the name is not bound yet."""
        earlier = [each for each in bound[:200] if each.at <= at] or ([] if own else bound)
        for each in sorted(earlier, key=lambda each: (each.declared, each.at), reverse=True)[:4]:
            if (chain := each.get(depth)) not in (NOTHING, UNKNOWN):
                return chain
        return UNKNOWN if earlier else None
