// Reads a coverage map that v8-to-istanbul has made of V8's blocks. Such a map counts whole lines, and calls one run
// unless a block that did not run spans it from its first column. It calls the lines under an ignore pragma run too.
'use strict';
const { readUnwatched } = require('./reporting.cjs');

// Where a statement may begin, besides the start of a line.
const BEGINNING = /(?:[){;]|=>|\belse)\s*(?=[\w$])/g;
// A compiler's helpers are mapped to these lines.
const IMPORT = /^\s*import\b|^\s*export\b.*\bfrom\s*['"]|\brequire\(/;
const PRAGMA = /\/\* (?:[cv]8|node:coverage) (?:ignore (next|start|stop)(?: (\d+))?|(disable|enable))/;

/** As v8-to-istanbul finds them. */
function ignoredLines(lines) {
  const ignored = new Set();
  let until = 0;
  lines.forEach((text, index) => {
    const line = index + 1;
    const found = PRAGMA.exec(text);
    if (found || line <= until) ignored.add(line);
    if (!found) return;
    const kind = found[1] ?? found[3];
    if (kind !== 'next') until = kind === 'start' || kind === 'disable' ? Infinity : 0;
    else if (!/\w/.test(text.slice(0, found.index))) until = Math.max(until, line + Number(found[2] ?? 1));
  });
  return ignored;
}

/** The columns to ask about. They depend on the text alone, so that every test file gives the same shape. */
function beginnings(text) {
  const code = text.replace(/\/\*.*?\*\/|\/\/.*|(['"`])(?:\\.|(?!\1)[^\\])*\1/g, (found) => ' '.repeat(found.length));
  const first = code.search(/[\w$]/);
  if (first < 0 || IMPORT.test(text)) return [];
  const later = [...code.matchAll(BEGINNING)].map((found) => found.index + found[0].length);
  return [first, ...later.filter((column) => column > first)];
}

const compare = (one, other) => one.line - other.line || one.column - other.column;

/** Each line's blocks, the innermost first. */
function blocksByLine({ branchMap, b }) {
  const blocks = Object.entries(branchMap).map(([id, { loc }]) => ({ ...loc, ran: b[id][0] > 0 }));
  blocks.sort((one, other) => compare(other.start, one.start) || compare(one.end, other.end));
  const byLine = [];
  for (const block of blocks) {
    for (let line = block.start.line; line <= block.end.line; line++) (byLine[line] ??= []).push(block);
  }
  return byLine;
}

function readLines(path) {
  try {
    return readUnwatched(path).split('\n');
  } catch {
    return []; // A test made it, and has removed it again.
  }
}

/** Returns `[region, whether it ran]` for each statement, and the lines that a pragma hides. */
function readBlocks(file) {
  const lines = readLines(file.path);
  const [ignored, blocks, regions] = [ignoredLines(lines), blocksByLine(file), []];
  for (const [id, { start }] of Object.entries(file.statementMap)) {
    const { line } = start;
    if (ignored.has(line)) continue;
    const text = lines[line - 1] ?? '';
    const columns = beginnings(text);
    if (!columns.length) regions.push([[line, 0, line, text.length], file.s[id] > 0]);
    columns.forEach((column, index) => {
      const place = { line, column };
      const block = blocks[line]?.find(({ start, end }) => compare(start, place) <= 0 && compare(place, end) < 0);
      regions.push([[line, column, line, columns[index + 1] ?? text.length], file.s[id] > 0 && block?.ran !== false]);
    });
  }
  return { regions, ignored };
}

/** V8 gives no blocks for a function that was never called, and v8-to-istanbul then drops it unless it has a name. */
function withUncalledBlocks(script) {
  const asBlock = (each) => (each.ranges[0].count ? each : { ...each, isBlockCoverage: true });
  return { ...script, functions: script.functions.map(asBlock) };
}

module.exports = { readBlocks, withUncalledBlocks };
