// In Vitest's main process: reports unhandled errors, and the files that run in no worker of ours.
'use strict';
const { Unit, problem } = require(process.env.COVLEDGER_JS);
const { Tasks } = require('./tasks.cjs');

/** Goes by the configuration and not by how many projects run, so that `--project` changes no id. */
const projectName = (project) => (project.isRootProject() && project.vitest.projects.length === 1 ? '' : project.name);

/** What stands between a test's titles in the name that `-t` is matched against. */
const separatorOf = (project) => (parseInt(project.vitest.version, 10) >= 5 ? ' > ' : ' ');

class Reporter {
  constructor(vitest, onInit) {
    Object.assign(this, { vitest, onInit });
  }

  /** Workers send output only if this listener can fail the run. Vitest leaves it to its reporters to call it. */
  onUserConsoleLog({ content, type, taskId }) {
    const { config, state } = this.vitest;
    const task = state.idMap.get(taskId);
    config.onConsoleLog?.(content, type, task && state.getReportedEntity(task));
  }

  onTestRunEnd(modules, errors) {
    for (const { project, task: file } of modules) {
      if (file.meta?.typecheck || project.config.browser?.enabled) reportAfterwards(project, file);
    }
    const ignored = modules[0]?.project.vitest.config.dangerouslyIgnoreUnhandledErrors;
    for (const error of ignored ? [] : errors) problem(error?.type ?? 'Unhandled error', withStack(error));
  }
}

/** A type error has its place in `stacks` alone. */
function withStack(error) {
  if (error?.stacks && !error.stack) {
    error.stack = error.stacks.map(({ file, line, column }) => `    at ${file}:${line}:${column}`).join('\n');
  }
  return error;
}

/** Type tests and browser tests. All of such a file has run, whatever was selected in it. */
function reportAfterwards(project, file) {
  const [unit, tasks] = [new Unit(file.filepath, projectName(project)), new Tasks()];
  unit.whole = true;
  unit.noteOpaque();
  if (tasks.load(unit, file, project.config.testNamePattern, separatorOf(project))) {
    for (const task of tasks.ids.keys()) {
      task.result?.errors?.forEach(withStack);
      tasks.report(task);
    }
    tasks.finish(file);
  }
  unit.log('closed');
}

module.exports = { Reporter, projectName, separatorOf };
