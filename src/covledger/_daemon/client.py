"""Calling the daemon, which is started, replaced or recovered as needed."""

import base64
import contextlib
import http.client
import json
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from .._caller import Environment
from .._errors import CovledgerError
from .._plugins.discovery import Installed, fingerprint, installed_plugins
from .._settings import Settings, load_settings
from .credentials import write_caller
from .launching import clients_lock, ensure_daemon
from .lease import CALL_PATH, CALLER_HEADER, PLUGINS_HEADER, REPO_HEADER, Lease, plugins_digest, read_lease, read_token

if TYPE_CHECKING:
    from .._wire.replies import Reply


class Client:
    """Safe to share between threads."""

    def __init__(
        self,
        repo: str,
        settings: Settings,
        plugins: Sequence[Installed],
        *,
        must_wait: bool = False,
        typed: bool = False,
        repo_is_named: bool = False,
    ) -> None:
        """Host only."""
        self.repo = repo
        self.repo_is_named = repo_is_named
        """By --repo. Otherwise it is the current folder."""
        self._environment, self._must_wait = Environment.here(settings, typed=typed), must_wait
        self._settings, self._plugins = settings, plugins
        self._presence = clients_lock(settings.home)
        self._attached: tuple[Lease, dict[str, str]] | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self._settings

    def setting_names(self) -> list[str]:
        """The host's, and those that the installed plugins list."""
        from .._plugins.settings import setting_names

        return setting_names(self._plugins)

    def toolsets(self) -> frozenset[str]:
        """Those of the enabled plugins. No daemon is asked."""
        from .._plugins.declarations import Operation
        from .._plugins.registry import Registry

        operations = Registry(self._plugins, self._settings, (Operation,)).declared(Operation)
        return frozenset(name for operation in operations.values() for name in operation.toolsets)

    def direct(self) -> tuple[str, dict[str, str]] | None:
        """The origin and headers for another program to call the daemon, or `None` if only its start can tell.

        Nothing is started or written.
        """
        where = read_lease(self._settings.home) or self._settings
        if not where.port or not (token := read_token(self._settings.home)):
            return None
        return _origin(where.host, where.port), {"Authorization": f"Bearer {token}", REPO_HEADER: _header(self.repo)}

    def browser_link(self, page: str, *, once: bool) -> str:
        """A URL that signs a browser in and leads to `page`, for ten minutes. The daemon is started if need be."""
        from urllib.parse import urlencode

        from .browsers import SIGN_IN_PATH, sign_in_code

        lease, code = self._daemon()[0], sign_in_code(read_token(self._settings.home) or "", once=once)
        return f"{_origin(lease.host, lease.port)}{SIGN_IN_PATH}?{urlencode({'code': code, 'next': page})}"

    def attach(self) -> None:
        """Make sure that a daemon with this client's version and plugins is running."""
        self._daemon()

    def _daemon(self, *, verify: bool = False) -> tuple[Lease, dict[str, str]]:
        with self._lock:
            # While the same lease is held the port is still that daemon's, so the token can go there.
            while verify or not self._attached or read_lease(self._settings.home) != self._attached[0]:
                if self._attached:
                    # The daemon may have gone because the plugins or their settings changed.
                    self._settings, self._plugins = load_settings(), installed_plugins()
                self._presence.release()
                wanted = fingerprint(self._plugins, self._settings)
                lease = ensure_daemon(self._settings, wanted)
                self._presence.acquire(shared=True, wait=30)
                headers = {"Authorization": f"Bearer {read_token(self._settings.home)}"}
                headers[CALLER_HEADER] = write_caller(self._environment, self._must_wait, lease.handoff_token)
                self._attached, verify = (lease, headers | {PLUGINS_HEADER: plugins_digest(wanted)}), False
            return self._attached

    def send(self, path: str, body: bytes, headers: Mapping[str, str] | None = None) -> http.client.HTTPConnection:
        """POST JSON, and return the connection to read the response from. Pass a failure to read it to `lost`.

        A request whose body never left cannot have been served, so it is offered once more, to a restored daemon.
        """
        try:
            connection = self._offer(path, len(body), headers or {}, verify=False)
        except OSError:
            try:
                connection = self._offer(path, len(body), headers or {}, verify=True)
            except OSError as error:
                cause = f"The daemon cannot be reached: {error}."
                raise CovledgerError("daemon-failed", cause, "Try again.", 503) from None
        try:
            connection.send(body)
        except OSError as error:
            connection.close()
            raise self.lost(error) from None
        return connection

    def _offer(self, path: str, size: int, headers: Mapping[str, str], *, verify: bool) -> http.client.HTTPConnection:
        """Send the headers and wait to be asked for the body, since a dying daemon still accepts connections."""
        lease, own = self._daemon(verify=verify)
        framing = {"Content-Type": "application/json", "Content-Length": str(size), "Expect": "100-continue"}
        # The daemon enforces the deadline. This one only bounds a daemon that has stopped altogether.
        connection = http.client.HTTPConnection(lease.host, lease.port, timeout=3700)
        try:
            connection.putrequest("POST", path)
            for name, value in {**framing, REPO_HEADER: self.repo, **own, **headers}.items():
                connection.putheader(name, _header(value))
            connection.endheaders()
            if not connection.sock.recv(1, socket.MSG_PEEK):
                raise ConnectionResetError("it closed the connection")
        except OSError:
            connection.close()
            raise
        return connection

    def lost(self, error: Exception) -> CovledgerError:
        """Restore the daemon after a request that may have been delivered. That request is never replayed."""
        with contextlib.suppress(CovledgerError):
            self._daemon(verify=True)
        return CovledgerError(
            "daemon-interrupted",
            f"The daemon went away during the request ({type(error).__name__}), which may have taken effect.",
            "It was not sent again. Repeat a read; check project_context before repeating a write or a run.",
            503,
        )

    def call(
        self,
        operation: str,
        arguments: object,
        *,
        own_command: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> "Reply":
        from .._wire.replies import Reply, Styled

        body = {"operation": operation, "arguments": arguments, "surface": "cli" if own_command else "call"}
        with contextlib.closing(self.send(CALL_PATH, json.dumps(body).encode())) as connection:
            try:
                with connection.getresponse() as response:
                    while "progress" in (answer := json.loads(response.readline())):
                        if progress:
                            progress(answer["progress"])
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise self.lost(error) from None
        if "code" in answer:
            raise CovledgerError(
                answer["code"], answer["cause"], answer["remedy"], answer.get("status", response.status)
            )
        return Reply(answer["envelope"], tuple(Styled(*line) for line in answer["lines"]), answer["exit_code"])


def _origin(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _header(value: str) -> str:
    """MCP's form for a value that a header cannot carry as it is."""
    if value.isascii() and value.isprintable() and value == value.strip() and not value.startswith("=?base64?"):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='surrogatepass')).decode()}?="
