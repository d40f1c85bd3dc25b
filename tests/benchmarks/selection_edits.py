"""Seeded one-line edits, and the bare runner's verdict on each."""

import ast
import itertools
import json
import random
import re
from collections import defaultdict
from pathlib import Path

from selection_checkout import TIMEOUT, Python

FAILING_SHARE = 0.5
MOST_TRIES = 3
TEMPLATE_CHANGES = (
    (r"\{% if ", "{% if not "),
    (r"\{\{ *", "{{ other_"),
    (r"\{% (url|include) '", r"{% \1 'other_"),
    (r">(\w[\w ]*)<", r">XX\1<"),
)
SWAPS = {"==": "!=", "!=": "==", "<": ">=", ">": "<=", "<=": ">", ">=": "<", "+": "-", "-": "+", "*": "+"}
SWAPS |= {"and": "or", "or": "and", "is": "is not", "is not": "is", "in": "not in", "not in": "in"}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SIMPLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return, ast.Raise, ast.Delete, ast.ImportFrom)


def applied(project, edit):
    if edit["line"] is None:
        return {edit["path"]: edit["new"]}
    lines = project.read(edit["path"]).split("\n")
    lines[edit["line"] - 1 : edit["line"]] = [] if edit["new"] is None else [edit["new"]]
    return {edit["path"]: "\n".join(lines)}


def describe(edit):
    start = f"{edit['id']} ({edit['kind']}) {edit['path']}"
    if edit["line"] is None:
        return f"{start}: {edit['new'].splitlines()[-1].strip()}"
    new = "deleted" if edit["new"] is None else f"-> {' '.join(edit['new'].split())[:100]}"
    return f"{start}:{edit['line']}: {edit['old'].strip()[:70]} {new}"


def python_changes(node, lines):
    """(kind, line, start, end, text), in bytes as the parser counts them."""
    if isinstance(node, ast.Compare | ast.BoolOp | ast.BinOp):
        left, right = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)][:2]
        between = lines[right.lineno - 1][left.end_col_offset : right.col_offset].decode(errors="replace")
        if left.end_lineno == right.lineno and (operator := between.strip("() ")) in SWAPS:
            text = between.replace(operator, SWAPS[operator])
            yield "operator", right.lineno, left.end_col_offset, right.col_offset, text
    elif isinstance(node, (ast.Constant, *SIMPLE)) and node.lineno == node.end_lineno:
        span = node.lineno, node.col_offset, node.end_col_offset
        if isinstance(node, SIMPLE):
            yield "deletion", *span, ""
        elif isinstance(node.value, bool):
            yield "constant", *span, repr(not node.value)
        elif isinstance(node.value, int | float):
            yield "constant", *span, repr(node.value + 1)
        elif isinstance(node.value, str):
            yield "constant", *span, repr("XX" + node.value)


def python_nodes(node, statement=0, functions=()):
    """Each node with its statement's line and the functions around it, but no docstring, annotation or f-string."""
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    statement = node.lineno if isinstance(node, ast.stmt) else statement
    yield node, statement, functions
    for field, value in ast.iter_fields(node):
        within = (*functions, node.name) if field == "body" and isinstance(node, FUNCTIONS) else functions
        tested = field == "decorator_list" and node.name.startswith("test")
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns") and not tested:
                yield from python_nodes(child, statement, within)


def python_candidates(project, executed):
    for path in sorted(executed):
        lines = project.read(path).encode().split(b"\n")
        for node, statement, functions in python_nodes(ast.parse(project.read(path))):
            # In a test file only what tests share is of interest: any tool reruns an edited test.
            shared = not (functions and functions[0].startswith("test")) and not isinstance(node, ast.ImportFrom)
            if shared or not path.startswith(project.tests):
                for kind, line, start, end, text in python_changes(node, lines):
                    new = (lines[line - 1][:start] + text.encode() + lines[line - 1][end:]).decode()
                    where = {"path": path, "line": line, "statement": statement, "inside": bool(functions)}
                    yield {**where, "kind": kind, "new": new if new.strip() else None}


def script_candidates(project, executed):
    paths = sorted(path for path in executed if path.endswith(".ts"))
    yield from json.loads(project.must("node", Path(__file__).with_suffix(".mjs"), *paths))
    for path in project.git("ls-files", f"{project.tests}/*.json").splitlines():
        for line, old in enumerate(project.read(path).split("\n"), 1):
            if (new := re.sub(r'("(?:input|output)": ")', r"\1XX", old)) != old:
                yield {"path": path, "line": line, "statement": line, "inside": False, "kind": "constant", "new": new}


def valid(project, edit):
    try:
        if edit["path"].endswith(".py"):
            compile(applied(project, edit)[edit["path"]], edit["path"], "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def leak_candidates(project, executed, rng):
    """A line that changes shared state, put before a statement that runs. It can break tests that never reach it."""
    for path in sorted(executed):
        lines = project.read(path).split("\n")
        for node, line, functions in python_nodes(ast.parse(project.read(path))):
            if functions and isinstance(node, SIMPLE) and line in executed[path]:
                new = f"{lines[line - 1][: node.col_offset]}{rng.choice(project.leaks)}\n{lines[line - 1]}"
                yield {"path": path, "line": line, "new": new, "kind": "state"}


def wider_fixtures(project):
    for path in project.git("ls-files", f"{project.tests}/*.py").splitlines():
        for line, old in enumerate(project.read(path).split("\n"), 1):
            if re.fullmatch(r'@pytest\.fixture(\((scope="function")?\))?', old):
                yield {"path": path, "line": line, "new": '@pytest.fixture(scope="session")', "kind": "fixture"}


def application_candidates(project):
    """Edits to what coverage does not show: templates, the list of middleware, and new migrations."""
    for path in project.git("ls-files", *project.templates).splitlines() if project.templates else []:
        for line, old in enumerate(project.read(path).split("\n"), 1):
            for pattern, replacement in TEMPLATE_CHANGES:
                if (new := re.sub(pattern, replacement, old, count=1)) != old:
                    yield {"path": path, "line": line, "new": new, "kind": "template"}
    if path := project.middleware_list:
        for line, old in enumerate(project.read(path).split("\n"), 1):
            if old.endswith('Middleware",'):
                yield {"path": path, "line": line, "new": None, "kind": "middleware"}
    for path, text in project.new_migrations():
        yield {"path": path, "line": None, "new": text, "kind": "new migration"}


def kind_of(project, edit):
    if edit["path"].startswith(project.tests):
        return "fixture"
    for kind, start in project.areas:
        if edit["path"].startswith(start):
            return kind
    return edit["kind"] if edit["inside"] else "module"


def pools(project):
    """The candidates of each kind, in their seeded order."""
    rng, executed, found = random.Random(project.name), project.executed(), defaultdict(list)
    python = isinstance(project, Python)
    for edit in (python_candidates if python else script_candidates)(project, executed):
        ran = edit["path"].endswith(".json") or edit["statement"] in executed[edit["path"]]
        if ran or rng.random() < 0.1:
            kind = kind_of(project, edit)
            found[kind].append({"path": edit["path"], "line": edit["line"], "new": edit["new"], "kind": kind})
    if python:
        for edit in (*leak_candidates(project, executed, rng), *application_candidates(project)):
            found[edit["kind"]].append(edit)
    for pool in found.values():
        rng.shuffle(pool)
    # Files take turns, or one long table of cases would crowd out conftest.py.
    turns = defaultdict(itertools.count)
    found["fixture"].sort(key=lambda edit: (next(turns[edit["path"]]), "conftest" not in edit["path"]))
    if python:
        found["fixture"][:0] = list(wider_fixtures(project))[:3]
    return {kind: (edit for edit in pool if valid(project, edit)) for kind, pool in found.items()}


def wanted(project, state, edit):
    """Only an edit that fails can show a missed failure, so a few that pass are passed over for each one kept."""
    if edit["hangs"]:
        return sum(each["hangs"] for each in state["edits"]) < project.hanging
    alike = [each["fails"] for each in state["edits"] if each["kind"] == edit["kind"]]
    tries = sum(each["id"] == edit["id"] for each in state["passed_over"]) + 1
    return (
        edit["fails"] or edit["line"] is None or tries >= MOST_TRIES or sum(alike) >= FAILING_SHARE * (len(alike) + 1)
    )


def seed(project, clean_seconds):
    """Fill the project's cache. An interrupted run goes on where it stopped."""
    state = json.loads(project.cache.read_text()) if project.cache.exists() else {"edits": [], "passed_over": []}
    edits = state["edits"]
    if len(edits) >= project.count:
        return state
    candidates = pools(project)
    seen = {(edit["path"], edit["line"]) for edit in edits + state["passed_over"]}
    while len(edits) < project.count:
        either = itertools.chain(candidates[project.kinds[len(edits) % len(project.kinds)]], *candidates.values())
        edit = next(edit for edit in either if (edit["path"], edit["line"]) not in seen)
        seen.add((edit["path"], edit["line"]))
        edit["old"] = project.read(edit["path"]).split("\n")[edit["line"] - 1] if edit["line"] else ""
        edit["id"] = f"{project.name}-{len(edits) + 1}"
        with project.changed(applied(project, edit)):
            # One that makes the suite crawl costs as much as one that hangs.
            status = project.bare(5 + 3 * clean_seconds).status
            edit["hangs"] = crawls = status is None
            if crawls and wanted(project, state, edit):
                status = project.bare(3 * TIMEOUT).status
        edit |= {"fails": status != 0, "hangs": status is None}
        if wanted(project, state, edit) and (edit["hangs"] or not crawls):
            edits.append(edit)
            print("hangs " if edit["hangs"] else "fails " if edit["fails"] else "passes", describe(edit), flush=True)
        else:
            state["passed_over"].append(edit)
        project.cache.write_text(json.dumps(state, indent=1))
    return state
