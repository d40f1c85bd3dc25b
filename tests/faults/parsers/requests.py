"""Settings, and what a client sends."""

import contextlib
import io
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from covledger._daemon.credentials import read_caller, write_caller
from covledger._settings import load_settings
from covledger.api import CovledgerError, Environment, Operation
from covledger_evidence._queries import make_uri, read_uri
from covledger_evidence_api import Evidence

from ..scale import FULL
from .table import target, text


@target("settings", [b'port = 0\nhost = "::1"\ndisable = ["a"]\nallow_env = ["A"]\ndir = ["/"]\ninherit_env = true\n'])
def _settings(bench, data):
    load_settings({"COVLEDGER_HOME": str(bench.scratch(data, "config.toml").parent)})


@target("environment", [b"PORT=0 HOST=::1 DISABLE=a,b ALLOW_ENV=A,B DIR=/ INHERIT_ENV=true APPROVAL=confirm"])
def _environment(bench, data):
    pairs = (pair.partition("=") for pair in text(data.replace(b"\0", b"")).split(" "))
    load_settings({f"COVLEDGER_{name}": value for name, _, value in pairs} | {"COVLEDGER_HOME": str(bench.folder)})


@target("caller header", [write_caller(Environment({"A": "b"}), True, "secret").encode()])
def _caller(bench, data):
    read_caller(data, "secret")


def _json(data):
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return text(data)


def _requests(bench):
    """Each is a call that works. The name is not mutated, so no input can turn a read into a run."""
    cursor = bench.host.reply("snapshot_files", snapshot_id=bench.snapshot, max_words=50).envelope["page"][
        "next_cursor"
    ]
    file, id = {"file_path": "src/shop/cart.py"}, {"snapshot_id": bench.snapshot}
    return {
        "coverage_review": {"task": "all", "baseline": {"kind": "ref", "ref": "HEAD"}, "limits": {"max_files": 2}},
        "snapshot_files": id | {"max_words": 50, "cursor": cursor},
        "source_lines": file | {"start": 1, "end": 9},
        "line_history": file | {"line_number": 3, "suite": "default", "branch": "main", "limit": 5},
        "snapshot_compare": id | file | {"baseline_snapshot_id": bench.snapshot, "only_regressions": False},
        "find_duplicate_coverage_tests": id | {"max_groups": 3, "max_bytes": 9000},
        "dashboard_tree": id | {"path": "src", "query": "cart", "limit": 5},
        "change_diff": {"ref": "HEAD", "start": 0},
    }


def _named(requests):
    return [b"%d %b" % (number, json.dumps(each).encode()) for number, each in enumerate(requests.values())]


def _chosen(requests, data):
    return list(requests)[(data or b"0")[0] % 48 % len(requests)], _json(data[2:])


@target("arguments and cursors", lambda bench: _named(bench.once(_requests)), weight=0.5)
def _arguments(bench, data):
    name, arguments = _chosen(bench.once(_requests), data)
    assert bench.host.registry.declared(Operation)[name].effect == "read"
    if isinstance(arguments, dict):
        arguments.pop("repo_path", None)
    bench.host._host.call(name, arguments, str(bench.repo.path), "call")


def _questions(bench):
    (context := bench.host.context()).service(Evidence).index(context)
    first = context.service(Evidence).ask(context, "graph_query", {"query": "cart", "limit": 1})
    return {
        "graph_query": {"query": "cart", "limit": 1, "cursor": first["data"]["data"]["next_cursor"]},
        "graph_get_node": {"node": "src/shop/cart.py"},
        "graph_path": {"from": "tests/test_cart.py", "to": "src/shop/cart.py"},
        "history_search": {"query": "change", "limit": 3},
        "history_get_state": {"reference": {"kind": "commit", "revision": "HEAD"}},
        "archaeology_list_rules": {"limit": 2, "filter": {"query": "a"}},
    }


def _evidence(bench, data):
    tool, arguments = _chosen(bench.once(_questions), data)
    context = bench.host.context()
    context.service(Evidence).ask(context, tool, arguments if isinstance(arguments, dict) else {"query": arguments})


if FULL:  # It needs an index.
    target("evidence arguments", lambda bench: _named(bench.once(_questions)), weight=0.5)(_evidence)


@target("resource uri", [make_uri("a" * 32, "graph", "overview").encode()])
def _uri(bench, data):
    read_uri(text(data), "a" * 32)


_CALL = {"name": "a", "uri": "b", "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}, "requestId": 1}
_MESSAGES = [
    json.dumps({"jsonrpc": "2.0", "method": method, "params": _CALL} | id).encode()
    for method, id in (("tools/call", {"id": 1}), ("notifications/cancelled", {}))
]


@target("bridge", _MESSAGES)
def _bridge(bench, data):
    from covledger_mcp._bridge import Bridge

    def send(*_):
        raise CovledgerError("daemon-failed", "There is none.", "")

    with contextlib.redirect_stdout(io.TextIOWrapper(output := io.BytesIO())), _stdin(data):
        client = SimpleNamespace(attach=lambda: None, send=send, repo=Path("/repo"), repo_is_named=False)
        Bridge(client, (), lean=False).run()
        assert all("error" in json.loads(line) for line in output.getvalue().splitlines())


@contextlib.contextmanager
def _stdin(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        yield
