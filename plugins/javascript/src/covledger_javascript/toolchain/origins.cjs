// Where in the checkout's sources the text of a script comes from, by the maps of a loader and of a build.
'use strict';
const { existsSync, readFileSync, realpathSync, statSync } = require('node:fs');
const { SourceMap } = require('node:module');
const { dirname, join, relative, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');

// Taken now, since a test may replace it.
const { parse } = JSON;
const COMMENT = /^\s*\/[/*][#@] sourceMappingURL=(\S+?)(?:\s*\*\/)?\s*$/gm;
const TOKEN = /[\w$]+|\S/g;

function textOf(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}

const plain = (text) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n').trimEnd();
const lastComment = (text) => (text.includes('sourceMappingURL=') ? [...text.matchAll(COMMENT)].at(-1)?.[1] : undefined);

class Mapping {
  #map;
  #paths = new Map();

  constructor(payload, folder) {
    Object.assign(this, { payload, folder });
  }

  /** The map that a file's text names, if it can be read and leads to some file. */
  static of(file, text = textOf(file) ?? '') {
    const url = lastComment(text);
    if (!url) return undefined;
    try {
      const [, encoding, data] = /^data:([^,]*),(.*)/.exec(url) ?? [];
      const at = data ? file : resolve(dirname(file), decodeURIComponent(url));
      const inline = data && (encoding.endsWith('base64') ? Buffer.from(data, 'base64') : decodeURIComponent(data));
      const found = new Mapping(parse(inline ?? textOf(at)), dirname(at));
      return found.sources().length ? found : undefined;
    } catch {
      return undefined;
    }
  }

  sources() {
    const parts = this.payload.sections?.map(({ map }) => map) ?? [this.payload];
    return parts.flatMap(({ sources }) => sources.map((name) => this.#path(name))).filter(Boolean);
  }

  #path(name) {
    if (!this.#paths.has(name)) {
      const whole = join(this.payload.sourceRoot ?? '', String(name));
      // webpack names a source from the project's top, which is usually just above its output.
      const [, packed] = /^webpack:\/\/[^/]*\/(.*)/.exec(name) ?? [];
      const tried = packed ? ['.', '..', '../..'].map((up) => join(up, packed)) : [whole];
      const files = /^file:/.test(name) ? [fileURLToPath(name)] : tried.map((each) => resolve(this.folder, each));
      const found = files.find(existsSync);
      this.#paths.set(name, found && realpathSync(found));
    }
    return this.#paths.get(name);
  }

  /** Lines and columns count from 0. `from` is the generated column at which the entry begins. */
  find(line, column) {
    const entry = (this.#map ??= new SourceMap(this.payload)).findEntry(line, column);
    const source = entry.generatedLine === line && entry.originalSource != null && this.#path(entry.originalSource);
    return source && { source, line: entry.originalLine, column: entry.originalColumn, from: entry.generatedColumn };
  }

  /** Whether `built` was made from another text of the source than it has now. */
  isStale(built, source) {
    const { sources = [], sourcesContent } = this.payload;
    const content = sourcesContent?.[sources.findIndex((name) => this.#path(name) === source)];
    if (typeof content === 'string') return plain(content) !== plain(textOf(source) ?? '');
    return statSync(source).mtimeMs > statSync(built).mtimeMs;
  }
}

/** The offset of each of the file's lines in the script, if that is the file itself, perhaps with its types blanked. */
function lineStarts(lines, own, shift) {
  const isSame = (text, at) => {
    const [one, other] = [text, lines[at] ?? ''].map((each) => each.replace(/^\uFEFF/, '').length);
    // A wrapper may end on the last line, and a runner may remove `#!`.
    return one === other || (at === own.length - 1 && one < other) || (at === 0 && text.startsWith('#!'));
  };
  if (!own.every(isSame)) return undefined;
  let offset = shift;
  return own.map((_, at) => {
    const start = offset + (lines[at]?.startsWith('\uFEFF') ? 1 : 0);
    offset += (lines[at]?.length ?? 0) + 1;
    return start;
  });
}

/**
 * Source -> `line, column, offset, whether the token is the source's own`, over and over, for the tokens of the script.
 * A map may have one entry for a stretch of text that was copied, so the tokens after an entry count while they match.
 */
function places(lines, shift, find) {
  const [found, texts] = [new Map(), new Map()];
  let offset = shift;
  lines.forEach((text, number) => {
    let [from, cursor] = [-1, -1];
    for (const { 0: token, index } of text.matchAll(TOKEN)) {
      const at = find(number, index);
      if (!at || (at.from === from && cursor < 0)) continue;
      if (!texts.has(at.source)) {
        texts.set(at.source, plain(textOf(at.source) ?? '').split('\n'));
        found.set(at.source, []);
      }
      const [original, isFirst] = [texts.get(at.source)[at.line] ?? '', at.from !== from];
      let column = isFirst ? at.column : cursor;
      const indented = !isFirst || at.from < index;
      while (indented && /\s/.test(original[column] ?? '')) column++;
      const isOwn = original.startsWith(token, column);
      if (isFirst || isOwn) found.get(at.source).push(at.line + 1, column, offset + index, Number(isOwn));
      [from, cursor] = [at.from, isOwn ? column + token.length : -1];
    }
    offset += text.length + 1;
  });
  return found;
}

/**
 * What coverage/scripts.py needs to know of a script. `shift` is the length of what a runner put before its first line,
 * and `payload` the runner's map of it, if the text holds none.
 */
function describe(file, text, shift, payload) {
  const [own, lines] = [textOf(file), text.slice(shift).split('\n')];
  if (own === undefined) return { file };
  const built = Mapping.of(file, own);
  const hasOwnMap = lastComment(text) !== lastComment(own);
  const loaded = hasOwnMap ? Mapping.of(file, text) : payload?.mappings && new Mapping(payload, dirname(file));
  const starts = !loaded && lineStarts(lines, own.split('\n'), shift);
  if (starts && !built) return { file, starts };
  if (!starts && !loaded) return { file, lost: [file, ...(built?.sources() ?? [])] };
  const find = (line, column) => {
    const first = (loaded || built).find(line, column);
    // A loader may have followed the build's map itself.
    if (!loaded || !built || first?.source !== file) return first;
    const second = built.find(first.line, first.column);
    return second && second.from === first.column ? { ...second, from: first.from } : undefined;
  };
  const stale = built?.sources().filter((source) => source !== file && built.isStale(file, source)) ?? [];
  const found = places(lines, shift, find);
  // A file of types or re-exports may leave no token.
  for (const source of (built ?? loaded).sources()) if (!found.has(source)) found.set(source, []);
  for (const source of stale) found.delete(source);
  return { file, places: Object.fromEntries(found), stale };
}

const builds = new Map();

/** The map of a file that a build wrote. */
function buildOf(file) {
  if (!builds.has(file)) builds.set(file, Mapping.of(file));
  return builds.get(file);
}

/** The file that a person wrote, for a test file that may have been compiled from TypeScript. */
function writtenAs(file, top) {
  const mapped = buildOf(file)?.sources();
  if (mapped) return mapped.length === 1 ? mapped[0] : file;
  const typed = relative(top, file).replace(/\.([cm]?)js$/, '.$1ts');
  const inner = /^(?:dist|build|out|lib)[\\/](.*)/.exec(typed)?.[1];
  return [typed, ...(inner ? [join('src', inner), inner] : [])].map((each) => join(top, each)).find(existsSync) ?? file;
}

module.exports = { buildOf, describe, writtenAs };
