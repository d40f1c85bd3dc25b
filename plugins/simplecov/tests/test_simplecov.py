"""SimpleCov's layouts. tests/e2e/test_corpus.py has a real result set."""

import json

import pytest

from covledger.api import UNRELIABLE, CovledgerError
from covledger.testing import FormatContract

PATH = "/ci/app/lib/a.rb"
BRANCHES = {"[:if, 0, 2, 4, 4, 7]": {"[:then, 1, 3, 6, 3, 9]": 0, "[:else, 2, 2, 4, 4, 7]": 3}}


def result_set(*entries, seconds=1):
    return json.dumps(
        {f"suite {n}": {"coverage": {PATH: each}, "timestamp": 1 + n * seconds} for n, each in enumerate(entries)}
    )


def formatted(**entry):
    return json.dumps({"meta": {"simplecov_version": "0.22.0"}, "coverage": {PATH: entry}, "groups": {}}, indent=1)


def arm(line, coverage):
    return {"type": "then", "start_line": line, "end_line": line, "coverage": coverage}


@pytest.fixture
def read(make_host, repo):
    repo.commit({"lib/a.rb": "code\n" * 4})
    host = make_host(repo)
    return lambda text: host.read(repo.write("report", text))


class TestResultSet(FormatContract):
    report = result_set(
        {"lines": [1, 3, 0, None], "branches": BRANCHES, "methods": {'["A", :f, 1, 0, 4, 3]': 3}}, [1, 0, 0, None]
    )
    lines = {"lib/a.rb": {1: 2, 2: 3, 3: 0}}


class TestFormatter(FormatContract):
    report = formatted(
        lines=[1, None, 0, "ignored"],
        branches=[arm(3, 0)],
        methods=[{"name": "A#f", "start_line": 1, "end_line": 3, "coverage": 1}],
    )
    lines = {"lib/a.rb": {1: 1, 3: 0}}


@pytest.mark.parametrize(
    "text",
    [
        result_set([1, None, 0]),
        result_set([1, None, 0]).replace("suite 0", "coverage"),
        json.dumps({"version": 1, "RSpec": {"timestamp": 1, "coverage": {PATH: {"lines": [1, None, 0]}}}}),
        json.dumps({"coverage": {"lib/a.rb": {"lines": [1, None, 0], "branches": []}}}),
        json.dumps({"timestamp": 1, "command_name": "x", "files": [{"filename": PATH, "coverage": [1, None, 0]}]}),
    ],
)
def test_every_layout_is_recognised(read, text):
    found = read(text)

    assert (found.files["lib/a.rb"].lines, found.files["lib/a.rb"].branches, found.warnings) == ({1: 1, 3: 0}, None, ())


def test_suites_add_up_by_position_whatever_the_ids(read):
    other = {"[:if, 7, 2, 4, 4, 7]": {"[:then, 8, 3, 6, 3, 9]": 1, "[:else, 9, 2, 4, 4, 7]": 0}}
    methods = {'["A", :f, 1, 0, 4, 3]': 1}

    text = result_set(*({"lines": [1, 1], "branches": each, "methods": methods} for each in (BRANCHES, other)))

    file = read(text).files["lib/a.rb"]
    assert file.branches_by_line() == {2: (2, 2)}
    assert [(each.name, each.line, each.end_line, each.hits) for each in file.functions] == [("A#f", 1, 4, 2)]


def test_the_guessed_lines_of_a_file_that_one_suite_never_loaded_are_no_misses(read):
    assert read(result_set([1, None, 0], [0, 0, 0])).files["lib/a.rb"].lines == {1: 1, 3: 0}


def test_an_old_suite_is_named_and_its_other_text_is_left_out(read):
    found = read(result_set([1, 1], [1, 0, None], seconds=601))

    assert found.files["lib/a.rb"].lines == {1: 1, 2: 0}
    assert ("'suite 0'" in found.warnings[0], "different texts" in found.warnings[1]) == (True, True)


def test_what_is_marked_is_left_out_by_the_formatter_and_warned_of_in_a_result_set(read, repo):
    repo.commit({"lib/a.rb": "code\n# :nocov:\ncode\n"})

    found = read(formatted(lines=[1, "ignored", "ignored"], branches=[arm(1, 1), arm(1, 0), arm(3, "ignored")]))

    file = found.files["lib/a.rb"]
    assert (file.lines, file.branches_by_line(), found.warnings) == ({1: 1}, {1: (1, 2)}, ())
    assert ":nocov:" in read(result_set([1, None, 0])).warnings[0]


@pytest.mark.parametrize(("source", "freshness"), [(["code"] * 4, "assumed"), (["other"] * 4, "stale")])
def test_an_embedded_source_that_differs_makes_the_file_stale(read, source, freshness):
    assert read(formatted(lines=[1], source=source)).freshness == {"lib/a.rb": freshness}


def test_odd_branches_methods_and_negatives_warn(read):
    found = read(result_set({"lines": [3.0, -1], "branches": {"if": {}}, "methods": [1]}))

    assert (found.files["lib/a.rb"].lines, len(found.warnings)) == ({1: 3, 2: UNRELIABLE}, 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (result_set([1, "x"]), "a.rb, line 2: 'x' is not a whole number"),
        (result_set([1, True]), "True is not a whole number"),
        (result_set({"oneshot_lines": [1]}), "no line counts"),
        (result_set({"lines": 3}), "not a list"),
        (result_set([1])[:-5], "cut off"),
        (result_set([None]), "No measured lines"),
    ],
)
def test_an_unusable_report_is_refused_with_its_cause(read, text, words):
    with pytest.raises(CovledgerError, match=words):
        read(text)
