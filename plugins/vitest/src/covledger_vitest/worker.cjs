// In Vitest's workers: selects tests and logs each as it starts and ends. Reporters hear of these only in batches,
// and never if the worker loops or dies. Node itself loads this file, so module mocks do not reach it.
'use strict';
const { Unit, log, plan } = require(process.env.COVLEDGER_JS);
const { Tasks, walk } = require('./tasks.cjs');

const reads = plan.trace && require('./reads.cjs');

const ancestry = (task) => (task ? [task, ...ancestry(task.suite)] : []);
const isIdle = (task) => ancestry(task).some(({ mode }) => mode === 'skip' || mode === 'todo');

/** Vitest would send all of it to the main process, which in Vitest 3 takes most of a minute for 100 MB. */
function divertConsole(console, output, heard) {
  for (const name of ['stdout', 'stderr']) {
    const stream = console[`_${name}`];
    // With disableConsoleIntercept, it is the process's own.
    if (!stream || stream === process[name]) continue;
    const send = heard && Object.getPrototypeOf(stream).write.bind(stream);
    stream.write = (text) => (output.add(name, String(text)), send && send(text));
  }
}

/** Skips what was not chosen, with the suites that this empties, so that their hooks do not run. */
function skipOthers(suite, chosen) {
  for (const task of suite.tasks) {
    if (task.type === 'suite') skipOthers(task, chosen);
    else if (!chosen.has(task)) task.mode = 'skip';
  }
  if (suite.tasks.length && !suite.tasks.some(({ mode }) => mode === 'run' || mode === 'queued')) suite.mode = 'skip';
}

/**
 * `strict` says that the project itself forbids writing snapshots, so that obsolete ones fail as it expects.
 * `heard` says that its `onConsoleLog` can fail the run.
 */
exports.extend = (Base, scope, { project, top, separator, strict, heard }) =>
  class extends Base {
    #tasks;
    #unfocused;
    #focused;

    async onCollectStart(file) {
      [this.#tasks, this.#unfocused, this.#focused] = [new Tasks(), new Set(), false];
      new Unit(file.filepath, project).log('opened');
      divertConsole(scope.console, this.#tasks.output, heard);
      await super.onCollectStart?.(file);
    }

    // Vitest 3 starts loading without waiting for onCollectStart.
    importFile(...given) {
      const state = scope.__vitest_worker__;
      reads?.startUnit(new Unit(state.filepath, project).id, top, state);
      return super.importFile(...given);
    }

    // By the end of collection, Vitest has erased every sign of `.only`.
    extendTaskContext(context) {
      const modes = ancestry(context.task).map(({ mode }) => mode);
      this.#focused ||= modes.includes('only');
      if (modes.every((mode) => mode === 'run')) this.#unfocused?.add(context.task);
      return super.extendTaskContext?.(context) ?? context;
    }

    async onCollected(files) {
      await super.onCollected?.(files);
      const [tasks, [file]] = [this.#tasks, files];
      const unit = new Unit(file.filepath, project);
      if (tasks.load(unit, file, this.config.testNamePattern, separator)) {
        const idle = walk(file).filter(({ task }) => tasks.ids.has(task) && !task.result && isIdle(task));
        if (this.#focused) unit.noteFocus(idle.filter(({ task }) => this.#unfocused.has(task)).length);
        for (const { task } of idle) tasks.report(task);
        skipOthers(file, tasks.ids);
      }
      if (plan.mode === 'list') unit.log('closed');
    }

    async onBeforeRunTask(task) {
      await super.onBeforeRunTask?.(task);
      if (!isIdle(task) && task.result?.state !== 'fail') this.#tasks.start(task);
    }

    // A test that skips itself never gets to onAfterRunTask.
    async onTaskFinished(task) {
      await super.onTaskFinished?.(task);
      if (task.result?.pending || task.result?.state === 'skip') this.#tasks.report(task);
    }

    async onAfterRunTask(task) {
      await super.onAfterRunTask?.(task);
      this.#tasks.report(task);
    }

    async onAfterRunSuite(suite) {
      const { state, errors = [] } = suite.result;
      const before = errors.length;
      await super.onAfterRunSuite?.(suite);
      if (!strict && /^Obsolete snapshots/.test(suite.result.errors?.[before]?.message)) {
        suite.result.errors.splice(before, 1);
        suite.result.state = state;
        log('note', { message: `${this.#tasks.unit.path} has obsolete snapshots. \`vitest run -u\` removes them.` });
      }
    }

    async onAfterRunFiles(files) {
      await super.onAfterRunFiles?.(files);
      this.#tasks.finish(files[0]);
      reads?.finishUnit(this.#tasks.unit.id, scope.__vitest_worker__);
      this.#tasks.unit.log('closed');
    }
  };
