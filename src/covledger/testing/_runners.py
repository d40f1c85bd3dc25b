"""What every runner plugin must do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from attrs import evolve

from .._plugins.declarations import Runner
from ._hosts import ScratchHost, loaded
from ._repos import Repo

MakeHost = Callable[..., ScratchHost]


class RunnerContract:
    """Subclass it as `Test...` and set `files`, `passing` and `failing`.

    The plugin's providers must hold `runs`, `testrun` and the format of its coverage.
    """

    files: ClassVar[Mapping[str, str]]
    """A project with two tests, of which one passes and runs some source. The other fails, alone in its file."""
    passing: ClassVar[str]
    failing: ClassVar[str]
    """Their ids."""
    runner: ClassVar[str | None] = None
    """Its name, if the plugin has several."""
    plugins: ClassVar[Sequence[object] | None] = None
    """As for `make_host`."""

    def prepare(self, repo: Repo, host: ScratchHost) -> None:
        """Override it to install what the project needs. What it adds must be committed or ignored."""

    def test_only_its_own_projects_are_detected(self, make_host: MakeHost, repo: Repo) -> None:
        repo.commit({"README.md": "Nothing to test.\n"})
        empty = make_host(repo, self.plugins).call("detect_runner")
        assert not empty.get("runner"), f"{empty['runner']} is detected in a project with no tests"
        host, name = self._start(make_host, repo)

        found = host.call("detect_runner")
        assert found.get("runner") == name, f"the project is not detected as {name}: {found}"
        assert found["ready"], found["problem"]
        assert found["evidence"], "the detection gives no evidence"

        # An exception in place of `Setup.problem` is an error here.
        host.environment = evolve(host.environment, basics={"PATH": str(repo.path / "no-programs")})
        host.call("detect_runner")

    def test_a_failure_is_reported_and_can_be_run_again(self, make_host: MakeHost, repo: Repo) -> None:
        host, _ = self._start(make_host, repo)
        measures, before = not host.call("detect_runner").get("coverage_problem"), _litter(repo)

        answer = _run(host, "coverage_summary" if measures else "run_tests")
        _expect(answer, "failed", passed=1, failed=1, total=2)
        [failure] = answer["failures"]
        assert failure["id"] == self.failing, f"the failure is named {failure['id']}"
        assert failure["message"] != "The runner gave no message.", "the failure has no message"
        file = (failure.get("location") or "").rpartition(":")[0]
        assert file in self.files, f"the failure is placed at {file!r}, which is no file of the project"
        assert not measures or answer.get("percent"), f"the run measured no covered line: {answer.get('problems')}"
        assert _litter(repo) == before, f"the run wrote into the project: {_litter(repo)}"

        _expect(_run(host, "rerun_failed"), "failed", failed=1, total=1)

        (repo.path / file).unlink()
        answer = _run(host, "rerun_failed")
        assert answer.get("missing") == [self.failing], f"a test that is gone is not reported as missing: {answer}"
        _expect(answer, "no_tests")

    def test_listing_gives_the_ids_and_runs_nothing(self, make_host: MakeHost, repo: Repo) -> None:
        answer = _run(self._start(make_host, repo)[0], "list_tests")

        _expect(answer, "listed", total=2)
        assert sorted(answer["tests"]) == sorted([self.passing, self.failing]), f"the ids are {answer['tests']}"

    def test_an_id_selects_its_test_and_a_wrong_one_is_no_pass(self, make_host: MakeHost, repo: Repo) -> None:
        host, name = self._start(make_host, repo)

        _expect(_run(host, "run_tests", selector=self.passing, runner=name), "passed", passed=1, total=1)
        answer = _run(host, "run_tests", selector=f"{self.passing}_absent", runner=name)
        assert answer["outcome"] == "error", f"a selector that names nothing gives {answer['outcome']}, not error"

    def _start(self, make_host: MakeHost, repo: Repo) -> tuple[ScratchHost, str]:
        repo.commit(self.files)
        host = make_host(repo, self.plugins)
        self.prepare(repo, host)
        return host, loaded(host, Runner, self.runner).name


def _run(host: ScratchHost, tool: str, **arguments: object) -> Any:
    """A call returns before a slow run ends, as when a compiler's cache is cold."""
    answer = host.call(tool, **arguments)
    while answer["outcome"] in ("queued", "running"):
        answer = host.call(tool, run_id=answer["run_id"])
    return answer


def _litter(repo: Repo) -> str:
    return repo.git("status", "--porcelain", "--ignored")


def _expect(answer: Mapping[str, Any], outcome: str, **counts: int) -> None:
    found = {name: count for name, count in answer["summary"].items() if count and name != "deselected"}
    assert (answer["outcome"], found) == (outcome, counts), f"expected {outcome} with {counts}, and got {answer}"
