"""What `covledger mutate` prints."""

from collections.abc import Iterator

from covledger.api import Line, Styled, clip, plural

from .records import Mutated


def render(answer: Mutated) -> Iterator[Line]:
    if answer.pending:
        yield Styled("warn", f'The mutants are still running. Call mutate with {{"run_id": "{answer.run_id}"}}.')
        return
    if answer.problem:
        yield Styled("bad", f"No mutant ran. {clip(' '.join(answer.problem.split()), 600)}")
        return
    yield Styled("bad" if answer.unchecked_statements else "good", _headline(answer))
    for each in answer.survivors:
        fault = f"{each.path}:{each.line}  {each.original}  ->  {each.replacement}"
        if each.is_unchecked:
            yield Styled("warn", f"UNCHECKED {fault}  (strengthen {clip(each.test or '', 200)})")
        else:
            yield f"survived {fault}"
    yield from (Styled("dim", clip(" ".join(each.split()), 400)) for each in answer.notes)


def _headline(answer: Mutated) -> str:
    if not answer.mutants:
        return "There is nothing to break. Name files or folders to break code that has not changed."
    counts = [f"{answer.killed} killed", f"{answer.survived} survived"]
    if answer.not_run:
        counts.append(f"{answer.not_run} that no test runs")
    if answer.not_judged:
        counts.append(f"{answer.not_judged} not judged")
    gaps = f" {plural(answer.unchecked_statements, 'statement')} not checked." if answer.unchecked_statements else ""
    return f"{plural(answer.mutants, 'mutant')} in {answer.seconds:g} s: {', '.join(counts)}.{gaps}"
