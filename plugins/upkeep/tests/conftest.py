import pytest


@pytest.fixture
def person():
    """Calls an operation as its own command does, and gives its data."""
    return lambda host, operation, **arguments: host.reply(operation, as_command=True, **arguments).envelope["data"]


@pytest.fixture
def measure():
    def measure(host, repo, hits):
        repo.commit({".gitignore": "*.info\n", "a.py": "one = 1\ntwo = 2\n"})
        report = repo.lcov({"a.py": {1: hits, 2: 0}})
        return host.call("coverage_import", report_path=report, repo_path=str(repo.path))["id"]

    return measure


@pytest.fixture
def history():
    """Snapshot id -> its coverage."""

    def history(host, repo):
        where = {"repo_path": str(repo.path)}
        listed = host.call("snapshot_list", max_words=5000, **where)
        return {each["id"]: host.call("snapshot_export", snapshot_id=each["id"], **where)["text"] for each in listed}

    return history
