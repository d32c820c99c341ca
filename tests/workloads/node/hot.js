// node hot.js [wait|spawn|execve]
//
// Spends time in compiled code and in V8's C++, and prints whether its text is a copy. With `wait` it
// pauses before and after. The other two go on to run it again with large pages.
'use strict';
const { spawnSync } = require('child_process');
const fs = require('fs');
const { pause } = require('./orders');

const mode = process.argv[2];
const rows = Array.from({ length: 2000 }, (_, id) => ({ id, name: `row ${id}` }));
const again = ['--use-largepages=on', __filename];

function crunch(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

function work(milliseconds) {
  const end = process.cpuUsage().user + 1000 * milliseconds;
  while (process.cpuUsage().user < end) crunch(1e6) + JSON.parse(JSON.stringify(rows)).length;
}

if (mode === 'wait') pause('running');
work(mode === 'wait' ? 2000 : 600);
if (mode === 'wait') pause('done');
if (mode === 'spawn') process.exit(spawnSync(process.execPath, again, { stdio: 'inherit' }).status ?? 1);
if (mode === 'execve') process.execve(process.execPath, ['node', ...again]);
const copied = /^0[0-9a-f]{7}-\w+ r-xp 0+ 00:00 0/m.test(fs.readFileSync('/proc/self/maps', 'utf8'));
console.log(copied ? 'copied' : 'in place');
