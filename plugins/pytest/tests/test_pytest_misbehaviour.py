"""Tests that hang, crash, or tamper with what a reporter needs."""

import pytest

FIRST = "import ctypes, os, sys, time, pytest\ndef test_first(): pass\n"
SEGFAULT = "@pytest.fixture\ndef f(): ctypes.string_at(0)\ndef test_b(f): pass\n"


@pytest.mark.parametrize(
    ("source", "running"),
    [
        ("def test_b(): os._exit(0)\n", "test_a.py::test_b"),
        (SEGFAULT, "test_a.py::test_b"),
        ("os._exit(3)\n", "test_a.py"),
    ],
)
def test_a_crash_names_what_was_running(project, source, running):
    no_core = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"

    answer = project({"test_a.py": FIRST + source, "conftest.py": no_core}).call("run_tests")

    assert (answer["outcome"], answer["running_when_stopped"]) == ("crashed", running)
    assert answer["summary"]["passed"] == ("::" in running)


def test_a_conftest_that_hangs_is_named(project, stop_when):
    host = project({"tests/conftest.py": FIRST + "open('hangs', 'w'), time.sleep(60)\n"})

    assert stop_when(host, "hangs")["running_when_stopped"] == "tests/conftest.py"


def test_leaving_with_status_zero_is_no_pass(project, repo):
    host = project({"test_a.py": FIRST + "def test_b(): pytest.exit('enough', returncode=0)\n"})

    in_test = host.call("run_tests")
    repo.commit({"test_a.py": FIRST + "sys.exit(0)\n"})
    in_import = host.call("run_tests")

    assert (in_test["outcome"], in_test["problems"]) == ("error", ["pytest.exit() ended the run: enough"])
    assert in_import["outcome"] == "error"
    assert [(each["id"], each["message"]) for each in in_import["collection_errors"]] == [
        ("test_a.py", "SystemExit: 0")
    ]


def test_results_survive_whatever_a_test_does_to_its_process(project):
    source = """
        import builtins, json, os, subprocess, sys, time
        import pytest

        def test_prints():
            print("first")
            for _ in range(100): print("x" * 2**20)
            print("last")
            assert False

        def test_patches(monkeypatch):
            for owner, name in (json, "dumps"), (json, "JSONEncoder"), (os, "write"), (os, "open"):
                monkeypatch.setattr(owner, name, None)
            monkeypatch.setattr(time, "time", lambda: 0)
            monkeypatch.setattr(builtins, "open", lambda *args, **kwargs: 1 / 0)
            raise ValueError("half a pair: \\ud800")

        def test_recursion():
            def down(n): down(n + 1) if n < 200 else 1 / 0
            down(0)

        def test_starts_pytest(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert subprocess.call([sys.executable, "-m", "pytest", tmp_path], cwd=tmp_path) == 1
            assert pytest.main([str(tmp_path)]) == 1

        def test_moves(tmp_path):
            os.chdir(tmp_path)
            kept = os.environ["PYTEST_CURRENT_TEST"]
            os.environ.clear()
            os.environ["PYTEST_CURRENT_TEST"] = kept
            assert False

        def test_forks():
            # The child goes on into pytest, and runs the next test too.
            if pid := os.fork():
                os.waitpid(pid, 0)

        def test_closes_stdout(): os.close(1)
    """

    answer = project({"test_a.py": source}).call("run_tests")

    assert [answer["summary"][name] for name in ("passed", "failed", "total")] == [3, 4, 7]
    printed, patched, deep, moved = answer["failures"]
    assert (printed["stdout"][:5], printed["stdout"][-4:]) == ("first", "last")
    assert patched["message"] == "ValueError: half a pair: \\ud800"
    assert (deep["message"], moved["location"]) == ("ZeroDivisionError: division by zero", "test_a.py:31")


def test_closing_the_captured_stream_takes_pytest_down_but_the_test_is_named(project):
    answer = project({"test_a.py": "import sys\ndef test_a(): sys.stdout.close()\n"}).call("run_tests")

    assert answer["outcome"] == "crashed"
    assert "closed file" in answer["failures"][0]["message"]
