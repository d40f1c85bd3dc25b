// Preloaded into the Node processes and threads that a traced test starts, to note what they load and read.
'use strict';
const { basename } = require('node:path');

const given = process.env.COVLEDGER_CHILD;

if (given) {
  const { settings, unit, child, program, nodeOptions } = JSON.parse(given);
  // The program sees the variables that it was meant to have. The watcher puts these back for its children.
  delete process.env.COVLEDGER_CHILD;
  const rest = process.env.NODE_OPTIONS?.replace(`--require ${JSON.stringify(__filename)} `, '');
  if (rest || nodeOptions === '') process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  try {
    const watcher = require('./watching.cjs').watch(settings, unit);
    watcher.scripts(unit, true);
    process.on('exit', () => watcher.checkNative(unit));
    // Below a shell script or `make`, this is only a part of what was started.
    const names = [process.execPath, process.argv0, process.argv[1] ?? ''].map((file) => basename(file));
    // Node does not tell where it looked for a module in vain.
    watcher.write(unit, { searches: true, ...(names.includes(program) && { arrived: child }) });
  } catch {
    // The run is over, or this Node has no inspector. A child that leaves no record makes its test opaque.
  }
}
