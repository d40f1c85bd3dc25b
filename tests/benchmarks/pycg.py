"""The sure call edges beside the answers of PyCG's micro-benchmark (a clone of vitsalis/PyCG), from the source alone.

Every edge that it expects counts, with those of lambdas, for which the graph has no node. The graph knows a method of
an outside type by its name alone, so that is all that is compared of one.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from indexed import context_of
from msgspec.msgpack import decode

from covledger_graph._conventions import Conventions
from covledger_graph._extraction.parsers import Parsers, Task
from covledger_graph._links.linker import Linker
from covledger_graph._links.world import Stored, World
from covledger_graph._records import CLASSES, Extract


def edges_of(conventions, folder):
    parsers, world = Parsers(conventions, lambda text: text), World(Stored(), conventions)
    files = {each.relative_to(folder).as_posix(): each.read_bytes() for each in folder.rglob("*.py")}
    extracts = {path: decode(parsers.one(Task(path, "", text)).extract, type=Extract) for path, text in files.items()}
    for path, extract in extracts.items():
        world.put(path, extract.interface)
    names, links = {}, []
    for path, extract in extracts.items():
        linked, module = Linker(world, path, extract).link(), path[:-3].removesuffix("/__init__").replace("/", ".")
        links += [link for link in linked.links if link.kind == "calls" and link.trust != "ambiguous"]
        for id, (_, label) in linked.references.items():
            names[id] = label if "." in label else f"<builtin>.{label}"
        for id, each in zip(linked.ids, extract.definitions, strict=True):
            # PyCG has an edge to the constructor alone, and a class's body is its module's code.
            if each.kind not in CLASSES:
                names[id] = f"{module}.{each.key.replace('::', '.')}".rstrip(".")
    return {(names[link.source], names[link.target]) for link in links if {link.source, link.target} <= names.keys()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    clone, counts = parser.parse_args().clone, Counter()
    with context_of(clone.resolve()) as context:
        conventions = Conventions(context)
    for file in sorted(clone.glob("micro-benchmark/snippets/*/*/callgraph.json")):
        expected = {(caller, callee) for caller, callees in json.loads(file.read_text()).items() for callee in callees}
        found, group = edges_of(conventions, file.parent), file.parent.parent.name
        outside = {f"<builtin>.{to.rpartition('.')[2]}": to for _, to in expected if to.startswith(("ext.", "<"))}
        found = {(caller, outside.get(callee, callee)) for caller, callee in found}
        for key in group, "all":
            counts.update(
                {(key, "right"): len(found & expected), (key, "found"): len(found), (key, "expected"): len(expected)}
            )
        if found != expected:
            print(f"  {group}/{file.parent.name}: missed {sorted(expected - found)}, wrong {sorted(found - expected)}")
    for key in sorted({key for key, _ in counts}):
        print(f"{key}: {counts[key, 'right']} of {counts[key, 'expected']}, among {counts[key, 'found']} found")
    recall, precision = (counts["all", "right"] / counts["all", each] for each in ("expected", "found"))
    print(f"Recall {recall:.1%} (target 80%), precision {precision:.1%} (target 97%)")
    return int(recall < 0.8 or precision < 0.97)


if __name__ == "__main__":
    sys.exit(main())
