"""Keeping secrets, e-mail addresses, absolute paths and sensitive files' names out of the index and the answers."""

import functools
import re
from typing import Any

from covledger_evidence_api import path_policy

MARKER, MAX_EXCERPT_BYTES = "[redacted]", 2048
_DROPPED = frozenset(
    "repo_path repository_path database_path command prompt raw_prompt email author_email content_hash credential "  # noqa: SIM905
    "credentials".split()
)
_CUT = frozenset(("summary", "detail", "excerpt", "text", "subject", "title", "label"))
_CODE = frozenset(("excerpt", "text", "title", "evidence", "qualified_name"))
# Repeats are bounded, or start at a token's edge, so that no text takes quadratic time.
_SECRET = re.compile(
    r"(?i:-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY|sk-ant-|sk-proj-|github_pat_|ghp_|xox[bp]-|xapp-|AIza|bearer "
    r"|(?:postgres(?:ql)?|mongodb(?:\+srv)?|mysql|redis)://|://[^\s/:@]{0,256}:[^\s/@]{1,256}@"
    r"""|(?:password|passwd|api[_-]?key|access[_-]?token|client[_-]?secret)(?:\[\w{0,20})?["'\]]{0,2}"""
    r"""(?:\s{0,9}:?\s{0,9}&?(?:str|string))?"""
    r"""\s{0,40}[=:]{1,3}\s{0,40}(?:"[^"\n]{8}|'[^'\n]{8}|\S{8}))"""
    r"|A[KS]IA[A-Z0-9]{16}|\b(?:gh[osur]_|glpat-|[sr]k_live_|npm_)[A-Za-z0-9_-]{20}|\beyJ[\w-]{10,2000}\.eyJ"
)
# Many times quicker, and most text has none of it.
_MAY_BE_SECRET = re.compile(
    r"-----b|sk-|k_live|g(?:h._|ithub_|lpat)|x(?:ox|app)|a(?:iza|[ks]ia|pi|ccess)|bearer |://|passw|secret|npm_|eyj"
)
_EMAIL = re.compile(r"(?<![\w.%+-])[\w.%+-]++(?:\[bot\])?@(?:(?:[\w-]++\.)+[^\W\d_]{2,}+|localhost)\b")
_REST = r"""[^\s"'`<>|,;)\]}]*+"""
_ROOT = r"(?:/[\w.@+-]++/[\w.@+-]|~/|[A-Za-z]:[\\/](?!/)|\\\\+[\w.-]{2,}+\\+\w|(?i:file):/)"
_ABSOLUTE = re.compile(
    # In quotes, a folder's name may have spaces.
    rf"""(?<=["'`]){_ROOT}[\w .@+\\/-]{{0,256}}[\\/](?=\w){_REST}"""
    rf"|(?<![\w/.~)\]}}*<\\-]){_ROOT}{_REST}"
    rf"|(?:(?<=(?<![\w-])-[A-Za-z])|(?<=\\[nt]))/[\w.@+-]++/[\w.@+-]{_REST}"
)
_NAME = re.compile(r"[\w.@+/-]+")
_MAY_NAME = re.compile(
    r"\.(?:env|npmrc|pypirc|netrc|dockercfg|tfstate|pem|key|p12|pfx|jks|ssh|aws|kube)|id_(?:rsa|ed25519)"
    r"|credentials|secrets[./]|service[-_]account"
)


def redact(text: str, *, code: bool = True) -> str:
    """In `code`, a name such as `self.key` is an attribute and not a file."""
    lower = text.lower()
    if _MAY_BE_SECRET.search(lower) and _SECRET.search(text):
        return MARKER
    if "@" in text:
        text = _EMAIL.sub(MARKER, text)
    if "/" in text or "\\" in text:
        text = _ABSOLUTE.sub(MARKER, text)
    if _MAY_NAME.search(lower):
        text = _NAME.sub(lambda found: MARKER if _is_sensitive(found, code) else found[0], text)
    return text


def _is_sensitive(found: re.Match[str], code: bool) -> bool:
    name, before = found[0].rstrip("."), found.string[found.start() - 1 : found.start()]
    if path_policy(name) != "sensitive":
        return False
    if "/" in name or name.lower().startswith("id_"):
        return True
    # A bare word such as `credentials` names no file, and `f().env` is an attribute.
    return (
        "." in name and before not in (")", "]") and not (code and name.endswith(".key") and before not in ("'", '"'))
    )


@functools.lru_cache(1 << 14)
def _clean_text(text: str, key: str) -> str:
    if key.endswith(("path", "paths")) and path_policy(text) == "sensitive":
        return MARKER
    data = redact(text, code=key in _CODE).encode(errors="replace")
    return data[: MAX_EXCERPT_BYTES if key in _CUT else None].decode(errors="ignore")


def clean(value: Any, key: str = "") -> Any:
    """A JSON value, fit to send."""
    if isinstance(value, str):
        return _clean_text(value, key)
    if isinstance(value, dict):
        return {_clean_text(name, ""): clean(item, name) for name, item in value.items() if name not in _DROPPED}
    return [clean(item, key) for item in value] if isinstance(value, list | tuple) else value
