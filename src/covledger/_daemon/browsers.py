"""How a browser proves that its user has the token, without ever being given it.

A browser sends a host's cookies to all of its ports, so none is used. A page keeps a key in its origin's storage, and
its script signs each request.
"""

import hmac
import secrets
import time
from collections.abc import Mapping
from urllib.parse import parse_qsl

from .._errors import CovledgerError
from .lease import Lease

SIGN_IN_PATH = "/sign-in"
_PROOF_HEADER = b"x-covledger-browser"
_CODE_SECONDS, _KEY_SECONDS = 600, 30 * 86400


def _seal(key: str, purpose: str) -> str:
    return hmac.new(key.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()


def _is_sealed(seal: str, key: str, purpose: str) -> bool:
    return hmac.compare_digest(seal.encode(errors="replace"), _seal(key, purpose).encode())


def sign_in_code(token: str, *, once: bool) -> str:
    """One that goes on a browser's command line, where other users can read it, must work only `once`."""
    claim = f"{int(time.time()) + _CODE_SECONDS}.{secrets.token_hex(8) * once}"
    return f"{claim}.{_seal(token, f'sign in {claim}')}"


class Browsers:
    def __init__(self, token: str, lease: Lease) -> None:
        self._token, self._lease, self._used = token, lease, set[str]()

    def key_for(self, code: str) -> str | None:
        """What a good code earns: `EXPIRY.SECRET`."""
        claim, _, seal = code.rpartition(".")
        if not _is_sealed(seal, self._token, f"sign in {claim}"):
            return None
        expires, _, nonce = claim.partition(".")
        if int(expires) < time.time() or nonce in self._used:
            return None
        self._used.update(filter(None, [nonce]))
        until = str(int(time.time()) + _KEY_SECONDS)
        return f"{until}.{self._secret(until)}"

    def _secret(self, until: str) -> str:
        # A server on a port that the daemon has left could ask a tab there to sign for the daemon's new one.
        return _seal(self._token, f"browser key {self._lease.host} {self._lease.port} {until}")

    def is_signed_in(self, headers: Mapping[bytes, bytes]) -> bool:
        """The proof is for one daemon, since an open tab goes on calling whatever takes the port after it."""
        until, _, seal = headers.get(_PROOF_HEADER, b"").decode(errors="replace").partition(".")
        return _is_sealed(seal, self._secret(until), self._lease.instance_id) and int(until) > time.time()


def opens_document(method: str, headers: Mapping[bytes, bytes]) -> bool:
    return method == "GET" and headers.get(b"sec-fetch-dest") == b"document"


def refuse_other_pages(method: str, query: bytes, headers: Mapping[bytes, bytes]) -> None:
    """Some of their requests carry no Origin. They may link to a page, but not make it open a folder."""
    if headers.get(b"sec-fetch-site", b"none") in (b"none", b"same-origin"):
        return
    if not opens_document(method, headers):
        cause = "A page of another origin may not call the daemon."
        raise CovledgerError("untrusted-origin", cause, "Call it from a program, or its own pages.", 403)
    if "repo_path" in dict(parse_qsl(query.decode(errors="replace"))):
        cause = "A link on a page of another origin may not name a folder."
        raise CovledgerError("untrusted-origin", cause, "If you trust it, paste its address into a new tab.", 403)
