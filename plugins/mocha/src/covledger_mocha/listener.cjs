// Selects the tests of one run of mocha, and logs each as it starts and ends.
'use strict';
const { Output, cause, log, plan, problem } = require(process.env.COVLEDGER_JS);

const output = new Output();
output.overhear();

const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];

function keepOnly(suite, kept) {
  suite.tests = suite.tests.filter((test) => kept.has(test));
  for (const inner of suite.suites) keepOnly(inner, kept);
}

class Listener {
  /** A test -> `{unit, id, key, result}`. */
  #known = new Map();
  /** A unit that is not closed -> its tests. */
  #open = new Map();
  #unit;
  #hasBailed = false;

  constructor(Mocha, runner, options, files) {
    Object.assign(this, { Mocha, runner, options, files });
    // Once the run has begun, mocha has removed all that `.only` leaves out.
    const declared = testsIn(runner.suite);
    runner.prependOnceListener('start', () => this.#choose(declared));
    runner.on('suite', (suite) => suite.root || this.#enter(suite.file));
    runner.on('hook', (hook) => hook.parent.root && /^"\w+ all"/.test(hook.title) && files.enter(null));
    runner.on('test', (test) => this.#start(test));
    runner.on('pass', (test) => this.#report(test, { outcome: 'passed', retried: test.currentRetry() > 0 }));
    runner.on('pending', (test) => this.#skip(test));
    runner.on('fail', (runnable, error) => this.#fail(runnable, error));
    runner.on('end', () => files.enter(null));
  }

  #choose(declared) {
    const { grep, invert } = this.options;
    const [root, focused] = [this.runner.suite, new Set(testsIn(this.runner.suite))];
    const passes = ({ test }) => focused.has(test) && (!grep || test.fullTitle().search(grep) >= 0 !== Boolean(invert));
    const found = new Map(this.files.units().map((unit) => [unit, []]));
    for (const test of new Set([...declared, ...focused])) {
      found.get(this.files.wanted(test.file))?.push({ test, titles: test.titlePath() });
    }
    for (const [unit, tests] of found) {
      this.#open.set(unit, []);
      for (const { test, id } of unit.choose(tests, passes)) this.#add(unit, test, id);
    }
    const left = declared.filter((test) => !focused.has(test)).length;
    if (left) log('note', { message: `.only left out ${left} ${left === 1 ? 'test' : 'tests'}, counted as deselected.` });
    // A test that a required module declares is in no file, and runs as it would.
    const unfiled = [...focused].filter(({ file }) => !file);
    keepOnly(root, new Set(plan.mode === 'list' ? [] : [...this.#known.keys(), ...unfiled]));
  }

  #add(unit, test, id) {
    const known = { unit, id, key: String(this.#known.size) };
    this.#known.set(test, known);
    this.#open.get(unit)?.push(known);
    return known;
  }

  /** A retry is a copy of the test, and a hook may declare further ones. */
  #find(test) {
    const first = test.retriedTest?.() ?? test;
    const unit = this.files.wanted(test.file) ?? this.#unit;
    return this.#known.get(first) ?? (unit && this.#add(unit, first, unit.prefix + test.titlePath().join(' ')));
  }

  /** A file is closed when the next one begins, so that a caller who waits sees progress. */
  #enter(file) {
    const [before, unit] = [this.#unit, this.files.wanted(file)];
    if (!unit) return;
    if (unit !== before && this.#open.get(before)?.every(({ result }) => result)) this.#close(before);
    if (!this.#open.has(unit)) this.#open.set(unit, []);
    this.#unit = unit;
    this.files.enter(file);
  }

  #close(unit) {
    this.#open.delete(unit);
    unit.log('closed');
  }

  #start(test) {
    this.#enter(test.file);
    const known = this.#find(test);
    if (!known) return;
    known.isStarted = true;
    output.start(known);
    known.unit.log('started', { key: known.key, id: known.id });
  }

  #skip(test) {
    const known = this.#find(test);
    if (known?.isStarted) known.unit.log('unchecking', { id: known.id });
    this.#report(test, { outcome: 'skipped' });
  }

  #report(test, fields) {
    const known = this.#find(test);
    if (!known) return;
    known.printed = output.end(known) ?? known.printed;
    known.result = { ...fields, seconds: (test.duration ?? 0) / 1000, ...(fields.causes && known.printed) };
    known.unit.log('result', { key: known.key, id: known.id, ...known.result });
  }

  /** A hook's failure is that of the test which it ran for. A test counts once, however often it fails. */
  #fail(runnable, error) {
    const isHook = runnable.type === 'hook';
    const around = isHook ? testsIn(runnable.parent) : [];
    const phase = isHook ? /^"(.*?)"/.exec(runnable.title)?.[1] : undefined;
    const own = { 'before all': around[0], 'after all': around.at(-1) }[phase] ?? runnable.ctx?.currentTest;
    const test = runnable.type === 'test' ? runnable : isHook && own;
    const known = test && this.#find(test);
    this.#hasBailed ||= Boolean(this.options.bail);
    if (!known || !this.#open.has(known.unit)) return problem(`${runnable.fullTitle().trim()} failed`, error);
    const causes = [...(known.result?.causes ?? []), cause(error, { phase, detail: this.#difference(error) })];
    this.#report(test, { outcome: isHook && known.result?.outcome !== 'failed' ? 'error' : 'failed', causes });
    // mocha gives up on the rest of the suite.
    for (const each of around) if (this.#known.has(each)) this.#known.get(each).isAbandoned = true;
  }

  /** Chai shortens the values in its messages. */
  #difference(error) {
    if (!error?.showDiff || typeof error.actual !== 'object' || error.expected === undefined) return undefined;
    const { reporters, utils } = this.Mocha;
    const difference = reporters.Base.generateDiff(utils.stringify(error.actual), utils.stringify(error.expected));
    return difference.replace(/^ {6}/gm, '').trim();
  }

  finish() {
    for (const [test, { result, isAbandoned }] of this.#known) {
      if (!result && isAbandoned && !this.#hasBailed) this.#report(test, { outcome: 'skipped', reason: 'a hook failed' });
    }
    for (const unit of [...this.#open.keys()]) this.#close(unit);
  }
}

module.exports = { Listener };
