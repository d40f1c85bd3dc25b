// In `mutate` mode, in the place of worker.cjs: has jest-circus run a file's tests again for each trial.
'use strict';
const shared = require(process.env.COVLEDGER_JS);
const { load, unpack, walk } = require('./worker.cjs');

const trials = shared.trials();
const MATCHERS = Symbol.for('$$jest-matchers-object');

class Listener {
  trial;
  /** Each test's id, and how it was declared. */
  tests;

  constructor(unit) {
    this.prefix = unit.prefix;
  }

  run_start(_, state) {
    const declared = ({ test, titles }) => [test, { ...test, id: this.prefix + titles.join(' ') }];
    this.tests ??= new Map(walk(state.rootDescribeBlock).map(declared));
    state.unhandledErrors.length = 0;
    for (const [test, { id, mode, fn, timeout }] of this.tests) {
      Object.assign(test, { errors: [], seenDone: false, invocations: 0, status: null, fn });
      Object.assign(test, { mode: this.trial.tests.has(id) ? mode : 'skip', timeout: this.trial.patience ?? timeout });
    }
  }

  test_start({ test }) {
    if (test.mode !== 'skip') this.trial.start(this.tests.get(test).id);
  }

  test_done({ test }) {
    const { id } = this.tests.get(test);
    if (test.errors.length) this.trial.fail(id, unpack(test.errors[0])[0]);
    else this.trial.pass(id);
    if (this.trial.isOver) for (const other of this.tests.keys()) other.mode = 'skip';
  }

  teardown(_, { unhandledErrors }) {
    for (const entry of unhandledErrors) this.trial.fail(null, unpack(entry)[0]);
  }
}

module.exports = async function testRunner(globalConfig, config, environment, runtime, file, ...rest) {
  const listener = new Listener(new shared.Unit(file, config.covledger.project));
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = async (event, state) => {
    await own?.(event, state);
    listener[event.name]?.(event, state);
  };
  const { console } = environment.global;
  if (console?._log) console._log = console._logError = () => {};

  const again = (once) => async (...given) => {
    let result;
    for await (listener.trial of trials.servePasses()) {
      // Snapshots are numbered in the order in which each test asks for them.
      environment.global[MATCHERS]?.state.snapshotState?.clear();
      result = await once(...given);
    }
    return result;
  };
  const requireInternal = runtime.requireInternalModule.bind(runtime);
  runtime.requireInternalModule = (from, to) => {
    const found = requireInternal(from, to);
    if (to || !/jestAdapterInit/.test(from)) return found;
    return { ...found, runAndTransformResultsToJestFormat: again(found.runAndTransformResultsToJestFormat) };
  };
  return (await load(config.covledger.testRunner))(globalConfig, config, environment, runtime, file, ...rest);
};
