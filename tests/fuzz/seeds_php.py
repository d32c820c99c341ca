"""A trace with two side traces, and a call of their function."""
import struct

from fake_target import BASE, CODE_PROT, DATA_PROT, PAGE, TICK, Memory, digest, words

NAMES = ["JIT$$stubs", "TRACE-1$A::f$3", "TRACE-2$A::f$4", "TRACE-3$A::f$5", "A::f a.php:0"]
PROLOGUE = bytes.fromhex("4155 55 4889e5 53 4883ec78").ljust(64, b"\x90")
BUFFER, BUFFER_BYTES = BASE + PAGE, 0x100


def jump(at, target):
    return struct.pack("<Bi", 0xe9, target - at - 5)


def write_seeds(folder):
    memory = Memory()

    def string(text):
        return memory.put(words(6 << 32, 0, len(text)) + text + b"\0")

    oplines = memory.put(b"".join(words(0, 0, 0, line) for line in (3, 4, 5)))
    head = words(2, string(b"f"), memory.put(words(0, string(b"A"))), 0, 0, 0, 0)
    function = memory.put(head + words(0, 0, 0, oplines, *[0] * 7, string(b"a.php"), 1 | 9 << 32))
    exits = memory.put(b"".join(words(oplines + 32 * n, function, n > 0, 0) for n in range(3)))
    root, first, second = (BUFFER + at for at in (0x90, 0xb0, 0xc0))
    table = memory.put(b"".join(
        struct.pack("<12I5Q", number, 1, parent, 0, 3, 0, 16, *[0] * 5, function * (not parent),
                    oplines * (not parent), code, exits, 0)
        for number, parent, code in [(4, 0, 0), (1, 0, root), (2, 1, first), (3, 1, second)]))
    memory.define(".bss", memory.put(words(table)), 8)
    memory.define("execute_ex", memory.put(PROLOGUE))
    memory.define("zend_jit_status")
    getter = memory.put(bytes(32))
    memory.write(getter, struct.pack("<3siB", b"\x48\x83\x3d", BASE + 8 - getter - 8, 0))
    memory.define("zend_is_executing", getter)
    memory.define("executor_globals", BASE, 64)
    assert BASE + len(memory.bytes) < BUFFER
    memory.bytes = memory.bytes.ljust(BUFFER + BUFFER_BYTES - BASE, b"\0")
    memory.write(BUFFER, b"\x6a\0".ljust(126, b"\x90") + bytes.fromhex("4883042400"))
    memory.write(root, jump(root, BUFFER) + jump(root + 5, first) + jump(root + 10, second))
    memory.map(BASE, BUFFER - BASE, DATA_PROT, "/dev/zero")
    memory.map(BUFFER, BUFFER_BYTES, CODE_PROT, "/dev/zero")
    memory.then(TICK)
    frame = words(root, 0, 0, 0, root, *map(memory.string, ("TRACE-1", "trace", "php")))
    node = words(1, oplines, 0, 0, function, *[0] * 6) + head + words(digest("f"))
    for name, array in ("frames", frame), ("nodes", node):
        memory.define(name, memory.put(array), len(array))
    memory.save(folder / "traces")
