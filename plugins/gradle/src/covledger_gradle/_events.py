"""What the init script reports."""

from pathlib import Path
from typing import Literal

import msgspec
from attrs import frozen

from covledger_java_api import JvmRun, Module, Result


@frozen
class _Event:
    event: Literal["module", "started", "ended", "result", "threshold"]
    folder: str = ""
    owner: str | None = None
    name: str = ""
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    seconds: float | None = None
    stack: str = ""
    classes: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    is_included: bool = False
    """It is of another build, whose tasks this one's graph does not show."""


class Events:
    def __init__(self, file: Path, run: JvmRun) -> None:
        self._file, self._run, self._read = file, run, 0
        self._modules = list[_Event]()
        self.has_threshold = self.has_failure = False

    def catch_up(self) -> None:
        with self._file.open("rb") as file:
            file.seek(self._read)
            while (line := file.readline()).endswith(b"\n"):
                self._read += len(line)
                self._add(msgspec.json.decode(line, type=_Event))

    def _add(self, event: _Event) -> None:
        owner = event.owner or "a test with no class"
        match event.event:
            case "module":
                self._modules.append(event)
            case "threshold":
                self.has_threshold = True
            case "started":
                self._run.started(owner)
            case "ended":
                self._run.ended(owner)
            case "result":
                self.has_failure |= event.outcome == "failed"
                self._run.add(
                    Result(Path(event.folder), owner, event.name, event.outcome, event.seconds, "", event.stack)
                )

    def modules(self) -> list[Module]:
        included = [each.folder for each in self._modules if each.is_included]
        return [
            Module(
                Path(each.folder),
                tuple(map(Path, each.classes)),
                (*map(Path, each.outputs), Path(each.folder, ".gradle"), Path(each.folder, ".kotlin")),
                frozenset(map(Path, (*each.needs, *included))),
            )
            for each in self._modules
        ]
