"""The `maven` plugin: runs `mvn test`."""

from collections.abc import Iterator
from importlib import import_module

from covledger.api import Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption
    from covledger_checks_api import Checks
    from covledger_java_api import SUFFIXES, Jvms

    from ._setup import detect, inspect

    yield Runner(
        name="maven",
        summary="Maven's tests, as Surefire runs them",
        suffixes=SUFFIXES,
        project_files=("pom.xml",),
        detect=detect,
        inspect=inspect,
        run=lambda job: import_module("._running", __name__).run(job),
        options=(
            RunnerOption(("-P", "--activate-profiles"), "text"),
            RunnerOption(("-o", "--offline")),
            RunnerOption(("-T", "--threads"), "text"),
            RunnerOption(("--groups", "-Dgroups"), "text", selects=True),
            RunnerOption(("--excluded-groups", "-DexcludedGroups"), "text", selects=True),
        ),
        needs=(Jvms, Checks),
        traces="files",
    )
