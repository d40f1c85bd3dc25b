"""What did not run, was not seen, or changed meanwhile is named, and prevents `tested`."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from covledger.api import CovledgerError

LIB = {"lib.py": "def f():\n    return 1\n", "test_lib.py": "import lib\ndef test_f(): assert lib.f() == 1\n"}


def said(answer):
    return " ".join([*answer["reasons"], *answer["notes"], *(each["reason"] for each in answer["waivers"])])


def test_tests_that_no_runner_ran_prevent_tested_if_they_could_see_the_change(project):
    made = project(
        LIB
        | {"api/go.mod": "module api\n", "api/rate.json": "1", "api/rate_test.go": "package api\n"}
        | {"tools/pyproject.toml": "", "tools/tests/test_tool.py": "def test_tool(): assert 0\n"}
        | {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload --ignore=tools\n"}
    )
    made.edit("api/rate.json", "1", "2")
    data = made.verify()
    made.undo()
    made.edit("lib.py", "1", "2 - 1")
    code = made.verify()

    assert [(each["verdict"], len(each["reasons"])) for each in (data, code)] == [("unknown", 1)] * 2
    assert ("api/rate_test.go" in data["reasons"][0], "tools/tests/test_tool.py" in code["reasons"][0]) == (True, True)
    made.write(".covledger.toml", 'not_run = { "tools/" = "they need a GPU", "api/" = "Go has its own job" }')
    waived = made.verify()
    assert (waived["verdict"], "they need a GPU" in said(waived)) == ("tested", True)
    made.write(".covledger.toml", 'not_run = { "tools/" = "" }')
    with pytest.raises(CovledgerError, match="must give a reason"):
        made.verify()


@pytest.fixture
def with_packages(project, tmp_path):
    def make(files):
        made = project(files)
        (packages := tmp_path / "site-packages").mkdir()
        made.host.environment.basics["PYTHONPATH"] = str(packages)
        return made, packages

    return make


def test_an_installed_copy_that_the_tests_import_is_named(with_packages):
    source = {"src/lib/__init__.py": "def f():\n    a = 0\n    return 1\n"}
    made, packages = with_packages(source | {"test_lib.py": LIB["test_lib.py"]})
    (packages / "lib").mkdir()
    (packages / "lib/__init__.py").write_text((made.repo.path / "src/lib/__init__.py").read_text())
    assert made.verify()["verdict"] == "tested"

    made.edit("src/lib/__init__.py", "    a = 0\n", "")
    deleted = made.verify()
    made.repo.commit()
    made.edit("test_lib.py", "== 1", "== 2 - 1")

    for answer in (deleted, made.verify()):
        assert (answer["verdict"], answer["gaps"]) == ("unknown", [])
        assert "installed copy of src/lib" in answer["reasons"][0]


def test_a_full_run_names_the_package_that_changed(with_packages):
    made, packages = with_packages(LIB)
    (packages / "left_pad-1.0.dist-info").mkdir()
    made.verify()
    (packages / "left_pad-1.0.dist-info").rename(packages / "left_pad-2.0.dist-info")

    assert made.verify()["selection"]["reason"] == "left_pad went from 1.0 to 2.0"


def test_a_ledger_depends_on_the_variables_that_tests_use_and_serves_a_new_worktree(project, tmp_path):
    made = project(LIB | {"test_env.py": "import os\ndef test_env(): assert not os.environ.get('SHOP_' + 'MODE')\n"})
    made.verify()
    variables = made.host.environment.basics
    variables |= {"PATH": variables["PATH"] + ":/another/shell", "UNRELATED": "1"}
    made.repo.git("worktree", "add", "--quiet", str(linked := tmp_path / "linked"))

    shared = made.verify(repo_path=str(linked))
    variables["SHOP_MODE"] = "debug"
    changed = made.verify()

    assert (shared["verdict"], shared["selection"]["ran"], shared["checkout"]) == ("tested", 0, str(linked))
    assert (changed["verdict"], changed["selection"]["reason"]) == ("failing", "the variable SHOP_MODE changed")


def test_an_ignored_file_that_tests_only_look_for_ends_a_pass(project):
    made = project(
        {".gitignore": ".env\n", "test_a.py": "import os\ndef test_a(): assert not os.path.exists('.env')\n"}
    )
    assert made.verify()["verdict"] == "tested"
    made.write(".env", "A=1")

    answer = made.verify()

    assert (answer["verdict"], answer["selection"]["reason"]) == ("failing", ".env, which git does not list, changed")


def test_a_pass_ends_with_what_tests_used_beyond_the_checkouts_text(project, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    (tools / "helper").symlink_to("/bin/true")
    (data := tmp_path / "data").write_text("1")
    tests = f"""
        import os, subprocess
        def test_data(): assert open({str(data)!r}).read() == "1"
        def test_folder(): assert os.path.isdir("out")
        def test_program(): subprocess.check_call(["helper"])
    """
    made = project({"test_a.py": tests})
    (folder := made.repo.path / "out").mkdir()
    made.host.environment.basics["PATH"] += f":{tools}"

    for spoil, mend in [
        (lambda: data.write_text("2"), lambda: data.write_text("1")),
        (folder.rmdir, folder.mkdir),
        ((tools / "helper").unlink, lambda: None),
    ]:
        assert made.verify()["verdict"] == "tested"
        spoil()
        assert made.verify()["verdict"] == "failing"
        mend()


def test_prose_that_a_test_names_is_within_its_reach(project):
    made = project(
        {"README.md": "a", "test_a.py": "import os\ndef test_a(): assert os.path.getsize('README.md') < 2\n"}
    )
    made.verify()
    made.edit("README.md", "a", "longer")

    assert made.verify()["verdict"] == "failing"


@pytest.mark.parametrize("restore", ["None", "before"])
def test_nothing_is_concluded_from_a_test_that_takes_the_trace_function(project, restore):
    tests = "import sys, seen\ndef test_1():\n    before = sys.gettrace()\n    sys.settrace(lambda *_: None)\n"
    tests += f"    seen.hidden()\n    sys.settrace({restore})\ndef test_2(): assert seen.later()\n"
    made = project(
        {"seen.py": "def hidden():\n    return 1\ndef later():\n    return 2\n", "test_seen.py": tests} | LIB
    )
    made.edit("seen.py", "2", "3")
    assert made.verify()["verdict"] == "tested"

    made.edit("seen.py", "1", "4")
    hidden = made.verify()
    made.edit("lib.py", "return 1\n", "return 1\ndef g():\n    return 2\n")

    assert (hidden["verdict"], hidden["gaps"], "trace function" in hidden["reasons"][0]) == ("unknown", [], True)
    assert [gap["path"] for gap in made.verify()["gaps"]] == ["lib.py"]


def test_nothing_is_concluded_from_a_child_that_cannot_be_traced(project):
    child = "import subprocess, sys\ndef test_child():\n"
    child += "    subprocess.check_call([sys.executable, '-B', '-m', 'tool'], env={})\n"
    made = project(LIB | {"tool.py": "print(1)\n", "test_child.py": child})
    made.edit("tool.py", "1", "2")

    answer = made.verify()

    assert (answer["verdict"], answer["gaps"], "tool.py:1" in answer["reasons"][0]) == ("unknown", [], True)


def test_what_a_child_ran_before_it_became_another_program_is_seen(project):
    child = "import subprocess, sys\ndef test_child(): subprocess.check_call([sys.executable, '-m', 'tool'])\n"
    made = project(LIB | {"tool.py": "import os\nos.execvp('true', ['true'])\n", "test_child.py": child})
    made.edit("tool.py", "['true']", "['true', 'now']")

    assert made.verify()["verdict"] == "tested"


def test_lines_after_a_switch_of_greenlets_are_seen(project):
    fetch = "import greenlet, db\ndef fetch():\n    greenlet.greenlet(db.wait).switch()\n    n = 2\n    return n\n"
    made = project(
        {
            "db.py": "import greenlet\ndef wait():\n    greenlet.getcurrent().parent.switch()\n",
            "app.py": fetch,
            "test_app.py": "import app\ndef test_fetch(): assert app.fetch()\n",
        }
    )
    made.edit("app.py", "n = 2", "n = 3")

    assert made.verify()["verdict"] == "tested"


@pytest.fixture
def gate(tmp_path):
    """A test that waits while `hold` exists, and a way to act during a verification that has come to it."""
    hold, reached = tmp_path / "hold", tmp_path / "reached"

    class Gate:
        files = {
            "test_wait.py": f"import os, time\ndef test_gate():\n    while os.path.exists({str(hold)!r}):\n"
            f"        open({str(reached)!r}, 'w').close()\n        time.sleep(0.02)\n"
        }

        @contextmanager
        def during(self, made, **arguments):
            hold.touch()
            with ThreadPoolExecutor(1) as beside:
                running = beside.submit(made.verify, **arguments)
                try:
                    while not (reached.exists() or running.done()):
                        time.sleep(0.02)
                    yield running
                finally:
                    hold.unlink()
            reached.unlink()

    return Gate()


def test_any_file_that_a_person_changes_during_a_run_makes_it_unknown(project, gate):
    reads = "def test_data(): assert open('data.txt').read() == '1'\n"
    made = project(gate.files | {"data.txt": "1", "test_z.py": reads})
    made.edit("data.txt", "1", "2")

    with gate.during(made) as stashed:
        made.repo.git("stash", "--quiet")
    made.repo.git("stash", "pop", "--quiet")
    assert (stashed.result()["verdict"], made.verify()["verdict"]) == ("unknown", "failing")

    made.undo()
    with gate.during(made, full=True) as added:
        made.write("fixture.json", "{}")
    assert (added.result()["verdict"], "fixture.json changed" in added.result()["reasons"][0]) == ("unknown", True)


@pytest.mark.parametrize("ignored", ["", "data.txt"])
def test_data_that_a_person_edits_during_every_run_is_never_taken_for_output(project, gate, ignored):
    reads = "def test_data(): assert open('data.txt').read() == 'good'\n"
    made = project(gate.files | {".gitignore": ignored, "test_a.py": reads})

    for _ in range(2):
        made.write("data.txt", "good")
        with gate.during(made, full=True) as running:
            made.write("data.txt", "bad")
        assert running.result()["verdict"] == "unknown"


@pytest.mark.parametrize("ignored", ["", "out.txt"])
def test_what_a_program_writes_and_a_test_reads_is_output_once_it_comes_out_the_same(project, ignored):
    converts = """
        import subprocess
        def test_converts():
            subprocess.run("echo same > out.txt", shell=True)
            assert open("out.txt").read() == "same\\n"
    """
    made = project({".gitignore": ignored, "test_converts.py": converts})

    assert [made.verify(full=True)["verdict"] for _ in range(3)] == ["unknown", "tested", "tested"]


def test_what_tests_and_their_programs_write_is_no_edit(project):
    writes = """
        import os, pathlib, sqlite3, subprocess, time
        def test_writes():
            pathlib.Path("draft").write_text(str(time.time()))
            os.replace("draft", "out.txt")
            pathlib.Path("golden.txt").write_text("same")
            subprocess.run(["touch", f"made-{time.time()}"])
    """
    made = project({"golden.txt": "same", "test_writes.py": writes})

    assert [(each["verdict"], each["selection"]["ran"]) for each in (made.verify(), made.verify())] == [
        ("tested", 1),
        ("tested", 0),
    ]


def test_a_newer_tree_supersedes_a_run_and_a_pending_answer_says_what_is_known(project, gate):
    made = project(LIB | gate.files, slow=True, COVLEDGER_RUN_WAIT_SECONDS="1")
    made.verify()
    made.edit("lib.py", "1", "2 - 1")

    with gate.during(made) as older:
        [active] = made.host.call("run_queue")
        pending = made.host.call("verify_change", run_id=active["id"])
        made.edit("lib.py", "2 - 1", "2")
        newer = made.verify()

    assert (pending["verdict"], pending["pending"], pending["changed_lines"]) == ("unknown", True, 1)
    assert "1 affected test ran with no new failure" in pending["reasons"][0]
    assert (older.result()["verdict"], "newer working tree" in older.result()["reasons"][0]) == ("unknown", True)
    assert newer["verdict"] == "failing"
