"""The operator's settings: flags, then COVLEDGER_*, then COVERAGE_MCP_*, then config.toml."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, final

from attrs import field, fields, frozen

from ._errors import CovledgerError
from ._text import quote

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PREFIXES = ("COVLEDGER_", "COVERAGE_MCP_")

T = TypeVar("T", bool, int, str)
Given = Mapping[str, tuple[str, object]]
"""A setting's name -> where it was set, and its value as it was written."""


@final
@frozen
class Setting(Generic[T]):
    """One of the operator's settings that a plugin reads. It is a switch, a number or a word, as its default is."""

    name: str
    summary: str
    default: T
    least: int = 0
    most: int = 2**63 - 1
    choices: tuple[str, ...] = ()

    def among(self, given: Given) -> T:
        """Host only."""
        if self.name not in given:
            return self.default
        source, value = given[self.name]
        if isinstance(self.default, bool):
            if (word := str(value).lower()) in ("true", "1", "false", "0"):
                return word in ("true", "1")
            remedy = "Use true or false."
        elif isinstance(self.default, int):
            digits = isinstance(value, str) and value.isascii() and value.strip().isdigit() and len(value) < 20
            number = int(str(value)) if digits else value
            if type(number) is int and self.least <= number <= self.most:
                return number
            remedy = f"Give a whole number from {self.least} to {self.most}."
        else:
            if isinstance(value, str) and (value in self.choices or not self.choices):
                return value
            remedy = f"Use {' or '.join(self.choices)}." if self.choices else "Give text."
        raise _invalid(f"{source} is {quote(value)}.", remedy)


def _number(default: int, least: int, most: int) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@frozen
class Settings:
    """The host's own are fields, from which docs/reference/settings.md is made. A plugin's is read with `of`."""

    home: Path
    daemon: bool = True
    """If false, no daemon starts and nothing listens: each command is served in its own process."""
    host: str = "127.0.0.1"
    """The address to bind: `127.0.0.1`, `localhost` or `::1`."""
    port: int = _number(59471, 0, 65535)
    """0 takes any free port."""
    http_concurrency: int = _number(16, 1, 1024)
    """Calls served at once."""
    http_request_timeout_seconds: int = _number(60, 1, 3600)
    """A call's deadline, not counting a wait for a run. `--no-daemon` has none."""
    http_max_body_bytes: int = _number(1 << 20, 1024, 16 << 20)
    """A request's body."""
    db_pool_size: int = _number(4, 1, 16)
    """Connections to each store."""
    db_acquire_timeout_ms: int = _number(5000, 50, 120_000)
    """The wait for a connection, a store's lock or a turn, before `busy`."""
    db_query_timeout_ms: int = _number(30_000, 100, 3_600_000)
    """A query's deadline, and a write's wait for the one before. Shorter than the call's."""
    max_report_bytes: int = _number(1 << 30, 1, 1 << 40)
    """A report, after decompression."""
    log_max_bytes: int = _number(5 << 20, 1024, 1 << 30)
    """The size past which `daemon.log` is rotated."""
    run_concurrency: int = _number(4, 1, 64)
    """Runs at once."""
    run_wait_seconds: int = _number(50, 1, 3600)
    """How long a tool or route waits for a run; at most nine tenths of a call's deadline."""
    inherit_env: bool = False
    """All variables reach the tests over MCP and REST too, as they do on the command line."""
    allow_env: tuple[str, ...] = ()
    """Variables that reach the tests besides the short list. Comma-separated in the environment."""
    dir: tuple[str, ...] = ()
    """Absolute paths: tests run only inside these. Separated like `PATH` in the environment."""
    disabled_by_file: frozenset[str] = frozenset()
    """Host only."""
    disabled_by_environment: frozenset[str] = frozenset()
    """Host only."""
    only: frozenset[str] | None = None
    """Host only. If given, no other plugin loads."""
    clean_env: bool = False
    """On the command line too, tests get only the short list of variables."""
    withhold_env: tuple[str, ...] = ()
    """Variables that tests knowingly go without. Comma-separated in the environment."""
    others: Given = field(factory=dict, hash=False, repr=False)
    """Host only. All else that the file and our variables set, unchecked."""

    def of(self, setting: Setting[T]) -> T:
        return setting.among(self.others)

    def numbers(self, declared: Iterable[Setting[Any]]) -> dict[str, int]:
        """Host only. What a daemon tells of its settings."""
        own = {name: getattr(self, name) for name in NUMBERS}
        return own | {each.name: self.of(each) for each in declared if type(each.default) is int}

    def is_disabled(self, plugin: str) -> bool:
        """Host only."""
        return self.is_disabled_by_file(plugin) or plugin in self.disabled_by_environment

    def is_disabled_by_file(self, plugin: str) -> bool:
        """Host only."""
        return plugin in self.disabled_by_file or (self.only is not None and plugin not in self.only)

    @property
    def named_plugins(self) -> frozenset[str]:
        """Those that `disable`, `only` and COVLEDGER_DISABLE name."""
        return self.disabled_by_file | self.disabled_by_environment | (self.only or frozenset())

    @property
    def config_file(self) -> Path:
        return self.home / "config.toml"

    @property
    def common_db(self) -> Path:
        """Host only."""
        return self.home / "common.duckdb"

    def project_folder(self, repo_key: str) -> Path:
        """Its name is the project's id."""
        import hashlib

        return self.home / "projects" / hashlib.sha256(repo_key.encode(errors="replace")).hexdigest()[:12]

    def enabling(self, plugin: str) -> str:
        """Host only. What turns a disabled plugin on again."""
        steps = [f"remove {plugin} from COVLEDGER_DISABLE"] if plugin in self.disabled_by_environment else []
        steps += [f"run `covledger plugins enable {plugin}`"] if self.is_disabled_by_file(plugin) else []
        return f"to enable it, {' and '.join(steps)}"

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.home.stat().st_mode & 0o077:
                self.home.chmod(0o700)
        except OSError as error:
            cause = f"COVLEDGER_HOME ({self.home}) cannot be used: {error.strerror}."
            raise CovledgerError("invalid-setting", cause, "Point it at a folder of your own.") from None


NUMBERS: Mapping[str, tuple[int, int]] = {f.name: f.metadata["range"] for f in fields(Settings) if f.metadata}
_OF_THE_CALLER = ("inherit_env", "clean_env", "allow_env", "withhold_env", "dir")
NAMES = ("daemon", "host", *NUMBERS, *_OF_THE_CALLER)


def in_ci(environ: Mapping[str, str] = os.environ) -> bool:
    return environ.get("CI", "").lower() not in ("", "0", "false")


def home_folder(environ: Mapping[str, str] = os.environ) -> Path:
    return Path(environ.get("COVLEDGER_HOME") or "~/.covledger").expanduser().resolve()


def load_settings(environ: Mapping[str, str] = os.environ, flags: Mapping[str, object] | None = None) -> Settings:
    home = home_folder(environ)
    file = home / "config.toml"
    config = _read_config(file)
    disable, only = (_plugin_names(config, name, file) for name in ("disable", "only"))
    given: dict[str, tuple[str, object]] = {name: (f"{name} in {file}", value) for name, value in config.items()}
    for prefix in reversed(_PREFIXES):
        variables = [key for key in environ if key.startswith(prefix) and key.isupper() and environ[key]]
        given |= {key.removeprefix(prefix).lower(): (key, environ[key]) for key in variables}
    given |= {name: (f"--{name.replace('_', '-')}", flag) for name, flag in (flags or {}).items() if flag is not None}
    values: dict[str, Any] = {name: _checked(name, *given.pop(name)) for name in NAMES if name in given}
    if (flags or {}).get("clean_env"):
        values["inherit_env"] = False
    settings = Settings(
        home,
        **values,
        disabled_by_file=disable or frozenset(),
        only=only,
        disabled_by_environment=frozenset(environ.get("COVLEDGER_DISABLE", "").replace(",", " ").split()),
        others=given,
    )
    if settings.db_query_timeout_ms >= settings.http_request_timeout_seconds * 1000:
        raise _invalid(
            f"The query deadline ({settings.db_query_timeout_ms} ms) must be shorter than the request deadline "
            f"({settings.http_request_timeout_seconds} s).",
            "Lower COVLEDGER_DB_QUERY_TIMEOUT_MS, or raise COVLEDGER_HTTP_REQUEST_TIMEOUT_SECONDS.",
        )
    return settings


def _plugin_names(config: dict[str, Any], key: str, file: Path) -> frozenset[str] | None:
    if (names := config.pop(key, None)) is None:
        return None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise _invalid(f"{key} in {file} is {quote(names)}.", f'Write a list, such as {key} = ["rest"].')
    return frozenset(names)


def _read_config(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    import tomllib

    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise _invalid(f"{file} cannot be read: {error}.", "Correct it; it is TOML, in UTF-8.") from None


def _checked(name: str, source: str, value: object) -> object:
    if name == "host":
        if value not in LOOPBACK:
            cause = f"{source} is {quote(value)}, but the daemon listens on loopback only."
            raise _invalid(cause, f"Use {' or '.join(LOOPBACK)}.")
        return value
    if name in ("allow_env", "withhold_env", "dir"):
        return _checked_list(name, source, value)
    setting: Setting[Any] = Setting(name, "", 0, *NUMBERS[name]) if name in NUMBERS else Setting(name, "", False)
    return setting.among({name: (source, value)})


def _checked_list(name: str, source: str, value: object) -> tuple[str, ...]:
    words = value.split(os.pathsep if name == "dir" else ",") if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) and word.strip() for word in words):
        raise _invalid(f"{source} is {quote(value)}.", "Give a list of names.")
    if name != "dir":
        if any("=" in word for word in words):
            raise _invalid(f"{source} holds a `=`.", "Give only the name; the value comes from the environment.")
        return tuple(word.strip() for word in words)
    # The daemon has another working folder, so only a flag may be relative.
    folders = [os.path.expanduser(word) for word in words]  # noqa: PTH111 (it never raises)
    if any("\0" in folder or not (source.startswith("--") or Path(folder).is_absolute()) for folder in folders):
        raise _invalid(f"{source} is {quote(value)}.", "Give absolute paths.")
    return tuple(os.path.realpath(folder) for folder in folders)


def _invalid(cause: str, remedy: str) -> CovledgerError:
    return CovledgerError("invalid-setting", cause, remedy)
