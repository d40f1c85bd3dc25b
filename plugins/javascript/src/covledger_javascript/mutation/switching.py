"""Writes all of a batch's mutants into their sources at once, each behind a switch that `trials.cjs` sets."""

import json
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from covledger_mutation_api import Batch, Site, Trial
from covledger_mutation_api.sandbox import Sandbox

# Declarations, which are hoisted. A process that has no switches runs the original code.
_SWITCHES = """
function __cl_on(mutant) { return typeof __covledger !== "undefined" && __covledger.on(mutant); }
function __cl_saw(site, value) { return typeof __covledger === "undefined" ? value : __covledger.saw(site, value); }
"""


@frozen
class Prepared:
    """For the runner's processes."""

    variables: Mapping[str, str]
    sandbox: Sandbox


def prepare(batch: Batch) -> Prepared:
    mutated = {each.path for each in batch.sites}
    texts = {
        str((batch.root / path).resolve()): batch.rewritten(path, _switched) + _SWITCHES
        if path in mutated
        else text.decode()
        for path, text in batch.texts.items()
    }
    free = [str(each.resolve()) for each in batch.free]
    plan = {
        "texts": texts,
        "free": free,
        "launcher": Sandbox(()).launcher(),
        "trial": str(batch.scratch / "trial.json"),
    }
    (batch.scratch / "plan.json").write_text(json.dumps(plan), "utf-8")
    # Switches make types wider than the tests expect.
    variables = {"COVLEDGER_MUTANTS": str(batch.scratch / "plan.json"), "TS_NODE_TRANSPILE_ONLY": "true"}
    return Prepared(variables, Sandbox([*batch.free, *_written(batch)]))


def describe(batch: Batch, trial: Trial) -> None:
    """The trial that the runner's processes read next."""
    described = {
        "tests": list(trial.tests),
        "mutant": trial.mutant,
        "log": str(trial.log),
        "allowed": None if trial.allowed is None else list(trial.allowed),
        "busySeconds": trial.busy_seconds,
    }
    (batch.scratch / "trial.json").write_text(json.dumps(described), "utf-8")


def _written(batch: Batch) -> set[Path]:
    """The folders in which the tests write, and those in which Vite bundles a configuration."""
    above = {folder for file in filter(None, batch.tests.values()) for folder in (batch.root / file).parents}
    modules = {each / "node_modules" for each in above if (each / "node_modules").is_dir()}
    return modules | {next(filter(Path.is_dir, (batch.root / path).parents)) for path in batch.writes}


def _switched(site: Site, text: str) -> str:
    if site.is_statement:
        is_on = " || ".join(f"__cl_on({mutant})" for mutant in site.replacements)
        return f"{{ __cl_saw({site.number}); if (!({is_on})) {{ {text} }} }}"
    choices = "".join(f"__cl_on({mutant}) ? ({each}) : " for mutant, each in site.replacements.items())
    # The space keeps it apart from a keyword, as in `return(x)`.
    return f" __cl_saw({site.number}, {choices}({text}))"
