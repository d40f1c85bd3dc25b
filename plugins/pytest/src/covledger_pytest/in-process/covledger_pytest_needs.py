"""Names the plugin whose absence would explain a failure. The toolchain knows whether it is absent."""

from __future__ import annotations

import re

from covledger_job import Job

# A plugin, without `pytest-` -> how its flags and settings begin.
_OPTIONS = {
    "cov": "cov|no-cov",
    "xdist": r"n(?:\d*|auto|logical)$|numprocesses|dist|maxprocesses|max-worker",
    "timeout": "timeout",
    "rerunfailures": "reruns|only-rerun",
    "django": "ds$|dc$|reuse-db|create-db|no-?migrations|django",
    "asyncio": "asyncio",
    "benchmark": "benchmark",
    "html": "html|self-contained-html",
    "randomly": "randomly",
    "random-order": "random-order",
    "socket": "disable-socket|allow-hosts|allow-unix-socket",
    "env": "env$",
    "mock": "mock",
    "mypy": "mypy$",
    "doctestplus": "doctest-plus|doctest-rst",
    "instafail": "instafail",
    "json-report": "json-report",
    "forked": "forked",
}
_FIXTURES = {"django": "db transactional_db settings client admin_client admin_user rf live_server mailoutbox"}
_REFUSED = re.compile(r"(?:unrecognized arguments|Unknown config option): (.*)")
_REQUIRED = re.compile(r"Missing required plugins: ([\w.-]+)")
_UNLOADED = re.compile(r"""Error importing plugin "(pytest_\w+|xdist)[\w.]*": No module named '\1'""")
_UNKNOWN = re.compile(r"fixture '(\w+)' not found|'(\w+)' not found in `markers`|Unknown pytest\.mark\.(\w+)")


def name_plugins(job: Job, id: str, message: str) -> None:
    """`id` is the failure's, and empty for a problem of the whole run."""

    def lacks(why: str, **which: str) -> None:
        job.journal.record("lacks", id=id, message=why, **which)

    if found := _REFUSED.search(message):
        words = found[1].split()
        for word in [word.partition("=")[0] for word in words if word.startswith("-")] or words:
            name, why = word.lstrip("-").replace("_", "-").lower(), f"pytest's configuration has {word}"
            if plugin := next((each for each, start in _OPTIONS.items() if re.match(start, name)), None):
                lacks(why, package=f"pytest-{plugin}")
            else:
                lacks(why, name=f"pytest-{name.partition('-')[0]}")
    elif found := _REQUIRED.search(message) or _UNLOADED.search(message):
        name = found[1].lower().replace("_", "-")
        lacks("pytest's configuration asks for a plugin", package="pytest-xdist" if name == "xdist" else name)
    elif found := _UNKNOWN.search(message):
        word = found[1] or found[2] or found[3]
        plugin = next((each for each, names in _FIXTURES.items() if word in names.split()), word)
        lacks(f"The tests use {word}", name=f"pytest-{plugin}")
    elif "async def functions are not natively supported" in message:
        lacks("Some tests are async", name="pytest-asyncio")
