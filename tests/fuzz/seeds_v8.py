"""A small heap with a function of each kind, in the layout that fuzz_v8.c states."""
import struct

from fake_target import BASE, CODE_PROT, DATA_PROT, Memory, words

NAMES = ["JS:*a.関€ a.js:3:2", "JS:^a.関€ a.js:3:2", "JS:spin-0-liftoff",
         "RegExp.> src: 'a+' flags: 'gi'", "JS:^late b.js:2:1", "RegExp.> src: 'b+' flags: 'g'"]
CODE, STREAM, SHARED, SCRIPT, SCOPE, WEAK_LIST, REGEXP, FREE_SPACE, ARRAY = range(200, 209)
ONE_BYTE, TWO_BYTE, CONS, SLICED = 8, 0, 1, 3
WEAK = 2
FUNCTION, MOVE, REGEXP_START, REGEXP_END = range(4)
INSTRUCTIONS = bytes.fromhex("554889e5 488be55d 4883f902 7f03 c21000 415a 488d24cc 4152 c3")


def smi(n):
    return n << 32


class Heap(Memory):
    def record(self, *fields, tail=b""):
        return self.put(words(*fields) + tail)

    def map_of(self, kind):
        return self.record(0, smi(kind)) + 1

    def new(self, kind, *fields, tail=b""):
        return self.record(self.map_of(kind), *fields, tail=tail) + 1

    def text(self, text, kind=ONE_BYTE):
        return self.new(kind, smi(len(text)), tail=text.encode("latin1" if kind else "utf-16-le"))

    def code(self, kind, deopt_data=0):
        code = self.new(CODE, deopt_data, 0, 0, 0, 0, smi(kind), len(INSTRUCTIONS))
        stream_map = self.map_of(STREAM)
        self.bytes += bytes((32 - len(self.bytes)) % 64)
        stream = self.record(stream_map, code, 0, 0, tail=INSTRUCTIONS)
        self.set(code + 31, stream + 1)
        self.set(code + 39, stream + 32)
        return code


def add_javascript(heap):
    name = heap.new(CONS, smi(4), heap.text("a."), heap.text("関€", TWO_BYTE))
    source = heap.new(SLICED, smi(9), heap.text("0\r\n1\n() => 2"), smi(1))
    functions = heap.new(ARRAY, smi(1), 0)
    script = heap.new(SCRIPT, source, heap.text("a.js"), *[0] * 8, functions)
    scope = heap.new(SCOPE, 5 << 12, 0, smi(1), 0, 0, heap.text(""), 0, name, smi(5))
    shared = heap.new(SHARED, heap.code(10), scope, script)
    heap.set(functions + 15, shared | WEAK)
    heap.code(12, heap.new(ARRAY, smi(2), 0, shared))
    heap.new(REGEXP, 0, heap.text("a+"), smi(3), heap.code(3))
    roots = heap.record(heap.new(WEAK_LIST, smi(1), smi(1), script | WEAK))
    heap.set(BASE + 16, roots + 8)


def add_wasm(heap):
    wire = b"\0asm\1\0\0\0" + b"\1\1\0" + b"\0\x0e\4name" + b"\1\7\1\0\4spin"
    module = heap.record(0, 0, 0, 1, 0, 0, heap.record(heap.record(tail=wire), len(wire)))
    start = heap.record(tail=INSTRUCTIONS)
    code = heap.record(module, start, len(INSTRUCTIONS), 4)
    heap.set(module, heap.record(0, 0, 0, 0, start, code, 0))
    modules = heap.record(0, 0, 0, 0, start, start + 64, module)
    heap.define("wasm_state", heap.record(heap.record(0, modules, 0, 0, 1)))


def add_hits(heap):
    def blob(data):
        return heap.put(data), len(data)

    def text(string):
        return blob(struct.pack("<II", len(string), 1) + string)

    code = start, size = blob(INSTRUCTIONS)
    heap.hit(FUNCTION, start, size | 10 << 32, 0, 1 | 9 << 32, 2,
             blobs={0: code, 1: text(b"late"), 2: text(b"b.js"), 3: text(b"0\n() => 2")})
    heap.hit(REGEXP_END, start, size, 1, blobs={0: code, 1: text(b"b+")})
    heap.hit(MOVE, start + 64, size, start)


def write_seeds(folder):
    heap = Heap()
    add_javascript(heap)
    add_wasm(heap)
    add_hits(heap)
    heap.map(BASE, len(heap.bytes), CODE_PROT)
    heap.map(BASE, len(heap.bytes), DATA_PROT)
    heap.save(folder / "heap")
    pieces = struct.pack("<II2sII4s", 2, 1, b"ab", 2, 2, "😀".encode("utf-16-le"))
    (folder / "pieces").write_bytes(pieces)
