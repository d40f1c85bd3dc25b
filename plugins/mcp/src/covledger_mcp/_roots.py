"""Asking the bridge's client for its roots."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

QUESTION = "covledger-roots"
INPUT_REQUIRED = {"resultType": "input_required", "inputRequests": {QUESTION: {"method": "roots/list"}}}
"""How a server asks since protocol 2026-07-28. The client then repeats its request, with the answer."""
_PATIENCE_SECONDS = 3


def has_roots(capabilities: object) -> bool:
    return isinstance(capabilities, dict) and isinstance(capabilities.get("roots"), dict)


def folders(result: object) -> list[Path]:
    """Those roots of an answer that are folders on this machine."""
    match result:
        case {"roots": list(roots)}:
            return [folder for root in roots if (folder := _folder(root))]
    return []


def _folder(root: object) -> Path | None:
    match root:
        case {"uri": str(uri)} if uri.startswith(("file:///", "file://localhost/")):
            path = os.fsdecode(unquote_to_bytes(urlsplit(uri).path.encode(errors="replace")))
            return Path(path).resolve() if os.path.isdir(path) else None  # noqa: PTH112 (it never raises)
    return None


class Roots:
    """For the protocols with a handshake. Each call asks afresh, since not every client says when it has moved."""

    def __init__(self, write: Callable[[object], None]) -> None:
        self.offered = False
        self._write = write
        self._news = threading.Condition()
        self._asked = self._answered = self._given_up = 0
        self._result: object = None

    def current(self) -> list[Path]:
        """The last answer stands for a client that is silent, which is not waited for again until it speaks."""
        with self._news:
            if self.offered and self._answered >= self._given_up:
                number = self._asked = self._asked + 1
                self._write({"jsonrpc": "2.0", "id": f"{QUESTION}-{number}", "method": "roots/list"})
                if not self._news.wait_for(lambda: self._answered >= number or not self.offered, _PATIENCE_SECONDS):
                    self._given_up = number
            return folders(self._result)

    def hear(self, response: dict[str, Any]) -> None:
        question, _, number = str(response.get("id")).rpartition("-")
        with self._news:
            if question == QUESTION and number.isdecimal() and self._answered < int(number[:18]) <= self._asked:
                self._answered, self._result = int(number), response.get("result", self._result)
                self._news.notify_all()

    def changed(self) -> None:
        with self._news:
            self._given_up = 0

    def close(self) -> None:
        """No answer can come any more."""
        with self._news:
            self.offered = False
            self._news.notify_all()
