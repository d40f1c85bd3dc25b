// In `mutate` mode, preloaded into each process of a runner that starts anew for every trial.
'use strict';

// A test may start a process with other variables than its own.
if (process.env.COVLEDGER_MUTANTS && process.env.COVLEDGER_PLAN) {
  const { overhear, trials } = require('./reporting.cjs');
  const { begin, overlay, overlayModules, switches } = trials();
  const { reallyExit } = process;

  overlay();
  overlayModules();
  globalThis.__covledger = switches;
  const trial = Object.assign(begin(), { isLoading: false });
  overhear((event, { id, outcome, causes: [first] = [] }) => {
    if (event === 'started') trial.start(id);
    else if (event === 'result' && !first) trial.pass(id);
    else if (event === 'result' || event === 'failed' || event === 'problem') {
      const { message = '', frames = [] } = first ?? {};
      const [, name = outcome === 'failed' ? '' : 'TypeError'] = /^(\w+Error)\b/.exec(message) ?? [];
      trial.fail(id ?? null, { name, message }, frames);
      if (trial.isOver) reallyExit(1);
    }
  });
}
