"""Edits whose failure shows in a test that never runs the edited line."""

import pytest

LOAD = "def load():\n    return 1\n"
GET = "def get():\n    return {}\n"
FILL = "kept = {}\ndef fill():\n    kept['k'] = load()\n"
# In each module, the first call of `get` keeps what `load` gave.
KEEPERS = {
    "alias": "from functools import lru_cache as keep\n@keep(None)\n" + GET.format("load()"),
    "table": "import functools\nby = {'a': load}\n@functools.cache\n" + GET.format("by['a']()"),
    "by_key": "by, kept = {'a': load}, {}\n"
    "def get():\n    if not kept:\n        kept[0] = by['a']()\n    return kept[0]\n",
    "special": "import functools\nclass A:\n    def __int__(self):\n        return 1\na = A()\n@functools.cache\n"
    + GET.format("int(a)"),
    "split": FILL + "def get():\n    if not kept:\n        fill()\n    return kept['k']\n",
    "flag": "class Box:\n    def fill(self):\n        self.v = load()\nbox, done = Box(), False\n"
    "def get():\n    global done\n    if not done:\n        done = True\n        box.fill()\n    return box.v\n",
    "made": "class S:\n    t = None\n    def __init__(self):\n        if S.t is None:\n            S.t = load()\n"
    + GET.format("S().t"),
    "attribute": "class C:\n    def value(self):\n        if not hasattr(self, 'v'):\n"
    "            setattr(self, 'v', load())\n        return self.v\nc = C()\n" + GET.format("c.value()"),
}
TWO = "import {0}\ndef test_fills(): assert {0}.get()\ndef test_{0}(): assert {0}.get() == 1\n"
IDLE = {"test_idle.py": "def test_idle(): pass\n"}


def test_state_that_one_test_fills_selects_the_tests_that_read_it(project):
    files = {f"{name}.py": LOAD * ("load" in text) + text for name, text in KEEPERS.items()}
    shop = project(files | {f"test_{name}.py": TWO.format(name) for name in KEEPERS} | IDLE, watched=True)
    shop.verify()
    for name in files:
        shop.edit(name, "return 1", "return 2")

    shop.verify(quick=True)

    assert set(shop.processes()[1]) == {"test_fills", *(f"test_{name}" for name in KEEPERS)}


REGISTRY = {
    "registry.py": "names = []\ndef add(name):\n    names.append(name)\nclass Base:\n    pass\n"
    "def keys():\n    return [each.key for each in Base.__subclasses__()]\n"
    "def idle():\n    return dict(a=1, b=2)\n",
    "plugin.py": "import registry\nA = registry.add('a')\n",
    "kind.py": "import registry\nclass Kind(registry.Base):\n    key = 'k'\n",
    "wrapped.py": "import functools\n" + LOAD + "get = functools.lru_cache(None)(load)\n",
    "worker.py": LOAD,
    "NOTES.md": "",
    "test_a.py": "import os, plugin, kind\nos.environ['MODE'] = 'a'\ndef test_loads(): pass\n",
    "test_b.py": "import os, registry\ndef test_names(): assert registry.names == ['a']\n"
    "def test_keys(): assert registry.keys() == ['k']\n",
    "test_c.py": "import os\ndef test_mode(): assert os.environ['MODE'] == 'a'\n"
    "def test_notes(): assert os.path.exists('NOTES.md')\n",
    "test_wrapped.py": TWO.format("wrapped"),
    "test_pool.py": "import concurrent.futures as f, pytest, worker\n@pytest.fixture(scope='module')\n"
    "def pool():\n    with f.ProcessPoolExecutor(1) as each:\n        yield each\n"
    "def test_forks(pool): assert pool.submit(abs, 1).result()\n"
    "def test_works(pool): assert pool.submit(worker.load).result() == 1\n",
}


def test_an_edit_that_acts_at_a_distance_fails(project, repo):
    shop = project(REGISTRY)
    assert shop.verify()["verdict"] == "tested"

    def failed(*edits):
        for edit in edits:
            shop.edit(*edit)
        answer = shop.verify(quick=True)
        shop.return_to_base()
        return [each["id"].rpartition("::")[2] for each in answer["failures"]]

    assert failed(("plugin.py", "'a'", "'b'")) == ["test_names"]
    assert failed(("kind.py", "'k'", "'j'")) == ["test_keys"]
    assert "test_b.py" in failed(("registry.py", "b=2", "a=2"))
    assert failed(("test_a.py", "= 'a'", "= 'b'")) == ["test_mode"]
    assert failed(("wrapped.py", "return 1", "return 2")) == ["test_wrapped"]
    assert failed(("worker.py", "1", "2")) == ["test_works"]
    (repo.path / "NOTES.md").unlink()
    assert failed() == ["test_notes"]


BASKET = "def put(items):\n    items.append(1)\ndef count(items):\n    return len(items)\n"
SHARING = {
    "pytest": {
        "test_basket.py": "import basket, pytest\nclass Box:\n    def __init__(self):\n"
        "        self.filled, self.empty = [], []\n"
        + "".join(f"@pytest.fixture(scope='module')\ndef {name}():\n    return Box()\n" for name in "ab")
        + "def test_put(a): basket.put(a.filled)\ndef test_filled(a): assert a.filled == [1]\n"
        "def test_count(b): assert basket.count(b.empty) == 0\ndef test_empty(b): assert b.empty == []\n"
    },
    "unittest": {
        "pytest.ini": None,
        "test_basket.py": "import basket, unittest\n"
        "class A(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): cls.filled = []\n"
        "    def test_a_put(self): basket.put(self.filled)\n    def test_filled(self): assert self.filled == [1]\n"
        "class B(unittest.TestCase):\n    empty = []\n"
        "    def test_count(self): assert basket.count(self.empty) == 0\n"
        "    def test_empty(self): assert self.empty == []\n",
    },
}


@pytest.mark.parametrize("runner", SHARING)
def test_the_users_of_a_fixture_run_together_only_if_one_alters_it(project, runner):
    shop = project({"basket.py": BASKET} | SHARING[runner])
    shop.verify()

    def after(old, new):
        shop.edit("basket.py", old, new)
        answer = shop.verify(quick=True)
        return "test_empty" in shop.ran(answer), shop.ran(answer, "failed")

    assert after("return len(items)", "return len(items) + 0") == (False, [])
    assert after("return len(items) + 0", "return items.append(0) or 0") == (True, ["test_empty"])
    assert after("append(1)", "append(2)") == (True, ["test_empty", "test_filled"])


def test_doctests_and_the_users_of_background_work_are_selected(project):
    shop = project(
        {
            "rates.py": "RATE = 1\n",
            "slow.py": LOAD,
            "test_rates.py": "import rates\ndef test_set(): assert rates.RATE\n",
            "test_rates.txt": ">>> import rates\n>>> rates.RATE\n1\n",
            "test_slow.py": "import concurrent.futures as f, pytest, slow, threading\ngo = threading.Event()\n"
            "@pytest.fixture(scope='module')\ndef loading():\n    with f.ThreadPoolExecutor() as pool:\n"
            "        yield pool.submit(lambda: go.wait() and slow.load())\n"
            "def test_waits(loading): assert go.set() or loading.result()\n"
            "def test_reads(loading): assert loading.result() == 1\n",
        }
    )
    shop.verify()
    shop.edit("rates.py", "1", "2")
    shop.edit("slow.py", "1", "2")

    failed = {each["id"] for each in shop.verify(quick=True)["failures"]}

    assert failed == {"test_rates.txt::test_rates.txt", "test_slow.py::test_reads"}


def test_a_failed_teardown_stands_and_a_renamed_inherited_test_is_not_thin(project):
    shop = project(
        {
            "pytest.ini": None,
            "README.md": "a",
            "lib.py": LOAD + "def other():\n    return 5\n",
            "tests/__init__.py": "",
            "tests/mixin.py": "import lib\nclass M:\n    def test_old(self):\n        assert lib.other()\n",
            "tests/test_lib.py": "import lib, unittest\nfrom tests.mixin import M\nclass A(M, unittest.TestCase):\n"
            "    @classmethod\n    def tearDownClass(cls):\n        assert lib.load() == 1\n",
        }
    )
    shop.verify()
    shop.edit("tests/mixin.py", "test_old", "test_new")
    assert shop.verify()["verdict"] == "tested"

    shop.edit("lib.py", "1", "2")
    shop.verify()
    shop.edit("README.md", "a", "b")
    assert shop.verify()["verdict"] == "failing"


def test_workers_that_a_pool_terminates_keep_their_coverage(project):
    functions = "".join(f"def f{n}(x):\n    return x\n" for n in range(25))
    test = "import multiprocessing, pytest, lib\n@pytest.mark.parametrize('n', range(25))\ndef test(n):\n"
    test += "    with multiprocessing.Pool(1) as pool:\n        assert pool.map(getattr(lib, f'f{n}'), [1]) == [1]\n"

    coverage = project({"lib.py": functions, "test_lib.py": test}).verify()["coverage"]

    assert coverage["covered_lines"] == coverage["total_lines"] == 50
