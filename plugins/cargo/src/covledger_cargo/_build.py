"""Building the tests, and what Cargo says that it built."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import msgspec
from attrs import Factory, define, frozen

from covledger.api import decode
from covledger.api.services import Site

from ._causes import Cause, Frame, place_in
from ._toolchain import Rust, require_able

_PROGRAMS = ("bin", "example", "test", "bench", "custom-build")
_PROGRESS = re.compile(r"\s+(?:Compiling|Updating|Locking|Adding|Download\w+|Blocking|Finished|Executable) ")


class Dependency(msgspec.Struct):
    name: str
    kind: str | None = None
    path: str | None = None


class Root(msgspec.Struct):
    src_path: str


class Member(msgspec.Struct):
    name: str
    manifest_path: str
    dependencies: list[Dependency]
    targets: list[Root]


class Workspace(msgspec.Struct):
    workspace_root: str
    packages: list[Member]


class _Span(msgspec.Struct):
    file_name: str
    line_start: int
    byte_start: int = 0
    is_primary: bool = False
    expansion: "_Expansion | None" = None


class _Expansion(msgspec.Struct):
    span: _Span


class _Diagnostic(msgspec.Struct):
    level: str = ""
    rendered: str | None = None
    spans: list[_Span] = []


class _Target(msgspec.Struct):
    name: str = ""
    kind: list[str] = []
    src_path: str = ""
    doctest: bool = False


class _Profile(msgspec.Struct):
    test: bool = False


class _Message(msgspec.Struct):
    reason: str
    package_id: str = ""
    manifest_path: str = ""
    target: _Target = msgspec.field(default_factory=_Target)
    profile: _Profile = msgspec.field(default_factory=_Profile)
    filenames: list[str] = []
    executable: str | None = None
    message: _Diagnostic = msgspec.field(default_factory=_Diagnostic)


@frozen(eq=False, slots=False)
class Crate:
    """One of the project's own, as it was compiled."""

    package: Path
    name: str
    kind: str
    root: Path
    is_test: bool
    has_doctests: bool
    outputs: tuple[Path, ...]
    top: Path
    """The workspace's, where rustc runs."""

    @property
    def is_library(self) -> bool:
        return self.kind not in _PROGRAMS and not self.is_test

    @property
    def program(self) -> Path:
        return self.outputs[0]

    @cached_property
    def notes(self) -> Path | None:
        """rustc's list of the files that it read. Cargo links a program to another name, away from that list."""
        stem = self.name.replace("-", "_")
        for output in self.outputs:
            folders = [output.parent, output.parent / "deps"]
            own = output.stem.removeprefix("lib") if self.is_library else output.name
            twins = (each for folder in folders for each in folder.glob(f"{stem}-*") if not each.suffix)
            named = [own] if re.search(r"-[0-9a-f]{16}$", own) or self.is_library else []
            for name in named or (each.name for each in twins if filecmp.cmp(each, output)):
                if found := next((file for folder in folders[::-1] if (file := folder / f"{name}.d").is_file()), None):
                    return found
        return None

    @cached_property
    def files(self) -> frozenset[Path]:
        """Its modules, and what they include."""
        text = os.fsdecode(self.notes.read_bytes()) if self.notes else ""
        names = (line[:-1].replace("\\ ", " ") for line in text.split("\n") if line.endswith(":") and line[0] != "#")
        return frozenset([self.root, *(Path(os.path.normpath(self.top / name)) for name in names)])


class NotBuilt(Exception):
    def __init__(self, causes: Iterable[Cause]) -> None:
        self.causes = list(causes)


def read_workspace(rust: Rust) -> Workspace:
    asked = rust.site.ask([rust.cargo, "metadata", "--no-deps", "--format-version=1", "--color=never"], seconds=120)
    if asked.returncode:
        raise _refusal(rust.site, decode(asked.stderr), rust.site.folder)
    return msgspec.json.decode(asked.stdout, type=Workspace)


def _refusal(site: Site, said: str, top: Path) -> NotBuilt:
    require_able(site, said)
    said = said[max(said.find("error"), 0) :].strip()
    return NotBuilt([Cause(said, place_in(said, [top, site.folder]))])


@define
class Messages:
    """Those of `cargo test --no-run`."""

    site: Site
    top: Path
    crates: list[Crate]
    errors: dict[str, Cause]
    said: list[str]
    error_places: list[tuple[Path, int]] = Factory(list)
    """A file and a byte of it."""

    def add(self, line: str) -> None:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except ValueError:
            if not _PROGRESS.match(line) and len(self.said) < 500:
                self.said.append(line.rstrip("\n"))
            return
        if message.reason == "compiler-artifact" and "path+file:" in message.package_id:
            self.crates.append(self._crate(message))
        elif message.message.level.startswith("error") and (text := message.message.rendered or ""):
            frames = [*self._frames(message.message)] or [Frame(message.target.src_path)]
            spans = (each for each in message.message.spans if each.is_primary)
            self.error_places += [(self.top / each.file_name, each.byte_start) for each in map(_outermost, spans)]
            if not text.startswith("error: aborting due to"):
                self.errors.setdefault(text, Cause(text.strip(), tuple(frames)))

    def _crate(self, message: _Message) -> Crate:
        target, outputs = message.target, [message.executable] if message.executable else message.filenames
        return Crate(
            package=Path(message.manifest_path).parent,
            name=target.name,
            kind=target.kind[0],
            root=Path(os.path.normpath(target.src_path)),
            is_test=message.profile.test,
            has_doctests=target.doctest and not message.profile.test,
            # Those in `deps` have the longer paths, and the names that rustc gave them.
            outputs=tuple(map(Path, sorted(outputs, key=len, reverse=True))),
            top=self.top,
        )

    def _frames(self, diagnostic: _Diagnostic) -> Iterator[Frame]:
        """The uses of the macros that it is in, and then its place."""
        span, spans = next((each for each in diagnostic.spans if each.is_primary), None), list[_Span]()
        while span:
            spans.append(span)
            span = span.expansion.span if span.expansion else None
        return (Frame(os.path.normpath(self.top / each.file_name), each.line_start) for each in reversed(spans))

    def failure(self) -> NotBuilt:
        """Raises if it is this machine that cannot build them."""
        require_able(self.site, "\n".join(self.errors))
        return NotBuilt(self.errors.values()) if self.errors else _refusal(self.site, "\n".join(self.said), self.top)


def _outermost(span: _Span) -> _Span:
    """The use of the macro that it is in."""
    return _outermost(span.expansion.span) if span.expansion else span


def has_backdated_file(site: Site, folder: Path) -> bool:
    """Cargo goes by times, so it would miss a file that was put back with its old one, as by `mv` or `cp -p`."""
    if not (mark := folder / "covledger-built").exists():
        return False
    built, found = mark.stat().st_mtime_ns, (site.root / path for path in site.files())
    times = (each.lstat() for each in found if os.path.lexists(each))
    return any(each.st_mtime_ns < built < each.st_ctime_ns for each in times)
