// node workers.js
//
// After a line of input, a worker thread starts and spends half a second in V8's builtins.
'use strict';
const { Worker, isMainThread } = require('worker_threads');
const { pause } = require('./orders');

function fill(size) {
  const map = new Map();
  for (let i = 0; i < size; i++) map.set(`k${i}`, [i].join());
}

if (isMainThread) {
  pause('running');
  new Worker(__filename).on('exit', () => pause('done'));
} else {
  for (const end = process.cpuUsage().user + 500000; process.cpuUsage().user < end;) fill(2000);
}
