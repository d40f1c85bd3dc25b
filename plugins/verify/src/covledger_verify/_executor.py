"""One verification on a run thread: advance each suite, store the result, and judge the change."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import msgspec
from attrs import evolve

from covledger.api import (
    Contents,
    Context,
    Project,
    Provenance,
    Revision,
    Session,
    Snapshot,
    is_code,
    is_setting,
    is_test,
    some,
)
from covledger.api.services import Ending, Manifests, Reviewed, Run, RunStatus, Section, Suite, Suites, Turn

from ._advancing import Advance, Bench
from ._answer import Plan, Verification
from ._change import Change, find_change
from ._figures import Findings
from ._judging import Base, judge
from ._ledger import Ledger
from ._measuring import pack_all
from ._operation import Nested, show
from ._selecting import governs_tests
from ._store import Ledgers, Stored
from ._text import render


class Verifier:
    def __init__(self, project: Project) -> None:
        self._project, self._ledgers = project, Ledgers(project)

    def execute(self, turn: Turn) -> Ending:
        plan = msgspec.json.decode(turn.run.order.request, type=Plan)
        context = self._project.context(turn.run.order.checkout_path)
        service, contents, stored = self._project.service(Suites), context.checkout.contents(), self._ledgers.all()
        suites = [evolve(each, python=plan.python) for each in service.find(context, contents.ids)]
        bench, advances, unavailable = Bench(context, turn, contents, suites), list[Advance](), dict[Suite, str]()
        earlier = {suite: self._earlier(context, stored, suite) for suite in suites}
        with ThreadPoolExecutor(1) as beside:
            finding = beside.submit(find_change, context, plan.base)
            for suite in suites:
                if (setup := service.inspect(context, suite, turn)).problem:
                    unavailable[suite] = str(setup.problem)
                else:
                    advances.append(bench.advance(suite, setup, earlier[suite], full=plan.full))
                if turn.cancelled() or self._project.supervisor.closing.is_set():
                    return Ending("cancelled" if turn.cancelled() else "interrupted", None)
            change = finding.result()
        runs = {each.suite: each.runs for each in advances if each.runs}
        written = context.checkout.written_since(contents) if runs else frozenset[str]()
        history = service.history(context, turn, contents, written, runs)
        edited = sorted(
            path
            for path in written
            if is_code(path) and (path in contents.ids or any(path in each.ledger.marks for each in advances))
        )
        if outputs := {path for path in written if _is_output(path, contents)}:
            self._accept_outputs(context, advances, outputs)
        now = Findings([each.ledger for each in advances])
        snapshot = None if edited else self._snapshot(context, turn, change, advances, now, stored)
        doubts = [f"{some(edited)} changed during the run, so its coverage is not known."] * bool(edited)
        base, standing = self._base(context, change, stored, advances)
        answer = judge(bench, change, advances, unavailable, now, base, snapshot, history.flaky, doubts)
        self._leave_manifest(context, change, answer, snapshot)

        is_commit = not (change.revision.edits or context.checkout.status().edited)

        def write(session: Session) -> None:
            history.write(session)
            for used in standing:
                self._ledgers.keep_as_commit(session, used)
            for each in advances:
                if each.is_sound and not edited and not any(each.ledger is known for known in earlier[each.suite][:1]):
                    self._ledgers.add(
                        session, each.ledger, str(context.checkout.root), snapshot and snapshot.id, is_commit=is_commit
                    )

        status: RunStatus = (
            "timeout" if any(run.outcome == "timeout" for each in runs.values() for run in each) else "failed"
        )
        marks = ("flaky",) * bool(history.flaky) + ("thin",) * bool(answer.thin)
        stored_answer = msgspec.json.encode(answer).decode()
        return Ending("passed" if answer.verdict == "tested" else status, None, stored_answer, write=write, marks=marks)

    def _leave_manifest(
        self, context: Context, change: Change, answer: Verification, snapshot: Snapshot | None
    ) -> None:
        if manifests := self._project.optional(Manifests):
            known = {*(self._project.snapshots.files(snapshot) if snapshot else ()), *(gap.path for gap in answer.gaps)}
            code = [path for each in change.files if (path := each.path) and is_code(path)]
            reviewed = Reviewed(
                "verify",
                change.description,
                change.base,
                change.revision,
                snapshot and snapshot.id,
                tuple(gap.path for gap in answer.gaps),
                unmeasured=tuple(path for path in code if not (path in known or is_test(path) or is_setting(path))),
                run_id=answer.run_id,
            )
            manifests.leave(context, reviewed)

    def _earlier(self, context: Context, stored: Sequence[Stored], suite: Suite) -> list[Ledger]:
        """This checkout's latest ledger, and that of its HEAD, which is nearer after an edit has been undone."""
        own = [each for each in stored if (each.suite, each.checkout_path) == (suite.name, str(context.checkout.root))]
        head = context.checkout.source_ids(Revision(context.checkout.status().head)) if own[1:] else None
        chosen = dict.fromkeys([*own[:1], *islice(self._ledgers.of_files(own, head) if head else (), 1)])
        return [self._ledgers.load(each) for each in chosen]

    def _accept_outputs(self, context: Context, advances: Sequence[Advance], outputs: set[str]) -> None:
        """What the tests leave behind is no change for the next run."""
        after = context.checkout.contents().ids
        for each in advances:
            ids = {path: id for path, id in each.ledger.ids.items() if path not in outputs}
            each.ledger = evolve(each.ledger, ids=ids | {path: after[path] for path in outputs if path in after})

    def _snapshot(
        self,
        context: Context,
        turn: Turn,
        change: Change,
        advances: Sequence[Advance],
        now: Findings,
        stored: Sequence[Stored],
    ) -> Snapshot | None:
        store, root = self._project.snapshots, str(context.checkout.root)
        latest = next((each.snapshot_id for each in stored if each.checkout_path == root), None)
        if latest and not any(each.runs for each in advances) and store.revision(store.get(latest)) == change.revision:
            return store.get(latest)
        excluded, present = context.options.excluder(), context.checkout.source_ids(change.revision)
        paths = {
            path
            for each in advances
            if not each.unmeasured
            for path in each.ledger.shapes
            if path in present and not excluded(path)
        }
        if not paths or not all(run.whole for each in advances for run in each.runs if run.outcome != "failed"):
            return None
        ran = sum(len(run.results) for each in advances for run in each.runs)
        provenance = Provenance(
            suite="verify",
            scope="subset" if any(each.unmeasured for each in advances) else "complete",
            run_id=turn.run.id,
            run_status="failed" if any(each.ledger.failures or each.ledger.problems for each in advances) else "passed",
            carried_tests=max(sum(len(each.ledger.tests) for each in advances) - ran, 0),
        )
        names = {each.ledger.unit_of(id) for each in advances if each.ledger.traces for id in each.ledger.tests}
        return store.add(
            context.gather(change.revision, list(pack_all(now, paths)), names), context.checkout, provenance
        )

    def _base(
        self, context: Context, change: Change, stored: Sequence[Stored], advances: Sequence[Advance]
    ) -> tuple[Base, list[Stored]]:
        """The stored run of the base commit's files, from any worktree, even if it was made before the commit."""
        files, found = context.checkout.source_ids(change.base), dict[str, tuple[Stored, Ledger]]()
        for name in (each.suite.name for each in advances):
            own = [each for each in stored if each.suite == name]
            for each in islice(self._ledgers.of_files(own, files), 1):
                found[name] = each, self._ledgers.load(each)
        snapshots = [each.snapshot_id for each, _ in found.values() if each.snapshot_id]
        findings = Findings([ledger for _, ledger in found.values()]) if found else None
        store = self._project.snapshots
        # Without a run of our own, a snapshot that was saved elsewhere still says what the base covered.
        near = (s for s in store.all(suite="verify") if s.comparable and s.commit_sha == change.base.commit)
        saved = (s for s in near if store.revision(s) == change.base)
        snapshot = store.get(snapshots[0]) if snapshots else next(saved, None)
        return Base(findings, snapshot), [each for each, _ in found.values()]

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        if not run.terminal:
            return Section(None, ())
        answer = show(context, run).data
        return Section(Nested(answer), list(render(answer)))


def _is_output(path: str, before: Contents) -> bool:
    """Code or settings that appear during a run may be the user's, and no test has been run with them."""
    return (path in before.untracked or path not in before.ids) and not (is_code(path) or governs_tests(path))
