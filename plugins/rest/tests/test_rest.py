from urllib.parse import quote

import openapi_spec_validator
import pytest


@pytest.fixture
def snapshot(cli, repo):
    repo.commit({"src/é a.py": "x = 1\ny = 2\n"})
    report = repo.path / repo.lcov({"src/é a.py": {1: 1, 2: 0}})
    return cli.http("POST", "/api/ingest", {"report_path": str(report), "suite": "unit"}).json()["data"]["id"]


def routes_take_path_query_and_body_arguments(cli, repo, snapshot):
    def data(path, **headers):
        response = cli.http("GET", path, headers=headers)
        assert response.status == 200, response.body
        return response.json()["data"]

    assert [each["id"] for each in data("/api/snapshots?suite=unit&max_words=100")] == [snapshot]
    assert data("/api/snapshots/latest?max_words=50")["id"] == snapshot
    assert data(f"/api/snapshots/{snapshot}?detailed=1")["report_path"] == "lcov.info"
    assert [line["hits"] for line in data(f"/api/snapshots/{snapshot}/files/{quote('src/é a.py')}")["lines"]] == [1, 0]

    no_header = {"x-coverage-mcp-repo": None}
    [project] = data("/api/projects", **no_header)
    assert data(f"/api/projects/{project['id']}", **no_header)["latest_snapshot_id"] == snapshot
    assert data("/api/projects/project")["id"] == project["id"]
    assert data(f"/api/snapshots/latest?repo_path={repo.path}", **no_header)["id"] == snapshot
    assert data("/api/snapshots/latest?repo_path=/nowhere", **{"x-coverage-mcp-repo": project["id"]})["id"] == snapshot


def refusals_have_a_status_a_code_and_the_message_twice(cli, tmp_path, snapshot):
    (tmp_path / "outside.info").write_text("SF:a.py\nDA:1,1\n")
    for method, path, body, status, code in [
        ("GET", "/api/snapshots/nope", None, 404, "snapshot-not-found"),
        ("GET", "/api/nope", None, 404, "unknown-route"),
        ("DELETE", "/api/snapshots", None, 404, "unknown-route"),
        ("GET", "/api/snapshots?max_words=many", None, 400, "invalid-argument"),
        ("GET", "/api/snapshots?suite=a&suite=b", None, 400, "invalid-argument"),
        ("GET", "/api/snapshots?detailed=maybe", None, 400, "invalid-argument"),
        ("GET", "/api/snapshots?colour=red", None, 400, "invalid-argument"),
        ("GET", f"/api/snapshots/{snapshot}/files?file_path=../x", None, 400, "path-outside-repository"),
        ("POST", "/api/ingest", b"{", 400, "invalid-argument"),
        ("POST", "/api/ingest", b"[" * 100_000, 400, "invalid-argument"),
        ("POST", "/api/ingest", [], 400, "invalid-argument"),
        ("POST", "/api/ingest", {"report_path": "absent"}, 400, "report-missing"),
        ("POST", "/api/ingest", {"report_path": str(tmp_path / "outside.info")}, 400, "path-outside-repository"),
    ]:
        response = cli.http(method, path, body)
        assert (response.status, response.json()["code"]) == (status, code), path
        assert response.json()["detail"] == response.json()["error"]
    assert cli.http("GET", "/api/context", headers={"x-coverage-mcp-repo": None}).json()["code"] == "no-repository"


def the_openapi_document_is_valid_and_describes_the_replies(cli, snapshot):
    document = cli.http("GET", "/openapi.json").json()

    openapi_spec_validator.validate(document)
    reply = document["paths"]["/api/snapshots/{snapshot_id}"]["get"]["responses"]["200"]
    described = reply["content"]["application/json"]["schema"]["properties"]["data"]["properties"]
    assert (
        described.keys() - {"run_id", "run_status", "carried_tests"}
        == cli.http("GET", f"/api/snapshots/{snapshot}?detailed=true").json()["data"].keys()
    )


def test_the_routes_of_one_daemon(cli, repo, tmp_path, snapshot):
    routes_take_path_query_and_body_arguments(cli, repo, snapshot)
    refusals_have_a_status_a_code_and_the_message_twice(cli, tmp_path, snapshot)
    the_openapi_document_is_valid_and_describes_the_replies(cli, snapshot)
