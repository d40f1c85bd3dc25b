"""Sets a suite's harness up for some statements, and has their trials run."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, evolve, frozen

from covledger.api import CovledgerError
from covledger_mutation_api import Batch, Harness, Site, Unfit
from covledger_testrun_api import Suite, Suites
from covledger_verify_api import Verifying

from .cases import Case, Conclusion
from .effects import Effects
from .lab import Lab, OutOfTime
from .reach import Reach, is_named_for
from .schedule import Schedule


@frozen
class Workshop:
    verifying: Verifying
    suite: Suite
    reach: Reach
    seconds_left: Callable[[], float]
    is_asked_for: bool = False
    other_texts: Mapping[str, bytes] = Factory(dict)
    """Files that the tests are to see otherwise than they are."""

    def judge(self, cases: Sequence[Case], work: Callable[[Schedule], None]) -> dict[Case, Conclusion]:
        schedule, lab, unfit = None, None, None
        try:
            with self._lab(cases) as lab:
                work(schedule := Schedule(lab, self.reach, cases))
        except (Unfit, CovledgerError) as error:
            unfit = str(error).rstrip(".")
        except OutOfTime:
            pass
        found = {}
        for case in cases:
            is_finished = schedule is not None and case in schedule.finished
            conclusion = case.conclusion(_to_strengthen(case, cases, lab), is_finished=is_finished)
            is_cut_short = conclusion.state == "not_judged" and not conclusion.is_final
            found[case] = evolve(conclusion, why=unfit) if unfit and is_cut_short else conclusion
        return found

    @contextlib.contextmanager
    def _lab(self, cases: Sequence[Case]) -> Iterator[Lab]:
        context, runner = self.verifying.context, self.suite.runner
        harness = context.registry.declared(Harness).get(runner.mutates or "")
        if harness is None:
            raise Unfit(f"{runner.name} cannot run mutants")
        if self.seconds_left() <= 0:
            raise OutOfTime
        root, turn = context.checkout.root, self.verifying.turn

        def is_test(file: str) -> bool:
            return context.checkout.roles.is_test(os.path.relpath(file, root.resolve()))

        # Not in the run's own folder: the path of a socket that a test makes there must stay short.
        with tempfile.TemporaryDirectory(prefix="covledger-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder).resolve()
            batch = self._batch(cases, scratch)
            with harness.open(batch) as rig:
                yield Lab(
                    rig,
                    Effects(may_start_programs=batch.may_start_programs),
                    scratch / "trial.log",
                    self.seconds_left,
                    is_test,
                    turn.reveal,
                )

    def _batch(self, cases: Sequence[Case], scratch: Path) -> Batch:
        context, turn, ledger = self.verifying.context, self.verifying.turn, self.reach.ledger
        (temporary := scratch / "tmp").mkdir()
        caches = context.project.caches.of(context.checkout.root).parent
        tests = {test for case in cases for test in (*case.route.tests, *case.route.near)}
        return Batch(
            root=context.checkout.root,
            runner=self.suite.runner,
            texts={**self.other_texts, **{case.subject.path: case.subject.file.data for case in cases}},
            sites=list(_sites(cases)),
            tests={turn.reveal(id): test.file for id, test in ledger.tests.items() if id in tests},
            scratch=scratch,
            free=(scratch, turn.scratch, caches),
            writes=ledger.writes,
            is_asked_for=self.is_asked_for,
            job=lambda ids, variables, launcher: context.project.service(Suites).mutation_job(
                context, turn, self.suite, ids, {"TMPDIR": str(temporary), **variables}, launcher
            ),
        )


def _sites(cases: Sequence[Case]) -> Iterator[Site]:
    for case in cases:
        by_site = defaultdict(list)
        for candidate in case.subject.candidates:
            by_site[candidate.site].append(candidate)
        for number, own in by_site.items():
            first = own[0].mutant
            replacements = {each.number: each.mutant.replacement for each in own}
            yield Site(number, case.subject.path, first.start, first.end, first.is_statement, replacements)


def _to_strengthen(case: Case, cases: Sequence[Case], lab: Lab | None) -> str:
    """Of the tests that come there, the one that comes to most of the other statements too."""
    tests = case.route.tests
    if lab is None or not case.telling_survivor:
        return tests[0]
    reaching = lab.reached[case.valid[0].site]
    near = [lab.reached[each.valid[0].site] for each in cases if each.valid and each.subject.file is case.subject.file]
    chosen = [each for each in case.route.groups[0] if each in reaching] or [each for each in tests if each in reaching]
    return max(
        chosen or tests[:1], key=lambda test: (sum(test in each for each in near), is_named_for(case.subject, test))
    )
