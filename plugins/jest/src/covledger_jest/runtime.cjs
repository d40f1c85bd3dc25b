// In `trace` mode, Jest's module loader with a record of what each test file loads and reads. It is made before the
// set-up files run, which is earlier than worker.cjs is called.
'use strict';
const { createRequire } = require('node:module');
const path = require('node:path');
const { Unit, calls, isBeyond, packages, plan, watching } = require(process.env.COVLEDGER_JS);
const { watchProcess } = require('./isolation.cjs');
const { typeInputs } = require('./types.cjs');

const JESTS = packages(
  '@jest/(core|reporters|test-sequencer|transform)',
  'jest-(haste-map|message-util|resolve|runner|runtime|util|worker)',
  'fb-watchman|fdir|source-map-support',
);
const COMPILERS = packages('@babel', 'gensync', 'ts-jest', 'ts-node', 'typescript');
const RESOLVERS = ['getModuleID', 'resolveModule', 'resolveModuleFromDirIfExists', 'resolveStubModuleName'];
const SOURCE = /(?<!\.d)\.[cm]?[jt]sx?$/;

const { intercept, unheard } = calls();
const watcher = watching();
const patched = new WeakSet();
const state = { paused: 0 };

watcher.owner = (caller, how, file) => {
  if (state.paused) return undefined;
  const from = caller();
  // Tests load nothing through Node. What is loaded there stays for later test files, as an environment does.
  if (from === 'loader') return null;
  if (JESTS.test(from)) return undefined;
  if (watcher.unit || !COMPILERS.test(from)) return watcher.unit;
  // For a jest.config.ts, TypeScript lists and reads sources that nothing loads.
  return how === 'readFile' && !SOURCE.test(file) ? null : undefined;
};

function paused(action) {
  state.paused++;
  try {
    return action();
  } finally {
    state.paused--;
  }
}

/** The places, other than node_modules, where the configuration has Jest look for a name before or in vain. */
function placesOf(config, from, name) {
  const [pattern, targets] = config.moduleNameMapper.find(([each]) => name.match(each)) ?? [];
  const match = pattern && name.match(pattern);
  const mapped = [targets ?? []].flat().map((to) => to.replace(/\$(\d+)/g, (_, group) => match[group] ?? ''));
  const above = (folder) => (watcher.inside(folder) ? [folder, ...above(path.dirname(folder))] : []);
  const within = (at) => config.moduleDirectories.map((each) => path.resolve(at, each));
  const folders = above(path.dirname(from)).flatMap(within);
  return (match ? mapped : [name]).flatMap((each) => {
    const starts = /^[./]/.test(each) ? [path.dirname(from)] : [...folders, ...(config.modulePaths ?? [])];
    return starts.map((start) => path.resolve(start, each));
  });
}

/** A module that is only resolved, as by `jest.mock` with a factory, must still exist. */
function watchResolver(resolver, config) {
  if (patched.has(resolver)) return;
  patched.add(resolver);
  for (const name of RESOLVERS.flatMap((each) => [each, `${each}Async`])) {
    const own = resolver[name];
    if (!own) continue;
    resolver[name] = (...given) => {
      const { unit } = watcher;
      if (!unit || state.paused) return own.apply(resolver, given);
      const [from, wanted] = given.filter((each) => typeof each === 'string');
      // An import that fails today, or is found in a later place, would load a file that is added tomorrow.
      const note = (found) => {
        const files = typeof found === 'string' ? found.split(path.delimiter).filter(path.isAbsolute) : [];
        watcher.read(unit, files);
        if (wanted && watcher.inside(from) && (found === undefined || files.length)) {
          const isAbsent = (place) => watcher.inside(place) && !files.some((file) => file.startsWith(place));
          watcher.note(unit, 'sought', placesOf(config, from, wanted).filter(isAbsent));
          if (found === undefined && wanted.startsWith('#')) watcher.write(unit, { searches: true });
        }
        return found;
      };
      const noteFailure = (error) => {
        note(undefined);
        throw error;
      };
      try {
        const found = paused(() => own.apply(resolver, given));
        return found?.then ? found.then(note, noteFailure) : note(found);
      } catch (error) {
        return noteFailure(error);
      }
    };
  }
}

/** Returns what to call with each module's file before it is compiled, and at the end. */
function recordBeyond(config, { coverageProvider }) {
  const { recorder } = watcher;
  const wanted = (file) => isBeyond(config.rootDir, file);
  Object.assign(recorder, { wanted, wrapper: /^\(\{"Object\.<anonymous>":function\([^)]*\)\{/ });
  if (coverageProvider === 'v8') {
    recorder.overhear();
    return { beforeModule() {}, atEnd() {} };
  }
  // Counting slows V8 down, and most projects have nothing beyond Jest's own coverage.
  const beforeModule = (file) => watcher.inside(file) && wanted(file) && recorder.start();
  return { beforeModule, atEnd: () => recorder.take() };
}

const extend = (Base) =>
  class extends Base {
    #finish;
    #hasLeaked = watchProcess();

    constructor(config, environment, resolver, transformer, loaded, coverage, file, ...rest) {
      super(config, environment, resolver, transformer, loaded, coverage, file, ...rest);
      // Later, V8 would hold the tests' own scripts too.
      if (!patched.has(watcher)) watcher.scripts(null);
      patched.add(watcher);
      watcher.read(null, Object.keys(require.cache));
      watchResolver(resolver, config);
      // transformer.cjs accounts for what these read.
      for (const name of ['transformSource', '_buildTransformResult']) {
        intercept(transformer, name, (given, call) => unheard(() => call(given)));
      }
      const { id } = new Unit(file, config.covledger.project);
      watcher.unit = id;
      // Every module's text goes through this cache, which `jest.resetModules` empties.
      const [files, set] = [new Set(loaded.keys()), loaded.set.bind(loaded)];
      const { beforeModule, atEnd } = recordBeyond(config, coverage);
      files.forEach(beforeModule);
      loaded.set = (name, text) => (files.add(name), beforeModule(name), set(name, text));
      this.#finish = () => {
        atEnd();
        files.add(path.join(path.dirname(file), '__snapshots__', `${path.basename(file)}.snap`));
        watcher.read(id, [...files, ...typeInputs([...files])]);
        // Nobody knows where a resolver of the project's own looks, and a new `a.ios.js` may take the place of `a.js`.
        const variants = config.haste.defaultPlatform || config.moduleFileExtensions.some((each) => each.includes('.'));
        watcher.write(id, { searches: Boolean(config.resolver || variants) });
        watcher.complete(id);
        watcher.unit = null;
      };
    }

    teardown() {
      this.#finish?.();
      this.#finish = undefined;
      super.teardown();
      if (this.#hasLeaked()) watcher.write(null, { unisolated: true });
    }
  };

const fromJest = createRequire(path.join(plan.runner, 'package.json'));
const classes = new Map();

/** Called with `new`. The class to extend is the project's, which only the configuration says. */
function Runtime(config, ...rest) {
  const file = config.covledger.runtime ?? createRequire(fromJest.resolve('@jest/core')).resolve('jest-runtime');
  if (!classes.has(file)) classes.set(file, extend(require(file).default ?? require(file)));
  return new (classes.get(file))(config, ...rest);
}

module.exports = Object.assign(Runtime, { state });
