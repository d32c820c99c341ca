// For each line "DEPTH MILLISECONDS", spins for that long below that many calls of down().
let sink = 0;

function spin(milliseconds) {
  for (const end = Date.now() + milliseconds; Date.now() < end;)
    for (let i = 0; i < 10000; i++) sink = (sink + i) | 0;
}

function down(depth, milliseconds) {
  if (depth > 1) down(depth - 1, milliseconds);
  else spin(milliseconds);
  sink++;
}

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  down(...line.split(" ").map(Number));
  console.log("done");
});
