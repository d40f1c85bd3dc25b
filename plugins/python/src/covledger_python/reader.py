"""The tests and definitions of a Python file, and the ids that pytest and unittest give to tests."""

import re
from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve, frozen
from tree_sitter import Node

from covledger.api import Source
from covledger_verify_api import (
    FAILING,
    OFF,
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

_COLLECTED = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_MARKS = frozenset(["skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"])
_SKIPS = re.compile(r"(?:pytest\.)?(?:skip|xfail|importorskip)|(?:\w+\.)*(?:skipTest|SkipTest)")
_SETUPS = re.compile(r"(?:asyncS|s)etUp(?:Class|Module)?|setup_(?:method|function|class|module)")
_ABSTRACT = re.compile(r"^_|Base|Mixin|Abstract|Contract")
_COMMON = frozenset(["self", "assert", "assertEqual", "async", "await"])
_DEFINITIONS = ("function_definition", "class_definition")
_SEQUENCES = ("list", "tuple", "expression_list")
_DEEPEST, _MOST_CASES = 8, 10_000


class PythonReader(Reader):
    def read(self, source: Source) -> Listing | None:
        root = source.tree()
        if root.has_error:
            return None
        module = _Module(root)
        try:
            tests = tuple(module.tests([root], _Scope()))
        except RecursionError:
            return None
        return Listing(tests, tuple(_definitions(root, None)), dict(_imports(root)), tuple(module.shadowed))

    def collects(self, path: str) -> bool:
        return bool(_COLLECTED.search(path))

    def find(self, id: str, listing: Listing) -> Found:
        if not _is_dotted(id):
            return super().find(id, listing)
        name, mark, case = id.partition("#")
        names = tuple(name.split(".")[-2:])
        return Found(names, listing.by_title.get(" ".join(names)), mark + case)

    def id(self, path: str, names: tuple[str, ...], examples: Mapping[str, str]) -> str:
        folders = []
        for file, example in examples.items():
            module = "/".join(example.split(".")[:-2]) + ".py"
            if _is_dotted(example) and file.endswith(module) and path.startswith(folder := file.removesuffix(module)):
                folders.append(folder)
        if not folders or "::" in examples.get(path, ""):
            return super().id(path, names, examples)
        return ".".join([*path.removeprefix(max(folders, key=len)).removesuffix(".py").split("/"), *names])

    def scopes(self, id: str) -> Iterator[str]:
        if _is_dotted(id):
            while id := id.rpartition(".")[0]:
                yield id
            return
        for scope in super().scopes(id):
            yield from (scope, f"{scope}/conftest.py".removeprefix("./"))


def _is_dotted(id: str) -> bool:
    """As unittest's are."""
    return "::" not in id and "/" not in id and not id.endswith(".py")


def _field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def _flat(block: Node) -> Iterator[Node]:
    """The statements of one scope, those under `if`, `try` and `with` too."""
    for node in parts_of(block):
        if node.type == "block" or node.type.endswith("_clause") or _is_compound(node):
            yield from _flat(node)
        elif block.type in ("module", "block"):
            yield node.child_by_field_name("definition") or node


def _is_compound(node: Node) -> bool:
    return node.type in ("if_statement", "try_statement", "with_statement", "for_statement", "while_statement")


def _body(definition: Node) -> Node:
    return definition.child_by_field_name("body") or definition.children[-1]


def _whole(definition: Node) -> Node:
    """With its decorators."""
    parent = definition.parent
    return parent if parent and parent.type == "decorated_definition" else definition


def _decorators(definition: Node) -> list[Node]:
    return [parts_of(each)[0] for each in parts_of(_whole(definition)) if each.type == "decorator"]


def _assigned(statements: Iterable[Node]) -> dict[str, Node]:
    found = {}
    for statement in statements:
        node = statement.children[0]
        if node.type == "assignment" and (value := node.child_by_field_name("right")):
            found[_field(node, "left")] = value
    return found


def _definitions(block: Node, owner: str | None) -> Iterator[Definition]:
    statements = list(_flat(block))
    for name, value in _assigned(statements).items():
        if name.isidentifier():
            yield Definition(name, owner, lines_of(value)[0], lines_of(value)[-1])
    for node in statements:
        if node.type in _DEFINITIONS:
            yield Definition(_field(node, "name"), owner, lines_of(node)[0], lines_of(node)[-1])
        if node.type == "class_definition":
            yield from _definitions(_body(node), _field(node, "name"))


def _imports(root: Node) -> Iterator[tuple[str, str]]:
    for node in _flat(root):
        if node.type in ("import_statement", "import_from_statement"):
            for each in node.children_by_field_name("name"):
                name = _field(each, "name") or text_of(each)
                module = _field(node, "module_name") or name
                yield _field(each, "alias") or name.rpartition(".")[2], module.rpartition(".")[2]


def _name(node: Node) -> str:
    """The dotted name that is used or called."""
    node = node.child_by_field_name("function") or node
    return text_of(node) if node.type in ("identifier", "attribute") else ""


def _arguments(call: Node) -> list[Node]:
    return [each for each in parts_of(call.child_by_field_name("arguments")) if each.type != "keyword_argument"]


def _keywords(call: Node, name: str) -> list[Node]:
    given = parts_of(call.child_by_field_name("arguments"))
    return [parts_of(each)[-1] for each in given if each.type == "keyword_argument" and _field(each, "name") == name]


def _skip(statement: Node) -> str | None:
    """The name of the skip that a statement calls or raises."""
    if statement.type not in ("expression_statement", "raise_statement") or not (parts := parts_of(statement)):
        return None
    value = parts[0].child_by_field_name("right") or parts[0]
    is_used = value.type == "call" or statement.type == "raise_statement"
    return _name(value).rpartition(".")[2] if is_used and _SKIPS.fullmatch(_name(value)) else None


def _skips(block: Node) -> set[str]:
    """Only their kinds, since a reworded reason is no new skip."""
    found = set()
    for statement in _flat(block):
        if name := _skip(statement):
            is_certain = statement.parent == block and name not in ("importorskip", "xfail")
            found.add(OFF if is_certain else name)
    return found


def _label(case: Node) -> str:
    """pytest's id for plain values, and their text otherwise."""
    values = [case]
    if case.type in _SEQUENCES:
        values = parts_of(case)
    elif case.type == "call" and _name(case).endswith("param"):
        values = _keywords(case, "id") or _arguments(case)
    labels = []
    for value in values:
        if value.type == "string":
            labels.append("".join(map(text_of, value.children[1:-1])))
        else:
            labels.append(" ".join(text_of(value).replace('"', "'").split()))
    return "-".join(labels)


@frozen
class _Scope:
    """What a module and its classes give to the tests inside them."""

    names: tuple[str, ...] = ()
    groups: tuple[int, ...] = ()
    marks: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    collected: bool = True
    is_due: bool = True


class _Module:
    def __init__(self, root: Node) -> None:
        statements = list(_flat(root))
        self._values = _assigned(statements)
        self._classes = {_field(node, "name"): node for node in statements if node.type == "class_definition"}
        self.shadowed: list[Written] = []

    def tests(self, blocks: list[Node], scope: _Scope) -> Iterator[Written]:
        """`blocks` are a class's and its bases', the most distant first. The last of a name is the one that runs."""
        statements = [node for block in blocks for node in _flat(block)]
        defined = [node for node in statements if node.type in _DEFINITIONS]
        members = {_field(node, "name"): node for node in defined}
        values = _assigned(statements)
        if text_of(values.get("__test__")) in ("False", "0", "None"):
            scope = evolve(scope, collected=False, is_due=False)
        setups = [_body(node) for name, node in members.items() if _SETUPS.fullmatch(name)]
        scope = evolve(scope, marks=scope.marks.union(*map(_skips, [*blocks, *setups])))
        scope = self._decorated(scope, [values["pytestmark"]] if "pytestmark" in values else [])
        for node in defined:
            last = members[_field(node, "name")]
            if node == last:
                yield from self._member(node, scope)
            # One that is overridden, or on another branch of an `if`, is meant to give way.
            elif _whole(node).parent == _whole(last).parent == blocks[-1] and _field(node, "name") not in _bases(last):
                self.shadowed += [each for each in self._member(node, scope) if each.is_due]

    def _member(self, node: Node, around: _Scope) -> Iterator[Written]:
        name, decorators = _field(node, "name"), _decorators(node)
        scope = evolve(self._decorated(around, decorators), names=(*around.names, name))
        if node.type == "function_definition":
            yield self._function(node, scope)
        elif len(around.names) < _DEEPEST:
            lineage = self._lineage(node)
            bases = [base for each in lineage for base in _bases(each) if base not in self._classes]
            is_test = name.startswith("Test") or any("Test" in base or "Case" in base for base in bases)
            is_abstract = _ABSTRACT.search(name) or any("ABC" in base for base in _bases(node))
            scope = evolve(
                scope,
                groups=(*scope.groups, lines_of(_whole(node))[0]),
                collected=scope.collected and is_test,
                # pytest passes over a `CartTests`, though it is plainly meant to run.
                is_due=scope.is_due and (is_test or name.endswith(("Test", "Tests"))) and not is_abstract,
            )
            yield from self.tests(list(map(_body, lineage)), scope)

    def _function(self, node: Node, scope: _Scope) -> Written:
        is_helper = any(_name(each).endswith(("fixture", "abstractmethod", "property")) for each in _decorators(node))
        is_test = scope.names[-1].startswith("test") and not is_helper
        said = [each for each in parts_of(_body(node)) if not _skip(each) and each.children[0].type != "string"]
        return Written(
            names=scope.names,
            line=lines_of(node)[0],
            extent=lines_of(_whole(node)),
            words=words("\n".join(map(text_of, said)), _COMMON),
            groups=scope.groups,
            marks=scope.marks | _skips(_body(node)),
            tags=scope.tags,
            collected=scope.collected and is_test,
            is_due=scope.is_due and is_test,
            cases=self._cases(node),
        )

    def _lineage(self, node: Node) -> list[Node]:
        found = [node]
        for each in found:
            found += [base for base in map(self._classes.get, _bases(each)) if base and base not in found]
        return found[::-1]

    def _resolved(self, node: Node) -> Node:
        return self._values.get(text_of(node), node) if node.type == "identifier" else node

    def _unpacked(self, decorators: Iterable[Node]) -> Iterator[Node]:
        for node in map(self._resolved, decorators):
            yield from map(self._resolved, parts_of(node)) if node.type in _SEQUENCES else [node]

    def _decorated(self, scope: _Scope, decorators: list[Node]) -> _Scope:
        tags = {_name(each).rpartition(".")[2] for each in self._unpacked(decorators) if "mark." in _name(each)}
        # Django's.
        tagged = (each for each in decorators if _name(each).rpartition(".")[2] == "tag")
        tags.update(_label(name) for each in tagged for name in _arguments(each))
        tags -= {*_MARKS, "parametrize", "usefixtures", "filterwarnings"}
        return evolve(scope, marks=scope.marks | self._marks(decorators), tags=scope.tags | tags)

    def _marks(self, decorators: Iterable[Node]) -> set[str]:
        found = set()
        for node in self._unpacked(decorators):
            kind = _name(node).rpartition(".")[2]
            if kind == "skip":
                found.add(OFF)
            elif kind in _MARKS:
                condition = " ".join(word for each in _arguments(node)[:1] for word in words(text_of(each)))
                if condition != ("True" if kind == "skipUnless" else "False"):
                    found.add(f"{kind} {condition}" if condition else FAILING)
            elif kind == "parametrize":
                marked = (case for case in self._listed(node) or () if self._marks(_keywords(case, "marks")))
                found.update(f"[{_label(case)}]" for case in marked)
        return found

    def _listed(self, call: Node) -> list[Node] | None:
        arguments = _arguments(call)
        if len(arguments) < 2 or (cases := self._resolved(arguments[1])).type not in _SEQUENCES:
            return None
        return None if any(each.type == "list_splat" for each in parts_of(cases)) else parts_of(cases)

    def _cases(self, function: Node) -> tuple[str, ...] | None:
        calls = [each for each in _decorators(function) if _name(each).endswith("parametrize")]
        labels = [""] if calls else []
        for cases in map(self._listed, reversed(calls)):
            if cases is None or len(labels) * len(cases) > _MOST_CASES:
                return None
            labels = [f"{first}-{_label(case)}" if first else _label(case) for first in labels for case in cases]
        return tuple(labels)


def _bases(definition: Node) -> list[str]:
    return [_name(each) or text_of(each) for each in parts_of(definition.child_by_field_name("superclasses"))]
