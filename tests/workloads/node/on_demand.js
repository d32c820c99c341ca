// Answers each line of input with "done". For "work" it first has each of V8's compilers make code.
'use strict';

// A module with one function, which gives 7.
const MODULE = '0061736d010000000105016000017f03020100070501016600000a0601040041070b';

function area(shape) {
  return shape.width * shape.height;
}

function total(shape) {
  let sum = 0;
  for (let i = 0; i < 100; i++) sum += area(shape) + area({ width: i, height: 1 });
  return sum;
}

function work() {
  const pattern = new RegExp('needle[0-9]+');
  for (let i = 0; i < 20000; i++) area({ width: i, height: 2 }) + (i % 4 || total({ width: i, height: 2 }));
  area({ height: 2, width: 1 });
  for (let i = 0; i < 10; i++) pattern.test(`a needle${i}`);
  new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(MODULE, 'hex'))).exports.f();
}

require('readline').createInterface(process.stdin).on('line', (line) => {
  if (line === 'work') work();
  console.log('done');
});
