// Assembles a WebAssembly module, so that no binary file is needed.
'use strict';

const leb = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...leb(n >> 7)]);
const sized = (bytes) => [...leb(bytes.length), ...bytes];
const list = (items) => [...leb(items.length), ...items.flat()];
const text = (string) => sized([...Buffer.from(string)]);
const section = (id, bytes) => [id, ...sized(bytes)];

// (n) => { do sum = f(sum * 31 + n); while (--n); return sum; }, where `call` applies f.
const loop = (call) => sized([1, 1, 0x7f, 0x03, 0x40, 0x20, 1, 0x41, 31, 0x6c, 0x20, 0, 0x6a, ...call,
  0x21, 1, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x20, 1, 0x0b]);

// Function 1, `spin`, gets that name in the name section. Function 2, `relay`, has none, and calls
// the import.
exports.assemble = (name) => Uint8Array.from([
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  ...section(1, list([[0x60, 1, 0x7f, 1, 0x7f]])),
  ...section(2, list([[...text('js'), ...text('imported'), 0, 0]])),
  ...section(3, list([[0], [0]])),
  ...section(7, list([[...text('spin'), 0, 1], [...text('relay'), 0, 2]])),
  ...section(10, list([loop([]), loop([0x10, 0])])),
  ...section(0, [...text('name'), ...section(0, text('module')),
    ...section(1, list([[1, ...text(name)]]))]),
]);

exports.instantiate = (name) => new WebAssembly.Instance(
  new WebAssembly.Module(exports.assemble(name)), { js: { imported: (n) => n | 1 } }).exports;
