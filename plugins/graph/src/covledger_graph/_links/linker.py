"""One file's edges."""

import re
from collections.abc import Iterator

from msgspec.msgpack import Decoder

from covledger_graph_api.files import folder, nearest, stem

from .. import _records as r
from .._records import CALLABLE, CLASSES, Extract, Link, Linked, Span, Use, node_id
from .arguments import pass_arguments
from .resolver import Resolver
from .values import OPEN, Value, Values
from .world import World, plain

Target = tuple[int, Value]
"""(reason, what)"""
_MOST_CANDIDATES = 8
_REFERENCES = {"calls": "symbol", "imports": "module", "inherits": "type", "implements": "type"}
_CALLS = ("reads", "raises", "implies")
_uses = Decoder(list[Use]).decode


class Linker:
    def __init__(self, world: World, path: str, extract: Extract) -> None:
        self._world, self._path, self._extract, self._language = world, path, extract, extract.language or ""
        self._conventions, self._dialect = world.conventions, world.conventions.of(self._language)
        self._semantics = self._dialect.semantics
        self._resolver = Resolver(world, path, self._language)
        self._links: dict[tuple[int, int, str], Link] = {}
        self._references: dict[int, tuple[str, str]] = {}
        self._ids: dict[tuple[str, str], int] = {}

    def link(self, only: str | None = None) -> Linked:
        path, definitions = self._path, self._extract.definitions
        ids = {
            each.key: node_id(path, each.key, self._conventions.kind_at(path, each.key, each.kind))
            for each in definitions
        }
        for each in definitions[1:]:
            kind = "records_decision" if each.kind == "decision" else "defines"
            self._add(Link(ids.get(each.parent, ids[""]), ids[each.key], kind, r.WRITTEN, path, each.span))
        known: dict[tuple[str, str, int], list[Target]] = {}
        uses = _uses(self._extract.uses)
        if only is None:
            pass_arguments(self._world, self._resolver, path, [use for use in uses if use.kind == "passes"])
        for use in sorted(uses, key=lambda use: use.kind == "imports"):
            if only in (None, use.kind) and use.kind != "passes":
                if (targets := known.get(asked := (use.kind, use.chain, use.arity))) is None:
                    targets = known[asked] = list(self._targets(use))
                self._connect(ids.get(use.owner, ids[""]), use.kind, targets, use.span)
        if self._world.is_test(path):
            self._connect(ids[""], "tests", self._tested(), (1, 1, 1, 1))
        hashes = [each.token_hash for each in definitions]
        links = [each for each in self._links.values() if each.kind != "references" or not self._is_used(each)]
        return Linked(list(ids.values()), hashes, links, self._references)

    def _is_used(self, mention: Link) -> bool:
        """To name what is called or inherited from says nothing more."""
        others = (self._links.get((mention.source, mention.target, kind)) for kind in ("calls", "inherits"))
        return mention.source == mention.target or any(each and each.trust != "ambiguous" for each in others)

    def _add(self, link: Link) -> None:
        known = self._links.get(key := (link.source, link.target, link.kind))
        if known is None or link.reason < known.reason:
            self._links[key] = link

    def _connect(self, source: int, kind: str, targets: list[Target], span: Span) -> None:
        ids = [self._id(kind, value) for _, value in targets]
        for id, (reason, value) in zip(ids, targets, strict=True):
            rivals = tuple(ids) if r.SEVERAL <= reason < r.UNRESOLVED else ()
            if id != source or kind == "calls":
                self._add(Link(source, id, "calls" if kind in _CALLS else kind, reason, value.path, span, rivals))

    def _id(self, kind: str, value: Value) -> int:
        path, key = value.path, value.key
        if not path:
            reference = f"{_REFERENCES[kind]}_reference", key.lstrip(".") if kind == "calls" else key
            self._references[id := node_id("", reference[1], reference[0])] = reference
            return id
        if (found := self._ids.get((path, key))) is None:
            kind = self._conventions.kind_at(path, key, self._kind(value)) if key else "file"
            found = self._ids[path, key] = node_id(path, key, kind)
        return found

    def _kind(self, value: Value) -> str:
        return self._world.symbol(value.path, value.key)[0] if value.tag in ("definition", "named") else ""

    def _targets(self, use: Use) -> Iterator[Target]:
        before, _, last = use.chain.rpartition("\t")
        if use.kind == "imports":
            yield from self._imported(use.chain)
            return
        receivers = _known(self._resolver.follow(self._path, before)) if last[0] in ".~" else ()
        if use.kind == "reads":
            members = [each for value in receivers for each in self._resolver.member(value, last[1:])]
            yield from self._sure([each for each in members if self._resolver.is_property(each)], use)
            return
        values = _known(followed := self._resolver.follow(self._path, use.chain))
        if use.kind == "calls":
            yield from self._called(use, values, receivers, last, is_open=OPEN in followed)
        elif use.kind == "implies":
            objects = (each for each in receivers if each.tag == "instance")
            methods = [each for value in objects for each in self._resolver.member(value, last[1:]) if self._kind(each)]
            yield from ((r.IMPLIED, each) for each in methods[:_MOST_CANDIDATES])
        elif use.kind == "raises":
            classes = tuple(each for each in values if self._kind(each) in CLASSES)
            yield from self._called(use, classes, (), last, is_open=False) if classes else ()
        elif use.kind == "references":
            # A property gives its result, which is not mentioned.
            named = [each for value in receivers for each in self._resolver.member(value, last[1:])] or values
            found = [each for each in named if self._kind(each) in CALLABLE | CLASSES]
            yield from self._sure(found, use) if OPEN not in followed else ()
        elif found := [each for each in values if self._kind(each) in CLASSES or use.kind == "exports"]:
            yield from self._sure([each for each in found if self._kind(each)], use)
        elif use.kind in _REFERENCES and (name := values[0].key if values else last[1:]):
            yield r.OUTSIDE if values else r.UNRESOLVED, Value("outside", "", name)

    def _sure(self, values: list[Value], use: Use, reason: int = r.FOLLOWED) -> list[Target]:
        if len(values) > 1 and use.arity >= 0:
            values = [v for v in values if self._world.symbol(v.path, v.key)[1] == use.arity] or values
        if len(values) != 1:
            return [(r.SEVERAL, each) for each in values[:_MOST_CANDIDATES]]
        if reason == r.FOLLOWED and values[0].path == self._path and "\t" not in use.chain:
            reason = r.WRITTEN
        return [(r.NAMED if values[0].tag == "named" else reason, values[0])]

    def _called(self, use: Use, values: Values, receivers: Values, last: str, *, is_open: bool) -> Iterator[Target]:
        """With `is_open`, each of the values is called at times, and perhaps others too."""
        name, found = last[1:], [each for each in values if self._kind(each) not in ("", "module")]
        yield from ((r.PASSED, each) for each in found) if is_open else self._sure(found, use)
        for value in values:
            if value.tag == "bases" or self._kind(value) in CLASSES:
                made = [each for each in self._resolver.member(value, "+") if self._kind(each)]
                yield from self._sure(made, use, r.CONSTRUCTS if len(values) == 1 or is_open else r.SEVERAL)
            elif value.tag == "instance":
                yield from self._sure([v for v in self._resolver.special(value, "called") if self._kind(v)], use)
        if found and (receivers[:1] and (receivers[0].tag == "instance" or last[0] == "~")):
            overrides = [each for each in self._methods(name) if each not in found and self._extends(each, receivers)]
            yield from ((r.OVERRIDES, each) for each in overrides[: 4 * _MOST_CANDIDATES])
        if is_open and last[0] == "." and (found or not values):
            guesses = [each for each in self._methods(name) if each not in found]
            if found or 0 < len(guesses) <= _MOST_CANDIDATES:
                yield from ((r.GUESSED, each) for each in guesses if len(guesses) <= _MOST_CANDIDATES)
                return
        if found or last[0] not in ".n~" or any(each.path for each in values):
            return
        if values:
            yield r.OUTSIDE, Value("outside", "", values[0].key or name)
            return
        is_of_enum = self._semantics.variants_are_called and receivers and self._kind(receivers[0]) == "enum"
        if is_of_enum and name[:1].isupper():
            yield r.FOLLOWED, receivers[0]  # One of its variants.
            return
        guesses = self._methods(name) if last[0] == "." else []
        if receivers:  # Its type is known and has no such method, so only a subtype can.
            guesses = [each for each in guesses if self._extends(each, receivers)]
        if 0 < len(guesses) <= _MOST_CANDIDATES:
            yield from ((r.GUESSED, each) for each in guesses)
        else:
            yield r.UNRESOLVED, Value("outside", "", name)

    def _methods(self, name: str) -> list[Value]:
        """Code does not call into tests, and tests seldom call each other's classes."""
        places = self._world.declared(self._language, name)
        found = [
            Value("definition", p, key)
            for p, key in places
            if "::" in key and (p == self._path or self._conventions.is_core(p))
        ]
        return [each for each in found[:200] if self._kind(each) in CALLABLE]

    def _extends(self, method: Value, receivers: Values) -> bool:
        owner, wanted = plain(method.key).rpartition("::")[0], {each[1:3] for each in receivers}
        if self._semantics.has_implicit_interfaces:
            return any(each.path and self._world.symbol(*each[1:3])[0] == "interface" for each in receivers)
        lineage = self._resolver.lineage(method.path, owner)[1:]
        return any(each[1:3] in wanted for each in lineage if each.path)

    def _imported(self, chain: str) -> Iterator[Target]:
        root, prefix = chain.partition("\t")[0], chain
        values = self._resolver.follow(self._path, chain)
        defined = [each.path for each in values if each.path]
        while not (values and values[0].tag == "module") and prefix != root:
            values = self._resolver.follow(self._path, prefix := prefix.rpartition("\t")[0])
        if not values or not values[0].path:
            yield r.OUTSIDE, Value("outside", "", root[1:].strip("<>"))
            return
        files = [module := values[0].path]
        if module.endswith("/"):  # Of a package, the files that this one uses.
            whole = [p for p in self._world.inside(module[:-1]) if not self._world.is_test(p) and self._related(p)]
            homes = {link.home for link in self._links.values()}
            used = [each for each in whole if each in homes]
            if not used and self._semantics.unimported == "folder":
                used = whole[:1]
            files = defined if prefix != chain else used
        yield from ((r.FOLLOWED, Value("module", each)) for each in files if not each.endswith("/"))

    def _related(self, path: str) -> bool:
        return self._conventions.of(self._world.interface(path).language).family == self._dialect.family

    def _tested(self) -> list[Target]:
        name = re.sub(self._semantics.test_affix, "", stem(self._path))
        found = [p for each in (name, "_" + name) for p in self._world.with_stem(each)] if name else []
        found = [each for each in found if not self._world.is_test(each) and self._related(each)]
        imported = {link.home for link in self._links.values() if link.kind == "imports"}
        beside = [each for each in found if folder(each) == folder(self._path)]
        found = beside or [each for each in found if each in imported] or nearest(self._path, found)
        reason = r.NAMED if len(found) == 1 else r.SEVERAL
        return [(reason, Value("module", each)) for each in found] if len(found) <= _MOST_CANDIDATES else []


def _known(values: Values) -> Values:
    return tuple(each for each in values if each is not OPEN) if OPEN in values else values
