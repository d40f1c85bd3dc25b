// Runs the project's Vitest through its Node API, so that the configuration can be adjusted after Vitest has
// resolved it, in every project.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const shared = require(process.env.COVLEDGER_JS);
const { addUnloadedSources, configureCoverage } = require('./coverage.cjs');
const { Reporter, projectName, separatorOf } = require('./reporter.cjs');

const { Unit, log, plan, problem } = shared;
const session = plan.trace && new (require('./reads.cjs').Session)();
const trials = plan.mode === 'mutate' && shared.trials();
let tracer;
const began = Date.now();
const manifest = require(path.join(plan.runner, 'package.json'));
const major = parseInt(manifest.version, 10);

/** Whether the project itself turns coverage on, which the resolved configuration no longer says once we have. */
const own = { coverage: undefined };

function observe(config) {
  const test = (config.test ??= {});
  own.coverage ??= test.coverage?.enabled;
  // Vitest's own reporters have plain names.
  const isCustom = (each) => typeof each !== 'string' || /[./]/.test(each);
  test.reporters = ['dot', ...[test.reporters ?? []].flat().filter((each) => isCustom([each].flat()[0]))];
}

const observer = { name: 'covledger', config: { order: 'pre', handler: observe } };

function entry(name) {
  let target = manifest.exports[name];
  while (typeof target === 'object') target = target.import ?? target.default;
  return path.join(plan.runner, target);
}

function parseArguments(parseCLI) {
  const words = plan.arguments.filter((word, at) => at || !['run', 'watch', 'dev'].includes(word));
  const { filter, options } = parseCLI(['vitest', 'run', ...words]);
  const flags = plan.options.map(([flag, value]) => (value === null ? flag : `${flag}=${value}`));
  const given = parseCLI(['vitest', 'run', ...flags]).options;
  const dropped = ['reporter', 'outputFile', 'update', 'standalone', 'mergeReports', 'inspect', 'inspectBrk'];
  // These would run less than was asked for, and still pass.
  dropped.push('changed', 'related', 'lastFailed', 'sinceLastRun');
  for (const name of shared.selecting || plan.trace ? [...dropped, 'shard'] : dropped) delete options[name];
  // What Vitest's own command does between parsing and starting.
  if (options.exclude) options.cliExclude = [options.exclude].flat();
  delete options.exclude;
  if (filter.some((each) => each.includes(':'))) options.includeTaskLocation ??= true;
  if (typeof options.typecheck?.only === 'boolean') options.typecheck.enabled ??= true;

  // This cache goes by a module's own text, and misses what a plugin puts into it.
  if (major >= 5) options.fsModuleCache = false;
  else options.experimental = { ...options.experimental, fsModuleCache: false };

  const forced = { run: true, watch: false, ui: false, open: false, api: false };
  if (plan.mode === 'coverage' || plan.trace) forced.coverage = { ...options.coverage, enabled: true };
  if (given.sequence) given.sequence = { ...options.sequence, ...given.sequence };
  // Vitest 3 refuses a maximum below its default minimum.
  if (given.maxWorkers) given.minWorkers = 1;
  own.coverage = options.coverage?.enabled;
  return { filter: shared.selecting ? [] : filter, options: { ...options, ...given, ...forced } };
}

/** Puts worker.cjs on top of the project's test runner class. Only Vite can load that, as it may be TypeScript. */
function hookWorkers(project, at) {
  const { config } = project;
  const quote = (file) => JSON.stringify(file.split(path.sep).join('/'));
  const exported = /\bTestRunner\b/.test(fs.readFileSync(entry('.'), 'utf8'));
  const [name, home] = exported ? ['TestRunner', 'vitest'] : ['VitestTestRunner', 'vitest/runners'];
  const listener = String(project.vitest.config.onConsoleLog);
  const settings = {
    project: projectName(project),
    top: project.vitest.config.root,
    separator: separatorOf(project),
    strict: config.snapshotOptions.updateSnapshot === 'none',
    heard: /\bthrow\b/.test(listener) || shared.canFailRun(listener),
  };
  const worker = quote(require.resolve(trials ? './trials.cjs' : './worker.cjs'));
  const functions = exported
    ? "import { TestRunner } from 'vitest'; const getFn = TestRunner.getTestFn;"
    : "import { getFn } from 'vitest/suite';";
  const source = [
    config.runner ? `import Base from ${quote(config.runner)};` : `import { ${name} as Base } from '${home}';`,
    "import { createRequire } from 'node:module';",
    trials ? functions : 'const getFn = undefined;',
    `export default createRequire(${worker})(${worker}).extend(Base, globalThis, ${JSON.stringify(settings)}, getFn);`,
  ];
  config.runner = path.join(fs.realpathSync(plan.scratch), `runner-${at}.mjs`).split(path.sep).join('/');
  fs.writeFileSync(config.runner, source.join('\n'));
  project.vite.config.server.fs.allow.push(config.runner);
}

/** Vite bundles a configuration file into node_modules/.vite-temp, and removes the file but not the folder. */
function removeViteTemp(roots) {
  for (let folder of roots) {
    while (!fs.existsSync(`${folder}/node_modules`) && folder !== path.dirname(folder)) folder = path.dirname(folder);
    const temp = path.join(folder, 'node_modules/.vite-temp');
    try {
      if (fs.statSync(temp).birthtimeMs >= began - 1000) fs.rmdirSync(temp);
    } catch {
      // It is absent, or in use by another run.
    }
  }
}

const unitOf = ({ moduleId, project }) => new Unit(moduleId, projectName(project));
const isFunction = (value) => typeof value === 'function';

function adjust(vitest) {
  const hadThresholds = configureCoverage(vitest);
  const onInit = () => {
    addUnloadedSources(vitest, hadThresholds);
    if (plan.trace) tracer = new (require('./tracing.cjs').Tracer)(vitest);
  };
  const judges = (each) => shared.canFailRun([each.constructor, ...Object.values(each).filter(isFunction)].join('\n'));
  vitest.reporters = [new Reporter(vitest, onInit), ...vitest.reporters.slice(1).filter(judges)];
  // From Vitest 5 on, the results are kept in Vite's `cacheDir`.
  vitest.cache.results?.setConfig(vitest.config.root, { dir: plan.cache });
  vitest.projects.forEach((project, at) => project.config.browser?.enabled || hookWorkers(project, at));
  for (const { config } of [vitest, ...vitest.projects]) {
    config.snapshotOptions.updateSnapshot = 'none';
    if (shared.runsToEnd) config.bail = 0;
    // A worker that stayed would keep what a mutant has done to a module.
    if (trials) config.isolate = true;
    // Reading the tests' text in place of loading them would leave files out before worker.cjs has seen them.
    if (config.experimental) Object.assign(config.experimental, { fsModuleCache: false, preParse: false });
  }
  session?.configure(vitest, { threshold: Boolean(own.coverage) && hadThresholds });

  const { specifications, logger } = vitest;
  const search = specifications.getRelevantTestSpecifications.bind(specifications);
  specifications.getRelevantTestSpecifications = async (filter) =>
    shared.select(await search(filter), unitOf, vitest.projects.map(projectName));

  // Vitest tells of these two only in print.
  const print = logger.error.bind(logger);
  logger.error = (text, ...rest) => {
    if (/^ERROR: (Coverage|Uncovered)/.test(text)) log('problem', { message: text.slice('ERROR: '.length) });
    if (text === 'error during close') problem('The global teardown failed', rest[0]);
    print(text, ...rest);
  };
}

async function serveTrials(vitest) {
  await (vitest.standalone ?? vitest.init).call(vitest);
  const all = await vitest.specifications.getRelevantTestSpecifications([]);
  const inWorkers = all.filter(({ project, pool }) => pool !== 'typescript' && !project.config.browser?.enabled);
  await trials.serveFiles(inWorkers, unitOf, (each) => vitest.runTestSpecifications([each]));
}

async function runTests(vitest, filter) {
  if (trials) return serveTrials(vitest);
  try {
    if (plan.mode !== 'list') return await vitest.start(filter);
    const { testModules, unhandledErrors } = await vitest.collect(filter, { staticParse: false });
    vitest.reporters[0].onTestRunEnd(testModules, unhandledErrors);
  } catch (error) {
    if (error?.code !== 'VITEST_FILES_NOT_FOUND') throw error;
    process.exitCode = 0;
  }
}

async function close(vitest) {
  const late = new Promise((resolve) => setTimeout(resolve, vitest.config.teardownTimeout, true));
  if (await Promise.race([vitest.close(), late])) {
    log('note', { message: 'Vitest did not close within its teardownTimeout, as something was left open.' });
  }
}

async function main() {
  Object.assign(process.env, { TEST: 'true', VITEST: 'true', NODE_ENV: process.env.NODE_ENV ?? 'test' });
  process.argv.splice(1, Infinity, path.join(plan.runner, 'vitest.mjs'), ...plan.arguments);
  process.on('uncaughtExceptionMonitor', (error) => problem('An uncaught error ended Vitest', error));
  process.on('exit', () => removeViteTemp([process.cwd()]));
  if (trials) trials.announce();
  let vitest;
  const fail = (error) => {
    problem('Vitest failed outside the tests', error);
    process.exitCode = 1;
  };
  try {
    const { createVitest, parseCLI } = await import(pathToFileURL(entry('./node')));
    const { filter, options } = parseArguments(parseCLI);
    // Vite's caches go by the lock file, and miss an edit of a linked package.
    vitest = await createVitest('test', options, { cacheDir: path.join(plan.scratch, 'vite'), plugins: [observer] });
    removeViteTemp([vitest, ...vitest.projects].map(({ config }) => config.root));
    adjust(vitest);
    await runTests(vitest, filter);
    await session?.settle(vitest, () => tracer.finish());
  } catch (error) {
    fail(error);
  }
  if (vitest) await close(vitest).catch(fail);
  log('finished', { bailed: Boolean(vitest?.isCancelling) });
  process.exit();
}

main();
