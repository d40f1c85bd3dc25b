import base64
import json

import pytest
import zstandard
from attrs import evolve
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError, FileCoverage, Function, NamedTests, Provenance, pack_file

SOURCE = "".join(f"x{n} = {n}\n" for n in range(9))
NAMES = ["t::a", "t::é[\n]", "t::'c'"]


@pytest.fixture
def ci(make_host, repo):
    repo.commit({"a.py": SOURCE, "b.py": "b = 1\n", ".gitignore": "*.info\n"})
    return make_host(repo)


def measure(host, hits, **arguments):
    return host.call("coverage_import", report_path=host.repo.lcov({"a.py": hits}), **arguments)


def load(host, file, **arguments):
    return host.call("coverage_import", report_path=host.repo.write("saved.info", file.read_bytes()), **arguments)


def refusal(host, file, **arguments):
    before = host.context().project.snapshots.all()
    with pytest.raises(CovledgerError) as caught:
        load(host, file, **arguments)
    assert host.context().project.snapshots.all() == before
    return caught.value


def everything(context, snapshot):
    store = context.project.snapshots
    files, revision = list(store.files(snapshot).values()), store.revision(snapshot)
    return (
        evolve(snapshot, number=0, id="", checkout_path=""),
        [(file.path, file.source_id, file.freshness, file.totals) for file in files],
        list(store.coverage(files)),
        list(store.tests(files)),
        store.test_names(snapshot),
        [(path, id, revision.edited_text(path)) for path, id in revision.edits],
    )


line, hits, word = st.integers(1, 9), st.sampled_from([-1, 0, 1, 7, 2**64 + 5, 10**40]), st.text(max_size=4)
keys = st.lists(st.tuples(line, word), max_size=2).map(tuple)
groups = st.builds(
    NamedTests, st.lists(st.sampled_from(NAMES), min_size=1).map(tuple), st.lists(line).map(tuple), keys, keys
)
coverage = st.builds(
    FileCoverage,
    st.sampled_from(["a.py", "new é.py"]),
    st.dictionaries(line, hits),
    st.none() | st.dictionaries(st.tuples(line, word), hits, max_size=3),
    st.none() | st.dictionaries(line, st.sampled_from([(0, 0), (1, 2)])),
    st.none() | st.lists(st.builds(Function, word, line, hits, st.none() | line, st.none() | word), max_size=3),
    st.none() | st.dictionaries(st.tuples(line, line, line, line), hits, max_size=3),
    st.sets(st.tuples(line, line), max_size=2),
    st.sets(line),
    st.booleans(),
)
provenances = st.builds(
    Provenance,
    suite=st.sampled_from(["default", "e2e"]),
    scope=st.sampled_from(["complete", "subset"]),
    retention=st.sampled_from(["default", "incremental_base"]),
    execution_label=st.none() | word,
    reports=st.just(("out/lcov.info",)),
    run_status=st.sampled_from([None, "passed", "failed"]),
    carried_tests=st.none() | line,
)


def test_any_snapshot_comes_back_the_same(ci, clone, export, tmp_path):
    other, file = clone(ci.repo), tmp_path / "saved"
    ci.repo.write("new é.py", SOURCE.encode() + b"\xff\0\n")
    ci.repo.write("empty.py", "")
    (ci.repo.path / "b.py").unlink()
    files = st.lists(st.tuples(coverage, st.lists(groups, max_size=2), st.booleans()), unique_by=lambda f: f[0].path)

    @settings(max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(files, provenances, st.lists(word, max_size=2))
    def check(drawn, provenance, warnings):
        here, stale = ci.context(), {each.path for each, _, is_stale in drawn if is_stale}
        found = here.gather(here.checkout.working_revision(), [pack_file(*each[:2]) for each in drawn], NAMES)
        judged = tuple(evolve(f, freshness="stale", source_id=None) if f.path in stale else f for f in found.files)
        found = evolve(found, files=judged, warnings=tuple(warnings))
        original = here.project.snapshots.add(found, here.checkout, provenance)
        export(ci, "snapshot", file, snapshot_id=original.id)

        there, name = ci.context(), other.write("saved.info", file.read_bytes())
        there.select(str(other.path))
        id = there.call("coverage_import", {"report_path": name}).envelope["data"]["id"]

        assert everything(there, there.project.snapshots.get(id)) == everything(here, original)

    check()


def test_it_is_a_baseline_and_leaves_the_current_measurement_alone(ci, make_host, clone, export, tmp_path):
    measure(ci, {1: 1, 2: 0})
    export(ci, "snapshot", file := tmp_path / "saved")
    host = make_host(clone(ci.repo))
    host.repo.write("a.py", SOURCE + "y = 1\n")
    own = measure(host, {1: 0, 2: 0, 10: 1})
    host.repo.write("a.py", SOURCE + "y = 2\n")

    loaded = load(host, file)

    assert load(host, file, format="snapshot", branch="main", commit_sha="HEAD")["id"] == loaded["id"]
    assert host.call("project_context")["project"]["latest_snapshot_id"] == own["id"]
    assert host.call("snapshot_latest")["id"] == own["id"]
    assert loaded["id"] in json.dumps(host.call("coverage_review", task="change"))
    fixed = load(host, file, detail_retention="incremental_base")
    assert host.context().project.snapshots.get(fixed["id"]).provenance.retention == "incremental_base"
    assert load(host, file, detail_retention="incremental_base")["id"] == fixed["id"]


def test_an_unmeasured_clone_takes_it_as_current_through_the_commands(cli, repo, clone, tmp_path):
    cli.env["CI"] = "true"
    repo.commit({"a.py": SOURCE})
    cli.run("import", repo.lcov({"a.py": {1: 3, 2: 0}}))
    other = str(clone(repo, "--depth=1").path)

    assert "Saved snapshot" in cli.run("export", "--format", "snapshot", "-o", "../main.covledger").stdout
    assert cli.run("-C", other, "import", str(tmp_path / "main.covledger")).code == 0
    assert "DA:1,3\nDA:2,0\n" in cli.run("-C", other, "export").stdout


@pytest.mark.parametrize("depth", [(), ("--depth=1",)])
def test_a_missing_commit_is_told_from_another_repository(ci, make_host, make_repo, clone, export, tmp_path, depth):
    behind, stranger = clone(ci.repo), make_repo()
    stranger.commit({"a.py": "other = 1\n"})
    ci.repo.commit({"b.py": "b = 2\n"})
    ci.repo.commit({"b.py": "b = 3\n"})
    builder = make_host(clone(ci.repo, *depth))
    builder.repo.git("remote", "set-url", "origin", "https://bot:s3cret@example.invalid/team/app.git")
    measure(builder, {1: 1})
    export(builder, "snapshot", file := tmp_path / "saved")

    assert b"s3cret" not in zstandard.ZstdDecompressor().decompressobj().decompress(file.read_bytes())
    assert refusal(make_host(stranger), file).code == "foreign-snapshot"
    assert refusal(host := make_host(behind), file).code == "commit-not-fetched"
    behind.git("fetch", "--quiet")
    assert load(host, file)["covered_lines"] == 1


def test_a_bad_file_or_flag_stores_nothing(ci, make_host, clone, export, tmp_path):
    ci.repo.commit({"b.py": "b = 2\n"})
    ci.repo.write("b.py", "b = 3\n")
    measure(ci, {1: 1, 2: 0})
    export(ci, "snapshot", file := tmp_path / "saved")
    whole, host = file.read_bytes(), make_host(clone(ci.repo), COVLEDGER_MAX_REPORT_BYTES="2000000")
    text = zstandard.ZstdDecompressor().decompressobj().decompress(whole)

    for arguments in ({"suite": "e2e"}, {"branch": "x"}, {"commit_sha": "HEAD^"}, {"report_paths": ["a.py"]}):
        assert refusal(host, file, **arguments).code == "invalid-argument"
    assert refusal(host, file, execution={"mode": "incremental"}).code == "invalid-argument"
    assert refusal(host, file, format="lcov").code == "report-format-mismatch"

    def changed(number, **values):
        records = [json.loads(each) for each in text.splitlines()]
        records[number] |= values
        return zstandard.compress("".join(json.dumps(each) + "\n" for each in records).encode())

    broken = [
        *(whole[:size] for size in (20, len(whole) // 2, len(whole) - 30, len(whole) - 1)),
        whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:],
        whole + b"more",
        text[: text.rindex(b"{")],
        changed(0, created_at="9999-01-01T00:00:00Z"),
        changed(0, commit="--help"),
        changed(1, text=base64.b64encode(b"forged").decode()),
        changed(1, text=None),
        changed(2, path=".git/config"),
        changed(2, source_id="0" * 40),
        changed(2, freshness="stale"),
        *(changed(2, lines=lines) for lines in ([0, 1], [1, 1], [1], [1, 10], [1, 10**9])),
        *(changed(2, hits=counts) for counts in ([1, -2], [1, 0.5], [1, 10**400], [1, 1, 1])),
        changed(2, branch_counts=[[1, 3, 2]]),
        changed(2, tests=[{"names": ["t"], "lines": [1], "branches": [], "functions": []}]),
        changed(3, records=5),
    ]
    for content, code in (
        *((each, "report-malformed") for each in broken),
        (changed(0, version=2, novel=True), "snapshot-newer"),
        (zstandard.compress(text + b" " * 3_000_000), "report-too-large"),
        *((changed(n, path=path), "path-outside-repository") for n in (1, 2) for path in ("../a.py", "/a.py")),
    ):
        file.write_bytes(content)
        assert refusal(host, file).code == code, content
    file.write_bytes(text)
    assert load(host, file)["total_lines"] == 2
