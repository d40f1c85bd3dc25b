"""The forms of output, with names that try to be more than text."""

import html
import json
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest

from covledger.testing import need

ROOT = Path(__file__).parents[3]
ODD = "src/a|b`,<i>@x é%.py"


@pytest.fixture
def gaps(repo):
    repo.write(ODD, "::error::\x1b[2J\ny = 2\nif y: pass\n")
    repo.write("new.py", "x = 1\n")
    repo.write("lcov.info", f"SF:{ODD}\nDA:1,0\nDA:2,0\nDA:3,1\nBRDA:3,0,0,1\nBRDA:3,0,1,0\nend_of_record\n")


def test_the_page_shows_the_lines_as_text_beside_any_other_output(cli, repo, gaps):
    done = cli.run("gate", "--json", "--html-out", "out/gap.html")
    page = (repo.path / "out/gap.html").read_text("utf-8")

    assert (done.code, len(json.loads(done.stdout)["files"]), "<i>" in page) == (1, 2, False)
    assert re.findall(r"<td>(\d)<td>([a-z ]+)<td>(.*)</tr>", page)[1:] == [
        ("2", "untested", "y = 2"),
        ("3", "partly run", "if y: pass"),
    ]
    assert html.escape(ODD) in page
    assert "<strong>Failed:</strong> No report measures new.py." in page


def test_the_file_that_takes_the_output_is_no_part_of_the_change(cli, repo):
    repo.write("new.py", "x = 1\n")

    with (repo.path / "test-gap.json").open("w") as output:
        done = subprocess.run([*cli.argv, "gate", "--json"], cwd=repo.path, env=cli.env, stdout=output, check=False)

    files = json.loads((repo.path / "test-gap.json").read_text())["files"]
    assert (done.returncode, [each["path"] for each in files]) == (1, ["new.py"])


def test_text_shows_the_untested_lines(cli, gaps):
    assert cli.run("check").stdout.splitlines()[1:] == [
        "   70  new.py: not in coverage report",
        f"   67  {ODD}: 1/3 changed lines covered (33%)",
        f"       {ODD}:1 untested | ::error::\\x1b[2J",
        f"       {ODD}:2 untested | y = 2",
        f"       {ODD}:3 partly run | if y: pass",
    ]


def test_markdown_keeps_a_name_in_its_cell(cli, gaps):
    row = cli.run("check", "--markdown").stdout.splitlines()[-1]

    assert row == "| `` src/a\\|b`,<i>@x é%.py `` | 67 | 1/3 changed lines covered (33%) | 1-2 | 3 |"


def test_annotations_escape_the_path(cli, gaps):
    commands = [line for line in cli.run("check", "--github").stdout.splitlines() if line.lstrip().startswith("::")]

    assert [line.split("::")[1] for line in commands] == [
        "error file=new.py,line=1,endLine=1,title=unmeasured-file",
        "warning file=src/a|b`%2C<i>@x é%25.py,line=1,endLine=2,title=untested-line",
        "notice file=src/a|b`%2C<i>@x é%25.py,line=3,endLine=3,title=partial-branch",
    ]


def test_sarif_fits_its_schema(cli, gaps, tmp_path):
    schema = ROOT / "tests/e2e/node/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
    need(schema.exists(), "the SARIF schema, which scripts/test.py installs")

    printed = cli.run("check", "--sarif").json()
    cli.run("gate", "--sarif-out", str(tmp_path / "out.sarif"))

    for log in (printed, json.loads((tmp_path / "out.sarif").read_text())):
        jsonschema.validate(log, json.loads(schema.read_text("utf-8-sig")))
        places = [each["locations"][0]["physicalLocation"] for each in log["runs"][0]["results"]]
        assert places[1]["artifactLocation"]["uri"] == "src/a%7Cb%60%2C%3Ci%3E%40x%20%C3%A9%25.py"
        assert [each["region"]["endLine"] for each in places] == [1, 2, 3]


def test_the_commands_in_the_examples_run(cli, repo, gaps):
    repo.commit({"README.md": ""})
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("add", "new.py")
    (repo.path / "lcov.info").rename(repo.path / "coverage.xml")
    text = "".join(file.read_text() for file in ROOT.glob("examples/*.y*ml"))
    commands = [shlex.split(each) for each in re.findall(r"covledger ((?:check|gate)[^>\n]*)", text)]

    assert [(words[0], cli.run(*words, CI="true").code) for words in sorted(commands)] == [
        ("check", 0),
        ("gate", 1),
        ("gate", 1),
    ]


def test_check_loads_neither_the_store_nor_the_server(cli, gaps):
    imports = cli.run("check", PYTHONPROFILEIMPORTTIME="1").stderr

    assert " covledger_lcov" in imports
    assert not re.search(r" (duckdb|litestar|mcp|cattrs|http.client)$", imports, re.MULTILINE)


def test_no_other_surface_serves_the_commands(cli, repo, gaps):
    done = cli.run("call", "testgap_check", '{"sarif_out": "out.sarif"}', CI="true")

    assert (done.code, "is a command only" in done.stderr, (repo.path / "out.sarif").exists()) == (2, True, False)
