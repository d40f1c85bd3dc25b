"""The outline of a JavaScript or TypeScript file, from its tokens and brackets alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from attrs import evolve

from .outline import FAILING, OFF, Definition, Outline, Written, words

# Whatever may be tried at every place is bounded, or cannot start inside its own failure, so none is quadratic.
_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|(?<!\\)"(?:[^"\\\n]|\\.)*+"|(?<![\w\\])'(?:[^'\\\n]|\\.)*+'|[\w$]+|=>|\S"""
)
_LONGEST_HEADING, _LONGEST_REGEX = 500, 1000
_REGEX = re.compile(r"/(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_BEFORE_REGEX = frozenset([*"(,=:[!&|?;{", "=>", "return"])
_IN_TEMPLATE = re.compile(r"\\[\s\S]|`|\$\{|[{}]")
_CALLER = re.compile(r"([xf]?)(it|test|describe|suite)")
_PLACEHOLDER = re.compile(r"\$\{[^}]{0,2000}+\}|%[psdifjoO#$]|\$[\w.#]+")
_DEFINITION = re.compile(
    r"(?:export |default |async |abstract )*(?:function[ *]+|class |enum |const |let |var |(?:module\.)?exports\.)"
    r"([\w$]+)"
)
_MEMBER = re.compile(
    r"\s+(?:(?:static|async|get|set|public|private|protected) )*(?!(?:if|for|while|switch|catch|function)\b)"
    r"([\w$]+)(?:\(.*\)(?::.*)? \{.*|\s*[:=] (?:async )?(?:function\b|\(.*\) =>|\w+ =>).*)"
)
_IMPORT = re.compile(
    r"""\bimport\s([^;'"]{1,4000}?)\sfrom\s*+['"]([^'"\n]++)['"]"""
    r"""|\b(?:const|let|var)\s([^;='"]{1,4000}+)=\s*+require\(['"]([^'"\n]++)['"]"""
)


def outline(text: str) -> Outline | None:
    """`None` if its brackets do not pair, since it is then broken or misread."""
    try:
        tests = list(_File(text).tests())
    except (IndexError, KeyError, RecursionError):
        return None
    if any("only" in test.marks for test in tests):
        tests = [
            evolve(test, marks=test.marks - {"only"} if "only" in test.marks else test.marks | {"unfocused"})
            for test in tests
        ]
    imports: dict[str, str] = {}
    for found in _IMPORT.finditer(text):
        module = (found[2] or found[4]).rpartition("/")[2].partition(".")[0]
        imports |= dict.fromkeys(words(found[1] or found[3]), "" if module == "index" else module)
    return Outline(tuple(tests), tuple(_definitions(text.split("\n"))), imports)


def _definitions(lines: list[str]) -> Iterator[Definition]:
    """Their extents go by indentation."""
    owner = None
    for number, line in enumerate(lines, 1):
        if top := _DEFINITION.match(line):
            owner = top[1]
        if found := top or _MEMBER.match(line[:_LONGEST_HEADING]):
            indent, last = len(line) - len(line.lstrip()), number
            while last < len(lines) and not lines[last][: indent + 1].strip(" \t\r})]"):
                last += 1
                if lines[last - 1][: indent + 1].strip() and lines[last - 1].rstrip()[-1] not in "{(":
                    break
            yield Definition(found[1], None if top else owner, number, last)


def _template_end(text: str, start: int) -> int:
    nesting = ["`"]
    for found in _IN_TEMPLATE.finditer(text, start + 1):
        mark, quoted = found[0], nesting[-1] == "`"
        if mark == ("`" if quoted else "}"):
            nesting.pop()
        elif mark in ("`", "${") or (mark == "{" and not quoted):
            nesting.append(mark)
        if not nesting:
            return found.end()
    raise IndexError(start)


class _File:
    def __init__(self, text: str) -> None:
        self._text = text
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._tokens: list[str] = []
        self._starts: list[int] = []
        self._closers: dict[int, int] = {}
        opened, position = [], 0
        while found := _TOKEN.search(text, position):
            start, position = found.span()
            if found[0].startswith(("//", "/*")):
                continue
            if found[0] == "`":
                position = _template_end(text, start)
            elif found[0] == "/" and self._token(-1) in _BEFORE_REGEX:
                regex = _REGEX.match(text, start, start + _LONGEST_REGEX)
                position = regex.end() if regex else position
            elif found[0] in ("(", "[", "{"):
                opened.append(len(self._tokens))
            elif found[0] in (")", "]", "}"):
                self._closers[opened.pop()] = len(self._tokens)
            self._tokens.append(text[start:position])
            self._starts.append(start)
        if opened:
            raise IndexError(opened[0])

    def tests(self) -> Iterator[Written]:
        return self._within(0, len(self._tokens), (), frozenset())

    def _token(self, at: int) -> str:
        return self._tokens[at] if self._tokens and at < len(self._tokens) else ""

    def _source(self, first: int, end: int) -> str:
        return self._text[self._starts[first] : self._starts[end]].strip()

    def _items(self, opener: int) -> list[tuple[int, int]]:
        """(first, end) of what the commas inside a pair of brackets separate."""
        items, first, at = [], opener + 1, opener + 1
        while at < self._closers[opener]:
            if self._tokens[at] == ",":
                items.append((first, at))
                first = at + 1
            at = self._closers.get(at, at) + 1
        return [*items, (first, at)] if first < at else items

    def _cases(self, at: int) -> tuple[str, ...] | None:
        if self._tokens[at].startswith("`"):
            return tuple(" ".join(row.split()) for row in self._tokens[at].split("\n") if "${" in row)
        if self._token(at + 1) != "[" or self._closers[at + 1] + 1 != self._closers[at]:
            return None
        rows = tuple(" ".join(self._source(*item).split()) for item in self._items(at + 1))
        return None if any(row.startswith("...") for row in rows) else rows

    def _modifiers(self, at: int) -> tuple[int, set[str], tuple[str, ...] | None]:
        """Reads a chain such as `.skip.each([...])`, and returns where the call's own arguments open."""
        marks: set[str] = set()
        cases: tuple[str, ...] | None = ()
        while self._token(at) == ".":
            name, at = self._token(at + 1), at + 2
            if name in ("each", "for"):
                cases = self._cases(at) if self._token(at)[:1] in ("(", "`") else None
                at = self._closers.get(at, at) + 1
            elif name in ("skipIf", "runIf") and self._token(at) == "(":
                marks.add(f"{name} {self._source(at + 1, self._closers[at])}")
                at = self._closers[at] + 1
            elif name not in ("skip", "todo", "only", "failing", "fails", "concurrent", "sequential", "shuffle"):
                return len(self._tokens), marks, cases
            else:
                marks |= _marks(name)
        return at, marks, cases

    def _within(self, at: int, end: int, titles: tuple[str, ...], around: frozenset[str]) -> Iterator[Written]:
        while at < end:
            start, at = at, at + 1
            caller = _CALLER.fullmatch(self._tokens[start])
            if not caller or (start and self._tokens[start - 1] in (".", "function")):
                continue
            opener, marks, cases = self._modifiers(at)
            if self._token(opener) != "(" or not (arguments := self._items(opener)):
                continue
            at = self._closers[opener]
            marks |= around | _marks({"x": "skip", "f": "only", "": ""}[caller[1]])
            if len(arguments) > 2 and self._tokens[arguments[1][0]] == "{":
                for option in re.findall(r"\b(\w++): true", self._source(*arguments.pop(1))):
                    marks |= _marks(option)
            names = (*titles, self._title(*arguments[0]))
            if caller[2] in ("describe", "suite"):
                yield from self._within(arguments[0][1], at, names, frozenset(marks))
                continue
            body = self._source(*arguments[1]) if len(arguments) > 1 else ""
            if re.search(r"(?<![\w.])(?:(?:ctx|context|t|this)\.)?skip\(", body):
                marks.add("skip")
            title = " ".join(names)
            parts = _PLACEHOLDER.split(title)
            pattern = re.compile("(.*?)".join(map(re.escape, parts)), re.DOTALL) if 1 < len(parts) < 8 else None
            line = bisect_right(self._breaks, self._starts[start]) + 1
            yield Written(names, line, words(body), frozenset(marks), True, cases, pattern)

    def _title(self, first: int, end: int) -> str:
        token = self._tokens[first]
        if end == first + 1 and token[0] in "'\"`":
            return re.sub(r"\\(['\"`\\])", r"\1", token[1:-1])
        return f"${{{self._source(first, end).replace('}', '')}}}"


def _marks(modifier: str) -> set[str]:
    mark = {"skip": OFF, "todo": OFF, "only": "only", "failing": FAILING, "fails": FAILING}.get(modifier)
    return {mark} if mark else set()
