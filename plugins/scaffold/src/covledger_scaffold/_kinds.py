"""The kinds of plugin that can be written. Each has a module and a test in templates/."""

from attrs import frozen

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
