"""The plugin that pytest and each xdist worker load. It adjusts the project's options and installs the reporters."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import covledger_job
import pytest
from covledger_pytest_collection import Collection
from covledger_pytest_ids import Ids
from covledger_pytest_results import Results
from covledger_pytest_session import Session

# Options of pytest and of common plugins that name a file or folder to write.
_OUTPUTS = ("xmlpath", "log_file", "htmlpath", "report_log", "json_report_file", "allure_report_dir")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--covledger-job", help="the file that describes covledger's job")


# As a wrapper it runs before pytest-cov starts and before any conftest.py is imported.
@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    job = covledger_job.load(early_config.known_args_namespace.covledger_job)
    ids = Ids(job.folder)
    if job.mode == "mutate":
        import covledger_forks
        from covledger_pytest_trials import Trials

        assert covledger_forks.current is not None
        job = job._replace(tests=covledger_forks.current.tests)
        early_config.pluginmanager.register(Trials(covledger_forks.current, ids), "covledger-trials")
    _tame_pytest_cov(early_config, job)
    # `-o cache_dir` would be an unknown setting, and under --strict-config an error, with `-p no:cacheprovider`.
    early_config._inicache["cache_dir"] = os.path.join(job.cache, "pytest")
    for plugin in (
        Options(job),
        Collection(early_config, job, ids),
        Results(job, ids),
        Session(early_config, job, ids),
    ):
        early_config.pluginmanager.register(plugin, f"covledger-{type(plugin).__name__.lower()}")
    if job.mode == "trace":
        import covledger_trace
        from _pytest.assertion.rewrite import AssertionRewritingHook
        from covledger_pytest_tracing import Tracing

        covledger_trace.lead(AssertionRewritingHook)
        early_config.pluginmanager.register(Tracing(job, ids), "covledger-tracing")
    yield


def _is_ordinary(job: covledger_job.Job) -> bool:
    """A plain run of the suite or of some files, as opposed to one of tests asked for by id."""
    return job.mode == "run" and not job.tests and not any("::" in selector for selector in job.selectors)


def _tame_pytest_cov(config: pytest.Config, job: covledger_job.Job) -> None:
    options = config.known_args_namespace
    if not getattr(options, "cov_source", None):
        return
    if job.mode == "trace" and _has_threshold(options):
        import covledger_trace

        covledger_trace.record("threshold")
    if not _is_ordinary(job):
        # It would displace our own measurement, or hold a few chosen tests to the whole suite's threshold.
        options.cov_source = []
    else:
        options.cov_report = {kind: how for kind, how in options.cov_report.items() if kind.startswith("term")}
        os.environ["COVERAGE_FILE"] = os.path.join(job.scratch, "pytest-cov")


def _has_threshold(options: Any) -> bool:
    if getattr(options, "no_cov", False):
        return False
    if options.cov_fail_under is not None:
        return bool(options.cov_fail_under)
    import coverage

    return bool(coverage.Coverage(config_file=options.cov_config).config.fail_under)


class Options:
    def __init__(self, job: covledger_job.Job) -> None:
        self._job = job

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        job, option = self._job, config.option
        if config.pluginmanager.has_plugin("logging") and config.getini("log_file"):
            option.log_file = config.getini("log_file")
        for name in _OUTPUTS:
            if getattr(option, name, None):
                setattr(option, name, os.path.join(job.scratch, f"pytest-{name}"))
        if getattr(option, "basetemp", None) and os.path.abspath(option.basetemp).startswith(job.folder + os.sep):
            option.basetemp = None
        if job.exhaustive or not _is_ordinary(job):
            # Neither a listing, nor coverage, nor a test asked for by id may depend on what failed last.
            option.lf = option.stepwise = option.stepwise_skip = option.stepwise_reset = False
        if job.exhaustive:
            option.maxfail, option.continue_on_collection_errors = 0, True
            # Nobody reads the console's tracebacks, and they take a tenth of a second each.
            option.tbstyle = "no"
        if job.mode == "mutate" and hasattr(option, "benchmark_disable"):
            # pytest-benchmark chooses its rounds by the clock, and a long choice would pass for an endless loop.
            option.benchmark_disable, option.benchmark_enable = True, False
        if job.mode == "explain":
            option.verbose = 2
        yield

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # With it --lf passes over whole files, and their tests could not be named as left out.
        if skipper := session.config.pluginmanager.get_plugin("lfplugin-collwrapper"):
            session.config.pluginmanager.unregister(skipper)
