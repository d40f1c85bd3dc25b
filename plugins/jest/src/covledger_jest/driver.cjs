// Runs the project's Jest. Its configuration is adjusted after Jest has resolved it, which flags cannot do without
// replacing the project's own settings.
'use strict';
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const shared = require(process.env.COVLEDGER_JS);
const { state, unitOf } = require('./reporter.cjs');

const { log, plan, problem } = shared;
const tracing = plan.trace && require('./tracing.cjs');
const trials = plan.mode === 'mutate' && shared.trials();
// Before Jest loads, which takes its own copy of node:fs.
if (trials) trials.announce();
const GRACE_MS = 300;
const TRANSFORMER = require.resolve('./transformer.cjs');

// Each is found from the package that depends on it, since pnpm hoists nothing.
const fromJest = createRequire(path.join(plan.runner, 'package.json'));
const fromCore = createRequire(fromJest.resolve('@jest/core'));

async function parseArguments() {
  const cli = fromJest('jest-cli');
  const { buildArgv } = cli.buildArgv ? cli : require(path.join(fromJest.resolve('jest-cli'), '../run.js'));
  const argv = await buildArgv(plan.arguments);
  const dropped = ['watch', 'watchAll', 'json', 'outputFile', 'reporters', 'testResultsProcessor', 'updateSnapshot'];
  // These would run less than was asked for, and still pass.
  dropped.push('onlyChanged', 'onlyFailures', 'lastCommit', 'changedSince', 'listTests', 'collectTests');
  if (shared.selecting) {
    dropped.push('testPathPattern', 'testPathPatterns', 'runTestsByPath', 'findRelatedTests', 'shard');
    argv._ = [];
  }
  // Skipping files would move the others between shards.
  if (tracing) dropped.push('shard');
  for (const name of dropped) delete argv[name];

  const given = {};
  for (const [flag, value] of plan.options) {
    const name = flag.slice(2);
    if (name.endsWith('Projects')) given[name] = [...(given[name] ?? []), value];
    else given[name] = value === null ? true : name === 'testNamePattern' ? value : Number(value);
  }
  if (given.maxWorkers) delete argv.runInBand;
  return { ...argv, ...given, ci: true };
}

function projectNames(configs) {
  if (configs.length === 1) return [''];
  const names = configs.map((config) => config.displayName?.name || shared.pathOf(config.rootDir) || '.');
  return names.map((name, at) => (names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} ${at + 1}`));
}

const judges = (file = '') => path.isAbsolute(file) && shared.canFailRun(readFileSync(file, 'utf8'));

function adjustGlobal(config) {
  // A part of the suite cannot be expected to reach the thresholds of the whole.
  const whole = !shared.selecting && plan.mode !== 'list' && !plan.options.some(([flag]) => /Projects|Name/.test(flag));
  const coverageThreshold = whole ? config.coverageThreshold : undefined;
  return Object.freeze({
    ...config,
    collectCoverage: ['coverage', 'trace'].includes(plan.mode) || Boolean(config.collectCoverage && coverageThreshold),
    coverageDirectory: plan.coverage,
    coverageReporters: ['json'],
    coverageThreshold,
    expand: config.expand || plan.mode === 'explain',
    notify: false,
    onlyChanged: false,
    onlyFailures: false,
    passWithNoTests: true,
    reporters: [[require.resolve('./reporter.cjs'), {}], ...(config.reporters ?? []).filter(([file]) => judges(file))],
    testResultsProcessor: judges(config.testResultsProcessor) ? config.testResultsProcessor : undefined,
    updateSnapshot: 'none',
    verbose: false,
    watch: false,
    watchAll: false,
    ...((['list', 'trace'].includes(plan.mode) || shared.runsToEnd) && { bail: 0 }),
  });
}

function adjustProject(config, project) {
  const ours = [__dirname, path.dirname(process.env.COVLEDGER_JS)].map((at) => at.replace(/\W/g, '\\$&'));
  return Object.freeze({
    ...config,
    cacheDirectory: plan.cache,
    covledger: { project, testRunner: config.testRunner, runtime: config.runtime, runner: config.runner },
    ...(tracing && { runtime: require.resolve('./runtime.cjs') }),
    testRunner: require.resolve(trials ? './passes.cjs' : './worker.cjs'),
    ...(trials && { runner: require.resolve('./trials.cjs'), globals: { ...config.globals, __covledger: trials.switches } }),
    transform: config.transform.map(([pattern, file, own]) => [pattern, TRANSFORMER, { file, config: own ?? {} }]),
    transformIgnorePatterns: [...config.transformIgnorePatterns, ...ours],
  });
}

function wrap(owner, name, around) {
  const original = owner[name];
  owner[name] = function (...given) {
    return around(() => original.apply(this, given), this, ...given);
  };
}

function patchJest() {
  let projects = [];
  wrap(fromCore('jest-config'), 'readConfigs', async (read) => {
    const found = await read();
    tracing?.noteConfiguration(found);
    projects = projectNames(found.configs);
    const configs = found.configs.map((config, at) => adjustProject(config, projects[at]));
    return { ...found, configs, globalConfig: adjustGlobal(found.globalConfig) };
  });
  wrap(fromJest('@jest/core').SearchSource.prototype, 'getTestPaths', async (search, source) => {
    const found = await search();
    if (found.tests.length) tracing?.contexts.add(source._context);
    const tests = shared.select(found.tests, unitOf, projects);
    if (trials) require('./trials.cjs').tests.push(...tests);
    return { ...found, tests };
  });

  const coverage = fromCore('@jest/reporters').CoverageReporter.prototype;
  tracing?.traceCoverage(coverage.constructor);
  wrap(coverage, '_setError', (set, _, error) => {
    log('problem', { message: error.message });
    set();
  });
  wrap(coverage, '_addUntestedFiles', (add, reporter, contexts) => {
    const config = reporter._globalConfig;
    // Thresholds were set for the files that Jest counts by itself.
    if (!config.collectCoverageFrom?.length && !config.coverageThreshold) {
      const globs = [...contexts].flatMap(({ config: { rootDir } }) => {
        const folder = path.relative(config.rootDir, rootDir).split(path.sep).join('/');
        return shared.sourceGlobs(rootDir).map((glob) => path.posix.join(folder, glob));
      });
      const collectCoverageFrom = [...globs, ...shared.NOT_SOURCES.map((glob) => `!${glob}`)];
      reporter._globalConfig = { ...config, collectCoverageFrom };
    }
    return add();
  });
  wrap(console, 'error', (print, _, text) => {
    if (String(text).includes('failed to exit gracefully')) noteOpenHandle();
    print();
  });
}

function noteOpenHandle() {
  log('note', { message: 'A test left something open, such as a timer, a server or a child process.' });
}

async function main() {
  process.env.NODE_ENV ??= 'test';
  process.argv.splice(1, Infinity, path.join(plan.runner, 'bin/jest.js'), ...plan.arguments);
  process.on('uncaughtExceptionMonitor', (error) => problem('An uncaught error ended Jest', error));
  // A test that calls process.exit gets here too, before the run is complete.
  process.on('exit', () => state.complete && log('finished', { bailed: state.bailed }));
  try {
    patchJest();
    const argv = await parseArguments();
    const { results, globalConfig } = await fromJest('@jest/core').runCLI(argv, argv.projects ?? [process.cwd()]);
    const { unchecked, filesRemoved } = results.snapshot;
    const failed = plan.mode === 'list' ? results.numRuntimeErrorTestSuites > 0 : !results.success;
    if (plan.mode !== 'list' && (unchecked || filesRemoved)) {
      const message = `Obsolete snapshots: ${unchecked}, and ${filesRemoved} whole files. \`jest -u\` removes them.`;
      log(failed ? 'problem' : 'note', { message });
    }
    if (failed) process.exitCode = globalConfig.testFailureExitCode;
    tracing?.finish();
    state.complete = true;
    if (globalConfig.forceExit || trials) process.exit();
  } catch (error) {
    problem('Jest failed outside the tests', error);
    state.complete = true;
    process.exit(1);
  }
  setTimeout(() => {
    noteOpenHandle();
    process.exit();
  }, GRACE_MS).unref();
}

main();
