// The process of one test file, from outside.
'use strict';
const { causeIn, variablesFor } = require(process.env.COVLEDGER_JS);

const KEPT = 16384;

/** Node's words and variables, with observer.cjs loaded first. */
function prepare(unit, words, variables) {
  unit.log('opened');
  const env = { ...variablesFor(unit.id, variables), COVLEDGER_OBSERVED: '1' };
  return { words: [`--require=${require.resolve('./observer.cjs')}`, ...words], env };
}

/** Logs how it ended, and gives its status. */
function follow(unit, child) {
  let stderr = '';
  child.stderr.on('data', (text) => (stderr = (stderr + text).slice(-KEPT)));
  return new Promise((resolve) => {
    const end = (code, signal) => {
      const how = signal ? `Its process was ended by ${signal}.` : `Its process exited with status ${code}.`;
      if (code !== 0) unit.log('exited', { causes: [causeIn(stderr, how)] });
      unit.log('closed');
      resolve(code);
    };
    child.once('close', end);
  });
}

module.exports = { follow, prepare };
