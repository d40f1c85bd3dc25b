"""The real command line, and the real daemon that it starts."""

import http.client
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from .._daemon.lease import Lease, read_lease


@frozen
class Result:
    code: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)


@frozen
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Cli:
    """Change `env` to change the settings of later commands."""

    def __init__(self, home: Path, folder: Path, env: Mapping[str, str]) -> None:
        self.home = home
        self.folder = folder
        self.env = {**os.environ, "COVLEDGER_HOME": str(home), "COVLEDGER_PORT": "0", **env}
        self.env.pop("CI", None)
        self.argv = [sys.executable, "-P", "-m", "covledger"]

    def run(self, *arguments: str, stdin: str = "", **env: str) -> Result:
        done = subprocess.run(
            [*self.argv, *arguments], cwd=self.folder, env=self.env | env, input=stdin.encode(), capture_output=True
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def start(self, *arguments: str, **env: str) -> subprocess.Popen[bytes]:
        """Start a command with pipes. The caller ends it."""
        pipe = subprocess.PIPE
        argv = [*self.argv, *arguments]
        return subprocess.Popen(argv, cwd=self.folder, env=self.env | env, stdin=pipe, stdout=pipe, stderr=pipe)

    def daemon(self) -> Lease:
        """The running daemon's pid and port, after starting one if need be."""
        if (lease := read_lease(self.home)) is None:
            started = self.run("daemon", "start")
            assert started.code == 0, started.stderr
            lease = read_lease(self.home)
        assert lease is not None
        return lease

    @property
    def token(self) -> str:
        return (self.home / "token").read_text().strip()

    def http(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str | None] | None = None
    ) -> Response:
        """A request with the token and the repository's header. A header given as `None` is left out."""
        connection = http.client.HTTPConnection("127.0.0.1", self.daemon().port, timeout=60)
        sent: dict[str, str | None] = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json",
            "x-coverage-mcp-repo": str(self.folder),
            **(headers or {}),
        }
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            connection.request(method, path, data, {key: value.encode() for key, value in sent.items() if value})
            response = connection.getresponse()
            return Response(response.status, {k.lower(): v for k, v in response.getheaders()}, response.read())
        finally:
            connection.close()
