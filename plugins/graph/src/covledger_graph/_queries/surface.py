"""The graph's tools and resources."""

from covledger_evidence_api import EvidenceResource, EvidenceTool

from . import impact, paths, tools

TOOLS = (
    EvidenceTool(
        "graph_query",
        "Find files, classes and functions by name. With no query, an overview: the project's most connected code and "
        "the edges among it. Start here. A hit's score is lower for a closer match.",
        tools.Search,
        tools.graph_query,
    ),
    EvidenceTool(
        "graph_get_node",
        "Explain one file, class or function: where it is, what uses it and what it uses, with source lines. A "
        "function also shows its coverage, the tests that ran it, and whether they check it.",
        tools.OneNode,
        tools.graph_get_node,
    ),
    EvidenceTool(
        "graph_get_neighbors",
        "Page a node's edges and their ends: callers, callees, imports, subclasses. For callers, give direction "
        'incoming and filter {"edge_kinds": ["calls"]}. An ambiguous edge is only a candidate.',
        tools.Around,
        tools.graph_get_neighbors,
    ),
    EvidenceTool(
        "graph_path",
        "How one node reaches another: the cheapest directed path of up to 8 hops, preferring sure edges.",
        paths.Between,
        paths.graph_path,
    ),
    EvidenceTool(
        "graph_impact",
        "Before changing code, ask with direction incoming what depends on it. Also gives the tests to run (measured "
        "to run it, or only linked statically), the affected functions that no test ran, and those of unknown "
        "coverage. A file or class stands for all that it defines.",
        impact.Reach,
        impact.graph_impact,
    ),
)
RESOURCES = (
    EvidenceResource(
        "graph",
        "The 25 most connected nodes at the indexed head, and the edges among them.",
        tools.read_overview,
        lambda _: [("overview", "Overview of the code")],
    ),
    EvidenceResource(
        "snapshot", "One commit's graph: counts, communities and hubs.", tools.read_snapshot, tools.list_snapshots
    ),
    EvidenceResource("community", "A group of closely tied files, by a node's community_id.", tools.read_community),
)
