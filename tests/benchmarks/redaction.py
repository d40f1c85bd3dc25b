"""How many rules and signatures of a real project lose anything to redaction. It prints each, to be judged."""

import argparse
import sys
from pathlib import Path

from indexed import indexed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=lambda text: Path(text).resolve())
    with indexed(parser.parse_args().clone, commits=1, releases=0) as pages:
        kinds = {"node_kinds": ["function", "method", "constructor", "class"]}
        texts = [node["sources"][0]["excerpt"] for page in pages("graph_query", filter=kinds) for node in page["nodes"]]
        signatures = len(texts)
        for rule in (rule for page in pages("archaeology_list_rules") for rule in page["items"]):
            # Only a rule that is redacted, cut or in conflict has low confidence.
            asked = pages("archaeology_get_rule", rule_id=rule["rule_id"]) if rule["confidence"] == "low" else ()
            texts.append(" ".join(clause["text"] for page in asked for clause in page["clauses"]))
    lost = [text for text in texts if "[redacted]" in text]
    print(*(f"  {text[:200]}" for text in lost), sep="\n")
    print(f"{len(lost)} of {signatures} signatures and {len(texts) - signatures} rules are redacted (target 1%)")
    return int(len(lost) >= len(texts) / 100)


if __name__ == "__main__":
    sys.exit(main())
