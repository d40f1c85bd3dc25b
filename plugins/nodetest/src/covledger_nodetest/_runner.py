"""How a project of node:test's tests is recognised, and the options that a caller may add."""

import re
from pathlib import Path, PurePosixPath

from covledger.api import Runner
from covledger.api.services import Detection, RunnerOption, Site
from covledger_javascript_api import Nodes, NodeTool

_NODE = NodeTool(
    "node",
    oldest=20,
    newest=26,
    configurations=(),
    driver=Path(__file__).with_name("driver.cjs"),
    is_installed=False,
    is_measured=True,
)
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_IMPORT = re.compile(rb"""(?:from|require\()\s*['"]node:test['"]""")
_MOST_READ = 20

_OPTIONS = (
    RunnerOption(("--test-name-pattern",), "text", selects=True),
    RunnerOption(("--test-skip-pattern",), "text", selects=True),
    RunnerOption(("--test-only",), selects=True),
    RunnerOption(("--test-timeout",), "number"),
    RunnerOption(("--test-concurrency",), "number"),
    RunnerOption(("--test-force-exit",)),
)


def _detect(site: Site) -> Detection | None:
    return site.service(Nodes).detect(site, _NODE) or _by_imports(site)


def _by_imports(site: Site) -> Detection | None:
    """For a package whose `test` script, if it has one, starts Node in a way that cannot be read."""
    top, files = PurePosixPath(site.folder.relative_to(site.root).as_posix()), site.files()
    tests = (PurePosixPath(path) for path in sorted(files) if path.endswith(_SUFFIXES) and site.roles.is_test(path))

    def is_own(file: PurePosixPath) -> bool:
        homes = (each for each in file.parents if each == top or str(each / "package.json") in files)
        return next(homes, None) == top

    for file in [each for each in tests if is_own(each)][:_MOST_READ]:
        if (site.root / file).is_file() and _IMPORT.search((site.root / file).read_bytes()):
            is_package = str(top / "package.json") in files
            return Detection(2 if is_package else 1, (f"{file.relative_to(top)} imports node:test",))
    return None


RUNNER = Runner(
    name="node",
    summary="node:test, on Node 20 and later",
    suffixes=_SUFFIXES,
    project_files=("package.json",),
    detect=_detect,
    inspect=lambda site: site.service(Nodes).inspect(site, _NODE),
    run=lambda job: job.site.service(Nodes).run(job, _NODE),
    options=_OPTIONS,
    needs=(Nodes,),
    traces="files",
    mutates="node-afresh",
)
