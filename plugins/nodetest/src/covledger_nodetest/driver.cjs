// Starts `node --test` as the project's own command would, so that Node itself finds the files and runs them.
'use strict';
const { spawn } = require('node:child_process');
const { statSync } = require('node:fs');
const { extname, relative, resolve } = require('node:path');
const shared = require(process.env.COVLEDGER_JS);
const { follow, prepare } = require('./processes.cjs');

const { Unit, log, plan } = shared;
// These watch, report, write into the project or measure by themselves.
const DROPPED =
  /^--(watch|inspect|(experimental-)?test-(reporter|update-snapshots|rerun-failures|coverage|isolation))(-[\w-]+)?(=|$)/;

function ownFlags() {
  if (plan.nodeFlags.some((flag) => /isolation=none$/.test(flag))) {
    log('note', { message: 'Each test file ran in a process of its own, although the script turns isolation off.' });
  }
  const dropsShard = shared.selecting || plan.trace;
  return plan.nodeFlags.filter((flag) => !DROPPED.test(flag) && !(dropsShard && flag.startsWith('--test-shard')));
}

/** The files that were asked for by name, in case the script's own patterns leave them out. */
function asked() {
  const suffixes = plan.arguments.map((pattern) => extname(pattern) || '.js');
  const paths = Object.keys({ ...plan.selectors, ...plan.tests }).map((path) => relative('.', resolve(plan.folder, path)));
  // Node would take any other name for a pattern. A script that names built files cannot run their sources.
  const fits = (path) => /^[\w./ -]+$/.test(path) && suffixes.includes(extname(path));
  return paths.filter((path) => fits(path) && statSync(path, { throwIfNoEntry: false })?.isFile());
}

/** As in `node test.js`, where `.only` needs no flag and the later words are the program's. */
async function runAlone(flags, file) {
  for (const each of shared.select([file], (path) => new Unit(resolve(path)), [])) {
    const unit = new Unit(resolve(each));
    const { words, env } = prepare(unit, [...flags, ...plan.arguments], process.env);
    const child = spawn(process.execPath, words, { env, stdio: ['ignore', 'inherit', 'pipe'] });
    child.stderr.pipe(process.stderr);
    process.exitCode = (await follow(unit, child)) ?? 1;
  }
  shared.finish();
}

const flags = [...ownFlags(), ...plan.options.map(([flag, value]) => (value === null ? flag : `${flag}=${value}`))];
if (plan.arguments.length && !flags.includes('--test')) {
  runAlone(flags, plan.arguments[0]);
} else {
  const ours = [`--require=${require.resolve('./parent.cjs')}`, '--test', '--test-reporter=spec'];
  const words = [...ours, ...flags.filter((flag) => flag !== '--test'), ...plan.arguments, ...asked()];
  // Global set-up runs there, with the project's own loaders.
  const NODE_OPTIONS = [process.env.NODE_OPTIONS, process.env.COVLEDGER_NODE_OPTIONS].filter(Boolean).join(' ');
  shared.handOver(words, { ...process.env, NODE_OPTIONS, COVLEDGER_NODE_OPTIONS: '', COVLEDGER_PARENT: '1' });
}
