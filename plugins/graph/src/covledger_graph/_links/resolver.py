"""Following a chain across files to what it names."""

import re
from typing import Literal

from covledger_graph_api.files import folder, nearest, only_nearest, stem

from .._records import CLASSES
from .values import FOREIGN, OPEN, Value, Values, distinct, element, keyed
from .world import World, own_name, plain

_DEEPEST, _MOST_ARGUMENTS = 40, 32
Special = Literal["called", "entered", "iterated", "advanced", "subscripted"]


class Resolver:
    """For one file, so that what it remembers is among what that file read."""

    def __init__(self, world: World, path: str, language: str) -> None:
        self._world, self._path, self._language, self._depth = world, path, language, 0
        dialect = world.conventions.of(language)
        self._semantics, self._names = dialect.semantics, dialect.names
        self._known: dict[tuple[str, str], Values] = {}
        self._tops: dict[tuple[str, str], Values | None] = {}
        self._lineages: dict[tuple[str, str], list[Value]] = {}
        self._arguments: dict[str, list[str]] = {}

    def give(self, parameter: str, chain: str) -> bool:
        """Notes an argument of one of this file's functions, and says whether it is new."""
        given = self._arguments.setdefault(parameter, [])
        if is_new := chain not in given and len(given) < _MOST_ARGUMENTS:
            given.append(chain)
        return is_new

    def forget_passed(self) -> None:
        """What depends on arguments, or holds something that does."""
        self._known = {key: found for key, found in self._known.items() if not _may_grow(found)}
        self._tops = {key: found for key, found in self._tops.items() if not _may_grow(found or ())}

    def follow(self, path: str, chain: str) -> Values:
        if (found := self._known.get((path, chain))) is not None:
            return found
        if self._depth > _DEEPEST:
            return ()
        self._known[path, chain] = ()  # For names that are defined by each other.
        self._depth += 1
        before, _, step = chain.rpartition("\t")
        if not before:
            found = self._root(path, step[:1], step[1:])
        elif step in "]}":
            found = (Value("list" if step == "]" else "map", items=self.follow(path, before)),)
        elif step[0] == "~":
            inherited = (self.member(each, step[1:]) for each in self.follow(path, before))
            found = next((each for each in inherited if each and each[0].path), ()) or self._root(path, "n", step[1:])
        else:
            found = distinct([each for value in self.follow(path, before) for each in self._step(value, step)])
        self._depth -= 1
        self._known[path, chain] = found
        return found

    def _all(self, path: str, chains: list[str]) -> Values:
        if len(chains) == 1:
            return self.follow(path, chains[0])
        found = [each for chain in chains for each in self.follow(path, chain)]
        own = [each for each in found if each.path or each.places]
        return distinct([*own, *[OPEN] * (OPEN in found)] if own else found)

    def _root(self, path: str, tag: str, name: str) -> Values:
        if tag == "d":
            return (Value("definition", path, name),)
        if tag == "m":
            if (module := self._locate(path, name)) is not None:
                return (Value("module", module),)
            own = self._semantics.unimported == "modules" and self._top(path, name)
            return own or (Value("outside", "", name),)
        if tag == "n":
            found = self._top(path, name)
            return self._unimported(path, name) if found is None else found
        if tag == "p":
            is_own = path == self._path
            chains = [*self._arguments.get(name, ()), *(self._world.names(path, name) or ())] if is_own else []
            return distinct(
                [OPEN, *(each for chain in chains for each in self.follow(path, chain) if each.path or each.places)]
            )
        if tag == "c":
            return self._written_out(path, name)
        return FOREIGN if tag == "!" else ()

    def _written_out(self, path: str, number: str) -> Values:
        kind, length, *elements = self._world.names(path, "[" + number) or ("list", "")
        parts = (each.partition("\t") for each in elements)
        pairs = [(item, place) for place, _, chain in parts for item in self.follow(path, chain)]
        items, places = tuple(item for item, _ in pairs), tuple(place for _, place in pairs)
        return (Value("map" if kind == "map" else "list", "", length, items, places),) if pairs else FOREIGN

    def _locate(self, path: str, spec: str) -> str | None:
        world, language = self._world, self._world.interface(path).language
        if locate := world.conventions.of(language).semantics.locate:
            return locate(world, path, spec)
        found = [each for name in {stem(spec), re.split(r"[./:\\]", spec)[-1]} for each in world.with_stem(name)]
        return only_nearest(path, (each for each in found if world.interface(each).language == language))

    def _top(self, module: str, name: str) -> Values | None:
        """A name of a file or a package's folder. `None` if it has none such."""
        if (module, name) in self._tops or self._depth > _DEEPEST:
            return self._tops.get((module, name))
        self._tops[module, name] = found = None
        self._depth += 1
        if module.endswith("/"):
            places = self._world.declared(self._language, name) if self._semantics.folders_hold_definitions else []
            here = [Value("definition", p, key) for p, key in places if plain(key) == name and folder(p) == module[:-1]]
            found = distinct(here) or None
        elif (chains := self._world.names(module, name)) is not None:
            found = self._all(module, chains)
        elif not self._semantics.imports_are_textual:
            for chain in self._world.names(module, "*") or ():
                for each in self.follow(module, chain):
                    found = found or (self._top(each.path, name) if each.tag == "module" else None)
        self._depth -= 1
        self._tops[module, name] = found
        return found

    def _unimported(self, path: str, name: str) -> Values:
        outside, seen = (Value("outside", "", name),), self._semantics.unimported
        if seen == "modules":
            return self._root(path, "m", name)
        if seen == "nothing":
            return outside
        if seen in ("folder", "package") and (found := self._top(folder(path) + "/", name)):
            return found
        if seen == "folder":
            variables = (self._world.names(each, name) and self._top(each, name) for each in self._package(path))
            return next((each for each in variables if each and each[0].tag in ("instance", "list", "map")), outside)
        places = [(p, key) for p, key in self._world.declared(self._language, name) if self._is_free(path, p, key)]
        if seen == "package":  # Tests share a package with the code, under another root.
            places = [(p, key) for p, key in places if folder(p).split("/")[-1] == folder(path).split("/")[-1]]
        if places and all(self._world.symbol(*each)[0] == "module" for each in places):
            return (Value("named", *places[0]),)  # A namespace is opened in many files.
        included = {stem(chain[1:].strip("<>")) for chain in self._world.names(path, "*") or ()}
        paths = [p for p, _ in places if p == path] or [p for p, _ in places if stem(p) in included]
        paths = nearest(path, paths or [p for p, _ in places])
        return distinct([Value("named", p, key) for p, key in places if p in paths]) or outside

    def _package(self, path: str) -> list[str]:
        return self._world.inside(folder(path))[:200]

    def _is_free(self, user: str, path: str, key: str) -> bool:
        """Whether its bare name can mean it."""
        nested = path != user and self._world.symbol(path, plain(key).rpartition("::")[0])[0] in CLASSES
        return not nested and self._world.symbol(path, key)[0] not in ("method", "constructor", "property")

    def _step(self, value: Value, step: str) -> Values:
        tag, path, key, _, _ = value
        if value is OPEN:
            return (OPEN,)
        if step[0] == ".":
            found = self.member(value, step[1:])
            return self._result(found[0]) if found and self.is_property(found[0]) else found
        if step == "(":
            return self._result(value)
        if step[0] in "[@e" and tag == "instance":
            return (
                self._yielded(value) if step == "e" else self._results(value, "subscripted") if step[0] == "[" else ()
            )
        if step[0] in "[@e":
            return (
                element(value, step) if tag in ("list", "map") else (value,) if ":" in step and tag == "foreign" else ()
            )
        if step == "w":
            return self._entered(value)
        if tag in ("definition", "named"):
            if step == "*" and self._world.symbol(path, key)[0] == "module":
                return (value,)
            return (Value("instance" if step == "*" else "bases", path, key),)
        return FOREIGN if tag == "outside" else ()

    def _entered(self, value: Value) -> Values:
        if value.tag == "instance":
            return self._results(value, "entered") or (value,)
        if value.tag == "list":
            return value.items
        if value.tag == "definition":
            return self._step(value, "*")
        return () if value.path else FOREIGN

    def _yielded(self, value: Value) -> Values:
        found: list[Value] = []
        for iterator in self._results(value, "iterated"):
            is_object = iterator.tag == "instance"
            found += self._results(iterator, "advanced") if is_object else iterator.items
        return distinct(found)

    def _results(self, value: Value, role: Special) -> Values:
        return distinct([each for method in self.special(value, role) if method.path for each in self._result(method)])

    def special(self, value: Value, role: Special) -> list[Value]:
        """The methods that the language calls by itself."""
        return [each for name in sorted(self._names[role]) for each in self.member(value, name)]

    def is_property(self, value: Value) -> bool:
        return value.tag == "definition" and self._world.symbol(value.path, value.key)[0] == "property"

    def _result(self, value: Value) -> Values:
        tag, path, key, items, _ = value
        if tag == "method":
            return items
        if tag == "outside":
            return () if key.rpartition(".")[2] in self._names["opaque"] else FOREIGN
        if tag not in ("definition", "named"):
            return ()
        if self._world.symbol(path, key)[0] in CLASSES:
            return (Value("instance", path, key),)
        return self._all(path, self._world.names(path, key + "::(") or [])

    def member(self, value: Value, name: str) -> Values:
        tag, path, key, items, _ = value
        if value is OPEN:
            return (OPEN,)
        if tag == "map" and self._semantics.keys_are_members and (stored := keyed(value, name)):
            return stored
        if tag == "module":
            found, submodule = self._top(path, name), self._semantics.submodule
            if not found and submodule and (inner := submodule(self._world, path, name)):
                return (Value("module", inner),)
            if not found and self._semantics.files_are_classes and not path.endswith("/"):
                return distinct([v for each in self._top(path, stem(path)) or () for v in self.member(each, name)])
            return found or ((value,) if name == "default" else ())
        if tag in ("list", "map"):
            items = (OPEN, *items) if value.places else items
            results = items if name in self._names["item"] else ()
            if name in self._names["items"]:
                results = (Value("list", items=items),)
            return (Value("method", "", name, (value,) if name in self._names["same"] else results),)
        if tag in ("outside", "foreign", "method"):
            return (Value("outside", "", key if name == "default" else f"{key}.{name}"),)
        lineage = self.lineage(path, key)
        for each in lineage[1:] if tag == "bases" else lineage:
            if each.path and (found := self._own_member(each.path, each.key, name)) is not None:
                return found
        if name in self._names["same"]:
            return (Value("method", "", name, (value,)),)
        return (Value("outside", "", "." + name),) if tag == "bases" or not all(v.path for v in lineage) else ()

    def _own_member(self, path: str, key: str, name: str) -> Values | None:
        if (chains := self._world.names(path, f"{plain(key)}::{name}")) is not None:
            return self._all(path, chains)
        if self._semantics.methods == "inside":
            return None
        tail = f"::{own_name(key)}::{own_name(key) if name == '+' else name}"
        places = self._world.declared(self._language, tail.rpartition("::")[2])
        places = [(p, k) for p, k in places if f"::{plain(k)}".endswith(tail)]
        paths = nearest(
            path, (p for p, _ in places if self._semantics.methods == "anywhere" or folder(p) == folder(path))
        )
        return distinct([Value("definition", p, k) for p, k in places if p in paths]) or None

    def lineage(self, path: str, key: str) -> list[Value]:
        """A class and its bases, each before its own bases."""
        if (found := self._lineages.get((path, key))) is None:
            found = self._lineages[path, key] = [Value("definition", path, key)]
            self._depth += 1
            for chain in self._world.names(path, plain(key) + "::^") or ():
                for base in self.follow(path, chain) if self._depth < _DEEPEST else ():
                    if base.tag in ("definition", "named"):
                        found = found + self.lineage(base.path, base.key)
                    elif base.key.rpartition(".")[2] not in self._names["marker"]:
                        found = [*found, *FOREIGN]
            self._depth -= 1
            # A base that is reached twice keeps its last place.
            bases = dict.fromkeys(reversed(found[1:]))
            found = self._lineages[path, key] = [found[0], *reversed(bases)]
        return found


def _may_grow(values: Values) -> bool:
    return any(each is OPEN or _may_grow(each.items) for each in values)
