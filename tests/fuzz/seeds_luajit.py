"""A VM with two traces in one area, which is then flushed."""
import struct

from fake_target import (CODE_PROT, DATA_PROT, EXECUTABLE, FORK, LOSS, PAGE, UNMAPPED, WALK, Memory,
                         words)

NAMES = ["TRACE_EXITS", "TRACE_1::a.lua:9", "TRACE_2::(string):9"]
STRING, THREAD, PROTO, TRACE = 4, 6, 7, 9
THREAD_BYTES, PROTO_BYTES, BLOCK_BYTES = 96, 104, 5120


def trace(memory, number, chunk, code):
    name = memory.put(struct.pack("<9xB10xI", STRING, len(chunk)) + chunk + b"\0")
    lines = memory.put(b"\1\2\3")
    proto = memory.put(struct.pack("<9xB2xI48xQ2IQ16x", PROTO, 4, name, 7, 3, lines))
    return memory.put(struct.pack("<9xB54x2Q2IQI3H", TRACE, proto, proto + PROTO_BYTES + 8, 0, 64,
                                  code, 0, 0, 16, number))


def write_seeds(folder):
    memory = Memory()
    thread = memory.put(bytes(THREAD_BYTES + BLOCK_BYTES))
    state = thread + THREAD_BYTES
    area = memory.put(words(0, PAGE) + b"\x6a\0\xeb\x7a", PAGE)
    slots = memory.put(words(0, trace(memory, 1, b"@a.lua", area + 4032),
                             trace(memory, 2, b"return", area + 3968), 0))
    memory.write(thread, struct.pack("<9xB6xQ", THREAD, state))
    array, current = words(slots, 4 << 32 | 3), words(area, area + 3968, area + 160, PAGE)
    memory.write(state + 64, array + words(area + 16) + current)
    memory.define("luaJIT_setmode")
    memory.map(thread, BLOCK_BYTES, DATA_PROT)
    memory.map(area, PAGE, CODE_PROT)
    memory.hit(0, state)
    for event in UNMAPPED, EXECUTABLE, WALK, FORK, WALK, LOSS, WALK:
        memory.then(event, area, PAGE)
    memory.save(folder / "vm")
