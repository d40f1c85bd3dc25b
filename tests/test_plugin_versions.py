"""A plugin that was built for another covledger."""

import pytest

from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings

NEWER = "probably built for a newer covledger than"


@pytest.fixture
def state(tmp_path, monkeypatch):
    def load(source, *fields):
        name = tmp_path.name
        (info := tmp_path / f"{name}-2.dist-info").mkdir()
        (info / "METADATA").write_text("\n".join(["Name: later", "Version: 2", *fields, ""]))
        (info / "entry_points.txt").write_text(f"[covledger]\nlater = {name}\n")
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        [found] = Registry([p for p in installed_plugins() if p.name == "later"], load_settings()).plugins()
        return found

    return load


@pytest.mark.parametrize(
    "wanted", ["covledger>=0.10", "Covledger[testing] (>= 99, <100)", "covledger~=9.1", "covledger<0.1"]
)
def test_an_unmet_requirement_sets_a_plugin_aside_before_it_is_imported(state, wanted):
    found = state("1 / 0", "Requires-Dist: attrs", f"Requires-Dist: {wanted}")

    assert found.state == "set_aside"
    assert found.reason.startswith("it needs covledger")
    assert found.reason.endswith("install such a covledger, or a release of later for this one")


@pytest.mark.parametrize(
    "wanted",
    [
        "covledger",
        "covledger>=0.1.0.0",
        "covledger>=0.1,<99",
        "covledger-other>=99",
        "covledger>=99; extra == 'next'",
        "attrs\n\nRequires-Dist: covledger>=99",
    ],
)
def test_a_requirement_that_is_met_or_not_ours_is_no_bar(state, wanted):
    assert state("", f"Requires-Dist: {wanted}").state == "loaded"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("from covledger.api import Teleport", "it uses Teleport, which"),
        ("from covledger.api.services import Teleport", "it uses Teleport, which"),
        ("from covledger import api; api.Teleport", "it uses Teleport, which"),
        ("import covledger.api.teleports", "it uses covledger.api.teleports, which"),
        ("from covledger import api; api.Migration('a', 'b', undo='c')", "it gives Migration the field undo"),
        ("from covledger import api; covledger_teleports = api.hookimpl(lambda: ())", "implements covledger_teleports"),
    ],
)
def test_what_only_a_later_api_has_is_explained(state, source, words):
    reason = state(source).reason

    assert (words in reason, NEWER in reason, "a release of later" in reason) == (True, True, True)


@pytest.mark.parametrize("source", ["from json import Teleport", "import argparse; argparse.ArgumentParser(undo=1)"])
def test_another_fault_is_not_blamed_on_the_version(state, source):
    assert NEWER not in state(source).reason


def test_a_plugin_may_mark_a_later_hook_as_optional(state):
    source = "from covledger import api; covledger_teleports = api.hookimpl(optionalhook=True)(lambda: ())"

    assert state(source).state == "loaded"
