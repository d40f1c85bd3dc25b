"""The tests and definitions of a Go file."""

import re
from collections.abc import Iterator, Mapping

from attrs import evolve
from tree_sitter import Node

from covledger.api import Source
from covledger_verify_api import OFF, Definition, Found, Listing, Reader, Written, lines_of, parts_of, text_of, words

from .constraints import constraints, fails_here

_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz|Example)(?![a-z])")
_OUTPUT = re.compile(r"(?i)(?://|/\*)\s*(?:unordered )?output:")
_SKIP = re.compile(r"\b\w+(?:\.T\(\))?\.Skip(?:f|Now)?\(")
_COMMON = frozenset(["t", "if", "err", "nil", "got", "want", "Error", "Errorf", "Fatal", "Fatalf"])
_COMPUTED = "*"
"""Stands for the subtests whose names are computed, as from a table. Each is a case of it."""


class GoReader(Reader):
    def read(self, source: Source) -> Listing | None:
        root = source.tree()
        if root.has_error:
            return None
        tests = tuple(_tests(root, source)) if self.collects(source.path) else ()
        # A test needs no import to use its own package.
        return Listing(tests, tuple(_definitions(root)), {".": ""})

    def collects(self, path: str) -> bool:
        return path.endswith("_test.go")

    def find(self, id: str, listing: Listing) -> Found:
        function, *rest = (id.partition("::")[2] or id).split("/")
        names = [function]
        while rest and " ".join([*names, rest[0]]) in listing.by_title:
            names.append(rest.pop(0))
        if rest and " ".join([*names, _COMPUTED]) in listing.by_title:
            names.append(_COMPUTED)
        return Found(tuple(names), listing.by_title.get(" ".join(names)), f"[{'/'.join(rest)}]" if rest else "")

    def id(self, path: str, names: tuple[str, ...], examples: Mapping[str, str]) -> str:
        return super().id(path, ("/".join(name for name in names if name != _COMPUTED),), examples)

    def scopes(self, id: str) -> Iterator[str]:
        path, _, name = id.partition("::")
        while name := name.rpartition("/")[0]:
            yield f"{path}::{name}"
        yield from super().scopes(path)


def _tests(root: Node, source: Source) -> Iterator[Written]:
    needs = constraints(source.path, source.text)
    marks = frozenset([OFF] if any(map(fails_here, needs)) else [])
    tags = frozenset(tag for each in needs for tag in re.findall(r"!?[\w.]+", each))
    methods = [each for each in parts_of(root) if each.type == "method_declaration" and _TEST.match(_name(each))]
    for function in (each for each in parts_of(root) if each.type == "function_declaration"):
        name = _name(function)
        collected = bool(_TEST.match(name) and (not name.startswith("Example") or _OUTPUT.search(text_of(function))))
        file = Written(names=(), line=0, extent=range(0), words=(), marks=marks, tags=tags, collected=collected)
        is_due = (collected and not needs) or _is_misnamed(function)
        test = evolve(_written(name, function, [function], file), is_due=is_due)
        yield test
        if collected:
            yield from _subtests(function, test)
            # testify and gocheck run the methods of a suite.
            for method in (each for each in methods if _owner(each) in test.words):
                yield _written(_name(method), method, [method], test)


def _is_misnamed(function: Node) -> bool:
    """Such as `Testtotal`. One like `testTotal` may be a helper that another file calls."""
    parameters = text_of(function.child_by_field_name("parameters"))
    return bool(
        re.match(r"Test(?!ing|able)[a-z]", _name(function)) and re.fullmatch(r"\(\w+ \*testing\.T\)", parameters)
    )


def _subtests(function: Node, test: Written) -> Iterator[Written]:
    calls: dict[str, list[Node]] = {}
    for call in _calls_of_run(function.child_by_field_name("body")):
        title = parts_of(call.child_by_field_name("arguments"))[0]
        is_plain = title.type.endswith("string_literal") and re.fullmatch(r"[^/\\]+", text_of(title)[1:-1])
        calls.setdefault(re.sub(r"\s", "_", text_of(title)[1:-1]) if is_plain else _COMPUTED, []).append(call)
    for name, alike in calls.items():
        bodies = [parts_of(each.child_by_field_name("arguments"))[1] for each in alike]
        subtest = _written(name, alike[0], bodies, test)
        if name == _COMPUTED:
            # The table is written in the test around it.
            yield evolve(subtest, words=(_COMPUTED, *test.words), cases=None)
        else:
            yield subtest
            yield from (each for body in bodies for each in _subtests(body, subtest))


def _calls_of_run(body: Node | None) -> Iterator[Node]:
    left = parts_of(body)[::-1]
    while left:
        node = left.pop()
        arguments = parts_of(node.child_by_field_name("arguments")) if node.type == "call_expression" else []
        is_run = len(arguments) == 2 and text_of(node.child_by_field_name("function")).endswith(".Run")
        if is_run and "*testing.T" in text_of(arguments[1].child_by_field_name("parameters")):
            yield node
        else:
            left += parts_of(node)[::-1]


def _written(name: str, place: Node, functions: list[Node], outer: Written) -> Written:
    said, marks = [], set(outer.marks)
    for statement in (each for function in functions for each in _statements(function.child_by_field_name("body"))):
        text = text_of(statement)
        if _SKIP.match(text):
            marks.add(OFF)
        elif _may_skip(statement):
            # Only the condition is kept, since a reworded reason is no new skip.
            marks.add(" ".join(["skip", *words(text_of(statement.child_by_field_name("condition")))]))
        else:
            said.append(text)
    return evolve(
        outer,
        names=(*outer.names, name),
        line=lines_of(place)[0],
        extent=lines_of(place),
        words=words("\n".join(said), _COMMON),
        groups=(*outer.groups, outer.line) if outer.names else (),
        marks=frozenset(marks),
        # A subtest may stand under a condition.
        is_due=False,
    )


def _name(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))


def _owner(node: Node) -> str | None:
    receiver = parts_of(node.child_by_field_name("receiver"))
    return words(text_of(receiver[0].child_by_field_name("type")))[0] if receiver else None


def _statements(block: Node | None) -> list[Node]:
    parts = parts_of(block)
    return parts_of(parts[0]) if parts and parts[0].type == "statement_list" else parts


def _may_skip(node: Node) -> bool:
    """A skip in a function literal is that of a subtest."""
    if node.type == "func_literal" or not _SKIP.search(text := text_of(node)):
        return False
    return (node.type == "call_expression" and bool(_SKIP.match(text))) or any(map(_may_skip, parts_of(node)))


def _definitions(holder: Node) -> Iterator[Definition]:
    for node in parts_of(holder):
        if node.type in ("type_declaration", "const_declaration", "var_declaration", "var_spec_list"):
            yield from _definitions(node)
        elif name := _name(node):
            yield Definition(name, _owner(node), lines_of(node)[0], lines_of(node)[-1])
