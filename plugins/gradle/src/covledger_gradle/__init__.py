"""The `gradle` plugin: runs `gradle test`, with an init script that reports."""

from collections.abc import Iterator
from importlib import import_module

from covledger.api import Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption
    from covledger_java_api import SUFFIXES, Jvms

    from ._setup import PROJECT_FILES, detect, inspect

    yield Runner(
        name="gradle",
        summary="Gradle's `test` tasks",
        suffixes=SUFFIXES,
        project_files=PROJECT_FILES,
        detect=detect,
        inspect=inspect,
        run=lambda job: import_module("._running", __name__).run(job),
        options=(
            RunnerOption(("--offline",)),
            RunnerOption(("--parallel",)),
            RunnerOption(("--max-workers",), "number"),
        ),
        needs=(Jvms,),
        traces="files",
    )
