"""Reading statements from a tree-sitter grammar, as the language's plugin classifies its nodes."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache, partial

import tree_sitter
from tree_sitter import Node

from .language import Language, NodeKind
from .statements import Statement, Statements

_PUNCTUATION = frozenset("(){}[];,:")
_KEYWORDS = frozenset(["else", "try", "finally", "do", "default", "loop", "unsafe"])
_BRACKETS, _CLOSERS = frozenset("(){}"), frozenset(")}]>")
_BEFORE_TYPE = frozenset([":", "->", "?"])
# A block, a function or a comment.
_SIGNS_OF_MORE = re.compile(rb"[{#|]|[=-]>|/[*/]|^else")
_QUOTED = re.compile(rb"(?s)(\w{0,3})(\"{3}|'{3}|\"|')(.*)\2")
_ESCAPED_QUOTE = re.compile(rb"(?s)\\(?:(['\"])|.)")


@cache
def _grammar(load: Callable[[], object]) -> tree_sitter.Language:
    return tree_sitter.Language(load())


def parse(language: Language, text: str) -> Node:
    assert language.grammar is not None
    return _tree(language.grammar, text).root_node


# One answer reads a source several times, and a tree takes fifty times the memory of its text.
@lru_cache(8)
def _tree(load: Callable[[], object], text: str) -> tree_sitter.Tree:
    return tree_sitter.Parser(_grammar(load)).parse(text.encode(errors="replace"))


def read_tree(language: Language, text: str) -> Statements:
    assert language.classify is not None
    return _Reader(language.classify).read(parse(language, text))


def _lines(node: Node) -> range:
    row, column = node.end_point
    first = node.start_point[0] + 1
    return range(first, max(row + bool(column), first) + 1)


def _is_comment(node: Node) -> bool:
    return node.is_extra and not node.is_error


def _unquoted(literal: bytes) -> tuple[bytes, bytes]:
    """Its prefix and its content, whichever quotes it has."""
    if (found := _QUOTED.fullmatch(literal)) is None:
        return b"", literal
    prefix, content = found[1].lower(), found[3]
    return prefix, content if b"r" in prefix else _ESCAPED_QUOTE.sub(lambda each: each[1] or each[0], content)


def _shown(markup: bytes) -> list[bytes]:
    """Its words, and the space at either end unless a line breaks there."""
    lines = re.split(rb"\s*\n\s*", markup)
    return re.findall(rb"^\s|\S+|\s$", b" ".join(filter(None, lines)))


class _Reader:
    def __init__(self, classify: Callable[[Node, Node], NodeKind | None]) -> None:
        self._classify, self._found = classify, Statements(is_exact=True)
        self._starts: set[int] = set()
        """The ids of the statements' nodes."""

    def read(self, root: Node) -> Statements:
        # Not by recursion, since a chain of calls or of `else if` nests deeply.
        left = [self._visit(root, None, None, is_block=True)]
        while left:
            if deeper := next(left[-1], None):
                left.append(self._visit(*deeper[:3], is_block=deeper[3]))
            else:
                left.pop()
        return self._found

    def _visit(
        self, node: Node, around: Statement | None, owner: Statement | None, *, is_block: bool
    ) -> Iterator[tuple[Node, Statement | None, Statement | None, bool]]:
        """Gives the children's tokens to `owner`, and yields those that must be looked into."""
        for child in node.children:
            if _is_comment(child):
                self._note_comment(child)
                continue
            if not child.is_named:
                if owner and not is_block:
                    self._claim(owner, child)
                continue
            kind = self._classify(child, node)
            if kind in ("block", "container"):
                yield child, around, None, kind == "block"
            elif kind in ("function", "import", "conditional"):
                statement = self._add(child, node, around)
                statement.kind = kind
                yield child, statement, statement, False
            elif kind != "inert":
                is_statement = is_block or kind == "statement" or (child.is_error and not owner)
                own = self._add(child, node, around) if is_statement else owner
                if kind != "text" and self._may_hold_statements(child):
                    yield child, own if is_statement else around, own, False
                elif own:
                    self._claim(own, child)

    def _note_comment(self, node: Node) -> None:
        for line, text in enumerate((node.text or b"").decode().split("\n"), node.start_point[0] + 1):
            self._found.comments[line] = self._found.comments.get(line, "") + text

    def _may_hold_statements(self, node: Node) -> bool:
        """Most nodes are on one line, and need not be walked."""
        if not node.child_count:
            return False
        if node.start_point[0] != node.end_point[0]:
            return True
        has_body = node.child_by_field_name("body") or node.child_by_field_name("consequence")
        return bool(has_body or _SIGNS_OF_MORE.search(node.text or b""))

    def _add(self, node: Node, holder: Node, parent: Statement | None) -> Statement:
        lines = _lines(node)
        statement = Statement(lines[0], lines[-1], parent=parent, block=holder.id, code=partial(self._code, node))
        self._starts.add(node.id)
        self._found.all.append(statement)
        if parent:
            if before := parent.inner[-1:]:
                statement.branch = before[0].branch + (before[0].block != statement.block)
            parent.inner.append(statement)
            statement.depth = parent.depth + 1
        return statement

    def _claim(self, owner: Statement, node: Node) -> None:
        token = None if node.is_named else node.type
        for line in _lines(node) if token != "\n" else ():
            if owner.lines[-1:] != [line]:
                owner.lines.append(line)
            if token in _KEYWORDS:
                self._found.keywords[line] = owner
            elif token not in _PUNCTUATION and owner not in (there := self._found.at.setdefault(line, [])):
                there.append(owner)

    def _code(self, top: Node) -> Hashable:
        """Its tokens and their nesting, without what a formatter may add or a compiler drops."""
        parts = list[object]()
        left: list[tuple[Node, NodeKind | None] | None] = [(top, None)]
        while left:
            if (entry := left.pop()) is None:
                parts.append(None)
                continue
            node, kind = entry
            if kind == "text":
                parts.append(_unquoted(node.text or b""))
            elif kind == "markup":
                parts += _shown(node.text or b"")
            elif not node.child_count:
                parts.append(node.text)
            elif kind == "cast":
                left += self._meant(node)[:1] if node.children[0].is_named else self._meant(node)[::-1]
            else:
                if kind != "wrapper":
                    parts.append(kind if kind == "tuple" else node.type)
                    left.append(None)
                left += self._meant(node)[::-1]
        return tuple(parts)

    def _meant(self, node: Node) -> list[tuple[Node, NodeKind | None]]:
        found = list[tuple[Node, NodeKind | None]]()
        children = [each for each in node.children if not _is_comment(each)]
        # There a last comma makes a tuple of the index.
        closers = () if node.type == "subscript" else _CLOSERS
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child.is_named:
                kind = self._classify(child, node)
                if kind == "inert" and found and found[-1][0].type in _BEFORE_TYPE:
                    found.pop()
                elif kind not in ("inert", "block") and child.id not in self._starts:
                    found.append((child, kind))
            elif child.type not in _BRACKETS:
                is_last = following is None or (child.type == "," and following.type in closers)
                if not (child.type in (",", ";") and is_last):
                    found.append((child, None))
        return found
