"""How Jest is found and started, and the options that a caller may add."""

from pathlib import Path

from covledger.api import Runner
from covledger.api.services import RunnerOption
from covledger_javascript_api import Nodes, NodeTool

_DRIVER = Path(__file__).with_name("driver.cjs")
_JEST = NodeTool("jest", oldest=29, newest=30, configurations=("jest.config.*",), driver=_DRIVER)

_OPTIONS = (
    RunnerOption(("-t", "--testNamePattern"), "text", selects=True),
    RunnerOption(("-b", "--bail"), selects=True),
    RunnerOption(("--selectProjects",), "text", selects=True),
    RunnerOption(("--ignoreProjects",), "text", selects=True),
    RunnerOption(("--testTimeout",), "number"),
    RunnerOption(("-i", "--runInBand")),
    RunnerOption(("-w", "--maxWorkers"), "number"),
    RunnerOption(("--maxConcurrency",), "number"),
    RunnerOption(("--randomize",)),
    RunnerOption(("--seed",), "number"),
)


RUNNER = Runner(
    name="jest",
    summary="Jest 29 and later",
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    project_files=("package.json",),
    detect=lambda site: site.service(Nodes).detect(site, _JEST),
    inspect=lambda site: site.service(Nodes).inspect(site, _JEST),
    run=lambda job: job.site.service(Nodes).run(job, _JEST),
    options=_OPTIONS,
    needs=(Nodes,),
    traces="files",
    mutates="node-in-place",
)
