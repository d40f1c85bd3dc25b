// Stands in front of each of the project's transformers, and adds to its cache key what that leaves out. A result from
// the cache is then the one that `jest --no-cache` would give.
'use strict';
const { pathToFileURL } = require('node:url');
const shared = require(process.env.COVLEDGER_JS);
const { add, currentSalt, digest, guardValues, isOwn, recording, refresh } = require('./inputs.cjs');
const { isTsJest, typesKey } = require('./types.cjs');

const { caller, unheard } = shared.calls();
const TYPESCRIPT = shared.packages('ts-jest', 'typescript');
const SOURCE = /\.[cm]?[jt]sx?$/;

const then = (value, next) => (value?.then ? value.then(next) : next(value));

function load(file) {
  try {
    const found = require(file);
    return found?.__esModule || found?.[Symbol.toStringTag] === 'Module' ? found.default : found;
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC_MODULE)$/.test(error.code)) throw error;
    return import(pathToFileURL(file)).then((found) => found.default);
  }
}

function wrap(own, transformerConfig) {
  // Jest says what is wrong with it.
  if (!own?.process && !own?.processAsync) return own;
  const typed = isTsJest(own);

  function call(name, text, file, options) {
    // TypeScript lists and reads every source. types.cjs knows which of them matter.
    const isKnown = ({ file: used, how }) =>
      used === file || (typed && (how !== 'readFile' || SOURCE.test(used)) && TYPESCRIPT.test(caller(__dirname)));
    return recording(() => own[name](text, file, { ...options, transformerConfig }), isKnown);
  }

  const key = (name) => (text, file, options) => {
    const given = own[name] ? call(name, text, file, options) : [options.configString, options.instrument];
    return then(given, (found) => {
      const types = typed ? unheard(() => typesKey(own, file, { ...options, transformerConfig })) : '';
      return digest(found, text, file, options.instrument, transformerConfig, types, currentSalt());
    });
  };
  const transform = (name) => (text, file, options) =>
    then(call(name, text, file, options), (result) => (guardValues(String(result?.code), file + text), result));

  return {
    canInstrument: own.canInstrument,
    getCacheKey: key('getCacheKey'),
    ...(own.getCacheKeyAsync && { getCacheKeyAsync: key('getCacheKeyAsync') }),
    ...(own.process && { process: transform('process') }),
    ...(own.processAsync && { processAsync: transform('processAsync') }),
  };
}

exports.createTransformer = ({ file, config: given }) => {
  // The switches of mutants make types wider than the code expects.
  const config = shared.plan.mode === 'mutate' && /ts-jest/.test(file) ? { ...given, diagnostics: false } : given;
  refresh();
  if (isOwn(file)) add('read', file);
  const create = (found) => (found?.createTransformer ? found.createTransformer(config) : found);
  return then(recording(() => then(load(file), create)), (own) => wrap(own, config));
};
