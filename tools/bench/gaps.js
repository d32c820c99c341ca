// As Gaps.java, 50 calls deep.
'use strict';

function spin(ms) {
  let last = performance.now(), lost = 0;
  for (let now, end = last + ms; (now = performance.now()) < end; last = now)
    if (now - last > 0.002) lost += now - last;
  return lost * 1e6;
}

const down = (depth, ms) => (depth > 0 ? down(depth - 1, ms) + 1 : spin(ms));

require('readline').createInterface({ input: process.stdin })
  .on('line', (line) => console.log(`lost ${Math.round(down(50, Number(line)))}`));
