import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_guide_works_as_written(shell):
    script, expected = [], []
    guide = (ROOT / "docs" / "extending.md").read_text("utf-8")
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", guide):
        if language == "python":
            script.append(f"cat > {block.split()[1]} <<'END_OF_FILE'\n{block}END_OF_FILE\n")
        else:
            {"sh": script, "text": expected}[language].append(block)

    status, printed = shell("".join(script))

    assert status == 0, printed
    assert printed.count("7 passed") == 2
    assert expected
    assert [line for block in expected for line in block.splitlines() if line not in printed] == [], printed


@pytest.mark.parametrize(
    ("plugin", "report"), [("clover", "jest/clover.xml"), ("simplecov", "simplecov/resultset.json")]
)
def test_the_command_in_a_refusal_installs_the_plugin(shell, repo, plugin, report):
    file = ROOT / "tests" / "corpus" / report
    repo.commit_folder(file.parent / "repo")
    importing = f"covledger import {repo.write(file.name, file.read_bytes())}"

    status, refusal = shell(importing, repo.path)
    assert status == 2, refusal
    command = re.search(f"Install the plugin {plugin}: `(.*)`", refusal)[1]
    status, printed = shell(f"{command}\n{importing}", repo.path)

    assert status == 0, printed
    assert re.search(r"lines \d+/\d+", printed), printed
