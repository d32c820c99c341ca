// node -r traced.js typecheck.js ...
//
// Once the compiler is warm, every so many calls of Map.prototype.get write V8's own stack trace to
// the file "traces", as tests/oracle.py reads it, and then spin. It prints "traced" after TRACES
// of them. If gc() is exposed, it collects all garbage now and then.
'use strict';
const fs = require('fs');

const PERIOD = 211;
const SPIN_MICROSECONDS = 1000;
const TRACES_PER_COLLECTION = 100;

const output = fs.openSync('traces', 'w');
const original = Map.prototype.get;
const wanted = Number(process.env.TRACES);
let calls = 0;
let traces = 0;
let step = 0;

// Builtins such as Array.prototype.map have no line.
function spell(error, sites) {
  const frames = sites.filter((site) => site.getLineNumber() && !site.isAsync()).reverse();
  return frames.map((site) => `${site.getFunctionName() ?? ''}:${site.getLineNumber()}`).join(';');
}

function trace() {
  const holder = {};
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = spell;
  Error.captureStackTrace(holder, trace);
  fs.writeSync(output, `${holder.stack}\n`);
  if (++traces % TRACES_PER_COLLECTION === 0) globalThis.gc?.();
  if (traces === wanted) fs.writeSync(1, 'traced\n');
}

function spinHere() {
  const used = () => { const { user, system } = process.cpuUsage(); return user + system; };
  for (const end = used() + SPIN_MICROSECONDS; used() < end;);
}

Map.prototype.get = function get(key) {
  if ((calls += step) === PERIOD) spinHere(trace(calls = 0));
  return original.call(this, key);
};

process.on('warm', () => { step = 1; });
