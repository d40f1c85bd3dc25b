"""Where a suite starts from: the nearest ledger that still holds, and the tests that the change since can affect."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, partial

from attrs import evolve, frozen

from covledger.api import plural, some
from covledger_testrun_api import Suite
from covledger_verify_api import Analyst, Everything, Follower, Ledger, Selection, Selector, Shape, Situation

from ..bench import Bench, Job, from_folder
from ..ledger.conditions import outdated
from .company import Company, Neighbours

# About what it costs to start a runner once more.
_CHEAP_SECONDS = 0.5
_COMPANY_SECONDS, _NEAR_SECONDS = 0.3, 0.05
_MOST = 2 / 3
_Shapes = tuple[Shape, ...]


@frozen
class Start:
    ledger: Ledger
    selector: Selector
    follow: Follower
    unlisted: str | None
    """What differs from the ledger's besides the files that git lists."""

    @cached_property
    def _test_files(self) -> set[str]:
        return {unit.file for unit in self.ledger.units.values() if unit.kind == "file" and unit.file}

    @property
    def is_reached(self) -> bool:
        """Whether the results of the tests that are not selected may no longer hold."""
        selection = self.selector.selection
        return selection.is_guess or (not self.ledger.is_isolated and bool(selection.reaches or self.unlisted))

    def carried(self, blank: Ledger) -> Ledger:
        """The ledger as that of the working tree, with no test run. It is the same object if nothing differs."""
        old, is_same = self.ledger, not (self.selector.selection.changed or self.unlisted)
        if is_same and old.commit == blank.commit:
            return old
        return evolve(
            old,
            commit=blank.commit,
            ids=blank.ids,
            executable=blank.executable,
            edits=blank.edits,
            ignored=blank.ignored,
            scope="affected" if self.is_reached else old.scope,
            is_confirmed=old.is_confirmed and is_same,
        )

    def add(self, company: Company) -> None:
        selection = self.selector.selection
        selection.units |= company.tests
        selection.files |= company.files

    def add_company(self, suite: Suite, *, quick: bool) -> None:
        """That of the selected tests, as far as it costs less than a second run would in case of a failure."""
        units, neighbours = self.selector.selection.units, Neighbours(self.follow, self.selector.roles)
        near = neighbours.near(units, _NEAR_SECONDS, neighbours.entangled(units, with_own_files=not quick))
        # If it is cheap, nothing is left to a guess at what their own files will import.
        for present in neighbours.imports_seen, neighbours.imports_of:
            providers = neighbours.providers(units, present(units))
            skipped = self.job(suite).skipped_files if providers.files else ()
            unloaded = Company(providers.tests, providers.files.intersection(skipped))
            if neighbours.seconds(unloaded) < _COMPANY_SECONDS:
                self.add(unloaded)
                break
        self.add(Company(frozenset(near)))

    def job(self, suite: Suite, *, load_all: bool = False) -> Job:
        """`load_all` imports every test file, as a whole run does."""
        old, selection = self.ledger, self.selector.selection
        needed = {*selection.files, *selection.changed}
        if old.traces_tests:
            chosen = [old.tests[id] for id in selection.units if id in old.tests]
        else:
            chosen = [test for id, test in old.tests.items() if old.unit_of(id) in selection.units]
        needed.update(test.file for test in chosen if test.file)
        needed.update(suite.folder + each.partition("::")[0] for each in selection.units)
        files = set() if load_all and old.traces_tests else self._test_files - needed
        skip = {from_folder(file, suite.folder) for file in files}
        if old.traces_tests:
            others = (id for id, test in old.tests.items() if test.file not in files and id in old.units)
            skip.update(id for id in others if id not in selection.units)
        return Job(old, selection, files, skip, self.selector.lasting)

    def why_whole(self, suite: Suite, *, quick: bool) -> str | None:
        """Why leaving tests out would not pay. With `quick` that is only if there are none to leave out."""
        costs, job = self.follow.costs, self.job(suite)
        units, running = self.ledger.units, job.selection.units
        loaded = self._test_files.difference(job.skipped_files)
        running = running | {name for name, unit in units.items() if unit.file in loaded and unit.kind == "file"}
        if running >= costs.keys():
            return reason(job.selection) if quick else "the change can affect them all"
        if quick:
            return None
        total, affected = sum(costs.values()), sum(costs.get(name, 0) for name in running)
        if total - affected < _CHEAP_SECONDS:
            return "leaving some out would save no time"
        return "the change can affect most of them" if affected > _MOST * total else None


def reason(selection: Selection) -> str:
    if not (changed := sorted(selection.changed)):
        return "the last failures"
    return f"those that {some(changed, 2) if len(changed) < 3 else plural(len(changed), 'changed file')} can affect"


def find_start(
    bench: Bench, suite: Suite, blank: Ledger, earlier: Sequence[Ledger], last_failures: Collection[str], *, quick: bool
) -> Start:
    """`earlier` has the latest ledger first. If none will do, it raises `Everything` with the nearest one's reason."""
    reasons = []
    # The latest stays first among equals.
    for ledger in sorted(earlier, key=lambda each: _distance(bench, suite, each)) if earlier[1:] else earlier:
        try:
            start = _start_from(bench, suite, blank, ledger, quick=quick)
        except Everything as everything:
            reasons.append(str(everything))
            continue
        start.selector.complete(last_failures)
        if blank.traces is None and start.selector.selection.runs:
            raise Everything("the last run failed")
        return start
    raise Everything(reasons[0] if reasons else "this is the first run")


def _start_from(bench: Bench, suite: Suite, blank: Ledger, ledger: Ledger, *, quick: bool) -> Start:
    if why := outdated(bench.context, bench.turn, suite, ledger, blank):
        raise Everything(why)
    changed = bench.changed(ledger)
    if changed and blank.traces is None:
        raise Everything(f"{suite.runner.name} does not say what each test ran")
    others, before = [each for each in bench.suites if each != suite], bench.old_texts(suite, ledger, changed)
    analyst, is_named = bench.analyst(suite), cache(partial(bench.is_named, among=ledger.marks))
    if restated := _restated(bench, analyst, ledger, before):
        ledger, changed = _moved_to(ledger, blank, restated), changed - restated.keys()
    situation = Situation(ledger, suite, others, bench.roles, before.get, bench.text, quick, is_named, bool(restated))
    selection = (selector := analyst.selector(situation)).select(changed, bench.contents.ids)
    if not (selection.reaches or ledger.is_isolated):
        selection.reaches = any(map(is_named, changed))
    return Start(ledger, selector, analyst.follower(ledger), _unlisted(ledger, blank))


def _restated(bench: Bench, analyst: Analyst, ledger: Ledger, before: Mapping[str, bytes]) -> dict[str, _Shapes]:
    read, found = bench.context.languages.read, {}
    for path, old in before.items():
        new = bench.text(path) if (path in ledger.executable) == (path in bench.contents.executable) else None
        if (
            new is not None
            and (shapes := analyst.restate(read(path, new), read(path, old), ledger, bench.text)) is not None
        ):
            found[path] = shapes
    return found


def _moved_to(ledger: Ledger, blank: Ledger, restated: Mapping[str, _Shapes]) -> Ledger:
    edits = {path: text for path, text in ledger.edits.items() if path not in restated}
    return evolve(
        ledger,
        ids=ledger.ids | {path: blank.ids[path] for path in restated},
        edits=edits | {path: blank.edits[path] for path in restated if path in blank.edits},
        shapes=ledger.shapes | {path: shapes for path, shapes in restated.items() if shapes},
        is_confirmed=False,
    )


def _unlisted(ledger: Ledger, blank: Ledger) -> str | None:
    if ledger.conditions and "git" in ledger.conditions.programs and ledger.commit != blank.commit:
        return "the tests run git, and there is a new commit"
    differing = sorted({path for path, _ in ledger.ignored.items() ^ blank.ignored.items()})
    if files := [path for path in differing if not path.endswith("/")]:
        return f"{some(files, 2)}, which git does not list, changed"
    return f"{differing[0]} holds too many ignored files to tell whether one has changed" if differing else None


def _distance(bench: Bench, suite: Suite, ledger: Ledger) -> tuple[int, ...]:
    """The files that differ, and the distinct lines of those that can be compared."""
    changed = bench.changed(ledger)
    texts = bench.old_texts(suite, ledger, changed) if len(changed) < 20 else {}
    sides = ((set(text.split(b"\n")), set((bench.text(path) or b"").split(b"\n"))) for path, text in texts.items())
    return len(changed), sum(len(old ^ new) for old, new in sides)
