"""The `unittest` plugin: runs the standard library's tests. `in-process/` holds the loader and the reporter."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Runner, hookimpl

if TYPE_CHECKING:
    from covledger.api.services import Detection, Site, TestJob, TestsRan

_MAIN = Path(__file__).parent / "in-process" / "covledger_unittest_main.py"


def _detect(site: "Site") -> "Detection | None":
    from covledger.api.services import Detection
    from covledger_python_api import Pythons

    survey, layout = site.service(Pythons).survey(site), site.service(Pythons).layout(site)
    # unittest would pass over plain tests without a word.
    if survey.plain or not survey.cases:
        return None
    evidence = f"{survey.cases} has unittest tests", "no pytest-style test was found"
    return Detection(2 if survey.is_top else 1, evidence, layout.members(layout.projects))


def _run(job: "TestJob") -> "TestsRan":
    from covledger_python_api import Pythons

    pythons = job.site.service(Pythons)
    return pythons.run(job, _MAIN, apart=pythons.layout(job.site).projects)


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption
    from covledger_python_api import PROJECT_FILES, Pythons

    yield Runner(
        name="unittest",
        summary="Python tests, with the standard library alone",
        suffixes=(".py",),
        project_files=PROJECT_FILES,
        detect=_detect,
        inspect=lambda site: site.service(Pythons).inspect(site, "unittest"),
        run=_run,
        options=(
            RunnerOption(("-k",), "text", selects=True),
            RunnerOption(("-f", "--failfast"), selects=True),
            RunnerOption(("-p", "--pattern"), "text", selects=True),
            RunnerOption(("-b", "--buffer")),
            RunnerOption(("--locals",)),
        ),
        needs=(Pythons,),
        traces="python",
        mutates="python",
    )
