"""A runner for `go test`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from covledger.api import Runner, hookimpl

if TYPE_CHECKING:
    from covledger.api.services import Detection, Site


def detect(site: "Site") -> "Detection | None":
    from covledger.api.services import Detection

    return Detection(3, ("it has go.mod",)) if (site.folder / "go.mod").is_file() else None


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption

    from ._running import run
    from ._toolchain import inspect

    yield Runner(
        name="go",
        summary="go test",
        suffixes=("_test.go",),
        detect=detect,
        inspect=inspect,
        run=run,
        options=(
            RunnerOption(("--short",), selects=True),
            RunnerOption(("-x", "--failfast"), selects=True),
            RunnerOption(("--race",)),
            RunnerOption(("--tags",), "text"),
        ),
        project_files=("go.mod",),
        traces="files",
    )
