"""The names that mark code as arid, in any language: nobody would write a test for it."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_TUNING = re.compile(
    r"\b(?:time ?outs?|delays?|ttl|backoff|jitter|(?:un)?cache[ds]?|caching|memo(?:ized?)?|max ?size|capacity|logger"
    r"|(?:buffer|chunk|pool) size|log level|stack ?level|(?:poll|polling|retry|sleep) (?:interval|seconds|ms)"
    r"|debug|verbose|verbosity|is enabled for)\b"
)
_WORDING = re.compile(
    r"\b(?:msg|messages?|help(?: text)?|description|desc|hint|warning|reason|usage|epilog|verbose name(?: plural)?"
    r"|metavar|docs?|detail|errors?|err|prompt|version)$"
)
_LOGGER = r"(?:\w*log(?:ger|ging)?|console|warnings|metrics|statsd|tracer|span|sentry\w*)"
_LEVEL = r"(?:debug|info|warn|warning|error|exception|critical|fatal|trace|log|print|incr|increment|gauge|timing)"
_REPORTING = re.compile(
    rf"(?i)(?:^|\.)(?:{_LOGGER}(?:\(.*\))?\??\.{_LEVEL}\w*|console\.\w+|logging\.\w+"
    r"|_?(?:p?print(?:ln|f|_exc)?|log(?:_\w+|Error|Warning|Info|Debug)?|warn\w*|emitWarning|debug\w*|deprecat\w+|sleep"
    r"|captureStackTrace))$"
)
_MESSAGE_MAKING = re.compile(r"(?:Error|Exception|Warning|Errorf|errors\.New)$|(?:^|\.)(?:_|n?gettext\w*|repr)$")
_TIDYING = re.compile(
    r"(?i)(?:^|\.)(?:close|aclose|flush|dispose|destroy|release|unlock|runlock|lock|rlock|unref|cleanup|collect|cancel"
    r"|clearTimeout|clearInterval|freeze|setPrototypeOf)$"
)


def _spaced(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def is_tuning(name: str) -> bool:
    """Whether it names a cache, a size, a time-out or a switch for logging."""
    return bool(_TUNING.search(_spaced(name)))


def is_wording(name: str) -> bool:
    """Whether a text that is given this name is for people to read."""
    return bool(_WORDING.search(_spaced(name)))


def is_reporting(callee: str) -> bool:
    """Whether a call of it, as a statement, only logs, warns or waits."""
    return bool(_REPORTING.search(callee))


def makes_message(callee: str) -> bool:
    return bool(_MESSAGE_MAKING.search(callee))


def is_tidying(callee: str) -> bool:
    """Whether it only takes or frees a resource, which few tests can see."""
    return bool(_TIDYING.search(callee))
