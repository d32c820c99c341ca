// node --expose-gc moving.js
//
// Two functions do the same work, `thrice` three times as much of it as `once`, while garbage code
// comes and goes around them so that the collector compacts. They start after a line of input.
'use strict';
const { pause } = require('./orders');

const loop = '(n) { let s = 0; for (let i = 0; i < n; i++) s = (Math.imul(s, 31) + i) | 0; return s; }';
let serial = 0;

function warm(name) {
  const f = (0, eval)(`(function ${name}${loop}) // ${serial++}`);
  for (let i = 0; i < 300; i++) f(10);
  return f;
}

function litter() {
  for (let i = 0; i < 400; i++) warm('litter');
}

const hot = ['once', 'thrice'].map((name) => {
  litter();
  const f = warm(name);
  for (let i = 0; i < 3000; i++) f(10000);
  return f;
});
pause('running');
for (let round = 0; round < 10; round++) {
  for (let i = 0; i < 1600; i++) hot[i % 4 ? 1 : 0](50000);
  litter();
  gc();
}
pause('done');
