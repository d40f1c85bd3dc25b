"""Which suites and builds a workspace has. No test is run."""

import json

import pytest

from covledger_testrun_api import Suites

MEMBERS = {
    "packages/app": {
        "name": "@shop/app",
        "dependencies": {"@shop/core": "*"},
        "scripts": {"pretest": "tsc", "test": "jest"},
    },
    "packages/core": {"name": "@shop/core", "scripts": {"pretest": "tsc -b", "test": "jest", "unit": "jest unit"}},
    "packages/types": {"name": "@shop/types", "scripts": {"test": 'echo "no tests"'}},
    "examples/demo": {"name": "demo", "scripts": {"test": "jest"}},
}
BOTH = ["jest:packages/app", "jest:packages/core"]


@pytest.fixture
def workspace(project, repo):
    host = project({f"{folder}/package.json": json.dumps(each) for folder, each in MEMBERS.items()})

    def read(script, files=(), workspaces=("packages/*",)):
        """A suite's name -> (how a person would run it, its steps)."""
        top = {
            "workspaces": workspaces,
            "devDependencies": {"jest": "*"},
            "scripts": {"test": script} if script else {},
        }
        for path, text in {"package.json": json.dumps(top), **dict(files)}.items():
            repo.write(path, text)
        context = host.context()
        service = context.service(Suites)
        suites = service.find(context, context.checkout.contents().ids)
        setups = {suite.name: setup for suite, setup in service.inspect_all(context, suites).items()}
        return {
            name: (
                " ".join(setup.command),
                [(step.folder.name, step.command, step.is_build) for step in setup.steps],
            )
            for name, setup in setups.items()
        }

    return read


def test_each_way_to_delegate_comes_to_the_members_own_script(workspace):
    for script in (
        "npm run unit --workspaces --if-present",
        "npm run unit -w packages/core",
        "npm --workspace=@shop/core run unit",
        "npm --prefix packages/core run unit",
        "cd packages/core && npm run unit",
        "pnpm -r --workspace-concurrency 1 unit",
        "pnpm --filter './packages/*' --filter '!@shop/app' run unit",
        "pnpm -C packages/core unit",
        "yarn workspaces foreach -A -pt run unit",
        "yarn workspace @shop/core unit",
        "lerna run unit --stream",
        "turbo run unit --filter=core...",
        "pnpm --filter app... run unit",
        "pnpm --filter '@shop/app^...' run unit",
    ):
        found = workspace(script)
        assert (script, list(found), found["jest:packages/core"]) == (script, BOTH, ("npx jest unit", []))


def test_a_filter_takes_in_the_dependants_that_it_asks_for(workspace):
    def strict(selector):
        found = workspace(f"pnpm --filter '{selector}' test --ci")
        return [name for name, (command, _) in found.items() if "--ci" in command]

    assert [strict(each) for each in ("...core", "...^core", "core...")] == [BOTH, BOTH[:1], BOTH[1:]]


def test_builds_come_in_the_package_managers_order(workspace, repo):
    by_name = workspace("eslint . && npm test --workspaces -- --ci")
    declared = {"pnpm-workspace.yaml": "packages:\n  - 'packages/**'  # all\n  - '!**/types'\n"}
    by_need = workspace("pnpm -r test", declared, workspaces=())

    assert by_name["jest:packages/app"] == (
        "npx jest --ci",
        [(repo.path.name, "eslint .", False), ("app", "npm run pretest", True)],
    )
    assert ("core", "npm run pretest", True) in by_name["jest:packages/core"][1]
    assert by_need["jest:packages/app"][1] == [("core", "pnpm run pretest", True), ("app", "pnpm run pretest", True)]


def test_turborepos_own_builds_come_first(workspace, repo):
    found = workspace("turbo test", {"turbo.json": '{\n// Ours.\n"tasks": {"test": {"dependsOn": ["^build"]}}}'})

    assert found["jest:packages/core"][1][0] == (repo.path.name, "turbo run build", True)


def test_what_the_top_runs_and_is_no_suite_is_a_step(workspace, repo):
    example = workspace("npm test --workspaces", workspaces=("packages/core", "examples/*"))
    unfollowed = workspace("nx run-many -t test")

    assert (list(example), example["jest:packages/core"][1][-1]) == (BOTH, ("demo", "jest", False))
    assert unfollowed["jest:packages/core"][1][-1] == (repo.path.name, "nx run-many -t test", False)


def test_a_runner_at_the_top_takes_the_members_tests(workspace):
    assert list(workspace("jest")) == ["jest"]
    assert list(workspace(None)) == BOTH
    assert list(workspace(None, {"jest.config.js": ""})) == ["jest"]
    assert list(workspace("jest && npm test -w packages/core")) == ["jest", "jest:packages/core"]
    assert {name: each[0] for name, each in workspace("jest unit && jest e2e && jest unit").items()} == {
        "jest": "npx jest unit",
        "jest#2": "npx jest e2e",
    }
