// Preloaded into the Node processes and threads of a traced test, to note what they load, read and run.
'use strict';
const { basename } = require('node:path');
const threads = require('node:worker_threads');

const KEY = 'covledger.child';
// What these start only compiles text, and what they read is not run from there.
const COMPILERS =
  /[\\/]node_modules[\\/](tsx|esbuild|ts-node|typescript|pirates|jiti|@babel|@swc(-node)?|(@cspotcode[\\/])?source-map-support)[\\/]/;
const CODE = /\.[cm]?[jt]sx?$/;

/** After the program's own listeners, which may run its code. */
function atExit(action) {
  const { intercept } = require('./calls.cjs');
  intercept(process, 'emit', (given, call) => {
    try {
      return call(given);
    } finally {
      if (given[0] === 'exit') action();
    }
  });
  // Where process.exit() leads from inside such a listener.
  intercept(process, 'reallyExit', (given, call) => (action(), call(given)));
}

function watch({ settings, unit }) {
  const watcher = require('./watching.cjs').watch(settings, unit);
  if (settings.measures) {
    watcher.owner = (caller, how) => (how === 'spawn' && COMPILERS.test(caller()) ? undefined : watcher.unit);
  }
  return watcher;
}

function measure(watcher) {
  const { caller, listen } = require('./calls.cjs');
  const { recorder } = watcher;
  recorder.start();
  recorder.follow();
  // A source that is read as text may be evaluated, or sent to a browser.
  listen(({ kind, file }) => {
    const from = kind === 'read' && CODE.test(file) && watcher.inside(file) && caller();
    if (from && from !== 'loader' && !COMPILERS.test(from)) recorder.note({ read: file });
  });
  atExit(() => recorder.take());
}

function arrive(given) {
  const { settings, unit, child, program, nodeOptions } = given;
  // The program sees the variables that it was meant to have. The watcher puts these back for its children.
  delete process.env.COVLEDGER_CHILD;
  const rest = process.env.NODE_OPTIONS?.replace(`--require ${JSON.stringify(__filename)} `, '');
  if (rest || nodeOptions === '') process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  const watcher = watch(given);
  if (settings.measures) measure(watcher);
  else watcher.scripts(unit, true);
  // Without `child`, a driver has started it to run the unit's tests.
  atExit(() => (child ? watcher.checkNative(unit) : watcher.complete(unit)));
  if (settings.measures && unit !== null) threads.setEnvironmentData(KEY, given);
  // Below a shell script or `make`, this is only a part of what was started.
  const names = [process.execPath, process.argv0, process.argv[1] ?? ''].map((file) => basename(file));
  // Node does not tell where it looked for a module in vain. Tests that share a process are confirmed whole anyway.
  const searches = unit !== null || !settings.measures;
  watcher.write(unit, { searches, ...(names.includes(program) && { arrived: child }) });
}

try {
  const inherited = threads.getEnvironmentData(KEY);
  if (process.env.COVLEDGER_CHILD) arrive(JSON.parse(process.env.COVLEDGER_CHILD));
  // Node starts a thread for module hooks by itself, and reads every module there.
  else if (inherited) watch(inherited).scripts(inherited.unit, true);
} catch {
  // The run is over, or this Node has no inspector. A child that leaves no record makes its test opaque.
}
