"""Who is calling: the environment that their tests run in, and how long they can wait."""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import field, frozen

from ._cancellation import cancellation
from ._errors import CovledgerError
from ._settings import Given, Setting, Settings, T, in_ci
from ._variables import BASICS, PIPELINE, is_noise, is_of_a_run, is_secret, is_vital

_POLL_SECONDS, _CLOSING_SECONDS = 0.1, 2
_KEY_WITHOUT_A_HOME, _making_key = os.urandom(32), threading.Lock()


@frozen
class Environment:
    basics: Mapping[str, str]
    dirs: tuple[str, ...] = ()
    """If there are any, tests run only inside them."""
    admitted: Mapping[str, str] = field(factory=dict, repr=False)
    """All else that the tests get. Never store or log it."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Those of its values to blank out of whatever a run prints, longest first."""
    withheld: tuple[str, ...] = ()
    """The caller's variables that the tests do not get, but for those of --withhold-env."""
    vital: tuple[str, ...] = ()
    """Those of `withheld` that stop a run which wants them."""
    knowing: bool = False
    """A person chose the short list for this command, so nothing is vital."""
    home: str = ""
    """Host only. Where the key of `stamps` is kept."""
    pipeline: Mapping[str, str] = field(factory=dict)
    """What the caller's CI system says of the pull request and its checkout, whether or not the tests get it."""
    settings: Given = field(factory=dict, repr=False)
    """Host only."""

    @classmethod
    def here(cls, settings: Settings, environ: Mapping[str, str] = os.environ, *, typed: bool = False) -> "Environment":
        """With `typed`, that of a command line, whose tests get what the bare runner would."""
        has = {
            name: value for name, value in environ.items() if not (name in settings.withhold_env or is_of_a_run(name))
        }
        whole = settings.inherit_env or (typed and not settings.clean_env)
        basics = {name: value for name, value in has.items() if name in BASICS}
        admitted = {name: has[name] for name in has if name not in BASICS and (whole or name in settings.allow_env)}
        secrets = {
            value
            for name, value in admitted.items()
            if is_secret(name, value, allowed_by_name=name in settings.allow_env)
        }
        withheld = tuple(sorted(has.keys() - basics.keys() - admitted.keys()))
        return cls(
            basics,
            settings.dir,
            admitted,
            tuple(sorted(secrets, key=len, reverse=True)),
            withheld,
            vital=() if typed else tuple(name for name in withheld if is_vital(name, has[name])),
            knowing=typed,
            home=str(settings.home),
            pipeline={name: environ[name] for name in PIPELINE if environ.get(name)},
            settings=settings.others,
        )

    def setting(self, setting: Setting[T]) -> T:
        """As the caller has it, which may differ from the daemon's."""
        return setting.among(self.settings)

    @property
    def is_ci(self) -> bool:
        return in_ci(self.basics)

    @property
    def variables(self) -> dict[str, str]:
        return {**self.basics, **self.admitted}

    def stamps(self) -> dict[str, str]:
        """A keyed digest of each variable's value, without a session's noise such as SHLVL. It outlasts the process."""
        import hmac

        key = _stamp_key(Path(self.home)) if self.home else _KEY_WITHOUT_A_HOME
        return {
            name: hmac.digest(key, ascii((name, value)).encode(), "sha256").hex()[:12]
            for name, value in self.variables.items()
            if not is_noise(name)
        }

    def digest(self) -> str:
        """Equal for equal `stamps`."""
        import hashlib

        return hashlib.sha256(ascii(sorted(self.stamps().items())).encode()).hexdigest()

    def require_inside(self, folder: Path) -> None:
        if self.dirs and not any(Path(os.path.realpath(folder)).is_relative_to(each) for each in self.dirs):
            cause = f"{folder} is outside {', '.join(self.dirs)}, where tests may run."
            raise CovledgerError("outside-sandbox", cause, "Whoever starts covledger can add it with --dir.", 403)


def _stamp_key(home: Path) -> bytes:
    file = home / "variables.key"
    with _making_key:
        if not (file.exists() and file.stat().st_size):
            file.touch(0o600)
            file.write_bytes(os.urandom(32))
        return file.read_bytes()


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
