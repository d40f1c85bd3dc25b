"""Finding, starting, replacing and stopping the daemon. Nothing unverified is ever sent the token or a signal."""

import contextlib
import errno
import http.client
import json
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from .._errors import CovledgerError, busy
from .._platform.locks import FileLock
from .._settings import Settings
from .._text import some
from .lease import HANDOFF_PATH, Lease, lease_lock, read_lease, read_token
from .logfile import open_log

if TYPE_CHECKING:
    import subprocess

START_SECONDS = 45
_IDENTITY = ("pid", "instance_id", "version", "daemon_path", "common_db_path")


def clients_lock(home: Path) -> FileLock:
    """Every attached client shares this lock, so whoever can take it alone is the only client."""
    return FileLock(home / "clients.lock")


def _request(host: str, port: int, path: str, body: object, token: str, timeout: float) -> tuple[int, Any]:
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"} if token else {}
    try:
        connection.request("GET" if body is None else "POST", path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read(1 << 20))
    except (OSError, ValueError, http.client.HTTPException):
        return 0, None
    finally:
        connection.close()


def verified_health(lease: Lease, timeout: float = START_SECONDS) -> dict[str, Any] | None:
    """`/health`, if the lease's port answers. Refuses an answer from anyone but the lease's holder."""
    status, health = _request(lease.host, lease.port, "/health", None, "", timeout)
    if status != 200 or not isinstance(health, dict):
        return None
    if differing := [key for key in _IDENTITY if health.get(key) != getattr(lease, key)]:
        cause = f"The process on port {lease.port} is not the one that holds daemon.lock: its {differing[0]} differs."
        raise _incompatible(cause, "Inspect /health, daemon.lock and daemon.log; do not delete them.")
    return health


def ensure_daemon(settings: Settings, fingerprint: tuple[str, ...]) -> Lease:
    """A running daemon of this version with these plugins. Racing callers all end up with the same one."""
    _require_allowed(settings)
    settings.make_home()
    started, logged = time.monotonic(), 0
    child: subprocess.Popen[bytes] | None = None
    while time.monotonic() - started < START_SECONDS:
        if lease := read_lease(settings.home):
            try:
                health = verified_health(lease)
            except CovledgerError:
                if read_lease(settings.home) == lease:
                    raise
                continue
            if health and child and child.pid == lease.pid and set(health["plugins"]) != set(fingerprint):
                cause = f"The daemon that this client started finds other plugins: {difference(health, fingerprint)}."
                raise CovledgerError("plugin-mismatch", cause, "Install them in covledger's environment.", 409)
            # Another client may be replacing the same daemon, so a refusal waits a moment.
            if health and _accept(settings, fingerprint, lease, health, patient=time.monotonic() - started < 1):
                return lease
        elif not lease_lock(settings.home).is_held():
            if child is None or child.poll() in (0, LOST_RACE):
                logged, child = _log_size(settings), _spawn(settings)
            elif child.returncode is not None:
                raise _start_failed(settings, child.returncode, logged)
        time.sleep(0.03)
    if read_lease(settings.home) is None:
        cause = f"A command run with --no-daemon has held {settings.home} for {START_SECONDS} s."
        raise busy(cause, "Let it finish, or add --no-daemon to wait for your turn.")
    remedy = f"See {settings.home / 'daemon.log'}; `covledger daemon stop` ends a daemon that hangs."
    raise busy(f"The process that holds {lease_lock(settings.home).path} did not answer in {START_SECONDS} s.", remedy)


def _accept(
    settings: Settings, fingerprint: tuple[str, ...], lease: Lease, health: dict[str, Any], patient: bool
) -> bool:
    """Whether this daemon will do. If not, it has been asked to make way."""
    if lease.common_db_path != str(settings.common_db):
        raise _incompatible(f"The running daemon serves {lease.common_db_path}.", "Use that COVLEDGER_HOME.")
    if lease.version != __version__:
        if not _is_older(lease.version):
            cause = f"The running daemon is covledger {lease.version}, and this client is {__version__}."
            raise _incompatible(cause, "Upgrade or restart this client, or run `covledger daemon stop`.")
        _hand_off(settings.home, lease, only_if_idle=False)
        return False
    if set(health.get("plugins", ())) == set(fingerprint):
        return True
    alone = clients_lock(settings.home)
    try:
        if (alone.acquire() and _hand_off(settings.home, lease, only_if_idle=True)) or patient:
            return False
    finally:
        alone.release()
    cause = f"The daemon is in use by another client and has other plugins: {difference(health, fingerprint)}."
    remedy = "Use the same COVLEDGER_DISABLE and installation, or close the other clients, or `covledger daemon stop`."
    raise CovledgerError("plugin-mismatch", cause, remedy, 409)


def difference(health: dict[str, Any], fingerprint: tuple[str, ...]) -> str:
    theirs, ours = set(health.get("plugins", ())), set(fingerprint)
    sides = (("the daemon", theirs - ours), ("this client", ours - theirs))
    return "; ".join(f"only {side} has {some(sorted(only), 6)}" for side, only in sides if only)


def _is_older(version: str) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        return Version(version) < Version(__version__)
    except InvalidVersion:
        return False


def _hand_off(home: Path, lease: Lease, *, only_if_idle: bool) -> bool:
    body = {"token": lease.handoff_token, "only_if_idle": only_if_idle}
    status, _ = _request(lease.host, lease.port, HANDOFF_PATH, body, read_token(home), 5)
    return status == 202 and _wait_for_exit(home, lease, 20)


def _wait_for_exit(home: Path, lease: Lease, seconds: float) -> bool:
    """The daemon closes its listener and its stores before it gives up the lease."""
    deadline = time.monotonic() + seconds
    while read_lease(home) == lease:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def stop_daemon(home: Path) -> Lease | None:
    """Stop the running daemon, whatever its version, and return who it was."""
    if (lease := read_lease(home)) is None:
        return None
    if verified_health(lease, 5) and _hand_off(home, lease, only_if_idle=False):
        return lease
    import psutil

    # It does not answer. Its pid is believed only if that process has the lease open.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(lease.pid)
            if str(lease_lock(home).path) in [file.path for file in process.open_files()]:
                process.send_signal(number)
        if _wait_for_exit(home, lease, 8):
            return lease
    raise busy(f"The daemon (pid {lease.pid}) did not stop.", "End the process that holds daemon.lock yourself.")


LOST_RACE = 75
"""The exit status of a daemon that was started on demand and found the lease taken."""
NO_ROOM = 74
"""And of one that found the disk full."""


def _spawn(settings: Settings) -> "subprocess.Popen[bytes]":
    import subprocess

    # What this caller lets into its tests is not for other callers of the daemon.
    own = ("COVLEDGER_ALLOW_ENV", "COVLEDGER_INHERIT_ENV", "COVLEDGER_WITHHOLD_ENV", "COVLEDGER_RUN")
    env = {name: value for name, value in os.environ.items() if name not in own}
    env["COVLEDGER_HOME"] = str(settings.home)
    if env.get("PYTHONPATH"):
        # The daemon has another working folder, and must still find the plugins that we do.
        env["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in env["PYTHONPATH"].split(os.pathsep))
    log = open_log(settings.home)
    try:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "covledger", "serve", "--on-demand"],
            cwd=settings.home,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    finally:
        os.close(log)
    # A long-lived bridge must not keep a dead daemon as a zombie.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def _log_size(settings: Settings) -> int:
    try:
        return (settings.home / "daemon.log").stat().st_size
    except FileNotFoundError:
        return 0


def _start_failed(settings: Settings, status: int, logged: int) -> CovledgerError:
    """What stood in the log before, up to `logged`, is about other daemons."""
    log = settings.home / "daemon.log"
    last = log.read_bytes()[logged:][-4000:].decode(errors="replace").strip().rpartition("\n")[2]
    try:
        told = json.loads(last)
        return CovledgerError(told["code"], told["cause"], told["remedy"], 503)
    except (ValueError, LookupError, TypeError):
        if status == NO_ROOM:
            from .._faults import storage_failed

            return storage_failed(settings.home, OSError(errno.ENOSPC, "the daemon cannot start"))
        cause = f"The daemon did not start: {last or f'its exit status was {status}.'}"
        return CovledgerError("daemon-failed", cause, f"See {log}.", 503)


def listen(settings: Settings) -> socket.socket:
    _require_allowed(settings)
    family = socket.AF_INET6 if settings.host == "::1" else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        raise CovledgerError(
            "port-taken",
            f"Port {settings.port} cannot be used ({os.strerror(error.errno or 0)}), and no daemon of {settings.home} "
            "has it. Whatever does was left alone.",
            "Set COVLEDGER_PORT to another port, or to 0 for any free one.",
            503,
        ) from None
    # Connections inherit this. Without it, a reply written in two parts waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _require_allowed(settings: Settings) -> None:
    if not settings.daemon:
        cause = "This needs the daemon, and the settings say daemon = false."
        raise CovledgerError("invalid-setting", cause, f"Remove that from {settings.config_file}, or COVLEDGER_DAEMON.")


def _incompatible(cause: str, remedy: str) -> CovledgerError:
    return CovledgerError("daemon-incompatible", cause, remedy, 409)
