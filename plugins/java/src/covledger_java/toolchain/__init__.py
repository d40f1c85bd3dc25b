"""The `Jvms` service."""

from collections.abc import Collection
from pathlib import Path

from covledger.api import CovledgerError
from covledger.api.services import Setup, Site, TestJob
from covledger_java_api import BuildTool, JvmRun

from ._jacoco import find_jacoco, no_jacoco
from ._jdk import find_jdk, too_old
from ._running import Run


class JvmToolchain:
    def inspect(self, site: Site, tool: BuildTool) -> Setup:
        try:
            jdk = find_jdk(site)
        except CovledgerError as problem:
            return Setup("no JDK", tool.command, {"java": None, tool.name: tool.version}, "", problem)
        jacoco, cause = find_jacoco(site), f"There is no `{tool.name}` on the PATH."
        versions = {"java": jdk.version, tool.name: tool.version, "jacoco": jacoco.version if jacoco else None}
        return Setup(
            f"{jdk.java} ({jdk.why})",
            tool.command,
            versions,
            repr(versions),
            None if tool.program else CovledgerError("runner-unavailable", cause, tool.remedy),
            None if jacoco else no_jacoco(),
            packages={name: version for name, version in versions.items() if version},
        )

    def require_newer(self, site: Site, said: str) -> CovledgerError | None:
        return too_old(find_jdk(site), said)

    def begin(self, job: TestJob, modules: Collection[Path]) -> JvmRun:
        return Run(job, modules)
