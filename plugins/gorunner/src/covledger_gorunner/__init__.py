"""The `gorunner` plugin: runs `go test`."""

from collections.abc import Iterator
from importlib import import_module

from covledger.api import Extension, Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from covledger.api.services import RunnerOption

    from ._modules import detect
    from ._toolchain import inspect

    yield Runner(
        name="gotest",
        summary="go test, of Go 1.19 and later",
        suffixes=("_test.go",),
        project_files=("go.mod", "go.work"),
        detect=detect,
        inspect=inspect,
        run=lambda job: import_module("._run", __name__).run(job),
        options=(
            RunnerOption(("--run", "-run"), "text", selects=True),
            RunnerOption(("--skip", "-skip"), "text", selects=True),
            RunnerOption(("--short", "-short"), selects=True),
            RunnerOption(("--failfast", "-failfast"), selects=True),
            RunnerOption(("--race", "-race"), is_kept=True),
            RunnerOption(("--tags", "-tags"), "text", is_kept=True),
            RunnerOption(("--vet", "-vet"), "text"),
            RunnerOption(("--shuffle", "-shuffle"), "text"),
            RunnerOption(("--parallel", "-parallel"), "number"),
            RunnerOption(("-p",), "number"),
        ),
        typed_as="go test",
        traces="files",
        mutates="go",
    )


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_mutation_api import Harness

    yield Harness("go", lambda batch: import_module("._trials", __name__).open_rig(batch))
