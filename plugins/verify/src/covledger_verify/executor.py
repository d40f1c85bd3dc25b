"""One verification on a run thread: set its suites up, have the work done, and store what it found."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
from attrs import define, evolve

from covledger.api import Context, Project, Provenance, Revision, Session, Snapshot
from covledger.api.services import Section, Setup
from covledger_evidence_api import Manifests, Reviewed
from covledger_runs_api import Ending, Run, RunStatus, Turn
from covledger_testrun_api import Failed, Suite, SuiteRun, Suites
from covledger_verify_api import Ledger, Measured, Verifying

from .answer.records import Plan, Tree, Verification
from .answer.text import render
from .answer.verdict import Base, Judge
from .attempt import Attempt
from .bench import Bench
from .builds import Built, build, builds_of, is_built
from .change import Change, find_change
from .earlier import EarlierRuns
from .ledger.figures import Findings
from .ledger.snapshot import measurement_of
from .ledger.standing import Standing, read_standings, write_standing
from .ledger.store import Ledgers, Stored
from .operation import Nested, show
from .shards.files import Unmergeable, prepare_folder, read_shards
from .shards.running import run_shard, start_from_shards
from .sharing.parcels import Adopter
from .sharing.visits import Visits
from .work import Stopped, Work, require_going
from .writes import Writes


@define
class UnderWay:
    bench: Bench
    attempts: Sequence[Attempt] = ()
    so_far: Verification | None = None
    is_superseded: bool = False
    lent_to: Callable[[Verifying], None] | None = None
    """Another plugin's work, which takes the place of the checks and of the rest."""

    def is_outdated(self, context: Context) -> bool:
        """Whether the working tree is no longer the one that it tests. Its tests' usual output does not count."""
        outputs = {path for each in self.attempts for ledger in each.earlier for path in ledger.writes}
        return not self.bench.contents.differences(context.checkout.contents()) <= outputs


class Verifier:
    def __init__(self, project: Project) -> None:
        self._project, self._ledgers = project, Ledgers(project)
        self.adopter = Adopter(project, self._ledgers)
        self.under_way: dict[str, UnderWay] = {}
        """By run id."""

    def execute(self, turn: Turn) -> Ending:
        return self._execute(turn, msgspec.json.decode(turn.run.order.request, type=Plan), None)

    def measure(self, turn: Turn, base: str | None, python: str | None, work: Callable[[Verifying], None]) -> Measured:
        ending = self._execute(turn, Plan(base, full=False, python=python, quick=True), work)
        if ending.result is None:
            return Measured(ending, ending.error or f"The run was {ending.status}.")
        answer = msgspec.json.decode(ending.result, type=Verification)
        failures = (f"{each.id} fails: {each.message}" for each in answer.failures)
        return Measured(ending, next(failures, next(iter(answer.reasons), None)))

    def _execute(self, turn: Turn, plan: Plan, lent_to: Callable[[Verifying], None] | None) -> Ending:
        bench, change = self._look(turn, plan)
        under_way = self.under_way[turn.run.id] = UnderWay(bench, lent_to=lent_to)
        try:
            return self._build_and_verify(under_way, plan, change)
        except Stopped:
            why = "A verification of a newer working tree took its place." if under_way.is_superseded else None
            return Ending("cancelled" if turn.cancelled() else "interrupted", None, error=why)
        finally:
            del self.under_way[turn.run.id]

    def _look(self, turn: Turn, plan: Plan) -> tuple[Bench, Change]:
        context = self._project.context(turn.run.order.checkout_path, turn.environment)
        self._project.caches.sweep()
        if plan.shard or plan.merge:
            prepare_folder(context, plan.shard_dir)
            # It may have remembered that folder's files as untracked.
            context.checkout = context.checkout.again()
        with ThreadPoolExecutor(2) as beside:
            ignored = beside.submit(context.checkout.ignored)
            contents = context.checkout.contents()
            change = beside.submit(find_change, context, plan.base)
            found = self._project.service(Suites).find(context, contents.ids)
        suites = [evolve(each, python=plan.python) for each in found]
        is_commit = not (change.result().revision.edits or context.checkout.status().edited)
        return Bench(context, turn, contents, ignored.result(), suites, is_commit), change.result()

    def _build_and_verify(self, under_way: UnderWay, plan: Plan, change: Change) -> Ending:
        """A build that alters a listed file runs again, which tells its output from a person's edit."""
        edited: Collection[str] = ()
        for _ in range(2):
            if edited:
                under_way.bench, change = self._look(under_way.bench.turn, plan)
            bench = under_way.bench
            context, earlier = bench.context, EarlierRuns(bench, self._ledgers)
            setups = bench.service.inspect_all(context, bench.suites, bench.turn)
            building = {
                suite: setup for suite, setup in setups.items() if builds_of(bench, setup) and not setup.problem
            }
            are_built = (is_built(bench, *each, earlier.nearest(each[0])) for each in building.items())
            if not building or (not plan.full and all(are_built)):
                return self._verify(under_way, plan, change, setups, Built())
            built = build(bench, building)
            require_going(bench)
            if built.failure:
                return _ending(_of_this_tree(context, Judge(bench, change).unbuilt(built.failure)))
            contents = context.checkout.contents()
            if not (edited := bench.contents.differences(contents)):
                under_way.bench = evolve(bench, contents=contents, ignored=context.checkout.ignored())
                return self._verify(under_way, plan, change, setups, built)
        answer = Judge(bench, change).judge([], {}, Writes(edited=tuple(sorted(edited))))
        return _ending(_of_this_tree(context, answer))

    def _verify(
        self, under_way: UnderWay, plan: Plan, change: Change, setups: Mapping[Suite, Setup], built: Built
    ) -> Ending:
        bench = under_way.bench
        context, turn, root = bench.context, bench.turn, str(bench.context.checkout.root)
        try:
            shards = read_shards(bench, prepare_folder(context, plan.shard_dir)) if plan.merge else []
        except Unmergeable as why:
            return _ending(Judge(bench, change).unmerged(str(why)))
        earlier, visits = EarlierRuns(bench, self._ledgers), Visits(bench, change, setups)
        if visits and not earlier.of_commit(change.base, bench.suites):
            visits.pull()
            earlier = EarlierRuns(bench, self._ledgers)
        of_base, standings = earlier.of_commit(change.base, bench.suites), read_standings(self._project, root)
        attempts, unavailable = list[Attempt](), dict[Suite, str]()
        for suite, setup in setups.items():
            if problem := setup.problem or built.refused.get(suite):
                unavailable[suite] = str(problem)
                continue
            # With no change, no failure is older than another.
            base = earlier.load(of_base[suite.name]) if suite.name in of_base and not change.is_empty else None
            standing = standings.get(suite.name, Standing())
            attempts.append(Attempt(bench, suite, setup, earlier.nearest(suite), standing, base, change.accepted))
        under_way.attempts = attempts
        # Where the edits are to settings alone, what they may have dropped ran at HEAD.
        is_head = not (of_base or bench.is_commit or change.revision.edits)
        of_head = earlier.of_commit(Revision(change.revision.commit), bench.suites) if is_head else {}
        judge = Judge(bench, change, self._base(change, of_base, of_head), plan.quick, built.commands)
        work = Work(bench, plan, attempts, unavailable, standings)
        if plan.shard:
            answer = run_shard(judge, work, *plan.shard, prepare_folder(context, plan.shard_dir))
            return _ending(evolve(answer, notes=tuple(visits.notes)))
        for attempt in attempts if shards else ():
            start_from_shards(bench, attempt, shards)
        if under_way.lent_to:
            work.lend(judge, under_way.lent_to)
        else:
            work.do(judge, lambda so_far: setattr(under_way, "so_far", so_far))

        attempts, writes = work.attempts, work.check_writes()
        runs = {each.suite: [_as_one(each)] for each in attempts if each.runs}
        history = bench.service.history(context, turn, bench.contents, writes.written, runs)
        snapshot = None if writes.edited else self._snapshot(context, turn, change, attempts, earlier.stored)
        flaky = () if history.flaky and any(each.has_new_conditions for each in attempts) else history.flaky
        answer = judge.judge(attempts, work.unavailable, writes, work.remarks, snapshot, flaky)
        if not under_way.lent_to:
            self._leave_manifest(context, change, answer, snapshot)
        if manifests := self._project.optional(Manifests):
            manifests.announce(context, answer.run_id)
        if not (under_way.lent_to or writes.edited or work.unavailable):
            visits.push(attempts, answer)
        tree = Tree(bench.contents.digest(writes.written.__contains__), tuple(sorted(writes.written)))
        answer = evolve(answer, notes=(*visits.notes, *answer.notes), tree=tree)
        answer = _of_this_tree(context, answer) if writes.edited else answer

        def write(session: Session) -> None:
            history.write(session)
            for used in of_base.values():
                self._ledgers.keep_as_commit(session, used)
            self._ledgers.drop_removed(session, earlier.stored)
            for each in attempts:
                before = standings.get(each.suite.name, Standing())
                if (standing := evolve(before if writes.edited else each.standing(), strays=writes.strays)) != before:
                    write_standing(session, root, each.suite.name, standing)
                if ledger := _to_store(bench, each, writes):
                    self._ledgers.add(session, ledger, root, snapshot and snapshot.id, is_commit=bench.is_commit)

        status: RunStatus = "timeout" if any(run.outcome == "timeout" for (run,) in runs.values()) else answer.status
        return Ending(status, None, msgspec.json.encode(answer).decode(), write=write, marks=answer.marks)

    def _leave_manifest(
        self, context: Context, change: Change, answer: Verification, snapshot: Snapshot | None
    ) -> None:
        if manifests := self._project.optional(Manifests):
            known = {*(self._project.snapshots.files(snapshot) if snapshot else ()), *(gap.path for gap in answer.gaps)}
            code = [
                path for each in change.files if (path := each.path) and context.checkout.roles.of(path) == "source"
            ]
            reviewed = Reviewed(
                "verify",
                change.description,
                change.base,
                change.revision,
                snapshot and snapshot.id,
                tuple(gap.path for gap in answer.gaps),
                unmeasured=tuple(path for path in code if path not in known),
                run_id=answer.run_id,
            )
            manifests.leave(context, reviewed)

    def _snapshot(
        self, context: Context, turn: Turn, change: Change, attempts: Sequence[Attempt], stored: Sequence[Stored]
    ) -> Snapshot | None:
        store, root = self._project.snapshots, str(context.checkout.root)
        latest = next((each.snapshot_id for each in stored if each.checkout_path == root), None)
        is_same = all(
            not each.runs and each.earlier and each.ledger.marks is each.earlier[0].marks for each in attempts
        )
        # An older one would leave a later run of the same code as the current coverage.
        is_newest = any(each.id == latest for each in store.all(context.checkout, suite="verify")[:1])
        if latest and is_same and is_newest and store.revision(store.get(latest)) == change.revision:
            return store.get(latest)
        if any(each.has_failed_to_start or not each.is_measured_to_end for each in attempts):
            return None
        measured = [each.ledger for each in attempts if not each.unmeasured]
        if (measurement := measurement_of(context, change.revision, measured)) is None:
            return None
        ran = sum(len(each.results()) for each in attempts)
        provenance = Provenance(
            suite="verify",
            scope="subset" if any(each.unmeasured for each in attempts) else "complete",
            run_id=turn.run.id,
            run_status="failed" if any(each.ledger.failures or each.ledger.problems for each in attempts) else "passed",
            carried_tests=max(sum(len(each.ledger.tests) for each in attempts) - ran, 0),
        )
        return store.add(measurement, context.checkout, provenance)

    def _base(self, change: Change, of_base: Mapping[str, Stored], of_head: Mapping[str, Stored]) -> Base:
        store = self._project.snapshots
        earlier = of_base or of_head
        findings = Findings([self._ledgers.load(each) for each in earlier.values()]) if earlier else None
        if own := next((each.snapshot_id for each in of_base.values() if each.snapshot_id), None):
            return Base(findings, store.get(own))
        # Without a run of our own, a snapshot that was saved elsewhere still says what the base covered.
        near = (s for s in store.all(suite="verify") if s.comparable and s.commit_sha == change.base.commit)
        return Base(findings, next((s for s in near if store.revision(s) == change.base), None))

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        if not run.terminal:
            return Section(None, ())
        answer = show(context, run).data
        return Section(Nested(answer), list(render(answer)))


def _of_this_tree(context: Context, answer: Verification) -> Verification:
    """Where files have changed since the run began."""
    return evolve(answer, tree=Tree(context.checkout.contents().digest(), ()))


def _ending(answer: Verification) -> Ending:
    """Of a verification that stores nothing."""
    return Ending(answer.status, None, msgspec.json.encode(answer).decode())


def _as_one(attempt: Attempt) -> SuiteRun:
    """A test that failed apart and passed with the rest is not flaky, so only its last result is history."""
    failures = [Failed(each.id, each.kind, each.message, each.frames) for each in attempt.ledger.failures]
    return evolve(attempt.runs[-1], results=attempt.results(), failures=failures)


def _to_store(bench: Bench, attempt: Attempt, writes: Writes) -> Ledger | None:
    if writes.edited:
        return None
    if not attempt.is_sound:
        # An earlier pass of these very files must not be given again.
        same = next((each for each in attempt.earlier if not bench.changed(each)), None)
        return same and evolve(same, scope="affected", is_confirmed=False)
    ledger = writes.accepted_in(attempt.ledger)
    if ledger.problems:
        # The run that found them is not known to pass.
        return evolve(ledger, problems=(), scope="affected")
    return None if attempt.earlier and ledger is attempt.earlier[0] and not attempt.runs else ledger
