// Learns what the unmutated tests do to the world, and refuses a mutant anything else.
'use strict';
const childProcess = require('node:child_process');
const dgram = require('node:dgram');
const { existsSync, realpathSync, statSync } = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const net = require('node:net');
const { basename, dirname, join, resolve } = require('node:path');
const { Refusal, intercept, listen } = require('./calls.cjs');

const HARMLESS = /^\/dev\/(null|zero|full|tty|pts\/|shm\/|fd\/|std)|^\/proc\/\d+\/fd\//;
const OWN_ADDRESSES = ['127.0.0.1', '::1', 'localhost', '0.0.0.0', '::', '::ffff:127.0.0.1'];
const REMOVING = ['rm', 'rmdir', 'unlink'];

const isFolder = (file) => statSync(file, { throwIfNoEntry: false })?.isDirectory();
const real = (file) => (existsSync(file) ? realpathSync(file) : join(real(dirname(file)), basename(file)));

/** `current` gives the trial, if there is one. Anything may be written in the `free` folders. */
function guard({ free, launcher }, current) {
  const escaped = free.map((folder) => `${folder.replace(/\W/g, '\\$&')}\\S*`);
  const passing = new RegExp(escaped.join('|'), 'g');
  const [servers, children] = [new Set(), new Set([process.pid])];

  function isKnown(effect, known) {
    const [, path] = /^(?:write|remove) (.*)/s.exec(effect) ?? [];
    const holds = (each) => each.endsWith('/') && `${path}/`.startsWith(each.slice(each.indexOf(' ') + 1));
    return known.has(effect) || (path !== undefined && [...known].some(holds));
  }

  function hear(effect) {
    const trial = current();
    if (!trial || isKnown(effect, trial.known)) return;
    trial.record(trial.isControl ? 'did' : 'refused', { effect });
    if (!trial.isControl) throw new Refusal(`covledger does not let a mutant ${effect}`);
    trial.known.add(effect);
  }

  listen(({ kind, how, file, extent }) => {
    if ((kind !== 'write' && kind !== 'make') || !current()) return;
    const removes = REMOVING.includes(how);
    const whole = removes || how === 'rename' ? join(real(dirname(file)), basename(file)) : real(file);
    if (HARMLESS.test(whole) || free.some((folder) => whole.startsWith(`${folder}/`))) return;
    hear(`${removes ? 'remove' : 'write'} ${whole}${extent === '/' ? '/' : ''}`);
  });

  /** A program has no guard. So the kernel lets it make or remove no file beside the project's. */
  function confined(options, { known }) {
    const after = (pattern) => [...known].flatMap((each) => pattern.exec(each)?.[1] ?? []);
    const own = after(/^(?:write|remove) (.*)/s).filter((each) => each.endsWith('/') || !isFolder(each));
    const listening = [...servers].map((each) => each.address()?.port).filter(Boolean);
    const ports = [...after(/^connect .*:(\d+)$/).map(Number), ...listening];
    const rules = { ...JSON.parse(launcher.at(-1)), writable: [...free, ...own], ports };
    const args = [...launcher.slice(0, -1), JSON.stringify(rules), options.file, ...options.args.slice(1)];
    return { ...options, file: launcher[0], args };
  }

  function start([options], call, child) {
    const trial = current();
    // With its arguments, since the same program may do harm with others.
    hear(`start ${options.args.join(' ')} in ${resolve(String(options.cwd ?? ''))}.`.replace(passing, 'SCRATCH'));
    const result = call([trial && !trial.isControl ? confined(options, trial) : options]);
    children.add(child.pid);
    return result;
  }
  intercept(childProcess.ChildProcess.prototype, 'spawn', start);
  // Every call that waits for its program comes here. Node has no public place that they all pass.
  intercept(process.binding('spawn_sync'), 'spawn', start);
  intercept(process, 'kill', (given, call) => {
    if (given[1] !== 0 && !children.has(Math.abs(given[0]))) hear(`signal the process ${given[0]}`);
    return call(given);
  });

  function connect(host, port) {
    // A server of the tests' own has another port each time.
    const isOwn = OWN_ADDRESSES.includes(host) && [...servers].some((each) => each.address()?.port === Number(port));
    if (!isOwn) hear(`connect to ${host}:${port}`);
  }
  intercept(net.Server.prototype, 'listen', (given, call, server) => (servers.add(server), call(given)));
  intercept(net.Socket.prototype, 'connect', (given, call) => {
    const [first, second] = given.flat();
    const to = typeof first === 'object' ? first : isNaN(first) ? { path: first } : { port: first, host: second };
    if (!to.path) connect(typeof to.host === 'string' ? to.host : 'localhost', to.port);
    else if (!free.some((folder) => to.path.startsWith(folder))) hear(`connect to ${to.path}`);
    return call(given);
  });
  for (const name of ['send', 'connect']) {
    intercept(dgram.Socket.prototype, name, (given, call) => {
      const port = given.findLastIndex(Number.isInteger);
      if (port >= 0) connect(typeof given[port + 1] === 'string' ? given[port + 1] : 'localhost', given[port]);
      return call(given);
    });
  }
  syncBuiltinESMExports();
}

module.exports = { guard };
