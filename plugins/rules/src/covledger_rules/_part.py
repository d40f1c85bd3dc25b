"""The rules as a part of the evidence index."""

import contextlib
import functools
from collections.abc import Callable, Sequence

from attrs import frozen

from covledger.api import Context, CovledgerError, plural, some
from covledger_evidence_api import Analyser, Draft, EvidenceResource, EvidenceTool, Index, Indexing, PartStatus, Shelf
from covledger_rules_api import RuleLanguage

from ._catalogue import Catalogue, FileCount, Stored
from ._generations import generation_id, read_units
from ._model import ANALYSER, VERSION
from ._sources import Sources
from ._tools.handlers import TOOLS

_STORED, _FILES_AT_ONCE = "head", 200


@frozen
class Figures:
    generation_id: str
    rule_count: int


class Rules:
    def version(self, context: Context) -> str:
        return " ".join([VERSION, *sorted(context.registry.declared(RuleLanguage))])

    def tools(self) -> Sequence[EvidenceTool]:
        return TOOLS

    def resources(self) -> Sequence[EvidenceResource]:
        return ()

    def analyser(self, context: Context, redact: Callable[[str], str]) -> Analyser:
        from ._extraction.sweep import extract

        sources = Sources(context)
        run = functools.partial(extract, sources.syntaxes, functools.lru_cache(2048)(redact))
        return Analyser(ANALYSER, sources.is_wanted, run)

    def build(self, context: Context, job: Indexing, shelf: Draft) -> PartStatus:
        """The graph keeps each blob's rules, so only the head's counts are kept here."""
        last, sources = (shelf.get(_STORED, Stored) or Stored()).counts, Sources(context)
        files = [file for file in job.graph.files(job.plan.head).values() if sources.is_eligible(file)]
        counts = {
            file.path: last[file.path] for file in files if file.path in last and last[file.path].blob == file.blob
        }
        new = [file for file in files if file.path not in counts]
        for start in range(0, len(new), _FILES_AT_ONCE):
            for unit in read_units(job.graph, sources, new[start : start + _FILES_AT_ONCE]):
                counts[unit.file.path] = FileCount(unit.file.blob, len(unit.rules), unit.whole)
            job.progress("Rules", min(start + _FILES_AT_ONCE, len(new)), len(new))
        shelf.put(_STORED, Stored(_previous(job), counts))
        held = [each.rules for each in counts.values() if each.rules]
        unread = sorted(path for path, each in counts.items() if not each.whole)
        gap = f"rules_incomplete: Rules may be missing from {plural(len(unread), 'source file')}: {some(unread)}."
        summary = f"{plural(sum(held), 'rule')} in {plural(len(held), 'file')}."
        return PartStatus(Figures(generation_id(job.plan.head), sum(held)), summary, [gap] if unread else ())

    def open(self, index: Index, shelf: Shelf) -> Catalogue:
        return Catalogue(index, lambda: shelf.get(_STORED, Stored) or Stored())


def _previous(job: Indexing) -> str | None:
    released = {tag.commit for tag in job.plan.releases} - {job.plan.head}
    for commit in reversed(job.plan.commits):
        # Git fails if the two share no history.
        with contextlib.suppress(CovledgerError):
            if commit in released and job.git("merge-base", commit, job.plan.head).decode().strip() == commit:
                return commit
    return None
