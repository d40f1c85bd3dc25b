"""Finding the result files under the paths that were given, and reading them as runs of scenarios."""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from attrs import Factory, define

from covledger.api import CovledgerError, some

from . import _conformance, _junit
from ._files import TooLarge, Unreadable, reason
from ._model import STATUSES, Row, ScenarioRun, Side

_NEVER_RESULTS = (".git", "node_modules")


def result_files(top: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """In a fixed order. Links to folders are not followed."""
    if os.path.exists(top) and not os.path.isdir(top):  # noqa: PTH110, PTH112 (they never raise)
        yield top
        return
    for folder, inner, names in os.walk(top, onerror=on_error):
        inner[:] = sorted(name for name in inner if name not in _NEVER_RESULTS)
        for name in sorted(names):
            if name == _conformance.FILE_NAME or name.lower().endswith(".xml"):
                yield Path(folder, name)


@define
class Results:
    """Gathers runs, and a warning for each file that had to be skipped."""

    limit: int
    side: Side | None
    known: Container[str]
    runs: list[ScenarioRun] = Factory(list)
    warnings: list[str] = Factory(list)
    unreadable: int = 0
    _seen: set[str] = Factory(set)

    def read_all(self, paths: Iterable[str]) -> None:
        for top in map(Path, paths):
            if not os.path.exists(top):  # noqa: PTH110 (it never raises)
                remedy = "Run the suite first, and give the folder or the JUnit file that it wrote as --results."
                raise CovledgerError("no-results", f"{top} does not exist.", remedy)
            self.read(top, result_files(top, lambda error: self._skip(error.filename, reason(error))))

    def read(self, top: Path, files: Iterable[Path]) -> None:
        """A file that was named by itself has to be readable; one that was found in a folder is skipped if not."""
        # Shards and per-class files repeat a suite's name, and together they are one run of it.
        suites: dict[str, list[Row]] = {}
        for file in files:
            if (real := os.path.realpath(file)) in self._seen:
                continue
            self._seen.add(real)
            try:
                if file.name == _conformance.FILE_NAME:
                    self._read_scenario(file, top)
                elif file.suffix == ".json":
                    raise Unreadable("a scenario's results are known by the name checks.json, and by their folder")
                else:
                    for name, rows in _junit.read_suites(file, self.limit).items():
                        suites.setdefault(name, []).extend(rows)
            except Unreadable as error:
                if file == top:
                    raise _refusal(file, error) from None
                if not isinstance(error, _junit.NotJUnit):
                    self._skip(file, str(error))
        self.runs += [ScenarioRun(f"junit:{name}", rows, top) for name, rows in suites.items()]

    def _read_scenario(self, file: Path, top: Path) -> None:
        if not (key := _conformance.key_of(file.parent, top, self.side, self.known)):
            self.warnings.append(f"{file} is skipped: an authorization server's scenarios have no key.")
            return
        rows = _conformance.read_rows(file, self.limit)
        self.runs.append(ScenarioRun(key, rows, file))
        if odd := sorted({status for _, status in rows} - STATUSES):
            self.warnings.append(f"{file} has an unknown status, which counts for nothing: {some(odd)}.")
        if meant := _conformance.buried_key(file.parent, key, self.side, self.known):
            self.warnings.append(f"{file} is read as {key}. If it is {meant}, give the folder that the suite wrote.")

    def _skip(self, path: object, why: str) -> None:
        self.unreadable += 1
        self.warnings.append(f"{path} cannot be read, and is skipped: {why}.")

    def nothing(self, cause: str, remedy: str) -> CovledgerError:
        """The error for results of no use, with the first warning, which is the likely reason."""
        return CovledgerError("no-results", " ".join([cause, *self.warnings[:1]]), remedy)


def _refusal(file: Path, error: Unreadable) -> CovledgerError:
    cause = f"{file} cannot be read: {error}."
    if isinstance(error, TooLarge):
        return CovledgerError("report-too-large", cause, "Leave the tests' output out of it, or split it.")
    remedy = "Give a whole JUnit XML file, a checks.json, or a folder that holds them."
    if isinstance(error, _junit.NotJUnit):
        return CovledgerError("report-unrecognised", cause, remedy)
    return CovledgerError("report-malformed", cause, remedy)
