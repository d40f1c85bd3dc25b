// What a runner's driver and workers share: the plan, test ids, selection and the log that _settling.py reads.
'use strict';
// Taken now, since a test may replace any of them.
const { openSync, readFileSync, writeSync } = require('node:fs');
const { relative, resolve, sep } = require('node:path');
const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters: plain } = require('node:util');
const { stringify } = JSON;

const KEPT = 8192;
const FRAME = /^\s+at (?:async )?(?:(.*?) \()?((?:file:|[A-Za-z]:)?[\\/].*?):(\d+):(\d+)\)?$/;
// Before a syntax error's stack, and in the messages of esbuild and TypeScript.
const PLACE = /^(?:((?:file:|[A-Za-z]:)?[\\/].*?):(\d+)(?:$|:\d+: ERROR)|([\w./-]+)\((\d+),\d+\): error TS)/m;

const plan = JSON.parse(readFileSync(process.env.COVLEDGER_PLAN, 'utf8'));
const selectors = new Map(Object.entries(plan.selectors));
const tests = new Map(Object.entries(plan.tests));
const selecting = selectors.size + tests.size > 0;
// Each test that is run again needs its result, whatever the project's own `bail` says.
const runsToEnd = tests.size > 0 && !plan.options.some(([flag]) => flag === '--bail');
const skipped = new Set(plan.trace?.skip);
const without = new Set(plan.trace?.without);
const descriptor = openSync(plan.log, 'a');
let unwritten = '';
let listener;

/** Has `hear` told of each entry that this process logs. */
const overhear = (hear) => (listener = hear);

/** Synchronous, so that the entry survives an endless loop or a kill in the very next statement. */
function log(event, fields) {
  listener?.(event, fields ?? {});
  unwritten += `\n${stringify({ event, ...fields })}\n`;
  try {
    writeSync(descriptor, unwritten);
    unwritten = '';
  } catch {
    // mock-fs replaces Node's own binding for a while. The next entry takes this one along.
  }
}

function cut(text) {
  return text.length > 2 * KEPT + 5 ? `${text.slice(0, KEPT)}\n...\n${text.slice(-KEPT)}` : text;
}

/** What the running tests print. */
class Output {
  #running = new Map();

  start(test) {
    this.#running.set(test, { stdout: '', stderr: '' });
  }

  /** Keeps the text that this process writes, which goes its way as ever. */
  overhear() {
    for (const name of ['stdout', 'stderr']) {
      const { write } = process[name];
      const keep = (text) => typeof text === 'string' && this.#keep(name, cut(text));
      process[name].write = new Proxy(write, { apply: (own, self, given) => (keep(given[0]), own.apply(self, given)) });
    }
  }

  #keep(stream, text) {
    // Among concurrent tests, there is no telling which one printed.
    if (this.#running.size !== 1) return;
    const [output] = this.#running.values();
    output[stream] += text;
    if (output[stream].length > 32 * KEPT) output[stream] = cut(output[stream]);
  }

  add(stream, text) {
    const kept = cut(text);
    this.#keep(stream, kept);
    try {
      // For the output tail of a run that hangs. Tests spy on process.stdout, so it goes round that.
      writeSync(stream === 'stdout' ? 1 : 2, kept);
    } catch {
      // The pipe is full, and the test must not wait for it.
    }
  }

  end(test) {
    const output = this.#running.get(test);
    this.#running.delete(test);
    return output && { stdout: cut(output.stdout), stderr: cut(output.stderr) };
  }
}

function headline(error) {
  if (typeof error?.message !== 'string') return typeof error === 'string' ? error : `thrown: ${inspect(error)}`;
  const named = error.name && error.name !== 'Error' && !error.message.startsWith(error.name);
  return named ? `${error.name}: ${error.message}` : error.message || 'Error';
}

const isFrame = (line) => /^\s+at .*(:\d+:\d+\)?|\(<anonymous>\))$/.test(line);
const isTheirs = (line) => !line.includes(plan.driver) && !line.includes(__dirname);

const fileOf = (name) => (name.startsWith('file:') ? fileURLToPath(name) : resolve(name));

function frame(text) {
  const [, name = '', named, line, column] = FRAME.exec(text) ?? [];
  if (!named) return [];
  const file = fileOf(named);
  // Node follows a build's source maps only if it is told to.
  const built = plan.measures && !file.includes('node_modules') && origins().buildOf(file)?.find(line - 1, column - 1);
  return { file: built?.source ?? file, line: built ? built.line + 1 : Number(line), function: name };
}

/** Where code does not compile, which is in no frame of its error. */
function placeIn(text) {
  const [, file, line, typed, typedLine] = PLACE.exec(text) ?? [];
  return file || typed ? [{ file: fileOf(file ?? typed), line: Number(line ?? typedLine), function: '' }] : [];
}

/** A journal cause. `origin` lends its stack to a thrown value that has none. `compiling` is for a file's loading. */
function cause(error, { phase, origin, detail, compiling } = {}) {
  const lines = plain(cut(headline(error))).split('\n');
  // A message may quote another stack, which must not be taken for this one.
  const own = typeof error?.stack === 'string' ? error.stack.replace(error.message, '') : '';
  const stacks = [plain(cut(own)).split('\n'), lines, String(origin?.stack).split('\n')];
  const stack = stacks.map((each) => each.filter(isFrame)).find((each) => each.length)?.filter(isTheirs) ?? [];
  const parts = [lines.filter((line) => !isFrame(line)).join('\n').trim(), detail && plain(cut(detail))];
  const inner = Array.isArray(error?.errors) ? error.errors.slice(0, 5) : [];
  for (let next = error?.cause; next != null && inner.length < 5; next = next.cause) inner.push(next);
  const message = cut([...parts.filter(Boolean), ...inner.map((each) => `Caused by: ${headline(each)}`)].join('\n'));
  const traceback = plan.mode === 'explain' ? [message, ...stack].join('\n') : undefined;
  const place = compiling ? placeIn(plain(cut(`${error?.stack}\n${headline(error)}`))) : [];
  return { phase, message, frames: [...stack.flatMap(frame).reverse(), ...place], traceback };
}

/** The cause of a process's end, from the last that it wrote to standard error. */
function causeIn(stderr, otherwise) {
  const stack = plain(stderr).replace(/\s*Node\.js v[\d.]+\s*$/, '');
  const from = [...stack.matchAll(/^\w*Error\b/gm)].at(-1)?.index;
  const message = from === undefined ? `${otherwise}\n${stack.slice(-KEPT / 8)}` : stack.slice(from).split(/\n +at /)[0];
  return cause({ message, stack: stack.replace(/ \{$/gm, '') }, { compiling: /SyntaxError|Transform|TS\d/.test(message) });
}

const pathOf = (file) => relative(plan.folder, file).split(sep).join('/');

/** Reports an error that belongs to no test, with the innermost place in the project that it came through. */
function problem(what, error, options) {
  const { message, frames } = cause(error, options);
  const at = frames.findLast(({ file }) => file.startsWith(plan.folder + sep) && !file.includes('node_modules'));
  log('problem', { message: `${what}${at ? ` at ${pathOf(at.file)}:${at.line}` : ''}: ${message}` });
}

/** One test file in one project. `project` is empty unless there are several. */
class Unit {
  constructor(file, project) {
    // A test that was compiled goes by the file in which it was written.
    this.path = pathOf(plan.measures ? origins().writtenAs(file, process.cwd()) : file);
    this.id = project ? `${this.path}::[${project}]` : this.path;
    this.prefix = project ? `${this.id} ` : `${this.path}::`;
    this.asked = [...(selectors.get(this.path) ?? []), ...(tests.get(this.path) ?? [])];
    const holds = ([path, asked]) =>
      (path === '.' || `${this.path}/`.startsWith(`${path}/`)) && asked.some((each) => !each.includes('::'));
    const named = this.asked.includes(this.id) || this.asked.includes(this.path);
    this.whole = !selecting || named || [...selectors].some(holds);
  }

  log(event, fields) {
    log(event, { unit: this.id, ...fields });
  }

  /** Whether it needs loading. An id that names one of the other `projects` is not for it. */
  wanted(projects) {
    const names = (each, project) => `${each} `.startsWith(`${this.path}::[${project}] `);
    const mine = (each) => each.startsWith(this.prefix) || !projects.some((project) => names(each, project));
    return !skipped.has(this.path) && (this.whole || this.asked.some(mine));
  }

  /**
   * Takes `{titles}` for each test in the file, and returns those to run with their `id`. `passes` is the runner's
   * own filter, if it has one. Names are compared whole and per file, which no pattern on a command line can do.
   */
  choose(found, passes) {
    const asked = new Set(this.asked);
    const matched = new Set(asked.has(this.id) ? [this.id] : []);
    const spellings = (titles) => [this.prefix + titles.join(' '), `${this.path}::${titles.join(' ')}`];
    const match = (among, titles) => spellings(titles).filter((each) => among.has(each) && matched.add(each)).length;
    const exact = found.map(({ titles }) => match(asked, titles));
    // A selector that is no test's name may be a describe block's.
    const blocks = new Set((selectors.get(this.path) ?? []).filter((each) => !matched.has(each)));
    const inBlock = (titles) => blocks.size && titles.filter((_, at) => match(blocks, titles.slice(0, at + 1))).length;
    const [chosen, deselected] = [[], []];
    found.forEach((test, at) => {
      const name = test.titles.join(' ');
      const selected = (inBlock(test.titles) || exact[at] || this.whole) && (!passes || passes(test));
      if (selected && !without.has(this.prefix + name)) chosen.push({ ...test, id: this.prefix + name });
      else deselected.push(this.prefix + name);
    });
    this.log('loaded', { ids: chosen.map(({ id }) => id), deselected, matched: [...matched] });
    return chosen;
  }

  /** Whether a test is to be passed over, since it would notice no fault in what it runs. */
  goesWithout(id) {
    return without.has(id);
  }

  /** For a file that ran where no watcher could see. */
  noteOpaque() {
    if (plan.trace) watching().write(this.id, { opaque: true });
  }

  noteFocus(count) {
    const message = `.only in ${this.path} left out ${count} ${count === 1 ? 'test' : 'tests'}, counted as skipped.`;
    if (count && plan.mode !== 'list') log('note', { message });
  }
}

/** Keeps the runner's files that the plan selects. `unitOf` gives each one's Unit. */
function select(files, unitOf, projects) {
  const kept = files.map((file) => [file, unitOf(file)]).filter(([, unit]) => unit.wanted(projects));
  log('planned', { units: kept.map(([, unit]) => unit.id) });
  return kept.map(([file]) => file);
}

/**
 * The variables for a Node process that is to run a unit's tests, or with `null` those of many. It is then watched and
 * measured, with the processes and threads that it starts, whenever the plan asks for that.
 */
function variablesFor(unit, given = process.env) {
  const { COVLEDGER_NODE_OPTIONS: own, NODE_OPTIONS: ours, ...rest } = given;
  const mutants = plan.mode === 'mutate' && `--require ${stringify(require.resolve('./afresh.cjs'))}`;
  const nodeOptions = [mutants, ours, own].filter(Boolean).join(' ') || undefined;
  if (!plan.watch) return { ...rest, ...(nodeOptions && { NODE_OPTIONS: nodeOptions }) };
  const NODE_OPTIONS = `--require ${stringify(require.resolve('./child.cjs'))} ${nodeOptions ?? ''}`;
  return { ...rest, NODE_OPTIONS, COVLEDGER_CHILD: stringify({ settings: plan.watch, unit, nodeOptions }) };
}

/** Says that the run has ended in order. `opaque` is for one in which the project's code ran outside any unit, unseen. */
function finish({ bailed = false, opaque = false, unisolated = false } = {}) {
  const session = { unit: null, complete: true, opaque, unisolated };
  if (plan.watch) writeSync(openSync(plan.watch.log, 'a'), `\n${stringify(session)}\n`);
  log('finished', { bailed });
}

/** Runs Node with the driver's streams, and ends the driver as it ends. */
function handOver(words, env) {
  const { status, signal } = require('node:child_process').spawnSync(process.execPath, words, { env, stdio: 'inherit' });
  if (signal) process.kill(process.pid, signal);
  process.exitCode = status ?? 1;
}

/** Globs for the sources to report even if no test loads them. Beside a `src`, `lib` is usually its build. */
function sourceGlobs(root) {
  const { existsSync } = require('node:fs');
  const folders = existsSync(`${root}/src`) ? ['src'] : ['lib', 'app'];
  return folders.map((folder) => `${folder}/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}`);
}

/** Whether a reporter's code can make the run fail. Any other only prints, writes or uploads, and is not run. */
const canFailRun = (code) =>
  plan.mode !== 'list' && /getLastError|exitCode\s*=[^=]|process\.exit\(|\.success\s*=[^=]/.test(code);

const NOT_SOURCES = ['**/*.d.*ts', '**/*.{test,spec,test-d,bench,stories}.*', '**/__{tests,mocks,fixtures}__/**'];

const calls = () => require('./calls.cjs');
const origins = () => require('./origins.cjs');
// Only where the plan has `watch`.
const watching = () => require('./watching.cjs').watch(plan.watch);
/** Matches the files of installed packages. Each name is a pattern. */
const packages = (...names) => new RegExp(`node_modules/(${names.join('|')})/`.replaceAll('/', '[\\\\/]'));
/** For our own reads, which no test depends on. */
const readUnwatched = (path) => readFileSync(path, 'utf8');
/** Whether a build wrote it. Its coverage is then ours to take, as a runner would not see that it is out of date. */
const isBuilt = (file) => Boolean(calls().unheard(() => origins().buildOf(file)));
/** Whether it is beyond the coverage of a runner whose project is at `top`, as another package of a workspace is. */
const isBeyond = (top, file) => !file.startsWith(top + sep) || isBuilt(file);
const shapes = () => require('./shapes.cjs');
// Only in `mutate` mode.
const trials = () => require('./trials.cjs');

module.exports = {
  NOT_SOURCES,
  Output,
  Unit,
  calls,
  canFailRun,
  cause,
  causeIn,
  finish,
  handOver,
  isBeyond,
  log,
  origins,
  overhear,
  packages,
  pathOf,
  plan,
  problem,
  readUnwatched,
  runsToEnd,
  select,
  selecting,
  shapes,
  sourceGlobs,
  trials,
  variablesFor,
  watching,
};
