"""The file that a shard leaves for the merge."""

import hashlib
import secrets
from collections import defaultdict
from pathlib import Path
from typing import Literal

from attrs import frozen

from covledger.api import Context, CovledgerError, plural, some
from covledger_verify_api import Ledger

from ..bench import Bench
from ..sharing.portable import pack, unpack

DEFAULT_FOLDER = "covledger-shards"


@frozen
class Part:
    suite: str
    split: str
    """Equal for shards that divided the suite alike."""
    ledger: Ledger | None
    """`None` if its run did not tell of each of its tests."""


@frozen
class Shard:
    version: Literal[1]
    number: int
    count: int
    tree: str
    parts: tuple[Part, ...]


class Unmergeable(Exception):
    """The shards are not all there, for this reason."""


def tree_of(bench: Bench) -> str:
    """Without untracked data, such as what each job has downloaded."""
    untracked = bench.contents.untracked
    own = sorted(
        each for each in bench.contents.ids.items() if each[0] not in untracked or bench.roles.is_code(each[0])
    )
    return hashlib.sha256(ascii(own).encode()).hexdigest()


def prepare_folder(context: Context, given: str | None) -> Path:
    """It is marked so that neither git nor a verification takes its files for a change."""
    folder = Path(given) if given else context.checkout.root / DEFAULT_FOLDER
    try:
        if given is None or not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
            (folder / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    except OSError as error:
        raise _unwritable(folder, error) from None
    return folder


def write_shard(context: Context, folder: Path, shard: Shard) -> Path:
    file, draft = folder / f"{shard.number}-of-{shard.count}.shard", folder / f"{secrets.token_hex(6)}.tmp"
    try:
        draft.write_bytes(pack(shard, context.checkout.root))
        return draft.replace(file)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> CovledgerError:
    cause = f"{folder} cannot be written: {error.strerror}."
    return CovledgerError("invalid-argument", cause, "Give another --shard-dir.")


def read_shards(bench: Bench, folder: Path) -> list[Shard]:
    """One whole set, of this very tree. It raises `Unmergeable`."""
    context, tree, sets, unusable = bench.context, tree_of(bench), defaultdict[int, dict[int, Shard]](dict), []
    # The newest wins, as when a job has been run again.
    for file in sorted(filter(Path.is_file, folder.rglob("*.shard")), key=lambda each: each.stat().st_mtime_ns):
        try:
            shard = unpack(file.read_bytes(), Shard, context.checkout.root, context.settings.max_report_bytes)
        except (OSError, ValueError) as error:
            unusable.append(f"{file.name} cannot be read: {error}")
            continue
        if shard.tree == tree:
            sets[shard.count] = sets.pop(shard.count, {}) | {shard.number: shard}
        else:
            unusable.append(f"{file.name} is of other files than this checkout has")
    aside = f" {some(unusable, 2)}." if unusable else ""
    if not sets:
        raise Unmergeable(f"{folder} holds no shard of these files.{aside}")
    count, shards = sets.popitem()
    if missing := [str(number) for number in range(1, count + 1) if number not in shards]:
        raise Unmergeable(f"{plural(len(missing), 'shard')} of {count} did not arrive: {some(missing, 10)}.{aside}")
    splits = {tuple((part.suite, part.split) for part in each.parts) for each in shards.values()}
    if len(splits) > 1:
        raise Unmergeable(
            "The shards divided the tests differently, so some may not have run. They had different recorded times, "
            "as when one could not reach the shared store. Run them all again."
        )
    return [shards[number] for number in sorted(shards)]
