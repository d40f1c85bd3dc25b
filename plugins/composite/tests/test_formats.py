import json
from importlib.resources import files

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from covledger.api import CovledgerError
from covledger_composite import _spans
from covledger_composite._inventory import read_inventory

SCHEMAS = {
    kind: Draft202012Validator(
        json.loads((files("covledger_composite") / f"schemas/coverage-mcp-{kind}-v1.json").read_text())
    )
    for kind in ("inventory", "regions")
}
ENTRY = {
    "logical_source_id": "a",
    "path": "a.py",
    "role": "production",
    "source_hash": "a" * 64,
    "variants": ["x"],
    "regions": [2],
}
TOP = {"mapping_version": "1", "source_revision": "r"}
PLACE = "start_line line_start line start end_line line_end end start_column start_col column end_column end_col span"
ABSENT = object()
# Every line is 2, since a schema cannot say that a region ends after it starts.
ODD = [ABSENT, None, 0, 2, -1, 2.5, True, "", "x", "../x", "/x", "./", "sha256:" + "B" * 64, "catalogue", [], ["x"], {}]
ODD += [[2, 2], [2, 0, 2, 2], [2, 0, 2, 2, "x"], [2, 0, 2], {"line": 2}, {"line": 2, "col": -1}]


def changes(*keys):
    return st.dictionaries(st.sampled_from(keys), st.sampled_from(ODD), max_size=1)


def changed(record, by):
    return {key: value for key, value in (record | by).items() if value is not ABSENT}


def accepts(read, refusal):
    try:
        read()
    except refusal:
        return False
    return True


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(
    changes(*TOP, "format", "schema"),
    changes(*sorted(ENTRY.keys() - {"regions"}), "language", "expected_formats", "other"),
    st.sampled_from(ODD[1:]) | changes(*PLACE.split(), "discriminator").map(lambda by: changed({"line": 2}, by)),
)
def test_the_inventorys_reader_agrees_with_its_schema(tmp_path_factory, top, entry, region):
    document = changed(TOP | {"entries": [changed(ENTRY | {"regions": [region]}, entry)]}, top)
    (file := tmp_path_factory.getbasetemp() / "inventory.json").write_text(json.dumps(document))

    assert accepts(lambda: read_inventory(file, "it", 10**6), CovledgerError) == SCHEMAS["inventory"].is_valid(document)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(changes("source_revision", "format"), changes(*PLACE.split(), "path", "source_hash", "hits", "covered"))
def test_the_regions_reader_agrees_with_its_schema(top, by):
    region = changed({"path": "a", "line": 2, "hits": 1, "source_hash": "a" * 64}, by)
    document = changed({"source_revision": "r", "regions": [region]}, top)

    assert accepts(lambda: _spans.decode(json.dumps(document).encode()), ValueError) == SCHEMAS["regions"].is_valid(
        document
    )


@pytest.mark.parametrize(
    "entries", [[ENTRY, ENTRY], [ENTRY | {"regions": [2, [2, 2]]}], [ENTRY | {"regions": [[3, 2]]}]]
)
def test_what_a_schema_cannot_say_is_refused_too(tmp_path, entries):
    (file := tmp_path / "inventory.json").write_text(json.dumps(TOP | {"entries": entries}))
    with pytest.raises(CovledgerError, match=r"entries\[\d\].*inventory-malformed"):
        read_inventory(file, "it", 10**6)


def test_build_is_valid_and_deterministic_and_refuses_stale_reports(repo, cli):
    repo.commit({".gitignore": "gen/\n"} | dict.fromkeys(["a.py", "lost.py", "test_a.py", "x.go"], "a\nb\n"))
    repo.write("gen/a.py", "a\nb\n")
    reports = [
        repo.lcov({"a.py": {1: 1}, "test_a.py": {1: 1}}, "one.info"),
        repo.lcov({"gen/a.py": {2: 0}}, "two.info"),
    ]

    def build(*reports):
        return cli.run("inventory", "build", *reports, "--alias", "gen/a.py=a.py", "--json")

    built = build(*reports).json()
    written = (repo.path / "coverage-inventory.json").read_text()
    assert (built["total_regions"], built["unmeasured_files"]) == (2, ["lost.py"])
    assert build(*reversed(reports)).json() == built
    Draft202012Validator(cli.run("inventory", "schema").json()).validate(json.loads(written))
    repo.write("a.py", "edited\nb\n")
    assert "[report-stale]" in cli.run("inventory", "build", reports[0]).stderr
    assert (repo.path / "coverage-inventory.json").read_text() == written
