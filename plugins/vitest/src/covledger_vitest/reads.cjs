// In `trace` mode: what each test file loaded through Vite, and what belongs to the whole session.
'use strict';
const { existsSync, readFileSync } = require('node:fs');
const { isBuiltin } = require('node:module');
const path = require('node:path');
const { isBeyond, packages, plan, watching } = require(process.env.COVLEDGER_JS);

const VITESTS = packages(
  '@vitest|vitest|vite|vite-node|esbuild|rolldown|rollup|tinypool',
  'fdir|tinyglobby',
  '@babel|gensync|(ast-)?v8-to-istanbul|istanbul-lib-source-maps',
);
const SOURCE = /\.[cm]?[jt]sx?$/;
const STYLE = /\.(p?css|s[ac]ss|less|styl(us)?)$/;
const VARIABLE_IMPORT = /\bimport\s*\(\s*`(\.[^`$]*\/)[^`$/]*\$/g;
const GLOB = /import\.meta\.glob\b[^(]*\(\s*(\[[^]*?['"`]\s*,?\s*\]|(['"`]).*?\2)(\s*,\s*\{[^}]*\bbase\b)?/g;

const watcher = watching();
const fileOf = (id) => path.normalize(id.replace(/^mock:/, '').replace(/^\/@fs\//, '/').replace(/\?.*/, ''));

/** In a worker, before a test file loads. `top` is the root of Vitest's own coverage. */
function startUnit(id, top, { evaluatedModules, config }) {
  watcher.unit = id;
  const { recorder } = watcher;
  recorder.wanted = (file) => isBeyond(top, file);
  recorder.wrapper = /^'use strict';async \([^)]*\)=>\{\{/;
  // Vitest 5 keeps a module's map out of its text.
  recorder.mapOf = (file) => evaluatedModules?.getModuleSourceMapById(file)?.map;
  if (config.coverage.provider === 'v8') recorder.overhear();
  else recorder.start();
}

/** In a worker. Outside the vm pools, the test files of one worker share modules, and so what those have read. */
function finishUnit(id, { moduleCache, evaluatedModules, moduleExecutionInfo, config }) {
  if (config.coverage.provider !== 'v8') watcher.recorder.take();
  // vi.resetModules empties Vitest 3's cache, and a module that did not compile is only in the cache.
  const cached = (moduleCache ?? evaluatedModules.idToModuleMap).keys();
  const earlier = (watcher.executions ??= new WeakSet());
  const executed = [...(moduleExecutionInfo ?? [])].filter(([, run]) => !earlier.has(run) && earlier.add(run));
  // A setting may put test files in one worker in a way that `sharesWorkers` does not know.
  if ((watcher.first ??= id) !== id) watcher.write(null, { unisolated: true });
  watcher.scripts(id);
  if (watcher.first !== id && !config.pool.startsWith('vm')) watcher.read(id, watcher.everything());
  watcher.read(id, [...cached, ...executed.map(([name]) => name)].map(fileOf));
  watcher.complete(id);
}

/** The trees that a source's `import.meta.glob` and variable imports search. An alias or `base` could lead anywhere. */
function globbed(file, root) {
  let text;
  try {
    text = readFileSync(file, 'utf8');
  } catch {
    return [];
  }
  const imported = [...text.matchAll(VARIABLE_IMPORT)].map(([, at]) => `${path.resolve(path.dirname(file), at)}/**/`);
  const searched = [...text.matchAll(GLOB)].flatMap(([, patterns, , based]) =>
    [...patterns.matchAll(/(['"`])([^!].*?)\1\s*(?:,|\]|$)/g)].map(([, , pattern]) => {
      if (based || !/^\.{0,2}\//.test(pattern)) return `${plan.root}/**/`;
      const fixed = pattern.replace(/[*?[{(!@+].*/, '').replace(/[^/]*$/, '');
      return `${path.resolve(path.join(pattern.startsWith('/') ? root : path.dirname(file), fixed))}/**/`;
    }),
  );
  return [...imported, ...searched];
}

function readsByUnit() {
  const units = new Map();
  for (const line of readFileSync(plan.watch.log, 'utf8').split('\n')) {
    if (!line.endsWith(']}')) continue;
    const { unit, reads = [] } = JSON.parse(line);
    if (!units.has(unit)) units.set(unit, new Set());
    for (const file of reads) units.get(unit).add(file);
  }
  return units;
}

function reachable(roots) {
  const found = new Set(roots);
  for (const module of found) for (const next of module.importedModules) found.add(next);
  return found;
}

/**
 * An optional import that fails today would load a file that is added tomorrow. The main process looks for it, and is
 * not told for which test file.
 */
function noteAbsentImports(project) {
  const note = (url, importer) => {
    const starts = url.startsWith('.') && importer ? [path.dirname(importer)] : ['', project.config.root];
    const files = starts.map((start) => fileOf(path.join(start, url)));
    const absent = files.filter((file) => watcher.inside(file) && !existsSync(file));
    if (/^[./]/.test(url)) watcher.note(null, 'sought', absent);
    // An alias could lead anywhere.
    else if (!isBuiltin(url) && watcher.inside(fileOf(importer ?? ''))) watcher.write(null, { searches: true });
  };
  // Vitest 3, 4 and 5.
  const places = [[project.vitenode, 'resolveId'], [project, '_fetcher'], [project._transformService, 'fetch']];
  const [owner, name] = places.find(([holder, key]) => holder?.[key]) ?? [];
  if (!owner) return watcher.write(null, { searches: true });
  const find = owner[name].bind(owner);
  owner[name] = async (url, importer, ...rest) => {
    let found;
    try {
      return (found = await find(url, importer, ...rest));
    } finally {
      if (!found) note(url, importer);
    }
  };
}

/** The vm pools give each test file a context of its own, but one process's built-in modules and addons. */
function sharesWorkers({ isolate, pool, poolOptions, browser }) {
  const own = poolOptions?.[pool] ?? {};
  if (isolate === false || own.isolate === false || own.singleFork || own.singleThread) return true;
  return browser?.enabled ? browser.isolate === false : !['forks', 'threads'].includes(pool);
}

/** In the main process, from before the configuration loads. */
class Session {
  /** What Vite read that is not code. Each is a module, or else something like `.env` that any test may depend on. */
  #data = new Set();

  constructor() {
    watcher.owner = (caller, how, file) => {
      if (!VITESTS.test(caller())) return null;
      if (how === 'readFile' && !SOURCE.test(file)) this.#data.add(file);
      return undefined;
    };
  }

  configure(vitest, { threshold }) {
    const configs = [vitest, ...vitest.projects].map(({ config }) => config);
    // What the optimizer bundles is read in native code, and may be a package of the checkout.
    const optimizers = configs.flatMap(({ deps }) => Object.values(deps?.optimizer ?? {}));
    const opaque = optimizers.some((each) => each?.enabled && each.include?.length);
    watcher.write(null, { threshold, opaque, unisolated: configs.some(sharesWorkers) });
    vitest.projects.forEach(noteAbsentImports);
    const early = `--require=${require.resolve('./early.cjs')}`;
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = 0;
      // Vitest 3 keeps Node's flags by pool, in the root's configuration.
      const pools = config.poolOptions ? ['vmForks', 'vmThreads'].map((pool) => (config.poolOptions[pool] ??= {})) : [];
      for (const owner of config.pool.startsWith('vm') ? [config, ...pools] : pools) {
        if (!owner.execArgv?.includes(early)) owner.execArgv = [...(owner.execArgv ?? []), early];
      }
    }
  }

  /** `shape` comes second and unwatched, since it has Vite read and compile the sources that no test loaded. */
  async settle(vitest, shape) {
    const { owner } = watcher;
    watcher.owner = () => undefined;
    this.#attribute(vitest);
    await shape();
    watcher.owner = owner;
    watcher.complete(null);
  }

  #attribute(vitest) {
    const projects = [vitest, ...vitest.projects];
    const modules = [...new Set(projects.map(({ vite }) => vite))].flatMap((vite) => {
      const graphs = vite.environments ? Object.values(vite.environments) : [vite];
      const nodes = graphs.flatMap(({ moduleGraph }) => [...moduleGraph.idToModuleMap.values()]);
      const { root } = vite.config;
      return nodes.filter(({ file }) => file).map((node) => ({ node, file: fileOf(node.file), root }));
    });
    const units = readsByUnit();
    const claimed = new Set([...units].flatMap(([unit, files]) => (unit ? [...files] : [])));
    const tests = new Set(vitest.state.getFilepaths().map(fileOf));
    const ofTests = reachable(modules.filter(({ file }) => tests.has(file)).map(({ node }) => node));
    // What Vite compiled for no test file is a custom environment, a global set-up or the like.
    const compiled = modules.filter(({ node }) => node.transformResult ?? node.ssrTransformResult);
    const own = compiled.filter(({ file }) => watcher.inside(file));
    const others = own.filter(({ node, file }) => !claimed.has(file) && !ofTests.has(node));
    const known = new Set(compiled.map(({ file }) => file));
    const session = [
      ...[...reachable(others.map(({ node }) => node))].map(({ file }) => file),
      ...[...this.#data].filter((file) => !known.has(file) && !claimed.has(file)),
      ...projects.flatMap(({ vite: { config }, runner }) => [
        config.configFile,
        ...config.configFileDependencies.map((file) => path.resolve(file)),
        ...((runner?.moduleCache ?? runner?.evaluatedModules?.idToModuleMap)?.keys() ?? []),
      ]),
    ];
    units.set(null, new Set(session.filter(Boolean).map(fileOf)));
    watcher.read(null, units.get(null));
    for (const { node, file, root } of own) {
      // A style sheet's `@import` is copied into it, and never loaded.
      const inlined = STYLE.test(file) ? [...reachable([node])].filter((each) => each.file) : [];
      const more = [...globbed(file, root), ...inlined.map((each) => fileOf(each.file))];
      if (more.length) for (const [unit, files] of units) if (files.has(file)) watcher.read(unit, more);
    }
    watcher.scripts(null);
  }
}

module.exports = { Session, finishUnit, startUnit };
