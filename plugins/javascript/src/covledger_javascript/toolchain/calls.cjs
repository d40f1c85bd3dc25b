// Tells listeners what this thread does through node:fs, and who asked for it.
'use strict';
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { dirname, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');

// Taken now, since a test may replace any of them.
const { existsSync, lstatSync } = fs;
const { O_APPEND, O_CREAT, O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;
const { apply } = Reflect;
const cwd = process.cwd.bind(process);

const PASSES_ON = /^node:|[\\/]node_modules[\\/](graceful-fs|tinyexec)[\\/]/;
const listeners = new Set();
let only;
let busy = false;

/** Thrown by a listener, it prevents the call. */
class Refusal extends Error {}

/** Who called, past Node, this folder and that of a `driver`. It is `loader` when Node itself is loading a module. */
function caller(driver) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 32 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  // The first two are this function and the one that asks.
  for (const site of Array.isArray(sites) ? sites.slice(2) : []) {
    const file = site.getFileName();
    if (file?.startsWith('node:internal/modules/')) return 'loader';
    if (file && ![__dirname, driver].includes(dirname(file)) && !PASSES_ON.test(file)) return file;
  }
  return '';
}

/** A proxy keeps the function's name, length and properties, which promisify and automocks go by. */
function intercept(owner, name, around) {
  if (typeof owner?.[name] !== 'function') return;
  const trap = (own, self, given) => around(given, (all) => apply(own, self, all), self);
  owner[name] = new Proxy(owner[name], { apply: trap });
}

const pathOf = (target) => resolve(cwd(), target.href ? fileURLToPath(target.href) : String(target));
const isFolder = (target) => lstatSync(pathOf(target), { throwIfNoEntry: false })?.isDirectory();
const holding = (target) => (isFolder(target) ? '/' : '');

// Each gives the effects of a call as `[kind, target, extent]`. A kind is `probe` (only whether it exists), `read`,
// `write`, or `make` for a write that leaves nothing of what was there. The extent is `/` for a folder, `/**/` for the
// listings of a tree, `/**` for its files too, and `*` for any ending.
const probe = (target) => [['probe', target]];
const read = (target) => [['read', target]];
const alter = (target) => [['write', target]];
const list = (target, options) => [['read', target, options?.recursive ? '/**/' : '/']];
const remove = (target) => [['probe', target], ['make', target, holding(target)]];

function open(target, flags) {
  if (typeof flags === 'number') {
    if (flags & O_TRUNC) return [['make', target]];
    return flags & (O_APPEND | O_CREAT | O_RDWR | O_WRONLY) ? [...read(target), ...alter(target)] : read(target);
  }
  if (typeof flags !== 'string' || !/[wa+]/.test(flags)) return read(target);
  if (/x/.test(flags)) return [['probe', target], ['make', target]];
  if (/w/.test(flags)) return [['make', target]];
  return /\+/.test(flags) ? [...read(target), ...alter(target)] : alter(target);
}

function mkdir(target, options) {
  let top = pathOf(target);
  const looked = options?.recursive ? [] : probe(top);
  if (existsSync(top)) return looked;
  while (!existsSync(dirname(top))) top = dirname(top);
  return [...looked, ['make', top, '/']];
}

const EFFECTS = {
  access: probe,
  appendFile: alter,
  chmod: alter,
  chown: alter,
  copyFile: (from, to) => [...read(from), ['make', to]],
  cp: (from, to) => [['read', from, '/**'], [existsSync(to) ? 'write' : 'make', to, holding(from)]],
  createReadStream: read,
  createWriteStream: (target, options) => open(target, options?.flags ?? 'w'),
  exists: probe,
  glob: (_, options) => [['read', options?.cwd ?? '.', '/**/']],
  lchmod: alter,
  link: (from, to) => [...read(from), ...alter(from), ['make', to]],
  lstat: probe,
  lutimes: alter,
  mkdir,
  mkdtemp: (prefix) => [['make', `${prefix.href ? fileURLToPath(prefix.href) : prefix}*`]],
  open,
  openAsBlob: read,
  opendir: list,
  readFile: read,
  readdir: list,
  readlink: probe,
  realpath: probe,
  rename: (from, to) => [['read', from, '/**'], ['make', from, holding(from)], ['make', to, holding(from)]],
  rm: remove,
  rmdir: remove,
  stat: probe,
  symlink: (from, to) => [['read', resolve(dirname(pathOf(to)), String(from)), '/**'], ['make', to]],
  truncate: alter,
  unlink: remove,
  utimes: alter,
  writeFile: (target, _, options) => open(target, options?.flag ?? 'w'),
};

function tell(how, given) {
  if (busy || typeof given[0] === 'number' || given[0]?.fd !== undefined) return;
  busy = true;
  try {
    for (const [kind, target, extent = ''] of EFFECTS[how](...given)) {
      const call = { kind, how, file: pathOf(target), extent };
      for (const listener of only && (kind === 'read' || kind === 'probe') ? [only] : listeners) listener(call);
    }
  } catch (error) {
    // Otherwise it is no path, and Node will say so.
    if (error instanceof Refusal) throw error;
  } finally {
    busy = false;
  }
}

/** Until what it returns is called. */
function listen(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Runs `action`, whose reads only `listener` hears of. */
function divert(listener, action) {
  const before = only;
  only = listener;
  try {
    return action();
  } finally {
    only = before;
  }
}

const unheard = (action) => divert(() => {}, action);

// graceful-fs takes copies of the functions as it loads, and the runner may have loaded it already.
const copies = Object.values(require.cache).filter(({ id }) => /graceful-fs[\\/]graceful-fs\.js$/.test(id));
for (const how of Object.keys(EFFECTS)) {
  const note = (given, call) => (tell(how, given), call(given));
  intercept(fs.promises, how, note);
  for (const owner of new Set([fs, ...copies.map(({ exports }) => exports)])) {
    for (const name of [how, `${how}Sync`]) intercept(owner, name, note);
  }
}
intercept(process, 'loadEnvFile', (given, call) => (tell('readFile', [given[0] ?? '.env']), call(given)));
syncBuiltinESMExports();

module.exports = { Refusal, caller, divert, intercept, listen, unheard };
