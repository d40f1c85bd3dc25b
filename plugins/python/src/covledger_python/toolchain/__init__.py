"""The `Pythons` service. `in-process/` holds the code that runs in the project's interpreter."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from covledger.api.services import Setup, Site, TestJob, TestsRan
    from covledger_python_api import Layout, Survey

IN_PROCESS = Path(__file__).parent / "in-process"


class PythonToolchain:
    def survey(self, site: Site) -> Survey:
        from ._surveying import survey

        return survey(site.folder, {site.folder / each for each in self.layout(site).projects})

    def layout(self, site: Site) -> Layout:
        from ._layout import layout

        return layout(site)

    def inspect(self, site: Site, runner: str) -> Setup:
        from ._setups import inspect

        return inspect(site, runner)

    def run(
        self, job: TestJob, main: Path, *, apart: Collection[str] = (), details: Mapping[str, object] | None = None
    ) -> TestsRan:
        from ._running import run

        return run(job, main, apart, details or {})
