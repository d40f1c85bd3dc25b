"""The mutation check on real commits that came with tests: as they are, and with every test's assertions stripped.

A commit counts if it edits both sources and tests, and its tests pass and run every changed line.
CLONE is a scratch clone, with its packages installed: this checks commits out in it and discards edits.
"""

import argparse
import ast
import json
import re
import subprocess
import time
from pathlib import Path

TEST = re.compile(r"(^|/)tests?/|\.(test|spec)\.")
CODE = (".py", ".ts")
UNCHECKED_JS = """
function unchecked(value) {
  const call = () => { try { return typeof value === "function" ? value() : value; } catch {} };
  const chain = new Proxy(() => {}, {
    get: (_, name) => name === "then" ? undefined : /throw/i.test(String(name)) ? (call(), chain) : chain,
    apply: () => (value instanceof Promise ? value.catch(() => {}) : chain),
  });
  return chain;
}
"""


class Stripper(ast.NodeTransformer):
    """What an assertion computes is still computed."""

    def visit_Assert(self, node):
        return ast.Expr(node.test)

    def visit_With(self, node):
        self.generic_visit(node)
        if re.search(r"\.(raises|assertRaises\w*|warns|deprecated_call)\(", ast.unparse(node.items[0])):
            name = node.items[0].optional_vars
            stand_in = (
                [ast.parse(f"{ast.unparse(name)} = __import__('unittest.mock').mock.MagicMock()")] if name else []
            )
            quiet = ast.parse("with __import__('warnings').catch_warnings(action='ignore'): pass").body[0]
            quiet.body = [
                ast.Try(node.body, [ast.ExceptHandler(ast.Name("BaseException"), None, [ast.Pass()])], [], [])
            ]
            return [*stand_in, quiet]
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("assert"):
            return ast.Tuple(node.args)
        return node


def strip(file):
    text = file.read_text()
    if file.suffix == ".py":
        file.write_text(ast.unparse(ast.fix_missing_locations(Stripper().visit(ast.parse(text)))))
    elif "expect" in text:
        file.write_text(re.sub(r"\bexpect(\.soft)?\(", "unchecked(", text) + UNCHECKED_JS)


def git(clone, *words):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.run(["git", *identity, *words], cwd=clone, check=True, capture_output=True, text=True).stdout


def verify(options, *flags):
    began, argv = time.monotonic(), [options.covledger, "verify", "--json", "--quick", "--base=HEAD^", *flags]
    answer = json.loads(subprocess.run(argv, cwd=options.clone, capture_output=True, text=True).stdout)
    return answer.get("data") or answer, time.monotonic() - began


def candidates(clone):
    for commit in git(clone, "rev-list", "--no-merges", "-400", "origin/HEAD").split():
        rows = [row.split("\t") for row in git(clone, "show", "--numstat", "--format=", commit).splitlines()]
        code = {path: int(added) for added, _, path in rows if path.endswith(CODE)}
        added = sum(count for path, count in code.items() if not TEST.search(path))
        if 0 < added <= 150 and any(count and TEST.search(path) for path, count in code.items()):
            yield commit


def with_stripped_tests(clone, commit):
    """Both sides have them, so that the change is of the sources alone."""
    tests = [path for path in git(clone, "ls-files").splitlines() if TEST.search(path)]
    for path in (each for each in tests if each.endswith(CODE)):
        strip(clone / path)
    git(clone, "commit", "-qam", "stripped")
    after = git(clone, "rev-parse", "HEAD").strip()
    git(clone, "checkout", "-qf", f"{commit}^")
    git(clone, "checkout", after, "--", *tests)
    git(clone, "commit", "-qm", "stripped")
    git(
        clone,
        "reset",
        "-q",
        "--hard",
        git(clone, "commit-tree", "-p", "HEAD", "-m", "change", f"{after}^{{tree}}").strip(),
    )


def report(answer, seconds):
    print(f"  {answer.get('verdict')} {answer.get('statements')} in {seconds:.1f} s")
    return [each for each in answer.get("gaps", ()) if each["why"] == "not_checked"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger")
    parser.add_argument("clone", type=Path)
    parser.add_argument("--count", type=int, default=5)
    parser.add_argument("--only", nargs="*", default=(), help="the beginnings of commit ids")
    options = parser.parse_args()
    clone, done = options.clone, 0
    for commit in candidates(clone):
        if done == options.count:
            break
        if options.only and not commit.startswith(tuple(options.only)):
            continue
        git(clone, "checkout", "-qf", commit)
        plain, _ = verify(options, "--no-mutants")
        if (
            plain.get("verdict") in ("failing", "untested", None)
            or not plain["selection"]["total"]
            or not plain["changed_lines"]
        ):
            continue
        done += 1
        print(clone.name, git(clone, "log", "-1", "--format=%h %s"), end="")
        answer, seconds = verify(options)
        for gap in report(answer, seconds):
            print("    GAP", *gap["survivor"].values(), sep="  ")
        for note in (each for each in answer["notes"] if each.startswith("Not judged")):
            print("   ", note)
        with_stripped_tests(clone, commit)
        print("    stripped:", "found" if report(*verify(options)) else "MISSED", flush=True)


if __name__ == "__main__":
    main()
