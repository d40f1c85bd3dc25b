// In Vitest's main process, in `trace` mode: converts each test file's coverage apart, in place of the merged report.
'use strict';
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const shared = require(process.env.COVLEDGER_JS);

const { Shapes, fileOf, signatureOf, withUncalledBlocks } = shared.shapes();

function scriptsOf(coverage) {
  if (Array.isArray(coverage.result)) {
    return coverage.result.map((each) => [fileOf(each.url), JSON.stringify(each), { result: [withUncalledBlocks(each)] }]);
  }
  return Object.entries(coverage).map(([path, file]) => [path, signatureOf(file), { [path]: file }]);
}

class Tracer {
  #queue = Promise.resolve();

  constructor(vitest) {
    const provider = vitest.coverageProvider;
    if (!provider?.readCoverageFiles) {
      shared.log('note', { message: 'A custom coverage provider cannot say what each test file ran.' });
      return;
    }
    const blocks = Boolean(provider.v8ToIstanbul) && !provider.options.experimentalAstAwareRemapping;
    Object.assign(this, { vitest, provider, shapes: new Shapes({ blocks }), generate: provider.generateCoverage });
    // Otherwise every conversion would search for the unloaded sources.
    provider.options.cleanOnRerun = true;
    // Vitest removes the workers' files once it has the report.
    provider.generateCoverage = () => this.#queue.then(() => provider.createCoverageMap());
    provider.onAfterSuiteRun = (run) => {
      this.#queue = this.#queue.then(() => this.#trace(run)).catch((error) => (this.error ??= error));
    };
  }

  /** The provider's own conversion, of only what `feed` gives it. */
  #convert(feed, allTestsRun) {
    return this.generate.call(Object.assign(this.provider, { readCoverageFiles: feed }), { allTestsRun });
  }

  async #trace({ coverage: given, environment, transformMode, projectName, testFiles }) {
    if (!given) return;
    // From Vitest 5 on, a worker leaves it in a file.
    const coverage = typeof given === 'string' ? JSON.parse(shared.readUnwatched(given)) : given;
    const [project, mode] = [this.vitest.getProjectByName(projectName ?? ''), environment ?? transformMode];
    const scripts = scriptsOf(coverage).map(([path, signature, part]) => {
      const feed = ({ onFileRead, onFinished }) => (onFileRead(part), onFinished(project, mode));
      return [path, `${projectName} ${mode} ${signature}`, () => this.#convert(feed, false)];
    });
    const top = this.vitest.config.root;
    for (const name of testFiles) await this.shapes.trace(resolve(project.config.root, name), top, scripts);
  }

  /** Waits for the conversions, and adds the sources that no test loaded. */
  async finish() {
    const { provider, shapes } = this;
    if (!provider) return;
    await this.#queue;
    if (this.error) throw this.error;
    const known = [...shapes.known];
    if (provider.getUntestedFilesByRoot) {
      const search = provider.getUntestedFiles.bind(provider);
      provider.getUntestedFiles = async () => (await search([])).filter((file) => !shapes.known.has(resolve(file)));
    } else if (provider.getUntestedFiles) {
      const convert = provider.getUntestedFiles.bind(provider);
      provider.getUntestedFiles = () => convert(known.map((file) => pathToFileURL(file).pathname));
    } else {
      const convert = provider.getCoverageMapForUncoveredFiles.bind(provider);
      provider.getCoverageMapForUncoveredFiles = () => convert(known);
    }
    shapes.add(await this.#convert(async () => {}, true));
  }
}

module.exports = { Tracer };
