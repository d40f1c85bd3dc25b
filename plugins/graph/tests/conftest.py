import pytest

from covledger_evidence_api import Evidence


class Indexed:
    def __init__(self, host, **depth):
        self.host, self._evidence = host, host.context().service(Evidence)
        self.index(**depth)

    def index(self, **depth):
        self._evidence.index(self.host.context(), **depth)

    def envelope(self, tool, **arguments):
        return self._evidence.ask(self.host.context(), tool, {"limit": 25} | arguments)

    def ask(self, tool, **arguments):
        return self.envelope(tool, **arguments)["data"]["data"]

    def read(self, kind, id):
        return self._evidence.read(self.host.context(), kind, id)["data"]["data"]

    def edges(self, kind="calls"):
        """`caller -> callee` by short names, with `?` after an ambiguous one. Outside code is left out."""
        graph = self.ask("graph_query", limit=100, filter={"edge_kinds": [kind]})
        assert not graph["truncated"]
        assert not [gap for gap in graph["gaps"] if gap.startswith("parse_error")]
        names = {n["id"]: n["qualified_name"].partition("::")[2] or n["path"] for n in graph["nodes"]}
        inside = [edge for edge in graph["edges"] if names[edge["to"]]]
        return {f"{names[e['from']]} -> {names[e['to']]}{'?' * (e['trust'] == 'ambiguous')}" for e in inside}


@pytest.fixture
def indexed(make_host, repo):
    """Commits the files, imports the LCOV report, and indexes."""

    def make(files=None, plugins=None, *, of=repo, report=None, **depth):
        if files:
            of.commit(files)
        host = make_host(of, plugins)
        if report:
            host.call("coverage_import", report_path=of.write("lcov.info", report))
        return Indexed(host, **depth)

    return make
