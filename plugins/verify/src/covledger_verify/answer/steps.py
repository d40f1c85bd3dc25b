"""The answer's last line: the one thing to do next."""

import re

from .records import Gap, ThinTest, Verification

_VERBS = (
    "Accept|Add|Ask|Bring|Check|Cover|Do|Fix|Give|If|Install|Let|List|Make|Name|Pass|Put|Register|Remove|Repair|Run|Set"
    "|Start|Upgrade|Use|Verify|Waive|Whoever"
)
_REMEDY = rf"\. ((?:{_VERBS}) .+?)(?: \[[a-z-]+\])?$"


def next_step(answer: Verification) -> str | None:
    if answer.failures:
        first = answer.failures[0]
        place = first.changed_lines[0] if first.changed_lines else None
        where = (
            f"{place.path}:{place.ranges[0][0]}" if place and place.ranges else place.path if place else first.location
        )
        return f"Fix the first failure{f', starting at {where}' if where else ''}, then verify again."
    if answer.verdict == "failing" and answer.reasons:
        return _for_reason(answer.reasons[0])
    if answer.gaps:
        return _for_gap(answer.gaps[0])
    if answer.thin:
        return _for_thin(answer.thin[0])
    if limiting := [each for each in answer.findings if each.verdict]:
        return f"See to what {limiting[0].check} has found, then verify again."
    if answer.old_failures and not answer.reasons:
        return (
            "The change broke no test. Fix what already failed, or accept it under `old_failures` in .covledger.toml."
        )
    if answer.verdict == "unconfirmed":
        return "Verify without --quick before you call it tested."
    if answer.has_only_run or (answer.verdict == "tested" and answer.statements and answer.statements.not_judged):
        return "Every changed line ran, and the tests pass. Make sure that a test asserts what the change does."
    if answer.verdict == "tested":
        return "Make a change, then verify again." if answer.empty else "Nothing is left to test."
    return _for_reason(answer.reasons[0] if answer.reasons else "")


def _for_reason(reason: str) -> str:
    """Most reasons end with their own remedy."""
    if step := re.match(r"(`[^`]+`), a step of the test command, exited", reason):
        return f"Run {step[1]}, fix what it reports, then verify again."
    if step := re.match(r"(`[^`]+`),.* did not run|(`[^`]+`) did not run", reason):
        return (
            f"Run {step[1] or step[2]} yourself, give the reason under `not_run` in .covledger.toml, and verify again."
        )
    if reason.endswith("stopped at the time-out."):
        return "Find the test that hangs, or allow more time with --timeout, then verify again."
    if runner := re.match(r"(\S+) refused to run", reason):
        return f"Fix what {runner[1]} reports, which is most often in its configuration, then verify again."
    if reason == "No test ran.":
        return "Add a test, or run `covledger doctor` to see which tests the runner finds."
    if remedy := re.search(_REMEDY, " ".join(reason.split())):
        return remedy[1]
    if place := re.match(r"[\w ]+ at (\S+:\d+): ", reason):
        return f"Fix the error at {place[1]}, then verify again."
    return "Run the project's own test command to see this in full, and `covledger doctor` if that passes."


def _for_thin(test: ThinTest) -> str:
    if test.state == "shadowed":
        return f"Rename the test at {test.location}, or the later one of its name."
    if test.state == "skipped":
        return "Let the test run, or give the reason above it in a comment, `covledger: ignore REASON`."
    step = "Have the runner take the new test" if test.new else "Restore the test"
    return f"{step}, or give the reason under `removed_tests` in .covledger.toml."


def _for_gap(gap: Gap) -> str:
    where = f"{gap.path}:{gap.ranges[0][0]}"
    if gap.weakened:
        return f"Restore what {gap.nearest_test} asserted, so that it fails when {where} is wrong."
    if gap.why == "not_checked":
        return f"Have {gap.nearest_test} assert what {where} does, then verify again."
    if gap.why == "skipped_test":
        return f"Let the skipped test run again, for {where}."
    if gap.why in ("failing_test", "expected_failure"):
        return f"Make {gap.nearest_test} pass, or add another test for {where}."
    if gap.why == "excluded_without_reason":
        return f"Test {where} and drop its exclusion, or give the reason beside the pragma or the pattern."
    return f"Add a test for {where}, then verify again."
