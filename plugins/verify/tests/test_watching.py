"""`verify --watch`."""

import signal

CODE = "def fee(n):\n    return n * 2\n"
TEST = "from fee import *\ndef test_fee():\n    assert fee(2) == 4\n"


def test_each_save_is_answered_and_the_lcov_file_follows(cli, repo):
    repo.commit({"fee.py": CODE, "test_fee.py": TEST, "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"})
    lcov = repo.path / "lcov.info"

    with cli.start("verify", "--watch", "--lcov-out", "lcov.info") as watcher:

        def wait_for(verdict):
            assert any(line.startswith(verdict) for line in watcher.stdout)

        try:
            wait_for(b"Tested")
            repo.write("fee.py", CODE + "def tax(n):\n    return n + 1\n")
            wait_for(b"Untested")
            assert "DA:4,0" in lcov.read_text().split("SF:fee.py")[1].split("end_of_record")[0]
            repo.write("fee.py", CODE.replace("2", "3"))
            wait_for(b"Failing")
            repo.write("fee.py", CODE)
            wait_for(b"Tested")
        finally:
            watcher.send_signal(signal.SIGINT)
        assert b"Traceback" not in watcher.communicate()[1]

    assert watcher.returncode == 0


def test_watching_needs_the_daemon(cli, repo):
    done = cli.run("verify", "--watch", "--no-daemon")

    assert done.code == 2
    assert "Give --daemon" in done.stderr


def test_a_report_is_not_written_over_code(cli, repo):
    repo.commit({"fee.py": CODE, "test_fee.py": TEST})

    done = cli.run("verify", "--lcov-out", "fee.py")

    assert (done.code, (repo.path / "fee.py").read_text()) == (2, CODE)
    assert "is code" in done.stderr
