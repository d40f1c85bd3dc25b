"""Which report is read, and which of its paths stands for a changed file."""

import pytest

# Past this size, only the changed files are read.
PADDING = "\n" * 70_000
COBERTURA = (
    "<coverage><packages><package><classes>"
    + "".join(
        f'<class name="c" filename="{name}"><lines>\n<line number="1" hits="{hits}"/></lines></class>\n'
        for name, hits in [*((f"f{n}.go", 0) for n in range(6)), ("p/a.go", 1)]
    )
    + "</classes></package></packages></coverage>"
    + PADDING
)
REPORTS = {
    "lcov.info": ("SF:p/a.go\nDA:1,1\nDA:2,0\nend_of_record\n", "1/2"),
    "coverage.xml": (COBERTURA, "1/1"),
    "jacoco.xml": (
        '<report name="r"><package name="p"><sourcefile name="a.go"><line nr="1" mi="2" ci="0"/>'
        "</sourcefile></package></report>",
        "0/1",
    ),
    "cover.out": ("mode: set\nexample.test/m/p/a.go:1.1,3.2 1 0\nexample.test/m/p/a.go:1.1,3.2 1 1\n", "3/3"),
    "coverage.out": ("mode: set\nexample.test/m/p/a.go:1.1,2.2 1 0\n", "0/2"),
}


def test_usual_names_are_tried_in_order(repo, scored):
    repo.commit({"go.mod": "module example.test/m\n"})
    repo.write("p/a.go", "a()\nb()\nc()\n")
    for name, (text, _) in REPORTS.items():
        repo.write(name, text)
    for name, (_, share) in REPORTS.items():
        found = scored()

        assert f"Using the coverage report {name}." in found["stderr"]
        assert [(path, detail[:3]) for path, (_, detail) in found["by_path"].items()] == [("p/a.go", share)]
        (repo.path / name).unlink()


def test_several_reports_are_united(repo, checked, change):
    other = repo.lcov({"src/cart.py": {5: 1}}, "shard.info")

    assert checked("--coverage", change, "--coverage", other)["by_path"] == {
        "src/cart.py": (0, "3/3 changed lines covered (100%)")
    }


@pytest.mark.parametrize("text", [None, "what is this", "", "<coverage><packages>"])
def test_an_unusable_report_is_an_error_if_named_and_a_warning_if_found(cli, repo, scored, change, text):
    (repo.path / change).rename(repo.path / "coverage.out")
    if text is not None:
        repo.write("lcov.info", text)

    named, found = cli.run("check", "--coverage", "lcov.info"), scored()

    assert (named.code, named.stdout) == (2, "")
    assert ("Warning: " in found["stderr"], found["riskScore"]) == (text is not None, 33.3333)


def test_check_reads_past_a_broken_record_and_gate_refuses(cli, repo, scored, change):
    repo.write(change, "SF:src/cart.py\nDA:2,1\nDA:3,many\nDA:5,1\nend_of_record\n")

    found, gate = scored(), cli.run("gate")

    assert found["by_path"]["src/cart.py"][1].startswith("2/2")
    assert "malformed" in found["warnings"][0]
    assert (gate.code, "[report-malformed]" in gate.stderr) == (2, True)


@pytest.mark.parametrize("reported", ["/build/checkout/src/a.swift", ".\\src\\a.swift", "src//a.swift", "/x/y/a.swift"])
def test_a_path_matches_by_its_end(repo, scored, reported):
    repo.write("src/a.swift", "a()\n")
    repo.lcov({reported: {1: 1}})

    assert scored()["riskScore"] == 0


def test_an_exact_path_wins_and_a_namesake_is_no_match(repo, scored):
    repo.commit({"lib/b.py": "b()\n"})
    repo.write("src/a.py", "a()\n")
    repo.write("new/util.py", "u()\n")
    repo.lcov({"vendor/src/a.py": {1: 1}, "src/a.py": {1: 0}, "lib/b.py": {1: 1}, "old/util.py": {1: 1}})

    found = scored()["by_path"]

    assert (found["src/a.py"][0], found["new/util.py"][1]) == (1, "not in coverage report")


def test_among_equal_paths_check_takes_the_shortest_and_gate_none(cli, repo, scored):
    repo.write("util.swift", "a()\n")
    repo.lcov({"b/util.swift": {1: 0}, "a/util.swift": {1: 1}, "aa/util.swift": {1: 0}})

    found, gate = scored(), cli.run("gate")

    assert (found["riskScore"], "ambiguous" in found["stderr"]) == (0, True)
    assert (gate.code, "a/util.swift, b/util.swift" in gate.stderr) == (1, True)


def test_files_that_are_not_read_still_say_where_the_root_is(repo, scored):
    paths = [f"pkg/m{n}.py" for n in range(9)]
    repo.commit(dict.fromkeys([*paths, "one/main.py", "main.py"], "x = 1\n"))
    repo.write("main.py", "x = 2\n")
    report = repo.lcov({f"/ci/one/{path}": {1: 1} for path in [*paths, "main.py"]})
    repo.write(report, (repo.path / report).read_text() + PADDING)

    assert (scored()["riskScore"], scored()["warnings"]) == (0, [])
