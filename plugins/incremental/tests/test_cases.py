import pytest

from covledger.api import CovledgerError

SCRIPT = """
[ "$1" = none ] && exit
while [ "$1" = 5 ] && [ ! -e go.xml ]; do sleep 0.02; done
printf 'SF:a.py\\nDA:1,1\\nDA:%s,1\\nend_of_record\\n' "${1:-2}" > a.info
printf 'SF:b.py\\nDA:%s,1\\nend_of_record\\n' "${1:-2}" > b.info
"""


@pytest.fixture
def run(host, repo):
    repo.commit({"run.sh": SCRIPT})
    artifacts = {name: {"path": f"{name}.info", "coverage_format": "lcov"} for name in "ab"}
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "fine"}
    host.call("register_test_command", name="t", command="sh run.sh {{args}}", artifact_paths=artifacts, **approval)

    def run(*arguments, base=None, **more):
        baseline = base and {"kind": "explicit", "snapshot_id": base}
        asked = {"command_ref": "t", "arguments": list(arguments), "baseline": baseline, "wait": True}
        return host.call("run_test", **asked | more)

    return run


def test_a_case_is_reviewed_once_with_all_its_reports(host, run, repo):
    base = run(detail_retention="incremental_base")["coverage_ingest"]["combined_snapshot_id"]

    case = run("3", base=base)

    review = case["incremental_review"]
    assert host.context().project.snapshots.get(base).provenance.retention == "incremental_base"
    assert (review["status"], review["claim_status"]) == ("measured", "supported")
    assert review["incremental"]["current_snapshot_ids"] == case["coverage_ingest"]["snapshot_ids"]
    assert (review["measurement"]["covered_lines"], review["baseline"]["covered_lines"]) == (5, 3)
    assert review["incremental"]["diff"]["scope"] == "selected_subset"
    repo.commit({"a.py": "gone = 1\n"})
    assert host.call("run_review", run_id=case["id"])["incremental_review"] == review


def test_reuse_and_keys_stay_within_a_case(run, store):
    one, two = store({"a.py": {1: 1}}, "full"), store({"a.py": {1: 0}}, "full")

    keyed = [run("3", base=base, idempotency_key="k")["id"] for base in (one, one, two)]
    again = [
        run(line, base=base)["submission_reused"] for line, base in (("4", one), ("4", one), ("4", two), ("6", two))
    ]

    assert keyed[0] == keyed[1] != keyed[2]
    assert again == [False, True, False, False]


def test_a_case_is_pending_and_without_a_report_not_measured(host, run, store, repo):
    base = store({"a.py": {1: 1}}, "full")

    waiting = run("5", base=base, wait=False)
    repo.write("go.xml", "")
    empty = run("none", base=base)["incremental_review"]

    assert waiting["incremental_review"]["status"] == "pending"
    assert (empty["status"], "stale" in empty["reasons"][0]) == ("not_measured", True)


def test_a_wrong_base_is_refused_before_anything_runs(host, run):
    for baseline, code in (
        ({"kind": "explicit"}, "invalid-argument"),
        ({"snapshot_id": "nothing"}, "snapshot-not-found"),
        ({"composite_snapshot_id": "any"}, "mixed-selectors"),
    ):
        with pytest.raises(CovledgerError) as refusal:
            run(baseline=baseline)
        assert refusal.value.code == code
    assert host.call("project_context")["latest_run"] is None


def test_some_of_a_run_s_reports_show_no_regression(host, repo, review):
    artifacts = {name: {"path": f"{name}.info", "coverage_format": "lcov", "suite": name} for name in ("unit", "slow")}
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "fine"}
    command = "mv unit.xml unit.info; mv slow.xml slow.info; true"
    host.call("register_test_command", name="t", command=command, artifact_paths=artifacts, **approval)

    def run(**reports):
        for name, hits in reports.items():
            repo.lcov({"a.py": hits}, f"{name}.xml")
        return host.call("run_test", command_ref="t", wait=True, reuse_if_unchanged=False)

    whole = run(unit={1: 1, 2: 0}, slow={1: 0, 2: 1})["coverage_ingest"]
    base, short = whole["combined_snapshot_id"], run(unit={1: 1, 2: 0})["id"]

    part = review(base, whole["snapshot_ids"][0])
    cut = host.call(
        "coverage_review", task="incremental", measurement={"run_id": short}, baseline={"snapshot_id": base}
    )

    assert [each["incremental"]["diff"]["counts"]["lines"]["regressed"] for each in (part, cut)] == [0, 0]
    assert (part["claim_status"], cut["claim_status"]) == ("supported", "limited")
    assert review(base, *whole["snapshot_ids"])["incremental"]["diff"]["scope"] == "complete_snapshot"
