"""A failure cut down to what matters."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from attrs import frozen

from covledger.api import Context, SourceTree, clip, strip_escapes
from covledger_runs_api.runtimes import Runtime

from ._journal import Entry, RawCause, RawFrame
from ._records import Cause, Failure, Frame


@frozen
class Limits:
    message: int
    frames: int
    causes: int
    output: int


BRIEF, FULL = Limits(800, 5, 5, 1500), Limits(4000, 20, 10, 4000)
_LONGEST_TRACEBACK, _MOST_LOCALS, _LONGEST_VALUE = 8000, 25, 200


@frozen
class Trimmer:
    context: Context
    folder: Path
    conceal: Callable[[str], str]
    id: Callable[[str], str]
    """Conceals a test's id."""
    limits: Limits

    @property
    def root(self) -> Path:
        return self.context.checkout.root

    def text(self, text: str | None, limit: int) -> str | None:
        return clip(self.conceal(strip_escapes(text or "")).strip("\n").rstrip(), limit) or None

    def failure(self, entry: Entry, kind: Literal["failure", "error", "collection_error"]) -> Failure:
        first, *others = entry.causes or (RawCause(),)
        cause, stdout = self._cause(first, self.limits.message), self.text(entry.stdout, self.limits.output)
        return Failure(
            id=self.id(entry.id),
            kind=kind,
            message=cause.message,
            location=cause.location,
            frames=tuple(map(self._frame, self._that_matter(first))),
            phase=cause.phase,
            other_causes=tuple(self._cause(each, self.limits.message // 2) for each in others[: self.limits.causes])
            or None,
            cause_count=1 + len(others) if others else None,
            stdout=stdout,
            stderr=self.text(entry.stderr, max(self.limits.output - len(stdout or ""), self.limits.output // 4)),
            traceback=cause.traceback,
        )

    def _cause(self, cause: RawCause, longest: int) -> Cause:
        frames = self._that_matter(cause)
        return Cause(
            self.text(cause.phase, 100),
            self.text(cause.message, longest) or "The runner gave no message.",
            f"{self._name(frames[-1].file)}:{frames[-1].line or 1}" if frames else None,
            self.text(cause.traceback, _LONGEST_TRACEBACK),
        )

    def _that_matter(self, cause: RawCause) -> Sequence[RawFrame]:
        """The project's own: where the test made its call, and those nearest the fault."""
        frames = cause.frames or ()
        own = [frame for frame in frames if self._is_own(frame.file)]
        # Recursion would fill every place with one line.
        own = [a for a, b in zip(own, [*own[1:], None], strict=False) if not b or (a.file, a.line) != (b.file, b.line)]
        return [*own[:1], *own[1:][1 - self.limits.frames :]] or frames[-1:]

    def _is_own(self, file: str) -> bool:
        path, runtimes = Path(file), self.context.registry.declared(Runtime).values()
        installed = {name for each in runtimes for name in each.installed}
        return path.is_relative_to(self.root) and installed.isdisjoint(path.relative_to(self.root).parts)

    def _name(self, file: str) -> str:
        return os.path.relpath(file, self.folder) if Path(file).is_relative_to(self.root) else file

    def _frame(self, frame: RawFrame) -> Frame:
        values = list((frame.locals or {}).items())[:_MOST_LOCALS]
        return Frame(
            self._name(frame.file),
            frame.line,
            self.text(frame.function, 100),
            self.text((frame.code or self._line(frame)).strip(), _LONGEST_VALUE),
            {name: self.text(value, _LONGEST_VALUE) or "" for name, value in values} or None,
        )

    def _line(self, frame: RawFrame) -> str:
        if not (frame.line and self._is_own(frame.file)):
            return ""
        path = Path(frame.file).relative_to(self.root).as_posix()
        source = self.context.languages.read(path, SourceTree(self.root, [path]).read(path) or b"")
        return "".join(source.lines[frame.line - 1 : frame.line])
