"""coverage.py's JSON reports."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError, Report
from covledger.testing import FormatContract
from covledger_coveragepy import covledger_report_formats


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": "pass\n" * 40, "b.py": "pass\n" * 40})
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


def lines(executed=(1,), missing=(), **more):
    return {"executed_lines": executed, "missing_lines": missing, **more}


def report(file, **more):
    return json.dumps({"meta": {"format": 3}, "files": {"a.py": file}, **more})


SAMPLE = report(
    lines(
        [1, 2, 3],
        [4],
        excluded_lines=[9],
        executed_branches=[[2, 3], [3, -1]],
        missing_branches=[[2, 4]],
        contexts={"1": [""], "2": ["t|run"]},
        functions={"f": lines([2, 3], [4], start_line=1), "": lines([1])},
        classes={"": lines([1, 2, 3], [4])},
        summary={"num_statements": 4, "covered_lines": 3, "missing_lines": 1, "percent_covered": 71.4},
    ),
    totals={"num_statements": 4},
)


class TestContract(FormatContract):
    report, lines = SAMPLE, {"a.py": {1: 1, 2: 1, 3: 1, 4: 0}}


@pytest.mark.parametrize("format", ["auto", "coveragepy", "coverage.py", "coverage-json", "coveragepy-json"])
def test_lines_come_from_the_file_and_not_from_its_functions_or_classes(host, format):
    found = read(host, SAMPLE, format=format)

    assert found.files["a.py"].lines == {1: 1, 2: 1, 3: 1, 4: 0}
    assert (found.formats, found.warnings) == (("coveragepy",), ())


def test_a_negative_target_is_a_branch_that_leaves_the_function(host):
    assert read(host, SAMPLE).files["a.py"].branches_by_line() == {2: (1, 2), 3: (1, 1)}


def test_kinds_that_the_report_lacks_are_not_measured(host):
    file = read(host, report(lines())).files["a.py"]

    assert (file.branches, file.functions, file.regions) == (None, None, None)


def test_branch_totals_without_records_are_not_measured_and_say_why(host):
    found = read(host, report(lines(summary={"num_branches": 4})))

    assert found.files["a.py"].branches is None
    assert "before coverage.py 6.5" in found.warnings[0]


def test_one_list_of_branches_alone_is_not_taken_for_full_coverage(host):
    found = read(host, report(lines(executed_branches=[[1, 2]])))

    assert found.files["a.py"].branches is None
    assert "missing_branches is absent" in found.warnings[0]


def test_functions_have_extents_and_leave_out_module_code_and_empty_bodies(host):
    functions = {
        "": lines([1, 5]),
        "C.x": lines([2], [3], start_line=1, excluded_lines=[4]),
        "C.x@5": lines([], [6], start_line=5),
        "old": lines([], [8]),
        "excluded": lines([11], [], start_line=10, excluded_lines=[11]),
    }
    text = report(lines([1, 2, 5, 11], [3, 6, 8], excluded_lines=[4, 11], functions=functions))

    found = [(f.name, f.line, f.end_line, f.hits) for f in read(host, text).files["a.py"].functions]

    assert found == [("C.x", 1, 4, 1), ("C.x", 5, 6, 0), ("old", 8, 8, 0)]


def test_the_phases_of_a_test_are_one_test_and_the_empty_context_is_none(host):
    name = "t.py::test[a|run]"
    contexts = {"1": ["", f"{name}|setup"], "2": [f"{name}|run", f"{name}|teardown", "other"], "3": [f"{name}|run"]}

    found = read(host, report(lines([1, 2], contexts=contexts)))

    assert found.tests == ("other", name)
    assert found.lines_of(name) == {"a.py": [1, 2]}


def test_excluded_lines_are_neither_hit_nor_missed(host):
    summary = {"num_statements": 1, "covered_lines": 1, "missing_lines": 0}
    file = lines([1, 2], [3], excluded_lines=[2, 3], executed_branches=[[2, 3]], missing_branches=[], summary=summary)

    found = read(host, report(file))

    assert (found.files["a.py"].lines, found.files["a.py"].branches, found.warnings) == ({1: 1}, {}, ())


@pytest.mark.parametrize("stated", [1, 2])
def test_line_zero_and_lines_past_the_end_are_left_out_with_one_warning(host, stated):
    found = read(host, report(lines([0, 1], [99], summary={"covered_lines": stated, "missing_lines": 1})))

    assert found.files["a.py"].lines == {1: 1}
    assert ["not in its file" in warning for warning in found.warnings] == [True]


@pytest.mark.parametrize(
    ("summary", "words"),
    [
        ({"num_statements": 2, "covered_lines": 1, "missing_lines": 1}, "docstrings"),
        ({"covered_branches": 0, "missing_branches": 0}, "other jumps"),
        ({"covered_lines": 5}, "covered_lines 5 against 2"),
        ({"missing_lines": 7}, "missing_lines 7 against 1"),
        ({"num_statements": 9}, "num_statements 9 against 3"),
        ({"missing_branches": 2}, "missing_branches 2 against 0"),
        ({"covered_lines": "many"}, "unreadable summary"),
    ],
)
def test_a_gap_to_the_summary_is_explained_and_the_records_stand(host, summary, words):
    found = read(host, report(lines([1, 2], [3], executed_branches=[[1, 2]], missing_branches=[], summary=summary)))

    assert found.files["a.py"].lines == {1: 1, 2: 1, 3: 0}
    assert [words in warning for warning in found.warnings] == [True]


def test_totals_that_show_a_lost_file_warn(host):
    assert "50 against 1 for all files" in read(host, report(lines(), totals={"num_statements": 50})).warnings[0]


def test_pragma_no_branch_raises_no_false_alarm(host):
    summary = {"num_branches": 2, "covered_branches": 2, "missing_branches": 0}

    assert read(host, report(lines(executed_branches=[[1, 2]], missing_branches=[], summary=summary))).warnings == ()


def test_a_file_or_line_listed_twice_is_covered_if_either_says_so(host):
    first, second = json.dumps(lines([1, 3], [2, 3])), json.dumps(lines([2], [1, 4]))

    found = read(host, f'{{"files": {{"a.py": {first}, "a.py": {second}}}}}')

    assert found.files["a.py"].lines == {1: 1, 2: 1, 3: 1, 4: 0}


def test_shards_merge_branches_by_their_target(host):
    shards = [report(lines(executed_branches=[[1, a]], missing_branches=[[1, b]])) for a, b in ((2, -1), (-1, 2))]

    assert read(host, *shards).files["a.py"].branches_by_line() == {1: (2, 2)}


def test_whole_numbers_written_as_floats_are_read(host):
    text = report(
        lines([1.0], [2e1], executed_branches=[[1.0, 2.0]], missing_branches=[], functions={"f": lines([1.0])})
    )

    file = read(host, text).files["a.py"]

    assert (file.lines, file.branches, len(file.functions)) == ({1: 1, 20: 0}, {(1, "2"): 1}, 1)


@pytest.mark.parametrize("value", ["null", '"seven"', '""', "2.5", "true"])
def test_a_line_that_is_no_number_is_refused_with_its_value_and_place(host, value):
    error = refusal(host, report(lines([1, 777])).replace("777", value))

    assert error.code == "report-malformed"
    assert f"executed_lines of a.py: '{value}'" in error.cause


def test_a_bare_nan_or_half_a_surrogate_pair_elsewhere_is_accepted(host):
    text = report(lines(summary={"percent_covered": float("nan")}, note="cut \ud83d, whole \ud83d\ude00"))

    assert [file.lines for file in host.read(host.repo.write("report.json", text)).files.values()] == [{1: 1}]


def test_a_file_without_missing_lines_is_refused_rather_than_fully_covered(host):
    assert "missing_lines" in refusal(host, report({"executed_lines": [1]})).cause


@pytest.mark.parametrize(
    "odd",
    [
        {"executed_branches": [[1, None], [1, 2]], "missing_branches": []},
        {"executed_branches": 3, "missing_branches": []},
        {"functions": {"f": lines(["x"])}},
        {"functions": []},
        {"contexts": {"one": ["t"]}},
        {"contexts": {"1": [None]}},
    ],
)
def test_an_odd_branch_function_or_context_only_warns(host, odd):
    found = read(host, report(lines(**odd)))

    assert found.files["a.py"].lines == {1: 1}
    assert ["unreadable" in warning for warning in found.warnings] == [True]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (SAMPLE[:-40], "report-malformed"),
        (SAMPLE[:22], "report-malformed"),
        ('{"meta": {"format": 3}}', "report-malformed"),
        ('{"meta": {"format": 3}, "files": {}}', "no-measured-lines"),
    ],
)
def test_a_cut_off_or_empty_report_is_never_a_percentage(host, text, code):
    assert refusal(host, text).code == code


def test_key_order_layout_and_unknown_keys_do_not_matter(host):
    contexts = {"1": [f"test_{n}" for n in range(5000)]}
    document = {"about": {"x": 1}, "files": {"a.py": lines(contexts=contexts, zebra=[None])}}

    found = read(host, "\ufeff" + json.dumps(document, sort_keys=True, indent=2).replace("\n", "\r\n"))

    assert (found.files["a.py"].lines, len(found.tests)) == ({1: 1}, 5000)


@pytest.mark.parametrize(
    "other",
    [
        {"a.js": {"path": "a.js", "statementMap": {}, "fnMap": {"0": {"name": "executed_lines"}}}},
        {"testResults": [{"failureDetails": [json.loads(SAMPLE)]}]},
        {"data": [{"files": [{"segments": []}]}], "type": "llvm.coverage.json.export"},
    ],
)
def test_other_json_is_not_claimed(host, other):
    assert refusal(host, json.dumps(other)).code == "report-unrecognised"


def test_unwanted_files_are_not_decoded():
    text = json.dumps({"files": {"a.py": lines(), "b.py": "broken"}})

    assert [file.path for file in parsed(text, lambda path: path == "a.py")] == ["a.py"]


def test_what_is_written_is_read_back(host):
    line = st.integers(1, 40)

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(
        st.dictionaries(line, st.integers(0, 1), min_size=1),
        st.dictionaries(st.tuples(line, st.integers(-40, 40)), st.integers(0, 1)),
    )
    def check(hits, arcs):
        def having(counts, count):
            return [key for key in counts if counts[key] == count]

        branches = {"executed_branches": having(arcs, 1), "missing_branches": having(arcs, 0)}
        file = read(host, report(lines(having(hits, 1), having(hits, 0), **branches))).files["a.py"]
        assert file.lines == hits
        assert file.branches == {(start, str(end)): count for (start, end), count in arcs.items()}

    check()
