"""Every file's interface at one commit. It notes what each look-up read, so that a change relinks only its readers."""

from msgspec import Struct, field
from msgspec.msgpack import Decoder

from covledger_graph_api.files import folder, stem

from .._conventions import Conventions
from .._records import Interface

_decode = Decoder(Interface).decode
_EMPTY = Interface("", {}, {})


class Stored(Struct):
    interfaces: dict[str, bytes] = field(default_factory=dict)
    declared: dict[str, list[str]] = field(default_factory=dict)
    """Family and name -> the path and key of each definition, joined by a NUL."""
    packages: dict[str, str] = field(default_factory=dict)
    """The path of a manifest -> the name that it declares."""


def plain(key: str) -> str:
    return key.partition("\0")[0]


def own_name(key: str) -> str:
    return plain(key).rpartition("::")[2]


class World:
    def __init__(self, stored: Stored, conventions: Conventions) -> None:
        self.stored, self.conventions = stored, conventions
        self.read: set[str] = set()
        self._decoded: dict[str, Interface] = {}
        self._listed: dict[str, set[str]] = {}
        for path in stored.interfaces:
            for listing in _listings(path):
                self._listed.setdefault(listing, set()).add(path)

    def interface(self, path: str) -> Interface:
        if (found := self._decoded.get(path)) is None:
            data = self.stored.interfaces.get(path)
            found = self._decoded[path] = _decode(data) if data else _EMPTY
        return found

    def put(self, path: str, data: bytes) -> set[str]:
        """Gives the facts that changed. Empty data removes the file."""
        if data == self.stored.interfaces.get(path, b""):
            return set()
        old, new = self.interface(path), _decode(data) if data else _EMPTY
        self._decoded[path] = new
        changed = {f"{path}\0{key}" for key in {*old.names, *new.names} if old.names.get(key) != new.names.get(key)}
        changed |= {f"{path}\0{key}" for key, _ in old.symbols.items() ^ new.symbols.items()}
        if old.language != new.language:
            changed |= {path, *_listings(path)}
            for listing in _listings(path):
                if data:
                    self._listed.setdefault(listing, set()).add(path)
                else:
                    self._listed[listing].discard(path)
        before, after = self._declarations(path, old), self._declarations(path, new)
        for name, place in before - after:
            self.stored.declared[name].remove(place)
            if not self.stored.declared[name]:
                del self.stored.declared[name]
        for name, place in after - before:
            self.stored.declared.setdefault(name, []).append(place)
        self.stored.interfaces[path] = data
        if not data:
            del self.stored.interfaces[path]
        return changed | {name for name, _ in before ^ after}

    def names(self, path: str, key: str) -> list[str] | None:
        self.read.add(f"{path}\0{key}")
        return self.interface(path).names.get(key)

    def symbol(self, path: str, key: str) -> tuple[str, int]:
        self.read.add(f"{path}\0{key}")
        return self.interface(path).symbols.get(key, ("", -1))

    def declared(self, language: str, name: str) -> list[tuple[str, str]]:
        """(path, key)"""
        self.read.add(fact := f"{self.conventions.of(language).family} {name}")
        return [place.partition("\0")[::2] for place in sorted(self.stored.declared.get(fact, ()))]

    def exists(self, path: str) -> bool:
        self.read.add(path)
        return path in self.stored.interfaces

    def inside(self, directory: str) -> list[str]:
        return self._list(directory + "/")

    def with_stem(self, name: str) -> list[str]:
        return self._list("/" + name)

    def in_folders_named(self, name: str) -> list[str]:
        return self._list(f"/{name}/")

    def packages(self, manifest: str) -> list[tuple[str, str]]:
        found = [(name, folder(path)) for path, name in self.stored.packages.items() if path.endswith(manifest)]
        return sorted(found, key=lambda each: (-len(each[0]), each[1].count("/"), each))

    def is_test(self, path: str) -> bool:
        return self.conventions.is_test(path)

    def _declarations(self, path: str, interface: Interface) -> set[tuple[str, str]]:
        """Those that another file could name: not a function's own."""
        family, found = self.conventions.of(interface.language).family, set()
        for key, (kind, _) in interface.symbols.items():
            around = interface.symbols.get(plain(key).rpartition("::")[0], ("",))[0]
            if kind != "test" and around not in ("function", "method", "test"):
                found.add((f"{family} {own_name(key)}", f"{path}\0{key}"))
        return found

    def _list(self, listing: str) -> list[str]:
        self.read.add(listing)
        return sorted(self._listed.get(listing, ()))


def _listings(path: str) -> tuple[str, ...]:
    return folder(path) + "/", "/" + stem(path), f"/{folder(path).rpartition('/')[2]}/"
