// node typecheck.js TYPESCRIPT [MODULES [ROUNDS]] [--pause]
//
// Real work for V8: the TypeScript compiler, whose folder is TYPESCRIPT, checks generated sources.
// It prints "running" once a first round has warmed it up, and "done" after ROUNDS more. With
// --pause it waits for a line of input after each of the two. The defaults take about 10 s.
'use strict';
const fs = require('fs');
const path = require('path');

const [folder, modules = 120, rounds = 3] = process.argv.slice(2).filter((a) => a !== '--pause');
const ts = require(path.resolve(folder));

function source(n) {
  const before = Math.max(n - 1, 0);
  return `${n ? `import { Store${before}, Shape${before}, area${before} } from './m${before}';` : ''}
export interface Row${n} { id: number; name: string; tags: string[]; next?: Row${n}; f${n}: boolean }
export type Shape${n} = { kind: 'circle'; r: number } | { kind: 'box'; w: number; h: number }
  | { kind: 'group${n}'; parts: Shape${before}[] };
type Deep<T> = { readonly [K in keyof T]?: T[K] extends object ? Deep<T[K]> : T[K] };
type Getters<T> = { [K in keyof T & string as \`get\${Capitalize<K>}\`]: () => T[K] };
export function area${n}(shape: Shape${n}): number {
  switch (shape.kind) {
    case 'circle': return Math.PI * shape.r ** 2;
    case 'box': return shape.w * shape.h;
    default: return shape.parts.map(area${before}).reduce((a, b) => a + b, 0);
  }
}
export class Store${n}<T extends { id: number }> {
  private rows = new Map<number, T>();
  parent?: Store${before}<T>;
  add(...rows: T[]): this { for (const row of rows) this.rows.set(row.id, row); return this; }
  pick<K extends keyof T>(key: K): T[K][] { return [...this.rows.values()].map((r) => r[key]); }
  async group<K extends string>(by: (row: T) => K): Promise<Partial<Record<K, T[]>>> {
    const groups: Partial<Record<K, T[]>> = {};
    for (const [, row] of this.rows) (groups[by(row)] ??= []).push(row);
    return groups;
  }
}
export async function use${n}(patch: Deep<Row${n}>, getters: Getters<Row${n}>) {
  const store = new Store${n}<Row${n}>().add({ id: ${n}, name: getters.getName(), tags: [], f${n}: true });
  const [groups, names] = await Promise.all([
    store.group((row) => (row.f${n} ? 'yes' : 'no')),
    store.pick('tags').flat().filter((tag) => tag !== patch.next?.name).sort(),
  ]);
  return Object.entries(groups).map(([key, rows]) => ({ key, names, size: rows.length }));
}
`;
}

function check() {
  const options = { strict: true, noEmit: true, types: [], lib: ['lib.es2022.d.ts'], target: 9, module: 1 };
  const files = new Map(Array.from({ length: modules }, (_, n) => [`/made/m${n}.ts`, source(n)]));
  const host = ts.createCompilerHost(options);
  host.fileExists = (name) => files.has(name) || ts.sys.fileExists(name);
  host.readFile = (name) => files.get(name) ?? ts.sys.readFile(name);
  host.directoryExists = () => true;
  const errors = ts.getPreEmitDiagnostics(ts.createProgram([...files.keys()], options, host));
  if (errors.length) throw new Error(ts.formatDiagnostics(errors.slice(0, 5), host));
}

function say(word) {
  fs.writeSync(1, `${word}\n`);
  const byte = Buffer.alloc(1);
  while (process.argv.includes('--pause') && fs.readSync(0, byte) && byte[0] !== 10);
}

check();
say('running');
process.emit('warm');
for (let round = 0; round < rounds; round++) check();
say('done');
