"""Writes a batch's mutants into Go's sources, each behind a switch, as files for `go build -overlay`."""

import json
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path

from covledger_mutation_api import Batch, Site

MARK = re.compile(r"covledger-mutant-(\d+):")
"""How the compiler names the place of an error in a mutant."""

_SWITCHES = """package %s

import (
	covledgeros "os"
	covledgerstrconv "strconv"
	covledgersync "sync"
)

var covledgerMutant, covledgerIsNone = covledgerstrconv.Atoi(covledgeros.Getenv("COVLEDGER_MUTANT"))
var covledgerLog = covledgeros.Getenv("COVLEDGER_CONTROL")
var covledgerSeen covledgersync.Map

func covledgerOn(mutant int) bool { return covledgerIsNone == nil && mutant == covledgerMutant }

func covledgerSaw(site int) bool {
	if covledgerLog == "" {
		return true
	}
	if _, seen := covledgerSeen.LoadOrStore(site, true); !seen {
		if log, err := covledgeros.OpenFile(covledgerLog, covledgeros.O_WRONLY|covledgeros.O_APPEND, 0); err == nil {
			log.WriteString(`{"event": "saw", "site": ` + covledgerstrconv.Itoa(site) + "}\\n")
			log.Close()
		}
	}
	return true
}
"""


def write_overlay(batch: Batch, invalid: Collection[int]) -> Path:
    mutated, texts = {each.path for each in batch.sites}, {}
    for path, data in batch.texts.items():
        file = batch.root / path
        texts[file] = batch.rewritten(path, partial(_switched, batch, invalid)) if path in mutated else data.decode()
        if path in mutated and (package := re.search(r"(?m)^package\s+(\w+)", texts[file])):
            texts[file.with_name("covledger_switches.go")] = _SWITCHES % package[1]
    replaced = {}
    for number, (file, text) in enumerate(texts.items()):
        (copy := batch.scratch / f"source-{number}.go").write_text(text, "utf-8")
        replaced[str(file)] = str(copy)
    (overlay := batch.scratch / "overlay.json").write_text(json.dumps({"Replace": replaced}), "utf-8")
    return overlay


def _switched(batch: Batch, invalid: Collection[int], site: Site, text: str) -> str:
    data = batch.texts[site.path]
    original, line = data[site.start : site.end].decode(), data.count(b"\n", 0, site.start) + 1
    back = f"/*line {batch.root / site.path}:{line}*/"
    mutants = {number: each for number, each in site.replacements.items() if number not in invalid}

    def marked(number: int, code: str) -> str:
        return f"/*line covledger-mutant-{number}:1*/{code}{back}"

    saw = f"covledgerSaw({site.number})"
    if not site.is_statement:
        choices = [f"covledgerOn({number}) && ({marked(number, each)})" for number, each in mutants.items()]
        own = " && ".join([saw, *(f"!covledgerOn({number})" for number in mutants), f"({text})"])
        return f" ({' || '.join([*choices, own])})"
    if all(each.startswith(f"{original};") for each in site.replacements.values()):
        more = (f"; if covledgerOn({n}) {{ {marked(n, each[len(original) + 1 :])} }}" for n, each in mutants.items())
        return f"{saw}; {text}{''.join(more)}"
    branches = "".join(
        f"if covledgerOn({number}) {{ {marked(number, each)} }} else " for number, each in mutants.items()
    )
    return f"{saw}; {branches}{{ {text} }}"
