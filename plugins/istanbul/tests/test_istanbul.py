"""Istanbul's JSON reports."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import UNRELIABLE, CovledgerError, Report, Totals
from covledger.testing import FormatContract
from covledger_istanbul import covledger_report_formats


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.js": "f();\n" * 40})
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


def span(line, column=0, last=None, end_column=9):
    return {"start": {"line": line, "column": column}, "end": {"line": last or line, "column": end_column}}


def decision(loc, *arms, kind="if"):
    return {"type": kind, "loc": loc, "locations": arms}


def function(name, line, last, column=0):
    return {"name": name, "decl": span(line, column), "loc": span(line, column + 10, last)}


NOWHERE = {"start": {}, "end": {}}


def record(statements=None, branches=(), functions=(), first_id=0):
    """Each kind is a list of (place, count)."""
    file = {"path": "a.js"}
    kinds = ("statementMap", "s", statements or [(span(1), 1)]), ("branchMap", "b", branches), ("fnMap", "f", functions)
    for places, counts, pairs in kinds:
        file[places] = {str(n): place for n, (place, _) in enumerate(pairs, first_id)}
        file[counts] = {str(n): count for n, (_, count) in enumerate(pairs, first_id)}
    return file


def report(*arguments, **options):
    return json.dumps({"a.js": record(*arguments, **options)})


SAMPLE = report(
    [(span(2, 2, 5), 3), (span(3), 0), (span(6), 0), (span(6, 12, end_column=20), 2)],
    [(decision(span(2, 2, 5), span(2, 2, 5), NOWHERE), [0, 3])],
    [(function("f", 1, 7), 3)],
)


class TestContract(FormatContract):
    report, lines = SAMPLE, {"a.js": {2: 3, 3: 0, 6: 2}}


@pytest.mark.parametrize("format", ["auto", "istanbul", "nyc"])
def test_a_line_has_the_highest_count_among_statements_that_start_on_it(host, format):
    found = read(host, SAMPLE, format=format)

    assert found.files["a.js"].lines == {2: 3, 3: 0, 6: 2}
    assert (found.formats, found.warnings) == (("istanbul",), ())


def test_statements_are_regions_and_long_ones_have_extents(host):
    file = read(host, SAMPLE).files["a.js"]

    assert file.regions == {(2, 2, 5, 9): 3, (3, 0, 3, 9): 0, (6, 0, 6, 9): 0, (6, 12, 6, 20): 2}
    assert file.statements == {(2, 5)}


def test_a_covered_line_with_a_missed_statement_is_partial_until_a_shard_runs_it(host):
    assert read(host, SAMPLE).files["a.js"].partial == {6}
    other = report([(span(6), 1), (span(6, 12, end_column=20), 0)])
    assert not read(host, SAMPLE, other).files["a.js"].partial


def test_a_function_runs_from_its_declaration_to_the_end_of_its_body(host):
    assert [(f.name, f.line, f.end_line, f.hits) for f in read(host, SAMPLE).files["a.js"].functions] == [
        ("f", 1, 7, 3)
    ]


def test_an_implicit_else_is_a_branch_of_its_decision(host):
    assert read(host, SAMPLE).files["a.js"].branches_by_line() == {2: (1, 2)}


@pytest.mark.parametrize("column", [None, -1])
def test_unknown_columns_are_accepted_and_keep_things_apart(host, column):
    place = span(2, column, end_column=column)
    unnamed = {"name": "f", "decl": place, "loc": place}
    choice = decision(place, place, place)

    found = read(host, report([(place, 1)], [(choice, [1, 1]), (choice, [0, 1])], [(unnamed, 1), (unnamed, 0)]))

    assert Totals.of(found.files["a.js"]).counts() == (1, 1, 4, 3, 2, 1, 1, 1)
    assert found.warnings == ()


def test_reports_with_different_maps_merge_by_position_and_not_by_id(host):
    early, late = decision(span(1), span(1), NOWHERE), decision(span(5), span(5), NOWHERE)
    first = report([(span(5), 0)], [(late, [1, 0])], [(function("(anonymous_0)", 5, 6), 0)])
    second = report(
        [(span(1), 0), (span(5), 2)],
        [(early, [0, 0]), (late, [0, 1])],
        [(function("(anonymous_0)", 1, 2), 0), (function("(anonymous_1)", 5, 6), 4)],
    )

    file = read(host, first, second).files["a.js"]

    assert file.lines == {1: 0, 5: 2}
    assert file.branches_by_line() == {1: (0, 2), 5: (2, 2)}
    assert [(f.line, f.hits) for f in file.functions] == [(1, 0), (5, 4)]


def test_a_file_listed_twice_is_covered_if_either_says_so(host):
    first, second = json.dumps(record([(span(1), 2)])), json.dumps(record([(span(1), 0), (span(2), 0)]))

    assert read(host, f'{{"a.js": {first}, "a.js": {second}}}').files["a.js"].lines == {1: 2, 2: 0}


@pytest.mark.parametrize("entry", [record(), {"data": record()}])
def test_the_map_is_found_after_any_amount_of_jest_results(host, entry):
    results = {"testResults": [{"message": "x" * 100_000}], "coverageMap": {"/ci/a.js": entry}, "success": True}

    found = read(host, json.dumps(results))

    assert (found.files["a.js"].lines, found.warnings) == ({1: 1}, ())


@pytest.mark.parametrize("more", [{}, {"coverageMap": None}])
def test_jest_results_without_coverage_say_how_to_get_it(host, more):
    error = refusal(host, json.dumps({"numTotalTestSuites": 1, "testResults": [], **more}))

    assert (error.code, "--coverage" in error.remedy) == ("report-unusable", True)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_summary_is_refused_with_the_remedy(host, sort_keys):
    figures = {"total": 2, "covered": 1, "skipped": 0, "pct": 50}
    totals = dict.fromkeys(["lines", "statements", "functions", "branches"], figures)

    error = refusal(host, json.dumps({"total": totals, "a.js": totals}, sort_keys=sort_keys, indent=4))

    assert (error.code, "coverage-final.json" in error.remedy) == ("report-unusable", True)


def test_the_oldest_format_is_read_and_its_ignored_code_is_left_out(host):
    skipped = span(3) | {"skip": True}
    branch = {"line": 2, "type": "if", "locations": [span(2), span(2) | {"skip": True}]}
    functions = [({"name": "f", "line": 1, "loc": span(1)}, 1), ({"name": "g", "line": 3, "skip": True}, 0)]

    file = read(host, report([(span(2), 1), (skipped, 0)], [(branch, [1, 0])], functions)).files["a.js"]

    assert (file.lines, file.branches_by_line()) == ({2: 1}, {2: (1, 1)})
    assert [(f.name, f.end_line) for f in file.functions] == [("f", None)]


def test_absent_maps_are_not_measured(host):
    file = read(host, json.dumps({"a.js": {"statementMap": {"0": span(1)}, "s": {"0": 1}}})).files["a.js"]

    assert (file.branches, file.functions) == (None, None)


@pytest.mark.parametrize(
    ("text", "count"),
    [("3.0", 3), ("1.5e+20", 15 * 10**19), ("9007199254740993.0", 2**53 + 1), (str(2**63 + 1), 2**63 + 1)],
)
def test_counts_are_read_exactly(host, text, count):
    sample = report([(span(1), 777)], [(decision(span(1), span(1)), [777])], [(function("f", 1, 2), 777)])

    file = read(host, sample.replace("777", text)).files["a.js"]

    assert (file.lines[1], *file.branches.values(), file.functions[0].hits) == (count, count, count)


@pytest.mark.parametrize(("other", "expected"), [(0, UNRELIABLE), (2, 2)])
def test_a_negative_count_is_no_miss_and_hides_no_hit(host, other, expected):
    found = read(host, report([(span(1), -3), (span(1, 12), other), (span(2), 1)]))

    assert found.files["a.js"].lines[1] == expected
    assert "negative count" in found.warnings[0]


@pytest.mark.parametrize("value", ["null", '"many"', '""', "0.5", "true"])
def test_a_count_that_is_no_number_is_refused_with_its_value_and_place(host, value):
    error = refusal(host, report([(span(1), 777)]).replace("777", value))

    assert error.code == "report-malformed"
    assert f"s['0'] of a.js: '{value}'" in error.cause


@pytest.mark.parametrize(
    "fault", [{"s": {}}, {"s": None}, {"statementMap": {"0": NOWHERE}}, {"statementMap": {"0": span("x")}}]
)
def test_a_statement_without_a_line_or_a_count_is_refused(host, fault):
    error = refusal(host, json.dumps({"a.js": record() | fault}))

    assert (error.code, "a.js" in error.cause) == ("report-malformed", True)


@pytest.mark.parametrize(
    "odd",
    [
        record(branches=[(decision(span(1), span(1)), [None])]),
        record(branches=[(decision(span(1), span(1), span(2)), [1])]),
        record(branches=[(decision(NOWHERE, NOWHERE), [1])]),
        record(functions=[(function("f", 1, 2), "x")]),
        record(functions=[({"name": "f"}, 1)]),
        record() | {"f": {"7": 1}},
        record() | {"b": []},
        record() | {"s": {"0": 1, "7": 1}},
    ],
)
def test_an_odd_branch_function_or_spare_count_only_warns(host, odd):
    found = read(host, json.dumps({"a.js": odd}))

    assert found.files["a.js"].lines == {1: 1}
    assert ["left out" in warning for warning in found.warnings] == [True]


def test_lines_outside_the_file_are_left_out_and_no_extent_is_endless(host):
    found = read(host, report([(span(0), 1), (span(1, last=10**12), 1), (span(99), 0)]))

    assert (found.files["a.js"].lines, found.files["a.js"].statements) == ({1: 1}, ())
    assert "not in its file" in found.warnings[0]


@pytest.mark.parametrize(("text", "code"), [(SAMPLE[:80], "report-malformed"), ("{}\n", "no-measured-lines")])
def test_a_cut_off_or_empty_report_is_never_a_percentage(host, text, code):
    assert refusal(host, text).code == code


def test_key_order_layout_and_unknown_keys_do_not_matter(host):
    file = {"inputSourceMap": {"mappings": "A" * 100_000}, **record(), "hash": [None]}

    found = read(host, "\ufeff" + json.dumps({"$schema": "x", "a.js": file}, indent=2).replace("\n", "\r\n"))

    assert found.files["a.js"].lines == {1: 1}


@pytest.mark.parametrize(
    "other",
    [
        {"files": {"a.py": {"functions": {n: {"executed_lines": [1]} for n in ("statementMap", "s", "testResults")}}}},
        {"data": [{"files": [{"summary": {"lines": {"count": 1, "covered": 1}}}]}]},
    ],
)
def test_other_json_is_not_claimed(host, other):
    assert refusal(host, json.dumps(other)).code == "report-unrecognised"


def test_unwanted_files_are_not_decoded():
    text = json.dumps({"a.js": record(), "b.js": {"path": "b.js", "s": "broken"}})

    assert [file.path for file in parsed(text, lambda path: path == "a.js")] == ["a.js"]


def test_what_is_written_is_read_back(host):
    starts = st.tuples(st.integers(1, 40), st.integers(0, 8))

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(st.dictionaries(starts, st.integers(0, 2**63), min_size=1), st.integers(0, 5))
    def check(counts, first_id):
        text = report([(span(*start), hits) for start, hits in counts.items()], first_id=first_id)
        file = read(host, text).files["a.js"]
        assert file.regions == {(line, column, line, 9): hits for (line, column), hits in counts.items()}
        assert file.lines == {line: max(h for (n, _), h in counts.items() if n == line) for line, _ in counts}

    check()
