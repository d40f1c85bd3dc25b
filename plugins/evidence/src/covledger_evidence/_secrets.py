"""Where the secret values in a text are. The code around one is no secret, and stays.

Repeats are bounded, or start at a token's edge, so that no text takes quadratic time.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator

Span = tuple[int, int]

# Many times quicker than the rules, and most text has none of it.
_HINT = re.compile(
    r"private key|sk-|gh._|github_pat|glpat|xox|xapp|aiza|bearer |basic |://|pass|secret|token|key|credential|salt|auth"
    r"|pw|pin|log ?in|sign|jwt|crypt|hmac|btoa|curl|mysql|@tcp|@unix"
)
_LONG_WORD = re.compile(r"(?<![\w+/-])[\w+/-]{20,}")
_SHAPES = (
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,9}-{0,5}(?:\\[nr]|[\s\"'+,])*+"
    r"((?:[A-Za-z0-9+/]{8}|Proc-Type)(?s:.*?)(?=\s?-----END|[\"']?\Z))",
    r"(?<![A-Za-z0-9])((?:sk-(?:ant|proj)-|github_pat_|gh[opsur]_|glpat-|xox[abprs]-|xapp-|AIza|pypi-AgE)[\w-]{8,})",
    r"(?<![A-Za-z0-9])((?:[sr]k_live_|sk-|npm_|hf_)(?=[\w-]{0,99}\d)[A-Za-z0-9]{20,}|A[KS]IA[A-Z0-9]{16,})",
    r"\b(eyJ[\w-]{10,2000}\.eyJ[\w.=-]*)",
    r"://[^\s/:@]{0,256}:(?![{%$<])([^\s/]{1,256})@",
    r"(?i:authorization)[\"'\]]{0,2} ?[:=] ?[\"']?(?i:bearer|basic|token) ([\w.~+/=-]{3,})",
    r"\w:(?![{%$<])([^\s:\"'`]{1,256})@(?:tcp|unix)\(",
    r"(?i)(?<![a-z])pin(?:_?code)?[\"'\]]{0,2} ?(?:[=!:]=?=?) ?[\"']?(\d{4,8})\b",
    r"(?:WITH|ENCRYPTED) PASSWORD \\?'(?![{%$<:?])([^'\\]{4,256})|IDENTIFIED BY \\?'(?![{%$<:?])([^'\\]{4,256})",
)
_SCHEME = re.compile(r"\b(?i:bearer|basic) ([\w.~+/=-]{8,})")

_SURE_WORD = (
    r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd?|pass)|secret|(?:api|secret|private|access|signing|encryption)[_-]?key"
    r"|(?:access|api|auth|refresh|bearer|session|secret)[_-]?token"
)
_SURE = re.compile(rf"(?i)(?:{_SURE_WORD})s?\d?$")
_NAME = re.compile(rf"(?i)(?<![\w-])[\w-]{{0,60}}?(?:{_SURE_WORD}|token|key|credential|salt|auth)s?\d?(?!\w)")
# What may stand between a name and its operator: an array's size, the end of a key, `.strip()`, and a type.
_OPERATOR = re.compile(
    r"""(?:\[\w{0,20})?(?:["']\)|["'\]]{0,2})(?:\.(?i:strip|trim|lower|encode|decode|toString)\(\)){0,3}"""
    r"""(?:\s{0,9}:\s{0,9}[&\w.\[\]| ]{1,40}?(?==)| string)?"""
    r"""\s{0,40}(?:(?P<compares>[=!]==?|in\b|\.equals)|(?P<gives>:=|=>|[=:])|[,(])\s{0,40}"""
)
_LITERAL = (
    r"""[bBrRuUfF]{0,2}(?P<quote>"{3}|'{3}|["'`])(?P<value>(?:\\.|(?!(?P=quote))[^\\]){0,4096}+)(?:(?P=quote)|\Z)"""
)
_PIECE = re.compile(rf"(?s){_LITERAL}|[\w.]++|[=!]==?|\S")
_REVERSED = re.compile(rf"""(?i)["']([^"'\n]{{4,200}})["'](?: ?[=!]==? ?|\.equals\()[\w.]{{0,60}}?(?:{_SURE_WORD})\b""")
_BARE = re.compile(r"""[^\s&;,"'`()\[\]{}<>\\]{6,256}+(?![(\[{])""")
_QUOTED_WORD = re.compile(r"""["'`]([\w+/=-]{24,})(?:\\n)?(?=["'`]|\Z)""")
_PLACEHOLDER = re.compile(r"\$?\{.*\}|%\(?\w*\)?s|\$\w+|<.*>|\W*|\[redacted\]")
_WRAPPER = re.compile(r"(?:.*\.)?(?:\w*Secret(?:Str|Bytes|String)?|bytes?|str|String|from)")
_OF_SIGNING_IN = re.compile(
    rf"(?i){_SURE_WORD}|token|credential|\bkeys?\b|basic_?auth|authoriz|authenticat|log ?in|\bsign\b|jwt|crypt|hmac"
    r"|\bbtoa\b|\bcurl\b|\bmysql\b"
)
_WORD = re.compile(r"(?<![\w$%#\\-])(?:-p(?=\w))?([A-Za-z0-9][\w!#$%&*+^~-]{7,255}+)(?![(@]|\.\w)")
# Or a note without its marker, such as "WHY: ...".
_COMMENT = re.compile(r"(?:^|\s)(?:#\s|//|/\*)|^[A-Z]{3,}: ")
# The numbers that the names of algorithms, encodings and standards have.
_TECHNICAL = re.compile(
    r"(?i)(?:rfc|pep|iso|cve|ghsa|py|python|pkcs|draft)[-_]?\d[\d-]*"
    r"|(?<!\d)(?:[1-58]|1[056]|20|32|58|64|85|86|128|192|224|256|384|448|509|512|521|1024|1305|2048|4096|25519)(?!\d)"
)
_SENTENCE = re.compile(r"[A-Z][a-z]+ (?=.*\b(?:is|are|not|must|cannot|required|invalid|too|your)\b)[A-Za-z' ,]+[.!]?")
_MOST_PIECES, _SHORTEST = 40, 4


def find_secrets(text: str, *, code: bool) -> list[Span]:
    """In any order, and they may overlap. In `code`, a bare word after `password=` is a variable."""
    spans: list[Span] = []
    if any(re.search(r"\d", word) for word in _LONG_WORD.findall(text)):
        spans += _of_shapes(text, (*_own_shapes(), *_vendors_shapes()))
        spans += (found.span(1) for found in _QUOTED_WORD.finditer(text) if _is_random(found[1]))
    if _HINT.search(text.lower()):
        spans += _of_shapes(text, _own_shapes())
        spans += (found.span(1) for found in _SCHEME.finditer(text) if _is_no_word(found[1]))
        spans += (found.span(1) for found in _REVERSED.finditer(text))
        spans += (span for name in _NAME.finditer(text) for span in _given_to(name, code))
        spans += _beside_a_hint(text, code)
    return spans


@functools.cache
def _own_shapes() -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, _SHAPES))


@functools.cache
def _vendors_shapes() -> tuple[re.Pattern[str], ...]:
    """The scanner's rules for services' tokens. Only they are used: its detectors can also call the services."""
    from detect_secrets.plugins import (
        aws,
        azure_storage_key,
        discord,
        mailchimp,
        npm,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        twilio,
    )

    detectors = (
        aws.AWSKeyDetector(),
        azure_storage_key.AzureStorageKeyDetector(),
        discord.DiscordBotTokenDetector(),
        mailchimp.MailchimpDetector(),
        npm.NpmDetector(),
        sendgrid.SendGridDetector(),
        slack.SlackDetector(),
        square_oauth.SquareOAuthDetector(),
        stripe.StripeDetector(),
        twilio.TwilioKeyDetector(),
    )
    return tuple(pattern for each in detectors for pattern in each.denylist)


def _of_shapes(text: str, patterns: tuple[re.Pattern[str], ...]) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for pattern in patterns for found in pattern.finditer(text))


def _given_to(name: re.Match[str], code: bool) -> Iterator[Span]:
    """What a name such as `password` is given or compared with."""
    if not (operator := _OPERATOR.match(text := name.string, name.end())):
        return
    is_direct = bool(operator["gives"] or operator["compares"])
    is_sure = is_direct and bool(_SURE.search(name[0]))
    # In `"a password: ", x` the next quote ends a string, and begins none.
    if not (is_quoted := _is_inside_quotes(text, operator.end())):
        for literal in _literals(text, operator.end(), operator["gives"]):
            if _is_value(name[0], literal["value"]) if is_sure else _is_like_a_key(literal["value"]):
                yield literal.span("value")
    elif is_direct:
        inner = _PIECE.match(text, operator.end() + text.startswith("\\", operator.end()))
        if inner and inner["quote"] and _is_like_a_key(inner["value"].partition("\\")[0]):
            yield inner.span("value")
    if operator["gives"] and (bare := _BARE.match(text, operator.end())) and not _PLACEHOLDER.fullmatch(bare[0]):
        is_setting = is_sure and operator[0] == "=" and (is_quoted or not code)
        if not _is_reference(bare[0]) and (is_setting or (_is_like_a_key(bare[0]) and (is_sure or bare[0][16:]))):
            yield bare.span()


def _beside_a_hint(text: str, code: bool) -> Iterator[Span]:
    """Words that look made up, in a line about signing in: `smtp.login("bot", …)`, or "the password is …"."""
    for found in _WORD.finditer(text):
        if not _is_made_up(found[1]):
            continue
        before, after = text[max(found.start() - 120, 0) : found.start()], text[found.end() : found.end() + 60]
        before, after = before.rpartition("\n")[2], after.partition("\n")[0]
        is_prose = not code or _COMMENT.search(before) or _is_inside_quotes(text, found.start())
        if is_prose and _OF_SIGNING_IN.search(f"{before} {after}"):
            yield found.span(1)


def _is_made_up(word: str) -> bool:
    is_commit = re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}", word)
    is_advisory = word.startswith("GHSA-")
    has_odd_digits = re.search(r"\d", _TECHNICAL.sub("", word)) or len(re.findall(r"[a-z]\d[a-z]", word)) > 1
    return _is_like_a_key(word) and bool(has_odd_digits) and not (is_commit or is_advisory)


def _is_inside_quotes(text: str, at: int) -> bool:
    before = text[max(at - 300, text.rfind("\n", 0, at) + 1) : at]
    # An apostrophe opens no string.
    rest = re.sub(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", "", re.sub(r"(?<=\w\w)'(?=[st]\b)", "", before))
    return '"' in rest or "'" in rest


def _literals(text: str, start: int, gives: str | None) -> Iterator[re.Match[str]]:
    """Those that an expression may have as its value: not a call's arguments, nor what it only compares."""
    brackets, previous = list[bool](), ""
    for _, piece in zip(range(_MOST_PIECES), _PIECE.finditer(text, start), strict=False):
        is_new_line = "\n" in text[start : piece.start()]
        # In `user, password = "a", "b"` either may be the secret.
        is_tuple = gives in ("=", ":=") and piece[0] == "," and re.match(r" ?[\"'`]", text[piece.end() :][:2])
        is_end = not gives or is_new_line or piece[0] in (",", ";", "#", "and", "=")
        if previous and not brackets and is_end and not is_tuple:
            return
        if piece["quote"]:
            if not any(brackets) and not previous.endswith("="):
                yield piece
        elif piece[0] in ("(", "[", "{"):
            is_of_a_call = bool(re.search(r"[\w)\]]$", previous)) and previous not in ("or", "else")
            brackets.append((is_of_a_call and not _WRAPPER.fullmatch(previous)) or piece[0] == "{")
        elif piece[0] in (")", "]", "}"):
            if not brackets:
                return
            brackets.pop()
        previous, start = piece[0], piece.end()


def _is_value(name: str, value: str) -> bool:
    """Rather than a template, the name's own spelling, or a message about it."""
    own, said = (re.sub(r"[\W_]", "", each).lower() for each in (name, value))
    is_message = value.count(" ") > 1 and bool(re.search(rf"(?i)\b(?:{_SURE_WORD})\b", value))
    is_message = is_message or (value.count(" ") > 1 and bool(_SENTENCE.fullmatch(value)))
    return len(value) >= _SHORTEST and not (_PLACEHOLDER.fullmatch(value) or own.endswith(said) or is_message)


def _is_reference(word: str) -> bool:
    """A variable, an attribute or a keyword."""
    is_named_so = re.search(r"(?i)(?:pass(?:word|wd)?|secret|token|key)\d?$", word) and not re.search(r"\d\D", word)
    return bool(
        re.fullmatch(r"[A-Za-z_]\w*(?:[?!]?\.[A-Za-z_]\w*)+[.:]?|(?i:undefined|string|required|optional)\W?", word)
        or (is_named_so and word.isidentifier())
    )


def _is_like_a_key(value: str) -> bool:
    """Letters and digits, in no form that a name, a number, an address or a date has."""
    is_mixed = re.search(r"[A-Za-z]", value) and re.search(r"\d", value)
    is_name = re.fullmatch(r"[A-Za-z]+(?:[_.-][A-Za-z]*\d*)+|0x\w{1,16}|.*(?:://|[\s{%]).*", value, re.DOTALL)
    is_algorithm = re.fullmatch(r"[A-Z][A-Z\d]{1,7}(?:[-+][A-Z][A-Z\d]{1,7}){1,2}", value)
    return len(value) >= 8 and bool(is_mixed) and not (is_name or is_algorithm)


def _is_no_word(word: str) -> bool:
    return _is_like_a_key(word) or bool(re.search(r"[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]|=$|^[A-Za-z]{20}", word))


def _is_random(word: str) -> bool:
    if re.search(r"(?i)abcdefgh|01234567", word) or not _is_like_a_key(word):
        return False
    bits = -sum(count * math.log2(count / len(word)) for count in Counter(word).values()) / len(word)
    if re.fullmatch(r"(?i)[0-9a-f]{32,}", word):
        return bits > 3
    # Names in camel case have long runs of small letters, and few changes between kinds of character.
    return bits > 4 and len(re.findall(r"[a-z]+|[A-Z]+|\d+", word)) > len(word) / 2.5
