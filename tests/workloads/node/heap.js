// node heap.js MEGABYTES: fills the heap around a hot function and a RegExp, and prints "running".
'use strict';
const { pause } = require('./orders');

const regexp = /^row(\d+)$/;
const rows = [];

function addRow(id) {
  rows.push({ id, name: regexp.exec(`row${id}`)[1], cells: [id, id + 0.5, {}] });
}

do for (let i = 0; i < 20000; i++) addRow(rows.length);
while (process.memoryUsage().heapUsed < process.argv[2] * 2 ** 20);
pause('running');
