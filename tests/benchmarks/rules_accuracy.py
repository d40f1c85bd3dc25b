"""Compare the conditions that the archaeology tools give for a checkout's Python with those of Python's `ast`.

    python tests/benchmarks/rules_accuracy.py CHECKOUT

It reads the committed head, writes nothing into the checkout, and exits 1 on a miss in either direction.
"""

import ast
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from covledger.api import Checkout
from covledger_evidence_api import path_policy

Ask = Callable[[str, dict[str, Any]], dict[str, Any]]
Place = tuple[str, str, int, int, int, int, int, int]
_PLACE = ("start_byte", "end_byte", "start_line", "start_column", "end_line", "end_column")
_FORMS = {"if": "if", "ternary": "ternary", "assert": "assert", "arm": "arm", "default": "arm"}


def expected(path: str, text: bytes) -> Iterator[Place]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]
    starts[0] = 3 if text.startswith(b"\xef\xbb\xbf") else 0
    for node in ast.walk(ast.parse(text)):
        parts: list[Any] = []
        is_inert = isinstance(node, ast.If) and re.search(r"TYPE_CHECKING$|^__name__ == ", ast.unparse(node.test))
        if isinstance(node, ast.If | ast.IfExp | ast.Assert) and not is_inert:
            form, parts = {"If": "if", "IfExp": "ternary", "Assert": "assert"}[type(node).__name__], [node.test]
        elif isinstance(node, ast.match_case):
            form, parts = "arm", [node.pattern, node.guard]
        for part in filter(None, parts):
            start, end = starts[part.lineno - 1] + part.col_offset, starts[part.end_lineno - 1] + part.end_col_offset
            yield path, form, start, end, part.lineno, part.col_offset + 1, part.end_lineno, part.end_col_offset + 1


def reported(ask: Ask) -> Iterator[Place]:
    page: dict[str, Any] = {"next_cursor": None}
    while True:
        page = ask("archaeology_list_rules", {"limit": 100, "cursor": page["next_cursor"]})
        for id in (each["rule_id"] for each in page["items"] if each["path"].endswith((".py", ".pyi"))):
            rule = ask("archaeology_get_rule", {"rule_id": id})
            if form := _FORMS.get(rule["form"]):
                # An arm cites its subject first.
                spans = rule["clauses"][0]["evidence_span_ids"][form == "arm" :]
                wanted = [{"kind": "span", "evidence_id": each} for each in spans]
                for item in ask("archaeology_hydrate_evidence", {"rule_id": id, "evidence": wanted})["items"]:
                    yield (item["source"]["path"], form, *(item["source"][key] for key in _PLACE))
        if not page["next_cursor"]:
            return


def measure(checkout: Checkout, ask: Ask) -> tuple[Counter[Place], Counter[Place]]:
    git, is_test = checkout.output, checkout.roles.is_test
    paths = git("ls-tree", "-rz", "--name-only", "HEAD").decode().split("\0")
    sources = [path for path in paths if path.endswith((".py", ".pyi")) and not is_test(path) and not path_policy(path)]
    wanted = Counter(place for path in sources for place in expected(path, git("show", f"HEAD:{path}")))
    return wanted, Counter(reported(ask))


def main(checkout: str) -> int:
    from covledger._host import Host
    from covledger._operations.context import Context
    from covledger._plugins.discovery import installed_plugins
    from covledger._plugins.registry import Registry
    from covledger._settings import load_settings
    from covledger_evidence._access import Scope
    from covledger_evidence._answering import Answerer
    from covledger_evidence._indexing import build
    from covledger_evidence._queries import Call

    root = Path(checkout).resolve()
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings({"COVLEDGER_HOME": home})
        context = Context(Host(settings, Registry(installed_plugins(), settings), resident=False), str(root), "call")
        scope = Scope.of(settings.home, context.checkout)
        build(context, scope, 1, 0, lambda *_: None)
        server = Answerer(context, scope)
        wanted, found = measure(
            context.checkout,
            lambda tool, asked: server.tool(Call(), root, tool, {"limit": 100} | asked).envelope["data"]["data"],
        )
    for name, places in (("missed", wanted - found), ("not in ast", found - wanted)):
        for place in sorted(places):
            print(name, *place)
    forms = dict(Counter(place[1] for place in wanted.elements()))
    print(f"ast has {wanted.total()} conditions {forms}, the tools {found.total()}; {(wanted & found).total()} match.")
    return int(wanted != found or not wanted)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
