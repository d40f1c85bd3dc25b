"""Coverage MCP's REST surface, against a real daemon."""

import http.client

METRICS = " ".join(
    f"total_{many} covered_{many} {one}_rate"
    for one, many in [("line", "lines"), ("branch", "branches"), ("function", "functions"), ("region", "regions")]
)
SNAPSHOT = (
    "id created_at age age_seconds branch commit_sha base_ref suite format measurement_checkout_path warnings "
    + METRICS
)
PROJECT = (
    "id snapshot_count branch_count command_count run_count latest_snapshot_id latest_snapshot_age latest_run_age "
    f"latest_branch latest_commit_sha latest_suite latest_format warnings compaction {METRICS}"
)
RUN = (
    "id command_id command_name idempotency_key branch commit_sha status terminal exit_code queued_at started_at "
    "ended_at duration_ms queue_position poll_after_ms execution_mode cancellation_requested coverage_ingest"
)
COMMAND = "id name command cwd shell artifact_specs enabled created_at duration_estimate_ms duration_p90_ms"
ARTIFACT = "kind path exists size_bytes required coverage_format suite modified_by_run ingest_status snapshot_id"
WORKTREE = "id name created_at path branch head_sha base_ref base_sha baseline_snapshot_id"
POINT = f"id created_at branch commit_sha suite {METRICS}"
COMPARISON = "baseline current overall files regions"
DASHBOARD = "current baseline history incremental composite runs compaction"
HEALTH = "status version schema_revision pid instance_id daemon_path common_db_path repository_count handoff_supported"
APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}


def get(cli, route):
    response = cli.http("GET", f"/api/{route}")
    assert response.status == 200, response.body
    return response.json()["data"]


def refusal(cli, route):
    response = cli.http("GET", f"/api/{route}")
    return response.status, response.json()["code"]


def test_every_route_of_the_contract_answers_with_its_keys(cli, served):
    old, new, run, tree = served.base, served.branched, served.run["id"], served.worktree["id"]
    first, second = served.run["composite_snapshot_id"], served.case["composite_snapshot_id"]
    pair = f"snapshot_id={new}&baseline_snapshot_id={old}"
    composites = f"composite_snapshot_id={second}&baseline_composite_snapshot_id={first}"
    file, policy = "file_path=src/a.py", {"compaction_enabled": True, "compaction_after_days": 9}
    cli.http("POST", "/api/commands/register", {"name": "slow", "command": "sleep 60", **APPROVAL})
    slow = cli.http("POST", "/api/runs/profiled", {"command_ref": "slow"}).json()["data"]["id"]
    ingest = {"report_path": "lcov.info", "format": "lcov", "suite": "more", "branch": "b", "commit_sha": "HEAD"}
    ingest |= {"base_ref": "main", "execution": {"mode": "full", "label": "l"}, "detail_retention": "incremental_base"}
    submit = {"command_ref": "all", "timeout_seconds": 60, "idempotency_key": "k", "wait": True}
    search = "query=passed&query=x&stream=stdout&context_lines=1&max_matches=2&case_sensitive=true"
    routes = [
        ("GET projects", "id repo_key"),
        ("POST projects", PROJECT, {"repo_path": str(cli.folder), **policy}),
        (f"GET projects/{served.project}", PROJECT),
        ("GET projects/project", PROJECT),
        (f"PATCH projects/{served.project}", "compaction", {"compaction": policy}),
        ("POST ingest", SNAPSHOT, ingest),
        ("GET snapshots?branch=main&suite=unit", SNAPSHOT),
        ("GET snapshots/latest?branch=main&suite=unit", SNAPSHOT),
        (f"GET snapshots/{new}", f"{SNAPSHOT} repo_path report_path metadata"),
        (f"GET snapshots/{new}/insights?baseline_snapshot_id={old}", "insight measurement baseline"),
        (f"GET snapshots/{new}/files", f"file_path {METRICS}"),
        (f"GET snapshots/{new}/files?{file}", "file lines"),
        (f"GET snapshots/{new}/files/src/a.py", "file lines"),
        (f"GET snapshots/{new}/functions", "functions files_without_functions"),
        (f"GET snapshots/{new}/dependencies", "edges"),
        (f"GET dashboard?{pair}&{composites}&history_limit=2", DASHBOARD),
        (f"GET composite-snapshots/{first}", "id status components"),
        (f"GET composite-snapshots/{first}/regions", "regions"),
        (f"GET composite-snapshots/{first}/insights", "insight"),
        (f"GET incremental?{pair}&max_files=2&max_regions=2&max_test_ids=2", "claim_status incremental"),
        (f"GET incremental?{composites}", "claim_status incremental"),
        (f"GET trend?branch=topic&suite=unit&{file}&worktree_id={tree}&limit=5", POINT),
        (f"GET compare?{pair}", COMPARISON),
        (f"GET compare?{composites}", "baseline current"),
        ("POST compare", COMPARISON, {"snapshot_id": new, "baseline_snapshot_id": old}),
        (f"GET changed-lines?{pair}&{file}&only_regressions=true", "lines"),
        (f"GET line-history?{file}&line_number=1&branch=main&suite=unit", "snapshot_id line_number hits covered"),
        (f"GET source-lines?snapshot_id={new}&{file}&start=1&end=3", "source"),
        (f"GET source-lines?composite_snapshot_id={first}&{file}&start=1&end=3", "source"),
        (
            f"GET duplicate-coverage-tests?snapshot_id={old}&suite=unit&max_groups=1&max_tests_per_group=2",
            "duplicate_test_groups",
        ),
        ("GET worktrees", WORKTREE),
        ("POST worktrees/register", WORKTREE, {"path": served.worktree["path"], "base_ref": "main", "name": "again"}),
        (f"GET worktrees/{tree}/progress?suite=unit&{file}", "worktree baseline suite file_path points"),
        (f"GET worktrees/{tree}/compare?snapshot_id={new}", f"worktree {COMPARISON}"),
        ("GET commands", COMMAND),
        ("GET commands/all", COMMAND),
        (f"GET commands/{served.command}", COMMAND),
        ("POST commands/register", COMMAND, {"name": "none", "command": "true", **APPROVAL}),
        ("GET runs/queue", "id status terminal queue_position poll_after_ms"),
        (f"POST runs/{slow}/cancel", RUN),
        ("POST runs/profiled", f"{RUN} submission_reused", submit),
        ("GET runs/latest?command_ref=all", RUN),
        (f"GET runs/{run}", f"{RUN} command cwd repo_path stdout_path parsed_summary artifact_paths"),
        (f"GET runs/{run}/logs/search?{search}", "run_id query queries match_count returned_line_count matches"),
        ("GET artifacts/latest?kind=coverage&command_ref=all", f"{ARTIFACT} ingest_error fingerprint"),
        (f"GET topology/run/{run}", "topology"),
        (f"GET topology/snapshot/{new}", "topology"),
        (f"POST projects/{served.project}/compact", "compacted_snapshots saved_bytes"),
    ]
    faults = []
    for request, keys, *body in routes:
        method, route = request.split()
        response = cli.http(method, f"/api/{route}{'&' if '?' in route else '?'}max_words=5000&detailed=1", *body)
        if response.status != 200 or not (data := response.json()["data"]):
            faults.append((request, response.body))
        elif missing := set(keys.split()) - (data[0] if isinstance(data, list) else data).keys():
            faults.append((request, missing))
    assert not faults, "\n".join(map(str, faults))
    assert cli.http("GET", "/health").json().keys() >= set(HEALTH.split())
    assert cli.http("POST", "/_coverage-mcp/handoff", {"token": "wrong"}).status == 403

    stream = http.client.HTTPConnection("127.0.0.1", cli.daemon().port, timeout=30)
    headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": served.project}
    stream.request("GET", "/api/dashboard/events", headers=headers)
    with stream.getresponse() as events:
        assert (events.status, events.getheader("content-type").split(";")[0]) == (200, "text/event-stream")
        assert next(line for line in events if line.startswith(b"event:")).split() == [b"event:", b"ready"]


def test_a_worktree_is_followed_against_its_fixed_base_even_once_it_is_removed(cli, repo, served):
    path = served.worktree["path"]
    for _ in range(2):
        progress = get(cli, "worktrees/topic/progress?suite=unit&file_path=src/a.py")
        assert [(each["id"], each["covered_lines"]) for each in progress["points"]] == [(served.branched, 1)]
        assert (progress["baseline"]["id"], progress["baseline_file"]["covered_lines"]) == (served.base, 2)
        assert get(cli, "trend?worktree_id=topic") == progress["points"]
        compared = get(cli, "worktrees/topic/compare")
        assert (compared["current"]["id"], compared["baseline"]["id"]) == (served.branched, served.base)
        assert [each["start"] for each in compared["regions"] if each["status"] == "regressed"] == [2]
        if path:
            path = repo.git("worktree", "remove", "--force", path)

    unmeasured = get(cli, "worktrees/topic/progress?suite=other")
    assert (unmeasured["points"], unmeasured["baseline"]) == ([], None)
    assert "no snapshot" in unmeasured["warnings"][0]
    assert refusal(cli, "worktrees/topic/compare?suite=other") == (404, "snapshot-not-found")
    assert refusal(cli, f"worktrees/topic/compare?snapshot_id={served.base}") == (400, "invalid-argument")
    assert refusal(cli, "trend?worktree_id=nope") == (404, "worktree-not-found")
    assert cli.run("worktrees", "progress", "topic", "--suite", "unit").stdout.endswith("lines 66.7%.\n")


def test_topology_links_a_run_and_its_snapshot_both_ways(cli, served):
    [snapshot] = served.run["coverage_ingest"]["snapshot_ids"]
    run = get(cli, f"topology/run/{served.run['id']}")["topology"]
    stored = get(cli, f"topology/snapshot/{snapshot}")["topology"]
    imported = get(cli, f"topology/snapshot/{served.branched}")["topology"]
    case = get(cli, f"topology/run/{served.case['id']}")["topology"]

    assert (run["kind"], stored["kind"]) == ("run", "snapshot")
    for links in (run, stored):
        assert (links["run"]["id"], links["snapshot"]["id"]) == (served.run["id"], snapshot)
        assert (links["project"]["id"], links["command"]["id"]) == (served.project, served.command)
        assert [(each["kind"], each["snapshot_id"]) for each in links["artifacts"]] == [("coverage", snapshot)]
        assert links["composite_snapshot_id"] == served.run["composite_snapshot_id"]
    assert (imported["run"], imported["command"], imported["baseline"]["snapshot_id"]) == (None, None, served.base)
    assert case["baseline"]["composite_snapshot_id"] == served.run["composite_snapshot_id"]
    assert refusal(cli, f"topology/run/{snapshot}") == (404, "run-not-found")
    assert refusal(cli, f"topology/branch/{snapshot}") == (400, "invalid-argument")
