// Reads Vitest's tree of tasks, which has the same shape in a worker and in the main process.
'use strict';
const { Output, cause, plan, problem } = require(process.env.COVLEDGER_JS);

const UNWRITTEN = 'If this snapshot is new: none is written here, as in CI. `vitest run -u` writes it.';

function walk(suite, titles = []) {
  return suite.tasks.flatMap((task) => {
    const path = [...titles, task.name];
    return task.type === 'suite' ? walk(task, path) : { task, titles: path };
  });
}

const failedToLoad = (suite) => suite.filepath && !suite.tasks.length && suite.result?.errors?.length;

function causesOf(task) {
  const causes = (task.result?.errors ?? []).map((error) => {
    const unwritten = /^Snapshot .*mismatched/.test(error.message) && (error.expected || 'undefined') === 'undefined';
    // `frame` is Vite's excerpt of the source around a syntax error.
    return cause(error, { detail: unwritten ? UNWRITTEN : (error.diff ?? error.frame) });
  });
  // Each retry adds its error again.
  return [...new Map(causes.map((each) => [JSON.stringify(each), each])).values()];
}

/** One test file's tasks, and what has been reported of them. */
class Tasks {
  ids = new Map();
  started = new Set();
  reported = new Set();
  output = new Output();

  /** Logs the tests of `file`, and returns whether it loaded. */
  load(unit, file, pattern, separator) {
    this.unit = unit;
    if (failedToLoad(file)) {
      unit.log('failed', { causes: causesOf(file) });
      return false;
    }
    const matches = pattern && (({ titles }) => titles.join(separator).search(pattern) >= 0);
    for (const { task, id } of unit.choose(walk(file), matches)) this.ids.set(task, id);
    return true;
  }

  start(task) {
    this.started.add(task);
    this.output.start(task);
    this.unit.log('started', { key: task.id, id: this.ids.get(task) });
  }

  report(task, reason = task.mode === 'todo' ? 'todo' : task.result?.note) {
    if (!this.ids.has(task) || this.reported.has(task) || plan.mode === 'list') return;
    this.reported.add(task);
    const output = this.output.end(task);
    const outcome = { pass: 'passed', fail: 'failed' }[task.result?.state] ?? 'skipped';
    if (this.started.has(task) && (task.fails || outcome === 'skipped')) {
      this.unit.log('unchecking', { id: this.ids.get(task) });
    }
    this.unit.log('result', {
      key: task.id,
      id: this.ids.get(task),
      outcome,
      seconds: (task.result?.duration ?? 0) / 1000,
      reason: outcome === 'skipped' ? reason : undefined,
      retried: outcome === 'passed' && task.result.retryCount > 0,
      ...(outcome === 'failed' && { causes: causesOf(task), ...output }),
    });
  }

  /** Reports failed hooks, and the tests that got an outcome without running. */
  finish(suite, broken = false) {
    const errors = suite.result?.errors ?? [];
    if (failedToLoad(suite)) return this.unit.log('failed', { causes: causesOf(suite) });
    const name = suite.filepath ? this.unit.id : `"${suite.name}" in ${this.unit.id}`;
    for (const error of errors) problem(`${name} failed outside its tests`, error, { detail: error.diff });
    for (const task of suite.tasks) {
      if (task.type === 'suite') this.finish(task, broken || errors.length > 0);
      else if (task.result?.state === 'fail') this.report(task);
      else if (broken || errors.length) this.report(task, 'its suite failed');
    }
  }
}

module.exports = { Tasks, walk };
