import json

import pytest

from covledger.api import Operation, Styled


def _read(stdout, stderr):
    """`check`'s JSON, with `by_path`: path -> (risk, detail)."""
    document = json.loads(stdout or "null")
    assert document, stderr
    signals = {file["path"]: file["signals"][0] for file in document["files"]}
    by_path = {path: (round(each["risk"], 3), each["detail"]) for path, each in signals.items()}
    return document | {"by_path": by_path, "stderr": stderr}


@pytest.fixture
def checked(cli):
    """`checked(*flags, **env)` runs the command."""

    def check(*flags, **env):
        done = cli.run("check", "--json", *flags, **env)
        return _read(done.stdout, done.stderr)

    return check


@pytest.fixture
def scored(make_host, repo, monkeypatch):
    """`scored(**arguments)` gives the same in this process, for where the command line is not the subject."""
    monkeypatch.delenv("CI", raising=False)
    host = make_host(repo)
    check = host.registry.declared(Operation)["testgap_check"]

    def score(**arguments):
        lines = check.handler(host.context(), check.input(json=True, **arguments)).data.lines
        asides = [line.text for line in lines if isinstance(line, Styled)]
        return _read("\n".join(line for line in lines if isinstance(line, str)), "\n".join(asides))

    return score


@pytest.fixture
def change(repo):
    """Three new lines of src/cart.py, of which the report covers two."""
    repo.commit({"src/cart.py": "a = 1\n", "src/other.py": "b = 1\n"})
    repo.write("src/cart.py", "a = 1\nb = 2\nc = 3\n# why\nd = 4\n")
    return repo.lcov({"src/cart.py": {1: 1, 2: 1, 3: 5, 5: 0}, "src/other.py": {1: 1}})
