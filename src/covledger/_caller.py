"""Who is calling: the environment that their tests run in, and how long they can wait."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import field, frozen

from ._cancellation import cancellation
from ._errors import CovledgerError
from ._settings import Settings, in_ci

# Where programs are and how they speak; nothing that grants access, or that makes a program load code.
_BASICS = """
    PATH HOME USER LOGNAME SHELL TMPDIR TEMP TMP TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY
    LC_NUMERIC LC_TIME CI XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION
    NVM_DIR VOLTA_HOME JAVA_HOME CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH DOTNET_ROOT
    GOCACHE GOMODCACHE SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA
"""
_SECRET_NAME = "(?i)key|token|secret|pass|credential|auth|cookie|private|webhook|dsn|_(?:ur[il]|pwd|pat)$"
_SHORTEST_SECRET, _WORD = 8, "[a-z]{,12}"
_SALT = os.urandom(32)
_POLL_SECONDS, _CLOSING_SECONDS = 0.1, 2


@frozen
class Environment:
    basics: Mapping[str, str]
    dirs: tuple[str, ...] = ()
    """If there are any, tests run only inside them."""
    confirm: bool = False
    """A command runs only once a person has approved it."""
    admitted: Mapping[str, str] = field(factory=dict, repr=False)
    """What --allow-env and --inherit-env let in. Never store or log it."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Those of its values to blank out of whatever a run prints, longest first."""

    @classmethod
    def here(cls, settings: Settings, environ: Mapping[str, str] = os.environ) -> "Environment":
        basics = {name: environ[name] for name in _BASICS.split() if name in environ}
        names = environ if settings.inherit_env else settings.allow_env
        admitted = {name: environ[name] for name in names if name in environ and name not in basics}
        secrets = {value for name, value in admitted.items() if _is_secret(name, value, name in settings.allow_env)}
        longest_first = tuple(sorted(secrets, key=len, reverse=True))
        return cls(basics, settings.dir, settings.approval == "confirm", admitted, longest_first)

    @property
    def is_ci(self) -> bool:
        return in_ci(self.basics)

    @property
    def variables(self) -> dict[str, str]:
        return {**self.basics, **self.admitted}

    def digest(self) -> str:
        """Equal for equal variables. Nothing can be guessed from it: with admitted ones, it lasts one process."""
        import hmac

        return hmac.digest(
            _SALT if self.admitted else b"", ascii(sorted(self.variables.items())).encode(), "sha256"
        ).hex()

    def require_inside(self, folder: Path) -> None:
        if self.dirs and not any(Path(os.path.realpath(folder)).is_relative_to(each) for each in self.dirs):
            cause = f"{folder} is outside {', '.join(self.dirs)}, where tests may run."
            raise CovledgerError("outside-sandbox", cause, "Whoever starts covledger can add it with --dir.", 403)


def _is_secret(name: str, value: str, named: bool) -> bool:
    """Blanking a path or a plain word would garble ordinary output."""
    if len(value) < _SHORTEST_SECRET or (value.startswith("/") and os.path.exists(value.partition(":")[0])):  # noqa: PTH110
        return False
    has_password = re.search(r"://[^/\s]*:[^/\s]*@", value)
    return bool(has_password or re.search(_SECRET_NAME, name) or (named and not re.fullmatch(_WORD, value)))


class Caller:
    """One call's. `patience` is in seconds from now; `None` is without end."""

    def __init__(
        self,
        environment: Environment,
        patience: float | None,
        *,
        must_wait: bool = False,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.environment, self.must_wait = environment, must_wait
        self.on_wait: Callable[[], None] = lambda: None
        self.working_since = time.monotonic()
        """Infinite during a wait, which counts against no deadline."""
        self._until = math.inf if patience is None or must_wait else self.working_since + patience
        self._report = report

    def wait(self, done: threading.Event, progress: Callable[[], str], closing: threading.Event) -> bool:
        self.working_since, report_at = math.inf, time.monotonic() + 0.5
        self.on_wait()
        try:
            while not done.wait(_POLL_SECONDS) and (now := time.monotonic()) < self._until:
                if closing.is_set():
                    # What is running is being interrupted, and the caller should hear that.
                    return done.wait(_CLOSING_SECONDS)
                cancellation().check()
                if now >= report_at:
                    self._report(progress())
                    report_at = now + 1
            return done.is_set()
        finally:
            self.working_since = time.monotonic()
