"""The memory of a tiny JVM, in the shape of 17 and in that of 25. Every field has 8 bytes."""
import collections
import re

from fake_target import CODE_PROT, DATA_PROT, WALK, Memory, words
from harness import ROOT

NAMES = ["I2C/C2I adapters", "Interpreter: method entry point", "StubRoutines", "group::copy",
         "void a.A$$Lambda/0x800.run𝒜(int[][], java.lang.String)",
         "void a.A$$Lambda/0x800.run𝒜(int[][], java.lang.String) a/A.java:3",
         "deopt: unloaded at line 0"]
VARIABLES = [f"gHotSpotVM{name}" for name in """
    Structs StructEntryArrayStride StructEntryTypeNameOffset StructEntryFieldNameOffset
    StructEntryTypeStringOffset StructEntryIsStaticOffset StructEntryOffsetOffset
    StructEntryAddressOffset Types TypeEntryArrayStride TypeEntryTypeNameOffset TypeEntrySizeOffset
    """.split()]
COMMIT, FREE, VTABLE_STUB = range(3)
TRAP = 6
SEGMENT_SHIFT = 9
POOL_CACHE = 0x1000
BLOCK, HEADER, CODE = 16, 256, 128
STATIC = {"VM_MAJOR_VERSION", "CODE_CACHE_HEAP", "CODE_CACHE_HEAPS", "INTERPRETER_QUEUE"}
SIZES = {"SIZEOF_BLOCK": BLOCK, "SIZEOF_POOL": 32, "SIZEOF_CONST": 40, "SIZEOF_PC": 16}
LEFT_OUT = {8: {"NMETHOD_IMMUTABLE_DATA", "BLOB_CODE_BEGIN", "CODE_CACHE_HEAPS"},
            17: {"NMETHOD_IMMUTABLE_DATA", "BLOB_CODE_OFFSET", "CODE_CACHE_HEAP"},
            25: {"NMETHOD_SCOPES_BEGIN", "BLOB_CODE_BEGIN", "CODE_CACHE_HEAP"}}
COMPILED = bytes.fromhex("89842400c0feff 55 4883ec20 4883c420 5d 493b6728 0f8700000000 c3"
                         "4881ec28000000 48896c2420 55488bec c9c3 57565150 58595e5fc3")
INTERPRETED = bytes.fromhex("584c8d74ccf8 5055488bec4155 c9415d488be3 41ffe5 4883e4f050 498be5")


class Jvm(Memory):
    def __init__(self, version):
        super().__init__()
        self.version = version
        listing = (ROOT / "user/runtimes/hotspot/layout.def").read_text()
        self.names = dict(re.findall(r'^\w+\((\w+), "([^"]+)"', listing, re.M))
        self.offsets, ends = {}, collections.Counter()
        for item, name in self.names.items():
            owner = re.sub("nmethod|CompiledMethod", "CodeBlob", name.split("::")[0])
            owner = owner.replace("GrowableArray<int>", "GrowableArrayBase")
            if item not in STATIC | SIZES.keys() | LEFT_OUT[version]:
                self.offsets[item] = ends[owner]
                ends[owner] += 16 if item in ("HEAP_MEMORY", "HEAP_SEGMAP") else 8

    def fields(self, **values):
        placed = {self.offsets[item] // 8: v for item, v in values.items() if item in self.offsets}
        return words(*(placed.get(n, 0) for n in range(max(placed) + 1)))

    def symbol(self, text):
        return self.put(words(len(text)) + text)

    def method(self):
        symbols = [b"run\xed\xa0\xb5\xed\xb2\x9c", b"([[ILjava/lang/String;)V", b"A.java"]
        holder = self.put(words(self.symbol(b"a/A$$Lambda+0x800")))
        pool = self.put(self.fields(POOL_LENGTH=4, POOL_HOLDER=holder, POOL_FILE_INDEX=3,
                                    POOL_CACHE=POOL_CACHE)
                        + words(0, *map(self.symbol, symbols)))
        constant = self.fields(CONST_POOL=pool, CONST_NAME_INDEX=1, CONST_SIGNATURE_INDEX=2,
                               CONST_FLAGS=1, CONST_CODE_SIZE=0)
        return self.put(words(self.put(constant + b"\x03\xff\x04\x08\x11\0")))

    def blob(self, block, name, code):
        at, method, one = block + BLOCK, self.method(), self.version > 17
        data = HEADER + CODE
        header = self.fields(
            BLOB_NAME=self.string(name), BLOB_SIZE=data + 64, BLOB_DATA_OFFSET=data,
            BLOB_FRAME_WORDS=6, BLOB_FRAME_COMPLETE=12, BLOB_CODE_BEGIN=at + HEADER,
            BLOB_CODE_OFFSET=HEADER, NMETHOD_METHOD=method, NMETHOD_LEVEL=4,
            NMETHOD_STUB_OFFSET=data - 16, NMETHOD_EXCEPTION_OFFSET=data - 8,
            NMETHOD_METADATA_OFFSET=data, BLOB_MUTABLE_DATA=at + data, NMETHOD_IMMUTABLE_DATA=at,
            NMETHOD_PCS_OFFSET=data + 8, NMETHOD_DEPENDENCIES_OFFSET=data + 40,
            NMETHOD_SCOPES_OFFSET=data + 40, NMETHOD_SCOPES_BEGIN=at + data + 40)
        scopes = bytes(byte + one for byte in (0, 0, 1, 1, 0, 1, 5))
        self.write(block, words(1, 1) + header.ljust(HEADER, b"\0") + code.ljust(CODE, b"\x90")
                   + words(method, 16, 1, 32, 4) + scopes)
        return at + HEADER

    def tables(self, statics):
        number, structs, types = self.string("long"), b"", b""
        for item, name in self.names.items():
            if item in SIZES:
                types += words(self.string(name), SIZES[item])
            elif item not in LEFT_OUT[self.version]:
                where = self.put(words(statics[item])) if item in STATIC else self.offsets[item]
                structs += words(*map(self.string, name.rsplit("::", 1)), number, item in STATIC,
                                 where)
        values = (self.put(structs + words(0)), 40, 0, 8, 16, 24, 32, 32,
                  self.put(types + words(number, 8, 0)), 16, 0, 8)
        for name, value in zip(VARIABLES, values):
            self.define(name, self.put(words(value)))


def tiny_jvm(version):
    memory = Jvm(version)
    codelet = memory.fields(CODELET_SIZE=CODE,
                            CODELET_DESCRIPTION=memory.string("method entry point"))
    blobs = [("Interpreter", codelet + INTERPRETED), ("StubRoutines", COMPILED),
             ("I2C/C2I adapters", INTERPRETED), ("nmethod", COMPILED)]
    size = len(blobs) + 1 << SEGMENT_SHIFT
    start, segmap = memory.put(bytes(size)), memory.put(bytes(len(blobs)) + b"\1")
    interpreter, stubs, _, method = [memory.blob(start + (n << SEGMENT_SHIFT), *blob)
                                     for n, blob in enumerate(blobs)]
    heap = memory.put(words(start, start + size, segmap, segmap + len(blobs) + 1, SEGMENT_SHIFT))
    routine = memory.put(words(0, memory.string("group"), memory.string("copy"), stubs + 8,
                               stubs + 64))
    memory.define("_ZN12StubCodeDesc5_listE", memory.put(words(routine)))
    memory.tables({
        "VM_MAJOR_VERSION": version,
        "CODE_CACHE_HEAP": heap,
        "CODE_CACHE_HEAPS": memory.put(words(1, memory.put(words(heap)))),
        "INTERPRETER_QUEUE": memory.put(words(interpreter, CODE, CODE)),
    })
    memory.map(start, size, CODE_PROT | DATA_PROT)
    for probe in FREE, COMMIT, FREE:
        memory.hit(probe, blobs={0: (method - HEADER, 1 << SEGMENT_SHIFT)})
    memory.hit(VTABLE_STUB, 0, 0, method)
    memory.then(WALK)
    memory.hit(TRAP, method + 8, 0)
    slots = memory.put(words(0, 0, POOL_CACHE, 0, 0, memory.method(), 0, 0))
    frame = words(interpreter, slots, slots + 64, slots + 80, interpreter,
                  *map(memory.string, ("Interpreter: invoke", "interpreter", "hotspot")))
    memory.define("frames", memory.put(frame), len(frame))
    return memory


def write_seeds(folder):
    for version in LEFT_OUT:
        tiny_jvm(version).save(folder / str(version))
