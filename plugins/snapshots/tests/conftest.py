import pytest

from covledger.api import Operation


@pytest.fixture
def export():
    """`export(host, format, output, **arguments)` answers as the command would, without its process."""

    def run(host, format, output, **arguments):
        operation, context = host.registry.declared(Operation)["snapshot_export"], host.context()
        context.surface = "cli"
        return operation.handler(context, operation.input(format, output=str(output), **arguments)).data

    return run


@pytest.fixture
def clone(make_repo):
    def run(origin, *options):
        copy = make_repo(init=False)
        copy.git("clone", "--quiet", *options, origin.path.as_uri(), ".")
        return copy

    return run
