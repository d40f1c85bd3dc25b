"""What holds for a report of any format."""

import gzip
import itertools
import os
import sqlite3

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Totals, percent, rate

LCOV = "SF:a.py\nDA:1,1\nDA:2,0\nend_of_record\n"
COBERTURA = (
    '<coverage><packages><package><classes><class filename="a.py"><lines>{}</lines></class>'
    "</classes></package></packages></coverage>"
)


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": "x = 1\n" * 9})
    return make_host(repo)


def refusal(host, content, name="lcov.info", **arguments):
    with pytest.raises(CovledgerError) as raised:
        host.call("coverage_import", report_path=host.repo.write(name, content), **arguments)
    assert host.call("snapshot_list") == []
    assert name in raised.value.cause
    return raised.value


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
        lambda text: zstandard.compress(text.encode()),
        lambda text: zstandard.compress(text[:9].encode()) + zstandard.compress(text[9:].encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        LCOV,
        '<?xml version="1.0" encoding="utf-8"?>\n'
        + COBERTURA.format('<line number="1" hits="1"/><line number="2" hits="0"/>'),
    ],
)
def test_content_decides_whatever_the_name_and_encoding(host, text, encode):
    assert host.read(host.repo.write("coverage.json", encode(text))).files["a.py"].lines == {1: 1, 2: 0}


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        ("", "no-measured-lines", "neither 0% nor 100%"),
        ("TN:\nSF:a.py\nend_of_record\n", "no-measured-lines", "lists no executable line"),
        ("mode: set\n", "no-measured-lines", "No measured lines"),
        ("hello\n", "report-unrecognised", "line 1 begins 'hello"),
        (bytes(range(256)), "report-unrecognised", "no format"),
        ('{"name": "package"}', "report-unrecognised", "no format"),
        ('<coverage generated="1" clover="3.2.0"><project/></coverage>', "report-unusable", "Clover"),
        ('{"RSpec": {"coverage": {}}}', "report-unusable", "SimpleCov"),
        ("<testsuites/>", "report-unusable", "JUnit"),
        ("<!DOCTYPE html><html>", "report-unusable", "HTML"),
        ('{"total": {"lines": {"pct": 1}, "statements": {"total": 1, "pct": 1}}}', "report-unusable", "summary"),
        (COBERTURA.format('<line number="1" hits="1"/>')[:-30], "report-malformed", "line 1, column"),
        ('{"meta": {"format": 3}, "files": {"a.py": {"executed_lines": [1', "report-malformed", "line 1, column"),
        (gzip.compress(LCOV.encode(), mtime=0)[:-9], "report-malformed", "cut off"),
        (zstandard.compress(LCOV.encode() * 50)[:-3], "report-malformed", "cut off"),
    ],
)
def test_an_unusable_report_is_explained_and_stores_nothing(host, content, code, said):
    error = refusal(host, content)

    assert error.code == code
    assert said in error.cause


def test_coverage_pys_database_is_explained(host, tmp_path):
    with sqlite3.connect(tmp_path / "data") as database:
        database.execute("CREATE TABLE line_bits (x)")

    assert "coverage json" in refusal(host, (tmp_path / "data").read_bytes(), ".coverage").remedy


def test_a_named_format_must_fit_and_aliases_ignore_case(host):
    assert "holds lcov data, not coveragepy" in refusal(host, LCOV, format="Coverage.PY").cause
    assert host.read("lcov.info", format="LCOV").formats == ("lcov",)
    with pytest.raises(CovledgerError, match=r"Use one of: auto.*unknown-format"):
        host.read("lcov.info", format="tally")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstandard.compress])
def test_the_size_limit_counts_decompressed_bytes_and_a_repository_cannot_widen_it(make_host, repo, compress):
    repo.commit({"a.py": "x\n", ".covledger.toml": "max_report_bytes = 99999999\n"})
    host = make_host(repo, COVLEDGER_MAX_REPORT_BYTES="5000")

    assert refusal(host, compress(LCOV.encode() * 200)).code == "report-too-large"
    assert "max_report_bytes, which is ignored" in host.read(repo.write("small", compress(LCOV.encode()))).warnings[-1]


def test_one_bad_shard_refuses_them_all(host, repo):
    assert refusal(host, "SF:a.py\nDA:1,x\n", report_paths=[repo.write("good.info", LCOV)]).code == "report-malformed"


def test_a_pipe_or_folder_is_refused_without_waiting(host, repo):
    os.mkfifo(repo.path / "pipe")
    for name in ("pipe", ".git", "absent"):
        with pytest.raises(CovledgerError, match="report-missing"):
            host.read(name)


def test_huge_counts_are_stored_and_added_exactly(host, repo):
    shard = f"SF:a.py\nDA:1,{2**63 + 1}\nDA:2,1.5e+20\nDA:3,3.0\nend_of_record\n"
    snapshot = host.call("coverage_import", report_paths=[repo.write(name, shard) for name in "abc"])

    lines = host.call("snapshot_files", snapshot_id=snapshot["id"], file_path="a.py")["lines"]

    assert [line["hits"] for line in lines] == [3 * 2**63 + 3, 45 * 10**19, 9]


@pytest.mark.parametrize("bad", [-3, 2**64 - 2])
def test_a_negative_count_is_no_miss_and_cancels_no_hit(host, repo, bad):
    racy = repo.write("racy", f"SF:a.py\nDA:1,{bad}\nDA:2,{bad}\nBRDA:1,0,0,{bad}\nBRDA:1,0,1,1\nend_of_record\n")

    found = host.read(racy, repo.write("other", "SF:a.py\nDA:1,3\nDA:2,0\nend_of_record\n"))

    assert found.files["a.py"].lines == {1: 3, 2: UNRELIABLE}
    assert Totals.of(found.files["a.py"]).counts()[:4] == (1, 1, 1, 1)
    assert "unreliable: neither a hit nor a miss (3 cases, such as a.py:1 in racy)" in found.warnings[0]


def test_lines_outside_the_file_are_left_out_with_a_warning(host, repo):
    text = f"SF:a.py\nDA:0,1\nDA:9,1\nDA:10,0\nDA:{10**30},0\nBRDA:10,0,0,0\nFN:11,f\nFNDA:0,f\nend_of_record\n"

    found = host.read(repo.write("lcov.info", text))

    assert Totals.of(found.files["a.py"]).counts()[:6] == (1, 1, 0, 0, 0, 0)
    assert "(line 0, or past the end) is left out (3 cases, such as a.py:0" in found.warnings[0]


def test_branch_fractions_are_not_added_but_called_a_lower_bound(host, repo):
    half = COBERTURA.format('<line number="1" hits="1" branch="true" condition-coverage="50% (1/2)"/>')
    keyed = "SF:a.py\nDA:1,1\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nend_of_record\n"

    for second in (half, keyed):
        found = host.read(repo.write("one", half), repo.write("two", second))
        assert found.files["a.py"].branches_by_line() == {1: (1, 2)}
        assert "lower bound" in found.warnings[0]


def test_a_kind_that_no_report_has_is_not_measured_rather_than_zero(host, repo):
    snapshot = host.call("coverage_import", report_path=repo.write("lcov.info", LCOV))

    assert (snapshot["line_rate"], snapshot["total_branches"], snapshot["branch_rate"]) == (0.5, None, None)


def test_rounding_never_gives_a_false_zero_or_hundred():
    assert [percent(rate(*pair)) for pair in ((9996, 10000), (1, 10**8), (3, 3), (0, 3), (0, 0))] == [
        "99.9%",
        "0.1%",
        "100%",
        "0%",
        "not measured",
    ]
    assert rate(10**8 - 1, 10**8) < 1


SHARD = st.dictionaries(
    st.integers(1, 9), st.tuples(st.integers(-1, 3), st.lists(st.integers(-1, 2), max_size=2)), min_size=1
)


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck), database=None)
@given(st.lists(SHARD, min_size=2, max_size=3))
def test_merging_ignores_order_and_covers_what_any_shard_covers(host, shards):
    def text(shard):
        branches = (f"BRDA:{line},0,{n},{hits}\n" for line, (_, arms) in shard.items() for n, hits in enumerate(arms))
        return (
            "SF:a.py\n"
            + "".join([*(f"DA:{line},{hits}\n" for line, (hits, _) in shard.items()), *branches])
            + "end_of_record\n"
        )

    names = [host.repo.write(f"shard{n}", text(shard)) for n, shard in enumerate(shards)]
    merged = [host.read(*order).files["a.py"] for order in itertools.permutations(names)]
    merged.append(host.read(host.repo.write("joined", "".join(map(text, shards)))).files["a.py"])

    assert all(each == merged[0] for each in merged)
    covered = {line for shard in shards for line, (hits, _) in shard.items() if hits > 0}
    assert {line for line, hits in merged[0].lines.items() if hits > 0} == covered


def test_exclude_leaves_files_out_and_bad_options_are_named(host, repo):
    repo.commit({"gen/b.py": "x\n", "pyproject.toml": '[tool.covledger]\nexclude = ["gen/"]\n'})
    report = repo.lcov({"a.py": {1: 1}, "gen/b.py": {1: 0}})

    assert list(host.read(report).files) == ["a.py"]
    for text in ('exclude = "gen/"', "exclude = [", "path_map = 3", "default_branch = 1"):
        repo.write(".covledger.toml", text)
        with pytest.raises(CovledgerError, match=r"\.covledger\.toml: .*invalid-options"):
            host.read(report)
