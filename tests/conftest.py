import contextlib
import json
import os
import textwrap

import pytest


@pytest.fixture
def quick_daemon(cli, request):
    """Loading the MCP SDK is a third of a daemon's start, so only a test that connects gets it."""
    if "connect" not in request.fixturenames:
        cli.env["COVLEDGER_DISABLE"] += ",mcp"


@pytest.fixture
def install_plugin(cli, tmp_path):
    """Install a one-file plugin for the commands that `cli` runs, as pip would."""
    site = tmp_path / "site"
    cli.env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(site), cli.env.get("PYTHONPATH"))))

    def install(name, source, package=None):
        package = package or f"covledger_extra_{name}"
        info = site / f"{package}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[covledger]\n{name} = {package}\n")
        (site / f"{package}.py").write_text(textwrap.dedent(source))

    return install


@pytest.fixture
def slow_plugin(install_plugin, tmp_path):
    """The tool `slow` notes each call in the returned file, then sleeps in a query or a child that can be stopped."""
    log = tmp_path / "calls.log"
    log.touch()
    install_plugin(
        "slow",
        f"""
        import time
        from attrs import frozen
        from covledger.api import Answer, Operation, Route, hookimpl

        @frozen
        class Ask:
            seconds: int = 0
            query: bool = False

        def handle(context, ask):
            with open({str(log)!r}, "a") as log:
                log.write("start\\n")
            try:
                with context.project.database.read() as session:
                    if ask.query:
                        session.rows("SELECT sum(hash(range)) FROM range(1000000000000)")
                    time.sleep(ask.seconds)
            finally:
                with open({str(log)!r}, "a") as log:
                    log.write("end\\n")
            return Answer(ask)

        @hookimpl
        def covledger_operations():
            yield Operation("slow", "Wait.", Ask, Ask, "write", handle, lambda _: ["done"], ("coverage",),
                            routes=(Route("POST", "/api/slow"),))
        """,
    )
    return log


class Bridge:
    def __init__(self, process):
        self.process = process

    def send(self, id, method, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        self.send(1, "tools/call", name=tool, arguments=arguments)
        return self.receive()


@pytest.fixture
def connect(cli):
    """Start `covledger connect`, and wait until it has answered a ping."""
    with contextlib.ExitStack() as running:

        def start(*flags, **env):
            bridge = Bridge(running.enter_context(cli.start("connect", *flags, **env)))
            running.callback(bridge.process.kill)
            bridge.send(0, "ping")
            assert bridge.receive() == {"jsonrpc": "2.0", "id": 0, "result": {}}
            return bridge

        yield start
