"""Which tests to run for a change to a node."""

from collections.abc import Iterator, Sequence

from attrs import field, frozen

from covledger_evidence_api import DETAIL, Query
from covledger_graph_api.files import folder

from .._records import CALLABLE, CLASSES
from .head import Head
from .naming import TestNames, plain
from .snapshots import Item

_MOST_TESTS, _MOST_FILES, _MOST_VISITS = 50, 100, 50_000
_USES = frozenset(("calls", "references", "inherits", "implements", "imports"))


@frozen
class Tests:
    file_count: int
    files: list[str]
    """Surest first."""
    measured_count: int
    measured: list[str]
    """They ran the root's own code."""
    measured_affected_count: int
    measured_affected: list[str] = field(metadata=DETAIL)
    """They ran listed code that depends on it, though not the root."""
    static_count: int
    static: list[str]
    """Edges lead from them to the root, and no measurement shows that they ran it."""


@frozen
class Measurement:
    direct: set[str]
    indirect: set[str]
    is_whole: bool
    """It names every test that ran the root."""


def tests_to_run(head: Head, query: Query, own: Sequence[Item], near: Sequence[Item], seen: Measurement) -> Tests:
    """Without a whole measurement, the edges are followed to their end."""
    names, is_test = TestNames(head), head.graph.conventions.is_test
    measured = sorted(seen.direct) + sorted(seen.indirect)
    starts = _on_loading(head, query, own) if seen.is_whole else own
    users = list(dict.fromkeys([*own, *(near if seen.is_whole else ()), *_dependants(head, query, starts)]))
    known = set(map(plain, measured))
    # Any other kind of name does not tell a class from its heirs.
    nodes = {
        names.node(name) for name in known if name.partition("::")[0] not in head.graph.entries or "::" not in name
    }
    static = {}
    for test in (each for each in users if each.kind == "test"):
        if test not in nodes and head.files[test.path] not in nodes:
            static[test.name] = test.path
            static |= {name: heir.path for heir, name in names.heirs(test)}
    static = {name: path for name, path in static.items() if name not in known}
    file = head.files.get(own[0].path)
    named_so = [
        head.items[link.source].path for link in head.incoming.get(file.id if file else 0, ()) if link.kind == "tests"
    ]
    others = [each.path for each in users if each.kind == "file" and is_test(each.path)]
    ran = [path for name in dict.fromkeys(map(plain, measured)) for path in names.files(name)]
    holds_tests = head.graph.conventions.roles.holds_tests
    files = list(dict.fromkeys([*ran, *static.values(), *filter(holds_tests, named_so + others)]))
    most, most_files = query.most(_MOST_TESTS, for_each=0.4), query.most(_MOST_FILES, for_each=6)
    if max(len(seen.direct), len(seen.indirect), len(static)) > most or len(files) > most_files:
        query.truncated = True
        query.gap("tests_cut", "Run the files for all tests." + " A limit lists more." * (len(files) > most_files))
    return Tests(
        len(files),
        files[:most_files],
        len(seen.direct),
        sorted(seen.direct)[:most],
        len(seen.indirect),
        sorted(seen.indirect)[:most],
        len(static),
        list(static)[:most],
    )


def _on_loading(head: Head, query: Query, own: Sequence[Item]) -> list[Item]:
    """The files and classes that call it as they load. That happens once, so no test is measured to do it."""
    callers, seen = list(own), set(own)
    for item in callers:
        query.check()
        links = head.incoming.get(item.id, ()) if item.kind in CALLABLE else ()
        new = {head.items[each.source] for each in links if each.kind == "calls" and each.trust != "ambiguous"} - seen
        callers += sorted(new, key=lambda each: each.id)
        seen |= new
    return [each for each in callers if each.kind not in CALLABLE and each.path in head.core]


def _dependants(head: Head, query: Query, own: Sequence[Item]) -> Sequence[Item]:
    """Nearest first."""
    if (found := head.last_walk.get(tuple(own))) is None:
        found, seen = list(own), set(own)
        for item in found:
            query.check()
            if len(seen) > _MOST_VISITS:
                break
            new = [each for each in dict.fromkeys(_users(head, item)) if each not in seen]
            found += new
            seen.update(new)
        head.last_walk = {tuple(own): found}
    if len(found) > _MOST_VISITS:
        query.gap("walk_cut", f"The search for tests stopped at {_MOST_VISITS:,} nodes, so some are missing.")
    return found


def _users(head: Head, item: Item) -> Iterator[Item]:
    links = [link for link in head.incoming.get(item.id, ()) if link.kind in _USES and link.source != item.id]
    yield from (head.items[link.source] for link in links)
    owner, conventions = head.owner(item), head.graph.conventions
    is_in_tests = bool(item.path) and conventions.is_test(item.path)
    if owner and item.kind != "test":
        # A closure runs for its function. What nothing is seen to call, the language or a framework does.
        # A property is only read, and a read of an object whose class is not known has no edge.
        is_property = owner.kind in CLASSES and item.kind in CALLABLE and all(each.kind != "calls" for each in links)
        is_implied = not links or is_property or item.label.startswith("__")
        if owner.kind in CALLABLE or (
            is_implied and (owner.kind in CLASSES or is_in_tests or _is_decorated(head, item))
        ):
            yield owner
    if item.kind == "file" and conventions.of(head.graph.entries[item.path].language or "").semantics.loads_folders:
        yield from (each for path, each in head.files.items() if folder(path) == folder(item.path))
    if is_in_tests and item.kind not in CALLABLE:
        # A fixture may serve any test of its class or file, and one of a file without tests any in its folder.
        yield from (each for each in head.members(item) if each.kind == "test" or each.kind in CLASSES)
        if item.kind == "file" and not links and not conventions.roles.holds_tests(item.path):
            below = folder(item.path) + "/" * bool(folder(item.path))
            yield from (
                each for path, each in head.files.items() if path.startswith(below) and conventions.is_test(path)
            )


def _is_decorated(head: Head, item: Item) -> bool:
    """A decorator may have put it where its module's users find it."""
    line, file = item.line, head.files[item.path]
    return any(link.kind == "calls" and link.span[2] == line - 1 for link in head.outgoing.get(file.id, ()))
