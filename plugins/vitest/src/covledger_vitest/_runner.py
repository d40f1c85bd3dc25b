"""How Vitest is found and started, and the options that a caller may add."""

import re
from pathlib import Path

from attrs import evolve

from covledger.api import Runner
from covledger.api.services import RunnerOption, Setup, Site
from covledger_javascript_api import Nodes, NodeTool

_VITEST = NodeTool(
    "vitest",
    oldest=3,
    newest=5,
    configurations=("vitest.config.*", "vitest.workspace.*", "vitest.projects.*"),
    driver=Path(__file__).with_name("driver.cjs"),
    coverage=("@vitest/coverage-v8", "@vitest/coverage-istanbul"),
)

_OPTIONS = (
    RunnerOption(("-t", "--testNamePattern"), "text", selects=True),
    RunnerOption(("--bail",), "number", selects=True),
    RunnerOption(("--project",), "text", selects=True),
    RunnerOption(("--testTimeout",), "number"),
    RunnerOption(("--hookTimeout",), "number"),
    RunnerOption(("--retry",), "number"),
    RunnerOption(("--maxWorkers",), "number"),
    RunnerOption(("--maxConcurrency",), "number"),
    RunnerOption(("--no-file-parallelism",)),
    RunnerOption(("--pool",), "text", choices=("forks", "threads", "vmForks", "vmThreads")),
    RunnerOption(("--sequence.shuffle.tests",)),
    RunnerOption(("--sequence.seed",), "number"),
)


def _inspect(site: Site) -> Setup:
    # The first provider is the one to recommend when neither is installed.
    files = [file for file in site.folder.glob("vite*.config.*") if file.is_file()]
    istanbul = any(re.search(rb"provider:\s*.istanbul", file.read_bytes()) for file in files)
    return site.service(Nodes).inspect(site, evolve(_VITEST, coverage=_VITEST.coverage[::-1]) if istanbul else _VITEST)


RUNNER = Runner(
    name="vitest",
    summary="Vitest 3 and later",
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    project_files=("package.json",),
    detect=lambda site: site.service(Nodes).detect(site, _VITEST),
    inspect=_inspect,
    run=lambda job: job.site.service(Nodes).run(job, _VITEST),
    options=_OPTIONS,
    needs=(Nodes,),
    traces="files",
    mutates="node-in-place",
)
