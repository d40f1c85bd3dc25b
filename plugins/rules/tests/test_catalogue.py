import pytest

from covledger_evidence_api import EvidenceError

LOANS = """\
def check(age, income):
    limit = income * 3
    if age >= 18:
        approve()
        if limit > 1000:
            audit(limit)


def audit(limit):
    if limit > 9000:
        raise Refused("over the limit")
"""
CARDS = "def issue(age):\n    if age >= 21:\n        approve()\n"


def related(indexed, rule, **arguments):
    found = indexed.ask("list_relations", rule_id=rule["rule_id"], **arguments)["items"]
    return [(each["kind"], each["direction"], each["path"], each["line"]) for each in found]


def changes(indexed, before, after="HEAD"):
    ends = {"before": {"kind": "release", "tag": before}, "after": {"kind": "revision", "revision_sha": after}}
    return indexed.ask("compare_temporal", **ends)


def test_rules_have_clauses_relations_domains_and_sources(indexed, repo):
    repo.commit({"bank/loans.py": LOANS, "bank/cards/a.py": CARDS, "z.py": LOANS[LOANS.index("def audit") :]})
    card, limit, adult, large, refusal, copy = indexed.index().rules()

    assert indexed.ask("list_rules")["items"][0] == refusal
    assert (copy["alias_of"], adult["lifecycle"], adult["confidence"]) == (refusal["rule_id"], "conflicted", "low")
    assert related(indexed, adult) == [("conflicts_with", "both", "bank/cards/a.py", 2)]
    assert related(indexed, large) == [("depends_on", "outgoing", "bank/loans.py", line) for line in (2, 10)]
    assert related(indexed, limit, direction="outgoing") == []
    assert related(indexed, refusal) == [
        ("depends_on", "incoming", "bank/loans.py", 5),
        ("aliases", "incoming", "z.py", 2),
    ]
    assert [each["excerpt"] for each in indexed.spans(large)] == ["limit > 1000", "audit(limit)", "age >= 18"]
    domains = indexed.ask("list_domains")["items"]
    assert [(each["label"], each["rule_count"]) for each in domains] == [("bank", 4), ("bank/cards", 1), ("root", 0)]
    assert indexed.rules(domain_ids=[domains[1]["domain_id"]]) == indexed.rules(path="bank/cards") == [card]
    assert indexed.rules(query="APPROVE 18") == [adult]
    span = indexed.spans(adult)[0]
    for kind, key, count in (("span", "span_id", 2), ("unit", "source_unit_id", 4), ("path", "path_identity", 4)):
        assert indexed.ask("reverse_source", source={"kind": kind, key: span[key]})["total"] == count


def test_rules_that_agree_or_are_meant_to_differ_do_not_conflict(indexed, repo):
    def rules(*bodies):
        return "".join(f"def f{number}():\n    if {body}\n" for number, body in enumerate(bodies))

    agreeing = rules("age > 17: go()", "18 <= age: go()", "vip: text = 'Come in'", "vip: text = 'Sit down'")
    repo.commit({"a.py": agreeing, "b.py": rules("vip: rate = 1", "vip: rate = 2")})

    assert [each["path"] for each in indexed.index().rules(lifecycle=["conflicted"])] == ["b.py", "b.py"]


def test_generations_are_compared(indexed, repo):
    repo.commit({"loans.py": LOANS, "old.py": "def f(a):\n    assert a\n", "bad.py": "if q:\n    r()\n"})
    repo.git("tag", "v1.0")
    kept = indexed.index().rules(query="income")
    edited = "# Moved down.\n" + LOANS.replace("9000", "8000").replace("income * 3", "income*3  # Thrice.")
    repo.commit({"loans.py": edited, "old.py": "def g(a):\n    assert a\n", "cards.py": CARDS, "bad.py": "def (:\n"})

    found = changes(indexed.index(), "v1.0")

    assert [(each["classification"], each["after"]["owner"]) for each in found["changes"]] == [
        ("superseded", "audit"),
        ("conflicted", "issue"),
        ("conflicted", "check"),
        ("introduced", "issue"),
        ("changed", "g"),
    ]
    assert any(gap.startswith("rules_not_compared") and "bad.py" in gap for gap in found["gaps"])
    assert indexed.rules(query="income")[0]["rule_id"] == kept[0]["rule_id"]
    (old,) = indexed.rules(lifecycle=["superseded"])
    assert indexed.spans(old)[0]["excerpt"] == "limit > 9000"
    assert related(indexed, old) == [("supersedes", "incoming", "loans.py", 11)]
    assert changes(indexed, "v1.0", "v1.0")["changes"] == []


def test_bad_requests_are_refused(indexed, repo):
    repo.commit({"loans.py": LOANS})
    repo.git("tag", "v1.0")
    repo.commit({"cards.py": CARDS})
    card, other, *_ = indexed.index(commits=1, releases=0).rules()
    foreign = [{"kind": "span", "evidence_id": indexed.spans(other)[0]["span_id"]}]

    for code, ask in (
        ("not_found", lambda: indexed.ask("get_rule", rule_id="rule:0")),
        ("not_found", lambda: changes(indexed, "v9.0")),
        ("not_found", lambda: indexed.ask("reverse_source", source={"kind": "span", "span_id": "x"})),
        ("unavailable", lambda: changes(indexed, "v1.0")),
        ("unavailable", lambda: indexed.ask("hydrate_evidence", rule_id=card["rule_id"], evidence=foreign)),
        ("invalid_input", lambda: indexed.ask("reverse_source", source={"kind": "path", "span_id": "x"})),
        ("invalid_input", lambda: indexed.rules(query="a" * 513)),
    ):
        with pytest.raises(EvidenceError) as refused:
            ask()
        assert refused.value.code == code
