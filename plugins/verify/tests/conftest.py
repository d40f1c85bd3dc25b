import re
import textwrap

import pytest

from covledger_testrun_api import Outcomes

QUICK = "[pytest]\naddopts = --disable-plugin-autoload\n"
WATCHER = """
import os
LOG = os.open({log!r}, os.O_WRONLY | os.O_APPEND)
def pytest_runtest_setup(item):
    os.write(LOG, f"{{os.getpid()}} {{item.name}}\\n".encode())
"""
SLOW = """
import os, time
def test_slow():
    if not os.path.exists({slept!r}):
        os.mkfifo({slept!r})
        time.sleep(1.1)
"""


class Project:
    """A committed project, whose files can be edited and put back."""

    def __init__(self, host, repo, log):
        self.host, self.repo, self.log = host, repo, log

    def edit(self, path, old, new):
        text = (self.repo.path / path).read_text()
        assert text.count(old) == 1, (path, old)
        self.repo.write(path, text.replace(old, new))

    def write(self, path, text):
        self.repo.write(path, textwrap.dedent(text).lstrip("\n"))

    def undo(self):
        self.repo.git("reset", "--hard", "--quiet")
        self.repo.git("clean", "-fdq")

    def verify(self, **arguments):
        answer = self.host.call("verify_change", **{"base": "HEAD", **arguments})
        while answer.get("pending"):
            answer = self.host.call("verify_change", run_id=answer["run_id"], repo_path=arguments.get("repo_path"))
        return answer

    def return_to_base(self):
        """Forget all runs but the first too, or their failures would run again."""
        self.undo()
        with self.host.context().project.database.write() as session:
            session.rows("DELETE FROM ledgers WHERE number > 1")
            session.rows("DELETE FROM standings")

    def ran(self, answer, outcome=None):
        found = self.host.context().service(Outcomes).of_run(answer["run_id"])
        ids = (each.test_id for each in found if outcome in (None, each.outcome))
        return sorted(id.rpartition("::")[2].rpartition(".")[2] for id in ids)

    def processes(self):
        """For each pytest process since the last call, the names of the tests that it ran. It needs `watched`."""
        found = {}
        for line in self.log.read_text().splitlines():
            process, name = line.split(" ", 1)
            found.setdefault(process, set()).add(name)
        self.log.write_text("")
        return list(map(sorted, found.values()))

    def lcov(self):
        return self.host.call("snapshot_export")["text"]


@pytest.fixture
def project(make_host, repo, tmp_path):
    def make(files, plugins=None, *, watched=False, slow=False, **settings):
        """With `slow`, the suite has a test that is recorded as too slow to run without need."""
        log, slept = tmp_path / "started.log", tmp_path / "slept"
        log.touch()
        if watched or slow:
            files = files | {"conftest.py": WATCHER.format(log=str(log))}
        if slow:
            files = files | {"test_slow.py": SLOW.format(slept=str(slept))}
        repo.commit(
            {
                path: textwrap.dedent(text).lstrip("\n")
                for path, text in ({"pytest.ini": QUICK} | files).items()
                if text is not None
            }
        )
        return Project(make_host(repo, plugins, **settings), repo, log)

    return make


@pytest.fixture
def shop_files():
    """A project with import-time code, caches, shared fixtures, data files and a subprocess."""
    return dict(SHOP)


@pytest.fixture
def cart_files():
    """Only its cart, which is quicker to run."""
    return {path: text for path, text in SHOP.items() if re.search(r"__init__|cart|late|rate|csv", path)}


SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        RATE = 2


        def total(prices, coupon=None):
            amount = sum(prices)
            if coupon:
                amount -= 1
            return amount


        def label(text):
            if text:
                return len(text)
            return 0


        class Box:
            def size(self):
                return 1


        def lazy():
            from shop import late

            return late.VALUE
    """,
    "shop/late.py": "def work():\n    return 7\n\n\nVALUE = work()\n",
    "shop/caches.py": """
        import functools
        import json
        import pathlib

        _known = {}


        def slow():
            return 5


        @functools.lru_cache
        def cached():
            return slow()


        def slower():
            return 6


        def remembered():
            if "x" not in _known:
                _known["x"] = slower()
            return _known["x"]


        def memo(function):
            seen = {}

            def wrapper():
                if not seen:
                    seen[0] = function()
                return seen[0]

            return wrapper


        @memo
        def wrapped():
            return 8


        @functools.cache
        def settings():
            return json.loads(pathlib.Path("settings.json").read_text())
    """,
    "shop/stock.py": "def load():\n    return [1, 2]\n\n\ndef cases():\n    return [1, 2]\n",
    "shop/cli.py": "def main():\n    print('hello')\n\n\nif __name__ == '__main__':\n    main()\n",
    "shop/hidden.py": "def main():\n    return 0\n",
    "settings.json": '{"size": 1}',
    "prices.txt": "3",
    "authors.csv": "a",
    "README.md": "Shop",
    "tests/conftest.py": """
        import pytest
        from shop import stock


        @pytest.fixture(scope="session")
        def items():
            return stock.load()
    """,
    "tests/test_cart.py": """
        from shop import cart


        def test_total():
            assert cart.total([1, 2]) == 3


        def test_coupon():
            assert cart.total([1, 2], "x") == 2


        def test_label():
            assert cart.label("ab") == 2


        def test_empty_label():
            assert cart.label("") == 0


        def test_box():
            assert cart.Box() != cart.Box() and cart.Box().size() == 1


        def test_late_first():
            assert cart.lazy()


        def test_late_second():
            assert cart.lazy() == 7
    """,
    "tests/test_rate.py": "from shop.cart import RATE\n\n\ndef test_rate():\n    assert RATE == 2\n",
    "tests/test_caches.py": """
        from shop import caches


        def test_warm():
            assert caches.cached() and caches.remembered() and caches.wrapped() and caches.settings()


        def test_cached():
            assert caches.cached() == 5


        def test_remembered():
            assert caches.remembered() == 6


        def test_wrapped():
            assert caches.wrapped() == 8


        def test_settings():
            assert caches.settings()["size"] == 1
    """,
    "tests/test_shared.py": """
        import pathlib

        import pytest
        from shop import stock


        def test_first(items):
            assert items


        def test_second(items):
            assert len(items) == 2


        @pytest.mark.parametrize("n", stock.cases())
        def test_case(n):
            assert n < 3


        def test_prices():
            assert pathlib.Path("prices.txt").read_text() == "3"
    """,
    "tests/test_child.py": """
        import subprocess
        import sys


        def test_child():
            assert subprocess.check_output([sys.executable, "-m", "shop.cli"]) == b"hello\\n"
    """,
}
