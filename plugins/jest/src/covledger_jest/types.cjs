// What ts-jest's result for a file depends on when it checks types: all that the file imports, however indirectly, and
// every file that declares something global. ts-jest's own cache key has only a part of the first.
'use strict';
const { readFileSync } = require('node:fs');
const path = require('node:path');
const shared = require(process.env.COVLEDGER_JS);
const { digest, giveUp, isOwn } = require('./inputs.cjs');

const { unheard } = shared.calls();

class Types {
  #files = new Map();

  constructor({ compilerModule: ts, parsedTsConfig: { options } }, program, config) {
    Object.assign(this, { ts, options });
    this.cache = ts.createModuleResolutionCache(config.cwd, (name) => name, options);
    const sources = program.getSourceFiles();
    const declaring = sources.filter(({ fileName }) => isOwn(path.normalize(fileName))).filter((source) => {
      if (source.fileName.endsWith('.json')) return false;
      const isModule = source.externalModuleIndicator || source.commonJsModuleIndicator;
      return !isModule || source.moduleAugmentations?.length || source.statements.some(ts.isNamespaceExportDeclaration);
    });
    this.global = this.closure(declaring.map(({ fileName }) => path.normalize(fileName)));
    // They join the program before any test file, even if tsconfig.json leaves them out.
    for (const file of [...config.setupFiles, ...config.setupFilesAfterEnv].filter(isOwn)) this.global.add(file);
    // An installed package declares its globals as soon as any source imports it.
    const installed = sources.map(({ fileName }) => fileName).filter((file) => !isOwn(path.normalize(file)));
    this.common = digest(this.#digestOf(this.global), installed.sort());
  }

  /** The files, with all that they import or refer to. */
  closure(files) {
    const found = new Set(files);
    for (const file of found) for (const next of this.#read(file).imports) found.add(next);
    return found;
  }

  keyOf(file) {
    return digest(this.common, this.#digestOf(this.closure([file])));
  }

  #digestOf(files) {
    return digest([...files].sort().map((file) => [file, this.#read(file).digest]));
  }

  #read(file) {
    if (!this.#files.has(file)) this.#files.set(file, isOwn(file) ? unheard(() => this.#scan(file)) : { imports: [] });
    return this.#files.get(file);
  }

  #scan(file) {
    const { ts, options } = this;
    let text;
    try {
      text = readFileSync(file, 'utf8');
    } catch {
      return { imports: [] };
    }
    const { importedFiles, referencedFiles, typeReferenceDirectives } = ts.preProcessFile(text, true, true);
    const mode = ts.getImpliedNodeFormatForFile?.(file, this.cache.getPackageJsonInfoCache?.(), ts.sys, options);
    // Some versions of ts-jest resolve as Node 10 did, whatever tsconfig.json says.
    const older = { ...options, moduleResolution: ts.ModuleResolutionKind.NodeJs };
    const resolve = (name) =>
      ts.resolveModuleName(name, file, options, ts.sys, this.cache, undefined, mode).resolvedModule ??
      ts.resolveModuleName(name, file, older, ts.sys).resolvedModule;
    const refer = (name) =>
      ts.resolveTypeReferenceDirective(name, file, options, ts.sys).resolvedTypeReferenceDirective;
    const imports = [
      ...importedFiles.map(({ fileName }) => resolve(fileName)?.resolvedFileName),
      ...referencedFiles.map(({ fileName }) => ts.resolveTripleslashReference(fileName, file)),
      ...typeReferenceDirectives.map(({ fileName }) => refer(fileName)?.resolvedFileName),
    ];
    return { digest: digest(text), imports: imports.filter(Boolean).map((each) => path.normalize(each)) };
  }
}

const programs = new Map();
/** File -> the `Types` that it was checked in. */
const checked = new Map();

/** The part of a file's cache key that its types give. ts-jest's own `getCacheKey` must have been called. */
function typesKey(transformer, file, options) {
  const configs = transformer._configsFor(options);
  if (configs.isolatedModules) return '';
  if (!programs.has(configs)) {
    const { program } = transformer._compiler._compilerInstance ?? transformer._compiler;
    if (!program) return giveUp();
    programs.set(configs, new Types(configs, program, options.config));
    if (shared.plan.trace) {
      shared.watching().read(null, programs.get(configs).global);
      // Any file can come to declare something global, and so fail test files that never load it.
      shared.watching().write(null, { unisolated: true });
    }
  }
  checked.set(file, programs.get(configs));
  return programs.get(configs).keyOf(file);
}

/** All that the type checks of these files read. */
function typeInputs(files) {
  const inputs = (types) => [...types.closure(files.filter((file) => checked.get(file) === types))];
  return [...programs.values()].flatMap(inputs);
}

const isTsJest = (transformer) => typeof transformer?._configsFor === 'function';

module.exports = { isTsJest, typeInputs, typesKey };
