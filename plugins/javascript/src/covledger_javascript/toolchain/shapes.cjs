// In a runner's main process: turns Istanbul's maps into `shape` entries and `hits`. The keys are those of the
// istanbul plugin, so that a traced run and an imported report name the same branches.
'use strict';
const { createHash } = require('node:crypto');
const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');
const { readBlocks, withUncalledBlocks } = require('./blocks.cjs');
const { fileOf } = require('./recording.cjs');
const { isBeyond, pathOf, plan, watching } = require('./reporting.cjs');

const digest = (text) => createHash('sha1').update(text).digest('hex').slice(0, 20);
const column = (value) => (Number.isFinite(value) && value > 0 ? value : 0);

/** The first that is known, of spans and bare line numbers. */
function position(...places) {
  for (const place of places) {
    if (typeof place === 'number') return [place, 0, place, 0];
    const line = place?.start?.line;
    if (!(line > 0)) continue;
    return [line, column(place.start.column), Math.max(place.end?.line ?? 0, line), column(place.end?.column)];
  }
  return undefined;
}

/** Things that share a position stay apart, in their order. */
function distinct(seen, line, key) {
  const count = (seen.get(`${line} ${key}`) ?? 0) + 1;
  seen.set(`${line} ${key}`, count);
  return count > 1 ? `${key}#${count}` : key;
}

function regionsOf({ statementMap, s }) {
  const found = new Map();
  for (const [id, span] of Object.entries(statementMap)) {
    const at = position(span);
    if (at && !span.skip) found.set(String(at), [at, s[id] > 0 || found.get(String(at))?.[1]]);
  }
  return [...found.values()];
}

function branchesOf({ branchMap, b }) {
  const seen = new Map();
  return Object.entries(branchMap).flatMap(([id, { type, loc, line, locations }]) => {
    const at = position(loc, line, ...locations);
    if (!at) return [];
    return b[id].flatMap((count, arm) => {
      if (locations[arm]?.skip) return [];
      // An implicit else has no place of its own.
      const start = position(locations[arm]) ?? at;
      const key = `${type || 'branch'} ${at[1]}-${at[2]}:${at[3]} ${start[0]}:${start[1]}`;
      return [[[at[0], distinct(seen, at[0], key)], count > 0]];
    });
  });
}

function functionsOf({ fnMap, f }) {
  const seen = new Map();
  return Object.entries(fnMap).flatMap(([id, { name, decl, loc, line, skip }]) => {
    const at = position(decl, loc, line);
    if (!at || skip || name === '(empty-report)') return [];
    const last = Math.max(position(loc)?.[2] ?? 0, at[0]);
    return [[[name || '(anonymous)', at[0], last, distinct(seen, at[0], String(at[1]))], f[id] > 0]];
  });
}

function partsOfBlocks(file) {
  const { regions, ignored } = readBlocks(file);
  return [regions, [], functionsOf(file).filter(([[, line]]) => !ignored.has(line))];
}

class Shapes {
  /** The sources that need no shape from a search for unloaded ones. */
  known = new Set(plan.trace.shaped);
  #descriptor = openSync(join(plan.trace.journal, `node-${process.pid}.trace`), 'a');
  #written = new Set();
  #converted = new Map();

  /**
   * `blocks` says that the maps come from V8's blocks, by v8-to-istanbul. A block is listed only where its count
   * differs from that around it, so the blocks themselves cannot be a shape's branches.
   */
  constructor({ blocks }) {
    this.blocks = blocks;
  }

  /** Writes the shapes in a coverage map, and returns `[shape id, hits]` for each. */
  add(map) {
    return map.files().map((path) => {
      const file = map.fileCoverageFor(path);
      const parts = this.blocks ? partsOfBlocks(file) : [regionsOf(file), branchesOf(file), functionsOf(file)];
      const [regions, branches, functions] = parts.map((part) => part.map(([what]) => what));
      const shape = { path, regions, branches, functions };
      const id = digest(JSON.stringify(shape));
      if (!this.#written.has(id)) this.#write({ event: 'shape', id, ...shape });
      this.#written.add(id);
      this.known.add(path);
      return [id, parts.flat().flatMap(([, ran], at) => (ran ? at : []))];
    });
  }

  /**
   * Writes what a test file ran. Each script is `[path, signature, convert]`, where `convert` gives its coverage map.
   * Those beyond the project at `top` are the recorder's.
   * Most test files only import most of their scripts, so few signatures are new.
   */
  async trace(file, top, scripts) {
    const hits = {};
    for (const [path, signature, convert] of scripts) {
      if (isBeyond(top, path) && watching().inside(path)) {
        this.known.add(path);
        continue;
      }
      const key = digest(signature);
      if (!this.#converted.has(key)) this.#converted.set(key, this.add(await convert()));
      for (const [id, ran] of this.#converted.get(key)) hits[id] = hits[id] ? [...new Set([...hits[id], ...ran])] : ran;
    }
    this.#write({ event: 'trace', unit: pathOf(file), kind: 'file', file, hits });
  }

  #write(entry) {
    writeSync(this.#descriptor, `${JSON.stringify(entry)}\n`);
  }
}

/** Tells apart instrumented scripts by what ran, however often. */
function signatureOf({ path, hash, statementMap, s, f, b }) {
  const ran = [s, f, b].flatMap(Object.values).flat().map((count) => (count > 0 ? 1 : 0));
  return `${path} ${hash ?? JSON.stringify(statementMap)} ${ran.join('')}`;
}

module.exports = { Shapes, fileOf, signatureOf, withUncalledBlocks };
