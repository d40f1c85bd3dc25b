"""A result from our cache is the one that `jest --no-cache` would give."""

import json

from attrs import evolve

# It reads once for all files, and its cache key has nothing but the text.
TRANSFORMER = """
const fs = require('node:fs');
let rate;
exports.getCacheKey = (text) => text;
exports.process = (text, file) => {
  fs.appendFileSync(`${__dirname}/compiled.log`, `${require('node:path').basename(file)}\\n`);
  rate ??= fs.readFileSync(`${__dirname}/rate.txt`, 'utf8') + require('./unit.js') + (process.env.SHOP_TAIL ?? '');
  return { code: text.replace('RATE', JSON.stringify(rate)) };
};
"""


def failed(host):
    answer = host.call("run_tests", extra_args=["--runInBand"])
    return sorted(each["id"].partition(".")[0] for each in (*answer["failures"], *answer["collection_errors"]))


def test_all_that_a_transformer_used_is_in_its_key(project, repo):
    test = "test('rate', () => expect(RATE).toBe('7%'));"
    files = {"rate.txt": "7", "unit.js": "module.exports = '%';", "a.test.js": test, "b.test.js": test}
    host = project({**files, "inline.js": TRANSFORMER}, jest={"transform": {"test\\.js$": "./inline.js"}})
    assert failed(host) == failed(host) == []

    repo.write("compiled.log", "")
    repo.write("a.test.js", f"{test}\n")
    assert (failed(host), (repo.path / "compiled.log").read_text()) == ([], "a.test.js\n")

    for path, text in {"rate.txt": "8", "unit.js": "module.exports = '';"}.items():
        repo.write(path, text)
        assert failed(host) == ["a", "b"]
        repo.write(path, files[path])

    host.environment = evolve(host.environment, basics={**host.environment.basics, "SHOP_TAIL": "for-us-only"})
    assert failed(host) == ["a", "b"]
    cached = [file for file in host.context().project.folder.glob("cache/**/*") if file.is_file()]
    assert not [file for file in cached if b"for-us-only" in file.read_bytes()]


def test_ts_jest_checks_a_file_again_when_a_type_that_it_uses_changes(install, repo, make_host):
    install("typescript")
    options = {"strict": True, "types": [], "lib": ["es5"], "skipLibCheck": True, "esModuleInterop": True}
    files = {
        "package.json": json.dumps({"jest": {"preset": "ts-jest"}}),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "src/env.d.ts": "declare const test: any;\ninterface Item { price: number }",
        "src/a.ts": "export type { Size } from './b';",
        "src/b.ts": "export type { Size } from './c';",
        "src/c.ts": "export type { Size } from './d';",
        "src/d.ts": "export type Size = number;",
        "item.test.ts": "export const item: Item = { price: 1 }; test('item', () => {});",
        "size.test.ts": "import type { Size } from './src/a'; export const size: Size = 1; test('size', () => {});",
    }
    repo.commit(files)
    host = make_host(repo)
    assert failed(host) == []

    repo.write("src/d.ts", "export type Size = string;")
    assert failed(host) == ["size"]

    repo.write("src/d.ts", files["src/d.ts"])
    repo.write("src/more.ts", "export {}; declare global { interface Item { cost: number } }")
    assert failed(host) == ["item"]
