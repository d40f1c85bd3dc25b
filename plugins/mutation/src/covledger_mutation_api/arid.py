"""What marks code as arid, in any language: nobody would write a test for it."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_TUNING = re.compile(
    r"\b(?:time ?outs?|backoff|jitter|(?:un)?cache[ds]?|caching|memo(?:ized?)?|maxsize|logger|log level|stack ?level"
    r"|(?:buf|buffer|block|chunk|pool) ?size|(?:poll|polling|retry|sleep) (?:delay|interval|seconds|ms)"
    r"|debug|verbose|verbosity|is enabled for)\b"
)
# A flight has a delay too, so these are arid only as constants.
_MAY_BE_TUNING = re.compile(r"\b(?:delays?|ttl|max size|capacity)\b")
_CONSTANT = re.compile(r"[\d_.\s*<()+-]+")
_BUFFER = re.compile(r"1024|2048|4096|8192|16384|32768|65536|\d+ ?\* ?1024|1 << \d+")
_WORDING = re.compile(
    r"\b(?:msg|messages?|help(?: text)?|description|desc|hint|warning|reason|usage|epilog|verbose name(?: plural)?"
    r"|metavar|docs?|detail|errors?|err|prompt|version)$"
)
_LOGGER = r"(?:\w*log(?:ger|ging)?|warnings|metrics|statsd|tracer|span|sentry\w*)"
_LEVEL = r"(?:debug|info|warn|warning|error|exception|critical|fatal|trace|log|print|incr|increment|gauge|timing)"
_OWN = r"^(?:(?:self|this|cls|process|util|traceback)\.)?_?"
_LOGGING = re.compile(
    rf"(?i)(?:^|\.)(?:{_LOGGER}(?:\(.*\))?\??\.{_LEVEL}\w*|logging\.\w+|console\.(?:debug|warn|error|time\w*)"
    rf"|stderr\.write)$|{_OWN}(?:log(?:_\w+|Error|Warning|Info|Debug)?|warn\w*|emitWarning|debug\w*|deprecat\w+)$"
)
_PRINTING = re.compile(
    rf"(?i){_OWN}p?print(?:_exc)?$|^(?:console\.\w+|fmt\.Print\w*)$|(?:^|\.)(?:sleep|captureStackTrace)$"
)
_MESSAGE_MAKING = re.compile(r"(?:Error|Exception|Warning|Errorf|errors\.New)$|(?:^|\.)(?:_|n?gettext\w*|repr)$")
_TIDYING = re.compile(
    r"(?i)(?:^|\.)(?:close|aclose|flush|dispose|destroy|release|unlock|runlock|lock|rlock|unref|cleanup|collect|cancel"
    r"|clearTimeout|clearInterval|freeze|setPrototypeOf)$"
)
_STARTING_OR_ENDING = re.compile(r"(?i)init|constructor|setup|close|exit|dispose|destroy|stop|teardown")


def _spaced(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def is_tuning(name: str, value: str = "") -> bool:
    """Whether it names a cache, a size, a time-out or a switch for logging. `value` is what it is given."""
    words = _spaced(name)
    if _CONSTANT.fullmatch(value) and (_MAY_BE_TUNING.search(words) or ("size" in words and _BUFFER.fullmatch(value))):
        return True
    return bool(_TUNING.search(words))


def is_wording(name: str) -> bool:
    """Whether a text that is given this name is for people to read."""
    return bool(_WORDING.search(_spaced(name)))


def is_label(name: str, value: str) -> bool:
    """Whether a constant's text only tells it from others, so that any other text would do as well."""
    words = _spaced(name)
    return value[:1] in "'\"" and (words == _spaced(value) or bool(re.search(r"\b(?:tag|sentinel|marker)$", words)))


def is_logging(callee: str) -> bool:
    return bool(_LOGGING.search(callee))


def is_reporting(callee: str) -> bool:
    """Whether a call of it, as a statement, only logs, prints or waits."""
    return is_logging(callee) or bool(_PRINTING.search(callee))


def makes_message(callee: str) -> bool:
    return bool(_MESSAGE_MAKING.search(callee))


def is_tidying(callee: str) -> bool:
    """Whether it only takes or frees a resource, which few tests can see."""
    return bool(_TIDYING.search(callee))


def is_mere_reset(target: str, function: str | None) -> bool:
    """Whether to blank this is only a start, or a tidying. Clearing an object's public field is a deed."""
    return not (function and re.search(r"\.[A-Za-z]\w*$", target)) or bool(_STARTING_OR_ENDING.search(function or ""))


Use = Callable[["Node"], bool | str]
"""For a read of a variable: whether it can matter, or the local variable that it goes into."""


def only_feeds_reports(name: str, function: "Node", use_of: Use, seen: frozenset[str] = frozenset()) -> bool:
    """Whether all that is done with a local variable is to log it, or to put it in an error's message."""
    uses = [use_of(each) for each in _named(function, name.encode())]
    further = {each for each in uses if isinstance(each, str)} - {name, *seen}
    if True in uses or not (further or False in uses):
        return False
    return all(only_feeds_reports(each, function, use_of, seen | {name}) for each in further)


def _named(top: "Node", name: bytes) -> Iterator["Node"]:
    left = [top]
    while left:
        node = left.pop()
        if node.child_count:
            left += (each for each in node.named_children if name in (each.text or b""))
        elif node.text == name and node.type.endswith("identifier"):
            yield node
