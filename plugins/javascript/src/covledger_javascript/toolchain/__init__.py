"""The `Nodes` service: what the Jest and Vitest runners have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from covledger.api.services import Detection, Setup, Site, TestJob, TestsRan
    from covledger_javascript_api import NodeTool


class NodeToolchain:
    def detect(self, site: Site, tool: NodeTool) -> Detection | None:
        from ._detection import detect

        return detect(site, tool)

    def inspect(self, site: Site, tool: NodeTool) -> Setup:
        from ._installation import inspect

        return inspect(site, tool)

    def run(self, job: TestJob, tool: NodeTool) -> TestsRan:
        from ._running import run

        return run(job, tool)
