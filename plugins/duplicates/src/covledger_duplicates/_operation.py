"""`find_duplicate_coverage_tests`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from attrs import evolve, frozen

from covledger.api import (
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxBytes,
    MaxWords,
    Operation,
    Route,
    Styled,
    Window,
    invalid_argument,
    plural,
    quote,
)

if TYPE_CHECKING:
    from covledger.api import Snapshot

_CAUTION = "Equal coverage is not equal logic: inputs and assertions may differ. Review each test; none is deleted."
_HOW = "Run `covledger verify`, or import LCOV with TN: names, or coverage.py JSON written with --show-contexts."


@frozen
class Request:
    snapshot_id: Annotated[str | None, Arg("Default: this checkout's current snapshot.")] = None
    suite: Annotated[str | None, Arg("Only this suite's snapshots.")] = None
    view: Annotated[
        Literal["duplicates", "contained", "minimal"],
        Arg("Tests with equal coverage; tests whose coverage another contains; or a small set that keeps it all."),
    ] = "duplicates"
    ignore_test_files: Annotated[bool, Arg("Leave out what ran in the test files themselves.")] = False
    max_groups: Annotated[int, Arg("Groups or tests on a page.", 1, 1000)] = 10
    max_tests_per_group: Annotated[int, Arg("Names shown for each group.", 1, 1000)] = 10
    cursor: Cursor = None
    max_words: MaxWords = 600
    max_bytes: MaxBytes = 12000


@frozen
class Summary:
    test_count: int
    signature_count: int
    duplicate_group_count: int
    duplicate_test_count: int
    """Tests that are in some group."""
    empty_test_count: int
    contained_test_count: int | None = None
    minimal_test_count: int | None = None


@frozen
class Group:
    tests: Sequence[str]
    test_count: int
    tests_truncated: bool
    coverage_observation_count: int


@frozen
class Contained:
    test: str
    contained_in: str
    coverage_observation_count: int


@frozen
class Kept:
    test: str
    added_observation_count: int


@frozen
class Found:
    status: Literal["measured", "unavailable"]
    summary: Summary | None
    duplicate_test_groups: Sequence[Group] | None = None
    contained_tests: Sequence[Contained] | None = None
    minimal_tests: Sequence[Kept] | None = None
    notes: Sequence[str] = ()
    observation_kinds: Sequence[str] = ()
    snapshot_id: str = ""


def _snapshot(context: Context, request: Request) -> "Snapshot":
    store, checkout = context.project.snapshots, context.checkout
    if request.snapshot_id:
        snapshot = store.get(request.snapshot_id)
        if request.suite not in (None, snapshot.suite):
            cause = f"Snapshot {snapshot.id} is of the suite {quote(snapshot.suite)}, not {quote(request.suite)}."
            raise invalid_argument(cause, "Leave out suite.")
        return snapshot
    # The newest may be of some tests only, and is then second choice.
    current, newest = store.current(checkout, suite=request.suite), store.all(checkout, suite=request.suite)[:1]
    if found := [current, *newest] if current else newest:
        return next((each for each in found if each.test_count), found[0])
    cause = f"This checkout has no snapshot{f' of the suite {quote(request.suite)}' if request.suite else ''}."
    raise CovledgerError("snapshot-not-found", cause, _HOW, 404)


def _find(context: Context, request: Request) -> Answer[Found]:
    from ._grouping import grouping

    snapshot, names = _snapshot(context, request), request.max_tests_per_group
    budget = Budget(
        request.max_words, request.max_bytes, request.cursor, (snapshot.id, request.view, request.ignore_test_files)
    )
    grouped = snapshot.test_count and grouping(context.project, snapshot, ignore_test_files=request.ignore_test_files)
    if not grouped or not grouped.kinds:
        reason = f"The snapshot does not say what any named test ran, so duplicates may or may not exist. {_HOW}"
        nothing = Found("unavailable", None, (), notes=[reason], snapshot_id=snapshot.id)
        return context.fit(lambda _: nothing, evolve(budget, cursor=None), suite=snapshot.suite)
    twins = sum(len(tests) for _, tests in grouped.groups)
    summary = Summary(
        snapshot.test_count, grouped.signature_count, len(grouped.groups), twins, grouped.empty_test_count
    )
    notes = list(_notes(context, request, snapshot))
    base = Found("measured", summary, notes=notes, observation_kinds=grouped.kinds, snapshot_id=snapshot.id)
    build: Callable[[Window], Found]
    if request.view == "duplicates":
        listing: Listing[Any] = Listing("groups", grouped.groups, request.max_groups)

        def build(window: Window) -> Found:
            groups = [Group(tests[:names], len(tests), len(tests) > names, size) for size, tests in window(listing)]
            return evolve(base, duplicate_test_groups=groups)
    else:
        listing, build = _reduced(context, request, snapshot, base, summary)
    return context.fit(build, budget, [listing], suite=snapshot.suite, always_page=True)


def _reduced(
    context: Context, request: Request, snapshot: "Snapshot", base: Found, summary: Summary
) -> tuple[Listing[Any], Callable[[Window], Found]]:
    from ._reducing import matrix

    found = matrix(context.project, snapshot, ignore_test_files=request.ignore_test_files)
    if request.view == "minimal":
        kept = Listing("tests", found.cover, request.max_groups)
        base = evolve(base, summary=evolve(summary, minimal_test_count=len(kept.items)))
        return kept, lambda window: evolve(
            base, minimal_tests=[Kept(found.names[row][0], n) for row, n in window(kept)]
        )
    pairs = [
        (name, found.names[other][0], found.sizes[row]) for row, other in found.contained for name in found.names[row]
    ]
    inside = Listing("tests", pairs, request.max_groups)
    base = evolve(base, summary=evolve(summary, contained_test_count=len(pairs)))
    return inside, lambda window: evolve(base, contained_tests=[Contained(*each) for each in window(inside)])


def _notes(context: Context, request: Request, snapshot: "Snapshot") -> Iterator[str]:
    yield _CAUTION
    store, checkout = context.project.snapshots, context.checkout
    files = store.files(snapshot)
    if not request.ignore_test_files and checkout.remember(
        ("measures tests", snapshot.id), lambda: any(map(context.project.roles.is_test, files))
    ):
        yield "Test files are measured too, so tests differ by their own lines; ignore_test_files leaves those out."
    if snapshot.unmatched_files:
        yield f"What tests ran in {plural(snapshot.unmatched_files, 'unmatched file')} is not compared."
    if snapshot.provenance.scope == "subset":
        yield "The snapshot is of some tests only."
    if stale := store.stale_files(snapshot, checkout, checkout.working_revision(files)):
        yield f"The snapshot is stale for {plural(len(stale), 'file')} of the working tree."


def _describe(found: Found) -> Iterator[Line]:
    if summary := found.summary:
        tests = plural(summary.test_count, "named test")
        if found.minimal_tests is not None:
            yield f"{summary.minimal_test_count} of {tests} keep all that the named tests cover."
            yield from (f"  {each.test} (+{each.added_observation_count})" for each in found.minimal_tests)
        elif found.contained_tests is not None:
            yield f"{summary.contained_test_count} of {tests} cover only a part of what another does."
            yield from (f"  {each.test} is within {each.contained_in}" for each in found.contained_tests)
        else:
            groups = plural(summary.duplicate_group_count, "group")
            yield f"{summary.duplicate_test_count} of {tests} are in {groups} with equal coverage."
            for group in found.duplicate_test_groups or ():
                size, more = group.coverage_observation_count, group.test_count - len(group.tests)
                yield f"{group.test_count} tests, {plural(size, 'observation') if size else 'with no coverage'}:"
                yield from (f"  {name}" for name in group.tests)
                if more:
                    yield f"  and {more} more"
        yield Styled("dim", f"Compared by {', '.join(found.observation_kinds)}, in snapshot {found.snapshot_id}.")
    yield from (Styled("warn", note if summary else f"Unavailable: {note}") for note in found.notes)


OPERATION = Operation(
    name="find_duplicate_coverage_tests",
    summary=(
        "List groups of named tests that ran exactly the same lines, branches and functions. Equal coverage is not "
        "equal logic: these are candidates for review, and nothing is deleted. Status unavailable means unknown."
    ),
    input=Request,
    output=Found,
    effect="read",
    handler=_find,
    render=_describe,
    toolsets=("coverage",),
    routes=(Route("GET", "/api/duplicate-coverage-tests"),),
    command=Command(
        "duplicates",
        (
            Flag("--view", "view"),
            Flag("--snapshot", "snapshot_id", metavar="ID"),
            Flag("--suite", "suite", metavar="NAME"),
            Flag("--ignore-test-files", "ignore_test_files"),
            Flag("--max-groups", "max_groups"),
            Flag("--max-tests", "max_tests_per_group"),
            Flag("--cursor", "cursor"),
        ),
        {"max_groups": 50, "max_words": 5000, "max_bytes": 2_000_000},
        help="List named tests with equal coverage. It deletes nothing.",
    ),
)
