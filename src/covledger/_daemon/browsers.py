"""How a browser proves that its user has the token, without ever being given it."""

import hmac
import secrets
import time
from collections.abc import Mapping

from .._errors import CovledgerError

SIGN_IN_PATH = "/sign-in"
_CODE_SECONDS, _COOKIE_SECONDS = 600, 30 * 86400


def _seal(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()[:40]


def sign_in_code(token: str, *, once: bool) -> str:
    """One that goes on a browser's command line, where other users can read it, must work only `once`."""
    claim = f"{int(time.time()) + _CODE_SECONDS}.{secrets.token_hex(8) * once}"
    return f"{claim}.{_seal(token, f'sign in {claim}')}"


class Browsers:
    def __init__(self, token: str, port: int) -> None:
        self._token, self._used = token, set[str]()
        # A browser keeps one jar for all of a host's ports.
        self._cookie = f"covledger_{port}={_seal(token, f'cookie {port}')}".encode()

    def cookie_for(self, code: str) -> bytes | None:
        """The Set-Cookie header that a good code earns."""
        claim, _, seal = code.rpartition(".")
        if not hmac.compare_digest(seal.encode(errors="replace"), _seal(self._token, f"sign in {claim}").encode()):
            return None
        expires, _, nonce = claim.partition(".")
        if int(expires) < time.time() or nonce in self._used:
            return None
        self._used.update(filter(None, [nonce]))
        return b"%b; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict" % (self._cookie, _COOKIE_SECONDS)

    def is_signed_in(self, headers: Mapping[bytes, bytes]) -> bool:
        return any(hmac.compare_digest(each.strip(), self._cookie) for each in headers.get(b"cookie", b"").split(b";"))


def refuse_other_pages(method: str, headers: Mapping[bytes, bytes]) -> None:
    """A page on another port is the same site, so its requests carry the cookie, and some carry no Origin."""
    follows_link = method == "GET" and headers.get(b"sec-fetch-dest") == b"document"
    if headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin") and not follows_link:
        cause = "A page of another origin may not call the daemon."
        raise CovledgerError("untrusted-origin", cause, "Call it from a program, or its own pages.", 403)
