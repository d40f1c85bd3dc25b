"""The commands `check` and `gate`."""

from covledger.api import Answer, Command, Context, Flag, Operation

from ._request import Printed, Request


def _flag(name: str, metavar: str | None = None, *, is_path: bool = False) -> Flag:
    return Flag(name, name.rpartition("--")[2].replace("-", "_"), metavar=metavar, is_path=is_path)


_FLAGS = (
    _flag("--staged"),
    _flag("--range", "A..B"),
    _flag("--compare-branch", "REF"),
    _flag("--diff-file", "FILE"),
    _flag("--ignore-whitespace"),
    _flag("--include", "GLOB"),
    _flag("--exclude", "GLOB"),
    _flag("--no-exclude"),
    _flag("--config", "FILE", is_path=True),
    _flag("--no-config"),
    _flag("--coverage", "FILE", is_path=True),
    _flag("--no-coverage"),
    _flag("--commit", "REF"),
    _flag("--partial"),
    _flag("--branch-coverage"),
    _flag("--fail-under", "PERCENT"),
    _flag("--no-drop"),
    _flag("--baseline-report", "FILE", is_path=True),
    _flag("--baseline-snapshot", "ID"),
    *map(_flag, ("-v --verbose", "--markdown", "--sarif", "--github")),
    _flag("--sarif-out", "FILE"),
    _flag("--html-out", "FILE"),
)


def _operation(name: str, summary: str, flags: tuple[Flag, ...]) -> Operation[Request, Printed]:
    def handle(context: Context, request: Request) -> Answer[Printed]:
        from ._running import run

        return run(context, request, is_gate=name == "gate")

    command = Command(name, flags, local=True)
    return Operation(
        f"testgap_{name}", summary, Request, Printed, "read", handle, lambda out: out.lines, command=command
    )


OPERATIONS = (
    _operation("check", "Score how well a change is tested, from coverage reports. It needs no daemon.", _FLAGS),
    _operation(
        "gate", "As check, and exit 1 if the change is too risky, stale or unmeasured.", (*_FLAGS, _flag("--threshold"))
    ),
)
