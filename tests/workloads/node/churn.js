// node --expose-gc churn.js
//
// Functions of one shape are made, run and collected, so that each takes the place of an earlier
// one. Those that `red` calls have "red" in their names, and likewise for `blue`.
'use strict';
const { pause } = require('./orders');

const callers = { red(f) { f(); }, blue(f) { f(); } };

pause('running');
for (let n = 1000; n < 1300; n++) {
  const color = Math.random() < 0.5 ? 'red' : 'blue';
  const name = `${color}_${n}`.padEnd(10, '_');
  callers[color]((0, eval)(`(function ${name}() { for (let i = 0; i < 200000; i++); })`));
  if (n % (n < 1100 ? 5 : 40) === 0) gc();
}
pause('done');
