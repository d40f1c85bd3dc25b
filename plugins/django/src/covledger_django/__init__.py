"""The `django` plugin: runs `manage.py test` with a reporter inside it. `in-process/` holds that reporter."""

from collections.abc import Iterator

from covledger.api import Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption
    from covledger_python_api import PROJECT_FILES, Pythons

    from ._detection import detect
    from ._running import inspect, run

    yield Runner(
        name="django",
        summary="Django's tests, as `manage.py test` runs them",
        suffixes=(".py",),
        project_files=(*PROJECT_FILES, "manage.py"),
        detect=detect,
        inspect=inspect,
        run=run,
        options=(
            RunnerOption(("-k",), "text", selects=True),
            RunnerOption(("--tag",), "text", selects=True),
            RunnerOption(("--exclude-tag",), "text", selects=True),
            RunnerOption(("-p", "--pattern"), "text", selects=True),
            RunnerOption(("--failfast",), selects=True),
            RunnerOption(("--parallel",), "text"),
            RunnerOption(("--settings",), "text"),
            RunnerOption(("--keepdb",)),
            RunnerOption(("-r", "--reverse")),
            RunnerOption(("--shuffle",), "number"),
            RunnerOption(("--debug-mode",)),
            RunnerOption(("-b", "--buffer")),
        ),
        needs=(Pythons,),
        traces="python",
        mutates="python",
    )
