"""llvm-cov's JSON exports."""

import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Report
from covledger.testing import FormatContract
from covledger_llvm import covledger_report_formats


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.c": "f();\n" * 40, "a.h": "f();\n" * 40})
    return make_host(repo)


def read(host, *texts, **options):
    return host.read(*(host.repo.write(f"report{n}.json", text) for n, text in enumerate(texts)), **options)


def refusal(host, text, **options):
    with pytest.raises(CovledgerError) as caught:
        read(host, text, **options)
    return caught.value


def parsed(text, wanted):
    [format] = covledger_report_formats()
    return list(format.parse(Report("report.json", io.BytesIO(text.encode()), None, wanted=wanted)))


def enter(line, column, count):
    return [line, column, count, True, True, False]


def resume(line, column, count, gap=False):
    return [line, column, count, True, False, gap]


def skip(line, column):
    return [line, column, 0, False, True, False]


def end(line, column=2):
    return [line, column, 0, False, False, False]


def region(line, column, last, count, file_id=0, expands=0, kind=0):
    return [line, column, last, 30, count, file_id, expands, kind]


def branch(line, true, false, file_id=0):
    return [line, 5, line, 9, true, false, file_id, 0, 4]


def function(name, count, regions, branches=(), filenames=("a.c",)):
    return {"name": name, "count": count, "regions": regions, "branches": branches, "filenames": filenames}


def summary(**kinds):
    return {kind: {"covered": covered, "count": count} for kind, (covered, count) in kinds.items()}


BODY = [enter(1, 1, 2), end(3)]


def export(segments=BODY, functions=None, others=(), totals=None, **file):
    data = {"files": [{"filename": "a.c", "segments": segments, **file}, *others]}
    data |= {key: value for key, value in (("functions", functions), ("totals", totals)) if value is not None}
    return json.dumps({"data": [data], "type": "llvm.coverage.json.export", "version": "2.0.1"})


SAMPLE = export(
    [enter(1, 10, 3), resume(2, 11, 0, gap=True), enter(2, 12, 0), resume(4, 6, 3), end(6)],
    [function("f", 3, [region(1, 10, 6, 3), region(2, 11, 2, 0, kind=3), region(2, 12, 4, 0)], [branch(2, 0, 3)])],
    totals=summary(lines=(4, 6), branches=(1, 2)),
    summary=summary(lines=(4, 6), functions=(1, 1), branches=(1, 2)),
    branches=[branch(2, 0, 3)],
    expansions=[],
)


class TestContract(FormatContract):
    report, lines = SAMPLE, {"a.c": {1: 3, 2: 3, 3: 0, 4: 0, 5: 3, 6: 3}}


@pytest.mark.parametrize("format", ["auto", "llvm", "llvm-json"])
def test_counts_carry_across_lines_until_a_segment_changes_them(host, format):
    found = read(host, SAMPLE, format=format)

    assert found.files["a.c"].lines == {1: 3, 2: 3, 3: 0, 4: 0, 5: 3, 6: 3}
    assert (found.formats, found.warnings) == (("llvm",), ())


def test_functions_code_regions_branches_and_partial_lines_are_filled(host):
    file = read(host, SAMPLE).files["a.c"]

    assert [(f.name, f.line, f.end_line, f.hits) for f in file.functions] == [("f", 1, 6, 3)]
    assert file.regions == {(1, 10, 6, 30): 3, (2, 12, 4, 30): 0}
    assert (file.branches_by_line(), file.partial) == ({2: (1, 2)}, {2})


@pytest.mark.parametrize(
    ("segments", "lines"),
    [
        pytest.param([enter(1, 1, 2), skip(2, 1), resume(4, 7, 2), end(5)], {1: 2, 5: 2}, id="skipped code"),
        pytest.param([enter(1, 1, 2), resume(1, 9, 0, True), enter(3, 1, 0), end(3)], {1: 2, 2: 0, 3: 0}, id="gap"),
        pytest.param([enter(1, 1, 0), resume(1, 9, 5, True), end(1, 12)], {1: 0}, id="a gap starts no region"),
        pytest.param([enter(1, 1, 1), end(1, 5), enter(4, 1, 0), end(4, 5)], {1: 1, 4: 0}, id="between functions"),
        pytest.param([[1, 1, 2, True, True], [2, 2, 0, False, False]], {1: 2, 2: 2}, id="five fields"),
        pytest.param([[1, 1, 2, 1, 1], [2, 2, 0, 0, 0]], {1: 2, 2: 2}, id="flags as numbers"),
        pytest.param([end(2), [*enter(1, 1, 2), "new"]], {1: 2, 2: 2}, id="out of order, with a further field"),
    ],
)
def test_lines_follow_the_rules_of_llvm_cov(host, segments, lines):
    assert read(host, export(segments)).files["a.c"].lines == lines


@pytest.mark.parametrize(("release", "executable"), [({}, False), ({"mcdc_records": []}, True)])
def test_code_after_a_skipped_region_on_its_line_counts_as_the_release_counts_it(host, release, executable):
    segments = [enter(1, 1, 2), skip(2, 1), enter(2, 9, 1), end(3)]

    assert (2 in read(host, export(segments, **release)).files["a.c"].lines) == executable


def test_a_generic_function_counts_once_and_by_its_best_instantiation(host):
    instantiations = [
        function("f<int>", 1, [region(1, 1, 3, 1)], [branch(2, 1, 0)]),
        function("f<char>", 5, [region(1, 1, 3, 5)], [branch(2, 2, 3)]),
        function("f<bool>", 0, [region(1, 1, 3, 0)], [branch(2, 0, 0)]),
    ]

    file = read(host, export([enter(1, 1, 6), end(3)], instantiations)).files["a.c"]

    assert (file.lines, file.regions) == ({1: 6, 2: 6, 3: 6}, {(1, 1, 3, 30): 6})
    assert ([f.hits for f in file.functions], file.branches_by_line()) == ([6], {2: (2, 2)})


def test_a_branch_in_a_macro_is_on_the_line_that_uses_it(host):
    uses = [region(2, 5, 2, 2, 0, 1, kind=1), region(9, 1, 9, 2, 1, 2, kind=1), region(9, 9, 9, 2, 1, 3, kind=1)]
    regions = [region(1, 1, 3, 2), *uses, region(20, 1, 20, 2, 2), region(20, 1, 20, 2, 3)]
    branches = [branch(20, 2, 0, 2), branch(20, 1, 1, 3)]
    header = {"filename": "a.h", "segments": [enter(20, 1, 4), end(20)], "summary": summary(lines=(0, 0))}
    header["branches"] = branches
    functions = [function("f", 2, regions, branches, ["a.c", "a.h", "a.h", "a.h"])]
    expansions = [{"source_region": uses[0], "branches": branches}]

    found = read(host, export(BODY, functions, [header]))
    without_functions = read(host, export(BODY, None, [header], expansions=expansions))

    assert found.files["a.c"].branches_by_line() == {2: (3, 4)}
    assert found.files["a.c"].branches == without_functions.files["a.c"].branches
    assert not found.files["a.h"].branches
    assert found.files["a.h"].regions == {(20, 1, 20, 30): 4}
    assert (found.files["a.c"].functions[0].end_line, found.warnings) == (3, ())


def test_shards_merge_branches_by_position(host):
    shards = [export(BODY, [function("f", 1, [region(1, 1, 3, 1)], [branch(2, n, 1 - n)])]) for n in (0, 1)]

    assert read(host, *shards).files["a.c"].branches_by_line() == {2: (2, 2)}


def test_a_file_listed_twice_is_covered_if_either_says_so(host):
    again = {"filename": "a.c", "segments": [enter(3, 1, 0), end(4)]}

    file = read(host, export(BODY, [function("f", 2, [region(1, 1, 3, 2)])], [again])).files["a.c"]

    assert (file.lines, file.functions[0].hits) == ({1: 2, 2: 2, 3: 2, 4: 0}, 2)


def test_kinds_that_the_export_lacks_are_not_measured(host):
    file = read(host, export(branches=[], totals=summary(branches=(0, 0)))).files["a.c"]

    assert (file.branches, file.functions, file.regions) == (None, None, None)


def test_functions_of_files_that_the_export_leaves_out_are_ignored(host):
    found = read(host, export(BODY, [function("g", 1, [region(1, 1, 3, 1)], filenames=["a.h"])]))

    assert (list(found.files), found.files["a.c"].functions) == (["a.c"], [])


@pytest.mark.parametrize(
    ("name", "shown"), [("a.c:f", "f"), ("src/a.cpp;_ZL1fv", "_ZL1fv"), ("a.m:-[A b:]", "-[A b:]"), ("A::f", "A::f")]
)
def test_a_static_function_is_named_without_its_file(host, name, shown):
    assert read(host, export(BODY, [function(name, 1, [region(1, 1, 3, 1)])])).files["a.c"].functions[0].name == shown


def test_a_function_without_a_name_keeps_its_regions_and_branches(host):
    file = read(host, export(BODY, [function(None, 1, [region(1, 1, 3, 1)], [branch(2, 1, 0)])])).files["a.c"]

    assert (len(file.functions), len(file.regions), file.branches_by_line()) == (1, 1, {2: (1, 2)})


def test_a_summary_only_export_says_that_it_has_no_line_data(host):
    text = json.dumps({"data": [{"files": [{"filename": "a.c", "summary": summary(instantiations=(1, 1))}]}]})

    error = refusal(host, text)

    assert (error.code, "--summary-only" in error.remedy) == ("report-unusable", True)


@pytest.mark.parametrize(
    ("text", "count"),
    [("3.0", 3), ("1.5e+20", 15 * 10**19), ("9007199254740993.0", 2**53 + 1), (str(2**63 + 1), 2**63 + 1)],
)
def test_counts_are_read_exactly(host, text, count):
    sample = export([enter(1, 1, 777), end(1)], [function("f", 777, [region(1, 1, 1, 777)], [branch(1, 777, 777)])])

    file = read(host, sample.replace("777", text)).files["a.c"]

    assert {file.lines[1], file.functions[0].hits, *file.branches.values(), *file.regions.values()} == {count}


@pytest.mark.parametrize("count", [-4, 2**63 - 1, 2**64 - 1])
def test_a_count_that_went_below_zero_is_neither_a_hit_nor_a_miss(host, count):
    found = read(host, export([enter(1, 1, 1), end(1), enter(2, 1, count), enter(2, 5, 0), end(2, 9)]))

    assert found.files["a.c"].lines == {1: 1, 2: UNRELIABLE}
    assert "negative" in found.warnings[0]


@pytest.mark.parametrize("value", ["null", '"many"', '""', "0.5", "true"])
@pytest.mark.parametrize("segment", [enter(777, 1, 1), enter(1, 1, 777)])
def test_a_line_or_count_that_is_no_number_is_refused_with_its_value_and_place(host, segment, value):
    error = refusal(host, export([segment, end(3)]).replace("777", value))

    assert error.code == "report-malformed"
    assert re.search(f"segments of a.c.*{value},", error.cause)


@pytest.mark.parametrize(
    "text",
    [
        export(BODY, [function("f", None, [region(1, 1, 3, 1)])]),
        export(BODY, [function("f", 1, [region(1, 1, 3, 1, file_id=7)])]),
        export(BODY, [function("f", 1, [])]),
        export(BODY, [function("f", 1, [region(1, 1, 3, 1)], [branch(2, "x", 1)])]),
        export(BODY, [None]),
        export(branches=[[2]]),
        export(expansions=[3]),
        export(summary={"lines": "all"}),
    ],
    ids=range(8),
)
def test_an_odd_branch_function_or_summary_only_warns(host, text):
    found = read(host, text)

    assert found.files["a.c"].lines == {1: 2, 2: 2, 3: 2}
    assert ["unreadable" in warning for warning in found.warnings] == [True]


PLAIN = [function("f", 2, [region(1, 1, 3, 2)], [branch(2, 2, 0)])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (export(BODY, PLAIN, summary=summary(lines=(2, 3))), "2/3 lines against 3/3"),
        (export(BODY, None, summary=summary(lines=(9, 9))), "9/9 lines against 3/3"),
        (export(BODY, PLAIN, summary=summary(functions=(1, 2))), "1/2 functions against 1/1"),
        (export(BODY, PLAIN, summary=summary(branches=(1, 4))), "1/4 branches against 1/2"),
        (export(BODY, PLAIN, summary=summary(branches=(1, 1))), "constant condition"),
        (export(summary=summary(lines=(3, 3)), totals=summary(lines=(3, 8))), "for all files"),
        (export([enter(1, 1, 2)]), "has no end"),
    ],
    ids=range(7),
)
def test_signs_of_lost_data_warn(host, text, words):
    assert [words in warning for warning in read(host, text).warnings] == [True]


def test_a_closure_that_the_summary_counts_twice_raises_no_false_alarm(host):
    functions = [function("f", 2, [region(1, 1, 3, 2)]), function("closure", 2, [region(2, 9, 2, 2)])]

    assert read(host, export(BODY, functions, summary=summary(lines=(4, 4), functions=(2, 2)))).warnings == ()


def test_an_endless_region_keeps_the_lines_of_the_file_and_warns(host):
    found = read(host, export([enter(1, 1, 2), end(2**32 - 1)]))

    assert found.files["a.c"].lines == dict.fromkeys(range(1, 41), 2)
    assert "cut short" in found.warnings[0]


def test_a_tiny_export_cannot_expand_to_millions_of_lines(host):
    error = refusal(host, export([enter(line, 1, 1) for line in range(1, 10_000_000, 90_000)]))

    assert "far more lines" in error.cause


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (SAMPLE[:80], "report-malformed"),
        (export(others=[{"filename": "a.h"}]), "report-malformed"),
        (export([]), "no-measured-lines"),
        ('{"data": [{"files": []}], "type": "llvm.coverage.json.export"}', "no-measured-lines"),
    ],
    ids=range(4),
)
def test_a_cut_off_or_empty_export_is_never_a_percentage(host, text, code):
    assert refusal(host, text).code == code


def test_key_order_layout_and_unknown_keys_do_not_matter(host):
    document = json.loads(export(branches=[branch(2, 1, 1)] * 3000, zebra=[None])) | {"cargo_llvm_cov": {}}

    found = read(host, "\ufeff" + json.dumps(document, sort_keys=True, indent=2).replace("\n", "\r\n"))

    assert found.files["a.c"].lines == {1: 2, 2: 2, 3: 2}


@pytest.mark.parametrize(
    "other",
    [
        {"files": {"a.py": {"functions": {name: {"executed_lines": [1]} for name in ("data", "segments")}}}},
        {"a.js": {"data": {"path": "a.js", "statementMap": {}}}},
        {"testResults": [{"failureDetails": [json.loads(SAMPLE)]}]},
    ],
)
def test_other_json_is_not_claimed(host, other):
    assert refusal(host, json.dumps(other)).code == "report-unrecognised"


def test_unwanted_files_are_not_decoded():
    text = export(others=[{"filename": "a.h", "segments": "broken"}])

    assert [file.path for file in parsed(text, lambda path: path == "a.c")] == ["a.c"]


def test_what_is_written_is_read_back(host):
    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 2**62)), min_size=1, max_size=5))
    def check(blocks):
        segments, lines, last = [], {}, 0
        for gap, length, count in blocks:
            first, last = last + gap + 1, last + gap + 1 + length
            segments += [enter(first, 1, count), end(last)]
            lines |= dict.fromkeys(range(first, last + 1), count)
        assert read(host, export(segments)).files["a.c"].lines == lines

    check()
