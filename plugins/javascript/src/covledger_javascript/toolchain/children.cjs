// Logs the processes and threads that this one starts, and has child.cjs preloaded into them.
'use strict';
const children = require('node:child_process');
const { randomUUID } = require('node:crypto');
const { basename } = require('node:path');
const threads = require('node:worker_threads');
const { caller, intercept } = require('./calls.cjs');

// Taken now, since a test may replace any of them.
const { now } = Date;
const { parse, stringify } = JSON;
const { apply, construct } = Reflect;

const PRELOAD = `--require ${stringify(require.resolve('./child.cjs'))}`;
const RUNS_NO_CODE = /^(echo|false|hostname|kill|pgrep|ps|pwd|sleep|true|uname|which|whoami)( [\w ,./=-]*)?$/;
const QUOTED = /'[^']*'|"(?:[^"\\$`]|\\.)*"/g;

/** The one program of a shell command, unless the shell may read or run something itself. */
function onlyProgram(command) {
  if (/[|&;<>$`*?(\n]/.test(command.replace(QUOTED, '').replace('2>&1', ''))) return null;
  return basename(/^\s*(?:\w+=\S*\s+)*("[^"]*"|'[^']*'|\S*)/.exec(command)[1].replace(/["']/g, ''));
}

class Children {
  #watcher;

  constructor(watcher) {
    this.#watcher = watcher;
  }

  watch() {
    this.#watchChildren();
    this.#watchThreads();
  }

  /** Logs a child, and returns the variables that make it report back. A runner's own workers get none. */
  #announce(words, nodeOptions) {
    const unit = this.#watcher.owner(caller, 'spawn', '');
    if (unit === undefined) return undefined;
    const [file, ...rest] = words.map(String);
    const shell = rest[0] === '-c' && /sh$/.test(file);
    const [child, program] = [randomUUID(), shell ? onlyProgram(rest[1] ?? '') : basename(file)];
    const harmless = RUNS_NO_CODE.test(shell ? rest[1] : program);
    this.#watcher.write(unit, { spawned: child, harmless, at: now() / 1000 });
    // Node's permission model would refuse to load child.cjs.
    if (/--(experimental-)?permission/.test(`${words} ${nodeOptions}`)) return undefined;
    const COVLEDGER_CHILD = stringify({ settings: this.#watcher.settings, unit, child, program, nodeOptions });
    return { COVLEDGER_CHILD, NODE_OPTIONS: `${PRELOAD} ${nodeOptions ?? ''}` };
  }

  /** A program that could not be started ran nothing. */
  #excuse(added) {
    const { unit, child } = parse(added.COVLEDGER_CHILD);
    this.#watcher.write(unit, { arrived: child });
  }

  #watchChildren() {
    const { prototype } = children.ChildProcess;
    const self = this;
    prototype.spawn = new Proxy(prototype.spawn, {
      apply(spawn, child, [options]) {
        const pairs = options?.envPairs;
        const own = pairs?.find((pair) => pair.startsWith('NODE_OPTIONS='));
        const added = pairs && self.#announce([options.file, ...options.args.slice(1)], own?.slice(13));
        if (!added) return apply(spawn, child, [options]);
        const envPairs = [...pairs.filter((pair) => pair !== own), ...Object.entries(added).map((at) => at.join('='))];
        const result = apply(spawn, child, [{ ...options, envPairs }]);
        if (child.pid === undefined) self.#excuse(added);
        return result;
      },
    });
    for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
      intercept(children, name, (given, call) => {
        const listed = name !== 'execSync' && (Array.isArray(given[1]) || given[1] == null);
        const [before, options] = listed ? [[given[0], given[1] ?? []], given[2]] : [[given[0]], given[1]];
        if (typeof given[0] !== 'string' || typeof (options ?? {}) !== 'object') return call(given);
        const env = {};
        // Node passes on inherited properties too.
        for (const key in options?.env || process.env) env[key] = (options?.env || process.env)[key];
        const shell = name === 'execSync' || options?.shell;
        const added = this.#announce(shell ? ['sh', '-c', before.flat().join(' ')] : before.flat(), env.NODE_OPTIONS);
        const result = call(added ? [...before, { ...options, env: { ...env, ...added } }] : given);
        if (added && result?.error?.code === 'ENOENT') this.#excuse(added);
        return result;
      });
    }
  }

  #watchThreads() {
    threads.Worker = new Proxy(threads.Worker, {
      construct: (Worker, given, target) => {
        const [file, options] = given;
        const env = options?.env ?? process.env;
        const added = this.#announce([process.execPath], env.NODE_OPTIONS);
        if (!added || env === threads.SHARE_ENV) return construct(Worker, given, target);
        try {
          // A thread with variables of its own does not inherit Node's flags.
          const execArgv = options?.execArgv ?? process.execArgv;
          return construct(Worker, [file, { ...options, execArgv, env: { ...env, ...added } }], target);
        } catch (error) {
          if (error.code !== 'ERR_WORKER_INVALID_EXEC_ARGV') throw error;
          return construct(Worker, given, target);
        }
      },
    });
  }
}

module.exports = { Children };
