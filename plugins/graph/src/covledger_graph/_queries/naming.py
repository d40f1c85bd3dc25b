"""From the names that a measurement gives its tests to the graph's nodes and files."""

from collections.abc import Iterator
from functools import cached_property

from covledger_graph_api.files import stem

from .head import Head
from .snapshots import Item


def plain(test: str) -> str:
    """Without its parameters or its phase."""
    return test.partition("[")[0].partition("|")[0]


class TestNames:
    def __init__(self, head: Head) -> None:
        self._head = head

    def heirs(self, test: Item) -> Iterator[tuple[Item, str]]:
        """The classes that inherit a test as it is, each with the test's name there."""
        waiting = [owner] if (owner := self._head.owner(test)) and owner.kind == "class" else []
        for base in waiting:
            for link in self._head.incoming.get(base.id, ()):
                heir = self._head.items[link.source]
                is_new = link.kind == "inherits" and heir not in waiting
                if is_new and all(each.label != test.label for each in self._head.members(heir)):
                    waiting.append(heir)
                    yield heir, f"{heir.name}::{test.label}"

    @cached_property
    def _by_name(self) -> dict[str, list[Item]]:
        """As a runner writes it, by a dotted module, and alone."""
        found: dict[str, list[Item]] = {}
        for test in (each for each in self._head.items.values() if each.kind == "test"):
            names = [test.name, test.label, f"{stem(test.path)}.{test.short.replace('::', '.')}"]
            for heir, name in self.heirs(test):
                names += name, f"{stem(heir.path)}.{heir.label}.{test.label}"
            for name in dict.fromkeys(names):
                found.setdefault(name, []).append(test)
        return found

    def node(self, name: str) -> Item | None:
        """That of the function which ran, or of the file where only that is named."""
        name = plain(name)
        parts = [name] if "::" in name else name.split(".")
        ends = [".".join(parts[start:]) for start in range(len(parts))]
        for each in (*ends, name.rpartition("::")[2]):
            if len(found := self._by_name.get(each, [])) == 1:
                return found[0]
        return self._head.files.get(name.partition("::")[0])

    def files(self, name: str) -> list[str]:
        """A dotted name is that of the code which ran, so it stands for the classes that inherit it too."""
        if (path := name.partition("::")[0]) in self._head.graph.entries:
            return [path]
        test = self.node(name)
        return [test.path, *(heir.path for heir, _ in self.heirs(test))] if test else []
