"""The header in which our own clients send their environment.

It carries the lease's secret, so that a direct HTTP caller cannot widen what the operator configured.
"""

import base64
import json

from attrs import asdict

from .._caller import Environment
from .._errors import CovledgerError


def write_caller(environment: Environment, must_wait: bool, secret: str) -> str:
    # Unescaped, since an environment may be megabytes long.
    text = json.dumps([secret, must_wait, asdict(environment)], ensure_ascii=False, default=str)
    return base64.b64encode(text.encode(errors="surrogatepass")).decode()


def read_caller(header: bytes, secret: str) -> tuple[Environment, bool]:
    import hmac

    try:
        given, must_wait, fields = json.loads(base64.b64decode(header))
        if hmac.compare_digest(given, secret):
            lists = {name: tuple(fields[name]) for name in ("dirs", "secrets", "withheld", "vital") if name in fields}
            return Environment(**{**fields, **lists}), bool(must_wait)
    except (ValueError, TypeError, RecursionError):
        pass
    remedy = "Leave the header out; the operator's settings then apply."
    raise CovledgerError("unauthorized", "Only covledger's own commands can send an environment.", remedy, 403)
