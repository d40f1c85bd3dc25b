// In `mutate` mode, in Vitest's workers in the place of worker.cjs: runs a file's tests again for each trial.
'use strict';
const shared = require(process.env.COVLEDGER_JS);
const { walk } = require('./tasks.cjs');

const trials = shared.trials();

const everyTask = (task) => [task, ...(task.tasks ?? []).flatMap(everyTask)];
const isLive = ({ mode }) => mode === 'run' || mode === 'queued';

/** `functionOf` gives a test's function. */
exports.extend = (Base, scope, { project }, functionOf) =>
  class extends Base {
    #trial;
    #passes;
    #files;
    #modes;
    #ids;

    importFile(...given) {
      scope.__covledger = trials.switches;
      if (!this.#trial) trials.overlay();
      this.#trial ??= trials.begin();
      return super.importFile(...given);
    }

    async onBeforeRunFiles(files) {
      await super.onBeforeRunFiles?.(files);
      const [file] = (this.#files = files);
      if (!file.tasks.length) return;
      const { prefix } = new shared.Unit(file.filepath, project);
      this.#ids = new Map(walk(file).map(({ task, titles }) => [task, prefix + titles.join(' ')]));
      this.#modes = new Map(everyTask(file).map((task) => [task, task.mode]));
      // Vitest would send every result and every printed line to its main process.
      this.onTaskUpdate = async () => {};
      for (const stream of [scope.console._stdout, scope.console._stderr]) if (stream) stream.write = () => true;
      this.#passes = trials.servePasses();
      await this.#prepare(file);
    }

    async #prepare(file) {
      const { done, value } = await this.#passes.next();
      if (done) return false;
      this.#trial = value;
      const choose = (task) => {
        const isChosen = task.tasks ? task.tasks.filter(choose).length : value.tests.has(this.#ids.get(task));
        Object.assign(task, { mode: isChosen ? this.#modes.get(task) : 'skip', result: undefined });
        return isLive(task);
      };
      choose(file);
      file.mode = 'run';
      return true;
    }

    async onBeforeRunSuite(suite) {
      if (this.#trial?.isOver && !suite.filepath) suite.mode = 'skip';
      await super.onBeforeRunSuite?.(suite);
    }

    async onBeforeRunTask(task) {
      if (this.#trial.isOver) task.mode = 'skip';
      await super.onBeforeRunTask?.(task);
      if (isLive(task)) this.#trial.start(this.#ids.get(task));
    }

    runTask(task) {
      return trials.patiently(super.runTask ? super.runTask(task) : functionOf(task)());
    }

    // A test that skips itself never gets to onAfterRunTask.
    async onTaskFinished(task) {
      await super.onTaskFinished?.(task);
      if (task.result?.pending) this.#trial.pass(this.#ids.get(task));
    }

    async onAfterRunTask(task) {
      await super.onAfterRunTask?.(task);
      if (task.result.state === 'fail') this.#trial.fail(this.#ids.get(task), task.result.errors?.[0]);
      else this.#trial.pass(this.#ids.get(task));
    }

    async onAfterRunSuite(suite) {
      const [error] = suite.result?.errors ?? [];
      await super.onAfterRunSuite?.(suite);
      if (error) this.#trial.fail(null, error);
      // Vitest is still going through this list.
      if (suite.filepath && this.#passes && (await this.#prepare(suite))) this.#files.push(suite);
    }

    async onAfterRunFiles(files) {
      files.length = 1;
      this.#trial = this.#passes = undefined;
      await super.onAfterRunFiles?.(files);
    }
  };
