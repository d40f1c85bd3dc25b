"""schemathesis against a real daemon: no 500, and every answer is as the OpenAPI document says.

For a longer search, set OPENAPI_EXAMPLES (for each route) and OPENAPI_SEED.
"""

import collections
import contextlib
import os
import random
import re

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES, SEED = int(os.environ.get("OPENAPI_EXAMPLES", "12")), int(os.environ.get("OPENAPI_SEED", "1"))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
# Any other route that may change something, such as one that starts a test runner, only has its validation tried.
WRITES = re.compile(r"/api/(ingest|compare|review|projects.*|(worktrees|commands)/register|runs/(profiled|.*/cancel))")
# These name a place or a program, so no generated value of theirs is ever sent.
UNSENT = {"repo_path", "path", "cwd", "python", "shell", "command", "output", "artifact_paths", "checks", "inventory"}
# Optional in the document, but a handler does little without them.
USUAL = ("snapshot_id", "baseline_snapshot_id", "report_path", "query")
ODD = {
    str: [
        "a" * 300,
        "a/" * 1000 + "b",
        "\0",
        "a\nb",
        "é\u202e😀",
        "-x",
        "%s{0}'\"\\",
        ".",
        ".git/HEAD",
        "HEAD:src",
        "*",
    ],
    int: [0, -1, 2**31, 2**32, 2**63 - 1, 2**63, -(2**63), 10**400],
}


def real_values(served):
    snapshots = [served.base, served.branched, *served.case["coverage_ingest"]["snapshot_ids"]]
    composites = [run["composite_snapshot_id"] for run in (served.run, served.case)]
    runs = [served.run["id"], served.case["id"]]
    return {
        **dict.fromkeys(("snapshot_id", "snapshot_ids", "baseline_snapshot_id"), snapshots),
        **dict.fromkeys(("composite_snapshot_id", "baseline_composite_snapshot_id"), composites),
        **dict.fromkeys(("ref", "base", "base_ref", "branch", "commit_sha"), ("main", "topic")),
        **dict.fromkeys(("start", "line_number"), (1, 2)),
        "end": [3, 100],
        "id": [*runs, *snapshots],
        "run_id": runs,
        "project_id": [served.project, "project"],
        "worktree_id": [served.worktree["id"]],
        "command_ref": ["all", served.command],
        "suite": ["unit", "all"],
        "file_path": ["src/a.py"],
        "report_path": ["lcov.info"],
        "format": ["lcov"],
        "query": ["passed"],
        "human_approved": [True],
        "max_words": [50, 120, 5000],
    }


def mixed(value, real, choose, name=""):
    """Generated values with real and odd ones among them, and with no path that could leave the repository."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key.rpartition(".")[2] not in UNSENT}
        return {key: mixed(item, real, choose, key.rpartition(".")[2]) for key, item in kept.items()}
    if isinstance(value, list):
        return [mixed(item, real, choose, name) for item in value]
    if isinstance(value, bytes):
        return b"{"
    if type(value) in ODD and choose.random() < 0.08:
        value = choose.choice(ODD[type(value)])
    elif name in real and choose.random() < 0.92:
        return choose.choice(real[name])
    if isinstance(value, str) and name.endswith(("path", "paths", "ranges", "project_id")):
        return re.sub(r"(?i)^[/~]|\.\.|%2[ef]|(?<=\")/", "_", value)
    return value


def closed(schema):
    """With no key allowed but those described. The document itself leaves room for later ones."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    record = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return record | {key: each if key == "requestBody" else closed(each) for key, each in schema.items()}


@pytest.mark.second_tier
def test_generated_requests_get_no_500_and_answers_that_fit_the_document(cli, repo, served):
    document = closed(cli.http("GET", "/openapi.json").json())
    del document["security"]  # Or the invalid requests would be spent on leaving out the token.
    schema, real = schemathesis.openapi.from_dict(document), real_values(served)
    headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": str(repo.path)}
    pinned = {
        "/api/projects": {"repo_path": str(repo.path)},
        "/api/worktrees/register": {"path": served.worktree["path"]},
        "/api/commands/register": {"command": "true"},
    }
    url, faults, reached = f"http://127.0.0.1:{cli.daemon().port}", {}, collections.Counter()

    total = collections.Counter()

    def search(operation, mode, examples):
        choose = random.Random(f"{SEED} {operation.label} {mode}")
        values = real | ({"kind": ["coverage"]} if "artifacts" in operation.path else {})
        in_query = {each.name: each.is_required for each in operation.query}
        in_body = next((each.definition["schema"] for each in operation.body), {"properties": {}, "required": []})

        def arguments(generated, declared, required):
            # Many optional arguments exclude another, so a request with most of them would never reach its handler.
            kept = {key: each for key, each in generated.items() if key in required or choose.random() < 0.35}
            return mixed(
                {key: "x" for key in USUAL if key in declared and choose.random() < 0.8} | kept, values, choose
            )

        @hypothesis.seed(choose.getrandbits(32))
        @hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def send(case):
            case.query = arguments(case.query or {}, in_query, [key for key in in_query if in_query[key]])
            # The client would drop a segment ".", and so ask another route.
            in_path = mixed(case.path_parameters or {}, values, choose)
            case.path_parameters, case.headers = {k: "x" if v == "." else v for k, v in in_path.items()}, {}
            if isinstance(case.body, dict):
                case.body = arguments(case.body, in_body["properties"], in_body["required"])
                case.body |= pinned.get(operation.path, {})
            else:
                case.body = mixed(case.body, values, choose)
            response = case.call(base_url=url, headers=headers, allow_redirects=False)
            reached[operation.label] += response.status_code == 200
            total[response.status_code] += 1
            try:
                case.validate_response(response, checks=CHECKS)
            except FailureGroup as group:
                sent = ascii((case.path_parameters, case.query, case.body))[:400]
                for failure in group.exceptions:
                    faults[operation.label, str(failure)[:400]] = f"{sent}\n{response.text[:400]}"

        send()

    for operation in (found.ok() for found in schema.get_all_operations()):
        if operation.method.upper() == "GET" or WRITES.fullmatch(operation.path):
            search(operation, schemathesis.GenerationMode.POSITIVE, EXAMPLES)
            if operation.path != "/health":
                # Older releases of schemathesis find no invalid request for a route that takes only text.
                with contextlib.suppress(hypothesis.errors.Unsatisfiable):
                    search(operation, schemathesis.GenerationMode.NEGATIVE, EXAMPLES // 4)

    print(f"Statuses: {dict(total)}. Never 200: {[label for label, count in reached.items() if not count]}")
    assert not faults, "\n\n".join(f"{label}: {failure}\n{sent}" for (label, failure), sent in faults.items())
    unreached = [label for label, count in reached.items() if not count]
    assert len(unreached) <= len(reached) / 5, unreached


def test_what_no_client_library_would_send_is_refused_without_a_500(cli, served):
    real, faults = real_values(served) | {"kind": ["run"]}, []
    words = ["%00", "%ff", "%ed%a0%80", "%", "%20", "a" * 5000, "9" * 5000]
    texts = [b'"\\ud800"', b'"\\u0000"', b"NaN", b"-Infinity", b"-" + b"9" * 400, b"[" * 500 + b"]" * 500]
    choose = random.Random(SEED)

    def send(method, path, body=None, headers=None, refused=False):
        response = cli.http(method.upper(), path, body, headers)
        if response.status >= 500 or (refused and response.status != 400):
            faults.append((method, path[:200], body and body[:200], response.body[:400]))

    for template, methods in cli.http("GET", "/openapi.json").json()["paths"].items():
        path = re.sub(r"\{(\w+)\}", lambda found: str(real.get(found[1], ["x"])[0]), template)
        for method, described in methods.items():
            if method == "get":
                for word in choose.sample(words, 2) if "{" in template else ():
                    send(method, re.sub(r"\{\w+\}$|\{\w+\}(?=/\w)", word, template.replace("{kind}", "run")))
                names = {each["name"]: each for each in described.get("parameters", ()) if each["in"] == "query"}
                needed = {
                    key: real.get(key, ["x"])[0] for key, each in names.items() if each["required"] or key in USUAL
                }
                for name in [*sorted(names.keys() - UNSENT), choose.choice(words)]:
                    query = needed | {name: choose.choice(words)}
                    send(method, f"{path}?{'&'.join(f'{key}={word}' for key, word in query.items())}")
                continue
            # None of these values is valid for any argument, so nothing is run.
            for name in described["requestBody"]["content"]["application/json"]["schema"]["properties"]:
                send(method, path, b'{"%b": %b}' % (name.encode(), choose.choice(texts)), refused=True)
            send(method, path, b'{"\\ud800\\u0000": 1}', refused=True)
    for header in ["=?base64?/wA=?=", "=?base64?%?=", "é" * 3000, f"{cli.folder}/{'a' * 300}"]:
        send("GET", "/api/context", headers={"x-coverage-mcp-repo": header})

    assert not faults, "\n".join(map(str, faults))
