"""How mocha is found and started, and the options that a caller may add."""

from pathlib import Path

from covledger.api import Runner
from covledger.api.services import RunnerOption
from covledger_javascript_api import Nodes, NodeTool

_MOCHA = NodeTool(
    "mocha",
    oldest=8,
    newest=12,
    configurations=(".mocharc*",),
    driver=Path(__file__).with_name("driver.cjs"),
    is_measured=True,
)

_OPTIONS = (
    RunnerOption(("-g", "--grep"), "text", selects=True),
    RunnerOption(("-f", "--fgrep"), "text", selects=True),
    RunnerOption(("-i", "--invert"), selects=True),
    RunnerOption(("-b", "--bail"), selects=True),
    RunnerOption(("-t", "--timeout"), "number"),
    RunnerOption(("--retries",), "number"),
    RunnerOption(("-p", "--parallel")),
    RunnerOption(("--no-parallel",)),
    RunnerOption(("-j", "--jobs"), "number"),
    RunnerOption(("--check-leaks",)),
    RunnerOption(("--forbid-only",)),
    RunnerOption(("--forbid-pending",)),
)

RUNNER = Runner(
    name="mocha",
    summary="mocha 8 and later",
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    project_files=("package.json",),
    detect=lambda site: site.service(Nodes).detect(site, _MOCHA),
    inspect=lambda site: site.service(Nodes).inspect(site, _MOCHA),
    run=lambda job: job.site.service(Nodes).run(job, _MOCHA),
    options=_OPTIONS,
    needs=(Nodes,),
    traces="files",
    mutates="node-afresh",
)
