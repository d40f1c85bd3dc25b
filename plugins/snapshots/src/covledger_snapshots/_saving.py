"""Writing one snapshot to a file."""

import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import zstandard
from attrs import asdict, astuple

from covledger.api import Checkout, Context, FileCoverage, NamedTests, Snapshot, StoredFile, invalid_argument

from ._identity import first_commit, remotes
from ._saved import FORMAT, VERSION, End, File, Group, Header, Record, Source, Tests

_ANCESTORS, _NAMES_IN_A_RECORD = 20, 10_000


def save(context: Context, snapshot: Snapshot, target: Path, step: Callable[[str], None]) -> None:
    """`target` is replaced whole or not at all."""
    if target.exists() and not target.is_file():
        raise invalid_argument(f"{target} is not a regular file.", "Give -o a file's name, such as main.covledger.")
    encode, count = msgspec.json.Encoder().encode, 0
    staged = target.with_name(f".covledger-{secrets.token_hex(6)}.tmp")
    try:
        with staged.open("xb") as file:
            with zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False) as stream:
                stream.write(encode(_header(context.checkout, snapshot)) + b"\n")
                # In a block of its own, the header still says what a cut-off file was.
                stream.flush()
                for count, record in enumerate(_records(context, snapshot), 1):
                    step(f"export: {count} records")
                    stream.write(encode(record) + b"\n")
                stream.write(encode(End(count)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


def _header(checkout: Checkout, snapshot: Snapshot) -> Header:
    said = asdict(snapshot.provenance)
    said["reports"] = tuple(Path(each).name if Path(each).is_absolute() else each for each in said["reports"])
    return Header(
        format=FORMAT,
        version=VERSION,
        created_at=snapshot.created_at,
        commit=snapshot.commit_sha,
        branch=snapshot.branch,
        dirty=snapshot.dirty,
        ancestors=_ancestors(checkout, snapshot.commit_sha),
        first_commit=first_commit(checkout),
        remotes=tuple(remotes(checkout)),
        report_formats=tuple(snapshot.format.split("+")),
        unmatched_files=snapshot.unmatched_files,
        # The store itself puts the warning about a failed run first.
        warnings=snapshot.warnings[1:] if snapshot.provenance.run_status == "failed" else snapshot.warnings,
        **said,
    )


def _ancestors(checkout: Checkout, commit: str | None) -> tuple[str, ...]:
    if not commit or not checkout.has_git:
        return ()
    # The commit's own text names its parents even in a shallow clone.
    headers = (checkout.ask("cat-file", "commit", commit) or "").partition("\n\n")[0].split("\n")
    parents = [line.removeprefix("parent ") for line in headers if line.startswith("parent ")]
    older = (checkout.ask("rev-list", f"--max-count={_ANCESTORS}", "--skip=1", commit, "--") or "").split()
    return tuple(dict.fromkeys(parents + older))[:_ANCESTORS]


def _records(context: Context, snapshot: Snapshot) -> Iterator[Record]:
    store = context.project.snapshots
    names, revision, files = store.test_names(snapshot), store.revision(snapshot), list(store.files(snapshot).values())
    for start in range(0, len(names), _NAMES_IN_A_RECORD):
        yield Tests(tuple(names[start : start + _NAMES_IN_A_RECORD]))
    yield from (Source(path, id, revision.edited_text(path)) for path, id in revision.edits)
    yield from map(_file, files, store.coverage(files), store.tests(files))


def _file(stored: StoredFile, file: FileCoverage, tests: list[NamedTests]) -> File:
    branches, counts, functions, regions = file.branches, file.branch_counts, file.functions, file.regions
    return File(
        path=stored.path,
        source_id=stored.source_id,
        freshness=stored.freshness,
        lines=list(file.lines),
        hits=list(file.lines.values()),
        branches=None if branches is None else [(*key, hits) for key, hits in branches.items()],
        branch_counts=None if counts is None else [(line, *pair) for line, pair in counts.items()],
        functions=None if functions is None else [(f.name, f.line, f.hits, f.end_line, f.key) for f in functions],
        regions=None if regions is None else [(*key, hits) for key, hits in regions.items()],
        statements=tuple(sorted(file.statements)),
        partial=tuple(sorted(file.partial)),
        incomplete=file.incomplete,
        tests=tuple(Group(*astuple(group, recurse=False)) for group in tests),
    )
