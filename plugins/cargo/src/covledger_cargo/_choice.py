"""Which targets and tests a job runs."""

import re
from collections.abc import Collection, Sequence

from covledger.api.services import TestJob

from ._targets import WHOLE, Target

_MOST_NAMES = 5000


class Choice:
    def __init__(self, job: TestJob, targets: Sequence[Target]) -> None:
        self._job, self._wanted, self._met = job, [*job.selectors, *job.tests], set[str]()
        self._whole = _with_sharers(self._first(targets), targets)
        self.targets = [each for each in targets if each in self._whole or self._may_hold(each)]

    def _first(self, targets: Sequence[Target]) -> set[Target]:
        if not self._wanted:
            return {each for each in targets if not all(file in self._job.skip for file in each.files)}
        # A failure that is being checked may come of another test in its process.
        named = {each for each in targets if self._job.exhaustive and not each.files.isdisjoint(self._wanted)}
        return set(targets) if "." in self._wanted else named

    def _may_hold(self, target: Target) -> bool:
        if target.names is not None:
            return any(map(self._selectors_of, target.ids(target.names).values()))
        files = [each.partition("::")[0] for each in self._wanted if _may_name_unlisted(each, target)]
        return any(_is_within(file, each) for file in target.files for each in files)

    def _selectors_of(self, id: str) -> set[str]:
        """A selector is a folder, a file, a module, an item or a test."""
        starts = {id[: each.start()] for each in re.finditer(r"/|::|\[", id)}
        return {id, *starts}.intersection(self._wanted) if self._wanted else set()

    def names(self, target: Target) -> list[str] | None:
        """Those that are to run, if they are known."""
        if target.names is None or target in self._whole:
            return target.names
        return [name for name, id in target.ids(target.names).items() if self._selectors_of(id)]

    def filters(self, target: Target) -> list[str]:
        """They may let more run than is wanted."""
        if target in self._whole or not (target.has_harness or target.is_doctests):
            return []
        if (names := self.names(target)) is not None:
            return ["--exact", *names] if len(names) <= _MOST_NAMES else []
        # rustdoc splits its arguments at spaces, so no doctest can be named exactly.
        items = {each.partition("::")[2].rpartition("::")[2].partition("[")[0] for each in self._wanted}
        return [] if items & {"", "self"} else sorted(items)

    def takes(self, target: Target, id: str) -> bool:
        self._met |= (selectors := self._selectors_of(id))
        is_all = not target.has_harness and f"{target.relative(target.crate.root)}::{WHOLE}" in self._wanted
        if is_all:
            self._met.add(f"{target.relative(target.crate.root)}::{WHOLE}")
        return target in self._whole or is_all or bool(selectors)

    def report_absent(self) -> None:
        """After the run."""
        whole = {".", *(file for each in self._whole for file in each.files)}
        for id in (each for each in self._wanted if each not in self._met and each not in whole):
            if self._job.tests:
                self._job.record("missing", ids=[id])
            else:
                self._job.record("problem", message=f"{id} names no folder, file, module or test with tests here.")


def _may_name_unlisted(selector: str, target: Target) -> bool:
    return not target.is_doctests or "::tests::" not in selector or selector.endswith("]")


def _is_within(file: str, place: str) -> bool:
    return file == place or file.startswith(f"{place}/")


def _with_sharers(chosen: set[Target], targets: Collection[Target]) -> set[Target]:
    """A file is one unit, so all the targets that have tests in it run together."""
    while more := {
        each for each in targets if each not in chosen and any(not each.files.isdisjoint(it.files) for it in chosen)
    }:
        chosen = chosen | more
    return chosen
