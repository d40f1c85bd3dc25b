// The tests of one file, in its own process: selects them as they are declared, and logs each as it starts and ends.
'use strict';
const { Output, cause, log, plan, problem } = require(process.env.COVLEDGER_JS);

const isListing = plan.mode === 'list';
const isSuite = (test) => test.reportedType === 'suite';
const ancestry = (test) => (test.parent ? [test, ...ancestry(test.parent)] : []);
/** Node 20 reports what its own filters leave out as skipped. */
const isFiltered = (test) => test.filtered || /^(test name does not match pattern|'only' option not set)$/.test(test.message);
const unwrapped = (error) => (error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined ? error.cause : error);

/** A subtest is set off from its test, so that no id of another test can be taken for it. */
function nameOf({ name, parent }) {
  return parent.parent ? `${nameOf(parent)}${isSuite(parent) ? ' ' : ' > '}${name}` : name;
}

function causeOf(error, { loc }) {
  const phase = /^failed running (\w+) hook/.exec(error?.message)?.[1];
  const origin = loc && { stack: `\n    at ${loc.file}:${loc.line}:${loc.column}` };
  const own = unwrapped(error);
  // An assertion's values follow its stack, and are in its message too.
  return cause(typeof own === 'string' ? { message: own } : own, { phase, origin });
}

class Tests {
  /** A test -> `{id, key, isChosen}`. */
  #known = new Map();
  #matched = new Set();
  #output = new Output();
  #late = [];
  #root;
  #isReporting = false;
  #isFinished = false;

  constructor(unit) {
    this.unit = unit;
    this.#output.overhear();
  }

  /** `prototype` is that of node:test's class of tests, which its suites and hooks extend. */
  attach(prototype) {
    const wrap = (name, around) => {
      const original = prototype[name];
      if (!original) {
        const message = `covledger cannot follow the tests of Node ${process.version}.`;
        return log('unavailable', { message, remedy: 'Upgrade covledger, or put another Node first on PATH.' });
      }
      prototype[name] = new Proxy(original, {
        apply: (own, test, given) => around(test, (...all) => Reflect.apply(own, test, all), ...given),
      });
    };
    wrap('createSubtest', (_, create, ...given) => this.#declare(create(...given)));
    // A hook of the whole file runs as soon as it is declared.
    wrap('createHook', (test, create, name, action, ...rest) => {
      this.#listen(test.root);
      return create(name, isListing ? () => {} : action, ...rest);
    });
    wrap('runHook', async (test, run, ...given) => (this.#needsHooks(test) ? run(...given) : undefined));
    wrap('run', (test, run, ...given) => (this.#start(test), run(...given)));
    wrap('report', (test, report) => {
      this.#isReporting = true;
      report();
      this.#isReporting = false;
      this.#report(test);
    });
  }

  /** For what fails in no test: a hook after the whole file, or an error that comes when its test is over. */
  #listen(root) {
    if (this.#root) return;
    this.#root = root;
    root.reporter.on('test:fail', ({ details }) => {
      if (!this.#isReporting) problem(`A hook failed in ${this.unit.id}`, unwrapped(details.error));
    });
    root.reporter.on('test:diagnostic', ({ message }) => /asynchronous activity/.test(message) && this.#late.push(message));
  }

  #declare(test) {
    this.#listen(test.root);
    const { unit } = this;
    const ids = ancestry(test).map((each) => unit.prefix + nameOf(each));
    const [id] = ids;
    if (unit.asked.includes(id)) this.#matched.add(id);
    if (isSuite(test)) return test;
    const isAsked = (each) => ids.includes(each) || each.startsWith(`${id} > `);
    const isChosen = (unit.whole || unit.asked.some(isAsked)) && !unit.goesWithout(id);
    this.#known.set(test, { id, key: String(this.#known.size), isChosen, wasSkipped: test.skipped });
    if (!isChosen || isListing) Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined });
    return test;
  }

  #needsHooks(test) {
    const hasChosen = (each) => this.#known.get(each)?.isChosen ?? each.subtests.some(hasChosen);
    return this.unit.whole || !test.parent || hasChosen(test);
  }

  #start(test) {
    const known = this.#known.get(test);
    if (!known?.isChosen || test.skipped) return;
    known.isRunning = true;
    // From here on, what is printed is the subtest's.
    this.#output.end(test.parent);
    this.#output.start(test);
    this.unit.log('started', { key: known.key, id: known.id });
  }

  #report(test) {
    if (isSuite(test)) return this.#reportSuite(test);
    const known = this.#known.get(test);
    if (!known?.isChosen || isListing || isFiltered(test)) return;
    const printed = this.#output.end(test);
    const isIdle = test.isTodo || (test.skipped && test.passed);
    if (known.isRunning && (isIdle || test.expectFailure)) this.unit.log('unchecking', { id: known.id });
    const seconds = Number(test.endTime - test.startTime) / 1e9;
    if (isIdle) return this.#log(known, { outcome: 'skipped', reason: test.message ?? (test.isTodo ? 'todo' : null) });
    if (test.passed) return this.#log(known, { outcome: 'passed', seconds });
    // A test that never began says only that it was cancelled. Its suite knows why.
    const isCancelled = test.error?.failureType === 'cancelledByParent';
    const blamed = (isCancelled && ancestry(test.parent).find((each) => this.#hasOwnError(each))) || test;
    if (blamed !== test) blamed.isBlamed = true;
    const causes = [causeOf(blamed.error, blamed)];
    this.#log(known, { outcome: causes[0].phase || isCancelled ? 'error' : 'failed', seconds, causes, ...printed });
  }

  #hasOwnError({ error }) {
    return error && !['subtestsFailed', 'cancelledByParent'].includes(error.failureType);
  }

  #reportSuite(suite) {
    if (!this.#hasOwnError(suite) || suite.isBlamed || suite.isTodo) return;
    problem(`"${nameOf(suite)}" in ${this.unit.id} failed outside its tests`, unwrapped(suite.error));
  }

  #log(known, fields) {
    known.isRunning = false;
    this.unit.log('result', { key: known.key, id: known.id, ...fields });
  }

  /** At the process's exit. Only now are all of its tests known. */
  finish(status) {
    if (this.#isFinished) return;
    this.#isFinished = true;
    const { unit } = this;
    const tests = [...this.#known].map(([test, known]) => [known, known.isChosen && !ancestry(test).some(isFiltered)]);
    const ids = (kept) => tests.filter(([, isKept]) => isKept === kept).map(([{ id }]) => id);
    for (const [known] of tests.filter(([{ isRunning }]) => isRunning)) {
      const message = `The process exited with status ${status} while this test was running.`;
      this.#log(known, { outcome: 'error', causes: [{ message }] });
    }
    if (status && this.#late.length) unit.log('failed', { causes: this.#late.map((message) => ({ message })) });
    if (status && !this.#root) return;
    // As Node counts it, a file that declares no test is one.
    const isTest = !this.#root?.subtests.length && unit.whole;
    unit.log('loaded', { ids: isTest ? [unit.id] : ids(true), deselected: ids(false), matched: [...this.#matched] });
    if (isTest && !status && !isListing) this.#log({ key: '', id: unit.id }, { outcome: 'passed' });
  }
}

module.exports = { Tests };
