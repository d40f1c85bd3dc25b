// The test files of one mocha process: which of them are to run, and which one's turn it is.
'use strict';
const { resolve } = require('node:path');
const { Unit, calls, packages, plan, select, watching } = require(process.env.COVLEDGER_JS);

const watcher = plan.watch && watching();
// It lists and probes every test file, which is no reason to run them all when one changes.
const SEARCHES = packages('mocha', 'glob', 'path-scurry', 'fs\\.realpath');

if (watcher) {
  const { owner } = watcher;
  const isSearch = (caller, how) => how !== 'spawn' && how !== 'readFile' && SEARCHES.test(caller());
  watcher.owner = (caller, how, file) => (isSearch(caller, how) ? undefined : owner(caller, how, file));
}

class Files {
  #units = new Map();
  /** Those whose tests are to run, and which have loaded. */
  #wanted = new Set();
  #entered = new Set();

  unitOf(file) {
    const path = resolve(file);
    if (!this.#units.has(path)) this.#units.set(path, this.unwatched(() => new Unit(path)));
    return this.#units.get(path);
  }

  select(files) {
    return select(files, (file) => this.unitOf(file), []);
  }

  want(files) {
    this.#wanted = new Set(files.map((file) => this.unitOf(file)));
  }

  units() {
    return [...this.#wanted];
  }

  /** Its unit, if its tests are to run. */
  wanted(file) {
    return file && this.#wanted.has(this.unitOf(file)) ? this.unitOf(file) : undefined;
  }

  /** The other files run all the same. */
  fail(file, cause) {
    const unit = this.wanted(file);
    if (!unit) return;
    this.#wanted.delete(unit);
    unit.log('failed', { causes: [cause] });
    unit.log('closed');
  }

  /** Takes out the tests of the other files, so that their hooks do not run and their `.only` has no effect. */
  prune(root) {
    for (const key of ['tests', 'suites', '_onlyTests', '_onlySuites']) {
      root[key] = root[key].filter(({ file }) => !file || this.wanted(file));
    }
  }

  /** What runs from now on is this file's, or with `null` the session's. */
  enter(file) {
    const id = file ? this.unitOf(file).id : null;
    if (!watcher || id === watcher.unit) return;
    watcher.recorder.take();
    watcher.unit = id;
    this.#entered.add(id);
  }

  /** A worker is killed when the run is over, so nothing may be left for its exit. */
  finish() {
    this.enter(null);
    for (const id of this.#entered) watcher.complete(id);
    this.#entered.clear();
  }

  unwatched(action) {
    if (!watcher) return action();
    const { owner } = watcher;
    watcher.owner = () => undefined;
    try {
      return calls().unheard(action);
    } finally {
      watcher.owner = owner;
    }
  }
}

module.exports = { Files };
