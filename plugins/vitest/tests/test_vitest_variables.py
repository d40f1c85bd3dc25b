import os

import attrs

from covledger.api import Environment

TOKEN = "ghp_Zq7Xk2LmN9pQr4StUv8WxYz1AbCdEf3GhJ56"
TESTS = """
import { expect, test } from 'vitest';
const read = (name) => process.env[name.toUpperCase()];
test(`signs in with ${read('api_token')}`, () => {
  expect(structuredClone(process.env).PATH).toBe(process.env.PATH);
  expect([read('db_url'), read('api_token')]).toEqual([]);
});
"""


def test_a_secret_is_concealed_and_a_withheld_variable_stops_the_run(project, scratch_home):
    host = project({"a.test.js": TESTS}, scripts={"test": "NODE_OPTIONS=--no-warnings vitest"})
    desktop = {"PATH": os.environ["PATH"], "API_TOKEN": TOKEN, "DEBUG": "1", "TERM": "xterm", "CLAUDECODE": "1"}
    settings = attrs.evolve(host.context().settings, allow_env=("API_TOKEN",))

    host.environment = Environment.here(settings, desktop)
    [failure] = host.call("run_tests")["failures"]
    host.environment = Environment.here(settings, desktop | {"DB_URL": "scratch"})
    stopped = host.call("rerun_failed")

    assert failure["id"] == "a.test.js::signs in with ***API_TOKEN***"
    assert "toEqual" in str(failure)
    assert TOKEN[:8] not in str(failure)
    assert "--allow-env DB_URL" in stopped["problems"][0]
    assert not any(TOKEN[:8].encode() in file.read_bytes() for file in scratch_home.rglob("*") if file.is_file())
