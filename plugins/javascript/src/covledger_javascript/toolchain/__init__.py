"""The `Nodes` service: what the runners of JavaScript tests have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from covledger.api import Project
    from covledger.api.services import Detection, Setup, Site, TestJob, TestsRan
    from covledger_javascript_api import Node, NodeTool, Package


class NodeToolchain:
    def __init__(self, project: Project) -> None:
        self._project = project

    def find_node(self, site: Site) -> Node | None:
        from ._installation import find_node

        return find_node(site)

    def find_package(self, name: str, start: Path) -> Package | None:
        from ._packages import find_package

        return find_package(name, start)

    def detect(self, site: Site, tool: NodeTool) -> Detection | None:
        from ._detection import detect

        return detect(site, tool)

    def inspect(self, site: Site, tool: NodeTool) -> Setup:
        from ._installation import inspect

        return inspect(site, tool)

    def run(self, job: TestJob, tool: NodeTool) -> TestsRan:
        from ._running import run

        return run(job, tool, self._project.context(str(job.site.root)).languages.read)
