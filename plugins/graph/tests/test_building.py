import os
import random
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.msgpack import decode

from covledger.testing import is_alive, wait_until
from covledger_evidence_api import Analyser
from covledger_graph._conventions import Conventions
from covledger_graph._extraction.parsers import Parsers, Task
from covledger_graph._links.linker import Linker
from covledger_graph._links.world import Stored, World
from covledger_graph._records import Extract

PIECES = (
    "def f(x):\n    return g(x).run()\n",
    "def g(x) -> 'A':\n    return h()\n",
    "def h():\n    return B()\n",
    "class A(B):\n    def run(self):\n        self.stop()\n",
    "class B:\n    def stop(self): ...\n    def run(self): ...\n",
    "from pkg.a import *\n",
    "from .b import g, B\n",
    "from pkg import A, c as h\n",
    "def test_it(x):\n    x.stop(), f(x)\n",
)
PATHS = "pkg/__init__.py", "pkg/a.py", "pkg/b.py", "pkg/c.py", "a.py", "tests/test_a.py"


def everything(graph):
    figures = graph.envelope("graph_query")["freshness"]["structural"]
    kinds = ["calls", "imports", "inherits", "has_type", "tests"]
    overview = graph.ask("graph_query", limit=100, filter={"edge_kinds": kinds})
    return figures, overview, graph.read("snapshot", figures["snapshot_id"])


@pytest.mark.parametrize("seed", range(2))
def test_a_snapshot_is_the_same_however_it_was_reached(indexed, repo, make_repo, monkeypatch, seed):
    monkeypatch.setattr("covledger_graph._index.builder._SWEEP_AFTER", 2)
    chance = random.Random(seed)
    graph = indexed({path: "".join(chance.sample(PIECES, 3)) for path in PATHS}, commits=30 if seed else 1)
    for step in range(24 if seed else 4):
        path = chance.choice(PATHS)
        repo.write(path, "".join(chance.sample(PIECES, 3)))
        if step % 4 == 1:
            (repo.path / path).unlink()
        repo.commit()
        # The first seed drops a snapshot each time, until unused records are swept.
        if not seed or step % 12 == 11:
            graph.index()
    refreshed = everything(graph)

    copy = make_repo("copy")
    copy.git("pull", "--quiet", str(repo.path), "main")
    assert everything(indexed(of=copy, commits=1)) == refreshed


def test_a_refresh_survives_rewritten_history(indexed, repo):
    graph = indexed({"a.py": "def old(): ...\n"})
    repo.write("a.py", "def new(): ...\n")
    repo.git("commit", "--quiet", "--all", "--amend", "--message=again")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("prune")

    graph.index()

    assert {node["label"] for node in graph.ask("graph_query")["nodes"]} == {"a.py", "new"}


def test_bad_files_are_gaps(indexed):
    graph = indexed(
        {
            "broken.py": "def kept():\n    pass\ndef (:\n",
            "binary.py": b"\0\1\2",
            "huge.js": "x;" * (1 << 20) + "\n",
            "deep.js": "x = " + "f(" * 3000 + ")" * 3000,
            "latin\n1.py": b"def caf\xe9(): ...\nname = '\xe9'\n",
            "empty.py": "",
            "old.cob.rb": "puts 1\n",
            ".aws/keys.py": "def hidden(): ...\n",
            "node_modules/a.js": "function hidden() {}\n",
        }
    )

    found = graph.ask("graph_query", limit=100)

    gaps = dict(gap.split(": ", 1) for gap in found["gaps"])
    assert all(name in gaps["parse_error"] for name in ("broken.py", "deep.js"))
    assert "binary.py" in gaps["binary_files"]
    assert "huge.js" in gaps["too_large_files"]
    assert "old.cob.rb" in gaps["unsupported_files"]
    assert {"kept", "hidden", "empty.py"} & {node["label"] for node in found["nodes"]} == {"kept", "empty.py"}


def test_a_file_that_stalls_its_grammar_costs_only_itself(indexed, monkeypatch):
    monkeypatch.setattr("covledger_graph._extraction.parsers._SECONDS", 2)
    graph = indexed(
        {"slow.go": "package a\nfunc f() {\n\tif " + "[]" * 100_000 + "\n}\n", "a.py": "def kept(): pass\n"}
    )

    found = graph.ask("graph_query", limit=100)

    assert "slow.go" in dict(gap.split(": ", 1) for gap in found["gaps"])["parse_error"]
    assert {"kept", "f"} & {node["label"] for node in found["nodes"]} == {"kept"}


def test_files_past_the_limit_are_counted_and_come_back(indexed, repo, monkeypatch):
    monkeypatch.setattr("covledger_graph._index.trees.MOST_FILES", 2)
    graph = indexed(dict.fromkeys(("a.py", "b.py", "c.py"), "x = 1\n"))
    cut = graph.envelope("graph_query")["freshness"]["structural"]
    repo.git("rm", "--quiet", "a.py")
    repo.commit()
    graph.index()
    whole = graph.envelope("graph_query")["freshness"]["structural"]

    assert [(each["indexed_files"], each["truncated"]) for each in (cut, whole)] == [(2, True), (2, False)]


def test_a_file_that_kills_its_worker_costs_only_itself(conventions):
    def crash(language, text, tree):
        return os.kill(os.getpid(), signal.SIGKILL) if b"crash" in text else language

    parsers = Parsers(conventions, str, [Analyser("crash", bool, crash)])
    tasks = [Task(f"{name}.py", "", name.encode(), ("crash",)) for name in ("a", "crash", "b", "crash2", "c", "d")]

    found = {task.path: decode(parsed.extract, type=Extract).status for task, parsed in parsers.parse(tasks)}

    assert found == {task.path: "error" if "crash" in task.path else "indexed" for task in tasks}


def test_dependencies_need_no_index_and_see_uncommitted_edits(make_host, repo):
    commit = repo.commit({"a.py": "import os, b\n", "b.py": "", "c.ts": "import './d.js';\n", "d.ts": ""})
    repo.write("b.py", "from a import x\n")
    host = make_host(repo)

    def imports(**asked):
        id = host.call("coverage_import", report_path=repo.lcov({"a.py": {1: 1}}), **asked)["id"]
        return [tuple(edge.values()) for edge in host.call("snapshot_dependencies", snapshot_id=id)["edges"]]

    assert imports(commit_sha=commit) == [("a.py", "b.py"), ("c.ts", "d.ts")]
    assert ("b.py", "a.py") in imports()


@pytest.fixture
def conventions(make_host, repo):
    return Conventions(make_host(repo).context())


def extracted(conventions, path, text):
    return decode(Parsers(conventions, str).one(Task(path, "", text.encode())).extract, type=Extract)


def test_only_tokens_change_a_hash(conventions):
    texts = "def f(a):\n  return a+'x y'\n", "\ndef f( a ):  # Why\n    return a + 'x y'\n", "def f(a): return a+'x  y'"
    plain, spaced, other = (extracted(conventions, "a.py", text).definitions[1].token_hash for text in texts)

    assert plain == spaced != other


SUFFIXES = ".py", ".js", ".ts", ".tsx", ".go", ".rs", ".java", ".c", ".cc"
WORDS = (
    "def class fn func function impl use import from as self this super new struct type mod namespace template "  # noqa: SIM905
    "return for in let const a b A :: . , : ; = => -> * & < > ( ) ( ) { } { } [ ] @ ' \" # // é".split()
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(suffix=st.sampled_from(SUFFIXES), words=st.lists(st.sampled_from([*WORDS, "\n", "\n  "]), max_size=40))
def test_any_text_gives_distinct_definitions_inside_it_and_no_loose_edge(conventions, suffix, words):
    extract = extracted(conventions, path := "test_a" + suffix, text := " ".join(words))
    found, world = extract.definitions, World(Stored(), conventions)
    world.put(path, extract.interface)
    linked = Linker(world, path, extract).link()

    assert {end for link in linked.links for end in (link.source, link.target)} <= {*linked.ids, *linked.references}
    assert len({each.key for each in found}) == len(found) > 0
    assert all(1 <= each.span[0] <= each.body_line <= each.span[2] <= text.count("\n") + 1 for each in found)


def test_workers_end_when_their_parent_is_killed():
    script = """
import psutil, time, types
from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger_graph._conventions import Conventions
from covledger_graph._extraction.parsers import Parsers, Task
registry = Registry([each for each in installed_plugins() if each.is_language], load_settings({}))
conventions = Conventions(types.SimpleNamespace(registry=registry, languages=registry.languages))
for _ in Parsers(conventions, str).parse([Task("a.py", "", b"a")] * 9):
    print(*(each.pid for each in psutil.Process().children()), flush=True)
    time.sleep(30)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        workers = list(map(int, parent.stdout.readline().split()))
        parent.kill()

    assert workers
    wait_until(lambda: not any(map(is_alive, workers)), 10)
