"""The Change page says what `covledger verify` says, whatever has happened before.

FAULTS=full takes 100 steps, FAULTS_STEPS any other number, and FAULTS_SEED another sequence.
"""

import html
import os
import random
import re
import sys

import pytest

STEPS = int(os.environ.get("FAULTS_STEPS") or (100 if os.environ.get("FAULTS") == "full" else 12))
SEED = int(os.environ.get("FAULTS_SEED", "0"))
CODE = "def f(n):\n    return n + 1\n"
TESTS = "import a\n\ndef test_f():\n    assert a.f(1) == 2\n\ndef test_g():\n    assert a.f(2) == 3\n"
BROKEN_INI = ("pytest.ini", "[pytest\n")
HANG = ("test_hang.py", "import time\n\ndef test_hang():\n    time.sleep(600)\n")
# A file, and its text or `None` to delete it. `{n}` makes an edit that has not been seen before.
FAULTS = (
    HANG,
    BROKEN_INI,
    ("a.py", "def f(n):\n    import os; os._exit({n})\n"),
    ("a.py", CODE + "\ndef unused():\n    return {n}\n"),
    ("test_a.py", TESTS.replace("def test_g", "import pytest\n@pytest.mark.skip\ndef test_g")),
    ("a.py", "def f(n):\n    return n - {n}\n"),
    ("a.py", "def f(n:\n"),
    ("test_crash.py", "import os\n\ndef test_crash():\n    os.kill(os.getpid(), 9)\n"),
    ("mail.j2", "Dear {n}\n"),
)
EDITS = (("a.py", "def f(n):\n    return n + {n} - {n} + 1\n"), ("README.md", "{n}\n"))


def steps(rng):
    """The first ones are those that have gone wrong, so that a short sequence has them too."""
    sound, broken = {"a.py": CODE, "test_a.py": TESTS}, set()
    yield EDITS[0]
    for path, text in FAULTS[:3]:
        yield path, text
        yield path, sound.get(path)
    while True:
        if broken and rng.random() < 0.35 * len(broken) + 0.25:
            broken.remove(path := rng.choice(sorted(broken)))
            yield path, sound.get(path)
        else:
            path, text = step = rng.choice(FAULTS + EDITS * 2)
            broken = broken | {path} if step in FAULTS else broken - {path}
            yield step


@pytest.mark.timeout(120 + 15 * STEPS)
@pytest.mark.second_tier
def test_the_page_has_the_verdict_of_the_command_after_every_edit_hang_crash_and_repair(cli, repo):
    repo.commit({"a.py": CODE, "test_a.py": TESTS, ".gitignore": "__pycache__\n"})
    cli.http("POST", "/api/verify", {"python": sys.executable})
    base, seen = cli.http("GET", "/").headers["location"], []

    def page(name):
        return html.unescape(cli.http("GET", base + name).body.decode())

    for number, (path, text) in zip(range(1, STEPS + 1), steps(random.Random(SEED)), strict=False):
        if text is None:
            (repo.path / path).unlink()
        else:
            repo.write(path, text.replace("{n}", str(number)))
        seconds = "3" if (repo.path / HANG[0]).exists() else "60"
        printed = cli.run("verify", "--python", sys.executable, "--timeout", seconds, "--json").stdout
        seen.append(verdict := re.search(r'"verdict": ?"(\w+)"', printed)[1])

        assert (number, re.search("<h2>(.*?)</h2>", page("change"))[1].lower()) == (number, verdict)
        if verdict == "tested":
            review = cli.http("GET", "/api/review").json()["data"]
            assert (number, review["measurement"]["run_status"]) == (number, "passed")
            assert (number, "notice warn" in page("files")) == (number, False)
    assert seen[:7] == ["tested", "failing", "tested", "failing", "tested", "failing", "tested"][:STEPS]
