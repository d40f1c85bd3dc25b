"""From a job to a `gradle test` command, and from its complaints to failures."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection
from pathlib import Path

from covledger.api import CovledgerError, Exit, clip
from covledger.api.services import TestJob, TestsRan
from covledger_java_api import Choice, JvmRun, Jvms
from covledger_verify_api.tracing import TraceWriter

from ._events import Events
from ._setup import find_gradle, project_folders

_SCRIPT = Path(__file__).with_name("reporting.gradle")
_FAILURE = re.compile(r"^\* What went wrong:\n(.*?)\n+(?:\* Try:|={20}|BUILD FAILED|\Z)", re.DOTALL | re.MULTILINE)
_COMPILER_ERROR = re.compile(r"^(?:e: file://|/)\S.*?\.\w+:\d+:(?! warning).*(?:\n\s+.*){0,4}", re.MULTILINE)
_NOT_FETCHED = re.compile(
    r"Could not (?:resolve|download|GET|HEAD) |was not found in any of the following sources|No cached version"
    r"|java\.net\.\w+Exception|GradleWrapperMain"
)
_MOST_LINES = 3000


def run(job: TestJob) -> TestsRan:
    site, folders = job.site, project_folders(job.site)
    tests = site.service(Jvms).begin(job, folders)
    if tests.choice is None:
        return tests.finish(Exit(0), ())
    (file := job.scratch / "events").touch()
    events, said = Events(file, tests), deque[str](maxlen=_MOST_LINES)

    def on_line(line: str) -> None:
        said.append(line.rstrip()[:1000])
        events.catch_up()

    plan = {
        "events": str(file),
        "agent": tests.agent,
        "exhaustive": job.exhaustive,
        "skipped": list(map(str, tests.choice.skipped)),
        "named": _patterns(tests.choice),
    }
    (job.scratch / "plan.json").write_text(json.dumps(plan))
    # A daemon would outlive the run, and the configuration cache allows no listener.
    flags = ["--no-daemon", "--continue", "--console=plain", "-Dorg.gradle.configuration-cache=false"]
    flags += [name if value is None else f"{name}={value}" for name, value in job.options]
    argv = ["/bin/sh", str(find_gradle(site).program), *flags, "--init-script", str(_SCRIPT), "test"]
    exit = job.execute(argv, {"COVLEDGER_PLAN": str(job.scratch / "plan.json")}, output=on_line)
    events.catch_up()
    if exit.stopped:
        return TestsRan(exit)
    text = "\n".join(said)
    failures = (_FAILURE.findall(text) or [text[-1000:]]) if exit.code else []
    others = [each for each in failures if not (events.has_failure and "There were failing tests" in each)]
    for each in others:
        _report(job, tests, folders, each, text)
    if events.has_threshold and tests.agent:
        TraceWriter(job).threshold()
    return tests.finish(Exit(exit.code or int(events.has_failure)), events.modules(), is_complete=not others)


def _patterns(choice: Choice) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for each in choice.named:
        found[str(each.module)] += [f"{each.owner}.{each.method}"] if each.method else [each.owner, f"{each.owner}$*"]
    return found


def _report(job: TestJob, tests: JvmRun, folders: Collection[Path], failure: str, text: str) -> None:
    site, said = job.site, clip(" ".join(failure.split()), 350)
    is_compilers = bool(re.search(r"Execution failed for task '[^']*:compile", failure))
    if problem := site.service(Jvms).require_newer(site, failure):
        raise problem
    if _NOT_FETCHED.search(failure):
        remedy = f"Run `gradle test` once in {site.folder} where its repositories can be reached."
        raise CovledgerError("runner-unavailable", f"Gradle cannot get what the build needs: {said}", remedy)
    if is_compilers and (errors := list(dict.fromkeys(_COMPILER_ERROR.findall(text)))):
        first = Path(errors[0].removeprefix("e: file://").partition(":")[0])
        tests.not_compiled(next((e for e in first.parents if e in folders), site.folder), "\n".join(errors[:10]))
    elif "Execution failed for task" in failure:
        job.record("problem", message=said)
    elif (site.folder / "gradlew").is_file() and find_gradle(site).program != site.folder / "gradlew":
        cause = f"The build does not work with the Gradle on the PATH: {said}"
        raise CovledgerError("runner-unavailable", cause, f"Run `./gradlew test` once in {site.folder}.")
    else:
        tests.not_compiled(site.folder, failure)
