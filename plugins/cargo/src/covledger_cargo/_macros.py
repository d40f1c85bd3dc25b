"""Coverage of `macro_rules!`. rustc counts an expansion where it is used, so a macro has run if a use of it has."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from attrs import frozen

from covledger_verify_api.tracing import Covered

from ._sources import Source

_USE = re.compile(r"\b(\w+)\s*!\s*[(\[{]")
_RENAMED = re.compile(r"\b(\w+) as \w+\s*[,;}]")


@frozen
class Macro:
    name: str
    file: Path
    lines: range


def macros_run(
    texts: Mapping[Path, str], source: Callable[[Path], Source], coverage: Mapping[Path, Covered], *, in_doctests: bool
) -> dict[Macro, bool]:
    """`texts` are the sources and tests of one process. A use with no count, as in a test or among items, has run."""
    defining = (file for file, text in texts.items() if "macro_rules!" in text)
    macros = [Macro(name, file, lines) for file in defining for name, lines in source(file).macros]
    names, in_file = {each.name for each in macros}, defaultdict[Path, list[Macro]](list)
    for macro in macros:
        in_file[macro.file].append(macro)
    left, used_by = list[str](), defaultdict[str, set[str]](set)
    for file, text in texts.items() if macros else ():
        counted = coverage[file].lines if file in coverage else {}
        for line, name in _uses(text, in_doctests=in_doctests):
            if name not in names:
                continue
            if around := next((each for each in in_file[file] if line in each.lines), None):
                used_by[around.name].add(name)
            elif counted.get(line, True):
                left.append(name)
    ran = set[str]()
    while left:
        if (name := left.pop()) not in ran:
            ran.add(name)
            left += used_by[name]
    return {each: each.name in ran for each in macros}


def _uses(text: str, *, in_doctests: bool) -> Iterator[tuple[int, str]]:
    """One that is imported under another name is taken to be used."""
    for number, line in enumerate(text.split("\n"), 1):
        if in_doctests or not line.lstrip().startswith("//"):
            yield from ((number, name) for name in (*_USE.findall(line), *_RENAMED.findall(line)))
