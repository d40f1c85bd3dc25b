"""Named tests with exactly the same observations."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
import zstandard
from attrs import frozen

from covledger.api import Cache, NamedTests, Project, Snapshot

_KINDS = {"lines": "line", "branches": "branch", "functions": "function"}
_groupings: Cache["Grouping"] = Cache(4)


@frozen
class Grouping:
    groups: list[tuple[int, list[str]]]
    """(observations, sorted names), of two tests or more. The largest come first, and the empty signature last."""
    signature_count: int
    empty_test_count: int
    kinds: list[str]


def shares(project: Project, snapshot: Snapshot, *, ignore_test_files: bool) -> Iterator[list[NamedTests]]:
    """For each file, the distinct sets of what its tests ran."""
    files = project.snapshots.files(snapshot).values()
    return project.snapshots.tests(
        [file for file in files if not (ignore_test_files and project.roles.is_test(file.path))]
    )


def grouping(project: Project, snapshot: Snapshot, *, ignore_test_files: bool) -> Grouping:
    def stored() -> Grouping:
        with project.database.read() as session:
            for (data,) in session.rows("SELECT data FROM duplicate_groups WHERE snapshot_id = ?", snapshot.id):
                return msgspec.json.decode(zstandard.decompress(data), type=Grouping)
        found = _group(project, snapshot, ignore_test_files=False)
        with project.database.write() as session:
            data = zstandard.compress(msgspec.json.encode(found))
            session.rows("INSERT INTO duplicate_groups VALUES (?, ?)", snapshot.id, data)
        return found

    key = snapshot.id, ignore_test_files
    return _groupings.get(
        key, (lambda: _group(project, snapshot, ignore_test_files=True)) if ignore_test_files else stored
    )


def _group(project: Project, snapshot: Snapshot, *, ignore_test_files: bool) -> Grouping:
    # A test has one set in each file, so the numbers of its sets are an exact signature, with no hash to collide.
    signatures = dict.fromkeys(project.snapshots.test_names(snapshot), b"")
    sizes, kinds = list[int](), set[str]()
    for sets in shares(project, snapshot, ignore_test_files=ignore_test_files):
        kinds |= {kind for kind in _KINDS.keys() - kinds if any(getattr(each, kind) for each in sets)}
        numbers: dict[object, bytes] = {}
        for each in sets:
            number = numbers.setdefault((each.lines, each.branches, each.functions), len(sizes).to_bytes(4))
            sizes.append(len(each.lines) + len(each.branches) + len(each.functions))
            for name in each.names:
                if name in signatures:
                    signatures[name] += number
    names = defaultdict[bytes, list[str]](list)
    for name, signature in signatures.items():
        names[signature].append(name)
    groups = [
        (sum(sizes[int.from_bytes(signature[at : at + 4])] for at in range(0, len(signature), 4)), tests)
        for signature, tests in names.items()
        if len(tests) > 1
    ]
    groups.sort(key=lambda group: (not group[0], -len(group[1]), group[1][0]))
    seen = [singular for kind, singular in _KINDS.items() if kind in kinds]
    return Grouping(groups, len(names), len(names.get(b"", ())), seen)
