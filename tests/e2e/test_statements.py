"""What an edit has to run, in each language. Every line of these sources is reported as never run."""

import pytest

PYTHON = """\
import os
from typing import TYPE_CHECKING


def pay(user, amount, limit=100):
    if user != "owner":
        raise PermissionError(user)
    return min(amount, limit)
"""
SCRIPT = """\
export function pay(user, amount, limit = 100) {
  if (user !== 'owner') {
    throw new Error(`no ${user}`);
  }
  return Math.min(amount, limit);
}
"""
GO = """\
package bank

func Pay(user string, amount int) int {
	if user != "owner" {
		panic(user)
	}
	return min(amount, 100)
}
"""
RUST = """\
pub fn pay(user: &str, amount: u32) -> u32 {
    if user != "owner" {
        panic!("no");
    }
    std::cmp::min(amount, 100)
}
"""
JAVA = """\
class Bank {
  int pay(String user, int amount) {
    if (user == null) {
      throw new IllegalStateException(user);
    }
    return Math.min(amount, 100);
  }
}
"""
C = """\
#include <stdlib.h>

int pay(int user, int amount) {
  if (user != 1) {
    abort();
  }
  return min(amount, 100);
}
"""
MARKUP = """\
export function Total({ amount }) {
  return <p>You pay: {amount}</p>;
}
"""
SOURCES = {"a.py": PYTHON, "a.js": SCRIPT, "a.ts": SCRIPT, "a.go": GO, "a.rs": RUST, "A.java": JAVA, "a.c": C}
SOURCES |= {"a.tsx": MARKUP, "a.cpp": C}


@pytest.fixture
def outcome(make_host, repo):
    def of(path, old, new):
        """`old` is empty to add to the end."""
        before = SOURCES[path]
        assert old in before
        text = before.replace(old, new, 1) if old else before + new
        repo.commit({path: before, ".gitignore": "lcov.info\n"})
        repo.write(path, text)
        lines = range(1, text.count("\n") + 1)
        repo.write("lcov.info", f"SF:{path}\n" + "".join(f"DA:{line},0\n" for line in lines) + "end_of_record\n")
        host = make_host(repo)
        host.call("coverage_import", report_path="lcov.info")
        return host.call("coverage_review", baseline={"ref": "HEAD"})["change"]["changed_code"]["outcome"]

    return of


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "    return", '    # Capped.\n    """Said."""\n    return'),
        ("a.py", "limit)\n", "limit)  # Capped.\n"),
        ("a.py", "user, amount, limit=100)", "user: str, amount: int, limit: int = 100) -> int"),
        ("a.py", "min(amount, limit)", "min(\n        amount,\n        limit,\n    )"),
        ("a.py", '"owner"', "'owner'"),
        ("a.py", "", "if TYPE_CHECKING:\n    import sys\ntype Pair[T] = tuple[T, T]\n"),
        ("a.py", PYTHON[PYTHON.index("def") :], ""),
        ("a.js", "  return", "  /* Capped,\n     always. */\n  return"),
        ("a.js", "Math.min(amount, limit);", "Math.min(\n    amount,\n    limit,\n  )"),
        ("a.js", "${user}", "${\n      user\n    }"),
        ("a.js", "{\n    throw new Error(`no ${user}`);\n  }", "throw new Error(`no ${user}`);"),
        ("a.ts", "user, amount, limit = 100)", "user: string, amount: number, limit: number = 100): number"),
        ("a.ts", "Math.min(amount, limit)", "Math.min(amount as number, limit!)"),
        ("a.ts", "", "export interface Item {\n  price: number;\n}\nexport type Id =\n  | 1\n  | 2;\n"),
        ("a.ts", "", "import type { A } from './b';\nexport type { B } from './b';\ndeclare const c: 1;\n"),
        ("a.go", "\treturn", "\t// Capped.\n\tvar unused int\n\treturn"),
        ("a.go", "min(amount, 100)", "min(\n\t\tamount,\n\t\t100,\n\t)"),
        ("a.go", "", "type Item struct {\n\tPrice int\n}\n\nconst Limit = 5\n"),
        ("a.rs", "min(amount, 100)", "min(\n        amount,\n        100,\n    )"),
        ("a.rs", "", "#[derive(Debug)]\npub struct Item {\n    price: u32,\n}\npub mod b;\npub use b::C;\n"),
        ("a.rs", "", "pub trait Priced {\n    fn price(&self) -> u32;\n}\n"),
        ("a.rs", "", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(true);\n    }\n}\n"),
        (
            "A.java",
            "  int pay",
            "  static final int LIMIT = 5;\n  private int paid;\n  /** Pays. */\n  @Deprecated\n  int pay",
        ),
        ("A.java", "Math.min(amount, 100)", "Math.min(\n        amount,\n        100)"),
        ("A.java", "", "interface Shop {\n  int price();\n}\n"),
        ("a.c", "", "#define LIMIT 5\nstruct item {\n  int price;\n};\nint refund(int amount);\n"),
        ("a.c", "amount) {", "amount)\n{"),
        ("a.c", "  return", "  int unused;\n  return"),
        ("a.tsx", "<p>You pay: {amount}</p>", "(\n    <p>\n      You\n      pay: {amount}\n    </p>\n  )"),
        ("a.rs", "", "#[cfg(any(test, doctest))]\nmod tests {\n    fn t() {\n        pay();\n    }\n}\n"),
    ],
)
def test_nothing_to_run(outcome, path, old, new):
    assert outcome(path, old, new) == "nothing"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", '    if user != "owner":\n        raise PermissionError(user)\n', ""),
        ("a.py", "limit=100", "limit=1000"),
        ("a.py", "    return", "        return"),
        ("a.py", "min(amount, limit)", "min(amount, limit),"),
        ("a.py", '"owner"', '"own er"'),
        ("a.js", "    throw new Error(`no ${user}`);\n", ""),
        ("a.js", "`no ", "`no  "),
        ("a.js", "limit = 100", "limit = 1000"),
        ("a.js", "  }\n  return Math.min(amount, limit);\n", "  return Math.min(amount, limit);\n  }\n"),
        ("a.ts", "Math.min(amount, limit)", "Math.min(limit, amount) as number"),
        ("a.go", "\t\tpanic(user)\n", ""),
        ("a.go", "amount int)", "amount int64)"),
        ("a.rs", '        panic!("no");\n', ""),
        ("a.rs", "", "#[cfg(not(test))]\nfn live() -> u32 {\n    1\n}\n"),
        ("A.java", "      throw new IllegalStateException(user);\n", ""),
        ("A.java", "", "interface Shop {\n  default int price() {\n    return 1;\n  }\n}\n"),
        ("a.c", "    abort();\n", ""),
        ("a.py", '"owner"', "\"'owner'\""),
        ("a.py", "    return", "    else:\n        return"),
        ("a.tsx", "pay: {", "pay:{"),
        ("a.rs", "    if", "    const MOST: u32 = 5;\n    if"),
        ("a.c", "  return", "  char name[4];\n  return"),
        ("a.cpp", "  return", "  std::lock_guard<std::mutex> held(lock);\n  return"),
        ("a.c", "  return", "#ifdef CAP\n  int cap = 1;\n#endif\n  return"),
    ],
)
def test_not_tested(outcome, path, old, new):
    assert outcome(path, old, new) == "untested"
