// Preloaded into the process of one test file. node:test cannot list tests or select them by their whole name, and its
// reporters hear nothing of a test that never yields. So this reaches its tests as the async resources that they are.
'use strict';

function observe() {
  const { createHook } = require('node:async_hooks');
  const { resolve } = require('node:path');
  const { Unit } = require(process.env.COVLEDGER_JS);
  const { Tests } = require('./tests.cjs');

  const tests = new Tests(new Unit(resolve(process.argv[1])));
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== 'Test') return;
      hook.disable();
      tests.attach(Object.getPrototypeOf(resource));
    },
  }).enable();
  const { emit } = process;
  // After node:test's own listener, which settles the status.
  process.emit = new Proxy(emit, {
    apply(own, self, given) {
      const result = Reflect.apply(own, self, given);
      if (given[0] === 'exit') tests.finish(process.exitCode ?? given[1]);
      return result;
    },
  });
}

// A test's children and threads would inherit the flag.
if (process.env.COVLEDGER_OBSERVED) {
  delete process.env.COVLEDGER_OBSERVED;
  process.execArgv = process.execArgv.filter((flag) => flag !== `--require=${__filename}`);
  observe();
}
