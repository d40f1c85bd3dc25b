// Required by mocha before the project's own modules, also in the workers of `--parallel`. It loads the test files one
// by one, and puts a listener on each run.
'use strict';
const { spawnSync } = require('node:child_process');
const { statSync } = require('node:fs');
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const shared = require(process.env.COVLEDGER_JS);
const { Files } = require('./files.cjs');
const { Listener } = require('./listener.cjs');

const { cause, causeIn, log, plan, problem } = shared;
const loaded = require(plan.runner);
const Mocha = loaded.default ?? loaded;
// Taken now, since a test may replace it.
const { setTimeout } = globalThis;
// What is left open can still throw, and fail a bare run. For a verdict, it gets time to.
const GRACE_MS = plan.mode === 'mutate' ? 0 : plan.exhaustive ? 10_000 : 300;

const files = new Files();

function wrap(name, around) {
  const original = Mocha.prototype[name];
  if (!original) return;
  Mocha.prototype[name] = function (...given) {
    return around(this, (...other) => original.apply(this, other), ...given);
  };
}

/** With the files that were asked for by name, and that the project's own patterns leave out. */
function withAsked(own) {
  const known = new Set(own.map((file) => files.unitOf(file).path));
  const asked = Object.keys({ ...plan.selectors, ...plan.tests }).filter((path) => !known.has(path));
  const isCode = (file) => /\.[cm]?[jt]sx?$/.test(file) && statSync(file, { throwIfNoEntry: false })?.isFile();
  return [...own, ...asked.map((path) => resolve(plan.folder, path)).filter(isCode)];
}

function adjust(mocha) {
  // mocha's shortened stacks have relative paths.
  mocha.options.fullTrace = true;
  if (plan.exhaustive || plan.trace || plan.mode === 'list' || shared.runsToEnd) {
    mocha.bail(false);
    mocha.options.bail = false;
  }
  if (shared.selecting || plan.trace) mocha.options.failZero = false;
  if (plan.mode === 'list') Object.assign(mocha.options, { enableGlobalSetup: false, enableGlobalTeardown: false });
}

/** Node prints where an ES module does not parse only as it ends. It parses them all before the first one runs. */
function placeOf(file) {
  const source = `import 'data:text/javascript,throw 0'; import ${JSON.stringify(pathToFileURL(file))};`;
  const options = { encoding: 'utf8', env: {}, timeout: 10_000 };
  const run = () => spawnSync(process.execPath, ['--input-type=module', '-e', source], options);
  return causeIn(files.unwatched(run).stderr ?? '', '');
}

function causeOf(error, file) {
  const found = cause(error, { compiling: true });
  const isPlaced = found.frames.some((each) => !each.file.includes('node_modules'));
  if (isPlaced || error?.name !== 'SyntaxError') return found;
  const placed = placeOf(file);
  return placed.message.includes(error.message) ? { ...found, frames: placed.frames } : found;
}

// Every file is loaded, since one with no tests of its own often sets up the others.
wrap('loadFilesAsync', async (mocha, load, ...given) => {
  adjust(mocha);
  const all = mocha.options.isWorker ? mocha.files : withAsked(mocha.files);
  files.want(mocha.options.isWorker ? all : files.select(all));
  for (const file of all) {
    mocha.files = [file];
    files.enter(file);
    files.wanted(file)?.log('opened');
    try {
      await load(...given);
    } catch (error) {
      files.fail(file, causeOf(error, resolve(file)));
    }
  }
  mocha.files = all;
  files.enter(null);
});

for (const [name, what] of [['runGlobalSetup', 'setup'], ['runGlobalTeardown', 'teardown']]) {
  wrap(name, (_, run, ...given) =>
    run(...given).catch((error) => {
      problem(`The global ${what} failed`, error);
      throw error;
    }),
  );
}

wrap('run', (mocha, run, done) => {
  adjust(mocha);
  const { isWorker } = mocha.options;
  const isParallel = mocha.options.parallel && !isWorker && mocha.options.jobs !== 1 && mocha.options.jobs !== 0;
  if (isParallel) mocha.files = files.select(withAsked(mocha.files));
  else files.prune(mocha.suite);
  // The project's own reporter would only print, or write into the project.
  if (!isWorker) mocha.reporter(function Silent() {});
  const runner = run((result) => {
    listener?.finish();
    files.finish();
    if (!isWorker) endInOrder(Boolean(mocha.options.bail && result));
    done?.(result);
  });
  const listener = isParallel ? undefined : new Listener(Mocha, runner, mocha.options, files);
  return runner;
});

function endInOrder(bailed) {
  process.on('uncaughtExceptionMonitor', (error) => problem('An uncaught error came after the tests', error));
  process.on('exit', () => shared.finish({ bailed, unisolated: true }));
  setTimeout(() => {
    const message = 'A test left something open, such as a timer, a server or a child process.';
    if (plan.exhaustive) log('doubt', { message: `${message} mocha has not ended: close it, or pass --exit.` });
    else log('note', { message });
    process.exit();
  }, GRACE_MS).unref();
}
