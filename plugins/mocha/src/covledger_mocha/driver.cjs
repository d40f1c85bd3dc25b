// Starts the project's mocha as its own command would, so that it reads its settings and loads its compilers itself.
'use strict';
const { join } = require('node:path');
const { handOver, plan, variablesFor } = require(process.env.COVLEDGER_JS);

const DROPPED = /^(-w|--watch|--inspect(-brk)?(=.*)?)$/;

const { bin } = require(join(plan.runner, 'package.json'));
const own = plan.arguments.filter((word) => !DROPPED.test(word));
const given = plan.options.map(([flag, value]) => (value === null ? flag : `${flag}=${value}`));
// Of a flag that is given twice, mocha takes the last. Each of ours is one word, since a configuration may read them too.
const words = [`--require=${require.resolve('./hook.cjs')}`, ...own, ...given, '--no-watch'];

handOver([...plan.nodeFlags, join(plan.runner, bin.mocha), ...words], variablesFor(null));
