// Like chain.js, but inner spends its time in V8's builtins, many of which have no frame.
'use strict';
const fs = require('fs');

const shapes = Array.from({ length: 20 }, (_, i) => ({ x: 1, [`p${i}`]: 1 }));
const map = new Map([['a', 1]]);

function inner(x) {
  let sum = 0;
  for (let i = 0; i < 10; i++) {
    sum += shapes[i].x + map.get('a') + shapes.indexOf(x) + shapes.slice(1, 3).length;
  }
  return sum;
}

function middle(x) {
  return inner(x) + 1;
}

function outer(x) {
  return middle(x) + 1;
}

for (const line = Buffer.alloc(32); fs.readSync(0, line.fill(' ')); fs.writeSync(1, 'done\n')) {
  for (let i = Number(line.toString()); i > 0; i--) outer(i);
}
