"""Templates, and their filters. Whatever is not `Markup` is escaped, so a user's text stays text."""

import functools
import hashlib
import re
from collections.abc import Sequence
from datetime import datetime

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType

from covledger.api import age, percent, plural, printable, rate, span

from . import _charts, _layout
from ._calls import Json
from ._places import for_people, linked

_CLASSES = {
    Comment.Preproc: "k",
    Comment: "c",
    String: "s",
    Number: "n",
    Keyword.Constant: "n",
    Keyword: "k",
    Operator.Word: "k",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Builtin: "n",
}
_MOST_COLOURED, _LONGEST_COLOURED = 200_000, 2000


@functools.cache
def _class_of(token: _TokenType) -> str:
    return next((name for kind, name in _CLASSES.items() if token[: len(kind)] == kind), "")


@functools.lru_cache(64)
def _lexer(suffix: str) -> Lexer | None:
    found = find_lexer_class_for_filename(f"file.{suffix}")
    return found() if found else None


@functools.lru_cache(256)
def _coloured(text: str, suffix: str) -> list[Markup]:
    plain = text.split("\n")
    # A lexer's time can grow with the square of a line's length.
    quick = len(text) < _MOST_COLOURED and max(map(len, plain)) < _LONGEST_COLOURED
    lexer, lines = _lexer(suffix) if quick else None, [""]
    for _, token, value in lexer.get_tokens_unprocessed(text) if lexer else ():
        name = _class_of(token)
        for at, piece in enumerate(value.split("\n")):
            lines += [""] * bool(at)
            safe = str(escape(piece))
            lines[-1] += f'<span class="{name}">{safe}</span>' if name and piece.strip() else safe
    return [Markup(line) for line in lines] if len(lines) == len(plain) else [escape(line) for line in plain]


def _highlight(lines: Sequence[str], path: str) -> list[Markup]:
    return _coloured("".join(f"{printable(line)}\n" for line in lines), path.rpartition(".")[2].lower())


def _grade(share: float | None) -> str:
    return "none" if share is None else "high" if share >= 0.8 else "medium" if share >= 0.5 else "low"


@jinja2.pass_context
def _linked(context: Context, text: str) -> Markup:
    return linked(context.get("visit"), text)


@jinja2.pass_context
def _prose(context: Context, text: str) -> Markup:
    """Our messages put commands between backquotes."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(linked(context.get("visit"), for_people(text)))))


def _count(number: int) -> str:
    """Short enough for a gutter."""
    scale, unit = next((u for u in ((10**9, "G"), (10**6, "M"), (1000, "k")) if number >= u[0] * 10), (1, ""))
    return f"{number // scale}{unit}" if number < 10**13 else "many"


def _counts_hits(snapshot: Json, path: str) -> bool:
    """Some formats say only whether a line ran, and their 1 must not pass for a count."""
    formats = snapshot["format"] if snapshot else ""
    return "traced" not in formats and not ("coveragepy" in formats and path.endswith(".py"))


def _size(count: int) -> str:
    scale, unit = next((u for u in ((10**9, "GB"), (10**6, "MB"), (1000, "kB")) if abs(count) >= u[0]), (1, ""))
    return f"{count / scale:.1f} {unit}" if unit else plural(count, "byte")


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    return (
        f"{milliseconds / 1000:.1f} s"
        if milliseconds < 60_000
        else "{} min {} s".format(*divmod(milliseconds // 1000, 60))
    )


def _visible(value: object) -> object:
    """A control character or a change of direction is shown, not obeyed."""
    return printable(value) if type(value) is str else "" if value is None else value


@functools.cache
def templates() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    found.filters |= {
        "percent": percent,
        "plural": lambda count, *nouns: plural(count, *nouns).replace(str(count), f"{count:,}", 1),
        "thousands": "{:,}".format,
        "grade": _grade,
        "highlight": _highlight,
        "prose": _prose,
        "linked": _linked,
        "for_people": for_people,
        "key": lambda text: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10],
        "count": _count,
        "counts_hits": _counts_hits,
        "size": _size,
        "duration": _duration,
        "ago": lambda moment: age(datetime.fromisoformat(moment))[0],
        "words": lambda name: name.replace("_", " "),
    }
    found.globals |= {"rate": rate, "span": span, "charts": _charts, "layout": _layout}
    return found


def warm() -> None:
    """What the first page would otherwise do after its data has come, rather than while it waits for git."""
    for name in ("base", "parts", "code", "findings", "change"):
        templates().get_template(f"{name}.html")
    _lexer("py")


def render(template: str, **values: object) -> str:
    return templates().get_template(f"{template}.html").render(values)
