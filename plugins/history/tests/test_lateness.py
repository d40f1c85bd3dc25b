"""A history that is too long to search within a call."""

from covledger_evidence._queries import Call


def test_a_search_that_runs_out_of_time_leaves_a_lead_and_is_tried_again(story, monkeypatch):
    story.commit("Start", {"a.py": "x = 1\n"})
    added = story.commit("Add fee", {"a.py": "x = 1\ndef fee():\n    return 2\n"})
    story.index()

    with monkeypatch.context() as patch:
        patch.setattr(Call, "is_late", lambda _: True)
        late = story.facets("fee")

    assert late["when"]["summary"].startswith("It seems to have appeared")
    assert any(each.startswith("origin_unknown") for each in late["gaps"])
    assert story.facets("fee")["when"]["summary"].startswith(f"It appeared in {added[:8]}")
