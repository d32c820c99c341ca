"""A small heap with a function of each kind, in the layout that fuzz_v8.c states."""
import struct

BASE = 0x40000
CODE, STREAM, SHARED, SCRIPT, SCOPE, WEAK_LIST, REGEXP, FREE_SPACE, ARRAY = range(200, 209)
ONE_BYTE, TWO_BYTE, CONS, SLICED = 8, 0, 1, 3
WEAK = 2
INSTRUCTIONS = bytes.fromhex("554889e5 488be55d 4883f902 7f03 c21000 415a 488d24cc 4152 c3")


def smi(n):
    return n << 32


class Heap:
    def __init__(self):
        self.memory = bytearray(64)

    def put(self, *words, tail=b""):
        address = BASE + len(self.memory)
        self.memory += struct.pack(f"<{len(words)}Q", *words) + tail + bytes(-len(tail) % 8)
        return address

    def set(self, address, word):
        struct.pack_into("<Q", self.memory, address - BASE, word)

    def map(self, kind):
        return self.put(0, smi(kind)) + 1

    def new(self, kind, *words, tail=b""):
        return self.put(self.map(kind), *words, tail=tail) + 1

    def string(self, text, kind=ONE_BYTE):
        return self.new(kind, smi(len(text)), tail=text.encode("latin1" if kind else "utf-16-le"))

    def code(self, kind, deopt_data=0):
        code = self.new(CODE, deopt_data, 0, 0, 0, 0, smi(kind), len(INSTRUCTIONS))
        stream_map = self.map(STREAM)
        self.memory += bytes((32 - len(self.memory)) % 64)
        stream = self.put(stream_map, code, 0, 0, tail=INSTRUCTIONS)
        self.set(code + 31, stream + 1)
        self.set(code + 39, stream + 32)
        return code


def add_javascript(heap):
    name = heap.new(CONS, smi(4), heap.string("a."), heap.string("関€", TWO_BYTE))
    source = heap.new(SLICED, smi(9), heap.string("0\r\n1\n() => 2"), smi(1))
    functions = heap.new(ARRAY, smi(1), 0)
    script = heap.new(SCRIPT, source, heap.string("a.js"), *[0] * 8, functions)
    scope = heap.new(SCOPE, 5 << 12, 0, smi(1), 0, 0, heap.string(""), 0, name, smi(5))
    shared = heap.new(SHARED, heap.code(10), scope, script)
    heap.set(functions + 15, shared | WEAK)
    heap.code(12, heap.new(ARRAY, smi(2), 0, shared))
    heap.new(REGEXP, 0, heap.string("a+"), smi(3), heap.code(3))
    roots = heap.put(heap.new(WEAK_LIST, smi(1), smi(1), script | WEAK))
    heap.set(BASE + 16, roots + 8)


def add_wasm(heap):
    wire = b"\0asm\1\0\0\0" + b"\1\1\0" + b"\0\x0e\4name" + b"\1\7\1\0\4spin"
    module = heap.put(0, 0, 0, 1, 0, 0, heap.put(heap.put(tail=wire), len(wire)))
    start = heap.put(tail=INSTRUCTIONS)
    heap.set(module, heap.put(0, 0, 0, 0, start, heap.put(module, start, len(INSTRUCTIONS), 4), 0))
    heap.set(BASE + 32, heap.put(0, heap.put(0, 0, 0, 0, start, start + 64, module), 0, 0, 1))


def write_seeds(folder):
    heap = Heap()
    add_javascript(heap)
    add_wasm(heap)
    (folder / "heap").write_bytes(heap.memory)
    pieces = struct.pack("<II2sII4s", 2, 1, b"ab", 2, 2, "😀".encode("utf-16-le"))
    (folder / "pieces").write_bytes(pieces)
