"""The stage `race`: the time to `failing` beside testmon's run, on each breaking edit of one line."""

from statistics import median

from selection_checkout import Python
from selection_client import Client
from selection_edits import applied
from selection_select import counted, time_row

# pytest's statuses for an internal error, and for a run of no test.
CRASHED, NO_TESTS = 3, 5


def race(project, options):
    if not isinstance(project, Python):
        return
    edits = [edit for edit in project.edits() if edit["fails"] and edit["line"] and not edit["hangs"]]
    edits = [edit for edit in edits if edit["id"] in options.edit] if options.edit else edits[: options.limit]
    caught, missed, crashed = [], [], 0
    with Client(project, options.covledger) as client:
        client.baseline()
        for edit in edits:
            # Written afresh for each tool, so that each has to compile the edited file.
            with project.changed(applied(project, edit)):
                ours = client.verify()
            # Otherwise this edit's failures would run with the next edit's tests.
            client.verify()
            with project.changed(applied(project, edit)):
                theirs = project.testmon()
            said = f"{edit['id']}: {str(ours)[:160]}; testmon ran {theirs['ran']} in {theirs['seconds']:.2f} s"
            yield None if ours.verdict == "failing" else False, said
            if theirs["status"] in (None, CRASHED):
                crashed += 1
            elif theirs["status"] in (0, NO_TESTS):
                missed.append((edit["kind"], ours.seconds))
            else:
                caught.append((ours.seconds, theirs["seconds"]))
    yield time_row("4. time to failing", "testmon", caught)
    ours, theirs = sum(seconds for seconds, _ in caught), sum(seconds for _, seconds in caught)
    yield None, f"   in all {ours:.1f} s, testmon {theirs:.1f} s"
    kinds = counted(kind for kind, _ in missed)
    yield None, f"   testmon misses {len(missed)} of {len(edits)} ({kinds}), and crashes or hangs on {crashed}"
    if missed:
        yield None, f"   verify calls those failing in a median of {median(seconds for _, seconds in missed):.2f} s"
