"""The graph as a part of the evidence index."""

import contextlib
import gc
import hashlib
from collections.abc import Iterator, Sequence

from attrs import frozen

from covledger.api import Context, plural
from covledger_evidence_api import Draft, EvidenceResource, EvidenceTool, Index, Indexing, PartStatus, Shelf
from covledger_graph_api import GraphLanguage

from ._queries.reader import Reader
from ._records import FORMAT


@frozen
class Figures:
    snapshot_id: str
    indexed_files: int
    node_count: int
    edge_count: int
    truncated: bool


class Part:
    def version(self, context: Context) -> str:
        languages = sorted(context.languages, key=lambda each: each.name)
        described: list[object] = [sorted(context.registry.declared(GraphLanguage))]
        for each in languages:
            # Which files are tests decides their nodes' kinds.
            tests = each.naming and (each.naming.test_files, each.naming.test_support)
            described.append((each.name, each.suffixes, each.dialect_of, each.sign, tests, each.query and each.query()))
        return f"{FORMAT}-{hashlib.sha256(ascii(described).encode()).hexdigest()[:16]}"

    def tools(self) -> Sequence[EvidenceTool]:
        from ._queries.surface import TOOLS

        return TOOLS

    def resources(self) -> Sequence[EvidenceResource]:
        from ._queries.surface import RESOURCES

        return RESOURCES

    def build(self, context: Context, job: Indexing, shelf: Draft) -> PartStatus:
        from ._extraction.parsers import Parsers
        from ._index.builder import build

        reader = Reader(job, shelf)
        parsers = Parsers(reader.conventions, job.redact, job.analysers)
        with _uncollected():
            build(job, shelf, parsers, self.version(context))
        graph = reader.graph(job.plan.head)
        head, files = graph.snapshot, graph.snapshot.statuses.get("indexed", 0)
        counts = plural(files, "file"), plural(head.node_count, "node"), plural(head.edge_count, "edge")
        return PartStatus(
            Figures(graph.id, files, head.node_count, head.edge_count, head.truncated),
            f"Graph of {', '.join(counts)}; {plural(len(job.plan.commits), 'snapshot')}.",
            [f"{code}: {sentence}" for code, sentence in graph.gaps],
        )

    def open(self, index: Index, shelf: Shelf) -> Reader:
        return Reader(index, shelf)


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """Linking makes millions of objects and no cycles, so the collector would only scan them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
