import json
import os


def test_a_thin_run_that_passes_shows_its_count_and_still_exits_0(bench):
    bench.expect({"server:thin": "abcdefghijkl"}, source="sdk@1")
    folder = bench.scenario("server-thin", "aabz", WARNING="c", INFO="d", SKIPPED="e")

    done = bench.report()

    assert (done.code, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "✓ thin: 4 passed, 0 failed (coverage 3/12)",
        "Coverage: 3/12 expected checks emitted. Not emitted: d, e, f, g, h, i, j, k, l",
    ]
    assert json.loads((folder / "coverage.json").read_text()) == {
        "schemaVersion": 1,
        "scenario": "server:thin",
        "source": "sdk@1",
        "specVersion": None,
        "expected": 12,
        "emitted": 3,
        "missing": [*"defghijkl"],
        "unexpected": ["z"],
    }
    assert bench.report("--fail-on-missing").code == 1


def test_skipped_rows_and_a_failed_setup_leave_the_count_short(bench):
    sizes = {"directory": 7, "enumeration": 32, "manifest": 6}
    skipped = {f"sep-2640-skills-{name}": [f"c{n}" for n in range(1, size)] for name, size in sizes.items()}
    bench.expect({f"server:{name}": ["wire-schema-valid", *ids] for name, ids in skipped.items()} | {"client:x": "ab"})
    for name, ids in skipped.items():
        bench.scenario(f"server-{name}", ["wire-schema-valid"], SKIPPED=ids)
    bench.scenario("x", FAILURE=["setup"])

    done = bench.report()

    assert done.code == 0
    assert done.stdout.splitlines()[::2] == [
        "✗ x: 0 passed, 1 failed (coverage 0/2)",
        "✓ sep-2640-skills-directory: 1 passed, 0 failed (coverage 1/7)",
        "✓ sep-2640-skills-enumeration: 1 passed, 0 failed (coverage 1/32)",
        "✓ sep-2640-skills-manifest: 1 passed, 0 failed (coverage 1/6)",
    ]


def test_an_equal_count_passes_whatever_the_checks_found(bench):
    bench.expect({"server:input-required-result-validate-input": "abc", "server:wrong": "a"})
    bench.scenario("server-input-required-result-validate-input", "abc")
    bench.scenario("server-wrong", FAILURE="a")
    unknown = bench.scenario("server-zzz", "a")

    done = bench.report("--fail-on-missing")

    assert (done.code, done.stderr, (unknown / "coverage.json").exists()) == (0, "", False)
    assert done.stdout.splitlines() == [
        "✓ input-required-result-validate-input: 3 passed, 0 failed (coverage 3/3)",
        "Coverage: 3/3 expected checks emitted.",
        "✗ wrong: 0 passed, 1 failed (coverage 1/1)",
        "Coverage: 1/1 expected checks emitted.",
        "✓ zzz: 1 passed, 0 failed",
    ]


def test_a_run_at_another_spec_version_has_no_baseline(bench):
    versions = {"client:default": "2025-11-25", "client:draft": "2026-07-28", "client:old": "2025-03-26"}
    bench.expect(dict.fromkeys([*versions, "client:unstated"], "ab"), scenarioSpecVersions=versions)
    for name in ("default", "draft", "old", "unstated"):
        bench.scenario(name, "a")

    def compared(*flags):
        return [run["scenario"] for run in bench.report("--json", *flags).json()["runs"] if run["coverage"]]

    other = bench.report("--spec-version", "2025-06-18", "--fail-on-missing")
    assert (other.code, "overage" in other.stdout, list(bench.folder.rglob("coverage.json"))) == (0, False, [])
    assert "Nothing was compared" in other.stderr
    assert bench.report("--json", "--spec-version", "2025-06-18").json()["complete"] is None
    assert compared("--spec-version", "2025-03-26") == ["client:old"]
    assert compared() == ["client:default", "client:draft", "client:unstated"]


def test_a_manifest_without_scenarios_adds_nothing(bench):
    bench.manifest.write_text('{"schemaVersion": 1, "seps": {}}')
    bench.scenario("one", "a")

    assert bench.report().stdout == "✓ one: 1 passed, 0 failed\n"


def test_each_run_of_a_scenario_is_compared_by_itself(bench):
    bench.expect({"client:one": "ab"})
    first, second = bench.scenario("one", "a"), bench.scenario("one", "b")

    done = bench.report("--fail-on-missing", "--results", str(first))

    assert done.code == 1
    assert done.stdout.splitlines()[::2] == [
        f"✓ one [{folder}/checks.json]: 1 passed, 0 failed (coverage 1/2)" for folder in (first, second)
    ]


def test_a_scenario_that_left_no_results_fails_the_gate_if_it_was_due(bench):
    bench.expect({"server:ran": "a", "client:gone": "a"})
    bench.scenario("server-ran", "a")

    done = bench.report("--fail-on-missing")

    assert (done.code, done.stdout.splitlines()[-1]) == (1, "No results for 1 scenario of the manifest: client:gone")
    assert bench.report("--fail-on-missing", "--side", "server").code == 0
    assert bench.report("--fail-on-missing", "--expect", "server:r*").code == 0
    assert bench.report("--fail-on-missing", "--expect", "sever:*").code == 64


def test_unreadable_files_are_skipped_with_a_warning_and_fail_only_the_gate(bench):
    bench.expect({"client:one": "a"})
    (bench.scenario("one", "a") / "coverage.json").mkdir()
    for text in ('[{"id": "a", ', "{}", '[{"id": 1}]', "[" * 5000, "[]" + " " * 9000):
        (bench.scenario("one") / "checks.json").write_text(text)
    os.mkfifo(bench.folder / "results" / "checks.json")

    done = bench.report(COVLEDGER_MAX_REPORT_BYTES="8000")

    assert (done.code, done.stderr.count("is skipped"), done.stderr.count("cannot be written")) == (0, 6, 1)
    assert "(coverage 1/1)" in done.stdout
    assert list(bench.folder.rglob("*.tmp")) == []
    assert bench.report("--fail-on-missing").code == 1


def test_missing_inputs_are_errors_with_a_remedy(bench):
    (bench.folder / "results").mkdir()
    no_manifest = bench.report()
    bench.expect({"client:one": "a"})

    assert (no_manifest.code, no_manifest.stderr.endswith("`covledger checks record`. [manifest-invalid]\n")) == (
        2,
        True,
    )
    for refused in (bench.report(), bench.report(results="nowhere")):
        assert (refused.code, refused.stderr.endswith("as --results. [no-results]\n")) == (2, True)


def test_a_key_does_not_depend_on_how_deep_the_given_folder_is(bench):
    bench.expect({"client:auth/basic": "ab", "server:ping": "a"})
    folder = bench.scenario("auth/basic", "a", failure="b")
    bench.scenario("job/server-ping", "a")

    inner = bench.report("--results", str(folder.parent), "--results", "results/job", results=str(folder))
    outer = bench.report()

    assert "✓ auth/basic: 1 passed, 0 failed (coverage 1/2)" in inner.stdout
    assert inner.stderr.endswith("has an unknown status, which counts for nothing: failure.\n")
    assert "is read as client:job/server-ping. If it is server:ping, give the folder" in outer.stderr
