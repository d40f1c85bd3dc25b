"""Functions that are called by another name, and the tests that a change to one calls for."""

import pytest

FUNCTIONS = "def a(): ...\ndef b(): ...\ndef c(): ...\n"


@pytest.mark.parametrize(
    ("code", "edges"),
    [
        ("def f():\n    x, (y, z) = a, (b, c)\n    y()", "f -> b"),
        ("def f():\n    x, *rest, z = a, b, a, c\n    rest[0](), z()", "f -> b, f -> c"),
        ("x = y = a\nx = b\nx()", "m.py -> b"),
        ("x = a\nif flag:\n    x = b\nx()", "m.py -> a?, m.py -> b?"),
        ("T = {'a': a, 1: b, '1': c}\ndef f(): T[1]()", "f -> b"),
        ("T = {'a': a, 'b': b}\ndef f(key): T[key]()\ndef g():\n    for key in T: key()", "f -> a, f -> b"),
        ("T = [a, b]\ndef f(at): T[at]()\ndef g():\n    for each in T[1:]: each()", "f -> a?, f -> b?, g -> b"),
        ("def f():\n    t = {'k': a}\n    t['k'] = b\n    t['k']()", "f -> b"),
        ("def f(x, *more, y=c): x(), y()\ndef g(): f(a, b, b)", "f -> a, f -> c, g -> f"),
        ("def same(x): return x\ndef f(): same(a)\ndef g(): same(b)()", "f -> same, g -> same"),
        ("def wrap(x):\n    def inner(): x()\n@wrap\ndef f(): ...", "m.py -> wrap, wrap::inner -> f"),
        ("def f(pair: tuple[K, L]):\n    k, l = pair\n    l.run()\nclass K:\n    def run(self): ...", "f -> K::run?"),
        (
            "class K:\n    def go(self, x): x()\nclass L(K):\n    def run(self): K.go(self, a)",
            "K::go -> a, L::run -> K::go",
        ),
        (
            "class K:\n    def __iter__(self): return self\n    def __next__(self): return a\n"
            "    def __getitem__(self, at): ...\n    def __setitem__(self, at, to): ...\n"
            "def f(k: K):\n    for each in k: each()\n    k[1] = 2",
            "f -> K::__iter__, f -> K::__next__, f -> K::__setitem__, f -> a",
        ),
        (
            "class E:\n    def __init__(self): ...\n    def __call__(self): ...\n"
            "def f(): raise E\ndef g(e: E): raise e",
            "f -> E, f -> E::__init__",
        ),
    ],
)
def test_python_functions_are_followed_as_values(indexed, code, edges):
    assert indexed({"m.py": FUNCTIONS + code + "\n"}).edges() == set(edges.split(", "))


def test_a_script_passes_and_stores_functions_too(indexed):
    code = """function a() {} function b() {} function c() {}
function run(task) { task(); }
function f() { const table = { a, other: b }; table.other(); const [, x] = [a, c]; const [y] = [c]; x(); y(); run(a); }
"""
    graph = indexed({"m.ts": code})

    assert graph.edges() == {"run -> a", "f -> b", "f -> c", "f -> run"}
    assert graph.edges("references") == {"f -> a"}


SUITE = {
    "codec.py": "def decode():\n    return 1\ndef other():\n    return 2\n",
    "store.py": "import codec\nclass Store:\n    def __eq__(self, to):\n        return codec.decode()\n",
    "hooks.py": "import codec\ndef install(registry):\n    registry.add(codec.decode)\n",
    "tests/test_base.py": "import codec\nclass TestBase:\n    def test_it(self):\n        codec.decode()\n",
    "tests/test_heir.py": "from test_base import TestBase\nclass TestHeir(TestBase): ...\n",
    "tests/test_own.py": "import test_base\nclass TestOwn(test_base.TestBase):\n    def test_it(self): ...\n",
    "tests/test_store.py": "import store\ndef made():\n    return store.Store()\ndef test_same(made): ...\n",
    "tests/test_hooks.py": "import hooks\ndef test_install():\n    hooks.install(None)\n",
    "tests/test_other.py": "import codec\ndef test_other():\n    codec.other()\n",
}


def test_the_tests_to_run_include_heirs_and_those_that_reach_it_by_no_call(indexed):
    tests = indexed(SUITE).ask("graph_impact", node="decode", direction="incoming")["tests_to_run"]

    assert sorted(tests["files"]) == [f"tests/test_{name}.py" for name in ("base", "heir", "hooks", "store")]
    assert "tests/test_heir.py::TestHeir::test_it" in tests["static"]


def test_a_context_that_names_a_base_class_stands_for_its_heirs(indexed):
    report = "TN:test_base.TestBase.test_it\nSF:codec.py\nDA:1,1\nDA:2,1\nend_of_record\n"

    tests = indexed(SUITE, report=report).ask("graph_impact", node="decode", direction="incoming")["tests_to_run"]

    assert tests["files"][:2] == ["tests/test_base.py", "tests/test_heir.py"]


def test_a_measurement_shows_the_calls_that_the_source_does_not(indexed):
    files = {
        "m.py": "class A:\n    def run(self):\n        pass\nclass B:\n    def run(self):\n        pass\n"
        "def go(thing):\n    thing.run()\ndef hidden():\n    pass\n",
        "test_m.py": "import m\ndef test_go():\n    m.go(eval('m.A()'))\ndef test_hidden():\n    eval('m.hidden()')\n",
    }
    ran = {"": "DA:6,0", "test_m.py::test_go": "DA:3,1\nDA:8,1", "test_m.py::test_hidden": "DA:10,1"}
    graph = indexed(files, report="".join(f"TN:{name}\nSF:m.py\n{each}\nend_of_record\n" for name, each in ran.items()))

    def callers(name):
        found = graph.ask("graph_get_neighbors", node=name, direction="incoming", filter={"edge_kinds": ["calls"]})
        assert graph.ask("graph_get_node", node=found["edges"][0]["id"])["node"]["id"] == found["edges"][0]["from"]
        return [(edge["evidence"].split()[0], edge["trust"]) for edge in found["edges"]]

    assert [callers(name) for name in ("A.run", "B.run", "hidden")] == [
        [("go", "observed")],
        [("go", "ambiguous")],
        [("test_hidden", "observed")],
    ]


def test_what_a_go_package_runs_on_loading_is_every_tests_concern(indexed):
    files = {
        "a.go": "package a\ntype R struct{}\nfunc (r *R) Host() int { return 1 }\n",
        "one_test.go": "package a\nvar host = new(R).Host()\n",
        "two_test.go": "package a\nfunc TestTwo(t *T) {}\n",
        "b/three_test.go": "package b\nfunc TestThree(t *T) {}\n",
    }

    tests = indexed(files).ask("graph_impact", node="Host", direction="incoming")["tests_to_run"]

    assert sorted(tests["files"]) == ["one_test.go", "two_test.go"]


def test_a_measurement_does_not_hide_the_tests_that_load_a_caller(indexed):
    files = {
        "core.py": "def build():\n    return 1\nTABLE = build()\n",
        "shop.py": "import core\n",
        "front.py": "import shop\n",
        "site_map.py": "import front\n",
        "test_build.py": "import core\ndef test_build():\n    core.build()\n",
        "test_site.py": "import site_map\ndef test_site(): ...\n",
        "test_apart.py": "def test_apart(): ...\n",
    }
    graph = indexed(files, report="TN:test_build.py::test_build\nSF:core.py\nDA:1,1\nDA:2,1\nend_of_record\n")

    tests = graph.ask("graph_impact", node="build", direction="incoming")["tests_to_run"]

    assert (tests["measured_count"], tests["files"]) == (1, ["test_build.py", "test_site.py"])


def test_a_property_may_be_read_wherever_its_class_is_used(indexed):
    files = {
        "cache.py": "class Cache:\n    @property\n    def keys(self):\n        return []\n",
        "table.py": "import cache\ndef table():\n    return wrap(cache.Cache)\n",
        "test_cache.py": "import cache\ndef test_keys():\n    assert cache.Cache().keys == []\n",
        "test_table.py": "import table\ndef test_table():\n    assert table.table().inner.keys == []\n",
    }

    tests = indexed(files).ask("graph_impact", node="Cache.keys", direction="incoming")["tests_to_run"]

    assert tests["files"] == ["test_cache.py", "test_table.py"]
