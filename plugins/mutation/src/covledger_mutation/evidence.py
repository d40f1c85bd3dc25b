"""Handing conclusions to the evidence index."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from covledger_evidence_api import Judgement, Manifests, Statement
from covledger_verify_api import Verifying

from .cases import Conclusion
from .subjects import Subject


def leave(verifying: Verifying, found: Mapping[Subject, Conclusion], whole: Collection[str] = ()) -> None:
    """`whole` are the files of which every statement was tried."""
    by_path = defaultdict[str, list[Statement]](list)
    for subject, conclusion in found.items():
        # A minor statement is never a gap, but a test may well check it.
        if conclusion.state == "checked" or (conclusion.state != "nothing" and not subject.breakable.is_minor):
            by_path[subject.path].append(_statement(subject, conclusion))
    if by_path and (manifests := verifying.context.project.optional(Manifests)):
        files = {path: Judgement(statements, path in whole) for path, statements in by_path.items()}
        manifests.leave_judgements(verifying.context, verifying.follow(verifying.suites[0]).ledger.ids, files)


def _statement(subject: Subject, conclusion: Conclusion) -> Statement:
    lines = subject.breakable.lines
    if conclusion.state == "unchecked" and conclusion.is_final:
        return Statement(lines, "not_checked")
    return Statement(lines, "checked" if conclusion.state == "checked" else "not_judged")
