"""The tests and definitions of a Rust file. Tests are written among the sources, and in their documentation."""

import re
from collections import Counter
from collections.abc import Iterator

from attrs import evolve, frozen
from tree_sitter import Node

from covledger.api import Source
from covledger_verify_api import (
    FAILING,
    OFF,
    PLANNED,
    Definition,
    Found,
    Listing,
    Reader,
    Written,
    lines_of,
    text_of,
    words,
)

_TEST = re.compile(r"#\[(?:\w+::)*(?:\w*test|quickcheck|test_case|test_matrix)\b")
_FOR_TESTS = re.compile(r"#!?\[cfg\((?:all\(\s*)?tests?\b")
_CONDITION = re.compile(r"#!?\[(?:cfg\((?!test\))|cfg_attr\(.*\bignore\b)", re.DOTALL)
_CASES = re.compile(r"#\[(?:\w+::)*(?:rstest|test_case|test_matrix)\b")
_FENCED = re.compile(r"^ *```+(.*)\n((?:.*\n)*?) *```", re.MULTILINE)
_RUNS = re.compile(r"(?:rust|should_panic|no_run|compile_fail|edition\d+|E\d+|[\s,])*")
_COMMON = frozenset(["let", "mut", "assert", "assert_eq", "unwrap", "use"])
_HOLDERS = ("mod_item", "impl_item", "trait_item")


@frozen
class _Scope:
    names: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()
    conditions: frozenset[str] = frozenset()
    owner: str | None = None
    is_for_tests: bool = False


class RustReader(Reader):
    hides_expected_failures = True
    """Cargo reports a doctest that it only compiles as passed."""

    def read(self, source: Source) -> Listing | None:
        root = source.tree()
        if root.has_error:
            return None
        scope = _Scope(is_for_tests=bool(re.search(r"(?:^|/)tests(?:/|\.rs$)", source.path)))
        found = list(_items(root, scope, Counter(re.findall(r"\w+", source.text))))
        tests = tuple(each for each in found if isinstance(each, Written))
        # `use super::*` and `use crate::*` say nothing of the file.
        return Listing(tests, tuple(each for each in found if isinstance(each, Definition)), {".": ""})

    def collects(self, path: str) -> bool:
        return path.endswith(".rs")

    def find(self, id: str, listing: Listing) -> Found:
        found = super().find(id, listing)
        # An attribute such as #[rstest] makes a module of a function, with a test for each case.
        for count in range(len(found.names) - 1, 0, -1) if found.written is None else ():
            written = listing.by_title.get(" ".join(found.names[:count]))
            if written and written.cases is None:
                return Found(written.names, written, f"[{'::'.join(found.names[count:])}]")
        return found


def _items(holder: Node, scope: _Scope, mentions: Counter[str]) -> Iterator[Written | Definition]:
    before, inner = list[Node](), [each for each in holder.named_children if text_of(each).startswith(("#![", "//!"))]
    scope = _under(scope, inner)
    yield from _examples(scope.names or ("self",), inner)
    for node in holder.named_children:
        if node.type == "attribute_item" or node.is_extra:
            before.append(node)
            continue
        own, name = _under(scope, before), _name(node)
        if name and not own.is_for_tests:
            yield from _examples((*scope.names, name), [each for each in before if text_of(each).startswith("///")])
        if node.type in _HOLDERS and (body := node.child_by_field_name("body")):
            owner = None if node.type == "mod_item" else name
            inside = evolve(own, names=(*scope.names, name), lines=(*scope.lines, _first(node, before)), owner=owner)
            yield from _items(body, inside, mentions)
        elif node.type == "function_item" and (test := _test(node, before, own, mentions)):
            yield test
        elif name and not own.is_for_tests and node.type.endswith(("_item", "_definition")):
            yield Definition(name, scope.owner, lines_of(node)[0], lines_of(node)[-1])
        before = []


def _under(scope: _Scope, attributes: list[Node]) -> _Scope:
    texts = list(map(text_of, attributes))
    return evolve(
        scope,
        conditions=scope.conditions.union(" ".join(words(each[1:])) for each in texts if _CONDITION.match(each)),
        is_for_tests=scope.is_for_tests or any(map(_FOR_TESTS.match, texts)),
    )


def _name(node: Node) -> str:
    """Of an `impl`, its type's."""
    if node.type == "impl_item":
        names = re.findall(r"\w+", text_of(node.child_by_field_name("type")).partition("<")[0])
        return names[-1] if names else ""
    return text_of(node.child_by_field_name("name"))


def _first(node: Node, before: list[Node]) -> int:
    return lines_of(next((each for each in before if not each.is_extra), node))[0]


def _test(function: Node, before: list[Node], scope: _Scope, mentions: Counter[str]) -> Written | None:
    name, attributes, body = _name(function), list(map(text_of, before)), function.child_by_field_name("body")
    collected = any(map(_TEST.match, attributes))
    # Nothing calls it, so its #[test] was forgotten.
    is_forgotten = (
        scope.is_for_tests
        and not scope.owner
        and mentions[name] == 1
        and name != "main"
        and re.match(r"(?:async )?fn \w+\(\)", text_of(function))
        and "assert" in text_of(body)
        and not any(each.startswith("#[") and not each.startswith("#[should_panic") for each in attributes)
    )
    if not (collected or is_forgotten):
        return None
    return Written(
        names=(*scope.names, name),
        line=lines_of(function)[0],
        extent=range(_first(function, before), lines_of(function).stop),
        words=words(text_of(body), _COMMON),
        groups=scope.lines,
        marks=scope.conditions.union(OFF for each in attributes if each.startswith("#[ignore")),
        collected=collected,
        cases=None if any(map(_CASES.match, attributes)) else (),
    )


def _examples(names: tuple[str, ...], comments: list[Node]) -> Iterator[Written]:
    """The doctests of one item, each a case."""
    comments = [each for each in comments if each.is_extra]
    fenced = _FENCED.findall("".join(f"{text_of(each)[3:].rstrip()}\n" for each in comments))
    running = [code for language, code in fenced if _RUNS.fullmatch(language)]
    is_run = any(_RUNS.fullmatch(language) and "no_run" not in language for language, _ in fenced)
    if running or any("ignore" in language for language, _ in fenced):
        yield Written(
            names=names,
            line=lines_of(comments[0])[0],
            extent=range(lines_of(comments[0])[0], lines_of(comments[-1])[0] + 1),
            words=(names[-1], *words("\n".join(running), _COMMON)),
            # One that is only shown is no test that was meant to run.
            marks=frozenset([OFF, PLANNED] if not running else [] if is_run else [FAILING]),
            is_due=False,
            cases=tuple("doc" if number == 1 else f"doc {number}" for number in range(1, len(running) + 1)),
        )
