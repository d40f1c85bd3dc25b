import pytest

from covledger.api import BaselineResolver, CovledgerError, hookimpl
from covledger.api.services import Baseline

CART = "def total(items):\n    return sum(items)\n"
EDITED = (
    CART
    + "\n\ndef refund(order):\n    if order.paid:\n        # Whole orders only.\n        order.pay(\n            -1)\n"
)
REPORT = (
    "SF:cart.py\nFN:1,2,total\nFN:5,9,refund\nDA:1,1\nDA:2,1\nDA:5,1\nDA:6,1\nDA:8,0\n"
    "BRDA:6,0,0,0\nBRDA:6,0,1,1\nend_of_record\n"
)


@pytest.fixture
def host(make_host, repo):
    repo.commit({"cart.py": CART, "README.md": "Shop\n"})
    return make_host(repo)


def measure(host, files, **arguments):
    report = host.repo.write("lcov.info", files) if isinstance(files, str) else host.repo.lcov(files)
    return host.call("coverage_import", report_path=report, **arguments)["id"]


def signs(review):
    return {file["p"]: file["r"] for file in review["change"]["changed_code"]["files"]}


def test_an_edit_and_an_untracked_module_need_no_baseline_snapshot(host, repo):
    repo.write("cart.py", EDITED)
    repo.write("tax.py", "RATE = 2\n")
    measure(host, REPORT + "SF:tax.py\nDA:1,0\nend_of_record\n")

    reply = host.reply("coverage_review")

    review = reply.envelope["data"]
    assert (review["claim_status"], review["baseline"], review["change"]["overall"]) == ("supported", None, None)
    assert signs(review) == {
        "cart.py": [[3, 4, "."], [5, 5, "+"], [6, 6, "~"], [7, 7, "."], [8, 9, "!"]],
        "tax.py": [[1, 1, "!"]],
    }
    assert review["change"]["next_action"]["kind"] == "add_tests"
    head = repo.git("rev-parse", "--short=8", "HEAD")
    assert reply.text.split("\n")[:4] == [
        f"5 changed lines since HEAD ({head}): 3 untested, 1 partly run, 1 covered.",
        "  cart.py:6 partly run in refund",
        "  cart.py:8-9 untested in refund",
        "  tax.py:1 untested",
    ]
    assert "Freshness is assumed" in reply.text


@pytest.mark.parametrize("by_id", [False, True])
def test_a_further_edit_makes_that_file_stale_and_no_old_line_lies_on_it(host, repo, by_id):
    repo.write("cart.py", EDITED)
    repo.write("tax.py", "RATE = 2\n")
    snapshot = measure(host, REPORT + "SF:tax.py\nDA:1,0\nend_of_record\n")
    selector = {"snapshot_id": snapshot} if by_id else None
    repo.write("cart.py", "import os\n" + EDITED)

    reply = host.reply("coverage_review", measurement=selector)

    review = reply.envelope["data"]
    assert (review["claim_status"], review["change"]["changed_code"]["stale_files"]) == ("stale", ["cart.py"])
    assert {sign for _, _, sign in signs(review)["cart.py"]} == {"?", "."}
    assert signs(review)["tax.py"] == [[1, 1, "!"]]
    assert reply.text.startswith("Stale: cart.py ")
    repo.write("cart.py", EDITED)
    assert host.call("coverage_review", measurement=selector)["claim_status"] == "supported"


def test_committing_what_was_measured_keeps_it_fresh(host, repo):
    repo.write("cart.py", EDITED)
    measure(host, REPORT)
    before = signs(host.call("coverage_review"))
    repo.commit()

    after = host.call("coverage_review")

    assert (after["claim_status"], signs(after)) == ("supported", before)


def test_a_fully_covered_change_is_called_tested_only_while_that_holds(host, repo):
    repo.write("cart.py", CART + "x = 1\n")
    repo.write("tests/test_cart.py", "assert 1\n")
    measure(host, {"cart.py": {3: 1}})
    assert host.reply("coverage_review").text.startswith("Tested: ")

    (repo.path / "tests/test_cart.py").unlink()
    reply = host.reply("coverage_review")

    assert reply.text.startswith("Limited: Tests changed after the measurement: tests/test_cart.py")
    assert "Tested" not in reply.text


def test_changed_code_that_the_report_lacks_is_not_measured_and_other_files_are_apart(host, repo):
    for name, text in {
        "tax.py": "# Tax\nRATE = 2\n",
        "notes.py": "# Later.\n",
        "README.md": "New\n",
        "a.json": "{}",
    }.items():
        repo.write(name, text)
    measure(host, {"cart.py": {1: 1}})

    review = host.call("coverage_review")

    code = review["change"]["changed_code"]
    assert (review["claim_status"], code["unmeasured_files"], code["non_code_files"]) == ("limited", ["tax.py"], 2)
    assert signs(review)["tax.py"] == [[1, 1, "."], [2, 2, "?"]]
    repo.write(".covledger.toml", 'exclude = ["tax.py"]')
    assert host.call("coverage_review")["claim_status"] == "supported"


def test_what_cannot_be_read_or_counted_limits_the_claim(host, repo):
    repo.write("blob.py", b"\0")
    repo.write("cart.py", CART + "x = 1\n")
    measure(host, {"cart.py": {1: 1, 3: -1}})

    review = host.call("coverage_review")

    assert (review["claim_status"], signs(review)) == ("limited", {"cart.py": [[3, 3, "?"]]})
    assert review["change"]["changed_code"]["unreadable_files"] == ["blob.py"]


def test_a_change_to_documents_alone_has_no_source_changes(host, repo):
    repo.write("README.md", "New\n")
    measure(host, {"cart.py": {1: 0}})

    review = host.call("coverage_review")

    assert (review["claim_status"], review["change"]["changed_code"]["status"]) == ("supported", "no_source_changes")


def test_a_report_left_in_a_clean_tree_does_not_hide_the_last_commit(host, repo):
    repo.commit({"cart.py": EDITED, "lcov.info": "old"})
    measure(host, REPORT)

    assert [8, 9, "!"] in signs(host.call("coverage_review"))["cart.py"]


def test_without_a_usable_snapshot_nothing_is_claimed(host, repo):
    repo.write("cart.py", EDITED)
    unmeasured = host.call("coverage_review")
    measure(host, {"/other/project.py": {1: 1}})
    invalid = host.reply("coverage_review")

    assert (unmeasured["claim_status"], unmeasured["change"]["next_action"]["kind"]) == (
        "not_measured",
        "obtain_measurement",
    )
    assert invalid.envelope["data"]["claim_status"] == "invalid"
    assert invalid.text.startswith("Invalid: None of the 1 reported paths matched")


def test_with_no_baseline_or_no_git_the_claim_is_limited(make_host, make_repo, host):
    measure(host, {"cart.py": {1: 1}})
    review = host.call("coverage_review", baseline={"kind": "none"})
    assert (review["claim_status"], review["change"]["status"]) == ("limited", "no_baseline")

    plain = make_repo(init=False)
    plain.write("cart.py", CART)
    host = make_host(plain)
    measure(host, {"cart.py": {1: 1}})
    review = host.call("coverage_review")
    assert (review["claim_status"], review["change"]["changed_code"]["status"]) == ("limited", "unavailable")
    assert "not in a git repository" in review["reasons"][0]


def test_moved_lines_and_files_are_no_regression_but_lost_coverage_is(host, repo):
    body = "".join(f"value_{n} = {n}\n" for n in range(9))
    repo.commit({"cart.py": body})
    measure(host, {"cart.py": {1: 1, 2: 0, 3: 1}})
    repo.git("mv", "cart.py", "basket.py")
    repo.write("basket.py", "import os\n" + body)
    measure(host, {"basket.py": {1: 1, 2: 1, 3: 0, 4: 1}})
    assert host.call("coverage_review", task="audit")["change"]["regions"] == [
        {"file_path": "basket.py", "status": "new", "start": 1, "end": 1, "line_count": 1, "covered": True}
    ]

    measure(host, {"basket.py": {1: 1, 2: 1, 3: 1, 4: 0}})
    reply = host.reply("coverage_review")

    change = reply.envelope["data"]["change"]
    assert change["regions"] == [{"p": "basket.py", "r": [[4, 4, "!"], [3, 3, "+"], [1, 1, "+"]]}]
    assert change["files"][0]["l"] == [3, 4, 0.083333]
    assert (change["overall"]["covered_lines_delta"], change["next_action"]["kind"]) == (1, "inspect_regression")
    assert "basket.py:4 no longer covered" in reply.text


@pytest.mark.parametrize("partial", [{}, {"execution": {"mode": "incremental"}}])
def test_a_missing_shard_or_a_subset_is_a_different_scope_and_no_drop(host, repo, partial):
    repo.commit({"tax.py": "RATE = 2\n"})
    full = measure(host, {"cart.py": {1: 1, 2: 1}, "tax.py": {1: 1}})
    shard = measure(host, {"cart.py": {1: 1, 2: 0}} | ({"tax.py": {1: 0}} if partial else {}), **partial)

    review = host.call("coverage_review", measurement={"snapshot_id": shard}, baseline={"snapshot_id": full})

    assert (review["claim_status"], review["change"]["overall"], review["change"]["regions"]) == ("limited", None, [])
    assert "The scopes differ" in review["reasons"][-1]


def test_an_older_snapshot_is_reviewed_against_the_sources_that_it_measured(make_host, host, repo):
    repo.write("cart.py", EDITED)
    repo.write("tax.py", "RATE = 2\n")
    older = measure(host, REPORT)
    then = signs(host.call("coverage_review"))
    (repo.path / "tax.py").unlink()
    repo.commit({"cart.py": "gone = 1\n"})
    measure(host, {"cart.py": {1: 1}})

    review = make_host(repo).call("coverage_review", measurement={"snapshot_id": older})

    assert signs(review) == then
    assert "not the working tree" in " ".join(review["notes"])


def test_a_snapshot_whose_commit_is_lost_is_stale_and_no_crash(host, repo):
    repo.commit({"cart.py": EDITED})
    older = measure(host, REPORT)
    repo.git("reset", "--hard", "HEAD^")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")

    assert host.call("coverage_review")["claim_status"] == "stale"
    with pytest.raises(CovledgerError, match=r"unknown-ref|no-merge-base"):
        host.call("coverage_review", measurement={"snapshot_id": older})


def test_the_three_representations(host, repo):
    repo.write("cart.py", EDITED)
    measure(host, REPORT)

    compact, review, audit = (
        host.call("coverage_review", **each) for each in ({}, {"representation": "review"}, {"task": "audit"})
    )

    assert compact["change"]["changed_code"]["files"][0]["functions"] == {"6": "refund", "8": "refund"}
    assert compact["change"]["changed_code"]["legend"]["!"] == "uncovered"
    assert "current" not in compact["change"]
    [file] = review["change"]["changed_code"]["files"]
    assert file["uncovered"] == [{"start": 8, "end": 9, "line_count": 2, "function": "refund"}]
    assert (audit["representation"], audit["focus"], audit["change"]["changed_code"]["files"]) == (
        "audit",
        "change",
        [file],
    )


def test_a_gap_split_only_by_blank_lines_counts_once_against_the_limit(host, repo):
    repo.write("tax.py", "x = 1\n\n" * 8)
    measure(host, {"tax.py": dict.fromkeys(range(1, 17, 2), 0)})

    assert host.reply("coverage_review", limits={"max_regions": 1}).envelope["page"] is None


def test_options_narrow_the_review_or_add_the_source(host, repo):
    repo.write("cart.py", EDITED.replace("sum(items)", "sum( items )"))
    repo.write("tax.py", "RATE = 2\n")
    measure(host, REPORT)

    review = host.call(
        "coverage_review",
        measurement={"file_path": "./cart.py"},
        ignore_whitespace=True,
        source={"include": True, "context_lines": 0},
    )

    assert (review["claim_status"], list(signs(review)), signs(review)["cart.py"][0]) == (
        "supported",
        ["cart.py"],
        [3, 4, "."],
    )
    assert [line["line_number"] for shown in review["change"]["source"][0]["ranges"] for line in shown["lines"]] == [
        6,
        8,
        9,
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"measurement": {"snapshot_id": "a", "run_id": "b"}}, "both snapshot_id and run_id"),
        ({"measurement": {"run_id": "b"}}, "run-not-found"),
        ({"measurement": {"snapshot_id": "a"}}, "snapshot-not-found"),
        ({"measurement": {"file_path": "../x.py"}}, "path-outside-repository"),
        ({"measurement": {"file_path": "typo.py"}}, "file-not-found"),
        ({"baseline": {"kind": "parent_commit", "ref": "main"}}, "does not take baseline.ref"),
        ({"baseline": {"kind": "yesterday"}}, "The kinds are: default"),
    ],
)
def test_a_wrong_selector_is_refused(host, arguments, said):
    with pytest.raises(CovledgerError, match=said):
        host.call("coverage_review", **arguments)


def test_without_baselines_the_change_names_the_remedy_and_history_works(make_host, repo):
    host = make_host(repo, COVLEDGER_DISABLE="baselines")

    with pytest.raises(CovledgerError, match="remove baselines from COVLEDGER_DISABLE"):
        host.call("coverage_review")
    assert host.call("coverage_review", task="history")["claim_status"] == "not_measured"


def test_a_test_edited_between_the_run_and_the_import_limits_the_claim(host, repo):
    repo.write("cart.py", CART + "x = 1\n")
    report = repo.lcov({"cart.py": {3: 1}})
    repo.write("test_cart.py", "")
    host.call("coverage_import", report_path=report)

    assert host.reply("coverage_review").text.startswith("Limited: Tests changed after the measurement: test_cart.py")


def test_a_lost_branch_is_named(host, repo):
    branches = "SF:cart.py\nDA:1,1\nBRDA:1,0,0,1\nBRDA:1,0,1,{}\nend_of_record\n"
    measure(host, branches.format(1))
    measure(host, branches.format(0))

    reply = host.reply("coverage_review", baseline={"kind": "previous_snapshot"})

    assert "cart.py:1 takes fewer branches" in reply.text
    assert reply.envelope["data"]["change"]["next_action"]["kind"] == "inspect_regression"


def test_a_stale_snapshot_as_the_baseline_limits_the_claim(host, repo):
    report = repo.lcov({"cart.py": {1: 1}})
    repo.write("cart.py", EDITED)
    host.call("coverage_import", report_path=report)
    measure(host, REPORT)

    assert host.call("coverage_review", baseline={"kind": "previous_snapshot"})["claim_status"] == "limited"


@pytest.mark.parametrize(("from_snapshot", "status"), [(True, "limited"), (False, "supported")])
def test_any_resolver_can_say_that_its_base_is_a_snapshots_sources(make_host, host, repo, from_snapshot, status):
    def oldest(context, query):
        store = context.project.snapshots
        return Baseline("oldest", "the oldest", store.revision(store.all()[-1]), store.all()[-1], from_snapshot)

    class Oldest:
        @hookimpl
        def covledger_baseline_resolvers(self):
            yield BaselineResolver("oldest", "The first snapshot", oldest)

    report = repo.lcov({"cart.py": {1: 1}})
    repo.write("cart.py", EDITED)
    host.call("coverage_import", report_path=report)
    measure(host, REPORT)

    review = make_host(repo, ["review", Oldest()]).call("coverage_review", baseline={"kind": "oldest"})

    assert review["claim_status"] == status


def test_what_the_answer_does_not_count_is_noted(host, repo):
    repo.write("cart.py", CART + "def debug():  # pragma: no cover - for people\n    while 1: pass\n")
    repo.write("deploy", "#!/bin/sh\n")
    measure(host, {"cart.py": {1: 1}}, suite="unit")
    measure(host, {"cart.py": {1: 1}}, suite="e2e")
    subset = measure(host, {"cart.py": {1: 1}}, execution={"mode": "incremental"}, suite="e2e")

    notes = " ".join(host.call("coverage_review")["notes"])

    assert [each for each in ("cart.py:3 (for people)", "deploy", "and not unit", subset) if each not in notes] == []


@pytest.mark.parametrize(
    ("ending", "sign"), [("", "?"), ("LF:2\nend_of_record\n", "?"), ("LF:1\n", "."), ("end_of_record\n", ".")]
)
def test_code_that_a_cut_off_section_lacks_is_not_taken_for_non_executable(host, repo, ending, sign):
    repo.write("cart.py", CART + "x = 1\ny = 2\n")
    measure(host, f"SF:cart.py\nDA:3,1\n{ending}")

    assert signs(host.call("coverage_review"))["cart.py"] == [[3, 3, "+"], [4, 4, sign]]
