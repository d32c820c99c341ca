// Calls `step` 30,001 times at the start, and again at each line of input.
const { readSync, writeSync } = require("fs");
let sum = 0;

function step(n) {
  sum = (sum + n) & 0xffff;
}

do {
  for (let i = 0; i < 30001; i++) step(i);
  writeSync(1, "done\n");
} while (readSync(0, Buffer.alloc(16)));
