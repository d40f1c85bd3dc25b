"""pytest fixtures for testing plugins: real hosts, repositories and daemons, in a scratch home; and contract suites.

Load them with `-p covledger.testing`. See docs/reference/plugins.md.
"""

from ._commands import Cli, Response, Result
from ._fixtures import cli, make_host, make_repo, need, repo, scratch_home
from ._formats import FormatContract
from ._hosts import Coverage, ScratchHost
from ._processes import is_alive, wait_until
from ._repos import Repo
from ._runners import RunnerContract

__all__ = [
    "Cli",
    "Coverage",
    "FormatContract",
    "Repo",
    "Response",
    "Result",
    "RunnerContract",
    "ScratchHost",
    "cli",
    "is_alive",
    "make_host",
    "make_repo",
    "need",
    "repo",
    "scratch_home",
    "wait_until",
]
