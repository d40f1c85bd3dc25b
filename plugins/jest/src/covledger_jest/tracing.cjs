// In Jest's main process, in `trace` mode: converts each test file's coverage apart, in place of the merged report.
'use strict';
const shared = require(process.env.COVLEDGER_JS);
const { refresh } = require('./inputs.cjs');
const { sharesState } = require('./isolation.cjs');
const { state } = require('./runtime.cjs');

const { Shapes, fileOf, signatureOf, withUncalledBlocks } = shared.shapes();
const watcher = shared.watching();

/** The contexts of the projects that have tests. Jest itself knows only those whose tests ran. */
const contexts = new Set();

function scriptsOf({ coverage = {}, v8Coverage }) {
  if (v8Coverage) {
    const part = (each) => ({ v8Coverage: [{ ...each, result: withUncalledBlocks(each.result) }] });
    return v8Coverage.map((each) => [fileOf(each.result.url), JSON.stringify(each.result), part(each)]);
  }
  return Object.entries(coverage).map(([path, file]) => [path, signatureOf(file), { coverage: { [path]: file } }]);
}

function traceCoverage(CoverageReporter) {
  const { prototype } = CoverageReporter;
  const { onTestResult } = prototype;
  let shapes;

  prototype.onRunStart = function () {
    shapes = new Shapes({ blocks: this._globalConfig.coverageProvider === 'v8' });
    watcher.scripts(null);
  };

  prototype.onTestResult = function (test, result) {
    const convert = async (part) => {
      const alone = new CoverageReporter(this._globalConfig, this._context);
      onTestResult.call(alone, test, part);
      return (await alone._getCoverageResult()).map;
    };
    const scripts = scriptsOf(result).map(([path, signature, part]) => [path, signature, () => convert(part)]);
    return shapes.trace(test.path, test.context.config.rootDir, scripts);
  };

  prototype.onRunComplete = async function () {
    watcher.unit = null;
    state.paused++;
    const unknown = [...contexts].map(({ config, hasteFS }) => {
      const matchFilesWithGlob = (...given) =>
        [...hasteFS.matchFilesWithGlob(...given)].filter((file) => !shapes.known.has(file));
      return { config, hasteFS: { matchFilesWithGlob } };
    });
    await this._addUntestedFiles(unknown);
    shapes.add((await this._getCoverageResult()).map);
    state.paused--;
  };
}

function noteConfiguration({ globalConfig, configs }) {
  const threshold = globalConfig.collectCoverage && Object.keys(globalConfig.coverageThreshold ?? {}).length > 0;
  watcher.write(null, { threshold: Boolean(threshold), unisolated: sharesState(globalConfig, configs) });
}

/** With those of earlier runs, since a result from the cache reads nothing. */
function transformInputs() {
  const suffixes = { read: '', probe: '', '/': '/', tree: '/**/' };
  // A module that a plugin only resolved is read by the test files that load it.
  const matters = ({ kind, exists }) => kind in suffixes && !(kind === 'probe' && exists());
  return refresh().filter(matters).map(({ kind, name }) => name + suffixes[kind]);
}

function finish() {
  watcher.read(null, [...Object.keys(require.cache), ...transformInputs()]);
  watcher.complete(null);
}

module.exports = { contexts, finish, noteConfiguration, traceCoverage };
