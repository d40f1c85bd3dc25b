"""The `unittest` plugin: runs the standard library's tests. `in-process/` holds the loader and the reporter."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Runner, hookimpl

if TYPE_CHECKING:
    from covledger.api.services import Detection, Site

_MAIN = Path(__file__).parent / "in-process" / "covledger_unittest_main.py"


def _detect(site: "Site") -> "Detection | None":
    from covledger.api.services import Detection
    from covledger_python_api import Pythons

    survey = site.service(Pythons).survey(site)
    # unittest would pass over plain tests without a word.
    if survey.plain or not survey.cases:
        return None
    return Detection(
        2 if survey.is_top else 1, (f"{survey.cases} has unittest tests", "no pytest-style test was found")
    )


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
        run=lambda job: job.site.service(Pythons).run(job, _MAIN),
        options=(
            RunnerOption(("-k",), "text", selects=True),
            RunnerOption(("-f", "--failfast"), selects=True),
            RunnerOption(("-p", "--pattern"), "text", selects=True),
            RunnerOption(("-b", "--buffer")),
            RunnerOption(("--locals",)),
        ),
        needs=(Pythons,),
        traces="python",
    )
