"""Has coverage.py say what can be covered in the sources that a suite may run."""

import contextlib
import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

import msgspec
from attrs import Factory, frozen

from covledger.api.services import TestJob

from ._layout import project_tops
from ._sources import is_source, project_sources


@frozen
class _Entry:
    path: str = ""
    """A shape's."""
    arcs: dict[str, msgspec.Raw] = Factory(dict)


class Shaper:
    """Another project's sources count too if the tests run them, each under its own project's coverage settings."""

    def __init__(self, job: TestJob, apart: Collection[Path], argv: list[str], env: Mapping[str, str]) -> None:
        """`argv` starts `covledger_shape`, but for its last argument."""
        self._job, self._site, self._apart, self._argv, self._env = job, job.site, apart, argv, env
        self._list = job.site.cache / "borrowed.json"

    def shape_expected(self) -> None:
        """The suite's own sources, and those of others that it has run before, which a part of it may not load."""
        own = [(self._site.folder, file) for file in project_sources(self._site, self._apart, self._job.shaped)]
        self._shape([*own, *self._borrowed(self._remembered())])

    def shape_rest(self) -> None:
        """After the run."""
        if self._tops == {self._site.folder}:
            return
        known = self._remembered()
        if new := self._borrowed(self._unshaped() - known):
            self._shape(new)
            self._list.write_text(json.dumps(sorted(map(str, known.union(file for _, file in new)))), "utf-8")

    @cached_property
    def _tops(self) -> set[Path]:
        return {self._site.root, self._site.folder, *project_tops(self._site)}

    def _remembered(self) -> set[Path]:
        try:
            return set(map(Path, json.loads(self._list.read_bytes())))
        except (OSError, ValueError):
            return set()

    def _unshaped(self) -> set[Path]:
        """Of the files that ran."""
        decode, ran, shaped = msgspec.json.Decoder(_Entry).decode, set[str](), set[str]()
        for trace in self._job.journal.glob("*.trace"):
            for line in trace.read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    ran.update((entry := decode(line)).arcs)
                    shaped.add(entry.path)
        return set(map(Path, ran - shaped))

    def _borrowed(self, files: Iterable[Path]) -> list[tuple[Path, Path]]:
        """The sources of other projects among them, each after its project's folder."""
        site, listed = self._site, self._site.files()
        inside = (file for file in sorted(files) if file.is_relative_to(site.root))
        sources = (file for file in inside if self._name(file) in listed and is_source(site, site.root, file))
        owned = ((next(each for each in file.parents if each in self._tops), file) for file in sources)
        return [(project, file) for project, file in owned if project != site.folder]

    def _name(self, file: Path) -> str:
        return file.relative_to(self._site.root).as_posix()

    def _shape(self, files: Iterable[tuple[Path, Path]]) -> None:
        by_project = defaultdict(list)
        for project, file in files:
            if self._name(file) not in self._job.shaped:
                by_project[str(project)].append(str(file))
        if not by_project:
            return
        (sources := self._job.scratch / f"sources-{secrets.token_hex(4)}.json").write_text(json.dumps(by_project))
        done = self._site.ask([*self._argv, str(sources)], self._env, seconds=3600)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            self._job.record("note", message=f"coverage.py could not analyse the sources: {reason}")
