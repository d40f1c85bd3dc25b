"""The graph's tools and resources."""

from covledger_evidence_api import EvidenceResource, EvidenceTool

from . import _impact, _paths, _tools

TOOLS = (
    EvidenceTool(
        "graph_query",
        "Find files, classes and functions by name. With no query, an overview: the project's most connected code and "
        "the edges among it. Start here. A hit's score is lower for a closer match.",
        _tools.Search,
        _tools.graph_query,
    ),
    EvidenceTool(
        "graph_get_node",
        "Explain one file, class or function: where it is, what uses it and what it uses, with source lines. A "
        "function also shows its coverage and the tests that ran it.",
        _tools.OneNode,
        _tools.graph_get_node,
    ),
    EvidenceTool(
        "graph_get_neighbors",
        "Page a node's edges and their ends: callers, callees, imports, subclasses. For callers, give direction "
        'incoming and filter {"edge_kinds": ["calls"]}. An ambiguous edge is only a candidate.',
        _tools.Around,
        _tools.graph_get_neighbors,
    ),
    EvidenceTool(
        "graph_path",
        "How one node reaches another: the cheapest directed path of up to 8 hops, preferring sure edges.",
        _paths.Between,
        _paths.graph_path,
    ),
    EvidenceTool(
        "graph_impact",
        "Before changing code, ask with direction incoming what depends on it. Also gives the tests to run (measured "
        "to run it, or only linked statically), the affected functions that no test ran, and those of unknown "
        "coverage. A file or class stands for all that it defines.",
        _impact.Reach,
        _impact.graph_impact,
    ),
)
RESOURCES = (
    EvidenceResource(
        "graph",
        "The 25 most connected nodes at the indexed head, and the edges among them.",
        _tools.read_overview,
        lambda _: [("overview", "Overview of the code")],
    ),
    EvidenceResource(
        "snapshot", "One commit's graph: counts, communities and hubs.", _tools.read_snapshot, _tools.list_snapshots
    ),
    EvidenceResource("community", "A group of closely tied files, by a node's community_id.", _tools.read_community),
)
