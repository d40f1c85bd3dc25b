"""The `mocha` plugin: runs a project's own mocha."""

from collections.abc import Iterator

from covledger.api import Runner, hookimpl


@hookimpl
def covledger_runners() -> Iterator[Runner]:
    from ._runner import RUNNER

    yield RUNNER
