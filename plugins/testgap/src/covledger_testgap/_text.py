"""The score as text for a terminal."""

from collections.abc import Iterator

from covledger.api import Line, Styled, clip, describe_waivers, plural, span

from ._outcome import Outcome
from ._scoring import FileRisk

_MOST_SHOWN = 12


def describe(outcome: Outcome, *, verbose: bool) -> Iterator[Line]:
    found = outcome.score
    yield from (Styled("aside", f"Warning: {each}") for each in outcome.warnings)
    is_bad = found.verdict == "block" or outcome.failures
    yield Styled("bad" if is_bad else "warn" if found.verdict == "review" else "good", outcome.headline())
    listed = [each for each in found.files if verbose or is_notable(each)]
    for file in listed:
        yield summary(file)
        shown = list(file.shown.items())[: None if verbose else _MOST_SHOWN]
        for line, text in shown:
            mark = file.mark(line)
            # The bar keeps a line of source from passing for a command of the CI system.
            yield Styled("dim", f"       {file.path}:{line} {mark} | {clip(text.strip(), 120).replace('##[', '## [')}")
        if more := len(file.shown) - len(shown):
            yield Styled("dim", f"       and {plural(more, 'more line')}, which --verbose shows")
    if rest := len(found.files) - len(listed):
        yield Styled("dim", f"{plural(rest, 'file')} with no risk, which --verbose lists.")
    if outcome.excluded:
        yield Styled("dim", f"{plural(len(outcome.excluded), 'changed file')} excluded.")
    yield from (Styled("dim", each) for each in describe_waivers(outcome.score.waivers))
    if outcome.totals:
        yield str(outcome.totals)
    yield from (Styled("bad", f"Failed: {each}") for each in outcome.failures)


def is_notable(file: FileRisk) -> bool:
    return bool(file.risk or file.shown or file.state == "stale")


def summary(file: FileRisk) -> str:
    return f"{file.score:5.0f}  {file.path}: {file.explanation}"


def spans(file: FileRisk, *, partial: bool) -> str:
    return ", ".join(span(first, last) for first, last, is_partial in file.gaps() if is_partial == partial)
