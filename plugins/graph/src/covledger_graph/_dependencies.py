"""Which files import which, with no index."""

from msgspec.msgpack import decode

from covledger.api import Context, Revision

from ._conventions import Conventions
from ._extraction.parsers import Parsers, Task
from ._index.trees import policy
from ._links.linker import Linker
from ._links.world import Stored, World
from ._records import MOST_FILES, STRUCTURAL, Extract, unit

_BATCH = 100
_latest: dict[str, Extract] = {}
"""By unit, from the last call, since the next is most likely about nearly the same files."""


def dependencies(context: Context, revision: Revision) -> list[tuple[str, str]]:
    global _latest
    checkout, conventions = context.checkout, Conventions(context)
    parsers = Parsers(conventions, lambda text: text)
    ids = checkout.source_ids(revision)
    units = {p: unit(p, ids[p]) for p in sorted(p for p in ids if not policy(p, parsers.reads))[:MOST_FILES]}
    known = _latest
    extracts = {key: known[key] for key in units.values() if key in known}
    new = [path for path, key in units.items() if key not in extracts]
    batches = (checkout.texts(revision, new[start : start + _BATCH]) for start in range(0, len(new), _BATCH))
    for task, parsed in parsers.parse(Task(p, ids[p], text) for texts in batches for p, text in texts.items()):
        extracts[units[task.path]] = decode(parsed.extract, type=Extract)
    _latest = extracts
    manifests = checkout.texts(revision, list(filter(conventions.is_manifest, ids)))
    packages = {path: name for path, text in manifests.items() if (name := conventions.package_name(path, text))}
    world = World(Stored(packages=packages), conventions)
    files = {path: extracts[key] for path, key in units.items() if key in extracts and extracts[key].interface}
    for path, extract in files.items():
        world.put(path, extract.interface)
    found: set[tuple[str, str]] = set()
    for path, extract in files.items():
        sees_neighbours = conventions.of(extract.language or "").semantics.unimported in ("folder", "package")
        links = Linker(world, path, extract).link(None if sees_neighbours else "imports").links
        sure = (link for link in links if link.kind not in STRUCTURAL and link.trust != "ambiguous")
        found.update((path, link.home) for link in sure if link.home not in ("", path))
        world.read.clear()
    return sorted(found)
