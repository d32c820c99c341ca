"""A loop and its bridge, and their code object."""
import struct

from fake_target import BASE, CODE_PROT, DATA_PROT, PAGE, WALK, Memory, words

NAMES = ["py::spin:a.py"]
LOOP = bytes.fromhex("4881ecb8000000 48896c2460 90 4881c4b8000000 c3")
ID = 0x1234


def write_seeds(folder):
    memory = Memory()

    def string(text):
        return memory.put(words(0x48, 0, len(text)) + text)

    memory.put(words(string(b"spin"), *[0] * 7, ID, *[0] * 5, string(b"a.py"), 3))
    loop, bridge = memory.put(LOOP), memory.put(LOOP[12:])
    node = 0
    for start, size in (bridge, len(LOOP) - 12), (loop, len(LOOP)):
        details = memory.put(struct.pack("<IIQ", size, 4, memory.put(words(ID, 0, size, 0))))
        node = memory.put(words(start, details, node))
    memory.define(".bss", memory.put(words(0, 0, node)), 24)
    memory.define("pypy_main_startup")
    memory.put(b"", PAGE)
    for prot in CODE_PROT, DATA_PROT:
        memory.map(BASE, PAGE, prot)
    memory.then(WALK)
    memory.save(folder / "list")
