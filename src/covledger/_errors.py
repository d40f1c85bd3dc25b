"""The one error that every surface shows."""

from typing import Any

from ._text import printable


class CovledgerError(Exception):
    """A failure with a stable code, a cause and a remedy. `status` is its HTTP status."""

    def __init__(self, code: str, cause: str, remedy: str, status: int = 400) -> None:
        super().__init__(code, cause, remedy, status)
        self.code = code
        self.cause = cause
        self.remedy = remedy
        self.status = status

    def __str__(self) -> str:
        return printable(f"{self.cause} {self.remedy} [{self.code}]")

    def to_json(self) -> dict[str, Any]:
        """The body of an HTTP error."""
        return {"detail": str(self), "error": str(self), "code": self.code, "cause": self.cause, "remedy": self.remedy}


def invalid_argument(cause: str, remedy: str) -> CovledgerError:
    return CovledgerError("invalid-argument", cause, remedy)


def mixed_selectors(ordinary: str, composite: str) -> CovledgerError:
    cause = f"{ordinary} selects ordinary coverage and {composite} a composite, which count different things."
    return CovledgerError("mixed-selectors", cause, "Use ordinary snapshots on both sides, or composites on both.")


def busy(cause: str, remedy: str = "Try again shortly.") -> CovledgerError:
    return CovledgerError("busy", cause, remedy, 503)
