"""Keeping secrets, e-mail addresses, machines' paths and sensitive files' names out of the index and the answers."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from covledger_evidence_api import path_policy

from ._secrets import find_secrets

MARKER, MAX_EXCERPT_BYTES = "[redacted]", 2048
Places = tuple[str, ...]
"""Folders of this machine, wherever they are."""
_DROPPED = frozenset(
    "repo_path repository_path database_path command prompt raw_prompt email author_email content_hash credential "  # noqa: SIM905
    "credentials".split()
)
_CUT = frozenset(("summary", "detail", "excerpt", "text", "subject", "title", "label"))
# Repeats are bounded, or start at a token's edge, so that no text takes quadratic time.
_EMAIL = re.compile(r"(?<![\w.%+-])[\w.%+-]++(?:\[bot\])?@(?:(?:[\w-]++\.)+[^\W\d_]{2,}+|localhost)\b")
_REST = r"""[^\s"'`<>|,;)\]}]*+"""
# Any other first folder is more likely a route's, as in /admin/users.
_SYSTEM = r"/(?:home|Users|root|tmp|private|var|mnt|Volumes|opt|srv|etc|usr(?!/bin/)|nix|builds|workspaces?)/[\w.@+-]"
_ROOT = rf"(?:{_SYSTEM}|~/|[A-Za-z]:[\\/](?!/)|\\\\+[\w.-]{{2,}}+\\+\w|(?i:file):/++[\w~])"
_ABSOLUTE = re.compile(
    # In quotes, a folder's name may have spaces.
    rf"""(?<=["'`]){_ROOT}[\w .@+\\/-]{{0,256}}[\\/](?=\w){_REST}"""
    rf"|(?<![\w/.~)\]}}*<\\-]){_ROOT}{_REST}"
    rf"|(?:(?<=(?<![\w-])-[A-Za-z])|(?<=\\[nt])){_SYSTEM}{_REST}"
)
_NAME = re.compile(r"[\w.@+/-]+")
_MAY_NAME = re.compile(
    r"\.(?:env|npmrc|pypirc|netrc|dockercfg|tfstate|pem|key|p12|pfx|jks|ssh|aws|kube)|id_(?:rsa|ed25519)"
    r"|credentials|secrets[./]|service[-_]account"
)


def places_of(folders: Iterable[Path]) -> Places:
    return tuple(str(each) for each in folders if each.name)


def redact(text: str, places: Places = (), *, code: bool = True) -> str:
    """In `code`, a name such as `self.key` is an attribute and not a file."""
    for start, end in reversed(_joined(find_secrets(text, code=code))):
        text = text[:start] + MARKER + text[end:]
    if "@" in text:
        text = _EMAIL.sub(MARKER, text)
    if "/" in text or "\\" in text:
        for place in (each for each in places if each in text):
            text = re.sub(rf"(?<![\w.]){re.escape(place)}(?![\w-]){_REST}", MARKER, text)
        text = _ABSOLUTE.sub(MARKER, text)
    if _MAY_NAME.search(text.lower()):
        text = _NAME.sub(lambda found: MARKER if _is_sensitive(found, code) else found[0], text)
    return text


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _is_sensitive(found: re.Match[str], code: bool) -> bool:
    name, before = found[0].rstrip("."), found.string[found.start() - 1 : found.start()]
    if path_policy(name) != "sensitive":
        return False
    if "/" in name or name.lower().startswith("id_"):
        return True
    # A bare word such as `credentials` names no file, and `f().env` is an attribute.
    if "." not in name or before in (")", "]", "?"):
        return False
    return not code or before in ("'", '"') or bool(re.match(r"\.(?:env|n|p[yi])|[\w-]+\.(?:json|ya?ml|tfstate)", name))


@functools.lru_cache(1 << 14)
def _clean_text(text: str, key: str, places: Places) -> str:
    if key.endswith(("path", "paths")) and path_policy(text) == "sensitive":
        return MARKER
    data = redact(text, places).encode(errors="replace")
    return data[: MAX_EXCERPT_BYTES if key in _CUT else None].decode(errors="ignore")


def clean(value: Any, key: str = "", places: Places = ()) -> Any:
    """A JSON value, fit to send. Prose has had its stricter redaction when it was read."""
    if isinstance(value, str):
        return _clean_text(value, key, places)
    if isinstance(value, dict):
        kept = ((name, item) for name, item in value.items() if name not in _DROPPED)
        return {_clean_text(name, "", places): clean(item, name, places) for name, item in kept}
    return [clean(item, key, places) for item in value] if isinstance(value, list | tuple) else value
