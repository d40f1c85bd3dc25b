import contextlib
import json

import pytest

from covledger.api import Operation
from covledger_evidence_api import Evidence

CART = """\
def total(prices, code):
    amount = sum(prices)
    if code == "STAFF":
        return discount(amount)
    return amount


def discount(amount):
    return amount // 2
"""


@pytest.fixture
def shop(repo):
    repo.commit({".gitignore": "*.info\n", "cart.py": CART.replace("// 2", "- 1")})
    repo.git("tag", "v1.0")
    repo.commit({"cart.py": CART})
    repo.git("tag", "-a", "v1.1", "-m", "Second")
    return repo


class Served:
    """A server started as its printed configuration says, spoken to line by line."""

    def __init__(self, process):
        self.process = process
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.request("initialize", **hello)
        process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def request(self, method, **params):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def call(self, tool, /, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)["result"]["structuredContent"]

    def data(self, tool, /, **arguments):
        return self.call(tool, **arguments)["data"]["data"]

    def code(self, tool, /, **arguments):
        return self.call(tool, **arguments).get("error", {}).get("code")


@pytest.fixture
def evidence(cli):
    def run(*arguments):
        done = cli.run("evidence", *arguments, CI="true")
        assert done.code == 0, done.stderr
        return done

    return run


class Owner:
    """The owner's commands in this process, which is many times quicker than `evidence`."""

    def __init__(self, host):
        self.host, self.service = host, host.context().service(Evidence)

    def index(self, **depth):
        self.service.index(self.host.context(), **depth)

    def ask(self, tool, /, **arguments):
        return self.service.ask(self.host.context(), tool, arguments)

    def run(self, command, **arguments):
        operation = self.host.registry.declared(Operation)[f"evidence_{command}"]
        printed = operation.handler(self.host.context(), operation.input(json=True, **arguments)).data.lines
        return json.loads("".join(line for line in printed if isinstance(line, str)))


@pytest.fixture
def owner(make_host, shop):
    return Owner(make_host(shop))


@pytest.fixture
def serve(cli, owner):
    with contextlib.ExitStack() as running:

        def start():
            arguments = owner.run("config")["mcpServers"]["covledger-evidence"]["args"]
            process = running.enter_context(cli.start(*arguments[arguments.index("evidence") :]))
            running.callback(process.kill)
            return Served(process)

        yield start
