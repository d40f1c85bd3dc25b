import pytest

from covledger_evidence_api import Evidence


class Indexed:
    def __init__(self, host):
        self.host, self._evidence = host, host.context().service(Evidence)

    def index(self, **depth):
        self._evidence.index(self.host.context(), **depth)
        return self

    def ask(self, tool, **arguments):
        return self._evidence.ask(self.host.context(), f"archaeology_{tool}", {"limit": 25} | arguments)["data"]["data"]

    def rules(self, **filter):
        return sorted(self.ask("list_rules", limit=100, filter=filter)["items"], key=lambda r: (r["path"], r["line"]))

    def tested(self):
        return {rule["line"]: rule["tested"] for rule in self.rules()}

    def spans(self, rule):
        clauses = self.ask("get_rule", rule_id=rule["rule_id"])["clauses"]
        wanted = [{"kind": "span", "evidence_id": id} for each in clauses for id in each["evidence_span_ids"]]
        return [
            each["source"] for each in self.ask("hydrate_evidence", rule_id=rule["rule_id"], evidence=wanted)["items"]
        ]


@pytest.fixture
def indexed(make_host, repo):
    return Indexed(make_host(repo))
