// Records the variables that this process or thread looks up, and halts it at one that it must not go without.
// `covledger_runs_api.runtimes.Hook` describes the files.
'use strict';
const { appendFileSync, existsSync, readFileSync } = require('node:fs');

// They ask how to print and where they run.
const RUNNER =
  /^node:|\/covledger_\w+\/|\/node_modules\/(?:@?jest[^/]*|@?vite(?:st|-node)?|mocha|workerpool|npm|pnpm|yarn|corepack|std-env|ci-info|is-ci|debug|obug|chalk|supports-[^/]*|picocolors|tinyrainbow|tinypool)\//;
const FOR_THE_RUNNER = /^(?:NODE_ENV$|NODE_TLS_|JEST_|MOCHA_OPTIONS$|VITE|BABEL_)/;
const SECONDS_TO_BE_ENDED = 30;
// Asking who reads is slow, and some libraries read NODE_ENV in every call.
const MOST_STACKS = 50;

const folder = process.env.COVLEDGER_LOOKUPS;
const kill = process.kill.bind(process, process.pid, 'SIGKILL');
const recorded = new Set();
const stacks = new Map();
const targets = new WeakMap();
let vital;

function append(file, line) {
  try {
    appendFileSync(`${folder}/${file}`, `${line}\n`);
    return true;
  } catch {
    return false;
  }
}

function record(name, isSet, reader) {
  const line = `${reader} ${name}`;
  if (!recorded.has(line)) {
    recorded.add(line);
    append('seen', line);
  }
  if (isSet || reader === 'runner' || !vital.has(name)) return;
  if (append('stop', name)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SECONDS_TO_BE_ENDED * 1000);
  kill();
}

function callers(trap) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = 4;
    Error.captureStackTrace(holder, trap);
    return holder.stack.map((site) => site.getFileName()).filter((file) => file && file !== __filename);
  } catch {
    // While another stack is being formatted, V8 gives this one as text.
    return [];
  } finally {
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}

function readerOf(name, trap) {
  const [first, second] = callers(trap);
  const isOwn = (file) => file && !file.includes('/node_modules/') && !RUNNER.test(file);
  // Vitest's import.meta.env passes the question on.
  if (isOwn(first) || (/\/vite(?:st|-node)\//.test(first) && isOwn(second))) return 'project';
  // DEBUG turns on the logs of hundreds of libraries, many of which bundle their reader.
  return (RUNNER.test(first) && !FOR_THE_RUNNER.test(name)) || name === 'DEBUG' ? 'runner' : 'library';
}

function watched(env) {
  // A copy asks for every name in turn, and that is no look-up. The next one is last here.
  let copying = [];

  function asked(name, trap) {
    if (typeof name !== 'string' || name in Object.prototype) return;
    const count = stacks.get(name) ?? 0;
    if (count >= MOST_STACKS && !vital.has(name)) return;
    const reader = readerOf(name, trap);
    if (reader !== 'runner') stacks.set(name, count + 1);
    record(name, name in env, reader);
  }

  const proxy = new Proxy(env, {
    get: function get(_, name) {
      if (copying.at(-1) === name) copying.pop();
      else asked(name, get);
      return env[name];
    },
    has: function has(_, name) {
      if (copying.at(-1) !== name) asked(name, has);
      return name in env;
    },
    getOwnPropertyDescriptor: function describe(_, name) {
      if (!(name in env)) asked(name, describe);
      return Reflect.getOwnPropertyDescriptor(env, name);
    },
    ownKeys() {
      const names = Reflect.ownKeys(env);
      copying = names.filter((name) => typeof name === 'string').reverse();
      return names;
    },
    set: (_, name, value) => Reflect.set(env, name, value),
  });
  targets.set(proxy, env);
  return proxy;
}

function unwatched(value, depth = 0) {
  if (targets.has(value)) return { ...targets.get(value) };
  if (depth > 8 || !value || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map((each) => unwatched(each, depth + 1));
  if (Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, unwatched(each, depth + 1)]));
}

// V8 clones process.env, but no proxy of it.
function allowCloning(owner, method) {
  const clone = owner?.[method];
  if (!clone) return;
  owner[method] = function (...given) {
    try {
      return clone.apply(this, given);
    } catch (error) {
      if (!/could not be cloned/.test(error?.message)) throw error;
      return clone.call(this, unwatched(given[0]), ...given.slice(1));
    }
  };
}

function start() {
  let plan;
  try {
    plan = readFileSync(`${folder}/plan`, 'utf8').split('\0');
  } catch {
    // The run is over.
    return;
  }
  const [, names, ...hooks] = plan.map((field) => field.split(' ').filter(Boolean));
  const [, ...atStart] = hooks.find(([variable]) => variable === 'NODE_OPTIONS') ?? [];
  vital = new Set(names);
  for (const name of atStart) record(name, false, 'library');
  const shims = `${folder}/shims:`;
  if (existsSync(`${folder}/shims`) && !process.env.PATH?.includes(shims)) process.env.PATH = shims + process.env.PATH;
  process.env = watched(process.env);
  // Jest gives each test file a copy of `process`, on the same prototype, and then assigns it a copy of the variables.
  Object.defineProperty(Object.getPrototypeOf(process), 'env', {
    configurable: true,
    set(env) {
      const value = env && typeof env === 'object' && !targets.has(env) ? watched(env) : env;
      Object.defineProperty(this, 'env', { value, writable: true, enumerable: true, configurable: true });
    },
  });
  allowCloning(globalThis, 'structuredClone');
  allowCloning(globalThis.MessagePort?.prototype, 'postMessage');
}

if (folder) start();
