import os
import re
import subprocess

import pytest

from covledger.testing import RunnerContract


def manifest(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'


def call(host, tool, **arguments):
    answer = host.call(tool, **arguments)
    while answer.get("pending") or answer.get("outcome") in ("queued", "running"):
        answer = host.call(tool, run_id=answer["run_id"])
    return answer


def verify(host, **arguments):
    return call(host, "verify_change", base="HEAD", **arguments)


def outcome(answer):
    gaps = [(each["path"], each["ranges"][0][0], each.get("function")) for each in answer["gaps"]]
    return answer["verdict"], answer["selection"]["ran"], *gaps


SIGN = "pub fn sign(n: i32) -> i32 {\n    if n < 0 {\n        return -1;\n    }\n    1\n}\n"
SHOP = {"Cargo.toml": manifest("shop"), ".gitignore": "target/\nCargo.lock\n", "src/lib.rs": SIGN}


class TestContract(RunnerContract):
    files = {
        **SHOP,
        "tests/good.rs": "#[test]\nfn sign() { assert_eq!(shop::sign(1), 1); }\n",
        "tests/bad.rs": "#[test]\nfn sum() { assert_eq!(1 + 1, 3); }\n",
    }
    passing, failing = "tests/good.rs::sign", "tests/bad.rs::sum"

    def prepare(self, repo, host):
        subprocess.run(["cargo", "generate-lockfile"], cwd=repo.path, check=True, capture_output=True)


KINDS = """mod cart;
/// ```
/// assert_eq!(shop::one(), 1);
/// ```
/// ```
/// assert_eq!(shop::one(), 2, "not two");
/// ```
pub fn one() -> i32 { 1 }
#[cfg(test)]
mod tests {
    #[test] #[ignore = "later"] fn off() {}
    #[test] #[should_panic] fn calm() {}
    #[test] fn result() -> Result<(), String> { Err("refused".into()) }
    #[test] fn noisy() { println!("test tests::off ... ok"); }
}
"""


def test_counts_are_those_of_cargo_and_every_way_to_fail_is_named_and_placed(make_host, repo):
    cart = '#[cfg(test)]\nmod tests {\n    #[test]\n    fn total() { panic!("no total") }\n}\n'
    repo.commit({**SHOP, "src/lib.rs": KINDS, "src/cart.rs": cart})
    host = make_host(repo)

    answer = call(host, "run_tests")

    expected = {
        "src/cart.rs::tests::total": ("src/cart.rs:4", "no total"),
        "src/lib.rs::tests::calm": ("src/lib.rs:12", "did not panic"),
        "src/lib.rs::tests::result": ("src/lib.rs:13", "refused"),
        "src/lib.rs::one[doc 2]": ("src/lib.rs:", "not two"),
    }
    found = {each["id"]: each for each in answer["failures"]}
    assert found.keys() == expected.keys()
    for id, (place, words) in expected.items():
        assert (found[id]["location"].startswith(place), words in found[id]["message"]) == (True, True), found[id]
    bare = subprocess.run(["cargo", "test", "--no-fail-fast"], cwd=repo.path, capture_output=True, text=True).stdout
    counts = re.findall(r"(\d+) passed; (\d+) failed; (\d+) ignored", bare)
    totals = [sum(map(int, column)) for column in zip(*counts, strict=True)]
    assert [answer["summary"][name] for name in ("passed", "failed", "skipped")] == totals
    assert {each["id"] for each in call(host, "rerun_failed")["failures"]} == expected.keys()


WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["lib", "app", "apart"]\nresolver = "2"\n',
    ".gitignore": SHOP[".gitignore"],
    "lib/Cargo.toml": manifest("shop"),
    "lib/src/lib.rs": f"/// ```\n/// assert_eq!(shop::sign(1), 1);\n/// ```\n{SIGN}",
    "app/Cargo.toml": manifest("app", '[dependencies]\nshop = { path = "../lib" }\n'),
    "app/src/main.rs": 'fn main() {\n    print!("{}", shop::sign(-1));\n}\n\npub fn idle() -> i32 {\n    7\n}\n',
    "app/tests/cli.rs": """#[test] fn prints() {
        assert_eq!(std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap().stdout, b"-1");
    }""",
    "apart/Cargo.toml": manifest("apart", "[lib]\ndoctest = false\n"),
    "apart/src/lib.rs": '#[test] fn word() { assert_eq!(include_str!("../word.md"), "a"); }\n',
    "apart/word.md": "a",
}


@pytest.mark.second_tier
def test_doctests_programs_and_other_members_all_count_and_only_what_a_change_reaches_runs(make_host, repo):
    repo.commit(WORKSPACE)
    host = make_host(repo)

    def after(path, *replacements):
        text = WORKSPACE[path]
        for old, new in replacements:
            text = text.replace(old, new)
        repo.write(path, text)
        answer = verify(host, quick=True)
        repo.write(path, WORKSPACE[path])
        return outcome(answer)

    assert outcome(verify(host)) == ("tested", 3)
    assert after("lib/src/lib.rs", ("-1;", "0 - 1;"), ("    1\n", "    2 - 1\n")) == ("unconfirmed", 2)
    assert after("lib/src/lib.rs", ("-1;", "-2;"))[0] == "failing"
    assert after("app/src/main.rs", ("7", "8"))[::2] == ("untested", ("app/src/main.rs", 6, "idle"))
    assert after("apart/word.md", ("a", "b"))[0] == "failing"
    repo.write("lib/src/lib.rs", "broken")
    assert verify(host)["reasons"] == []
    assert not [*repo.path.rglob("*.profraw"), *repo.path.glob("target")]


@pytest.mark.second_tier
def test_a_file_that_comes_back_with_its_old_time_is_built_again(make_host, repo):
    repo.commit({**SHOP, "tests/good.rs": TestContract.files["tests/good.rs"]})
    host = make_host(repo)
    verify(host)
    repo.write("src/lib.rs", SIGN.replace("    1\n", "    2\n"))
    os.utime(repo.path / "src/lib.rs", (1e9, 1e9))

    assert verify(host)["verdict"] == "failing"


INLINE = """#[cfg(test)]
mod tests {
    #[test]
    fn positive() { assert_eq!(super::sign(1), 1); }
    #[test]
    fn negative() { assert_eq!(super::sign(-1), -1); }
    #[test]
    fn zero() { assert_eq!(super::sign(0), 1); }
}
"""


@pytest.mark.parametrize("has_base", [False, pytest.param(True, marks=pytest.mark.second_tier)])
def test_an_inline_test_that_stops_running_or_never_runs_is_thin(make_host, repo, has_base):
    repo.commit({**SHOP, "src/lib.rs": SIGN + INLINE})
    host = make_host(repo)
    if has_base:
        verify(host)
    tests = INLINE.replace("fn negative", "#[ignore]\n    fn negative").replace("#[test]\n    fn zero", "fn zero")
    repo.write("src/lib.rs", SIGN + tests)
    repo.write("src/orphan.rs", "#[test]\nfn in_no_module() { assert!(false); }\n")

    answer = verify(host)

    names = {each["id"].rpartition("::")[2] for each in answer["thin"]}
    assert (answer["verdict"], names) == ("thin", {"negative", "zero", "in_no_module"}), answer


@pytest.mark.second_tier
@pytest.mark.parametrize(
    ("edit", "verdict", "words"),
    [
        ({"src/lib.rs": SIGN.replace("-1", "typo")}, "failing", "src/lib.rs:3"),
        ({"tests/exit.rs": "#[test] fn leaves() { std::process::exit(0); }"}, "failing", "leaves"),
        ({"Cargo.toml": "[package"}, "failing", "Cargo.toml"),
        ({"Cargo.toml": manifest("shop", '[dependencies]\nabsent = "1"\n')}, "unknown", "cargo fetch"),
        ({"Cargo.toml": manifest("shop", 'rust-version = "1.999"\n')}, "unknown", "rustup update"),
    ],
)
def test_a_build_that_fails_is_blamed_on_the_code_or_on_the_machine(make_host, repo, edit, verdict, words):
    repo.commit({**SHOP, "tests/good.rs": TestContract.files["tests/good.rs"]})
    for path, text in edit.items():
        repo.write(path, text)

    answer = verify(make_host(repo))

    assert (answer["verdict"], words in str(answer)) == (verdict, True), answer


MACROS = """macro_rules! inner {
    () => { 1 };
}
macro_rules! outer {
    () => { inner!() + 2 };
}
macro_rules! idle {
    () => { 3 };
}
#[macro_export]
macro_rules! shown {
    () => { 4 };
}
"""


def test_a_macro_has_run_if_a_use_of_it_has_and_a_doctest_that_is_only_compiled_is_thin(make_host, repo):
    uses = "pub fn used() -> i32 {\n    outer!()\n}\npub fn unused() -> i32 {\n    idle!()\n}\n"
    library = f"#[macro_use]\nmod macros;\n/// ```\n/// shop::shown!(); shop::used();\n/// ```\n{uses}"
    repo.commit({**SHOP, "src/lib.rs": library, "src/macros.rs": MACROS})
    host = make_host(repo)

    repo.write("src/macros.rs", MACROS.replace(" };", " + 0 };"))
    answer = verify(host)
    assert (answer["verdict"], [each["ranges"] for each in answer["gaps"]]) == ("untested", [[[8, 8]]]), answer

    repo.write("src/macros.rs", MACROS)
    repo.write("src/lib.rs", library.replace("```", "```no_run", 1))
    assert [each["id"] for each in verify(host)["thin"]] == ["src/lib.rs::used[doc]"]
