// node --no-wasm-lazy-compilation streaming.mjs
//
// From an ES module, makes a function too large for a normal page, the members of a class, and
// WebAssembly that is compiled before its names have arrived. It pauses as kinds.js does.
import { pause } from './orders.js';
import { assemble } from './wasm.js';

export const kept = [];

async function make(tag) {
  const large = (0, eval)(`(function ${tag}_large(a) { ${'a = a.x ? a.y + 1 : [a, 2]; a = 1;'.repeat(4000)} })`);
  const Class = (0, eval)(`(class ${tag} { #p = 2; get g() { return this.#p; } *all() { yield 1; } })`);
  const bytes = assemble(`${tag}_streamed`);
  const body = new ReadableStream({
    async start(stream) {
      stream.enqueue(bytes.slice(0, -8));
      await new Promise((resolve) => setTimeout(resolve, 300));
      stream.enqueue(bytes.slice(-8));
      stream.close();
    },
  });

  for (let i = 0; i < 400; i++) large(1);
  for (let i = 0; i < 30000; i++) [new Class().g, ...new Class().all()].at(0);
  kept.push(large, Class, await WebAssembly.compileStreaming(
    new Response(body, { headers: { 'content-type': 'application/wasm' } })));
}

// Node 24 exits during a background compilation, unless its event loop has something else.
const keepAlive = setInterval(() => {}, 1000);
await make('early');
pause('running');
await make('late');
pause('done');
clearInterval(keepAlive);
