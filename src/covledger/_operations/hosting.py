"""What a `Context` needs of whoever serves its call: the host, or a local command's own process."""

import threading
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from .._caller import Caller
    from .._coverage.freshness import Witness
    from .._coverage.measuring import Measurement
    from .._coverage.reading import Job
    from .._git.checkout import Checkout
    from .._plugins.registry import Registry
    from .._settings import Settings
    from .._store.projects import Projects
    from .._wire.replies import Reply

Surface = Literal["mcp", "rest", "cli", "call", "dashboard"]


class Hosting(Protocol):
    settings: "Settings"
    registry: "Registry"
    closing: threading.Event

    @property
    def projects(self) -> "Projects": ...

    def checkout(self, repo: str) -> "Checkout": ...

    def measure(
        self, job: "Job", checkout: "Checkout", commit: str | None, witness: "Witness | None"
    ) -> "Measurement": ...

    def call(self, name: str, arguments: object, repo: str | None, surface: Surface, caller: "Caller") -> "Reply": ...
