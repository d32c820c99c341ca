// node steady.js [MILLISECONDS]
//
// Spends that much CPU time in a chain of calls. Without an argument, each line of input gives a time.
'use strict';

function crunch(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

function middle(n) {
  return crunch(n) + 1;
}

function outer(milliseconds) {
  const end = process.cpuUsage().user + 1000 * milliseconds;
  let sum = 0;
  while (process.cpuUsage().user < end) sum ^= middle(3e6);
  return sum;
}

if (process.argv[2]) outer(Number(process.argv[2]));
else require('readline').createInterface(process.stdin).on('line', (line) => {
  outer(Number(line));
  console.log('done');
});
