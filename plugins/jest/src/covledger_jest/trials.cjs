// In `mutate` mode: Jest's `runner`, which loads in this process each test file that is asked for.
'use strict';
const shared = require(process.env.COVLEDGER_JS);
const { unitOf } = require('./reporter.cjs');

const trials = shared.trials();
/** Of every project. The first runner that Jest starts serves them all. */
const tests = [];

class Runner {
  supportsEventEmitters = true;

  constructor(...given) {
    this.given = given;
  }

  on() {
    return () => {};
  }

  async runTests(_, watcher) {
    if (!tests.length) return;
    await trials.serveFiles(tests.splice(0), unitOf, async (test) => {
      const found = require(test.context.config.covledger.runner);
      trials.begin();
      await new (found.default ?? found)(...this.given).runTests([test], watcher, { serial: true });
    });
  }
}

module.exports = Object.assign(Runner, { tests });
