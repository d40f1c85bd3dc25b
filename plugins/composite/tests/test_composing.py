import json

import pytest

from covledger.api import CovledgerError


def states(composite):
    return {state: count for state, count in composite["states"].items() if count}


def test_bad_evidence_never_shrinks_the_denominator(shop):
    shop.inventory(shop.entry("a.py", ["cpython", "pypy"]), shop.entry("b.py", role="catalogue"))
    shop.register(cpython={}, pypy={})
    good = {"a.py": [1, 0, 0, 0]}

    missing = shop.composite(cpython=good)
    whole = shop.composite(cpython=good, pypy={"a.py": [1, 1, 0, 0]})
    stale = shop.composite(cpython=good)
    malformed = shop.composite(cpython=good, pypy="SF:a.py\nDA:x\n")
    absent = shop.composite(cpython=good, pypy={"b.py": [1]})
    shop.repo.write("a.py", shop.text + "more\n")
    edited = shop.composite(cpython=good, pypy=good)

    assert (whole["status"], whole["coverage_percent"], states(whole)) == (
        "complete",
        50,
        {"covered": 2, "uncovered": 2},
    )
    assert states(missing) == {"covered": 1, "missing_artifact": 3}
    assert missing["remediation"]["generated_variant_gap"] == 3
    assert states(stale) == {"covered": 1, "stale_evidence": 3}
    assert states(malformed) == states(absent) == {"covered": 1, "unmeasured": 3}
    assert states(edited) == {"source_mismatch": 4}
    for each in (missing, stale, malformed, absent, edited):
        assert (each["status"], each["total_regions"], list(each["components"])) == ("incomplete", 4, ["python"])
        assert each["blocking_reasons"]


def test_undeclared_variants_and_unexpected_formats_block(shop):
    shop.inventory(shop.entry("a.py", expected_formats=["coverage.py"]), shop.entry("c.wgsl", ["gpu"], language="wgsl"))
    shop.register()

    composite = shop.composite(cpython={"a.py": [1, 1, 1, 1]})

    assert states(composite) == {"unmeasured": 4, "missing_artifact": 4}
    assert list(composite["components"]) == ["python", "rust"]


def test_a_source_edited_during_the_run_is_stale(shop):
    shop.inventory(shop.entry("a.py"))
    shop.register("sleep 0.02; touch a.py")
    assert states(shop.composite(cpython={"a.py": [1, 1, 1, 1]})) == {"stale_evidence": 4}


def test_only_an_alias_merges_copies(shop):
    shop.repo.write("gen/copy.py", shop.text)
    shop.inventory(shop.entry("a.py", ["cpython", "pypy"]), shop.entry("b.py"))
    reports = {"cpython": {"a.py": [1, 0, 0, 0], "b.py": [0] * 4}, "pypy": {"gen/copy.py": [0, 1, 0, 0]}}
    shop.register(cpython={}, pypy={})
    assert shop.composite(**reports)["covered_regions"] == 1

    shop.register(
        cpython={}, pypy={"logical_source_aliases": [{"path": "gen/copy.py", "logical_source_id": "id:a.py"}]}
    )
    assert states(shop.composite(**reports)) == {"covered": 2, "uncovered": 6}

    shop.repo.write("gen/copy.py", shop.text.upper())
    assert states(shop.composite(**reports)) == {"covered": 1, "source_mismatch": 3, "uncovered": 4}


def test_components_may_share_a_variants_name(shop):
    shop.inventory(shop.entry("a.py", ["main"]), shop.entry("c.wgsl", ["main"], language="wgsl"))
    shop.register(py={"package_variant": "main"}, rs={"package_variant": "main", "component_id": "rust"})

    components = shop.composite(py={"a.py": [1, 1, 0, 0]})["components"]

    assert [(name, each["status"], each["total_regions"]) for name, each in components.items()] == [
        ("python", "complete", 4),
        ("rust", "incomplete", 4),
    ]


def test_a_lines_count_does_not_cover_its_several_spans(shop):
    shop.inventory(shop.entry("a.py", regions=[[1, 1, 1, 3], [1, 4, 1, 6], [2, 1, 2, 6]]))
    shop.register()
    assert states(shop.composite(cpython={"a.py": [1, 1]})) == {"covered": 1, "unmeasured": 2}


def test_regions_reports_match_by_discriminator_hash_and_revision(shop):
    span = {"start_line": 1, "start_column": 1, "end_line": 1, "end_column": 5}
    regions = [span | {"discriminator": name} for name in ("then", "else")]
    shop.inventory(shop.entry("c.wgsl", ["gpu"], regions, expected_formats=["coverage-mcp-regions-v1"]))
    shop.register(gpu={"component_id": "rust", "format": "coverage-mcp-regions-v1"})

    def report(revision=shop.head, hash=f"sha256:{shop.hash}"):
        counted = [each | {"path": "c.wgsl", "source_hash": hash, "hits": n} for n, each in enumerate(regions)]
        return json.dumps({"schema": "coverage-mcp-regions-v1", "source_revision": revision, "regions": counted})

    run = shop.run(gpu=report())
    rows = shop.host.call("composite_regions", composite_snapshot_id=run["composite_snapshot_id"])["regions"]

    assert [(row["discriminator"], row["state"]) for row in rows] == [("then", "uncovered"), ("else", "covered")]
    assert (
        shop.host.call("snapshot_show", snapshot_id=run["coverage_ingest"]["snapshot_ids"][0])["freshness"]
        == "verified"
    )
    assert states(shop.composite(gpu=report(revision="0" * 40))) == {"stale_evidence": 2}
    assert states(shop.composite(gpu=report(hash="0" * 64))) == {"source_mismatch": 2}


def test_a_full_descriptor_may_be_the_only_artifact(shop):
    descriptor = {
        "component_id": "python",
        "package_variant": "cpython",
        "language": "python",
        "format": "coveragepy",
        "inventory_artifact": "inventory.json",
        "role": "coverage",
        "logical_source_aliases": [{"path": "a.py", "logical_source_id": "id:a.py"}],
        "toolchain_versions": {"coverage.py": "7.x"},
    }
    artifact = {"path": "out/py", "required": True, "coverage_format": "coveragepy", "composite": descriptor}
    shop.register(artifacts={"python": artifact})
    report = json.dumps({"files": {"a.py": {"executed_lines": [1, 2, 3], "missing_lines": [4]}}})

    assert "[inventory-missing]" in shop.run(py=report)["warnings"][-1]
    shop.repo.write("inventory.json", "{")
    assert "[inventory-malformed]" in shop.run(py=report)["warnings"][-1]
    shop.inventory(shop.entry("a.py"))
    assert shop.composite(py=report)["coverage_percent"] == 75


@pytest.mark.parametrize(
    "fault",
    [
        {"inventory_artifact": "other.json"},
        {"component_id": None},
        {"logical_source_aliases": [{"path": "a.py", "logical_source_id": id} for id in "xy"]},
    ],
)
def test_unworkable_descriptors_are_refused(shop, fault):
    with pytest.raises(CovledgerError, match="invalid-argument"):
        shop.register(cpython={}, pypy=fault)


def test_records_that_one_variant_lost_are_not_a_test_gap(shop):
    shop.inventory(shop.entry("a.py", ("cpython", "pypy")))
    shop.register(cpython={}, pypy={})

    found = shop.composite(cpython={"a.py": [1, 0, 0, 0]}, pypy="SF:a.py\nDA:1,1\nLF:4\nLH:4\nend_of_record\n")

    assert (found["status"], found["states"]["uncovered"], found["states"]["unmeasured"]) == ("incomplete", 0, 3)
