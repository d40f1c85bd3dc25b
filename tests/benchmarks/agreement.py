"""Seeded edits of a real project, each given to `covledger verify`, to the bare runner and to its own coverage tool.

Half of the edits flip an operator or a constant. The others keep the meaning, and are partly on lines that no test
runs. Only lines that the project's own report lists are edited. That report is read here, and not by covledger.
"""

import argparse
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

NUMBER = r"(?<![\w.'\"{\[$#-])(\d+)(?![\w.'\"}\]])"
BREAKING = [
    (" == ", " != "),
    (" != ", " == "),
    (" === ", " !== "),
    (" !== ", " === "),
    (" && ", " || "),
    (" and ", " or "),
    (" < ", " >= "),
    (" > ", " <= "),
    (r" \+ ", " - "),
    (r"\btrue\b", "false"),
    (r"\bFalse\b", "True"),
    (NUMBER, r"(\1 + 1)"),
]
HARMLESS = [(NUMBER, r"(\1 + 0)"), (r"\btrue\b", "(1 < 2)"), (r"\bfalse\b", "(2 < 1)"), (r"\bTrue\b", "(1 < 2)")]
NO_CODE = re.compile(r"//|/\*|^\s*[#*]")


def listed_lines(text):
    """(a path as the report has it, line, whether it ran), from LCOV, a Go profile or JaCoCo's XML."""
    if text.startswith("mode:"):
        for path, first, last, hits in re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", text):
            # A block's first line may belong to the one before it as well.
            lines = range(int(first) + (first != last), int(last) + 1)
            yield from ((path, line, hits != "0") for line in lines)
    elif text.startswith("<"):
        for package in ElementTree.fromstring(text).iter("package"):
            for source in package.iter("sourcefile"):
                path = f"{package.get('name')}/{source.get('name')}"
                yield from ((path, int(each.get("nr")), each.get("ci") != "0") for each in source.iter("line"))
    else:
        for path, body in re.findall(r"(?ms)^SF:(.*?)$(.*?)^end_of_record", text):
            yield from ((path, int(line), hits != "0") for line, hits in re.findall(r"(?m)^DA:(\d+),(\d+)", body))


class Project:
    def __init__(self, options, home):
        self.options, self.folder = options, options.clone
        self.env = {**os.environ, "COVLEDGER_HOME": home, "COVLEDGER_PORT": "0"}
        self.files = self.ask("git", "ls-files").splitlines()

    def ask(self, *argv):
        return subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False).stdout

    def covledger(self, *words):
        return self.ask(self.options.covledger, *words)

    def shell(self, command):
        """Its exit status, or None if it hangs."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
        with subprocess.Popen(["bash", "-c", command], cwd=self.folder, start_new_session=True, **quiet) as process:
            try:
                return process.wait(self.options.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return None

    def coverage(self, text):
        """(tracked path, line) -> whether it ran."""
        found, paths = {}, {}
        for reported, line, has_run in listed_lines(text):
            if reported not in paths:
                fitting = [e for e in self.files if f"/{reported}".endswith(f"/{e}") or e.endswith(f"/{reported}")]
                paths[reported] = max(fitting, key=len, default=None)
            if path := paths[reported]:
                found[path, line] = found.get((path, line), False) or has_run
        return found

    def own_coverage(self):
        report = self.folder / self.options.report
        report.unlink(missing_ok=True)
        self.shell(self.options.own)
        return self.coverage(report.read_text())

    def verify(self):
        envelope = json.loads(self.covledger("verify", "--base", "HEAD", "--json"))
        return envelope.get("data") or {"verdict": "error", "reasons": [envelope]}


def edits(project, coverage, choose):
    """(path, line, its new text), without end while there are places: a breaking and a harmless one in turn."""
    breaking, harmless, unrun = [], [], []
    for (path, line), has_run in sorted(coverage.items()):
        if not re.search(project.options.under, path):
            continue
        text = (project.folder / path).read_bytes().decode().split("\n")[line - 1]
        # What follows a quote may be text.
        code = re.match(r"""[^"'`]*""", text)[0]
        for rules, pool in (BREAKING, breaking), (HARMLESS, harmless if has_run else unrun):
            if (fitting := [rule for rule in rules if re.search(rule[0], code)]) and not NO_CODE.search(code):
                pattern, new = choose.choice(fitting)
                pool.append((path, line, re.sub(pattern, new, code, count=1) + text[len(code) :]))
    for pool in breaking, harmless, unrun:
        choose.shuffle(pool)
    while breaking or harmless or unrun:
        yield from (pool.pop() for pool in (breaking, harmless, breaking, unrun or harmless) if pool)


def compare(project, path, line):
    """The kind of result, whether the verdict and the coverage agree, and both sides' seconds. None for a hang."""
    started = time.monotonic()
    if (status := project.shell(project.options.bare)) is None:
        return None
    between = time.monotonic()
    answer = project.verify()
    seconds, verdict = (time.monotonic() - between, between - started), answer["verdict"]
    if status:
        return f"fails: {verdict}", verdict == "failing", None, seconds
    if verdict not in ("tested", "untested"):
        return f"passes: {verdict} {answer.get('reasons')} {answer.get('failures')}", False, None, seconds
    theirs = project.own_coverage().get((path, line))
    is_gap = any(gap["path"] == path and a <= line <= b for gap in answer["gaps"] for a, b in gap["ranges"])
    ours = project.coverage(project.covledger("export")).get((path, line), not is_gap)
    is_same = None if theirs is None else ours == theirs and (theirs or is_gap)
    return f"passes, {'run' if theirs else 'not run'}: {verdict}", True, is_same, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="A clean checkout whose tests pass.")
    parser.add_argument("--bare", required=True, metavar="COMMAND", help="The project's own test command.")
    parser.add_argument("--own", required=True, metavar="COMMAND", help="The same, with the language's coverage tool.")
    parser.add_argument("--report", required=True, help="What that writes, best outside the clone.")
    parser.add_argument("--under", default="", metavar="REGEX", help="Edit only the paths that match.")
    parser.add_argument("--covledger", default=str(Path(sys.executable).with_name("covledger")))
    parser.add_argument("--edits", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=60, help="An edit that hangs the bare runner is left out.")
    options, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as home:
        project = Project(options, home)
        try:
            print("First call:", project.verify()["verdict"], flush=True)
            for path, line, new in edits(project, project.own_coverage(), random.Random(options.seed)):
                file = project.folder / path
                lines = (original := file.read_bytes()).split(b"\n")
                file.write_bytes(b"\n".join([*lines[: line - 1], new.encode(), *lines[line:]]))
                try:
                    result = compare(project, path, line)
                finally:
                    file.write_bytes(original)
                if result:
                    results.append(result)
                    mark = "WRONG" if False in result[1:3] else "ok   "
                    print(f"{mark} {path}:{line} {result[0]} | {new.strip()[:80]}", flush=True)
                if len(results) == options.edits:
                    break
        finally:
            project.covledger("daemon", "stop")
    verdicts, covered = [each[1] for each in results], [each[2] for each in results if each[2] is not None]
    ours, bare = (statistics.median(each[3][side] for each in results) for side in (0, 1))
    print(dict(Counter(each[0] for each in results)))
    print(f"Verdicts agree on {sum(verdicts)} of {len(verdicts)}, and coverage on {sum(covered)} of {len(covered)}.")
    print(f"Median seconds: verify {ours:.1f}, bare {bare:.1f}.")
    return int(not all([*verdicts, *covered]))


if __name__ == "__main__":
    sys.exit(main())
