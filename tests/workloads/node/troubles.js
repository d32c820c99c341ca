// node --expose-gc troubles.js JOB: does that until its input ends. Each trouble has a twin without it.
'use strict';

function area(shape) {
  return shape.width * shape.height; // deopt
}

function total(shapes) {
  let sum = 0;
  for (let i = 0; i < shapes.length; i++) sum += area(shapes[i]);
  return sum;
}

function defineShape() {
  return eval(`(class { constructor(n) { this.width = n; this.height = 2; } }) // ${Math.random()}`);
}

let shapes, turn = 0;

// Each part has a turn of its own, so that no stack keeps the last shape alive.
function measure(Shape) {
  if (turn % 3 === 0) {
    shapes = [];
    for (let n = 0; n < 100; n++) shapes.push(new Shape(n));
    total(shapes);
  } else if (turn % 3 === 1) {
    for (let i = 0; i < 3; i++) gc();
  } else {
    for (let i = 0; i < 20000; i++) total(shapes);
  }
  turn++;
}

const once = defineShape();
const source = (lines) => `(function giant(x) { ${'x = (x * 31 + 7) & 1023;'.repeat(lines)} return x; })`;
const [huge, small] = [50000, 50].map((lines) => eval(source(lines)));

const jobs = {
  reshaping: () => measure(turn % 3 ? null : defineShape()),
  steady: () => measure(once),
  huge: () => { for (let i = 0; i < 100; i++) huge(i); },
  small: () => { for (let i = 0; i < 100000; i++) small(i); },
  evaluating: () => {
    const made = eval(`${source(200)} // ${Math.random()}`);
    for (let i = 0; i < 1000; i++) made(i);
  },
};

function again() {
  jobs[process.argv[2]]();
  setImmediate(again);
}

process.stdin.on('end', () => process.exit()).resume();
console.log('running');
again();
