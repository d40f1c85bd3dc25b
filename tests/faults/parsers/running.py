"""What runners write, and what says how to start them."""

import json
from pathlib import Path
from types import SimpleNamespace

from covledger.api import Runner, decode, strip_escapes

from .table import SAMPLES, files, target, text


@target("journal", files(SAMPLES, "*.jsonl"))
def _journal(bench, data):
    from covledger_testrun._journal import Journal

    Journal(bench.scratch(data, "a.jsonl").parent).refresh().progress()


@target("trace", files(SAMPLES, "*.trace"), b"[" * 5000 + b'"\\ud"\n')
def _trace(bench, data):
    from covledger_verify.ledger.traces import read_traces

    read_traces(bench.scratch(data, "a.trace").parent, Path("/repo"), str)


def _job(folder):
    site = SimpleNamespace(root=Path("/repo"), folder=Path("/repo"), files=lambda: ["cart.js"])
    return SimpleNamespace(
        site=site, scratch=folder, journal=folder, tests=["a.js::b"], selectors=["a.js"], record=lambda event, **_: None
    )


@target("node events", files(SAMPLES, "events.log"), b"1\n{}\n")
def _node_events(bench, data):
    from covledger_javascript.toolchain._settling import Settler

    log = bench.scratch(data)
    Settler(_job(log.parent), log, "jest").finish(stopped=False)


@target("node reads", files(SAMPLES, "reads.log"), b"1\n{}\n")
def _node_reads(bench, data):
    from covledger_javascript.toolchain._tracing import write_traces

    (folder := bench.scratch(data, "reads.log").parent).joinpath("plan.json").touch()
    write_traces(_job(folder), ["cart.test.js"], {})


@target("run log", [b"\x1b[31m1 failed\x1b[0m\r\nok\n\x1b]8;;link\x07error\n"])
def _run_log(bench, data):
    from covledger_runs import _logs

    folder = bench.scratch(data, "stdout.log").parent
    _logs.figures(folder), _logs.last_lines(folder, ["stdout"], 5), strip_escapes(decode(data))
    _logs.search(folder, ["stdout"], ["a"], case_sensitive=False, around=3, most=5)


_SCRIPTS = {
    "pretest": "tsc",
    "test": "run-s lint 'test:*' && cd src; export A=${B:-c}",
    "test:unit": 'cross-env TZ="UTC $A" npm run inner -- --ci 2>&1 > out',
    "inner": "node --no-warnings node_modules/.bin/jest\\ x || c8 jest",
}
_PACKAGE = json.dumps({"scripts": _SCRIPTS, "packageManager": "pnpm@9", "devDependencies": {"jest": "*"}}).encode()
_TANGLE = json.dumps({"scripts": dict.fromkeys(["test", *"abcdefghijklmn"], "run-s *")}).encode()


@target("package.json", [_PACKAGE], _TANGLE, b"[" * 5000)
def _package(bench, data):
    from covledger_javascript.toolchain import _packages, _script, _steps

    folder = bench.scratch(data, "package.json").parent
    site = SimpleNamespace(root=folder, folder=folder, cache=folder, environment={}, start=0)
    site.files, site.remember = lambda: ["package.json"], lambda _, compute: compute()
    script = _script.read_script(site, "jest")
    script.command("jest"), list(_steps.script_steps(site, script, "jest"))
    _packages.install_command(folder, folder, "jest")


@target("pytest's settings", [b"[project]\ndependencies = ['pytest']\n  [tool.pytest.ini_options]\n"], b"\n" * 100_000)
def _pytest_settings(bench, data):
    from covledger_pytest._detection import _declarations

    list(_declarations(bench.scratch(data, "pyproject.toml").parent))


@target("selectors and flags", [b"tests/test_cart.py::test_a[x] -xl -k cart --maxfail=2 --ignore src"])
def _selectors(bench, data):
    from covledger_testrun._checking import allowed_options, confined
    from covledger_testrun._choosing import Choice

    choice, runner = Choice(bench.repo.path, bench.repo.path, ()), bench.host.registry.declared(Runner)["pytest"]
    selector, *flags = bench.arguments("run_tests", extra_args=text(data).split(" ")).extra_args
    confined(choice, selector, "selector"), allowed_options(runner, choice, flags)


@target("approved command", [b"cd 'a b' && X=\"$(pwd)\" cargo test -- {{args}} 2>&1 | tee `a` # all"])
def _command(bench, data):
    from covledger_commands._shell import check_placeholder, with_arguments

    check_placeholder(decode(data)), with_arguments(decode(data), "/bin/sh", ["a b"])
