"""How right and how complete the graph's call edges are on a Python project.

    python tests/benchmarks/graph_accuracy.py CHECKOUT [--package FOLDER] [--show N] [-- PYTEST ARGUMENTS]

Precision: of the `extracted` and `inferred` call edges from the package, the share whose target Jedi also gives at the
call. Where Jedi has no answer, the edge is left out and counted. Recall: of the distinct (caller, callee) pairs of the
package's functions traced while its tests run, the share that has a call edge of any trust.

It needs jedi and what the project's tests need, and exits 1 if either misses its target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jedi
from indexed import indexed

PRECISION, RECALL = 0.9, 0.6
TRACER = """
import json, os, sys, threading
PACKAGE, pairs = os.environ["TRACED_PACKAGE"], set()

def trace(frame, event, _):
    if event == "call" and frame.f_code.co_filename.startswith(PACKAGE) and (caller := frame.f_back):
        if caller.f_code.co_filename.startswith(PACKAGE):
            pairs.add((caller.f_code, frame.f_code))

def pytest_sessionstart():
    threading.setprofile(trace)
    sys.setprofile(trace)

def pytest_sessionfinish():
    sys.setprofile(None)
    with open(os.environ["TRACED_OUTPUT"], "w") as output:
        json.dump([[(code.co_filename, code.co_qualname, code.co_flags) for code in pair] for pair in pairs], output)
"""


def traced(checkout, package, scratch, arguments):
    """Qualified names. A lambda or comprehension calls on behalf of the function around it."""
    (scratch / "call_tracer.py").write_text(TRACER)
    paths = os.pathsep.join(map(str, (scratch, (checkout / package).parent)))
    env = {"PYTHONPATH": paths, "TRACED_PACKAGE": f"{checkout / package}/", "TRACED_OUTPUT": str(scratch / "calls")}
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "call_tracer", "-p", "no:cacheprovider", *arguments]
    ran = subprocess.run(command, cwd=checkout, env=os.environ | env, capture_output=True, text=True, check=False)
    print("Tests:", (ran.stdout.strip() or ran.stderr.strip()).splitlines()[-1])

    def name(path, qualified, _):
        parts = [each for each in qualified.split(".") if not each.startswith("<")]
        return "::".join([Path(path).relative_to(checkout).as_posix(), *parts])

    pairs = json.loads((scratch / "calls").read_text())
    # Flag 1 marks a function, as opposed to the body of a class or module.
    return {(name(*a), name(*b)) for a, b in pairs if not b[1].endswith(">") and b[2] & 1}


def call_edges(checkout, package):
    """(from, to, edge), through the tools that an agent has."""
    os.environ["COVLEDGER_DISABLE"], edges = "history,rules", []
    with indexed(checkout, commits=1, releases=0) as pages:
        nodes = [node for page in pages("graph_query") for node in page["nodes"]]
        inside = {node["id"]: node for node in nodes if (node["path"] or "").startswith(f"{package}/")}
        for id, node in inside.items():
            for page in pages("graph_get_neighbors", node=id, direction="outgoing", filter={"edge_kinds": ["calls"]}):
                edges += [(node, inside[edge["to"]], edge) for edge in page["edges"] if edge["to"] in inside]
    return edges


def agrees(project, script, edge, target, checkout):
    """`None` if Jedi cannot tell."""
    at = edge["sources"][0]
    place = at["end_line"], at["end_column"] - 2
    found = script.goto(*place, follow_imports=True) + script.infer(*place)
    found = [each for each in found if each.type in ("function", "class", "property", "instance")]
    if not found:
        return None
    path, line = checkout / target["path"], target["sources"][0]["start_line"]
    for each in found:
        if each.module_path == path and (each.line == line or _same(each, target)):
            return True
        # To call a class or an instance is to call its method, which may be inherited.
        implied = each.type in ("class", "instance") and target["label"] in ("__init__", "__call__")
        if implied and each.module_path and _method(project, each, target["label"], path, line):
            return True
    return False


def _same(name, target):
    """An overload's stub stands for its implementation."""
    inside = target["qualified_name"].partition("::")[2].replace("::", ".")
    return name.type != "instance" and (name.full_name or "").endswith("." + inside)


def _method(project, name, method, path, line):
    source = f"{name.module_path.read_text()}\n{name.name}.{method}"
    found = jedi.Script(source, path=name.module_path, project=project).goto()
    return any(each.module_path == path and each.name == method and each.line <= line for each in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=lambda text: Path(text).resolve())
    parser.add_argument("--package", help="Its folder. By default the first under src, or else at the top.")
    parser.add_argument("--show", type=int, default=0, help="List this many wrong and missed calls.")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, rest = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    checkout = options.checkout
    inits = sorted(checkout.glob("src/*/__init__.py")) or sorted(checkout.glob("*/__init__.py"))
    package = (
        options.package or next(p.parent for p in inits if p.parent.name != "tests").relative_to(checkout).as_posix()
    )
    with tempfile.TemporaryDirectory() as folder:
        edges = call_edges(checkout, package)
        calls = traced(checkout, package, Path(folder), rest)
    # First on the path, or Jedi would follow imports into an installed copy of the package.
    project, scripts, verdicts = jedi.Project(checkout, sys_path=[str((checkout / package).parent), *sys.path]), {}, []
    for source, target, edge in edges:
        if edge["trust"] != "ambiguous":
            path = checkout / source["path"]
            script = scripts[path] = scripts.get(path) or jedi.Script(path=path, project=project)
            verdicts.append((agrees(project, script, edge, target, checkout), edge))
    right, wrong = (sum(verdict is each for verdict, _ in verdicts) for each in (True, False))
    missed = sorted(calls - {(source["qualified_name"], target["qualified_name"]) for source, target, _ in edges})
    for edge in [edge for verdict, edge in verdicts if verdict is False][: options.show]:
        print("wrong:", edge["evidence"], "{path}:{start_line}".format(**edge["sources"][0]))
    for caller, callee in missed[: options.show]:
        print("missed:", caller, "->", callee)
    precision, recall = right / max(right + wrong, 1), 1 - len(missed) / len(calls) if calls else 0
    unjudged, ambiguous = len(verdicts) - right - wrong, len(edges) - len(verdicts)
    print(f"Precision {precision:.1%} ({right} of {right + wrong}; Jedi has no answer for {unjudged} more)")
    print(f"Recall {recall:.1%} ({len(calls) - len(missed)} of {len(calls)}), with {ambiguous} ambiguous edges")
    return int(precision < PRECISION or recall < RECALL)


if __name__ == "__main__":
    sys.exit(main())
