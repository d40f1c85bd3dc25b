import shutil

from prometheus_client.parser import text_string_to_metric_families


def test_each_projects_coverage_is_served_to_whoever_has_the_token(cli, make_repo):
    measured, bare, gone = make_repo('say "hi"'), make_repo(), make_repo()
    for each in (measured, gone):
        each.commit({"cart.py": "a = 1\nb = 2\n"})
        assert cli.run("import", "-C", str(each.path), each.lcov({"cart.py": {1: 1, 2: 0}})).code == 0
    assert cli.run("call", "-C", str(bare.path), "project_context").code == 0
    measured.write("cart.py", "c = 3\n")
    shutil.rmtree(gone.path)

    response = cli.http("GET", "/metrics")

    families = text_string_to_metric_families(response.body.decode())
    found = {(each.name, each.labels["project"]): each.value for family in families for each in family.samples}
    assert found.pop(("covledger_snapshot_age_seconds", str(measured.path))) >= 0
    assert found == {
        ("covledger_project_up", str(measured.path)): 1,
        ("covledger_project_up", str(bare.path)): 1,
        ("covledger_project_up", str(gone.path)): 0,
        ("covledger_lines", str(measured.path)): 2,
        ("covledger_lines_covered", str(measured.path)): 1,
        ("covledger_stale_files", str(measured.path)): 1,
    }
    assert cli.http("GET", "/metrics", headers={"Authorization": None}).status == 401
