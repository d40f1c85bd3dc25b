import pytest

from covledger.api.services import Evidence


class Indexed:
    def __init__(self, host):
        self.host = host

    def index(self, **depth):
        context = self.host.context()
        context.service(Evidence).index(context, **depth)
        return self

    def ask(self, tool, **arguments):
        context = self.host.context()
        return context.service(Evidence).ask(context, f"archaeology_{tool}", arguments)["data"]["data"]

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
