"""The files that CI systems read, from the real command."""

import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema

from covledger.testing import need

SCHEMA = (
    Path(__file__).parents[3] / "tests/e2e/node/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
)
FILES = {
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
    "a,b.py": "",
    "cart.py": "def total(a):\n    return a + 1\n",
    "test_cart.py": "import cart\ndef test_total():\n    assert cart.total(1) == 2, '@all <b>|\\x1b\\n::stop'\n"
    "def test_ok(): pass\n",
}


def test_each_report_has_the_failure_and_the_gap_with_the_users_text_as_text(cli, repo, tmp_path):
    need(SCHEMA.exists(), "the SARIF schema, which scripts/test.py installs")
    repo.commit(FILES)
    repo.write("cart.py", "def total(a):\n    return a + 2\n")
    repo.write("a,b.py", "def idle():\n    return 1\n")
    out = {name: tmp_path / "out" / name for name in ("markdown", "sarif", "junit", "code-quality")}

    done = cli.run("verify", "--no-daemon", "--github", *(f"--{name}-out={file}" for name, file in out.items()))

    assert done.code == 1
    assert done.stderr.startswith("Failing: 1 failure")
    failure, gap = done.stdout.splitlines()
    assert failure.startswith("::error file=test_cart.py,line=3,endLine=3,title=failing-test::test_cart.py::test_total")
    assert gap.startswith("::warning file=a%2Cb.py,line=1,endLine=2,title=untested-line::Lines 1-2")
    markdown = out["markdown"].read_text()
    assert "@&#8203;all \\<b\\>\\|" in markdown
    assert "| untested-line | `a,b.py:1-2` |" in markdown
    jsonschema.validate(sarif := json.loads(out["sarif"].read_text()), json.loads(SCHEMA.read_text()))
    assert [each["ruleId"] for each in sarif["runs"][0]["results"]] == ["failing-test", "untested-line"]
    quality = json.loads(out["code-quality"].read_text())
    assert [(each["location"]["path"], each["severity"]) for each in quality] == [
        ("test_cart.py", "critical"),
        ("a,b.py", "major"),
    ]
    suite = ElementTree.parse(out["junit"]).getroot()[0]
    cases = {case.get("name"): [each.tag for each in case] for case in suite}
    assert cases == {"test_ok": [], "test_total": ["failure"], "the change is tested": ["failure"]}
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
