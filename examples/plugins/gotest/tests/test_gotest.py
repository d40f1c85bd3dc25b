import shutil

import pytest

from covledger.testing import RunnerContract, need

MODULE = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "cart/cart.go": "package cart\n\nfunc Total(n int) int {\n\treturn n * 2\n}\n",
}


def go_tests(package, *functions, imports=()):
    return (
        f"package {package}\n" + "".join(f'import "{each}"\n' for each in ("testing", *imports)) + "\n".join(functions)
    )


GOOD = go_tests("shop", "func TestTotal(t *testing.T) { cart.Total(1) }", imports=["example.com/shop/cart"])


@pytest.fixture(autouse=True)
def _go():
    need(shutil.which("go"), "go")


class TestContract(RunnerContract):
    files = {
        **MODULE,
        "good_test.go": GOOD,
        "bad_test.go": go_tests("shop", 'func TestSum(t *testing.T) { t.Fatal("wrong") }'),
    }
    passing, failing = "good_test.go::TestTotal", "bad_test.go::TestSum"


def test_every_way_to_fail_is_named_and_placed(make_host, repo):
    subtests = 'func TestTable(t *testing.T) {\nt.Run("a", func(t *testing.T) { t.Error("not a") })\n}'
    repo.commit(
        {
            **MODULE,
            "a/a_test.go": go_tests("a", subtests, 'func TestLater(t *testing.T) { t.Skip("later") }'),
            "b/b_test.go": go_tests("b", "func TestPanic(t *testing.T) { var m map[int]int; m[1] = 1 }"),
            "c/c_test.go": go_tests("c", "func TestExit(t *testing.T) { os.Exit(3) }", imports=["os"]),
            "d/d_test.go": go_tests("d", "func TestTypo(t *testing.T) { nothing() }"),
            "e/e_test.go": go_tests("e", 'func TestMain(m *testing.M) { panic("no database") }'),
        }
    )

    answer = make_host(repo).call("run_tests")

    found = {each["id"]: each for each in (*answer["failures"], *answer["collection_errors"])}
    expected = {
        "a/a_test.go::TestTable": ("a/a_test.go:4", "not a"),
        "b/b_test.go::TestPanic": ("b/b_test.go:3", "nil map"),
        "c/c_test.go::TestExit": ("c/c_test.go:1", "ended during this one"),
        "d": ("d/d_test.go:3", "nothing"),
        "e": ("e/e_test.go:3", "no database"),
    }
    assert (found.keys(), answer["summary"]["skipped"]) == (expected.keys(), 1)
    for id, (location, words) in expected.items():
        assert (found[id]["location"], words in found[id]["message"]) == (location, True), found[id]
    assert found["a/a_test.go::TestTable"]["phase"] == "a"


def test_the_tests_after_a_panic_count_as_not_run(make_host, repo):
    tests = 'func TestPanic(t *testing.T) { panic("no") }', "func TestAfter(t *testing.T) {}", "func ExampleA() {}"
    repo.commit({**MODULE, "a_test.go": go_tests("shop", *tests)})

    summary = make_host(repo).call("run_tests")["summary"]

    assert (summary["failed"], summary["not_run"]) == (1, 1)


def test_a_timeout_names_the_running_test(make_host, repo):
    hang = "func TestHang(t *testing.T) { time.Sleep(time.Hour) }"
    repo.commit({**MODULE, "good_test.go": GOOD, "hang_test.go": go_tests("shop", hang, imports=["time"])})
    host = make_host(repo)
    host.call("list_tests")  # So that the deadline is not spent on compiling.

    answer = host.call("run_tests", timeout=5)

    assert (answer["outcome"], answer["running_when_stopped"]) == ("timeout", "hang_test.go::TestHang")


def test_verify_finds_the_untested_lines_of_a_module_below_the_top(cli, repo):
    repo.commit({f"service/{path}": text for path, text in {**MODULE, "good_test.go": GOOD}.items()})
    cli.env["CI"] = "true"  # No daemon.

    def verify(body):
        repo.write("service/cart/cart.go", MODULE["cart/cart.go"].replace("\treturn n * 2\n", body))
        return cli.run("verify").stdout

    assert verify("\treturn n + n\n").startswith("Tested")
    # The line ran, and the block on it did not.
    assert "UNTESTED service/cart/cart.go:4" in verify("\tif n < 0 { return 0 }\n\treturn n * 2\n")
    assert "1 passed" in cli.run("test", "service").stdout


SHOP = {
    **MODULE,
    "cart/cart_test.go": go_tests("cart", "func TestTotal(t *testing.T) { Total(1) }"),
    "cart/more_test.go": go_tests("cart", "func TestMore(t *testing.T) { Total(2) }"),
    "mail/mail.go": 'package mail\n\nimport _ "embed"\n\n//go:embed body.tmpl\nvar Body string\n',
    "mail/body.tmpl": "Hello",
    "mail/mail_test.go": go_tests(
        "mail", 'func TestBody(t *testing.T) { os.ReadFile("../rates.csv") }', imports=["os"]
    ),
    "mail/testdata/sample.json": "1",
    "rates.csv": "1",
    "good_test.go": GOOD,
    "unused/unused.go": "package unused\n\nfunc One() int {\n\treturn 1\n}\n",
}


def test_verify_runs_only_the_packages_that_a_change_can_affect(make_host, repo):
    repo.commit(SHOP)
    host = make_host(repo)

    def verify(path, text):
        repo.write(path, text)
        answer = host.call("verify_change", base="HEAD", quick=True)
        return answer["verdict"], answer["selection"]["ran"]

    assert host.call("verify_change", base="HEAD")["verdict"] == "tested"
    assert verify("cart/cart.go", SHOP["cart/cart.go"].replace("n * 2", "n + n")) == ("unconfirmed", 3)
    for path in ("mail/body.tmpl", "mail/testdata/sample.json", "rates.csv"):
        assert verify(path, "2") == ("unconfirmed", 1)
    assert verify("mail/limit.go", "package mail\n\nconst Limit = 1\n") == ("unconfirmed", 1)
    answer = host.call("verify_change", base="HEAD")
    assert (answer["verdict"], answer["selection"]["ran"]) == ("tested", 0)
    assert verify("unused/unused.go", SHOP["unused/unused.go"].replace("1", "2")) == ("untested", 0)
    assert verify("unused/unused.go", SHOP["unused/unused.go"].replace("1", "typo"))[0] == "failing"


def test_verify_names_a_new_skip_with_no_run_of_the_base(make_host, repo):
    repo.commit(SHOP)
    repo.write("cart/more_test.go", SHOP["cart/more_test.go"].replace("{ ", '{ t.Skip("later"); '))

    answer = make_host(repo).call("verify_change", base="HEAD")

    assert (answer["verdict"], [each["id"] for each in answer["thin"]]) == ("thin", ["cart/more_test.go::TestMore"])


def test_a_failure_that_needs_another_file_of_its_package_stands(make_host, repo):
    spoils, minds = "var n int\nfunc TestA(t *testing.T) { n++ }", "func TestB(t *testing.T) { if n > 0 { t.Fail() } }"
    repo.commit({**MODULE, "a_test.go": go_tests("shop", spoils), "b_test.go": go_tests("shop", minds)})

    answer = make_host(repo).call("verify_change", base="HEAD")

    assert (answer["verdict"], answer["failure_count"]) == ("failing", 1)
