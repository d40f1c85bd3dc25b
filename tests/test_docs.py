"""What has no entry in the docs fails the build."""

import re
from pathlib import Path

from covledger import api
from covledger._plugins.hookspecs import RECORD_TYPES
from covledger._settings import NAMES

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def undocumented(names, name):
    return sorted(each for each in names if f"`{each}`" not in page(name))


def test_every_hook_has_docs_and_a_test():
    tests = "".join(
        file.read_text("utf-8") for file in (*ROOT.glob("tests/test_*.py"), *ROOT.glob("plugins/*/tests/test_*.py"))
    )

    assert undocumented(RECORD_TYPES, "plugins.md") == []
    assert [
        hook
        for hook in RECORD_TYPES
        if f"{hook.removeprefix('covledger_')}=" not in tests and f"def {hook}" not in tests
    ] == []


def test_every_setting_has_docs():
    assert undocumented(NAMES, "settings.md") == []


def test_every_operation_is_listed_with_its_routes_and_command(make_host, repo):
    names = []
    for each in make_host(repo).registry.declared(api.Operation).values():
        names += [each.name, (each.command or each).name, *(f"{route.method} {route.path}" for route in each.routes)]

    assert undocumented(names, "operations.md") == []


def test_the_error_codes_in_the_docs_are_those_in_the_source():
    source = "".join(
        file.read_text("utf-8") for pattern in ("src/**/*.py", "plugins/*/src/**/*.py") for file in ROOT.glob(pattern)
    )

    assert set(re.findall(r'CovledgerError\(\s*"([a-z-]+)"', source)) == set(
        re.findall(r"(?m)^\| `([a-z-]+)`", page("errors.md"))
    )


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]
    links = [file.parent / link for file in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", file.read_text("utf-8"))]

    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_plugin_in_the_guide_passes_its_own_test(make_host, repo):
    plugin, test = re.findall(r"```python\n(.*?)```", page("plugins.md"), re.DOTALL)[:2]
    module = type(api)("rows")
    exec(plugin + test, vars(module))

    module.test_rows_are_read(lambda repo: make_host(repo, [module]), repo)

    assert make_host(repo, [module]).read("rows.txt").formats == ("rows",)
