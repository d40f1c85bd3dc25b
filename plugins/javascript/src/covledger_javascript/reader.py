"""The tests and definitions of a JavaScript or TypeScript file, and the ids that their runners give to tests."""

import re
from collections.abc import Iterator, Mapping

from attrs import Factory, define, evolve, frozen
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
    parts_of,
    text_of,
    words,
)

_COLLECTED = re.compile(r"(?:(?:^|[/.])(?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$")
# Type tests, and those of tools that have `test` and `describe` too.
_FOREIGN_NAME = re.compile(r"[.-](?:cy|e2e|e2e-spec|test-d|spec-d|tst)\.|(?:^|/)(?:e2e|cypress|__typetests__)/")
_FOREIGN_IMPORT = re.compile(r"""['"](?:@playwright/[\w-]+|bun:test|ava|tap|tape|uvu|tsd|tstyche)['"]""")
_CALLER = re.compile(r"([xf]?)(it|test|specify|describe|suite|context)")
_CALL = re.compile(rb"\b[xf]?(?:it|test|specify|describe|suite|context)\s*[.(]")
_SKIP = re.compile(r"(?<![\w.])(?:(?:ctx|context|t|this)\.)?skip\(")
_PLACEHOLDER = re.compile(r"\$\{[^}]{0,2000}+\}|%[psdifjoO#$]|\$[\w.#]+")
_PROJECT = re.compile(r"\[.*?\] ")
_EXPORTED = re.compile(r"(?:module\.)?exports\.([\w$]+)")
_COMMON = frozenset(["expect", "toBe", "toEqual", "const", "let", "async", "await"])
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_FOCUSED = "only"
_MODIFIERS: dict[str, set[str]] = {
    "skip": {OFF},
    "todo": {OFF, PLANNED},
    "only": {_FOCUSED},
    "failing": {FAILING},
    "fails": {FAILING},
    "concurrent": set(),
    "sequential": set(),
    "shuffle": set(),
}
_PREFIXES = {"x": {OFF}, "f": {_FOCUSED}}


class ScriptReader(Reader):
    hides_expected_failures = True

    def read(self, source: Source) -> Listing | None:
        if not source.has_grammar:
            return None
        root = source.tree()
        # An error inside a statement may be only a dialect's types.
        if root.is_error or any(each.is_error for each in root.children):
            return None
        is_due = not (_FOREIGN_NAME.search(source.path) or _FOREIGN_IMPORT.search(source.text))
        try:
            tests = list(_tests(root, _Scope(is_due=is_due)))
        except (SyntaxError, RecursionError):
            return None
        if any(_FOCUSED in test.marks for test in tests):
            tests = list(map(_beside_focus, tests))
        return Listing(tuple(tests), tuple(_definitions(root)), dict(_imports(root)))

    def collects(self, path: str) -> bool:
        return bool(_COLLECTED.search(path))

    def find(self, id: str, listing: Listing) -> Found:
        rest = id.partition("::")[2]
        project = found[0] if (found := _PROJECT.match(rest)) else ""
        for case, title in {"": rest, project: rest.removeprefix(project)}.items():
            if written := listing.by_title.get(title):
                return Found(written.names, written, case)
        for case, title in {project: rest.removeprefix(project), "": rest}.items():
            fits = [(each, fit) for each in listing.tests if each.pattern and (fit := each.pattern.fullmatch(title))]
            if fits:
                written, filled = min(fits, key=lambda pair: len("".join(pair[1].groups())))
                return Found(written.names, written, case + " ".join(filled.groups()))
        return Found((rest,), None, "")

    def id(self, path: str, names: tuple[str, ...], examples: Mapping[str, str]) -> str:
        return super().id(path, (" ".join(names),), examples)

    def scopes(self, id: str) -> Iterator[str]:
        path, _, title = id.partition("::")
        if project := _PROJECT.match(title):
            yield f"{path}::{project[0].rstrip()}"
        yield path


@frozen
class _Scope:
    """What the `describe` calls around a test give to it."""

    titles: tuple[str, ...] = ()
    groups: tuple[int, ...] = ()
    marks: frozenset[str] = frozenset()
    is_due: bool = True


@define
class _Callee:
    """A chain such as `test.skip.each([...])`."""

    is_group: bool
    marks: set[str] = Factory(set)
    cases: tuple[str, ...] | None = ()


def _beside_focus(test: Written) -> Written:
    return evolve(test, marks=test.marks - {_FOCUSED} if _FOCUSED in test.marks else test.marks | {"unfocused"})


def _field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def _tests(holder: Node, scope: _Scope) -> Iterator[Written]:
    for node in parts_of(holder):
        if not _CALL.search(node.text or b""):
            continue
        if node.is_error:
            raise SyntaxError
        callee = _callee(node.child_by_field_name("function")) if node.type == "call_expression" else None
        arguments = parts_of(node.child_by_field_name("arguments"))
        if callee and arguments:
            yield from _declared(node, callee, arguments, scope)
        else:
            # In a function, a test takes its titles from wherever that is called.
            yield from _tests(node, evolve(scope, is_due=False) if node.type in _FUNCTIONS else scope)


def _callee(node: Node | None) -> _Callee | None:
    if node is None:
        return None
    if node.type == "identifier":
        caller = _CALLER.fullmatch(text_of(node))
        return (
            _Callee(caller[2] in ("describe", "suite", "context"), {*_PREFIXES.get(caller[1], ())}) if caller else None
        )
    given = node.child_by_field_name("arguments")
    member = node.child_by_field_name("function") or node
    if member.type != "member_expression" or not (callee := _callee(member.child_by_field_name("object"))):
        return None
    name = _field(member, "property")
    if given and name in ("each", "for"):
        callee.cases = _cases(given)
    elif given and name in ("skipIf", "runIf"):
        callee.marks.add(" ".join([name, *words(text_of(given))]))
    elif not given and name in _MODIFIERS:
        callee.marks |= _MODIFIERS[name]
    else:
        return None
    return callee


def _cases(given: Node) -> tuple[str, ...] | None:
    if given.type == "template_string":
        return tuple(" ".join(row.split()) for row in text_of(given).split("\n") if "${" in row)
    tables = parts_of(given)
    if len(tables) != 1 or tables[0].type != "array":
        return None
    rows = parts_of(tables[0])
    if any(row.type == "spread_element" for row in rows):
        return None
    return tuple(" ".join(text_of(row).split()) for row in rows)


def _declared(call: Node, callee: _Callee, arguments: list[Node], scope: _Scope) -> Iterator[Written]:
    marks, titles, lines = callee.marks | scope.marks, (*scope.titles, _title(arguments[0])), lines_of(call)
    if len(arguments) > 2 and arguments[1].type == "object":
        for option in parts_of(arguments.pop(1)):
            if _field(option, "value") == "true":
                marks |= _MODIFIERS.get(_field(option, "key"), set())
    if callee.is_group:
        for body in arguments[1:2]:
            yield from _tests(body, _Scope(titles, (*scope.groups, lines[0]), frozenset(marks), scope.is_due))
        return
    text = text_of(arguments[1]) if len(arguments) > 1 else ""
    if not text:
        marks |= _MODIFIERS["todo"]
    elif _SKIP.search(text):
        marks.add("skip")
    parts = _PLACEHOLDER.split(" ".join(titles))
    yield Written(
        names=titles,
        line=lines[0],
        extent=lines,
        words=words(text, _COMMON),
        groups=scope.groups,
        marks=frozenset(marks),
        is_due=scope.is_due,
        cases=callee.cases,
        pattern=re.compile("(.*?)".join(map(re.escape, parts)), re.DOTALL) if 1 < len(parts) < 8 else None,
    )


def _title(node: Node) -> str:
    text = text_of(node)
    if node.type in ("string", "template_string"):
        return re.sub(r"\\(['\"`\\])", r"\1", text[1:-1])
    return "${" + text.replace("}", "") + "}"


def _definitions(holder: Node) -> Iterator[Definition]:
    for node in parts_of(holder):
        if node.type in ("export_statement", "lexical_declaration", "variable_declaration", "expression_statement"):
            yield from _definitions(node)
            continue
        exported = _EXPORTED.fullmatch(_field(node, "left"))
        name = exported[1] if exported else _field(node, "name")
        if name.replace("$", "_").isidentifier():
            yield Definition(name, None, lines_of(node)[0], lines_of(node)[-1])
        value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
        for member in parts_of(value if value.type == "object" else value.child_by_field_name("body")):
            function = member.child_by_field_name("value") or member
            own = _field(member, "name") or _field(member, "key") or _field(member, "property")
            if own and function.type in _FUNCTIONS and function.type != "function_declaration":
                yield Definition(own, name or None, lines_of(member)[0], lines_of(member)[-1])


def _imports(root: Node) -> Iterator[tuple[str, str]]:
    for statement in parts_of(root):
        for part in parts_of(statement):
            if part.type == "import_clause":
                names, path = text_of(part), _field(statement, "source")
            elif part.type == "variable_declarator" and (value := _field(part, "value")).startswith("require("):
                names, path = _field(part, "name"), value.removeprefix("require(").partition(")")[0]
            else:
                continue
            module = path.strip("'\"").rpartition("/")[2].partition(".")[0]
            yield from ((name, "" if module == "index" else module) for name in words(names))
