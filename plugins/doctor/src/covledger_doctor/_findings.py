"""What one check found."""

from typing import Literal

from attrs import frozen

from covledger.api import CovledgerError

State = Literal["ok", "warning", "problem", "skipped"]


@frozen
class Finding:
    check: str
    state: State
    detail: str
    fix: str | None = None
    code: str | None = None


def from_error(check: str, error: CovledgerError, state: State = "problem", about: str = "") -> Finding:
    return Finding(check, state, f"{about}: {error.cause}" if about else error.cause, error.remedy, error.code)
