"""The kinds of plugin that can be written. Each has a module and a test in templates/."""

from collections.abc import Mapping

from attrs import Factory, frozen

from covledger.api import BaselineResolver, Operation, ReportFormat, ReviewTask, Runner, Transport


@frozen
class Kind:
    record: type
    description: str
    usage: str
    """A command that uses it. `$name` is the plugin's name, and `$word` that with underscores."""
    providers: tuple[str, ...] = ()
    """The other plugins that its tests need."""
    dependencies: tuple[str, ...] = ()
    more_files: Mapping[str, str] = Factory(dict)
    """A path in its package -> the template of that file."""


KINDS = {
    "format": Kind(ReportFormat, "A coverage report format", "covledger import coverage.$name"),
    "runner": Kind(Runner, "A test runner", "covledger test --runner $name", ("runs", "testrun")),
    "review-task": Kind(
        ReviewTask, "A review task", "covledger review $word", ("lcov", "snapshots", "baselines", "review"), ("attrs",)
    ),
    "baseline-resolver": Kind(
        BaselineResolver, "A kind of baseline", "covledger review --baseline $word", ("lcov", "snapshots", "review")
    ),
    "transport": Kind(
        Transport,
        "A route in the daemon",
        """covledger daemon start
curl -H "Authorization: Bearer $$(cat ~/.covledger/token)" "http://127.0.0.1:59471/plugins/$name?repo=$$PWD\"""",
        ("lcov", "snapshots"),
        ("litestar",),
    ),
    "operation": Kind(Operation, "A command, tool and route", "covledger $name", ("lcov", "snapshots"), ("attrs",)),
}

# The other starting points of a runner, by `--language`. Their templates are named as the kind `runner-LANGUAGE`.
RUNNERS = {
    "node": Kind(
        Runner,
        "A runner of JavaScript tests",
        "covledger test --runner $name",
        ("runs", "testrun", "istanbul", "verify", "snapshots", "baselines"),
        more_files={"driver.cjs": "runner-node-driver.cjs", "worker.cjs": "runner-node-worker.cjs"},
    ),
    "python": Kind(
        Runner,
        "A runner of Python tests",
        "covledger test --runner $name",
        ("runs", "testrun", "coveragepy", "verify", "snapshots", "baselines"),
        more_files={"in-process/covledger_${word}_main.py": "runner-python-main.py"},
    ),
}
