"""The tests and definitions of a Java file, for JUnit 3 to 6 and TestNG."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

import tree_sitter_java
from attrs import frozen
from tree_sitter import Language, Node, Parser

from covledger.api import Source
from covledger_verify_api import OFF, Definition, Listing, Reader, Written, lines_of, parts_of, text_of, words

_CLASSES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_METHODS = ("method_declaration", "constructor_declaration", "compact_constructor_declaration")
_WITH_CASES = frozenset(["ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property"])
_CONDITION = re.compile(r"(?:Enabled|Disabled)\w+")
_ASSUMES = re.compile(r"\b(?:assum(?:e[A-Z]\w*|ingThat)|abort)\((?:false\))?")
_COMMON = frozenset(["assertEquals", "assertTrue", "assertFalse", "assertThat", "isEqualTo", "new", "var", "final"])


@frozen
class _Scope:
    names: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()
    marks: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    is_due: bool = True
    is_found: bool = True
    """An inner class needs @Nested."""
    has_cases: bool = False
    goes_by_name: bool = False
    """As in JUnit 3."""


class JavaReader(Reader):
    def read(self, source: Source) -> Listing | None:
        root = source.tree()
        return None if root.has_error else list_tests(root, PurePosixPath(source.path).stem)

    def collects(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)(?:src/test/java/.*|Test\w*|\w+(?:Tests?|TestCase))\.java$", path))


@cache
def _language() -> Language:
    return Language(tree_sitter_java.language())


def parse(text: str) -> Node:
    return Parser(_language()).parse(text.encode(errors="replace")).root_node


def list_tests(root: Node, stem: str) -> Listing:
    """The class that has the file's name is no part of a test's names."""
    found = [each for node in root.named_children if node.type in _CLASSES for each in _in_class(node, None, stem)]
    imported = (
        text_of(each).rstrip("; ").split(".") for each in root.named_children if each.type == "import_declaration"
    )
    return Listing(
        tuple(each for each in found if isinstance(each, Written)),
        tuple(each for each in found if isinstance(each, Definition)),
        # The classes of its own package need no import.
        {
            ".": "",
            **{parts[-1]: parts[-1] if parts[-1][:1].isupper() else parts[-2] for parts in imported if parts[1:]},
        },
    )


def _in_class(node: Node, outer: _Scope | None, stem: str) -> Iterator[Written | Definition]:
    name, annotations, modifiers = _name(node), _annotations(node), _modifiers(node)
    around, body = outer or _Scope(), node.child_by_field_name("body")
    is_abstract = "abstract" in modifiers or node.type == "interface_declaration"
    scope = _Scope(
        names=around.names if outer is None and name == stem else (*around.names, name),
        lines=(*around.lines, lines_of(node)[0]),
        marks=around.marks | _marks(annotations),
        tags=around.tags | _tags(annotations),
        # Whether a static class runs depends on the build, and it is often the input of another test.
        is_due=around.is_due and not is_abstract and not (outer and "static" in modifiers) and not stem.endswith("IT"),
        is_found=around.is_found and (outer is None or "Nested" in annotations or "static" in modifiers),
        has_cases=around.has_cases or not annotations.keys().isdisjoint(("RunWith", "ParameterizedClass")),
        goes_by_name=text_of(node.child_by_field_name("superclass")).endswith("TestCase"),
    )
    yield Definition(name, None, lines_of(node)[0], lines_of(node)[-1])
    members = (part for e in parts_of(body) for part in (parts_of(e) if e.type == "enum_body_declarations" else [e]))
    for member in members:
        if member.type in _CLASSES:
            yield from _in_class(member, scope, stem)
        elif member.type in _METHODS:
            yield _test(member, scope, text_of(body)) or Definition(
                _name(member), name, lines_of(member)[0], lines_of(member)[-1]
            )


def _test(method: Node, scope: _Scope, class_text: str) -> Written | None:
    name, annotations, modifiers = _name(method), _annotations(method), _modifiers(method)
    body, has_cases = text_of(method.child_by_field_name("body")), not _WITH_CASES.isdisjoint(annotations)
    is_plain = text_of(method.child_by_field_name("type")) == "void" and "static" not in modifiers
    takes_nothing = not parts_of(method.child_by_field_name("parameters"))
    is_named_so = is_plain and takes_nothing and name.startswith("test")
    is_marked = "Test" in annotations or has_cases or (scope.goes_by_name and is_named_so and "public" in modifiers)
    # Nothing calls it, so its @Test was forgotten.
    is_forgotten = (
        is_plain
        and takes_nothing
        and not annotations
        and modifiers.isdisjoint(("protected", "private"))
        and "@Test" in class_text
        and re.search(r"\bassert[A-Z]", body)
        and len(re.findall(rf"\b{re.escape(name)}\b", class_text)) == 1
    )
    if not (is_marked or is_forgotten):
        return None
    assumed = (OFF if each == "assumeTrue(false)" else each for each in _ASSUMES.findall(body))
    return Written(
        names=(*scope.names, name),
        line=lines_of(method.child_by_field_name("name") or method)[0],
        extent=lines_of(method),
        words=words(body, _COMMON),
        groups=scope.lines,
        marks=scope.marks.union(_marks(annotations), assumed),
        tags=scope.tags | _tags(annotations),
        collected=is_marked and scope.is_found and modifiers.isdisjoint(("private", "static")),
        is_due=scope.is_due,
        cases=None if has_cases or scope.has_cases else (),
    )


def _name(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))


def _prefixes(node: Node) -> list[Node]:
    return [part for each in node.children if each.type == "modifiers" for part in each.children]


def _modifiers(node: Node) -> frozenset[str]:
    return frozenset(each.type for each in _prefixes(node))


def _annotations(node: Node) -> dict[str, str]:
    """The arguments of each, by its simple name."""
    found = dict[str, str]()
    for each in (each for each in _prefixes(node) if each.type.endswith("annotation")):
        name = _name(each).rpartition(".")[2]
        found[name] = found.get(name, "") + text_of(each.child_by_field_name("arguments"))
    return found


def _marks(annotations: dict[str, str]) -> frozenset[str]:
    marks = {
        " ".join([name, *words(arguments)]) for name, arguments in annotations.items() if _CONDITION.fullmatch(name)
    }
    if (
        "Disabled" in annotations
        or "Ignore" in annotations
        or re.search(r"enabled\s*=\s*false", annotations.get("Test", ""))
    ):
        marks.add(OFF)
    return frozenset(marks)


def _tags(annotations: dict[str, str]) -> frozenset[str]:
    return frozenset(word for name in ("Tag", "Tags", "Category") for word in words(annotations.get(name, "")))
