"""Which commit introduced something, who knows it, and what differs between releases."""

import pytest

from covledger_evidence_api import EvidenceError

BODY = "def total(prices):\n    amount = sum(each.net for each in prices)\n    return round(amount * 1.2, 2)\n"
CHECK = "def admit(age):\n    if age < 18:\n        raise ValueError('too young')\n    return open_door(age)\n"
GRACE = "Grace <grace@example.com>"


def test_a_definition_that_moved_with_a_reworded_docstring_dates_from_its_first_commit(story):
    first = story.commit(
        "Start",
        {"all.py": 'class Expired(Exception):\n    """Raised if a signature is older than its age."""\n' + BODY},
    )
    story.commit(
        "Split",
        {
            "all.py": BODY,
            "exc.py": 'class Expired(Exception):\n    """The timestamp is past ``max_age``, and so no good."""\n',
        },
    )
    story.index()

    found = story.facets("Expired")

    assert (found["introduced"]["revision_sha"], found["when"]["status"]) == (first, "evidenced")
    assert "as all.py::Expired" in found["when"]["summary"]


def test_an_origin_between_snapshots_or_on_a_branch_is_the_commit_itself(story, repo):
    story.commit("Start", {"a.py": "x = 1\n"}, tag="v1.0")
    repo.git("switch", "-qc", "topic")
    born = story.commit(
        "Add totals", {"a.py": BODY.replace("total", "add_up"), "CHANGES.md": "- Prices can be added up.\n"}
    )
    story.commit("Rename", {"a.py": BODY})
    story.commit("Move", {"a.py": "x = 1\n", "b.py": BODY})
    repo.git("switch", "-q", "-")
    repo.git("merge", "-q", "--no-ff", "topic")
    story.commit("Later")
    story.index(commits=1)

    told = story.facets("total")["introduced"]

    assert told["revision_sha"] == story.lineage("total")["first_seen"]["revision"] == born
    assert told["changelog"] == [{"path": "CHANGES.md", "text": "Prices can be added up.", "found_by": "same_commit"}]


def test_a_rule_leads_past_moves_and_reformatting_to_its_commit_and_its_changelog(story):
    story.commit("Start", {"a.py": BODY + "def admit(age):\n    return open_door(age)\n"})
    born = story.commit("Refuse minors (#12)\n\nThe law says so.", {"a.py": BODY + CHECK})
    changed = story.commit("Raise the age", {"a.py": BODY + CHECK.replace("18", "21")})
    wrapped = CHECK.replace("age < 18", "(\n        age < 21\n    )").replace("'", '"')
    story.commit("Format", {"a.py": BODY + wrapped})
    story.commit("Move", {"a.py": BODY, "door.py": wrapped})
    story.commit(
        "Release", {"CHANGES.md": "# 1.0\n\n- Doors are red (#120).\n- Minors are\n  refused (#12).\n"}, tag="1.0"
    )
    story.index()

    def ask(tool, **arguments):
        return story.evidence.ask(story.host.context(), f"archaeology_{tool}", arguments)["data"]["data"]

    rule = ask("get_rule", rule_id=ask("list_rules", filter={"path": "door.py"})["items"][0]["rule_id"])

    told = rule["introduced"]
    assert (told["revision_sha"], told["message"], told["release"]) == (born, "The law says so.", "1.0")
    assert [each["text"] for each in told["changelog"]] == ["Minors are refused (#12)."]
    assert rule["last_changed"]["revision_sha"] == changed


def test_contributors_are_counted_for_a_path_or_an_entity_up_to_the_head(story):
    story.commit("Start", {"old.py": BODY, "other.py": "x = 1\n"}, tag="v1.0")
    story.commit("Check", {"old.py": BODY + CHECK}, GRACE)
    story.commit("Rename", {"old.py": None, "src/new.py": BODY + CHECK})
    story.commit("Elsewhere", {"other.py": "x = 2\n"}, GRACE)
    story.index()

    def people(**arguments):
        found = story.ask("list_contributors", **arguments)["contributors"]
        return [
            (each["display_name"], each["activity"]["primary_commits"], each.get("present_lines")) for each in found
        ]

    assert people(path="src/new.py") == [("Ada", 2, 3), ("Grace", 1, 4)]
    assert people(entity="admit") == [("Grace", 1, 4)]
    assert people(path="src/") == [("Ada", 1, None)]
    since = {"kind": "exact_interval", "from_exclusive": "v1.0", "to_inclusive": "HEAD"}
    assert people(contributor_scope=since) == [("Grace", 2, None), ("Ada", 1, None)]
    for path, code in ("none.py", "not_found"), ("../x", "invalid_input"), (".env", "invalid_input"):
        with pytest.raises(EvidenceError) as refusal:
            people(path=path)
        assert refusal.value.code == code


def test_a_comparison_names_each_change_and_every_id_can_be_followed(story):
    box = "class Box:\n    def size(self):\n        return 1\n"
    story.commit(
        "Start",
        {"a.py": BODY + CHECK + box + "def gone(): ...\n", "CHANGES.md": "- The first one of all.\n"},
        tag="v1.0",
    )
    files = {"a.py": CHECK.replace("admit", "let_in") + box.replace("1", "2"), "b.py": BODY + "class New:\n    x = 1\n"}
    story.commit("Rework", files | {"CHANGES.md": "- Boxes are much larger.\n* The first one of all.\n"}, tag="v2.0")
    story.index()

    found = story.ask("compare", before={"kind": "release", "tag": "v1.0"}, after={"kind": "release", "tag": "v2.0"})

    assert [(each["change"], each["qualified_name"], each["line"]) for each in found["changes"]] == [
        ("removed", "a.py::gone", 11),
        ("renamed", "a.py::let_in", 1),
        ("added", "b.py::New", 4),
        ("changed", "a.py::Box::size", 6),
        ("added", "b.py", 1),
        ("moved", "b.py::total", 1),
    ]
    assert found["changelog"] == ["Boxes are much larger."]
    assert all(story.lineage(each["id"])["entity_id"] == each["id"] for each in found["changes"])


def test_a_method_given_to_another_class_and_a_shortened_condition_keep_their_origins(story):
    method = "    def names(self):\n        if self.all is None or self.all.known is None:\n            return []\n"
    first = story.commit("Start", {"api.py": "class Token:\n    kind = 1\n" + method})
    story.commit(
        "Split", {"api.py": "class Token:\n    kind = 1\n", "jws.py": "class Signer:\n    size = 2\n" + method}
    )
    story.commit("Shorten", {"jws.py": "class Signer:\n    size = 2\n" + method.replace("self.all is None or ", "")})
    story.index()

    def ask(tool, **arguments):
        return story.evidence.ask(story.host.context(), f"archaeology_{tool}", arguments)["data"]["data"]

    rule = ask("get_rule", rule_id=ask("list_rules")["items"][0]["rule_id"])

    assert story.facets("Signer.names")["introduced"]["revision_sha"] == rule["introduced"]["revision_sha"] == first


def test_the_pages_of_a_comparison_give_each_new_changelog_entry_once(story):
    old = "- Types are better (see `pull request 4 <https://example.org/4>`_{}).\n"
    story.commit("Start", {"a.py": BODY, "CHANGES.md": old.format(" and #5")}, tag="v1.0")
    entries = [f"The setting option{n} is now read from the environment as well." for n in range(60)]
    text = "".join(f"- {each}\n" for each in entries) + old.format("") + "\n### Contributors\n\n- Ada King Lovelace\n"
    story.commit("Release", {"a.py": BODY + CHECK, "CHANGES.md": text}, tag="v2.0")
    story.index()
    asked, seen = {"before": {"kind": "release", "tag": "v1.0"}, "after": {"kind": "release", "tag": "v2.0"}}, []

    while asked.get("cursor", True):
        envelope = story.evidence.ask(story.host.context(), "history_compare", asked)
        seen += envelope["data"]["data"].get("changelog", [])
        asked["cursor"] = envelope["data"]["data"].get("next_cursor")

    assert seen == entries
