"""A damaged store is called damaged, is left as it is, and never gives a wrong answer."""

import contextlib
import random
import shutil
import sqlite3

import pytest

from covledger.api import CovledgerError
from covledger_evidence_api import Evidence, EvidenceError

from .history import History
from .scale import FULL, SEED, unhurried

FEW = ["lcov", "snapshots"]
HEADERS = 3 * 4096


def flipped(data, places):
    changed = bytearray(data)
    for place in places:
        changed[place] ^= 0x55
    return bytes(changed)


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage header": lambda data: random.Random(SEED).randbytes(4096) + data[4096:],
    "flipped": lambda data: flipped(data, range(HEADERS + 100, len(data), 4096)),
}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.duckdb*")}


@pytest.fixture
def two(make_host, make_repo, history):
    """The closed store of `history`, and another project."""
    other = History(make_repo(), files=1)
    other.store(make_host(other.repo, FEW))
    host = make_host(history.repo, FEW)
    history.store(host)
    path = host.context().project.database.path
    host.close()
    return path, other


def test_a_damaged_project_is_refused_untouched_and_alone(make_host, history, two, refusal):
    store, other = two
    whole, host = store.read_bytes(), make_host(history.repo, FEW)

    for name, damage in DAMAGE.items():
        store.write_bytes(damage(whole))
        before = contents(store.parent)
        error = refusal(history.store, host)
        assert (name, error.code) == (name, "store-damaged")
        assert all(words in str(error) for words in (str(store), "covledger restore FILE", "covledger forget"))
        assert contents(store.parent) == before

    host.repo = other.repo
    other.store(host)
    store.write_bytes(whole)
    host.repo = history.repo
    history.store(host)
    assert history.check(host) == {}


@unhurried
def test_one_flipped_byte_gives_the_right_answers_or_a_refusal(make_host, history, two):
    store, _ = two
    whole, refused = store.read_bytes(), 0
    blocks = range(HEADERS, len(whole), 16384)
    # The first place is in the counts, which only a later query meets.
    places = [whole.rindex(b"\x28\xb5\x2f\xfd") + 40, *(start + history.rng.randrange(16384) for start in blocks)]

    for place in places if FULL else places[:3]:
        store.write_bytes(damaged := flipped(whole, [place]))
        with contextlib.closing(make_host(history.repo, FEW)) as host:
            try:
                history.check(host)
            except CovledgerError as error:
                refused += 1
                if error.code != "store-damaged":
                    raise
        assert store.read_bytes() == damaged

    assert refused


@unhurried
def test_a_damaged_log_never_silently_loses_a_commit(make_host, history, two, tmp_path):
    store, _ = two
    log, host = store.with_suffix(".duckdb.wal"), make_host(history.repo, FEW)
    for _ in range(3):
        history.store(host)
    # What a crash would leave. The store itself has not been written since it was opened.
    whole = log.read_bytes()
    shutil.copy(store, tmp_path / "store")
    host.close()
    shutil.copy(tmp_path / "store", store)
    first = whole.index(b"\xff\xff") + 2
    # The header, an entry's size, its checksum, the middle, and the last entry's size.
    places = [0, 12, first + 5, first + 9, len(whole) // 2, len(whole) - 18]
    places += [*range(first + 40), *history.rng.sample(range(len(whole)), 300)] if FULL else []
    host = make_host(history.repo, FEW)

    for damaged in (history.rng.randbytes(len(whole)), *(flipped(whole, [place]) for place in places)):
        log.write_bytes(damaged)
        before = contents(store.parent)
        with pytest.raises(CovledgerError, match=r"\[store-damaged\]"):
            history.check(host)
        assert contents(store.parent) == before

    # A write that a crash cut off was never acknowledged.
    log.write_bytes(whole + whole[first : first + 20])
    assert history.check(host) == {}


@pytest.mark.parametrize("name", DAMAGE if FULL else ["truncated"])
def test_every_project_works_without_the_list_of_them(make_host, history, two, refusal, scratch_home, name):
    common = scratch_home / "common.duckdb"
    common.write_bytes(damaged := DAMAGE[name](common.read_bytes()))

    host = make_host(history.repo, FEW)
    history.store(host)
    error = refusal(host.call, "project_list")
    host.close()

    assert (error.code, str(common) in error.cause, "move it away" in error.remedy) == ("store-damaged", True, True)
    assert common.read_bytes() == damaged
    common.unlink()
    host = make_host(history.repo, FEW)
    history.check(host)
    assert [each["repo_key"] for each in host.call("project_list")] == [str(history.repo.path)]


def test_another_programs_database_is_foreign_rather_than_damaged(make_host, history, two, refusal):
    store, _ = two
    store.unlink()
    with contextlib.closing(sqlite3.connect(store)) as connection:
        connection.execute("CREATE TABLE notes (text)")

    assert refusal(make_host(history.repo, FEW).call, "snapshot_list").code == "store-foreign"


@pytest.fixture
def indexed(make_host, repo):
    repo.commit({"cart.py": "def total():\n    return 0\n"})
    host = make_host(repo, ["graph", "evidence"])
    evidence = host.context().service(Evidence)
    evidence.index(host.context())
    return (
        lambda: evidence.index(host.context()),
        lambda: evidence.ask(host.context(), "graph_query", {"query": "total"})["data"]["data"]["hits"],
    )


def test_a_damaged_index_is_refused_until_it_is_built_again(indexed, scratch_home):
    (index, ask), file = indexed, next(scratch_home.glob("evidence/*/index.duckdb"))
    right = ask()

    for damage in DAMAGE.values() if FULL else [DAMAGE["flipped"]]:
        file.write_bytes(damage(file.read_bytes()))
        with pytest.raises(EvidenceError, match=r"damaged.*covledger evidence index"):
            ask()
        index()
        assert ask() == right


def test_a_damaged_record_of_access_is_refused_untouched(indexed, scratch_home, refusal):
    (index, ask), file = indexed, scratch_home / "evidence" / "access.sqlite"
    whole = file.read_bytes()

    for damaged in (
        DAMAGE["truncated"](whole),
        DAMAGE["garbage header"](whole),
        flipped(whole, range(4096, len(whole))),
    ):
        file.write_bytes(damaged)
        error = refusal(index)
        assert (error.code, "Move it away" in error.remedy) == ("store-damaged", True)
        assert file.read_bytes() == damaged

    file.unlink()
    index()
    assert ask()
