// In `trace` mode: finds the ways in which one test file can reach another in spite of Jest's sandbox.
'use strict';
const { packages } = require(process.env.COVLEDGER_JS);

const STOCK = packages(
  'jest-(runner|runtime|environment-node|environment-jsdom)',
  '@jest/test-sequencer|@happy-dom/jest-environment',
);
// A sandbox gets Node's own modules as they are, and not copies.
const SHARED = 'child_process crypto dns events fs fs/promises http https net os path stream timers tls url util zlib'
  .split(' ')
  .map((name) => require(`node:${name}`));

/** Each of these runs outside the sandbox, for one test file after another. A sequencer says that order matters. */
function sharesState(globalConfig, configs) {
  const parts = configs.flatMap(({ runner, runtime, testEnvironment }) => [runner, runtime, testEnvironment]);
  return [globalConfig.testSequencer, ...parts].some((file) => file && !STOCK.test(file));
}

/** Returns a function that says whether the process has been left other than it is now. */
function watchProcess() {
  const [folder, before] = [process.cwd(), SHARED.map(Object.getOwnPropertyDescriptors)];
  const differs = (was, is) => !was || ('value' in was && !Object.is(was.value, is.value));
  const isAltered = (module, at) =>
    Object.entries(Object.getOwnPropertyDescriptors(module)).some(([name, is]) => differs(before[at][name], is));
  return () => {
    try {
      return process.cwd() !== folder || SHARED.some(isAltered);
    } catch {
      return true; // It was left in a folder that is gone.
    }
  };
}

module.exports = { sharesState, watchProcess };
