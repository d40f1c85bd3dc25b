// Notes what this thread reads, writes, starts and connects to, in the log that _tracing.py reads.
// Children load it too, through child.cjs, so it must not depend on the plan.
'use strict';
const { openSync, realpathSync, writeSync } = require('node:fs');
const Module = require('node:module');
const net = require('node:net');
const { basename, dirname, join, resolve, sep } = require('node:path');
const { fileURLToPath } = require('node:url');
const threads = require('node:worker_threads');

// Taken now, since a test may replace any of them.
const { now } = Date;
const { stringify } = JSON;

const KEY = Symbol.for('covledger.watcher');
const INSTALLED = /[\\/]node_modules([\\/]|$)/;
// They keep caches in the temporary and home folders, and look for their settings there.
const TOOLS = '@jest|jest-[\\w-]+|@vitest|vitest|vite|vite-node|source-map-support|tsx|esbuild|ts-node|typescript|@babel|jiti';
const RUNNERS = new RegExp(`^loader$|[\\\\/]node_modules[\\\\/](${TOOLS})[\\\\/]`);
// Node's own modules that open files without node:fs.
const NATIVE = /^NativeModule (sqlite|wasi)$/;

const isUnder = (folder, file) => (file + sep).startsWith(folder + sep);

class Watcher {
  /** The unit that is running. `null` is the session. */
  unit = null;
  /** (caller, how, file) -> whose a read is, or `undefined` for nobody's. `how` is a reader's name, or `spawn`. */
  owner = () => this.unit;
  #calls = require('./calls.cjs');
  #seen = new Map();
  #folders = new Map();
  #unwritten = '';
  #descriptor;
  #lastScript = 0;
  #recorder;

  /**
   * `also` holds the folders in node_modules that count as the checkout's. `common` holds those outside it in which
   * test files could leave something for one another, and `ours` the run's own among them. `scripts` is the
   * recorder's folder, and `measures` says that it is the runner's only coverage.
   */
  constructor(settings, unit) {
    Object.assign(this, { unit, settings });
    this.#descriptor = openSync(settings.log, 'a');
    this.#calls.listen((call) => this.#noteCall(call));
    new (require('./children.cjs').Children)(this).watch();
    this.#watchSockets();
    this.#watchRequires();
    this.#calls.intercept(process, 'dlopen', (given, call) => (this.read(this.unit, [given[1]]), call(given)));
    Module.syncBuiltinESMExports();
    const files = process.execArgv.join('\0').matchAll(/--(?:env-file(?:-if-exists)?|[\w-]*config-file)[=\0]([^\0]+)/g);
    this.read(unit, [...files].map(([, file]) => resolve(file)));
  }

  get recorder() {
    return (this.#recorder ??= this.#calls.unheard(() => new (require('./recording.cjs').Recorder)(this)));
  }

  /** At once, so that a child which is killed has left its record. */
  write(unit, fields) {
    this.#unwritten += `\n${stringify({ unit, ...fields })}\n`;
    try {
      writeSync(this.#descriptor, this.#unwritten);
      this.#unwritten = '';
    } catch {
      // mock-fs replaces Node's own binding for a while. The next entry takes this one along.
    }
  }

  inside(file) {
    const { root, also } = this.settings;
    if (!isUnder(root, file)) return false;
    return !INSTALLED.test(file.slice(root.length)) || also.some((folder) => isUnder(folder, file));
  }

  /** Logs those of `values` that are new for the unit. */
  note(unit, key, values) {
    const name = `${key} ${unit}`;
    if (!this.#seen.has(name)) this.#seen.set(name, new Set());
    const seen = this.#seen.get(name);
    const fresh = values.filter((value) => !seen.has(value) && seen.add(value));
    if (fresh.length) this.write(unit, { [key]: fresh });
  }

  read(unit, files) {
    const all = [...files];
    // The session's addons are the runner's own resolvers and compilers.
    if (unit && all.some((file) => file.endsWith('.node'))) this.#noteNative(unit);
    this.note(unit, 'reads', all.filter((file) => this.inside(file)));
  }

  /** All that this process has read in the checkout, for any unit. */
  everything() {
    const read = [...this.#seen].filter(([name]) => /^(reads|opened) /.test(name));
    return read.flatMap(([, files]) => [...files]).filter((file) => this.inside(file));
  }

  /** Says that the unit's record is whole. */
  complete(unit) {
    this.checkNative(unit);
    this.write(unit, { complete: true, at: now() / 1000 });
  }

  checkNative(unit) {
    if (process.moduleLoadList.some((name) => NATIVE.test(name))) this.#noteNative(unit);
  }

  /** Notes V8's scripts since the last call, as Node may load an ES module without node:fs. `keep` goes on noting. */
  scripts(unit, keep = false) {
    const since = this.#lastScript;
    const session = new (require('node:inspector').Session)();
    session.connect();
    session.on('Debugger.scriptParsed', ({ params: { url, scriptId } }) => {
      this.#lastScript = Math.max(this.#lastScript, scriptId);
      // Vite puts queries such as `?raw` in a script's name.
      if (scriptId <= since || !url.startsWith('file:///')) return;
      const file = fileURLToPath(url.replace(/%3F.*/, ''));
      this.read(unit, [file]);
      // Only a child keeps noting, and no coverage comes from there.
      if (keep && this.inside(file)) this.write(unit, { unmeasured: [file] });
    });
    session.post('Debugger.enable');
    session.post('Debugger.setSkipAllPauses', { skip: true });
    if (!keep) session.disconnect();
  }

  #noteNative(unit) {
    this.write(unit, { native: true });
  }

  /** Follows a linked folder, such as a workspace's package in node_modules. */
  #real(file, isFolder) {
    if (this.inside(file)) return file;
    const folder = isFolder ? file : dirname(file);
    if (!this.#folders.has(folder)) {
      try {
        this.#folders.set(folder, realpathSync.native(folder));
      } catch {
        return folder === dirname(folder) ? file : join(this.#real(dirname(file), true), basename(file));
      }
    }
    return isFolder ? this.#folders.get(folder) : join(this.#folders.get(folder), basename(file));
  }

  #isCommon(file) {
    const { root, common, ours } = this.settings;
    if (isUnder(file, root) || common.includes(file) || ours.some((folder) => isUnder(folder, file))) return false;
    // Of node_modules, only folders such as `.cache` are written to.
    if (INSTALLED.test(file)) return isUnder(root, file) && /node_modules[\\/]\.(?!pnpm|bin|bun|store)/.test(file);
    return common.some((folder) => isUnder(folder, file));
  }

  #noteCall({ kind, how, file: named, extent }) {
    const { caller } = this.#calls;
    const file = this.#real(named, extent !== '');
    const inside = this.inside(file);
    if (!inside && !(this.unit && this.#isCommon(file))) return;
    if (kind === 'make' || kind === 'write') {
      this.note(this.unit, kind === 'make' ? 'made' : 'wrote', [file + extent]);
    } else if (inside || !RUNNERS.test(caller())) {
      const unit = this.owner(caller, how, file);
      if (unit !== undefined) this.note(unit, 'opened', [file + extent]);
    }
  }

  /** Under Vitest, `require` is Node's own, which looks for files in native code. */
  #watchRequires() {
    this.#calls.intercept(Module, '_resolveFilename', (given, call) => {
      const [name, parent] = given;
      try {
        const found = call(given);
        if (this.unit && this.inside(found) && this.owner(() => 'loader') === this.unit) this.read(this.unit, [found]);
        return found;
      } catch (error) {
        const place = /^[./]/.test(name) && resolve(dirname(parent?.filename ?? '.'), name);
        if (place && this.inside(place)) this.note(this.unit, 'sought', [place]);
        throw error;
      }
    });
  }

  /** A server that the unit did not start may run the project's code, or hold what other test files put there. */
  #watchSockets() {
    const { intercept } = this.#calls;
    const note = (unit, key, at) => unit && this.note(unit, key, [String(at?.path ?? at?.port ?? at)]);
    intercept(net.Socket.prototype, 'connect', (given, call) => {
      note(this.unit, 'connects', given.flat()[0]);
      return call(given);
    });
    intercept(net.Server.prototype, 'listen', (given, call, server) => {
      const { unit } = this;
      server.prependOnceListener('listening', () => note(unit, 'listens', server.address()));
      return call(given);
    });
  }
}

/** The one watcher of this thread. Vitest's vm pools load this file again for each test file. */
function watch(settings, unit = null) {
  if (!threads[KEY]) Object.defineProperty(threads, KEY, { value: new Watcher(settings, unit) });
  return threads[KEY];
}

module.exports = { watch };
