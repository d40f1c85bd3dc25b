"""From a job to an `mvn test` command, and from its reports to results."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from covledger.api import CovledgerError, Exit, clip
from covledger.api.services import TestJob, TestsRan
from covledger_checks_api import Checks
from covledger_java_api import Choice, JvmRun, Jvms, Result
from covledger_verify_api.tracing import TraceWriter

from ._console import TESTS_FAILED, Console, Failure
from ._poms import Pom, modules_of, read_reactor
from ._setup import find_maven

_NOT_FETCHED = re.compile(
    r"could not be resolved|Could not (?:resolve|transfer|find|collect) |Non-resolvable |Cannot access \S+ \("
    r"|Failed to (?:read artifact descriptor|resolve)|Unresolveable build extension|Unable to (?:generate|resolve) "
    r"|Missing:\n|java\.net\.\w+Exception|(?:curl|wget): Failed to fetch",
    re.IGNORECASE,
)
_WRONG_TOOL = re.compile(r"requires Maven version|Require(?:Maven|Java)Version|matching toolchain|JAVA_HOME")


def run(job: TestJob) -> TestsRan:
    site = job.site
    poms = read_reactor(site.folder, site.root)
    tests = site.service(Jvms).begin(job, [each.folder for each in poms])
    if tests.choice is None:
        return tests.finish(Exit(0), ())
    checks, console = site.service(Checks), Console(tests)
    before = {file: stamp for pom in poms for each in _reports(pom) for file, stamp in checks.stamps(each).items()}
    argv = ["/bin/sh", str(find_maven(site).program), *_flags(job, tests.choice, poms), "test"]
    exit = job.execute(argv, _variables(job, tests), output=console.add)
    results = [each for pom in poms for each in _results(pom, checks, before)]
    for each in results:
        tests.add(each)
    if exit.stopped:
        return TestsRan(exit)
    for failure in console.failures() if exit.code else ():
        _report(job, tests, poms, failure)
    has_failed = any(each.outcome in ("failed", "error") for each in results)
    # Maven is told to go on after failures, so its own status does not show them. A test may print these words too.
    if console.tells_of_failures and (console.crash or not has_failed):
        has_failed, said = True, console.crash or "Surefire reports a failure, and names no test."
        job.record("problem", message=f"A JVM of the tests did not end in order: {said}")
    if console.has_counted and not results:
        cause = "Maven ran tests, but Surefire's XML reports are not in the build's folder."
        raise CovledgerError("runner-unavailable", cause, "Remove its `disableXmlReport` or `reportsDirectory`.")
    if tests.agent and any(map(_checks_coverage, poms)):
        TraceWriter(job).threshold()
    return tests.finish(Exit(exit.code or int(has_failed)), modules_of(poms), is_complete=not exit.code)


def _flags(job: TestJob, choice: Choice, poms: Sequence[Pom]) -> Iterator[str]:
    # A failed test would keep Maven from the modules that need its own.
    yield from ("--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true")
    yield from ("-DtrimStackTrace=false", "-DdisableXmlReport=false", "-Dstyle.color=never")
    for name, value in job.options:
        yield from [name] if value is None else [f"{name}={value}"] if name.startswith("-D") else [name, value]
    if job.mode in ("coverage", "trace"):
        # Two agents cannot measure one class.
        yield "-Djacoco.skip=true"
    if job.exhaustive:
        yield "-Dsurefire.skipAfterFailureCount=0"
    if choice.named:
        yield "-Dtest=" + ",".join(_patterns(choice))
        yield from ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
    elif choice.skipped and not any(pom.texts(".//configuration/failIfNoTests") for pom in poms):
        (folder := job.scratch / "excluded").mkdir()
        running = {pom.artifact for pom in poms if pom.folder not in choice.skipped}
        for pom in poms:
            (folder / pom.artifact).write_text("" if pom.artifact in running else "**/*\n")
        # Maven fills this in for each module.
        yield from (f"-Dsurefire.excludesFile={folder}/${{project.artifactId}}", "-DfailIfNoTests=false")


def _patterns(choice: Choice) -> Iterator[str]:
    for each in choice.named:
        path = each.owner.replace(".", "/")
        yield from [f"{path}#{each.method}*"] if each.method else [path, f"{path}$*"]


def _variables(job: TestJob, tests: JvmRun) -> dict[str, str]:
    """Unlike `argLine`, which a pom.xml can fix, this reaches every JVM."""
    own = job.site.environment.get("JAVA_TOOL_OPTIONS", "")
    return {"JAVA_TOOL_OPTIONS": f'"{tests.agent}" {own}'.strip()} if tests.agent else {}


def _reports(pom: Pom) -> list[Path]:
    named = (pom.folder / pom.expanded(each) for each in pom.inherited(".//configuration/reportsDirectory"))
    return sorted({file for folder in (pom.output / "surefire-reports", *named) for file in folder.glob("TEST-*.xml")})


def _results(pom: Pom, checks: Checks, before: Mapping[Path, object]) -> Iterator[Result]:
    for file in _reports(pom):
        for case in checks.cases(file, before):
            owner, _, name = case.id.partition("::")
            outcome = "error" if case.outcome == "not_loaded" else case.outcome
            yield Result(pom.folder, owner, name, outcome, case.seconds, case.message, case.details, case.retried)


def _report(job: TestJob, tests: JvmRun, poms: Sequence[Pom], failure: Failure) -> None:
    site, text = job.site, failure.text
    said = clip(" ".join(text.split()), 350)
    if TESTS_FAILED.search(text):
        return
    if problem := site.service(Jvms).require_newer(site, text):
        raise problem
    if _NOT_FETCHED.search(text):
        remedy = f"Run `mvn test` once in {site.folder} where its repositories can be reached."
        raise CovledgerError("runner-unavailable", f"Maven cannot get what the build needs: {said}", remedy)
    if _WRONG_TOOL.search(text):
        remedy = "Install the version that it asks for, and put it on the PATH or in JAVA_HOME."
        raise CovledgerError("runner-unavailable", f"The build refuses this Maven or JDK: {said}", remedy)
    if "ompil" in failure.goal or not failure.artifact:
        tests.not_compiled(next((e.folder for e in poms if e.artifact == failure.artifact), site.folder), text)
    else:
        job.record("problem", message=f"{failure.goal} failed in {failure.artifact}: {said}")


def _checks_coverage(pom: Pom) -> bool:
    return "check" in pom.texts(".//plugin[artifactId='jacoco-maven-plugin']//execution[phase='test']/goals/goal")
