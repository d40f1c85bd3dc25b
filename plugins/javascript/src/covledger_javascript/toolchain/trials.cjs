// In `mutate` mode: the switches of the mutants, the log of a trial, and the commands that mutation/in_place.py gives.
'use strict';
const fs = require('node:fs');
const { registerHooks, syncBuiltinESMExports } = require('node:module');
const { resolve, sep } = require('node:path');
const { fileURLToPath } = require('node:url');
const { intercept } = require('./calls.cjs');
const { guard } = require('./guard.cjs');
const { cause, plan } = require('./reporting.cjs');

// Taken now, since a test may replace any of them.
const { closeSync, openSync, readFileSync, readSync, writeSync } = fs;
const { parse, stringify } = JSON;
const { getPrototypeOf, ownKeys } = Reflect;
const { isProxy } = require('node:util').types;
const { clearTimeout, setImmediate, setTimeout } = require('node:timers');
const [now, cpuUsage] = [process.hrtime.bigint, process.cpuUsage];

// Code that does what it should not throws these. A test that looks at a result throws others.
const FAULTS = /^(Type|Reference|Range|Syntax)Error$/;
const CALLS_BETWEEN_CHECKS = 2048;

const batch = parse(readFileSync(process.env.COVLEDGER_MUTANTS, 'utf8'));
const texts = new Map(Object.entries(batch.texts));
let trial;
let isGuarded = false;

/** Whatever compiles a source in this process then reads the text that has the switches. */
function overlay() {
  function textOf([target, options]) {
    const file = target?.href?.startsWith('file:') ? fileURLToPath(target.href) : target;
    const text = typeof file === 'string' ? texts.get(resolve(file)) : undefined;
    return text === undefined || (options?.encoding ?? typeof options === 'string') ? text : Buffer.from(text);
  }
  intercept(fs, 'readFileSync', (given, call) => textOf(given) ?? call(given));
  intercept(fs.promises, 'readFile', async (given, call) => textOf(given) ?? call(given));
  syncBuiltinESMExports();
}

/** The same for Node's own loader, which in newer versions does not read through node:fs. */
function overlayModules() {
  registerHooks?.({
    load(url, context, next) {
      const found = next(url, context);
      const file = url.startsWith('file:') && fileURLToPath(url);
      const isUntouched = texts.has(file) && String(found.source) === readFileSync(file, 'utf8');
      return isUntouched ? { ...found, source: texts.get(file) } : found;
    },
  });
}

const isBare = (value) => !ownKeys(value).length && !getPrototypeOf(getPrototypeOf(value) ?? Object.prototype);

function kindOf(value) {
  if (value === null || value === undefined) return 'none';
  if (Array.isArray(value)) return value.length ? 'list' : 'empty';
  // Asking a proxy for its keys would run the project's code.
  if (typeof value === 'object' && !isProxy(value) && isBare(value)) return 'empty';
  return { boolean: 'bool', number: 'number', string: 'text' }[typeof value] ?? 'other';
}

class Trial {
  #seen = new Set();
  #calls = 0;
  #cpu = cpuUsage();
  #began = new Map();
  #log;
  isReached = false;
  hasFailed = false;
  /** The tests that have started. */
  started = [];

  constructor({ isLoading, only }) {
    const { tests, mutant, log, allowed, busySeconds } = parse(readFileSync(batch.trial, 'utf8'));
    Object.assign(this, { mutant, busySeconds, isLoading, isControl: !allowed, known: new Set(allowed) });
    this.tests = new Set(only ?? tests);
    this.#log = openSync(log, 'a');
  }

  /** Whether the tests that are left need not run. */
  get isOver() {
    return this.hasFailed && !this.isControl;
  }

  /** How long a test may wait. A mutant that never settles a promise would take the runner's whole time-out. */
  get patience() {
    return this.mutant === null ? undefined : Math.ceil(this.busySeconds * 1000);
  }

  record(event, fields) {
    writeSync(this.#log, `${stringify({ event, ...fields })}\n`);
  }

  start(test) {
    this.#seen.clear();
    this.#began.set(test, now());
    this.started.push(test);
    this.record('started', { test });
  }

  pass(test) {
    this.#seen.clear();
    this.record('passed', { test, seconds: Number(now() - (this.#began.get(test) ?? now())) / 1e9 });
  }

  /** `test` is null for an error outside any. */
  fail(test, error, frames = cause(error).frames) {
    this.hasFailed = true;
    // The kernel's sandbox refuses what the guard does not see.
    if (!this.isControl && /\bEACCES\b|Permission denied/.test(error?.message)) this.record('refused', { effect: 'write' });
    const own = frames.findLast(({ file }) => file.startsWith(plan.root + sep) && !file.includes('node_modules'));
    const isFault = FAULTS.test(error?.name) || /timed? ?out/i.test(String(error?.message ?? error).slice(0, 40));
    this.record('failed', { test, file: own?.file, is_fault: isFault });
  }

  saw(site, value) {
    if (this.isControl) {
      const kind = kindOf(value);
      if (this.#seen.has(kind + site)) return;
      this.#seen.add(kind + site);
      this.record('saw', { site, kind, is_loading: this.isLoading });
    } else if (++this.#calls % CALLS_BETWEEN_CHECKS === 0 && this.mutant !== null) {
      const { user, system } = cpuUsage(this.#cpu);
      if ((user + system) / 1e6 < this.busySeconds) return;
      this.record('looped');
      throw new RangeError('covledger has stopped an endless loop');
    }
  }

  close() {
    closeSync(this.#log);
  }
}

/** The global `__covledger` of the tests. */
const switches = {
  on: (mutant) => mutant === trial?.mutant && (trial.isReached = true),
  saw: (site, value) => (trial?.saw(site, value), value),
};

function replace(next) {
  trial?.close();
  return (trial = next);
}

/** Call it before the project's code loads. */
function begin() {
  if (!isGuarded) guard(batch, () => trial);
  isGuarded = true;
  return replace(new Trial({ isLoading: true }));
}

const pipes = {};

function reply(value) {
  pipes.replies ??= openSync(`${process.env.COVLEDGER_PIPES}/replies`, 'r+');
  writeSync(pipes.replies, `${stringify(value)}\n`);
}

/** Only one command is under way at a time, so a driver and its worker can read from the same pipe. */
function nextCommand() {
  pipes.commands ??= openSync(`${process.env.COVLEDGER_PIPES}/commands`, 'r');
  const [buffer, parts] = [Buffer.alloc(4096), []];
  do parts.push(Buffer.from(buffer.subarray(0, readSync(pipes.commands, buffer))));
  while (parts.at(-1).length && parts.at(-1).at(-1) !== 10);
  return parse(Buffer.concat(parts).toString() || '{}');
}

/** For a driver, as it starts. */
function announce() {
  overlay();
  reply(process.pid);
}

/** For a driver: has `run` load each file that is asked for, in which `servePasses` then takes over. */
async function serveFiles(files, unitOf, run) {
  const units = files.map((file) => [unitOf(file).prefix, file]).sort(([one], [other]) => other.length - one.length);
  for (let command = nextCommand(); command.load; command = nextCommand()) {
    const [, file] = units.find(([prefix]) => command.load.startsWith(prefix)) ?? [];
    if (file) await run(file);
    replace(undefined);
    reply('unloaded');
  }
}

/** For a worker whose file has loaded: yields each trial to run, until the file is to be unloaded. */
async function* servePasses() {
  const onError = (error) => trial.fail(null, error);
  for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, onError);
  trial.isLoading = false;
  for (;;) {
    yield trial;
    await new Promise(setImmediate);
    reply(trial.hasFailed ? 'failed' : trial.mutant === null || trial.isReached ? 'passed' : 'unreached');
    const { again, asFar } = nextCommand();
    if (!again) break;
    replace(new Trial({ isLoading: false, only: asFar && trial.started.length ? trial.started : undefined }));
  }
  for (const event of ['uncaughtException', 'unhandledRejection']) process.off(event, onError);
}

/** Rejects if the promise is still pending after the trial's patience. */
function patiently(promise) {
  if (!trial.patience) return promise;
  let timer;
  const late = new Promise((_, reject) => (timer = setTimeout(reject, trial.patience, new Error('Timed out'))));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

module.exports = { announce, begin, overlay, overlayModules, patiently, serveFiles, servePasses, switches };
