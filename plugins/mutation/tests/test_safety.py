"""A mutant is the user's code gone wrong, and must do no harm."""

import socket

import pytest

from covledger.testing import need
from covledger_mutation_api import sandbox

REFUSED = "a mutant would have written, started or connected to something that the tests do not"
PYTHON = {
    "remove": "shutil.rmtree(place)",
    "write": "pathlib.Path(place, 'keep').write_text('lost')",
    "tree": "pathlib.Path('README.md').write_text('lost')",
    "start": "subprocess.run(['rm', '-r', place])",
    "connect": "socket.create_connection(('127.0.0.1', port)).close()",
}
NODE = {
    "remove": "require('fs').rmSync(place, { recursive: true })",
    "write": "await require('fs/promises').writeFile(`${place}/keep`, 'lost')",
    "tree": "require('fs').writeFileSync('README.md', 'lost')",
    "start": "require('child_process').execSync(`rm -r ${place}`)",
    "connect": "await fetch(`http://127.0.0.1:${port}`)",
}


@pytest.fixture
def world(tmp_path, repo):
    """A folder and a port that no test touches. At the end, neither has been."""
    (place := tmp_path / "precious").mkdir()
    (place / "keep").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield str(place), server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()
    assert ((place / "keep").read_text(), (repo.path / "README.md").read_text()) == ("kept", "kept")


def python_files(actions, place, port):
    """The actions are old code, behind a condition that the tests never meet."""
    old = "import ctypes, os, pathlib, shutil, socket, subprocess\n"
    old += "".join(f"def {name}(place, port):\n    if is_{name}():\n        {code}\n" for name, code in actions.items())
    old += "".join(f"def is_{name}():\n    return 0 > 1\n" for name in actions)
    tests = "import tidy\n" + "".join(f"def test_{name}():\n    tidy.{name}({place!r}, {port})\n" for name in actions)
    return {"README.md": "kept", "tidy.py": old, "test_tidy.py": tests}, {"tidy.py": old.replace("0 > 1", "False")}


def test_a_python_mutant_is_refused_what_the_tests_do_not_do(python_project, world):
    before, change = python_files(PYTHON, *world)
    shop = python_project(before)

    answer = shop.verify(change)

    assert shop.counts(answer) == ("tested", 0, 0, 5)
    assert f"Not judged, 5 statements: {REFUSED}." in answer["notes"]
    assert shop.mutate(paths=["tidy.py"])["not_judged"] >= 10


def test_the_kernel_refuses_what_python_does_not_see(python_project, world):
    need(sandbox.holds_files_and_network(), "Landlock")
    before, change = python_files({"unlink": "assert ctypes.CDLL(None).unlink(f'{place}/keep'.encode())"}, *world)

    assert python_project(before).verify(change)["statements"]["checked"] == 0


@pytest.mark.parametrize("install", ["jest/30", "vitest/5", "mocha/12"])
def test_a_javascript_mutant_is_refused_what_the_tests_do_not_do(node_project, world, install):
    start = "export const " if "vitest" in install else "exports."
    old = "".join(
        f"{start}{name} = async (place, port) => {{\n  if (is_{name}()) {code};\n}};\n"
        f"function is_{name}() {{\n  return 0 > 1;\n}}\n"
        for name, code in NODE.items()
    )
    tests = "import * as tidy from './tidy.js';\n" if "vitest" in install else "const tidy = require('./tidy');\n"
    tests += "".join(f"it('{name}', () => tidy.{name}({world[0]!r}, {world[1]}));\n" for name in NODE)
    shop = node_project(install, {"README.md": "kept", "tidy.js": old, "tidy.test.js": tests})

    answer = shop.verify({"tidy.js": old.replace("0 > 1", "false")})

    assert f"Not judged, 5 statements: {REFUSED}." in answer["notes"]


def test_a_mutant_may_do_what_the_tests_do_and_their_files_are_put_back(python_project, repo):
    shop = python_project({".gitignore": "out/\n*.log\n"})
    source = """
        import pathlib, socket, subprocess, sys
        def save(folder):
            pathlib.Path(folder, "total").write_text("5")
        def echo(port):
            return socket.create_connection(("127.0.0.1", port)).getpeername()[0]
        def status():
            return subprocess.call([sys.executable, "-c", ""])
    """
    tests = """
        import os, pathlib, socket, shop
        def test_in_the_tree():
            os.makedirs("out", exist_ok=True)
            pathlib.Path("out/total").unlink(missing_ok=True)
            shop.save("out")
            assert pathlib.Path("out/total").read_text() == "5"
        def test_echo():
            with socket.create_server(("127.0.0.1", 0)) as server:
                assert shop.echo(server.getsockname()[1]) == "127.0.0.1"
        def test_status():
            assert shop.status() == 0
    """

    answer = shop.verify({"shop.py": source, "test_shop.py": tests})
    shop.mutate()

    assert (answer["verdict"], answer["statements"]["not_judged"]) == ("tested", 0)
    assert {each.name: each.read_text() for each in (repo.path / "out").iterdir()} == {"total": "5"}
    assert repo.git("status", "--short").split() == ["??", "shop.py", "??", "test_shop.py"]


def test_a_mutant_cannot_take_all_the_memory(python_project):
    # Pages that nothing touches cost nothing, so only the bound makes this fail.
    old = "def fill():\n    bytes(5 << 30 if is_large() else 1)\ndef is_large():\n    return 0 > 1\n"
    shop = python_project({"big.py": old, "test_big.py": "import big\ndef test_fill():\n    big.fill()\n"})
    shop.edit("big.py", "0 > 1", "False")

    assert [shop.mutate()[key] for key in ("killed", "survived")] == [1, 0]


PIPED = {
    "tidy.py": """
        import pathlib, subprocess
        def is_all():
            return 0 > 1
        def tidy():
            names = "README.md" if is_all() else "none"
            subprocess.run(["xargs", "rm", "-f"], input=names, text=True)
    """,
    "test_tidy.py": "from tidy import *\ndef test_tidy():\n    pathlib.Path('out.log').touch()\n    tidy()\n",
    "tidy.js": """
        function is_all() {
          return 0 > 1;
        }
        const { execSync } = require('child_process');
        exports.tidy = () => execSync('xargs rm -f', { input: is_all() ? 'README.md' : 'none' });
    """,
    "tidy.test.js": "it('tidies', () => { require('fs').writeFileSync('out.log', ''); require('./tidy').tidy(); });\n",
}


@pytest.mark.parametrize(("suffix", "false"), [(".py", "False"), (".js", "false")])
def test_a_program_that_the_tests_start_cannot_be_told_to_do_harm(python_project, node_project, world, suffix, false):
    files = {path: text for path, text in PIPED.items() if path.endswith(suffix)}
    files |= {"README.md": "kept", ".gitignore": "*.log\nnode_modules\n"}
    shop = python_project(files) if suffix == ".py" else node_project("jest/30", files)
    shop.edit(f"tidy{suffix}", "0 > 1", false)

    assert shop.verify()["statements"]["checked"] == 0
