// For each line "CALLS [TURNS]", main calls outer that many times, and answers "done".
'use strict';
const fs = require('fs');

let turns;

function inner(x) {
  for (let i = 0; i < turns; i++) x = (Math.imul(x, 31) + (x >>> 7)) & 0xfffffff;
  return x;
}

function middle(x) {
  return inner(x) + 1;
}

function outer(x) {
  return middle(x) + 1;
}

function main() {
  const line = Buffer.alloc(32);
  for (let size, x = 1; (size = fs.readSync(0, line)); fs.writeSync(1, 'done\n')) {
    const words = line.toString('latin1', 0, size).split(' ').map(Number);
    turns = words[1] ?? 1000;
    for (let i = words[0]; i > 0; i--) x = outer(x);
  }
}

main();
