"""Whose fault it is that the command ended badly: the project's code, or the machine's set-up."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Iterator

from covledger_bytecode import is_installed
from covledger_causes import describe, headline
from covledger_django_choosing import START
from covledger_django_runner import Session
from covledger_job import Job, clip

_DRIVERS = {"postgresql": "psycopg", "mysql": "mysqlclient", "oracle": "oracledb"}
_NO_VARIABLE = re.compile(
    r"^UndefinedValueError|^ImproperlyConfigured: (?!Requested).*(?:(?i:env\w* var)|SECRET_KEY setting must not)"
)
_NO_LIBRARY = re.compile(r"Could not find the (?:GDAL|GEOS) library|Unable to load the SpatiaLite")


def report_end(job: Job, session: Session, ending: BaseException | None) -> bool:
    """`ending` is what the script raised. Says whether all was well."""
    record = job.journal.record
    is_exit = ending is None or isinstance(ending, SystemExit)
    has_failed = bool(ending) and (not is_exit or getattr(ending, "code", None) not in (0, None))
    if is_exit and (session.stage == "ending" or (session.has_suite and not has_failed)):
        return not has_failed
    if ending and session.stage == "running":
        traceback.print_exception(type(ending), ending, ending.__traceback__)
        record("problem", message=clip(f"Django's test runner stopped on {headline(ending)}"))
    elif ending and session.stage == "ending":
        record("problem", message=clip(f"After the tests, Django stopped on {headline(ending)}"))
    elif ending and (obstacle := next(filter(None, map(_obstacle, _chain(ending))), None)):
        record("unavailable", message=clip(obstacle[0]), remedy=obstacle[1])
    elif ending and (refusal := _refusal(ending)):
        record("problem", message=clip(refusal))
        if "Pillow is not installed" in refusal:
            record("lacks", name="pillow", message="A model has an ImageField")
    elif ending and (not is_exit or _is_from_project(job, ending)):
        traceback.print_exception(type(ending), ending, ending.__traceback__)
        record("collection_error", id=START, causes=describe(ending, explain=job.mode == "explain"))
        for driver in filter(None, map(_driver, _chain(ending))):
            record("lacks", id=START, package=driver, message="Django cannot load its database driver")
    else:
        said = " ".join(filter(None, [*session.output.take().values(), _text_of(ending)])).strip()[-400:]
        cause = f"{job.details['script'] or 'django'} ended without running tests by Django's DiscoverRunner. {said}"
        remedy = "See that it works by itself. If it has a test runner of another kind, register it as a command."
        record("unavailable", message=clip(cause.strip()), remedy=remedy)
    return False


def _text_of(ending: BaseException | None) -> str:
    return code if isinstance(code := getattr(ending, "code", None), str) else ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _places(error: BaseException) -> list[tuple[str, str]]:
    """The file and the function of each frame."""
    codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return [(code.co_filename.replace(os.sep, "/"), code.co_name) for code in codes]


def _obstacle(error: BaseException) -> tuple[str, str] | None:
    """The cause and the remedy, if it lies outside the project's code."""
    places, said = _places(error), " ".join(headline(error).split()).rstrip(".")
    in_backends = {function for file, function in places if "/django/db/backends/" in file}
    is_databases = any(kind.__name__ == "Error" for kind in type(error).__mro__)
    if is_databases and "connect" in in_backends:
        remedy = f"Start the server, or correct DATABASES{_settings()}."
        return f"Django cannot connect to its database: {said}.", remedy
    if is_databases and "_execute_create_test_db" in in_backends:
        remedy = f"Let the user of DATABASES{_settings()} create and drop databases, and end other runs that use it."
        return f"Django cannot create its test database: {said}.", remedy
    if isinstance(error, KeyError) and re.search(r"(?:^<frozen os>|/os\.py)$", places[-1][0] if places else ""):
        name = error.args[0]
        return f"Django's start needs the variable {name}, which is not set.", f"Set {name}, then try again."
    if _NO_VARIABLE.search(said):
        return f"Django's settings lack a value: {said}.", "Set it as the project's instructions say, such as in .env."
    if _NO_LIBRARY.search(said):
        return f"Django lacks a library of the system: {said}.", "Install it with the system's package manager."
    return None


def _settings() -> str:
    module = getattr(getattr(sys.modules.get("django.conf"), "settings", None), "SETTINGS_MODULE", None)
    return f" in {module}" if module else ""


def _driver(error: BaseException) -> str | None:
    backend = re.search(r"/django/db/backends/(\w+)/base\.py$", "".join(file for file, _ in _places(error)[-1:]))
    return _DRIVERS.get(backend[1]) if backend and str(error).startswith("Error loading") else None


def _refusal(ending: BaseException) -> str | None:
    """A command prints its own errors, such as those of the system checks, and exits."""
    error = ending.__context__ if isinstance(ending, SystemExit) else ending
    if not any(kind.__name__ == "CommandError" for kind in type(error).__mro__):
        return None
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition("\nWARNINGS:")[0]
    return " ".join(text.split())


def _is_from_project(job: Job, ending: BaseException) -> bool:
    """Whether code that the script loaded has called `sys.exit`."""
    file = _places(ending)[-1][0]
    return not (is_installed(file) or file.startswith("<") or file.endswith(job.details["script"] or "\0"))
