"""Reports from real tools give their tools' own answers."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from covledger.api import CovledgerError, Totals
from covledger_lookalikes._extras import EXTRAS

CORPUS = Path(__file__).parents[1] / "corpus"
CASES = [
    pytest.param(file.parent, name, expected, id=f"{expected['format']}-{file.parent.name}-{name}")
    for file in sorted(CORPUS.glob("*/expected.json"))
    for name, expected in json.loads(file.read_text("utf-8"))["reports"].items()
]


def pair(covered, total):
    return None if total is None else [covered, total]


@pytest.mark.parametrize(("folder", "name", "expected"), CASES)
def test_a_real_report_gives_the_expected_coverage(make_host, repo, folder, name, expected):
    repo.commit_folder(folder / "repo")
    is_extra = expected["format"] in (each.name for each in EXTRAS)
    host = make_host(repo, [import_module(f"covledger_{expected['format']}")] if is_extra else None)
    report = repo.write(name, (folder / name).read_bytes())

    if not expected.get("lines_recoverable", True):
        with pytest.raises(CovledgerError) as refusal:
            host.read(report)
        assert refusal.value.code == "report-unusable"
        return
    found = host.read(report)

    assert found.formats == (expected["format"],)
    assert sorted(found.files) == sorted(expected["files"])
    assert "stale" not in found.freshness.values()
    for path, answer in expected["files"].items():
        file, answer = found.files[path], answer | answer.get("by_records", {})
        totals = Totals.of(file)
        assert [line for line, hits in file.lines.items() if hits > 0] == answer["covered"], path
        assert [line for line, hits in file.lines.items() if hits == 0] == answer["uncovered"], path
        assert pair(totals.covered_branches, totals.total_branches) == answer["branches"], path
        assert pair(totals.covered_functions, totals.total_functions) == answer["functions"], path
    assert list(found.tests) == expected.get("tests", [])
    for test, lines in expected.get("test_lines", {}).items():
        assert found.lines_of(test) == lines
