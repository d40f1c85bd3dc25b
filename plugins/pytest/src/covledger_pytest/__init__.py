"""The `pytest` plugin: runs pytest with a reporter inside it. `in-process/` holds that reporter."""

from collections.abc import Iterator
from pathlib import Path

from covledger.api import Runner, hookimpl

_MAIN = Path(__file__).parent / "in-process" / "covledger_pytest_main.py"


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption
    from covledger_python_api import PROJECT_FILES, Pythons

    from ._detection import detect
    from ._members import apart

    yield Runner(
        name="pytest",
        summary="Python tests, with pytest 7 or later",
        suffixes=(".py",),
        project_files=PROJECT_FILES,
        detect=detect,
        inspect=lambda site: site.service(Pythons).inspect(site, "pytest"),
        run=lambda job: job.site.service(Pythons).run(job, _MAIN, apart=apart(job.site)),
        options=(
            RunnerOption(("-x", "--exitfirst"), selects=True),
            RunnerOption(("--maxfail",), "number", selects=True),
            RunnerOption(("-k",), "text", selects=True),
            RunnerOption(("-m",), "text", selects=True),
            RunnerOption(("--deselect",), "text", selects=True),
            RunnerOption(("--ignore",), "path", selects=True),
            RunnerOption(("--runxfail",)),
            RunnerOption(("--strict-markers",), is_kept=True),
            RunnerOption(("-l", "--showlocals")),
            RunnerOption(("--durations",), "number"),
            RunnerOption(("-W", "--pythonwarnings"), "text", is_kept=True),
            RunnerOption(("--import-mode",), "text", choices=("prepend", "append", "importlib"), is_kept=True),
            RunnerOption(("--disable-warnings",)),
        ),
        needs=(Pythons,),
        typed_as="pytest",
        traces="python",
        mutates="python",
        other_commands=_other_commands,
    )


def _other_commands(folder: Path) -> list[str]:
    from covledger_python_api.recipes import read_python_recipes

    return [line for recipe in read_python_recipes(folder) for line in recipe.lines]
