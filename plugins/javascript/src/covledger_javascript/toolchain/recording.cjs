// Takes V8's coverage of the checkout's scripts in this thread, into the folder that coverage/scripts.py reads.
// Children load it too, through child.cjs, so it must not depend on the plan.
'use strict';
const { createHash, randomUUID } = require('node:crypto');
const { existsSync, openSync, writeFileSync, writeSync } = require('node:fs');
const inspector = require('node:inspector');
const promised = require('node:inspector/promises');
const { isAbsolute, join } = require('node:path');
const { fileURLToPath } = require('node:url');
const { intercept, unheard } = require('./calls.cjs');
const { describe } = require('./origins.cjs');

// Taken now, since a test may replace any of them.
const { stringify } = JSON;
const { post } = inspector.Session.prototype;
const TAKE = 'Profiler.takePreciseCoverage';

/** Vite puts queries such as `?raw` in a script's name, and Node names TypeScript by its path. */
function fileOf(url) {
  if (url.startsWith('file:///')) return fileURLToPath(url.replace(/%3F.*/, ''));
  return isAbsolute(url) ? url : undefined;
}

class Recorder {
  /** Which of the checkout's files to record. */
  wanted = () => true;
  /** Matches what a runner puts before a script's first line. */
  wrapper = /^/;
  /** File -> the runner's source map of it, where its scripts hold none. */
  mapOf = () => undefined;
  #watcher;
  #descriptor;
  #session = new inspector.Session();
  #isCounting = false;
  #isDebugging = false;
  #isOverhearing = false;
  /** A script's id -> its name in the folder, and the extents of its functions. */
  #scripts = new Map();

  constructor(watcher) {
    this.#watcher = watcher;
    this.#descriptor = unheard(() => openSync(join(watcher.settings.scripts, `${randomUUID()}.jsonl`), 'a'));
    this.#session.connect();
  }

  /** V8 counts only in the scripts that it compiles from now on. */
  start() {
    if (this.#isCounting) return;
    this.#isCounting = true;
    this.#post('Profiler.enable');
    this.#post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }

  /** Notes each script as it is loaded, so that a process which is killed has said what it may have run. */
  follow() {
    this.#session.on('Debugger.scriptParsed', ({ params: { url } }) => {
      const file = fileOf(url);
      if (!file || !this.#watcher.inside(file)) return;
      this.#watcher.read(this.#watcher.unit, [file]);
      this.note({ loaded: file });
    });
    this.#debug();
  }

  /** Records what has run since the last call, for the watcher's unit. */
  take() {
    this.#record(this.#isCounting ? this.#post(TAKE).result : []);
  }

  /** In place of `start` and `take`, under a runner that asks V8 itself. Whoever takes the counts resets them. */
  overhear() {
    if (this.#isOverhearing) return;
    this.#isOverhearing = true;
    intercept(promised.Session.prototype, 'post', (given, call) => {
      const answer = call(given);
      return given[0] === TAKE ? answer.then((taken) => (this.#record(taken.result), taken)) : answer;
    });
    intercept(inspector.Session.prototype, 'post', (given, call) => {
      const done = given.at(-1);
      if (given[0] !== TAKE || typeof done !== 'function') return call(given);
      return call([...given.slice(0, -1), (error, taken) => (taken && this.#record(taken.result), done(error, taken))]);
    });
  }

  note(fields) {
    try {
      writeSync(this.#descriptor, `${stringify({ unit: this.#watcher.unit, ...fields })}\n`);
    } catch {
      // mock-fs replaces Node's own binding for a while.
    }
  }

  /** A session in the same thread answers at once. */
  #post(method, parameters) {
    let answer;
    post.call(this.#session, method, parameters, (_, result) => (answer = result));
    return answer;
  }

  #debug() {
    if (this.#isDebugging) return;
    this.#isDebugging = true;
    this.#post('Debugger.enable');
    this.#post('Debugger.setSkipAllPauses', { skip: true });
  }

  #record(scripts) {
    const [ran, lost] = [[], []];
    for (const { scriptId, url, functions } of scripts) {
      const file = fileOf(url);
      if (!file || !this.#watcher.inside(file) || !unheard(() => this.wanted(file))) continue;
      try {
        if (!this.#scripts.has(scriptId)) this.#scripts.set(scriptId, unheard(() => this.#describe(scriptId, file)));
        const { name, extents } = this.#scripts.get(scriptId);
        ran.push({ script: name, functions: withIdle(functions, extents) });
      } catch {
        lost.push(file);
      }
    }
    this.note({ ran, lost });
  }

  #describe(scriptId, file) {
    this.#debug();
    const text = this.#post('Debugger.getScriptSource', { scriptId }).scriptSource;
    const name = createHash('sha1').update(`${file}\0${text}`).digest('hex');
    const kept = join(this.#watcher.settings.scripts, `${name}.json`);
    if (!existsSync(kept)) {
      const shift = this.wrapper.exec(text)?.[0].length ?? 0;
      writeFileSync(kept, stringify(describe(file, text, shift, this.mapOf(file))));
    }
    return { name, extents: new Map() };
  }
}

/**
 * Each function as `[name, [start, end, count, ...]]`. V8 leaves out the idle ones inside one that was only resumed
 * since the last take, and they would pass for a part of the block around them.
 */
function withIdle(functions, extents) {
  const flat = ({ startOffset, endOffset, count }) => [startOffset, endOffset, count];
  const listed = functions.map(({ functionName, ranges }) => [functionName, ranges.flatMap(flat)]);
  const now = new Map(listed.map(([name, [start, end]]) => [`${start} ${end}`, [name, [start, end, 0]]]));
  const wasResumed = listed.some(([, numbers]) => !numbers[2] && numbers.length > 3);
  const idle = wasResumed ? [...extents].filter(([key]) => !now.has(key)).map(([, each]) => each) : [];
  for (const [key, each] of now) extents.set(key, each);
  return [...listed, ...idle];
}

module.exports = { Recorder, fileOf };
