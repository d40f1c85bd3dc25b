"""Reading statements from brackets and operators, for a language that has no grammar here."""

import re
import time
from collections.abc import Iterator

from .statements import Statement, Statements

_SPACES = re.compile(r"[^\S\n]{41,}")
_STRUCTURE = re.compile(r"(?:[\s{}()\[\];,:]|\b(?:else|try|finally|do|default|begin|end|ensure)\b)*")
_ENDS_OPEN = re.compile(r"(?:[,=*/%&|.?<\\]|(?<!\+)\+|(?<!-)-|[=-]>)$")
_STARTS_OPEN = re.compile(r"[.?:&|*/%=,<>]|\+(?!\+)|-(?!-)")
_BEFORE_LITERAL = re.compile(r"(?:[=(,:\[\]?&|]|\breturn)\s*$")


def read_punctuation(path: str, lines: list[str]) -> Statements | None:
    """`None` for a language or a text that cannot be read."""
    text = "\n".join(lines).replace("\r", " ") + "\n"
    if (code := _code_lines(path, text)) is None:
        return None
    found, by_first = Statements(is_exact=False), dict[int, Statement]()
    for line, first in _by_punctuation(*code):
        statement = by_first.setdefault(first, Statement(first, line))
        statement.lines.append(line)
        statement.last, found.at[line] = line, [statement]
    found.all = list(by_first.values())
    return found


def _code_lines(path: str, text: str) -> tuple[list[str], set[int]] | None:
    """Each line without comments and with strings blanked to `s`, and the lines that begin inside a string."""
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String, is_token_subtype

    if (lexer := find_lexer_class_for_filename(path)) is None:
        return None
    # Some lexers take seconds over one long run of white space, so they are shown none.
    lines = _SPACES.sub(" " * 40, text).split("\n")
    shown = [number for number, line in enumerate(lines, 1) if number == 1 or (lines[number - 2] + line).strip()]
    tokens = lexer(stripnl=False).get_tokens_unprocessed("".join(f"{lines[number - 1]}\n" for number in shown))
    code, in_string, numbers, number = [list[str]() for _ in lines], set(), iter(shown[1:]), 1
    # Several times what code takes. On some repetitive text, a lexer would take minutes.
    deadline = time.thread_time() + 1 + len(text) / 100_000
    for count, (_, kind, value) in enumerate(tokens):
        if count % 16 == 0 and time.thread_time() > deadline:
            return None
        is_string = is_token_subtype(kind, String)
        is_prose = is_token_subtype(kind, Comment) or is_token_subtype(kind, String.Doc)
        for index, part in enumerate(value.split("\n")):
            if index:
                number = next(numbers, number)
                in_string |= {number} if is_string else set()
            if part and not is_prose:
                code[number - 1].append("s" if is_string else part)
    return ["".join(parts).strip() for parts in code], in_string


def _by_punctuation(code: list[str], in_string: set[int]) -> Iterator[tuple[int, int]]:
    # Each open bracket: whether it holds statements, and the first line of the statement that opened it.
    opened: list[tuple[bool, int]] = []
    first, before = 0, ";"
    for number, line in enumerate(code, 1):
        if not line:
            continue
        closes_block = line[0] == "}" and bool(opened) and opened[-1][0]
        around = opened[:-1] if closes_block else opened
        in_brackets = bool(around) and not around[-1][0]
        joined = not closes_block and before[-1] not in ";{" and (_ENDS_OPEN.search(before) or _STARTS_OPEN.match(line))
        if closes_block and in_brackets:
            first = opened[-1][1]
        elif not (in_brackets or joined or number in in_string):
            first = number
        if not _STRUCTURE.fullmatch(line):
            yield number, first
        for bracket in re.finditer(r"[(\[{]|[)\]}]", line):
            if bracket[0] in "([{":
                lead = line[max(bracket.start() - 20, 0) : bracket.start()] or before[-20:]
                opened.append((bracket[0] == "{" and not _BEFORE_LITERAL.search(lead), first))
            elif opened:
                opened.pop()
        before = line
