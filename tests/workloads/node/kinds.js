// node --allow-natives-syntax kinds.js
//
// Makes code of every kind and with every sort of name, once before it prints "running" and once
// before "done". It waits for a line after each. A worker thread does the same.
'use strict';
const vm = require('vm');
const { Worker, isMainThread, workerData } = require('worker_threads');
const { pause } = require('./orders');
const wasm = require('./wasm');

const kept = [];

function compile(f) {
  %PrepareFunctionForOptimization(f);
  f(1);
  %CompileBaseline(f);
  %OptimizeFunctionOnNextCall(f);
  f(2);
  kept.push(f);
}

function make(tag) {
  const run = (source, options) => vm.runInThisContext(source, { filename: `${tag}.js`, ...options });
  const named = (name) => run(`({ ${JSON.stringify(`${tag}_${name}`)}(x) { return x + 1; } })`);
  const locals = Array.from({ length: 80 }, (_, i) => `v${i}`);

  for (const name of ['plain', 'größe', '関数😀', 'L'.repeat(20000), 'a\nb\x1b[2J\0c\ud800'])
    compile(Object.values(named(name))[0]);
  compile(run('\n\n  (x => x + 2)'));
  compile(run(`var ${tag} = { é: {} }; ${tag}.é.関 = function (x) { return x; }`));
  compile(run(`0;\r\n0;\r0;\u2028'😀'; (function ${tag}_lines(x) { return x; })`));
  compile(run(`(function ${tag}_offset(x) { return x; })`, { lineOffset: 10, columnOffset: 100 }));
  compile(run(`/*${'€\n'.repeat(5000)}*/(function ${tag}_far(x) { return x; })`,
    { filename: `${'/folder'.repeat(9)}/${tag}`.slice(7) + '/€.js' }));
  compile(run(`(function ${tag}_locals(x) { let ${locals}; return () => [${locals}]; })`));
  compile(new Function('x', `return x + ${tag.length}`));

  const warm = run(`(function ${tag}_warm(x) { return x + 3; })`);
  for (let i = 0; i < 200000; i++) warm(i);
  const regexp = new RegExp(`${tag}+[é€]\\d`, 'gi');
  for (let i = 0; i < 10; i++) ['latin', 'wide €'].forEach((text) => regexp.test(text.repeat(9)));
  const exports = wasm.instantiate(`${tag}_späť`);
  for (let i = 0; i < 3000; i++) exports.spin(20000) + exports.relay(10);
  kept.push(warm, regexp, exports);
}

const turn = workerData ?? new Int32Array(new SharedArrayBuffer(4));
const reach = (n) => {
  for (let now; (now = Atomics.load(turn, 0)) < n;) Atomics.wait(turn, 0, now);
};
const pass = (n) => Atomics.store(turn, 0, n) && Atomics.notify(turn, 0);

if (isMainThread) {
  new Worker(__filename, { workerData: turn }).on('online', () => {
    make('early');
    reach(1);
    pause('running');
    pass(2);
    make('late');
    reach(3);
    pause('done');
    process.exit();
  });
} else {
  make('earlyWorker');
  pass(1);
  reach(2);
  make('lateWorker');
  pass(3);
  reach(4);
}
