// Preloaded into `node --test`. It has no way to leave out a file that it has found, so this steps in as each starts.
'use strict';

function stepIn() {
  const { ChildProcess } = require('node:child_process');
  const { resolve } = require('node:path');
  const { Unit, finish, log } = require(process.env.COVLEDGER_JS);
  const { follow, prepare } = require('./processes.cjs');

  const planned = [];
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const given = Object.fromEntries(options.envPairs.map((pair) => /^([^=]*)=([^]*)/.exec(pair).slice(1)));
    if (options.file !== process.execPath || !given.NODE_TEST_CONTEXT) return spawn.call(this, options);
    const [program, ...own] = options.args.filter((word) => word !== `--require=${__filename}`);
    const unit = new Unit(resolve(own.at(-1)));
    if (!unit.wanted([]) || planned.includes(unit.id)) return spawn.call(this, { ...options, args: [program, '--version'] });
    planned.push(unit.id);
    const { words, env } = prepare(unit, own, given);
    const envPairs = Object.entries(env).map((pair) => pair.join('='));
    const result = spawn.call(this, { ...options, args: [program, ...words], envPairs });
    follow(unit, this);
    return result;
  };
  process.on('exit', (code) => {
    // Such as a pattern that matches nothing, of which Node has said so.
    if (code && !planned.length) return;
    log('planned', { units: planned });
    const hasSetUp = process.execArgv.some((flag) => /^--(test-global-setup|experimental-.*config)/.test(flag));
    finish({ opaque: hasSetUp, unisolated: hasSetUp });
  });
}

// Node passes its flags on, to its threads too.
if (process.env.COVLEDGER_PARENT) {
  delete process.env.COVLEDGER_PARENT;
  stepIn();
}
