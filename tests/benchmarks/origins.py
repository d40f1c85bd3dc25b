"""The origins that history_explain gives a seeded sample of definitions, beside git's own history of them.

Git has two: the first commit whose diff defines the name, and the oldest that `git log -L` finds for the definition's
line. Neither follows a definition that was both renamed and moved, so where the answer gives a former name, git is
also asked of that, and those are counted apart. The sample is of names that the head defines once, outside tests.
"""

import argparse
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from indexed import indexed

HEAD = {"kind": "revision", "revision": "HEAD"}
DEFINES = {
    "python": r"^[[:space:]]*(async )?(def|class) {}[(:[]",
    "go": r"^(func (\([^)]*\) )?|type ){}[ ([]",
    "typescript": r"(function\*?|const|class|interface|type) {0}([ (<:]|$)|^ +((get|set|async|static) )*{0} ?\(.*\{{$",
}


def oldest(clone, *arguments):
    asked = ["git", "log", "--topo-order", "--format=commit %H", "-s", *arguments]
    lines = subprocess.run(asked, cwd=clone, capture_output=True, text=True, check=True).stdout.splitlines()
    return next((line[7:] for line in reversed(lines) if line.startswith("commit ")), None)


def defining(clone, node, name):
    return oldest(clone, f"-G{DEFINES[node['language']].format(name)}", "--", f"*{Path(node['path']).suffix}", "*.js")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=lambda text: Path(text).resolve())
    parser.add_argument("--count", type=int, default=100)
    options, counts = parser.parse_args(), Counter()
    with indexed(options.clone, commits=30, releases=5) as pages:
        kinds = {"node_kinds": ["function", "method", "class", "struct", "interface"]}
        nodes = [node for page in pages("graph_query", filter=kinds) for node in page["nodes"]]
        names = Counter(node["label"] for node in nodes)
        nodes = [n for n in nodes if names[n["label"]] == 1 and n["language"] in DEFINES and "test" not in n["path"]]
        for node in random.Random(1).sample(sorted(nodes, key=lambda n: n["id"]), min(options.count, len(nodes))):
            answer = next(pages("history_explain", entity=node["id"], reference=HEAD))
            ours = answer.get("introduced", {}).get("revision_sha", "none")
            said = next(each["summary"] for each in answer["facets"] if each["name"] == "when")
            former = re.search(r" as \S*::(\w+)\.", said)
            if ours == defining(options.clone, node, node["label"]):
                counts["by name"] += 1
            elif ours == oldest(options.clone, f"-L{node['line']},{node['line']}:{node['path']}"):
                counts["by line"] += 1
            else:
                counts[
                    how := "by a former name" if former and ours == defining(options.clone, node, former[1]) else "none"
                ] += 1
                print(f"  {how}: {node['qualified_name']}. {said}")
    print(f"Of {counts.total()} origins, these agree: {dict(counts)} (target 98%)")
    return int(counts["none"] > 0.02 * counts.total())


if __name__ == "__main__":
    sys.exit(main())
