"""A small heap with a function of each kind, in the layout that fuzz_v8.c states."""
import struct

from fake_target import BASE, CODE_PROT, DATA_PROT, Memory, words

NAMES = ["JS:*a.関€ a.js:3:2", "JS:+a.関€ a.js:3:2", "JS:^a.関€ a.js:3:2", "JS:spin-0-liftoff",
         "RegExp.> src: 'a+' flags: 'gi'", "JS:^late b.js:2:1", "RegExp.> src: 'b+' flags: 'g'",
         "JS:*a.関€ a.js:3:2 inlined", "JS:+a.関€ a.js:3:2 inlined", "JS:~a.関€ a.js:3:2 a.js:2",
         *(f"JS:a.関€ a.js at {offset}: line {line}" for offset, line in
           [(1, 3), (1, 1), (2, 2), (8, 2), (8, 3), (19, 1)]),
         "deopt: hole at line 2", "? ?:0"]  # an interpreted call that waits for the hits
CODE, STREAM, SHARED, SCRIPT, SCOPE, WEAK_LIST, REGEXP, FREE_SPACE, ARRAY = range(200, 209)
BYTES, BYTECODE = 209, 210
SPARKPLUG, MAGLEV, TURBOFAN = 10, 11, 12
ONE_BYTE, TWO_BYTE, CONS, SLICED = 8, 0, 1, 3
WEAK = 2
FUNCTION, MOVE, REGEXP_START, REGEXP_END = range(4)
DEOPT = 10
INSTRUCTIONS = bytes.fromhex("554889e5 488be55d 4883f902 7f03 c21000 415a 488d24cc 4152 c3")


def smi(n):
    return n << 32


def varints(*numbers):
    """Each has its sign in the lowest bit."""
    out = bytearray()
    for n in numbers:
        n = 2 * n if n >= 0 else -2 * n - 1
        while n > 127:
            out.append(n & 127 | 128)
            n >>= 7
        out.append(n)
    return bytes(out)


def positions(*entries):
    """From (offset, position in the script, number of the inlined call)."""
    packed = [(-1, 0)] + [(offset, at + 1 << 1 | call << 31) for offset, at, call in entries]
    return b"".join(varints(b[0] - a[0], b[1] - a[1]) for a, b in zip(packed, packed[1:]))


def safepoints(header_bytes, entry):
    """One entry, whose fields are a byte each."""
    return struct.pack("<III", 0, 1, 1 | 1 << 4 | 1 << 7).ljust(header_bytes, b"\0") + entry


class Heap(Memory):
    def record(self, *fields, tail=b""):
        return self.put(words(*fields) + tail)

    def map_of(self, kind):
        return self.record(0, smi(kind)) + 1

    def new(self, kind, *fields, tail=b""):
        return self.record(self.map_of(kind), *fields, tail=tail) + 1

    def text(self, text, kind=ONE_BYTE):
        return self.new(kind, smi(len(text)), tail=text.encode("latin1" if kind else "utf-16-le"))

    def array(self, *slots):
        return self.new(ARRAY, smi(len(slots)), *slots)

    def byte_array(self, data):
        return self.new(BYTES, smi(len(data)), tail=data)

    def code(self, kind, deopt_data=0, table=b"", instructions=INSTRUCTIONS, after=b"",
             relocations=b""):
        code = self.new(CODE, deopt_data, self.byte_array(table), 0, 0, 0, smi(kind),
                        len(instructions))
        stream_map, relocations = self.map_of(STREAM), self.byte_array(relocations[::-1])
        self.bytes += bytes((32 - len(self.bytes)) % 64)
        stream = self.record(stream_map, code, relocations, 0, tail=instructions + after)
        self.set(code + 31, stream + 1)
        self.set(code + 39, stream + 32)
        return code


def add_turbofan(heap, shared):
    calls = heap.byte_array(struct.pack("<Qi4x", 5 + 1 << 1, 0))
    data = heap.array(0, shared, heap.array(shared | WEAK), calls)
    exit = struct.pack("<BBIBBIBBB", 15 << 2 | 3, 4, 2, 16 << 2 | 3, 0, 0, 17 << 2 | 3, 0, 0)
    code = heap.code(TURBOFAN, data, positions((0, 0, 1), (8, 5, 0)),
                     after=safepoints(12, bytes([8, 0 + 1, 20 + 1])), relocations=exit)
    heap.define("reasons", heap.record(heap.string("hole")), 8)
    heap.hit(DEOPT, 0, 0, struct.unpack_from("<Q", heap.bytes, code + 39 - BASE)[0] + 8)


def add_maglev(heap, shared):
    """The call's translation has the check's as its basis."""
    counts = struct.pack("<8i", 2, 2, 0, 0, 3, 1, 0, 1)
    heap.define("_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts",
                heap.put(counts), len(counts))
    check = bytes([4, 0, 2, 2, 1, 0, 0, 5, 9])
    call = bytes([4, len(check), 4, 4, 8 + 1, 7, 1, 0, 4, 0])
    data = heap.array(heap.byte_array(check + call), shared, heap.array(shared), 0, 0, smi(1), 0,
                      0, smi(0), smi(16), 0, smi(len(check)), smi(20))
    heap.code(MAGLEV, data, instructions=bytes.fromhex("9090 0f8508000000").ljust(24, b"\x90"),
              after=safepoints(16, bytes([12, 1 + 1, 20 + 1, 0])))


def add_interpreted_call(heap, shared, bytecode):
    """A handler has been interrupted at the second bytecode."""
    function = heap.new(ARRAY, 0, 0, shared)
    sp = heap.record(smi(23), bytecode, 0, function, function, 0, 0)
    frames = b"".join(words(0, sp, sp + 40, end, 0, heap.string(name), heap.string("native"), 0)
                      for name, end in [("Builtins_LdarHandler", sp),
                                        ("Builtins_InterpreterEntryTrampoline", sp + 56)])
    thread = words(*[0] * (4 + 9), 23 + 2, 0, 0, bytecode, *[0] * 4)
    node = words(sp + 40, *[0] * 13, shared)
    for name, array in ("frames", frames), ("thread", thread), ("nodes", node):
        heap.define(name, heap.put(array), len(array))


def add_bytecode(heap):
    """One of two bytes, and one with a prefix."""
    sizes = bytes([1, 1, 2, 1, 1, 3, 1, 1, 5])
    heap.define("_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE", heap.put(sizes), 9)
    return heap.new(BYTECODE, smi(6), heap.byte_array(positions((-1, 5, 0), (2, 2, 0))),
                    tail=bytes([2, 0, 0, 2, 0, 0]))


def add_javascript(heap):
    name = heap.new(CONS, smi(4), heap.text("a."), heap.text("関€", TWO_BYTE))
    source = heap.new(SLICED, smi(9), heap.text("0\r\n1\n() => 2"), smi(1))
    functions = heap.new(ARRAY, smi(1), 0)
    script = heap.new(SCRIPT, source, heap.text("a.js"), *[0] * 8, functions)
    scope = heap.new(SCOPE, 5 << 12, 0, smi(1), 0, 0, heap.text(""), 0, name, smi(5))
    bytecode = add_bytecode(heap)
    shared = heap.new(SHARED, heap.code(SPARKPLUG, bytecode, bytes([4, 4, 8])), scope, script, 0)
    heap.set(functions + 15, shared | WEAK)
    add_turbofan(heap, shared)
    add_maglev(heap, shared)
    add_interpreted_call(heap, shared, bytecode)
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
