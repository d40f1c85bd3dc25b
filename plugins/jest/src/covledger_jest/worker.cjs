// Stands in front of the project's `testRunner` and listens to jest-circus. It lives outside the tests' sandbox, so
// fake timers and module mocks do not reach it.
'use strict';
const { pathToFileURL } = require('node:url');
const { Output, Unit, cause, plan, problem } = require(process.env.COVLEDGER_JS);

function walk(block, titles = []) {
  return block.children.flatMap((child) => {
    const path = [...titles, child.name];
    return child.type === 'test' ? { test: child, titles: path } : walk(child, path);
  });
}

/** jest-circus keeps an error alone, or paired with one that marks where the test or hook was declared. */
const unpack = (entry) => (Array.isArray(entry) ? entry : [entry]);

class Listener {
  tests = new Map();
  phases = new Map();
  output = new Output();
  heard = false;

  constructor(unit) {
    this.unit = unit;
  }

  run_start(_, { rootDescribeBlock, testNamePattern, hasFocusedTests }) {
    this.heard = true;
    const found = walk(rootDescribeBlock);
    const matches = testNamePattern && (({ titles }) => titles.join(' ').search(testNamePattern) >= 0);
    const chosen = this.unit.choose(found, matches);
    if (hasFocusedTests) this.unit.noteFocus(chosen.filter(({ test }) => !test.mode).length);
    if (plan.mode !== 'list') {
      chosen.forEach(({ test, id }, at) => this.tests.set(test, { key: String(at), id }));
    }
    for (const { test } of found) if (!this.tests.has(test)) test.mode = 'skip';
  }

  test_start({ test }) {
    const known = this.tests.get(test);
    if (!known) return;
    this.output.start(test);
    this.unit.log('started', { key: known.key, id: known.id });
  }

  hook_failure({ error, hook }) {
    this.phases.set(error, hook.type);
  }

  test_skip({ test }) {
    this.report(test, { outcome: 'skipped' });
  }

  test_todo({ test }) {
    this.report(test, { outcome: 'skipped', reason: 'todo' });
  }

  test_done({ test }) {
    const known = this.tests.get(test);
    if (!known) return;
    known.errors = test.errors.length;
    if (test.failing) this.unit.log('unchecking', { id: known.id });
    const describe = ([error, origin]) => cause(error, { origin, phase: this.phases.get(error) });
    const causes = test.errors.map(unpack).map(describe);
    this.report(test, { outcome: causes.length ? 'failed' : 'passed', seconds: (test.duration ?? 0) / 1000, causes });
  }

  teardown(_, { unhandledErrors }) {
    // Jest blames a test for an unhandled rejection only after test_done has come by here.
    for (const [test, { errors }] of this.tests) if (test.errors.length > errors) this.test_done({ test });
    for (const [error, origin] of unhandledErrors.map(unpack)) {
      problem(`${this.phases.get(error) ?? 'Code outside the tests'} failed in ${this.unit.id}`, error, { origin });
    }
  }

  report(test, fields) {
    const known = this.tests.get(test);
    const output = this.output.end(test);
    if (known) this.unit.log('result', { key: known.key, id: known.id, ...fields, ...(known.errors && output) });
  }

  print(type, message) {
    this.output.add(['error', 'warn', 'assert'].includes(type) ? 'stderr' : 'stdout', `${message}\n`);
  }
}

async function load(file) {
  try {
    const found = require(file);
    return found.default ?? found;
  } catch (error) {
    if (error.code !== 'ERR_REQUIRE_ESM') throw error;
    return (await import(pathToFileURL(file))).default;
  }
}

module.exports = async function testRunner(globalConfig, config, environment, runtime, file, ...rest) {
  const listener = new Listener(new Unit(file, config.covledger.project));
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    // The environment goes first, since it may skip a test or change its errors.
    const pending = own?.(event, state);
    const listen = () => listener[event.name]?.(event, state);
    return pending?.then ? pending.then(listen) : listen();
  };
  // Jest would keep all that a file prints in memory.
  const { console } = environment.global;
  if (console?._log) console._log = console._logError = listener.print.bind(listener);

  const run = await load(config.covledger.testRunner);
  const result = await run(globalConfig, config, environment, runtime, file, ...rest);
  return Object.assign(result, { covledgerReported: listener.heard });
};

Object.assign(module.exports, { load, unpack, walk });
