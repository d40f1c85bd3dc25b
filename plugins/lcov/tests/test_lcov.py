import base64
import hashlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError, Totals
from covledger.testing import FormatContract

SOURCE = "".join(f"line {n}\n" for n in range(1, 31))
seeded = settings(
    derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck), database=None
)


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.c": SOURCE, "x y/b.c": SOURCE})
    return make_host(repo)


def read(host, *records):
    return host.read(host.repo.write("lcov.info", "\n".join(records)))


def section(host, *records):
    return read(host, "SF:a.c", *records, "end_of_record")


def functions(found):
    return [(f.name, f.line, f.end_line, f.hits) for f in found.files["a.c"].functions]


class TestContract(FormatContract):
    report = (
        "TN:t\nSF:a.c\nFN:1,2,f\nFNDA:1,f\nFNL:0,3\nFNA:0,1,g\nBRDA:1,0,0,-\nDA:1,1,sum\nDA:2,0\nLF:2\nend_of_record\n"
    )
    report += "SF:b.c\nDA:1,5\nDA:2,0\nend_of_record\n"
    lines = {"a.c": {1: 1, 2: 0}, "b.c": {1: 5, 2: 0}}


def test_comments_versions_kf_and_any_order_are_accepted_and_unknown_records_named(host):
    found = read(
        host,
        "# made by hand",
        "TN:",
        "TN:",
        "KF:a.c",
        "VER:7",
        "LF:1",
        "FNDA:2,f",
        "DA:1,2",
        "XY:1",
        "FN:1,f",
        "end_of_record",
    )

    assert (found.files["a.c"].lines, functions(found)) == ({1: 2}, [("f", 1, None, 2)])
    assert found.warnings == ("The unknown record type 'XY' is ignored (a.c in lcov.info).",)


def test_a_path_keeps_its_colon_and_a_checksum_is_opaque(host):
    found = read(host, "SF:C:\\build\\x y\\b.c", "DA:4,1,any,thing", "end_of_record")

    assert (found.files["x y/b.c"].lines, found.freshness, found.warnings) == ({4: 1}, {"x y/b.c": "assumed"}, ())


def test_every_form_of_function_record_is_read(host):
    old = ["FN:1,f<a, b>", "FN:5,9,g(int, int)", "FNDA:3,f<a, b>", "FNDA:0,g(int, int)"]
    new = ["FNL:0,10,12", "FNA:0,1,t<int, int>", "FNA:0,2,t<long>", "FNL:1,20", "FNA:1,0,u"]

    assert functions(section(host, "DA:1,1", *old, *new)) == [
        ("f<a, b>", 1, None, 3),
        ("g(int, int)", 5, 9, 0),
        ("t<int, int>", 10, 12, 3),
        ("u", 20, None, 0),
    ]


def test_functions_that_share_a_name_keep_their_own_counts(host):
    found = section(host, "FN:1,get", "FN:5,get", "FNDA:0,get", "FNDA:4,get", "DA:1,1")

    assert functions(found) == [("get", 1, None, 0), ("get", 5, None, 4)]


def test_branch_prefixes_text_and_dashes(host):
    found = section(
        host, "DA:1,1", "BRDA:1,e0,0,1", "BRDA:1,f0,1,0", "BRDA:1,fU0,2,0", "BRDA:1,U1,0,-", "BRDA:1,2,f(a, b) == 1,-"
    )

    assert found.files["a.c"].branches_by_line() == {1: (1, 3)}


def test_no_line_is_invented_from_a_branch_and_conditions_are_not_branches(host):
    found = section(host, "DA:1,1", "BRDA:2,0,0,1", "MCDC:3,2,t,1,0,a")

    assert (found.files["a.c"].lines, found.files["a.c"].branches_by_line(), found.warnings) == (
        {1: 1},
        {2: (1, 1)},
        (),
    )


def test_repeated_sections_and_records_add_up_and_an_empty_section_is_a_file(host):
    first = ["SF:a.c", "DA:1,1", "DA:1,0", "DA:2,0", "BRDA:1,0,0,1", "BRDA:1,0,0,1", "BRDA:1,0,1,-", "end_of_record"]
    second = ["SF:a.c", "DA:2,5", "BRDA:1,0,1,2", "end_of_record"]

    found = read(host, *first, "SF:x y/b.c", "end_of_record", *second, "")

    assert found.files["a.c"].lines == {1: 1, 2: 5}
    assert list(found.files["a.c"].branches.values()) == [2, 2]
    assert found.files["x y/b.c"].lines == {}


def test_a_missing_end_keeps_the_data_and_warns(host):
    found = read(host, "TN:one", "SF:a.c", "DA:1,1", "TN:two", "SF:x y/b.c", "DA:2,1")

    assert (found.lines_of("one"), found.lines_of("two")) == ({"a.c": [1]}, {"x y/b.c": [2]})
    assert "may be cut off (2 cases" in found.warnings[0]


@pytest.mark.parametrize(
    "record", ["DA:3,NaN", "DA:3,", "DA:3", "DA:,1", "DA:x,1", "DA:3,1.5", "DA:3,1_0", "DA:3,1DA:4,1"]
)
def test_a_bad_line_record_is_refused_with_its_value_and_place(host, record):
    with pytest.raises(CovledgerError, match="report-malformed") as refusal:
        read(host, "SF:a.c", "DA:1,1", "end_of_record", "SF:a.c", record, "end_of_record", "")

    assert refusal.value.cause.startswith("lcov.info, line 5: ")
    assert repr(record) in refusal.value.cause


@pytest.mark.parametrize("records", [("TN:", "DA:1,1"), ("SF:", "DA:1,1"), ("SF:a.c\rDA:1,1\r",)])
def test_lines_of_no_file_or_with_no_line_feed_are_refused(host, records):
    with pytest.raises(CovledgerError, match="report-malformed"):
        read(host, *records)


@pytest.mark.parametrize("record", ["BRDA:1,0,0,x", "BRDA:1", "FN:x,f", "FNDA:NaN,f", "FNL:0", "FNA:9,1,f", "LF:"])
def test_an_odd_branch_or_function_keeps_the_lines_and_warns(host, record):
    found = section(host, "DA:1,1", record)

    assert found.files["a.c"].lines == {1: 1}
    assert "left out" in found.warnings[0]


def test_the_records_are_counted_when_the_totals_disagree(host):
    found = section(host, "DA:1,1", "LF:9", "LH:9")

    assert Totals.of(found.files["a.c"]).total_lines == 1
    assert "LF:9 against 1 records for a.c" in found.warnings[0]


def test_a_test_name_lasts_until_the_next_and_a_test_may_cover_nothing(host):
    def ran(path, hits):
        return f"SF:{path}\nDA:1,{hits}\nend_of_record"

    found = read(host, "TN:one", ran("a.c", 1), ran("x y/b.c", 1), "TN:idle", ran("a.c", 0), "TN:", ran("a.c", 1), "")

    assert found.tests == ("idle", "one")
    assert (found.lines_of("one"), found.lines_of("idle")) == ({"a.c": [1], "x y/b.c": [1]}, {})


@pytest.mark.parametrize("spell", [bytes.hex, lambda digest: base64.b64encode(digest).decode().rstrip("=")])
def test_checksums_outrank_file_times_and_a_declared_commit(host, repo, spell):
    sums = [f"DA:{n},1,{spell(hashlib.md5(f'line {n}'.encode()).digest())}" for n in (1, 2)]
    section(host, *sums)
    repo.write("a.c", SOURCE + "later\n")
    assert host.read("lcov.info").freshness == {"a.c": "verified"}

    repo.commit({"a.c": "above\n" + SOURCE})
    section(host, *sums)
    assert host.read("lcov.info").freshness == host.read("lcov.info", commit="HEAD").freshness == {"a.c": "stale"}


def test_a_large_report_is_split_between_processes_with_the_same_result(host, repo):
    paths = [f"m{n}.c" for n in range(40)]
    repo.commit(dict.fromkeys(paths, SOURCE))
    body = "".join(f"DA:{n},{n % 2}\n" for n in range(1, 31))
    text = "stray\n" + "".join(f"TN:t{k}\nSF:{path}\n{body}end_of_record\n" for k in range(450) for path in paths)
    assert len(text) > 4 << 20

    found = read(host, text)

    assert {path: file.lines for path, file in found.files.items()} == {
        p: {n: n % 2 * 450 for n in range(1, 31)} for p in paths
    }
    assert (len(found.tests), len(found.lines_of("t7"))) == (450, 40)
    assert found.warnings == ("Text outside any LCOV section is ignored (line 1 in lcov.info).",)
    for path in paths[:6]:
        with pytest.raises(CovledgerError, match=f"line {text.count(chr(10)) + 2}: "):
            read(host, f"{text}SF:{path}\nDA:1,x\n")


LINE, COUNT = st.integers(1, 30), st.one_of(st.integers(0, 3), st.just(2**70))
RECORD = st.one_of(
    st.builds("DA:{},{}".format, LINE, COUNT),
    st.builds("BRDA:{},0,{},{}".format, LINE, st.sampled_from(["0", "1", "a, b"]), st.one_of(COUNT, st.just("-"))),
    st.builds("FN:{0},f{1}\nFNDA:{2},f{1}".format, LINE, st.integers(0, 2), COUNT),
)


@seeded
@given(st.lists(RECORD, max_size=12))
def test_the_bulk_and_the_careful_reader_agree(host, records):
    records = sorted(["DA:1,1", *records], key=lambda record: record[:2])

    # A comment inside a section is something that only the careful reader takes.
    assert section(host, *records, "end_of_record\n") == section(host, "#", *records, "end_of_record\n")
