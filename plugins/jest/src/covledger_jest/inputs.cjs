// What the project's transformers use besides the file that they are given: other files, folders and variables.
// A plugin may read something once and use it for many files, so every input counts for every file. Their names are
// kept beside the cache, and their present state is a part of each cache key.
'use strict';
const children = require('node:child_process');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const path = require('node:path');
const threads = require('node:worker_threads');
const { compileFunction } = require('node:vm');
const shared = require(process.env.COVLEDGER_JS);

const { plan } = shared;
const { caller, divert, intercept, listen, unheard } = shared.calls();

const RECORD = path.join(plan.cache, 'transform-inputs.jsonl');
const OF_THE_RUN = /^(COVLEDGER_|JEST_WORKER_ID$|FORCE_COLOR$|NODE_OPTIONS$)/;
const ESBUILD = shared.packages('esbuild');
// It reads the sources in any stack trace that a transformer makes.
const STACKS = shared.packages('source-map-support');

const digest = (...parts) => createHash('sha1').update(JSON.stringify(parts)).digest('hex');
const isOwn = (file) => file.startsWith(plan.root + path.sep) && !/node_modules/.test(file.slice(plan.root.length));

// The run's watch on variables goes by who asks. It must see a library here, also when the cache answers for it.
const lookUp = compileFunction('return env[name]', ['env', 'name'], { filename: '/node_modules/transformer' });
/** `process.env` itself, while a transformer is given a proxy of it. */
let variables;
const STATES = {
  variable: (name) => lookUp(variables ?? process.env, name),
  probe: (file) => fs.statSync(file).isDirectory(),
  read: (file) => digest(fs.readFileSync(file, 'latin1')),
  '/': (folder) => digest(fs.readdirSync(folder).sort()),
  tree: (folder) => digest(fs.readdirSync(folder, { recursive: true }).sort()),
};

/** `undefined` for what is absent. */
function stateOf(kind, name) {
  try {
    return unheard(() => STATES[kind](name));
  } catch {
    return undefined;
  }
}

/** Key -> `[kind, name, whether it existed when it was first used]`. */
const inputs = new Map();
let salt;
let depth = 0;

/** Takes in what other processes and earlier runs have found. */
function refresh() {
  salt = undefined;
  const text = unheard(() => (fs.existsSync(RECORD) ? fs.readFileSync(RECORD, 'utf8') : ''));
  for (const line of text.split('\n').filter((each) => /(true|false)]$/.test(each))) {
    const [kind, name, existed] = JSON.parse(line);
    if (existed || !inputs.has(`${kind} ${name}`)) inputs.set(`${kind} ${name}`, [kind, name, existed]);
  }
  return [...inputs.values()].map(([kind, name]) => ({ kind, name, exists: () => stateOf(kind, name) !== undefined }));
}

function keep(name, text) {
  fs.mkdirSync(plan.cache, { recursive: true });
  fs.appendFileSync(name, text);
}

function add(kind, name) {
  if (inputs.has(`${kind} ${name}`)) return;
  const input = [kind, name, stateOf(kind, name) !== undefined];
  inputs.set(`${kind} ${name}`, input);
  keep(RECORD, `\n${JSON.stringify(input)}\n`);
  if (input[2]) salt = undefined;
}

/** Most inputs are settings that were looked for in vain. They change no key for as long as they stay absent. */
function currentSalt() {
  if (salt) return salt;
  const states = [...inputs.keys()].sort().flatMap((key) => {
    const [kind, name, existed] = inputs.get(key);
    const state = stateOf(kind, name);
    return existed || state !== undefined ? [[key, state]] : [];
  });
  return (salt = digest(plan.installed, process.version, states));
}

/** The cache is removed when the run ends. */
const discard = () => keep(path.join(plan.cache, 'discard'), '');

/** A module that Node had loaded before is not read again. */
function addRequired() {
  const files = new Set([...inputs.values()].filter(([kind]) => kind === 'read').map(([, name]) => name));
  for (const file of files) {
    for (const { filename } of require.cache[file]?.children ?? []) {
      if (filename && isOwn(filename)) files.add(filename);
    }
    add('read', file);
  }
}

/** For a transformer whose inputs cannot be known. */
function giveUp() {
  discard();
  if (plan.trace) shared.watching().write(null, { opaque: true });
}

// esbuild is only given the text.
const noteProgram = () => depth && !ESBUILD.test(caller(__dirname)) && giveUp();

function enter() {
  if (depth++) return;
  variables = process.env;
  const note = (name) => depth && typeof name === 'string' && !OF_THE_RUN.test(name) && add('variable', name);
  process.env = new Proxy(variables, {
    get: (own, name) => (note(name), lookUp(own, name)),
    has: (own, name) => (note(name), name in own),
    set: (own, name, value) => Reflect.set(own, name, value),
  });
}

function leave() {
  if (--depth) return;
  [process.env, variables] = [variables, undefined];
  addRequired();
}

/** Runs a transformer's `action`, and notes what it uses, unless `isKnown(call)` says that the key has that already. */
function recording(action, isKnown = () => false) {
  const listener = (call) => {
    const { kind, file, extent } = call;
    if (!['read', 'probe'].includes(kind) || !isOwn(file + path.sep) || isKnown(call)) return;
    if (inputs.has(`${kind} ${file}`) && !extent) return;
    if (STACKS.test(caller(__dirname))) return;
    if (extent) add(extent === '/' ? '/' : 'tree', file);
    else if (kind === 'read' || stateOf(kind, file) !== true) add(kind, file);
  };
  enter();
  let result;
  try {
    result = divert(listener, action);
  } finally {
    if (!result?.then) leave();
  }
  if (!result?.then) return result;
  const stop = listen(listener);
  return Promise.resolve(result).finally(() => (stop(), leave()));
}

/** The cache is in the home folder, where no variable's value may stay. */
function guardValues(code, source) {
  for (const [kind, name] of inputs.values()) {
    const value = kind === 'variable' && !/^(NODE|BABEL)_ENV$/.test(name) && process.env[name];
    if (!value || value.length < 4 || /^(true|false)$/.test(value) || source.includes(value)) continue;
    if (code.includes(value) || code.includes(JSON.stringify(value).slice(1, -1))) discard();
  }
}

const noting = (given, call) => (noteProgram(), call(given));
intercept(children.ChildProcess.prototype, 'spawn', noting);
for (const name of ['spawnSync', 'execSync', 'execFileSync']) intercept(children, name, noting);
threads.Worker = new Proxy(threads.Worker, { construct: (...given) => (noteProgram(), Reflect.construct(...given)) });
syncBuiltinESMExports();

module.exports = { add, currentSalt, digest, giveUp, guardValues, isOwn, recording, refresh };
