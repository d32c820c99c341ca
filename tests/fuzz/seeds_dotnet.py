"""A tiny CoreCLR, as version 8 and with the descriptor of 10, with code of every kind."""
import collections
import json
import re
import struct

import seeds_ecma335
from fake_target import BASE, CODE_PROT, EXECUTABLE, LOSS, PAGE, TICK, WALK, WRITE, Memory, words
from harness import ROOT

NAMES = ["Space.Outer+Inner[Space.Outer[,],?]::Run[Space.Outer[,]](int32[,],method(native int))",
         "Space.Outer::Run(Space.Outer+Inner[object,Space.Outer+Inner],void*)",
         "Space.Outer::Run(int32,string[],!0&)", "dynamicClass::first", "dynamicClass::second",
         "stub<FixupPrecode>", "stub<JumpStub>"]
OFFSETS = re.findall(r'X\((\w+), "(\w+)", "(\S+)", (\d+)\)',
                     (ROOT / "user/runtimes/dotnet/layout.h").read_text())
AT = {name: int(offset) for name, _, _, offset in OFFSETS}
CONTRACTS = {"EcmaMetadata": 1, "ExecutionManager": 2, "Loader": 1, "RuntimeTypeSystem": 1}
COLLECTIBLE_HEAP, INSTANTIATED, DYNAMIC = 3, 5, 7
GENERIC, ARRAY = 0x10, 0x80000
CODE = bytes.fromhex("55 4883ec20 90 4883c420 5d c3")
UNWIND_INFO = bytes.fromhex("01050200 0532 0150")


class Clr(Memory):
    def __init__(self, major):
        super().__init__()
        self.major = major

    def new(self, **fields):
        """Leaves out what lies before the first field, to keep the seed small."""
        first = min(AT[name] for name in fields) & ~7
        address = self.put(bytes(max(AT[name] for name in fields) + 8 - first)) - first
        for name in sorted(fields, key=AT.get):
            self.set(address + AT[name], fields[name])
        return address

    def module(self, emitted):
        root = seeds_ecma335.metadata()
        if emitted:
            saved = words(len(root), 0) + (words(self.put(root)) if self.major == 8 else root)
            return self.new(module_assembly=self.new(assembly_image=0),
                            module_emitted=self.put(saved))
        image = seeds_ecma335.image(root)
        layout = self.new(layout_base=self.put(image), layout_size=len(image), layout_flags=1)
        return self.new(module_assembly=self.new(assembly_image=self.new(image_layout=layout)))

    def type(self, module, row, flags=0, dictionaries=0):
        return self.new(type_flags=flags, type_base_size=40, type_module=module, type_canonical=0,
                        type_flags2=row << (16 if self.major == 8 else 8),
                        type_dictionaries=dictionaries)

    def method(self, owner, row, **fields):
        """It follows its chunk, which starts with the type."""
        self.put(words(owner).ljust(AT["chunk_bytes"], b"\0"))
        return self.new(method_token=row, **{"method_flags": 0, **fields})

    def methods(self):
        module = self.module(emitted=False)
        plain = self.type(module, 1)
        arguments = self.put(words(self.type(module, 0, ARRAY, plain), 2))
        dictionaries = self.put(struct.pack("<4x2HQ", 1, 2, arguments)) + 8
        return [self.method(self.type(self.module(emitted=True), 1), 1),
                self.method(self.type(module, 2, GENERIC, dictionaries), 3,
                            method_flags=INSTANTIATED, instance_arguments=arguments,
                            instance_count=1),
                self.new(method_flags=DYNAMIC, dynamic_name=self.string("first")),
                self.method(plain, 2)]

    def heap(self, methods):
        """Its blocks are 64 bytes apart, and the last is one of stubs."""
        start = self.put(UNWIND_INFO.ljust(320, b"\0"), PAGE)
        for n, method in enumerate(methods, 1):
            header = self.new(header_method=method, header_nr_parts=1, header_parts=0)
            self.put(bytes(8))
            part = struct.pack("<3I", n * 64, n * 64 + len(CODE), 0)
            self.write(header + AT["header_parts"], part)
            self.write(start + n * 64 - 8, words(header) + CODE)
        self.set(start + 248, 1)
        nibbles = self.put(words(0x10000000_00101010))
        heap = self.new(heap_end=start + 320, heap_map_base=start, heap_map=nibbles)
        return nibbles, start, self.new(section_start=start, section_end=start + 320,
                                        section_flags=COLLECTIBLE_HEAP, section_heap=heap)

    def precompiled(self, method):
        start = self.put(UNWIND_INFO + CODE)
        buckets = self.put(words(1, *[0] * 7, start + 8, 0, 0, 0, method >> 1, 0, 0, 0))
        parts = self.put(struct.pack("<3I", 8, 8 + len(CODE), 0))
        image = self.new(precompiled_composite=0, precompiled_parts=parts, precompiled_nr_parts=1,
                         precompiled_map=0)
        self.put(words(0, buckets, 0, 1))
        self.set(image + AT["precompiled_composite"], image)
        return self.new(section_start=start, section_end=start + 32, section_flags=0,
                        section_module=self.new(module_precompiled=image))

    def range_map(self, *sections):
        node = 0
        for section in sections:
            node = self.new(fragment_next=node, fragment_section=section)
        for _ in range(5):
            node = self.put(words(node).ljust(2048, b"\0"))
        return node

    def describe(self, range_map):
        types = collections.defaultdict(dict)
        for name, owner, field, _ in OFFSETS:
            types[owner][field] = AT[name]
        text = json.dumps({"types": types, "contracts": CONTRACTS,
                           "globals": {"ExecutionManagerCodeRangeMapAddress": [0]}})
        self.define("DotNetRuntimeContractDescriptor", self.put(struct.pack(
            "<8s2I3Q", b"DNCCDAC", 0, len(text), self.string(text), 1, self.put(words(range_map)))))

    def compiler(self):
        """getJit() gives an object whose first virtual method is the one to probe."""
        function = self.put(bytes.fromhex("488d05 01000000 c3"))
        self.define("getJit", function)
        self.define(".rela.dyn", self.put(words(function + 8, 8, BASE, BASE, 8, function)), 48)


def tiny_clr(major):
    clr = Clr(major)
    stubs = clr.put(bytes.fromhex("ff25fa3f0000 4c8b15"), PAGE)
    clr.map(stubs, PAGE, CODE_PROT, "/memfd:doublemapper")
    *compiled, last = clr.methods()
    nibbles, start, heap = clr.heap(compiled)
    range_map = clr.range_map(heap, clr.precompiled(last))
    clr.define("coreclr_initialize")
    clr.define("g_dacTable", clr.put(words(range_map)))
    clr.define(".bss", range_map, 8)
    clr.define(".data", clr.string(f"@(#)Version {major}.0"), 16)
    clr.compiler()
    if major > 8:
        clr.describe(range_map)
    name = clr.string("second")
    clr.hit(0, compiled[-1], blobs={1: (name, 7)})
    clr.then(WRITE, compiled[-1] + AT["dynamic_name"], name)
    clr.then(WALK)
    clr.then(WRITE, nibbles, 0x10000000_00101000)
    for event in WALK, EXECUTABLE, TICK, WALK, LOSS, WALK:
        clr.then(event, start, PAGE)
    return clr


def write_seeds(folder):
    for major in 8, 10:
        tiny_clr(major).save(folder / str(major))
