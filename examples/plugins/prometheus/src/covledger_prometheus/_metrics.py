"""The route. A transport holds no logic: it calls operations, and changes the form of their answers."""

from collections.abc import AsyncIterator
from typing import Any

from litestar import Request, Response, get
from litestar.handlers import HTTPRouteHandler
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from covledger.api import CovledgerError, Gateway

# A gauge -> the key of `project_context` that it shows, and its help.
_GAUGES = {
    "lines": ("total_lines", "Executable lines in the current snapshot."),
    "lines_covered": ("covered_lines", "Those that ran."),
    "branches": ("total_branches", "Branches in the current snapshot."),
    "branches_covered": ("covered_branches", "Those that were taken."),
    "stale_files": ("stale_file_count", "Measured files that have been edited since."),
    "snapshot_age_seconds": ("latest_snapshot_age_seconds", "The time since it was stored."),
}


def handler(gateway: Gateway) -> HTTPRouteHandler:
    @get("/metrics")
    async def metrics(request: Request[Any, Any, Any]) -> Response[bytes]:
        registry = CollectorRegistry()

        def gauge(name: str, help: str) -> Gauge:
            return Gauge(f"covledger_{name}", help, ["project"], registry=registry)

        readable = gauge("project_up", "Whether the project could be read.")
        gauges = {key: gauge(name, help) for name, (key, help) in _GAUGES.items()}
        async for repo in _projects(gateway, request):
            try:
                reply = await gateway.call("project_context", {"max_words": 5000}, repo, "rest", request.scope)
            except CovledgerError:
                readable.labels(repo).set(0)
                continue
            readable.labels(repo).set(1)
            project = reply.envelope["data"]["project"]
            # What is not measured has no sample, since a zero would be a claim.
            for key in gauges if project.get("latest_snapshot_id") else ():
                if project.get(key) is not None:
                    gauges[key].labels(repo).set(project[key])
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return metrics


async def _projects(gateway: Gateway, request: Request[Any, Any, Any]) -> AsyncIterator[str]:
    cursor = None
    while True:
        page = (await gateway.call("project_list", {"cursor": cursor}, None, "rest", request.scope)).envelope
        for project in page["data"]:
            yield project["repo_key"]
        if not (cursor := page["page"].get("next_cursor")):
            return
