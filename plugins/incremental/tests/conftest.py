import pytest

TEXT = "".join(f"v{n} = {n}\n" for n in range(1, 9))


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": TEXT, "b.py": TEXT.replace("v", "w"), ".gitignore": "*.info\n*.xml\n"})
    return make_host(repo)


@pytest.fixture
def store(host, repo):
    """Imports path -> line -> hits, or a report's own text."""

    def store(report, mode="incremental", **more):
        name = repo.write("report.info", report) if isinstance(report, str) else repo.lcov(report)
        return host.call("coverage_import", report_path=name, execution={"mode": mode}, **more)["id"]

    return store


@pytest.fixture
def review(host):
    def review(base, *ids, **more):
        asked = {"measurement": {"snapshot_ids": list(ids)}, "baseline": {"kind": "explicit", "snapshot_id": base}}
        return host.call("coverage_review", task="incremental", **asked, **more)

    return review
