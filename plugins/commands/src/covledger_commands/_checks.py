"""Artifacts that hold test results: counting their checks after a run, and saying the count."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from covledger.api import Line, Styled, clip, plural
from covledger_checks_api import CheckCount, Checks

from ._artifacts import Artifact
from ._catalogue import ArtifactSpec

_WHY_NOT = {
    "no_baseline": "the manifest has no baseline for its scenarios at this spec version",
    "skipped_stale": "it is stale, since this run did not write it",
    "missing": "it is missing, or holds no results",
    "skipped_run_status": "the run was stopped",
}


@frozen
class Watch:
    """An artifact's result files as they were before the run."""

    spec: ArtifactSpec
    checks: Checks | None
    before: Mapping[Path, object]

    @classmethod
    def begin(cls, checks: Checks | None, spec: ArtifactSpec, path: Path) -> "Watch":
        return cls(spec, checks, checks.stamps(path) if checks and spec.checks_manifest else {})

    def counted(self, artifact: Artifact, cwd: str, conceal: Callable[[str], str], *, completed: bool) -> Artifact:
        if not self.spec.checks_manifest:
            return artifact
        if not completed:
            return evolve(artifact, checks=CheckCount("skipped_run_status"))
        if not self.checks:
            problem = "The plugin checks is not loaded. `covledger plugins` says why."
            return evolve(artifact, checks=CheckCount("failed", problems=(problem,)))
        manifest = Path(cwd, self.spec.checks_manifest)
        count = self.checks.count(Path(artifact.path), manifest, self.before, self.spec.spec_version)
        # A folder's own fingerprint sees only what is directly in it.
        written = count.status not in ("skipped_stale", "missing")
        return evolve(artifact, modified_by_run=written, checks=_storable(count, conceal))


def _storable(count: CheckCount, conceal: Callable[[str], str]) -> CheckCount:
    def clean(text: str, limit: int = 200) -> str:
        # Half a surrogate pair, from a file's name or a JSON escape, cannot be stored.
        return clip(conceal(text), limit).encode(errors="backslashreplace").decode()

    short = count.short and tuple(
        evolve(each, scenario=clean(each.scenario), missing=tuple(map(clean, each.missing))) for each in count.short
    )
    return evolve(count, short=short, problems=count.problems and tuple(clean(each, 600) for each in count.problems))


def check_warnings(name: str, count: CheckCount) -> Iterator[str]:
    if count.status == "failed":
        yield f"{name} has no count of checks: {' '.join(count.problems or ())}"
        return
    if count.status != "counted":
        yield f"{name} has no count of checks: {_WHY_NOT[count.status]}."
    yield from count.problems or ()


def check_lines(artifacts: Sequence[Artifact], *, subset: bool) -> Iterator[Line]:
    for artifact in artifacts:
        if (count := artifact.checks) and count.status == "counted":
            note = ", in a run of some tests only" * subset
            text = f"Checks in {artifact.kind}: {count.emitted}/{count.expected} expected checks emitted{note}."
            yield Styled("warn" if count.short else "plain", text)
            for each in count.short or ():
                more = each.expected - each.emitted - len(each.missing)
                missing = ", ".join(each.missing) + f" and {more} more" * bool(more)
                yield f"  {each.scenario}: {each.emitted}/{each.expected}. Not emitted: {missing}"
            if rest := (count.short_count or 0) - len(count.short or ()):
                yield Styled("dim", f"  And {plural(rest, 'more scenario')}; `covledger checks report` lists all.")
