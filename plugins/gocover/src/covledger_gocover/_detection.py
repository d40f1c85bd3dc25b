"""Recognising a report without loading its parser."""

import re

_START = re.compile(
    rb"\s*+(?:mode:[ \t]*(?:set|count|atomic)\b|(?:mode:.*+\s++)?[^\s<{].*:\d+\.\d+,\d+\.\d+ \d+ \d+\s)"
)


def detect(head: bytes) -> bool:
    return bool(_START.match(head[:8192] + b"\n"))
