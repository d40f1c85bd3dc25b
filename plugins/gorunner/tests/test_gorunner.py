import json
import subprocess
from collections import Counter

import pytest

from covledger.testing import RunnerContract

MODULE = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "cart/cart.go": "package cart\n\nfunc Total(n int) int {\n\treturn n * 2\n}\n",
}


def go_tests(package, *lines, imports=()):
    return f"package {package}\nimport ({'; '.join(map(json.dumps, ('testing', *imports)))})\n" + "\n".join(lines)


def call(host, tool, **arguments):
    answer = host.call(tool, **arguments)
    while answer.get("pending") or answer.get("outcome") in ("queued", "running"):
        answer = host.call(tool, run_id=answer["run_id"])
    return answer


def verify(host, **arguments):
    return call(host, "verify_change", base="HEAD", **arguments)


def gaps(answer):
    return [(each["path"], each["ranges"][0][0], each.get("function"), each["why"]) for each in answer["gaps"]]


GOOD = go_tests("shop", "func TestTotal(t *testing.T) { cart.Total(1) }", imports=["example.com/shop/cart"])


class TestContract(RunnerContract):
    files = {
        **MODULE,
        "good_test.go": GOOD,
        "bad_test.go": go_tests("shop", 'func TestSum(t *testing.T) { t.Fatal("wrong") }'),
    }
    passing, failing = "good_test.go::TestTotal", "bad_test.go::TestSum"


KINDS = go_tests(
    "a",
    'func TestTable(t *testing.T) {\nt.Run("a (1)", func(t *testing.T) { t.Error("not a") })',
    't.Run("b", func(t *testing.T) { t.Parallel(); t.Run("c", func(t *testing.T) { t.Skip("later") }) })\n}',
    "func FuzzSeeds(f *testing.F) { f.Add(1); f.Add(2); f.Fuzz(func(t *testing.T, n int) {}) }",
    "func Example() {\nfmt.Println(1)\n// Output: 1\n}",
    "func Example_silent() {}",
    imports=["fmt"],
)


def test_counts_are_those_of_go_and_every_way_to_fail_is_named_and_placed(make_host, repo):
    panics = "func TestPanic(t *testing.T) { var m map[int]int; m[1] = 1 }", "func TestAfter(t *testing.T) {}"
    repo.commit(
        {
            **MODULE,
            "a/a_test.go": KINDS,
            "a/twin_test.go": go_tests("a_test", "func TestTable(t *testing.T) {}"),
            "a/slow_test.go": "//go:build slow\n\n" + go_tests("a", "func TestSlow(t *testing.T) {}"),
            "b/b_test.go": go_tests("b", *panics),
            "c/c_test.go": go_tests("c", "func TestExit(t *testing.T) { os.Exit(3) }", imports=["os"]),
            "d/d_test.go": go_tests("d", "func TestTypo(t *testing.T) { nothing() }"),
            "e/e_test.go": go_tests("e", 'func TestMain(m *testing.M) { panic("no database") }'),
            "f/f_test.go": go_tests("f", 'func TestVet(t *testing.T) { t.Logf("%d", "a") }'),
            "g/g.go": "package g\n\nvar Untested int = unknown\n",
            "h/h_test.go": go_tests("h", 'func TestNoLineEnd(t *testing.T) { print("half") }'),
        }
    )
    host = make_host(repo)

    answer = call(host, "run_tests")

    found = {each["id"]: each for each in (*answer["failures"], *answer["collection_errors"])}
    expected = {
        "a/a_test.go::TestTable": ("a/a_test.go:4", "not a"),
        "a/a_test.go::TestTable/a_(1)": ("a/a_test.go:4", "not a"),
        "b/b_test.go::TestPanic": ("b/b_test.go:3", "nil map"),
        "c/c_test.go::TestExit": ("c/c_test.go:3", "ended during"),
        "d": ("d/d_test.go:3", "nothing"),
        "e": ("e/e_test.go:3", "no database"),
        "f": ("f/f_test.go:3", "wrong type"),
        "g": ("g/g.go:3", "unknown"),
    }
    assert found.keys() == expected.keys()
    for id, each in found.items():
        assert (each["location"], expected[id][1] in each["message"]) == (expected[id][0], True), each
    assert (answer["summary"]["not_run"], answer["summary"]["deselected"]) == (1, 1)

    bare = subprocess.run(["go", "test", "-json", "-tags=slow", "./a"], cwd=repo.path, capture_output=True, text=True)
    ended = Counter(each["Action"] for each in map(json.loads, bare.stdout.splitlines()) if "Test" in each)
    summary = call(host, "run_tests", selector="a", extra_args=["-tags", "slow"])["summary"]
    assert [summary[name] for name in ("passed", "failed", "skipped")] == [ended[e] for e in ("pass", "fail", "skip")]

    one = call(host, "run_tests", selector="a/a_test.go::TestTable/a_(1)")
    assert (one["summary"]["failed"], one["summary"]["skipped"]) == (2, 0)
    assert call(host, "run_tests", selector="a/a_test.go::TestTable/absent")["outcome"] == "error"


@pytest.mark.second_tier
def test_a_timeout_names_the_running_test(make_host, repo):
    hang = "func TestHang(t *testing.T) { time.Sleep(time.Hour) }"
    repo.commit({**MODULE, "hang_test.go": go_tests("shop", hang, imports=["time"])})
    host = make_host(repo)
    call(host, "list_tests")  # So that the deadline is not spent on compiling.

    answer = call(host, "run_tests", timeout=5)

    assert (answer["outcome"], answer["running_when_stopped"]) == ("timeout", "hang_test.go::TestHang")


TABLE = """func TestMore(t *testing.T) {
	t.Run("one", func(t *testing.T) { Total(1) })
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) { Total(2) })
	}
}
"""
SHOP = {
    **MODULE,
    "cart/more_test.go": go_tests("cart", TABLE),
    "mail/mail.go": 'package mail\n\nimport _ "embed"\n\n//go:embed body.tmpl\nvar Body string\n',
    "mail/body.tmpl": "Hello",
    "mail/mail_test.go": go_tests(
        "mail",
        'func TestBody(t *testing.T) { os.ReadFile("../rates.csv"); os.WriteFile("out.log", nil, 0o600) }',
        imports=["os"],
    ),
    "mail/testdata/sample.json": "1",
    "early/early_test.go": go_tests(
        "early",
        'var notes, _ = os.ReadFile("../NOTES.md")',
        'func TestNotes(t *testing.T) { if string(notes) != "1" { t.Fail() } }',
        imports=["os"],
    ),
    "NOTES.md": "1",
    "rates.csv": "1",
    "good_test.go": GOOD,
    "unused/unused.go": 'package unused\n\nfunc init() { panic("linked") }\n\nfunc One() int {\n\treturn 1\n}\n',
}


@pytest.mark.second_tier
def test_verify_runs_only_the_packages_that_a_change_can_affect(make_host, repo):
    repo.commit(SHOP)
    host = make_host(repo)

    def after(path, old, new):
        repo.write(path, SHOP[path].replace(old, new))
        answer = verify(host, quick=True)
        repo.write(path, SHOP[path])
        return answer["verdict"], answer["selection"]["ran"], *gaps(answer)

    first = verify(host)
    assert (first["verdict"], first["selection"]["ran"], first["notes"][1:]) == ("tested", 7, []), first
    repo.commit({".gitignore": "out.log\n"})
    assert verify(host)["verdict"] == "tested"
    assert after("cart/cart.go", "n * 2", "n + n") == ("unconfirmed", 5)
    branch = ("cart/cart.go", 4, "Total", "branch_not_taken")
    assert after("cart/cart.go", "\treturn", "\tif n < 0 { return 0 }\n\treturn") == ("untested", 5, branch)
    # With the package that reads files before Go's log begins.
    assert after("mail/body.tmpl", "Hello", "Hi") == after("rates.csv", "1", "2") == ("unconfirmed", 2)
    assert after("NOTES.md", "1", "2") == ("failing", 1)
    unused = after("unused/unused.go", "return 1", "return 2")
    assert (unused[0], unused[2][:2]) == ("untested", ("unused/unused.go", 6))
    assert after("unused/unused.go", "return 1", "return typo")[0] == "failing"


@pytest.mark.parametrize("has_base", [False, pytest.param(True, marks=pytest.mark.second_tier)])
def test_a_subtest_that_stops_running_is_thin(make_host, repo, has_base):
    files = {**MODULE, "cart/more_test.go": SHOP["cart/more_test.go"], "good_test.go": GOOD}
    repo.commit(files)
    host = make_host(repo)
    if has_base:
        verify(host)
    text = files["cart/more_test.go"].replace("{ Total(1)", '{ t.Skip("later"); Total(1)')
    text = text.replace("{ Total(2)", '{ if name == "b" { t.SkipNow() }; Total(2)')
    repo.write("cart/more_test.go", text + 'func TestNew(t *testing.T) { t.Run("x", func(t *testing.T) { t.Skip() }) }')
    repo.write("good_test.go", f"//go:build never\n\n{GOOD}")

    answer = verify(host)

    assert (answer["verdict"], {each["id"].partition("::")[2] for each in answer["thin"]}) == (
        "thin",
        {"TestMore/one", "TestMore/b", "TestNew/x", "TestTotal"},
    )


LIBRARY = "package lib\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n"


@pytest.mark.parametrize("is_workspace", [True, pytest.param(False, marks=pytest.mark.second_tier)])
def test_a_test_in_one_module_counts_for_the_source_of_another(make_host, repo, is_workspace):
    needs = "require example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n"
    repo.commit(
        {
            "app/go.mod": f"module example.com/app\ngo 1.19\n{'' if is_workspace else needs}",
            "app/app_test.go": go_tests(
                "app", "func TestA(t *testing.T) { lib.Sign(-1) }", imports=["example.com/lib"]
            ),
            "lib/go.mod": "module example.com/lib\ngo 1.19\n",
            "lib/lib.go": LIBRARY,
            "lib/lib_test.go": go_tests("lib", "func TestB(t *testing.T) { Sign(1) }"),
            "apart/go.mod": "module example.com/apart\ngo 1.19\n",
            "apart/apart_test.go": go_tests("apart", "func TestC(t *testing.T) {}"),
            **({"go.work": "go 1.19\nuse (\n\t./app // the program\n\t./lib\n)\n"} if is_workspace else {}),
        }
    )
    repo.write("lib/lib.go", LIBRARY.replace("n < 0", "0 > n").replace("-1", "-2").replace("return 1", "return 2"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], answer["selection"]["ran"]) == ("tested", 3), answer


def test_code_that_only_a_built_program_runs_is_no_false_gap(make_host, repo):
    start = 'func TestRun(t *testing.T) { if exec.Command("go", "run", ".").Run() != nil { t.Fail() } }'
    program = "package main\n\nfunc main() {\n\tprint(1)\n}\n"
    repo.commit({**MODULE, "main.go": program, "main_test.go": go_tests("main", start, imports=["os/exec"])})
    repo.write("main.go", program.replace("1", "2"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], answer["gaps"], "main.go:4" in answer["reasons"][0]) == ("unknown", [], True)


def test_what_this_machine_lacks_is_unknown_with_its_remedy(make_host, repo):
    sums = "".join(f"example.com/absent v1.0.0{end} h1:{'A' * 43}=\n" for end in ("", "/go.mod"))
    repo.commit(
        {
            "a/go.mod": "module a\ngo 1.19\nrequire example.com/absent v1.0.0\n",
            "a/go.sum": sums,
            "a/a_test.go": go_tests("a", "func TestA(t *testing.T) { absent.F() }", imports=["example.com/absent"]),
            "b/go.mod": "module b\ngo 1.99.0\n",
            "b/b_test.go": go_tests("b", "func TestB(t *testing.T) {}"),
        }
    )

    answer = verify(make_host(repo))

    said = " ".join([*answer["reasons"], *answer["notes"]])
    assert (answer["verdict"], "`go mod download`" in said, "Go 1.99 or later" in said) == ("unknown", True, True), said


@pytest.mark.second_tier
def test_cgo_is_measured_and_a_race_is_placed(make_host, repo):
    source = (
        'package c\n\n// static int two() { return 2; }\nimport "C"\n\nfunc Two() int {\n\treturn int(C.two())\n}\n'
    )
    race = "func TestRace(t *testing.T) { n, c := 0, make(chan int); go func() { n = Two(); c <- 1 }(); n++; <-c }"
    repo.commit({"go.mod": MODULE["go.mod"], "c.go": source, "c_test.go": go_tests("c", race)})
    host = make_host(repo)
    repo.write("c.go", source.replace("C.two())", "C.two()) + 0"))

    assert verify(host)["verdict"] == "tested"
    [failure] = call(host, "run_tests", extra_args=["-race"])["failures"]
    assert (failure["location"], "DATA RACE" in failure["message"]) == ("c_test.go:3", True)


def test_an_accepted_failure_earns_no_coverage_through_its_neighbours(make_host, repo):
    repo.commit(
        {
            "go.mod": MODULE["go.mod"],
            "lib.go": LIBRARY,
            "good_test.go": go_tests("lib", "func TestGood(t *testing.T) { Sign(1) }"),
            "bad_test.go": go_tests("lib", "func TestBad(t *testing.T) { t.Fatal(Sign(-1)) }"),
            ".covledger.toml": '[old_failures]\n"bad_test.go" = "it is known"\n',
        }
    )
    repo.write("lib.go", LIBRARY.replace("-1", "-2"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], gaps(answer)[0][:2]) == ("untested", ("lib.go", 5)), answer


def test_tests_behind_a_tag_are_named_and_run_if_the_makefile_passes_it(make_host, repo):
    slow = "//go:build slow\n\n" + go_tests("shop", 'func TestSlow(t *testing.T) { t.Fatal("no") }')
    repo.commit({**MODULE, "good_test.go": GOOD, "slow_test.go": slow})
    host = make_host(repo)
    answer = verify(host)
    assert (answer["verdict"], "leave out the tests of slow_test.go" in str(answer["notes"])) == ("tested", True)

    repo.write("Makefile", "GO ?= go\ntest: build\n\t@$(GO) test -v -run $(ONLY) -tags 'slow' ./... | tee log\n")

    for answer in verify(host), call(host, "run_tests"):
        assert [each["id"] for each in answer["failures"]] == ["slow_test.go::TestSlow"]
