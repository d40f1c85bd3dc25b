"""What else the test script does, and what identifies an install."""

import json
import os
import shutil
from pathlib import Path

import pytest
from attrs import evolve

from covledger_testrun_api import Suites

INSTALLED = ("eslint", "prettier", "biome", "tsc", "webpack")


def setup_of(host):
    context = host.context()
    suites = context.service(Suites)
    (suite,) = suites.find(context, ["package.json"])
    return suites.inspect(context, suite)


@pytest.fixture
def steps(project, repo):
    """`steps(script, **other_scripts)` gives the steps of that test script."""
    host = project({"src/a.js": "", "src/deep/b.js": "", "web/package.json": '{"scripts": {"test": "mocha"}}'})
    for name in INSTALLED:
        repo.write(f"node_modules/.bin/{name}", "#!/bin/sh\n")
        (repo.path / "node_modules" / ".bin" / name).chmod(0o755)

    def read(script, **others):
        repo.write("package.json", json.dumps({"scripts": {"test": script, **others}, "jest": {}}))
        return setup_of(host).steps

    read.host = host
    return read


def way(step):
    if step.argv is None:
        return "named"
    return "build" if step.is_build else "check" if step.only_checks else "after"


def test_each_other_command_is_a_build_a_check_run_after_or_named(steps):
    cases = {
        "eslint . && jest && prettier --check . && biome ci": dict.fromkeys(
            ["eslint .", "prettier --check .", "biome ci"], "check"
        ),
        "npm run -s lint && jest": {"eslint src": "check"},
        "npm run lint -- --fix && jest": {"eslint src --fix": "named"},
        "prettier -cw . && biome check --write && jest": dict.fromkeys(
            ["prettier -cw .", "biome check --write"], "named"
        ),
        "tsc --noEmit && rimraf dist && tsc && jest && tsc -b": {
            "tsc --noEmit": "check",
            "rimraf dist": "build",
            "tsc": "build",
            "tsc -b": "after",
        },
        "xo && webpack && jest": {"xo": "named", "webpack": "build"},
        "npm run build && jest && ava": {"npm run build": "build", "ava": "after"},
        "eslint $(git ls-files) && jest": {"eslint $(git ls-files)": "named"},
        "jest --clearCache && rimraf coverage && mkdir -p out && echo go && jest | tee log": {},
        "echo A=1 > .env && jest": {"echo A=1 > .env": "build"},
        'echo "Error: no test specified" && exit 1': {},
        "eslint . || true; eslint src; jest": {},
        "set -e; eslint src; jest": {"eslint src": "check"},
        "c8 jest": {},
        "c8 --check-coverage jest": {"c8 --check-coverage jest": "after"},
        "nyc jest && nyc check-coverage": {"nyc jest": "after", "nyc check-coverage": "after"},
        "jest --coverage && node check-lcov.js": {"jest --coverage": "after", "node check-lcov.js": "after"},
        "jest --coverage && codecov": {},
        "dotenv -e .env -- jest": {"dotenv -e .env --": "named"},
        "react-scripts test": {"react-scripts test": "named"},
        "npm ci && docker compose up -d && jest": {"npm ci": "named", "docker compose up -d": "named"},
        "node server.js & jest": {"node server.js": "named"},
        "run-s build 'lin*' && jest": {"run-s build 'lin*'": "build"},
        "run-s build 'lint:*' && jest": {"npm run build": "build", "eslint --fix": "named"},
    }
    others = {"lint": "eslint src", "lint:fix": "eslint --fix", "prebuild": "tsc -p .", "build": "webpack"}

    found = {script: {step.command: way(step) for step in steps(script, **others)} for script in cases}

    assert found == cases


def test_a_step_has_its_folder_variables_and_expanded_words(steps, repo):
    host = steps.host
    host.environment = evolve(host.environment, basics={**host.environment.basics, "NODE_OPTIONS": "--no-warnings"})

    (step,) = steps("jest", posttest="cd src && NODE_OPTIONS=--title=a eslint **/*.js '*.js'")

    programs = repo.path / "node_modules" / ".bin"
    assert (step.argv, step.folder) == ((str(programs / "eslint"), "deep/b.js", "*.js"), repo.path / "src")
    assert step.variables["NODE_OPTIONS"] == "--no-warnings --title=a"
    assert str(programs) in step.variables["PATH"].split(os.pathsep)


def test_the_fingerprint_goes_by_what_is_installed_and_not_by_where_or_when(project, repo, make_host, tmp_path):
    own = {"lib/package.json": '{"name": "lib", "version": "1.0.0"}', "lib/index.js": "1"}
    host = project(own, dependencies={"lib": "file:lib"})
    shutil.copytree(repo.path / "lib", repo.path / "node_modules" / "lib")
    first = setup_of(host)
    assert first.packages["lib"] == "1.0.0"

    (shell := tmp_path / "shell").mkdir()
    (shell / "node").symlink_to(shutil.which("node"))
    moved = shutil.copytree(repo.path, tmp_path / "elsewhere", symlinks=True, copy_function=shutil.copy)
    other = make_host(type(repo)(Path(moved)))
    other.environment = evolve(other.environment, basics={"PATH": f"{shell}{os.pathsep}{os.environ['PATH']}"})
    assert setup_of(other).fingerprint == first.fingerprint

    seen = {first.fingerprint}
    for path, text in {
        "lib/index.js": "2",
        "@new/one/package.json": '{"version": "1.0.0"}',
        "lib/node_modules/inner/package.json": '{"version": "1.0.0"}',
        ".package-lock.json": '{"packages": {"node_modules/@new/one": {"integrity": "other"}}}',
    }.items():
        repo.write(f"node_modules/{path}", text)
        seen.add(setup_of(host).fingerprint)
    assert len(seen) == 5
