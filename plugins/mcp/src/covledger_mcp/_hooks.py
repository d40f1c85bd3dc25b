"""`covledger hook`: what a client runs when an agent starts work, and when it would end its turn."""

import contextlib
import hashlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import msgspec
from attrs import evolve, frozen

from covledger.api import Client, CovledgerError, Edits, Reply, find_worktree, invalid_argument, read_edits

_MOST_HOLDS, _WAIT_SECONDS, _KEPT_SECONDS = 3, 1700, 30 * 86400
_OPENING = (
    "covledger has verified your change, and it is not tested. Do what `Next` says, or report this verdict as it is."
)


@frozen
class _Session:
    base: str | None
    settled: Edits
    """The tree as it was at the start, or when the agent last had an answer."""
    holds: int = 0
    """How often in a row its turn was kept from ending."""


def run_hook(client: Client, moment: str, name: str) -> None:
    event = _event()
    folder = event.get("cwd") or next(iter(event.get("workspace_roots") or ()), client.repo)
    output: dict[str, Any] = {}
    # Cursor also calls it for a turn that a person has stopped.
    if (worktree := find_worktree(folder)) and event.get("status", "completed") == "completed":
        id = next((event[key] for key in ("session_id", "conversation_id", "sessionId") if key in event), "")
        key = hashlib.sha256(ascii((id, worktree.root)).encode()).hexdigest()[:24]
        hook = _Hook(client, worktree.root, client.settings.home / "sessions" / key)
        output = hook.start() if moment == "start" else hook.stop(name)
    print(json.dumps(output))


def _event() -> dict[str, Any]:
    try:
        event = json.loads(sys.stdin.buffer.read().strip() or b"{}")
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise invalid_argument(
            "A hook reads a JSON object from its client.", "Set it up with `covledger setup --hooks`."
        )
    return event


class _Hook:
    def __init__(self, client: Client, root: Path, file: Path) -> None:
        self._client, self._root, self._file = client, root, file

    def start(self) -> dict[str, Any]:
        """A session that is resumed or compacted starts again, and keeps its base."""
        if self._session() is None:
            self._keep(_Session((edits := read_edits(self._root)).head, edits))
            # The run goes on in the daemon if it outlasts the call. The last hook reports any trouble.
            with contextlib.suppress(CovledgerError):
                self._verify(base="HEAD", quick=True, no_mutants=True)
            self._sweep()
        return {}

    def stop(self, name: str) -> dict[str, Any]:
        now = read_edits(self._root)
        session = self._session() or _Session(now.head, Edits(now.head, "", ""))
        if now == session.settled:
            if session.holds:
                self._keep(evolve(session, holds=0))
            return {}
        is_tested, text = self._answer(session.base)
        is_held = not is_tested and session.holds < _MOST_HOLDS
        self._keep(_Session(session.base, read_edits(self._root), session.holds + 1 if is_held else 0))
        if is_held:
            return _holding(name, f"{_OPENING}\n\n{text}")
        return {} if is_tested or name == "cursor" else {"systemMessage": f"covledger: {text}"}

    def _answer(self, base: str | None) -> tuple[bool, str]:
        deadline = time.monotonic() + _WAIT_SECONDS
        try:
            try:
                reply = self._verify(base=base)
            except CovledgerError as error:
                if error.code not in ("unknown-ref", "no-merge-base"):
                    raise
                reply = self._verify()
            while reply.envelope["data"].get("pending") and time.monotonic() < deadline:
                reply = self._verify(run_id=reply.envelope["data"]["run_id"])
        except CovledgerError as error:
            return False, str(error)
        return reply.envelope["data"]["verdict"] == "tested", reply.text

    def _verify(self, **arguments: object) -> Reply:
        return self._client.call("verify_change", {"repo_path": str(self._root), **arguments})

    def _session(self) -> _Session | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file.read_bytes(), type=_Session)
        return None

    def _keep(self, session: _Session) -> None:
        self._client.settings.make_home()
        self._file.parent.mkdir(exist_ok=True)
        self._file.write_bytes(msgspec.json.encode(session))

    def _sweep(self) -> None:
        for file in self._file.parent.iterdir():
            with contextlib.suppress(OSError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()


def _holding(name: str, reason: str) -> dict[str, Any]:
    if name == "cursor":
        return {"followup_message": reason}
    decision = {"decision": "block", "reason": reason}
    return {"hookSpecificOutput": {"hookEventName": "Stop", **decision}} if name == "vscode" else decision
