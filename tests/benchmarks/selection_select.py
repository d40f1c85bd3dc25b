"""The stage `select`: every edit's trial, and the figures from them."""

import json
from collections import Counter
from dataclasses import asdict
from statistics import median

from selection_client import Client
from selection_edits import describe
from selection_trials import Bench


def counted(names):
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common()) or "none"


def verdict_rows(trials):
    failing = [each for each in trials if each.edit["fails"]]
    passing = [each for each in trials if not each.edit["fails"]]
    for among, what in ((failing, "fail are not"), (passing, "pass are unanswered or")):
        wrong = [each for each in among if not each.agrees]
        verdicts = counted(each.plain.verdict for each in among)
        yield not wrong, f"1. {len(wrong)} of {len(among)} edits that {what} called failing ({verdicts})"
        for each in wrong:
            yield None, f"   {describe(each.edit)}: {each.plain}"
            if each.fails_again != each.edit["fails"]:
                yield None, "     The bare runner now says otherwise too, so this edit makes a test flaky."
    for each in trials:
        if each.after_revert:
            yield False, f"1. the clean tree after {each.edit['id']}: {each.after_revert}"


def quick_rows(trials):
    tried = [each for each in trials if each.edit["fails"] and each.quick]
    missed = [each for each in tried if each.quick.verdict != "failing"]
    kinds = counted(each.edit["kind"] for each in missed)
    claims = not any(each.quick.verdict == "tested" for each in missed)
    yield claims, f"2. --quick misses {len(missed)} of {len(tried)} edits that fail ({kinds}), and may call none tested"
    for each in missed:
        yield None, f"   {describe(each.edit)}: {each.quick}"


def coverage_rows(trials, unsteady):
    tried = [each for each in trials if each.full]
    # A failure that --quick misses takes coverage with it, and is counted above.
    compared = [
        each
        for each in tried
        if each.differences is not None and (each.quick.verdict == "failing") == each.edit["fails"]
    ]
    wrong = [each for each in compared if each.differences]
    passing = sum(not each.edit["fails"] for each in compared)
    partial = sum(each.quick.selection.get("ran") != each.quick.selection.get("total") for each in compared)
    among = f"{len(compared)} edits ({passing} pass, {partial} ran only part of the suite)"
    aside = f"set aside: {len(unsteady)} unsteady lines, {len(tried) - len(compared)} edits missed or with no coverage"
    yield not wrong if compared else None, f"3. coverage after --quick differs for {len(wrong)} of {among}; {aside}"
    for each in wrong:
        yield None, f"   {describe(each.edit)}: {len(each.differences)} differences"
        yield from ((None, f"     {line[:200]}") for line in each.differences[:4])


def time_row(what, peer, pairs):
    if not pairs:
        return None, f"{what}: no edit to compare with {peer}"
    ours, theirs = (median(times) for times in zip(*pairs, strict=True))
    share = f"no slower on {sum(one <= other for one, other in pairs)} of {len(pairs)}"
    return ours <= theirs, f"{what}: median {ours:.2f} s, {peer} {theirs:.2f} s ({share})"


def tested_row(trials):
    tested = [each for each in trials if each.full and each.plain.verdict == "tested"]
    pairs = [(each.plain.seconds, each.full.seconds + each.quick.seconds) for each in tested]
    return time_row("5. time to tested", "--full and --quick", pairs)


def select(project, options):
    edits, trials = project.edits(), []
    edits = [edit for edit in edits if edit["id"] in options.edit] if options.edit else edits[: options.limit]
    if not options.edit and len(edits) < min(project.count, options.limit or project.count):
        yield False, f"only {len(edits)} of {project.count} edits are prepared"
    log = project.folder / ("replay.jsonl" if options.edit else "select.jsonl")
    with Client(project, options.covledger) as main, Client(project, options.covledger) as spare, log.open("w") as kept:
        bench = Bench(project, main, spare, 1 if options.edit else options.sample)
        for edit in edits:
            trials.append(trial := bench.try_edit(edit))
            print(json.dumps(asdict(trial)), file=kept, flush=True)
            yield None, str(trial)
            if options.edit:
                yield None, f"{describe(edit)}\n{json.dumps(trial.plain.data, indent=1)}"
    yield from verdict_rows(trials)
    yield from quick_rows(trials)
    yield from coverage_rows(trials, bench.unsteady)
    yield tested_row(trials)
