import json
import subprocess
import sys

import pytest

# Each comment gives the verdict from arcs, then from counts, then from lines alone.
SHOP = """\
def run(a, b):
    if a:  # both_ways both_ways reached
        x = 1
    if (b and  # true_only true_only reached
            b > 0):
        x = 2
    if b < 0:  # false_only false_only false_only
        if a:  # never_run never_run never_run
            x = 3
    elif a:  # both_ways both_ways both_ways
        x = 4
    else:
        x = 5
    x = 1 if a else 2  # reached reached reached
    if b > 5: x = 6  # reached reached reached
    if b:  # pragma: no branch # reached reached reached
        x = 7
    y = [1 if v else 2 for v in ()]  # unknown unknown unknown
    y = x * 2  # executed executed executed
    match a:
        case 1:  # both_ways both_ways both_ways
            x = 8
        case _:  # executed executed executed
            x = 9
    if a > 5: return 0  # false_only false_only reached
    if a:  # both_ways both_ways both_ways
        return 1
    return 2
def idle(a): return 1 if a else 2  # unknown unknown unknown
"""
DRIVER = "import shop\ndef test_yes(): shop.run(1, 1)\ndef test_no(): shop.run(0, 1)\ntest_yes()\ntest_no()\n"


def verdicts(text, column=0, mark="# "):
    return {n: line.rpartition(mark)[2].split()[column] for n, line in enumerate(text.split("\n"), 1) if mark in line}


def measure(repo, kind, *, branch=True):
    pytest.importorskip("coverage")
    repo.write(".coveragerc", f"[run]\nbranch={branch}\ninclude=shop.py\ndynamic_context=test_function\ncore=ctrace\n")
    for command in (["run", "test_shop.py"], [kind, "-o", "report", *["--show-contexts"] * (kind == "json")]):
        subprocess.run([sys.executable, "-Bm", "coverage", *command], cwd=repo.path, check=True, capture_output=True)
    return "report"


@pytest.mark.parametrize(("kind", "column"), [("json", 0), ("lcov", 0), ("xml", 1), ("lcov", 2)])
def test_real_python_coverage_settles_only_what_it_proves(indexed, repo, kind, column):
    repo.commit({"shop.py": SHOP, "test_shop.py": DRIVER})
    indexed.host.call("coverage_import", report_path=measure(repo, kind, branch=column < 2))

    assert indexed.index().tested() == verdicts(SHOP, column)


def test_coverage_follows_each_indexing_and_never_outlives_its_text(indexed, repo):
    repo.commit({"shop.py": SHOP, "test_shop.py": DRIVER})
    unknown = indexed.index().ask("list_rules", filter={"tested": ["never_run"]})
    assert unknown["items"] == []
    assert {gap.partition(":")[0] for gap in unknown["gaps"]} == {"coverage_missing", "tested_unknown"}

    indexed.host.call("coverage_import", report_path=measure(repo, "json"))
    assert [each["line"] for each in indexed.index().rules(tested=["never_run", "false_only"])] == [7, 8, 25]
    evidence = indexed.ask("get_rule", rule_id=indexed.rules(query="return 1")[0]["rule_id"])["test_evidence"]
    named = [[name.rpartition(".")[2] for name in evidence[key]] for key in ("tests_when_true", "tests_when_false")]
    assert (named, evidence["test_count"], len(evidence["snapshots"])) == ([["test_yes"], ["test_no"]], 2, 1)

    repo.commit({"shop.py": "\n" + SHOP})
    assert set(indexed.index().tested().values()) == {"unknown"}
    assert indexed.ask("list_rules")["gaps"][0].startswith("coverage_stale")


def test_a_subset_proves_hits_and_no_misses(indexed, repo):
    repo.commit({"shop.py": SHOP, "test_shop.py": DRIVER})
    indexed.host.call("coverage_import", report_path=measure(repo, "json"), execution={"mode": "incremental"})

    weaker = {"true_only": "reached", "false_only": "reached", "never_run": "unknown"}
    assert indexed.index().tested() == {line: weaker.get(said, said) for line, said in verdicts(SHOP).items()}


def istanbul(*decisions):
    def place(column):
        return {"start": {"line": 1, "column": column}, "end": {"line": 1, "column": column + 1}}

    places = [
        {"type": kind, "loc": place(at), "locations": [place(at + 4), place(at + 8)]} for kind, at, _ in decisions
    ]
    counts = dict(enumerate(hits for *_, hits in decisions))
    file = {"statementMap": {"0": place(0)}, "s": {"0": 1}, "branchMap": dict(enumerate(places)), "b": counts}
    return json.dumps({"a.js": file})


GO = "package a\nfunc f(a int) {\n\tif a > 1 { return }\n\tif a > 0 { g() } else { h() }\n}\n"
BLOCKS = "2.15,3.11 1 1", "3.11,3.21 1 0", "4.2,4.11 1 1", "4.11,4.18 1 1", "4.23,4.30 1 1"
TWO = "void f() {\n  if (a) g(); if (b) h();\n  if (c) g();\n  if (d &&\n      e) g();\n}\n"


@pytest.mark.parametrize(
    ("path", "text", "report", "expected"),
    [
        (
            "a.js",
            "f(a ? 1 : 2, b && c ? 3 : 4);\n",
            istanbul(("cond-expr", 2, [1, 0]), ("binary-expr", 13, [1, 1]), ("cond-expr", 13, [0, 1])),
            {"a": "true_only", "b && c": "false_only"},
        ),
        (
            "a.js",
            "if (a) {\n  g();\n} else if (b) {\n  h();\n}\n",
            "SF:a.js\nDA:1,2\nDA:2,1\nDA:3,2\nDA:4,1\nDA:5,1\nBRDA:1,1,0,1\nBRDA:3,2,0,1\nBRDA:3,3,0,1\nend_of_record\n",
            {"a": "both_ways", "b": "reached"},
        ),
        (
            "a.go",
            GO,
            "mode: set\n" + "".join(f"a.go:{block}\n" for block in BLOCKS),
            {"a > 1": "false_only", "a > 0": "both_ways"},
        ),
        (
            "a.c",
            TWO,
            "SF:a.c\nDA:2,1\nDA:3,1\nDA:4,1\nDA:5,1\nBRDA:2,0,0,1\nBRDA:2,0,1,1\nBRDA:3,0,0,1\nBRDA:3,0,1,0\n"
            "BRDA:4,0,0,1\nBRDA:4,0,1,1\nBRDA:5,0,0,0\nBRDA:5,0,1,1\nend_of_record\n",
            {"a": "unknown", "b": "unknown", "c": "one_way", "d && e": "reached"},
        ),
        ("a.c", "void f() {\n  if (a) g();\n}\n", "SF:a.c\nDA:2,0\n", {"a": "unknown"}),
    ],
    ids=["istanbul", "v8", "go", "shared lines", "cut off"],
)
def test_other_reports_are_not_over_read(indexed, repo, path, text, report, expected):
    repo.commit({path: text})
    indexed.host.call("coverage_import", report_path=str(repo.write("report", report)))

    rules = indexed.index().rules()

    assert {each["title"].partition("when ")[2].partition(",")[0]: each["tested"] for each in rules} == expected


def test_the_recommended_filter_has_an_else_that_never_ran_and_no_check_of_types(indexed, repo):
    source = "if TYPE_CHECKING:\n    import x\ndef f(a):\n    if a:\n        one()\n    else:\n        two()\n"
    source += "    if a > 1:\n        three()\n"
    repo.commit({"a.py": source})
    hits = "".join(f"DA:{line},{int(line not in (2, 7))}\n" for line in (1, 2, 3, 4, 5, 7, 8, 9))
    indexed.host.call("coverage_import", report_path=repo.write("lcov.info", f"SF:a.py\n{hits}end_of_record\n"))

    assert [rule["line"] for rule in indexed.index().rules(checked=["not_run", "not_checked"])] == [4]
    assert [rule["line"] for rule in indexed.rules()] == [4, 8]
