"""Validation, budgets and cursors, which every operation gets from the host."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError


@pytest.fixture
def host(make_host, repo):
    repo.commit({"README.md": ""})
    lines = {f"src/é{n}.py": {line: line % 2 for line in range(1, 21)} for n in range(12)}
    for path in lines:
        repo.write(path, "x = 1\n" * 20)
    host = make_host(repo)
    host.call("coverage_import", report_path=repo.lcov(lines))
    return host


def words(data):
    return len([piece for piece in re.split(r"[\s\[\]{},:]", json.dumps(data, separators=(",", ":"))) if piece])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            {"limits": {"max_files": "3"}},
            "limits.max_files must be an integer from 1 to 50, not the string '3'. Write it like 3",
        ),
        ({"limits": {"max_files": True}}, "limits.max_files must be an integer"),
        ({"limits": {"max_files": 1.5}}, "limits.max_files must be an integer"),
        ({"limits": {"max_words": 49}}, "from 50 to 5000, not 49"),
        ({"source": {"ranges": "[]"}}, 'Write it like [{"file_path": "text", "start": 1, "end": 1}]'),
        ({"source": {"ranges": [{"start": 1, "end": 1}]}}, "source.ranges[0].file_path is required"),
        ({"source": {"include": 1}}, "true or false"),
        ({"baseline": "main"}, "baseline must be an object"),
        ({"baseline": {"branch": "main"}}, "'baseline.branch' is not an argument. The arguments there are: kind, ref"),
        ({"tasks": "change"}, "'tasks' is not an argument"),
        ({"task": " "}, "not blank"),
        ({"task": "\ud800"}, "task must be text"),
        ({"task": "nope"}, "change, history, insight"),
        ({"representation": "short"}, "one of compact, review, audit"),
        ({"repo_path": 3}, "repo_path must be a string"),
    ],
)
def test_a_wrong_argument_is_named_with_its_right_form(make_host, repo, arguments, said):
    with pytest.raises(CovledgerError, match="invalid-argument") as refusal:
        make_host(repo).call("coverage_review", **arguments)

    assert said in str(refusal.value)


def test_null_means_omitted(host):
    nulls = {"task": None, "baseline": {"kind": None}, "limits": None, "cursor": None, "repo_path": None}

    assert host.call("coverage_review", **nulls)["change"] == host.call("coverage_review")["change"]


def test_repo_path_selects_another_project_and_is_echoed(host, make_repo):
    other = make_repo()

    assert host.reply("project_context", repo_path=str(other.path)).envelope["context"]["repo_key"] == str(other.path)
    for wrong, code in (("relative/path", "project-not-found"), (str(other.path / "nope"), "no-repository")):
        with pytest.raises(CovledgerError, match=code):
            host.call("project_context", repo_path=wrong)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck), database=None)
@given(
    st.sampled_from(["change", "audit", "history", "insight", "all", "source"]),
    st.sampled_from(["compact", "review", "audit"]),
    st.integers(50, 700),
    st.integers(1000, 6000),
)
def test_no_answer_exceeds_its_budgets(host, task, representation, max_words, max_bytes):
    limits = {"max_words": max_words, "max_bytes": max_bytes, "max_files": 50, "max_regions": 100}
    source = {"ranges": [{"file_path": "src/é1.py", "start": 1, "end": 20}]}

    envelope = host.reply(
        "coverage_review", task=task, representation=representation, limits=limits, source=source
    ).envelope

    assert words(envelope["data"]) <= max_words
    assert len(json.dumps(envelope, separators=(",", ":"))) <= max_bytes
    assert envelope["data"]["claim_status"] == "supported"


@pytest.mark.parametrize("limits", [{}, {"max_words": 50}, {"max_bytes": 1000}, {"max_files": 1, "max_regions": 100}])
def test_cursors_give_every_item_once(host, limits):
    seen, cursor = [], None
    while True:
        reply = host.reply("coverage_review", limits=limits, cursor=cursor)
        page, files = reply.envelope["page"], reply.envelope["data"]["change"]["changed_code"]["files"]
        seen += [(file["p"], start, sign) for file in files for start, _, sign in file["r"]]
        if not (cursor := page["next_cursor"]):
            break
        assert (page["left_out"].get("gaps", 0), sum(page["left_out"].values())) == (
            max(120 - len(seen), 0),
            240 - len(seen),
        )
        assert cursor in reply.text

    assert len(seen) == len(set(seen)) == 240
    assert {sign for _, _, sign in seen[:120]} == {"!"}


def test_a_foreign_malformed_or_outdated_cursor_is_refused(host, repo):
    cursor = host.reply("coverage_review").envelope["page"]["next_cursor"]

    def refused(**arguments):
        with pytest.raises(CovledgerError, match="invalid-cursor"):
            host.call("coverage_review", **arguments)

    refused(cursor="nonsense")
    refused(cursor="9" + cursor)
    refused(cursor=cursor, task="insight")
    repo.write("src/é0.py", "x = 2\n")
    refused(cursor=cursor)


def test_an_import_over_budget_is_trimmed_and_never_refused(host, repo):
    reply = host.reply("coverage_import", report_path="lcov.info", max_words=50)

    assert words(reply.envelope["data"]) <= 50
    assert reply.envelope["page"]["dropped_fields"] > 0
    assert host.call("snapshot_latest")["id"] == reply.envelope["data"]["id"]
