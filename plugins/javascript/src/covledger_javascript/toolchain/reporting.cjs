// What a runner's driver and workers share: the plan, test ids, selection and the log that _settling.py reads.
'use strict';
// Taken now, since a test may replace any of them.
const { openSync, readFileSync, writeSync } = require('node:fs');
const { relative, sep } = require('node:path');
const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters: plain } = require('node:util');
const { stringify } = JSON;

const KEPT = 8192;
const FRAME = /^\s+at (?:async )?(?:(.*?) \()?((?:file:|[A-Za-z]:)?[\\/].*?):(\d+):\d+\)?$/;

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

/** Synchronous, so that the entry survives an endless loop or a kill in the very next statement. */
function log(event, fields) {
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

  add(stream, text) {
    const kept = cut(text);
    // Among concurrent tests, there is no telling which one printed.
    if (this.#running.size === 1) {
      const [output] = this.#running.values();
      output[stream] += kept;
      if (output[stream].length > 32 * KEPT) output[stream] = cut(output[stream]);
    }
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

function frame(line) {
  const [, name, file, number] = FRAME.exec(line) ?? [];
  if (!file) return [];
  return { file: file.startsWith('file:') ? fileURLToPath(file) : file, line: Number(number), function: name ?? '' };
}

/** A journal cause. `origin` lends its stack to a thrown value that has none. */
function cause(error, { phase, origin, detail } = {}) {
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
  return { phase, message, frames: stack.flatMap(frame).reverse(), traceback };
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
    this.path = pathOf(file);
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
// For `trace` mode alone.
const watching = () => require('./watching.cjs').watch(plan.trace);
/** Matches the files of installed packages. Each name is a pattern. */
const packages = (...names) => new RegExp(`node_modules/(${names.join('|')})/`.replaceAll('/', '[\\\\/]'));
/** For our own reads, which no test depends on. */
const readUnwatched = (path) => readFileSync(path, 'utf8');
const shapes = () => require('./shapes.cjs');

module.exports = {
  NOT_SOURCES,
  Output,
  Unit,
  calls,
  canFailRun,
  cause,
  log,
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
  watching,
};
