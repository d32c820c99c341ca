// Lets a test pace a workload.
'use strict';
const fs = require('fs');

// Prints a word, and waits for a line of input or for its end.
exports.pause = (word) => {
  const byte = Buffer.alloc(1);
  fs.writeSync(1, `${word}\n`);
  while (fs.readSync(0, byte) && byte[0] !== 10);
};
