// node moving.js [ROUNDS]
//
// Two functions do the same work, `thrice` three times as much of it as `once`, while garbage code
// comes and goes around them so that the collector compacts. They start after a line of input.
'use strict';
const { Session } = require('inspector');
const { pause } = require('./orders');

const loop = '(n) { let s = 0; for (let i = 0; i < n; i++) s = (Math.imul(s, 31) + i) | 0; return s; }';
const bulk = `(n) { ${'if (n.length < n) n = [n, n + 1].at(n);'.repeat(30)} }`;
const session = new Session();
let serial = 0;

function warm(name, body, calls, argument) {
  const f = (0, eval)(`(function ${name}${body}) // ${serial++}`);
  for (let i = 0; i < calls; i++) f(argument);
  return f;
}

// The list keeps it alive until there is enough to fill whole pages.
const litter = () => Array.from({ length: 100 }, () => warm('litter', bulk, 60, 0));

// This is V8's answer to low memory, which compacts all it can. It needs no flag.
const compact = () => new Promise((done) => session.post('HeapProfiler.collectGarbage', done));

async function main(rounds = 4) {
  const around = [];
  const hot = ['once', 'thrice'].map((name) => around.push(litter()) && warm(name, loop, 3000, 10000));

  around.push(litter());
  session.connect();
  pause('running');
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < 3200; i++) hot[i % 4 ? 1 : 0](50000);
    around.length = 0;
    litter();
    await compact();
  }
  pause('done');
}

setInterval(() => {}, 1000);
main(process.argv[2]).then(() => process.exit());
