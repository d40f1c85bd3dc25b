import os
import subprocess
import sys
import tomllib

import pytest

KINDS = ("format", "runner", "review-task", "baseline-resolver", "transport", "operation")
STARTS = {kind: [kind] for kind in KINDS} | {each: ["runner", "--language", each] for each in ("node", "python")}


def test_every_kind_is_a_package_whose_tests_pass(cli, repo, tmp_path):
    paths = [site := tmp_path / "site"]
    for kind, words in STARTS.items():
        written = cli.run("plugins", "new", *words, f"my-{kind}", "--json").json()
        folder = repo.path / f"covledger-my-{kind}"
        assert written["folder"] == str(folder)
        # What an installer would leave. tests/installed uses a real one.
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        assert project["dependencies"][0].startswith("covledger>=")
        (info := site / f"{project['name'].replace('-', '_')}-0.1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {project['name']}\nRequires-Dist: {project['dependencies'][0]}\n")
        [(name, target)] = project["entry-points"]["covledger"].items()
        (info / "entry_points.txt").write_text(f"[covledger]\n{name} = {target}\n")
        paths.append(folder / "src")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    argv = [sys.executable, "-m", "pytest", "-c", folder / "pyproject.toml", "--basetemp", tmp_path / "t", repo.path]

    done = subprocess.run(argv, cwd=repo.path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout
    assert all(f"test_my_{kind.replace('-', '_')}.py ." in done.stdout for kind in STARTS)


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        ("widget", "a", "The kinds are: format, runner"),
        ("format", "My Format!", "as in my-format"),
        ("format", "../up", "cannot name a plugin"),
        ("format", "here", "covledger-here exists already"),
        ("task", "covledger_lcov", "lcov is taken by a plugin of covledger"),
        ("format", "coverprofile", "taken by the format go"),
        ("resolver", "parent-commit", "taken by an installed BaselineResolver"),
        ("operation", "serve", "taken by the command `covledger serve`"),
        ("runner --language cobol", "a", "Use one of: "),
        ("format --language python", "a", "takes no --language"),
    ],
)
def test_a_wrong_kind_or_name_is_refused_and_nothing_is_written(cli, repo, kind, name, words):
    repo.write("covledger-here/mine.txt", "")

    refused = cli.run("plugins", "new", *kind.split(), name)

    assert (refused.code, words in refused.stderr) == (64, True), refused.stderr
    assert sorted(each.name for each in repo.path.glob("covledger*/**/*")) == ["mine.txt"]


def test_without_the_plugin_the_command_says_how_to_get_it_back(cli):
    refused = cli.run("plugins", "new", "format", "a", COVLEDGER_DISABLE="scaffold")

    assert (refused.code, "The plugin scaffold is disabled" in refused.stderr) == (2, True)
