"""`verify`, `review`, `check`, `gate` and the dashboard give one answer about a change."""

import re
import sys

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

CART = """\
def total(prices):
    amount = sum(prices)
    return amount


def refund(user, limit=100):
    if not user:
        raise PermissionError(user)
    return limit
"""
FILES = {
    ".gitignore": "*.info\n",
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\npythonpath = .\n",
    "shop/cart.py": CART,
    "tests/test_cart.py": "from shop import cart\ndef test_total(): assert cart.total([1]) == 1\n",
}
# Name -> (path, old text, new text, whether it leaves a gap). No two touch the same text.
EDITS = {
    "covered": ("shop/cart.py", "sum(prices)", "sum(list(prices))", False),
    "one way": ("shop/cart.py", "    return amount\n", "    if amount:\n        return amount\n", True),
    "comment": ("shop/cart.py", "def total(prices):", "def total(prices):  # Adds up.", False),
    "wrapped": ("shop/cart.py", "return limit", "return (\n        limit\n    )", False),
    "deletion": ("shop/cart.py", "    if not user:\n        raise PermissionError(user)\n", "", True),
    "default": ("shop/cart.py", "limit=100", "limit=1000", True),
    "named like a test": ("shop/spec_parser.py", "", "def parse():\n    return 1\n", True),
    "tool": ("noxfile.py", "", "def lint():\n    return 1\n", False),
    "prose": ("README.md", "", "A shop.\n", False),
    "hidden": ("shop/hidden.py", "", "def hide():  # pragma: no cover\n    return 1\n", True),
    "waived": ("shop/waived.py", "", "def waive():  # pragma: no cover - needs a till\n    return 1\n", False),
}


def gap_files(cli, repo):
    """As each surface names them."""
    verified = cli.http("POST", "/api/verify", {"python": sys.executable}).json()["data"]
    reviewed = cli.run("review", "--json").json()["data"]["change"]["changed_code"]
    page = cli.http("GET", cli.http("GET", "/").headers["location"]).body.decode()
    repo.write("lcov.info", cli.run("export", "--format", "lcov").stdout)
    checked = cli.run("check", "--json", "--partial", "uncovered", CI="true").json()
    gate = cli.run("gate", "--fail-under", "100", "--partial", "uncovered", CI="true")
    headline = re.search(r'aria-label="Verdict">.*?<h2>(.*?)</h2>', page, re.DOTALL)[1]
    assert checked["base"] == reviewed["baseline_commit"]
    return {
        "verify": {gap["path"] for gap in verified["gaps"]},
        "review": {file["p"] for file in reviewed["files"] if any(sign in "!~?" for _, _, sign in file["r"])},
        "check": {file["path"] for file in checked["files"] if file["riskScore"]},
    }, (verified["verdict"], headline, gate.code)


@settings(derandomize=True, deadline=None, max_examples=3, suppress_health_check=list(HealthCheck), database=None)
@given(names=st.sets(st.sampled_from(sorted(EDITS)), min_size=2, max_size=5), is_committed=st.booleans())
@example(names={name for name, edit in EDITS.items() if not edit[3]}, is_committed=False)
@example(names=set(EDITS) - {"default"}, is_committed=True)
@example(names={"default", "wrapped"}, is_committed=True)
def test_every_surface_finds_the_same_gaps(cli, repo, names, is_committed):
    repo.git("read-tree", "--empty")
    repo.git("clean", "-fdqx")
    repo.commit(FILES)
    for path, old, new, _ in map(EDITS.get, sorted({*names, "covered"})):
        repo.write(path, (repo.path / path).read_text().replace(old, new) if old else new)
    if is_committed:
        repo.commit()
        # An edit with nothing to run does not hide the commit.
        repo.write(".gitignore", "*.info\n*.log\n")
    expected = {EDITS[name][0] for name in names if EDITS[name][3]}

    found, verdicts = gap_files(cli, repo)

    assert found == dict.fromkeys(("verify", "review", "check"), expected)
    assert verdicts == (("untested", "Untested", 1) if expected else ("tested", "Tested", 0))


def test_a_gate_that_counts_a_branch_taken_one_way_says_so(cli, repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.write("a.py", "x = 1\nif x:\n    x = 2\n")
    repo.write("lcov.info", "SF:a.py\nDA:1,1\nDA:2,1\nDA:3,1\nBRDA:2,0,0,1\nBRDA:2,0,1,0\nend_of_record\n")

    done = cli.run("gate", "--fail-under", "100")

    assert (done.code, "(100%, counting 1 partly run as covered)" in done.stdout) == (0, True)
    assert "(100%), 1 only partly run" in done.stdout
