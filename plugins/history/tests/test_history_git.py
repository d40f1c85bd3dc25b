import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger_evidence_api import EvidenceError
from covledger_history import _building
from covledger_history._ancestry import Ancestry
from covledger_history._stored import Commit

BOT = "dependabot[bot] <1+dependabot[bot]@users.example.com>"


def cycle(story, tag, **more):
    return story.ask("list_contributors", contributor_scope={"kind": "release_cycle_through", "tag": tag}, **more)


def codes(answer):
    return {each.partition(":")[0] for each in answer["gaps"]}


def test_releases_and_contributors_equal_gits_own(story):
    git = story.repo.git
    story.commit("Start", {".mailmap": "Ada <ada@example.com> <old@example.com>\n", "src/a.txt": "1\n2\n"}, tag="v1.0")
    git("switch", "--quiet", "-c", "side")
    story.commit("Fix", {"src/b.txt": "1\n"}, "Bob <bob@example.com>", tag="v1.0.1")
    story.commit("Never merged", {"c.txt": "1\n"}, tag="v1.0.2")
    git("switch", "--quiet", "-")
    story.commit("Pair\n\nCo-authored-by: Cy <cy@example.com>", {"src/a.txt": "3\n"}, "A. L. <OLD@example.com>")
    story.commit("Bump", {"vendor/x.bin": b"\0\1", "tab\tand\nline é.txt": "1\n"}, BOT, tag="nightly")
    git("merge", "--quiet", "--no-edit", "v1.0.1")
    story.commit("More", {"docs/a.txt": "1\n"}, tag="2.0")
    git("tag", "-a", "-m", "Two", "v2.0.0")
    for key, value in {
        "diff.renames": "copies",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "utf-16",
    }.items():
        git("config", key, value)
    story.index()
    git("config", "--unset", "i18n.logOutputEncoding")

    releases = {each["tag"]: each for each in story.ask("list_releases")["releases"]}

    assert releases.keys() == {"v1.0", "v1.0.1", "v1.0.2", "2.0", "v2.0.0"}
    assert releases.pop("v1.0.2")["interval"] is None
    assert (releases["v2.0.0"]["tag_kind"], releases["v2.0.0"]["coincident_tags"]) == ("annotated", ["2.0"])
    for tag, previous in {"v1.0": None, "v1.0.1": "v1.0", "2.0": "v1.0.1", "v2.0.0": "v1.0.1"}.items():
        span = f"{previous}..{tag}" if previous else tag
        assert releases[tag]["interval"]["commit_count"] == int(git("rev-list", "--count", span))
        counted = {
            each["display_name"]: each["activity"]["primary_commits"] for each in cycle(story, tag)["contributors"]
        }
        assert +Counter(counted) == {
            name: int(n) for n, name in re.findall(r"(\d+)\t(.*) <", git("shortlog", "-sne", span))
        }
    answer = cycle(story, "2.0")
    people = {each["display_name"]: each for each in answer["contributors"]}
    assert (people["Ada"]["alias_count"], people["Ada"]["areas"]) == (1, ["docs", "src"])
    assert (people["Ada"]["activity"]["additions"], people["Ada"]["activity"]["deletions"]) == (2, 2)
    assert people["Cy"]["activity"]["coauthor_participations"] == 1
    assert people["dependabot[bot]"]["activity"]["vendored_changes"] == answer["totals"]["binary_changes"] == 1
    assert (answer["automation_primary_commit_share"], answer["totals"]["merge_commits"]) == (0.25, 1)
    assert cycle(story, "2.0", limit=1)["other"]["primary_commits"] == 2
    assert "@" not in json.dumps(answer)
    backwards = {"from_exclusive": releases["2.0"]["revision_sha"], "to_inclusive": releases["v1.0"]["revision_sha"]}
    with pytest.raises(EvidenceError, match="no ancestor"):
        story.ask("list_contributors", contributor_scope={"kind": "exact_interval", **backwards})


def test_a_refresh_equals_a_full_index_of_a_clone(story, make_story, make_repo):
    def answers(each):
        return cycle(each, "v2.0"), each.ask("search", query="a", limit=100), each.lineage("add")

    story.commit("Start", {"a.py": "def add(a, b):\n    return a + b\n"}, "Old <old@example.com>", tag="v1.0")
    story.commit("Swap", {"a.py": "def add(a, b):\n    return b + a\n"}, "Old <old@example.com>")
    story.commit("Abandoned", {"b.py": "def away(): pass\n"})
    story.index(commits=2)
    story.repo.git("reset", "--quiet", "--hard", "HEAD~")
    story.commit("Map names", {".mailmap": "Ada <ada@example.com> <old@example.com>\n"})
    story.commit("Again", {"a.py": "def add(a, b):\n    return sum((a, b))\n"}, tag="v2.0")
    story.index()
    clone = make_repo("clone")
    clone.git("fetch", "--quiet", "--tags", str(story.repo.path), "HEAD")
    clone.git("reset", "--quiet", "--hard", "v2.0")
    (fresh := make_story(clone)).index(commits=2)

    assert answers(story) == answers(fresh)
    assert cycle(story, "v2.0")["totals"]["contributor_count"] == 1


def test_a_shallow_clone_is_partial_until_it_is_deepened(story, make_story, make_repo):
    for number in range(3):
        story.commit(f"Step {number}", {f"{number}.txt": "1\n"})
    clone = make_repo("clone")
    clone.git("fetch", "--quiet", "--depth=2", story.repo.path.as_uri(), "HEAD")
    clone.git("reset", "--quiet", "--hard", "FETCH_HEAD")
    (shallow := make_story(clone)).index()
    scope = {"kind": "exact_interval", "to_inclusive": clone.git("rev-parse", "HEAD")}

    landmarks = shallow.ask("list_landmarks")
    assert (landmarks["coverage"], codes(landmarks)) == ("partial", {"shallow_history", "no_releases", "short_history"})
    assert shallow.ask("list_contributors", contributor_scope=scope)["totals"]["additions"] == 1
    clone.git("fetch", "--quiet", "--unshallow", story.repo.path.as_uri(), "HEAD")
    shallow.index()
    answer = shallow.ask("list_contributors", contributor_scope=scope)
    assert (answer["coverage"], answer["totals"]["primary_commits"], answer["totals"]["additions"]) == (
        "complete",
        3,
        3,
    )


def test_a_history_past_the_bound_is_cut_with_a_gap(story, monkeypatch):
    monkeypatch.setattr(_building, "MOST_COMMITS", 2)
    for number in range(5):
        story.commit(f"Step {number}", {"a.py": f"def f():\n    return {number}\n"}, tag=f"v1.{number}")
    story.index()

    answer = story.ask("list_releases")

    assert codes(answer) == {"history_cut", "no_cycle"}
    assert answer["releases"][0]["interval"] | {"from_exclusive_sha": 0} == {
        "from_exclusive_sha": 0,
        "commit_count": 1,
        "coverage": "partial",
    }
    assert "history_cut" in codes(story.lineage("f"))


def test_a_large_commit_is_a_landmark_unless_it_is_vendored(story):
    for number in range(12):
        story.commit(
            f"Step {number}",
            {"a.txt": f"{number}\n" * 2 ** (number % 3), **{f"{n}.txt": str(number) for n in range(number % 3)}},
        )
    story.commit("Vendor", {f"vendor/{n}.txt": "x\n" * 30 for n in range(20)})
    large = story.commit("Rewrite", {f"src/{n}.txt": "y\n" * 30 for n in range(20)})
    story.index(commits=1)

    (found,) = story.ask("list_landmarks", landmark_kind="candidate_inflection")["landmarks"]

    assert (found["revision_sha"], found["ordinal"], found["trust"]) == (large, 14, "qualified")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 99), max_size=3), min_size=1, max_size=12), st.sets(st.integers(0, 11)))
def test_ancestry_agrees_with_plain_sets(picks, marked):
    parents = [[each % at for each in picked if at] for at, picked in enumerate(picks)]
    reach = []
    for at, listed in enumerate(parents):
        reach.append({at}.union(*(reach[each] for each in listed)))
    ancestry = Ancestry([Commit(str(at), tuple(map(str, each)), *[None] * 8) for at, each in enumerate(parents)])
    marked &= set(range(len(picks)))

    for new in range(len(picks)):
        for old in range(len(picks)):
            assert ancestry.between(str(old), str(new)) == (sorted(reach[new] - reach[old])[::-1], old in reach[new])
    for new, (old, count) in ancestry.nearest(list(map(str, marked))).items():
        own = reach[int(new)]
        assert count == len(own - (reach[int(old)] if old else set()))
        assert count == min((len(own - reach[each]) for each in marked & own - {int(new)}), default=len(own))
