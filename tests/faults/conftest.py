import pytest

from covledger.api import CovledgerError

from .history import History
from .scale import FULL


@pytest.fixture
def history(repo):
    return History(repo)


@pytest.fixture
def refusal():
    """`refusal(work, *arguments)` is the error that it ends with."""

    def refused(work, /, *arguments, **named):
        with pytest.raises(CovledgerError) as caught:
            work(*arguments, **named)
        return caught.value

    return refused


@pytest.fixture
def lean(cli):
    """`cli`, without the transports that take most of a daemon's start."""
    cli.env["COVLEDGER_DISABLE"] = "mcp,dashboard"
    return cli


@pytest.fixture
def tell(request, capsys):
    """Prints a full run's figures."""

    def say(text):
        with capsys.disabled():
            print(f"\n{request.node.name}: {text}")

    return say if FULL else lambda text: None
