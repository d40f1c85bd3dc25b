"""`covledger hook`: what a client runs when an agent starts work, and when it would end its turn."""

import contextlib
import hashlib
import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from attrs import evolve, frozen

from covledger.api import (
    Client,
    CovledgerError,
    Edits,
    Reply,
    Worktree,
    find_worktree,
    invalid_argument,
    read_edits,
    some,
)

from ._own_work import base_of_work, left_branches, read_tips

_MOST_HOLDS, _WAIT_SECONDS, _KEPT_SECONDS = 3, 1700, 30 * 86400
_OPENING = (
    "covledger has looked at the work in this checkout, and cannot call it tested. "
    "Do what `Next` says, or report this verdict as it is."
)


@frozen
class _Checkout:
    repository: str
    tips: Sequence[str]
    """The repository's commits when the session began."""
    first: Edits
    settled: Edits
    """The tree as it was at the start, or when the agent last had an answer."""
    holds: int = 0
    """How often in a row it has kept the turn from ending."""
    answered: Sequence[str] = ()
    """The commits that the agent has had an answer about."""


@frozen
class _Answer:
    verdict: str
    text: str
    new_waivers: Sequence[str] = ()


def run_hook(client: Client, moment: str, name: str) -> None:
    event = _event()
    worktrees = _worktrees([event["cwd"]] if event.get("cwd") else event.get("workspace_roots") or [client.repo])
    id = next((event[key] for key in ("session_id", "conversation_id", "sessionId") if key in event), None)
    key = hashlib.sha256(ascii(id or worktrees).encode()).hexdigest()[:24]
    hook = _Hook(client, client.settings.home / "sessions" / key)
    output: dict[str, Any] = {}
    if moment == "start":
        hook.start(worktrees)
    # Cursor also calls it for a turn that a person has stopped.
    elif event.get("status", "completed") == "completed":
        output = hook.stop(worktrees, name)
    print(json.dumps(output))


def _worktrees(folders: Sequence[str]) -> list[Worktree]:
    found = list(filter(None, map(find_worktree, folders)))
    named = os.environ.get("CLAUDE_PROJECT_DIR")
    if project := find_worktree(named) if named else None:
        # A stranger's repository, which the agent has only stepped into, is not ours to run.
        return [each for each in found if each.repository == project.repository] or [project]
    return found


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
    def __init__(self, client: Client, file: Path) -> None:
        self._client, self._file = client, file
        # Those of the session, by their tops.
        self._checkouts: dict[str, _Checkout] = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._checkouts = msgspec.json.decode(file.read_bytes(), type=dict[str, _Checkout])

    def start(self, worktrees: Sequence[Worktree]) -> None:
        """A session that is resumed or compacted starts again, and keeps its base."""
        for each in worktrees:
            if str(each.root) in self._checkouts:
                continue
            if self._tips_of(each) is not None:
                self._join(each)
            else:
                edits = read_edits(each.root)
                self._checkouts[str(each.root)] = _Checkout(each.repository, read_tips(each.root), edits, edits)
            self._keep()
            # The run goes on in the daemon if it outlasts the call. The last hook reports any trouble.
            with contextlib.suppress(CovledgerError):
                self._verify(each.root, base="HEAD", quick=True, no_mutants=True)
            self._sweep()

    def stop(self, worktrees: Sequence[Worktree], name: str) -> dict[str, Any]:
        """Of every checkout that the session has been in, wherever the agent stands now."""
        for each in worktrees:
            if str(each.root) not in self._checkouts:
                self._join(each)
        tops = [Path(top) for top in self._checkouts if Path(top, ".git").exists()]
        answers = [answer for top in tops for answer in self._judge(top)]
        text = "\n\n".join(each.text for each in answers if each.verdict != "tested")
        if tops:
            self._keep()
        if any(self._checkouts[str(top)].holds for top in tops):
            return _holding(name, f"{_OPENING}\n\n{text}")
        if not text and (waived := [waiver for each in answers for waiver in each.new_waivers]):
            text = f"Tested, but for what the change itself waives: {some(waived)}."
        return {"systemMessage": f"covledger: {text}"} if text and name != "cursor" else {}

    def _tips_of(self, worktree: Worktree) -> Sequence[str] | None:
        known = self._checkouts.values()
        return next((each.tips for each in known if each.repository == worktree.repository), None)

    def _join(self, worktree: Worktree) -> None:
        """A checkout whose start was not seen, such as a new worktree. All its edits count."""
        tips, clean = self._tips_of(worktree), Edits(None, "", "")
        tips = read_tips(worktree.root) if tips is None else tips
        self._checkouts[str(worktree.root)] = _Checkout(worktree.repository, tips, clean, clean)

    def _judge(self, root: Path) -> list[_Answer]:
        """Empty if there is no new work."""
        known, now = self._checkouts[str(root)], read_edits(root)
        answer = None if now == known.settled else self._answer_if_worked(root, known, now)
        # What the tests write is no new work. But an edit during the run makes it unknown, and has yet to be judged.
        after = read_edits(root) if answer else now
        settled = now if answer and answer.verdict == "unknown" and after.tracked != now.tracked else after
        answered = [*known.answered, now.head] if answer and now.head else known.answered
        left = left_branches(root, {*known.tips, *answered, now.head}) if now.head else {}
        answers = [*filter(None, [answer]), *map(_about_left_branch, left)]
        is_held = any(each.verdict != "tested" for each in answers) and known.holds < _MOST_HOLDS
        holds = known.holds + 1 if is_held else 0
        self._checkouts[str(root)] = evolve(known, settled=settled, holds=holds, answered=[*answered, *left.values()])
        return answers

    def _answer_if_worked(self, root: Path, known: _Checkout, now: Edits) -> _Answer | None:
        base = now.head and base_of_work(root, now.head, known.tips)
        is_idle = base == now.head and now in (evolve(known.first, head=base), Edits(base, "", ""))
        return None if is_idle else self._answer(root, base)

    def _answer(self, root: Path, base: str | None) -> _Answer:
        deadline = time.monotonic() + _WAIT_SECONDS
        try:
            reply = self._verify(root, base=base)
            while reply.envelope["data"].get("pending") and time.monotonic() < deadline:
                reply = self._verify(root, run_id=reply.envelope["data"]["run_id"])
        except CovledgerError as error:
            return _Answer("unknown", str(error))
        data = reply.envelope["data"]
        waived = [f"{each['subject']} ({each['reason']})" for each in data.get("waivers") or () if each.get("is_new")]
        # The default base may be a later commit, which would hide the agent's earlier ones.
        asked = json.dumps({"base": base})
        again = f"\nWhen you verify again, keep this base: verify_change with {asked}." if base else ""
        return _Answer(data["verdict"], reply.text + again, waived)

    def _verify(self, root: Path, **arguments: object) -> Reply:
        return self._client.call("verify_change", {"repo_path": str(root), **arguments})

    def _keep(self) -> None:
        self._client.settings.make_home()
        self._file.parent.mkdir(exist_ok=True)
        self._file.write_bytes(msgspec.json.encode(self._checkouts))

    def _sweep(self) -> None:
        for file in self._file.parent.iterdir():
            with contextlib.suppress(OSError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()


def _about_left_branch(name: str) -> _Answer:
    said = f"Unknown: the branch {name} has new commits, which cannot be verified while another is checked out."
    return _Answer("unknown", f"{said}\nNext: Switch to that branch and verify, unless you have done so.")


def _holding(name: str, reason: str) -> dict[str, Any]:
    if name == "cursor":
        return {"followup_message": reason}
    decision = {"decision": "block", "reason": reason}
    return {"hookSpecificOutput": {"hookEventName": "Stop", **decision}} if name == "vscode" else decision
