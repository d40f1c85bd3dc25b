"""The host, `verify` and `testrun` name no language, no runner and no file of either. Their plugins do."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NAMES = re.compile(
    r"(?i:(?<![a-z])(?:c?python|javascript|typescript|golang|rust|java|ruby|node_modules|node\.?js|npm|yarn|pnpm"
    r"|pytest|unittest|doctest|conftest|jest|vitest|mocha|cargo|gradle|maven|venv|pycache|site-packages)s?(?![a-z]))"
    r"|\.(?:py[ci]?|[cm]?[jt]sx?|go|rs)\b|\bgo(?:\.mod| test)\b|package\.json|pyproject|tsconfig"
    r"|\bNode\b|\"node\""
)

# A path's pattern -> (what may stand in it, why).
EXEMPT = {
    r"_languages/fallback\.py": (r".*", "switching a language off must not let its code pass for data"),
    r"/_variables\.py": (r".*", "the variables' allow-list is a guard, which no plugin may widen"),
    r"_coverage/matching\.py": (r".*", "a report names installed copies whichever languages are loaded"),
    r"covledger/testing/": (r".*", "the test kit is a pytest plugin, with samples of real reports"),
    r"covledger_verify/demo": (r".*", "the demo is a project in some language"),
    r"covledger/(api/|_lazy|_plugins/versions|_platform/children|_daemon/launching)": (
        r"\.pyi?|PYTHON",
        "covledger's own interpreter",
    ),
    r"/_options\.py": (r"pyproject", "it is where our own options may be written"),
    r"_hooks/runners\.py|^plugins/": (r"python", "the documented `python` argument"),
}


@pytest.mark.parametrize("folder", ["src/covledger", "plugins/verify/src", "plugins/testrun/src"])
def test_no_language_is_named(folder):
    found = []
    for file in sorted(ROOT.glob(f"{folder}/**/*.py")):
        path = file.relative_to(ROOT).as_posix()
        allowed = [words for place, (words, _) in EXEMPT.items() if re.search(place, path)]
        if "from tree_sitter import" in (text := file.read_text("utf-8")):
            allowed.append("Node")
        for number, line in enumerate(text.splitlines(), 1):
            named = [name for name in NAMES.findall(line) if not any(re.fullmatch(each, name) for each in allowed)]
            found += [f"{path}:{number} {name}" for name in named]

    assert not found, "\n".join(found)
