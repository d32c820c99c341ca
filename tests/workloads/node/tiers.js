// node --allow-natives-syntax tiers.js
//
// Each line of input names one of the jobs below. It prints "done" after each.
'use strict';
const readline = require('readline');

function uneven(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + i) & 1023; // once
  for (let i = 0; i < 3 * n; i++) sum = (sum + i) & 1023; // thrice
  return sum;
}

const anonymous = Array.of((n) => { while (n) n--; }, (n) => { while (n) n--; }); // anonymous

function inner(values, i) {
  return values[i] % 7 + Math.hypot(...values);
}

function outer(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += inner(values, i); // call
  return sum;
}

function repeat(f, argument) {
  const used = () => { const { user, system } = process.cpuUsage(); return user + system; };
  for (const end = used() + 400000; used() < end;) f(argument);
}

function optimize(argument, f, ...callees) {
  %NeverOptimizeFunction(repeat);
  for (const each of [f, ...callees]) %PrepareFunctionForOptimization(each);
  f(argument);
  f(argument);
  %OptimizeFunctionOnNextCall(f);
  f(argument);
}

const values = Array.from({ length: 100 }, (_, n) => n);
const jobs = {
  uneven: () => repeat(uneven, 100000),
  anonymous: () => anonymous.forEach((f) => repeat(f, 100000)),
  outer: () => repeat(outer, values),
  compile: () => anonymous.forEach((f) => optimize(1, f)),
  interpret: () => anonymous.forEach((f) => { %NeverOptimizeFunction(f); %DeoptimizeFunction(f); }),
  optimize: () => optimize(values, outer, inner),
  collect: () => [1, 2, 3].forEach(() => gc()),
};

readline.createInterface({ input: process.stdin }).on('line', (job) => {
  jobs[job]();
  console.log('done');
});
console.log('running');
