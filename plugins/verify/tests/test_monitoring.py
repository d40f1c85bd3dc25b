"""From Python 3.12 on, branches are worked out from few events. They must be those that coverage.py's tracer sees."""

import json
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from covledger.testing import need

SUPPORT = """
import asyncio, contextlib, random, pytest, program
class Dice:
    def __init__(self, seed):
        self.random, self.bias, self.left = random.Random(seed), [0.0, 1.0, 0.5, 0.9, 0.1][seed % 5], 60
    def __call__(self):
        self.left -= 1
        return self.left > 0 and self.random.random() < self.bias
    def items(self):
        return range(self.random.choice([0, 3, 5]))
    def pairs(self):
        return zip(self.items(), range(9))
    async def stream(self):
        for each in self.items():
            yield each
    async def later(self):
        await asyncio.sleep(0)
        return self()
@pytest.mark.parametrize("number", range({count}))
@pytest.mark.parametrize("turn", range(2))
def test_function(number, turn):
    with contextlib.suppress(KeyError):
        found = getattr(program, f"f{{number}}")(Dice(number + turn * (number % 3)))
        if asyncio.iscoroutine(found):
            asyncio.run(found)
        elif found and found is not True:
            list(found)
"""
CONDITIONS = ["d()", "not d()", "d() and d()", "d() or d()", "(d()\n or d())", "(d() or None) is None", "0 < d() < 2"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def function(self, number):
        self.kind = self.random.choice(["plain", "plain", "async", "generator"])
        head = f"{'async ' * (self.kind == 'async')}def f{number}(d):"
        return "\n".join([head, *self.block(3, in_loop=False)])

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth, in_loop)]
        if self.random.random() < 0.3:
            lines.append(self.jump(in_loop))
        return [f"    {line}" for line in lines]

    def jump(self, in_loop):
        return self.random.choice(["return", "return d()", "raise KeyError", *["break", "continue"] * 2 * in_loop])

    def statement(self, depth, in_loop):
        pick, is_async = self.random.choice, self.kind == "async"
        test = pick([*CONDITIONS, *["await d.later()"] * is_async])
        simple = ["d()", "x = 1 if d() else 2", "[y for y in d.items() if d()]", f"if {test}: {self.jump(in_loop)}"]
        if not depth or self.random.random() < 0.25:
            return [pick([*simple, *["yield d()"] * (self.kind == "generator")])]
        loops = ["for x in d.items():", "for (\n x,\n y,\n) in d.pairs():", f"while d() and {test}:"]
        loop = pick([*loops, *["async for x in d.stream():"] * 2 * is_async])
        heads = pick(
            [
                [f"if {test}:"],
                [f"if {test}:"],
                [f"if {test}:", "else:"],
                [f"if {test}:", "elif d():"],
                [loop],
                [loop],
                [loop, "else:"],
                ["try:", "except ValueError:", "except KeyError:"],
                ["try:", "finally:"],
                ["with open(__file__):"],
                ["match len(d.items()):\n    case 0:", "    case 3 if d():", pick(["    case 5:", "    case _:"])],
            ]
        )
        lines = []
        for head in heads:
            inner = self.block(depth - 1, (in_loop or head == loop) and head != "finally:")
            if head.startswith("with"):
                # coverage.py itself sees such a raise on some Pythons only.
                inner = [line.replace(": raise KeyError", ": return") for line in inner]
            lines += [*head.split("\n"), *(f"    {line}" if "case" in head else line for line in inner)]
        return lines


def interpreter(name):
    python = Path(__file__).parents[3] / ".venv" / "matrix" / name / "bin" / "python"
    need(python.exists(), f"the environment {name}, which scripts/pythons.py makes")
    return python


def measured(lcov):
    rows = [line.partition(":")[::2] for line in lcov.splitlines()]
    lines = {int(row.split(",")[0]) for key, row in rows if key == "DA" and row.split(",")[1] != "0"}
    taken = [int(row.split(",")[0]) for key, row in rows if key == "BRDA" and row.split(",")[-1] not in "0-"]
    return lines, Counter(taken)


@pytest.mark.parametrize("name", ["pytest8", "pytest9", "newest"])
def test_lines_and_branches_are_those_of_a_tracer(project, name, tmp_path):
    python = interpreter(name)
    count, writer = 120, Writer(1)
    program = "\n".join(map(writer.function, range(count))) + "\n"
    shop = project({"program.py": program, "test_program.py": SUPPORT.format(count=count), "pytest.ini": None})
    env = {**os.environ, "COVERAGE_CORE": "ctrace", "COVERAGE_FILE": str(tmp_path / "data")}
    for words in (
        ["run", "--branch", "--include=program.py", "-m", "pytest", "-p", "no:cacheprovider"],
        ["json", "-o", tmp_path / "report.json"],
    ):
        subprocess.run([python, "-m", "coverage", *words], cwd=shop.repo.path, env=env, check=True, capture_output=True)
    expected = json.loads((tmp_path / "report.json").read_text())["files"]["program.py"]

    assert shop.verify(python=str(python))["failure_count"] == 0

    lines, taken = measured(shop.lcov())
    assert lines == set(expected["executed_lines"])
    traced = Counter(line for line, _ in expected["executed_branches"])
    assert (taken - traced, traced - taken) == ({}, {})
    assert len(expected["missing_branches"]) > count


REBUILT = """
    import sys, threading, types, shop
    def test_copy():
        assert types.FunctionType(shop.one.__code__.replace(co_name="copy"), {})() == 1
    def test_swap():
        shop.one.__code__ = shop.two.__code__.replace(co_name="swapped")
        assert shop.one() == 2
    def test_thread_and_debugger():
        sys.settrace(None)
        (thread := threading.Thread(target=shop.three)).start()
        thread.join()
"""


def test_a_long_table_is_covered_by_being_built(project):
    python = interpreter("pytest8")
    shop = project({"pytest.ini": None, "README.md": "A shop"})
    shop.write("table.py", "".join(f"N{number} = len('a') + {number}\n" for number in range(1000)))
    shop.write("test_table.py", "import table\ndef test_table():\n    assert table.N1\n")

    answer = shop.verify(python=str(python))

    assert (answer["verdict"], answer["changed_lines"]) == ("tested", 1000)


def test_rebuilt_functions_and_threads_are_seen_whoever_has_the_trace_function(project):
    python = interpreter("pytest8")
    shop = project({"pytest.ini": None, "README.md": "A shop"})
    shop.write("shop.py", "def one():\n    return 1\ndef two():\n    return 2\ndef three():\n    return 3\n")
    shop.write("test_shop.py", REBUILT)

    answer = shop.verify(python=str(python))

    assert (answer["verdict"], answer["changed_lines"]) == ("tested", 6)
