"""A heap page with one iseq, a page of code with its blocks, and two calls."""
import struct

from fake_target import BASE, CODE_PROT, DATA_PROT, PAGE, Memory, words

NAMES = ["[JIT] entry", "[JIT] exits", "[JIT] f@a.rb:2", "f@a.rb:2 a.rb:4",
         "Cart.+ ?:0"]
HEAP_PAGE, CODE_PAGE = 64 << 10, 16 << 10
ENTRY, EXIT = bytes.fromhex("4155 4154 53"), bytes.fromhex("5b 415c 415d c3")
ON_BLOCK, ON_UNUSED = range(2)


def write_seeds(folder):
    """The page of the heap and the page of code overlap, to keep it small."""
    memory = Memory()

    def string(text):
        return memory.put(words(5, 0, len(text)) + text.ljust(16, b"\0"))

    def vector(item):
        return words(1, memory.put(item), 1)

    def array(*items):
        return memory.put(words(7, 0, len(items), 0, memory.put(words(*items))))

    def call(pc, iseq, method_entry, flags):
        return words(1, pc, 0, iseq, *[0] * 7, method_entry, 0, flags, *[0] * 5)

    bytecode, body = memory.put(bytes(64)), memory.put(bytes(0x158))
    iseq = memory.put(words(0x701a, 0, body))
    block = memory.put(words(0, 0, 0, 0, iseq, *[0] * 5, 16 | 40 << 32))
    payload = memory.put(vector(vector(words(block))) + bytes(48))
    path = memory.put(words(7 | 1 << 13 | 1 << 15, 0, string(b"a.rb"), 0, 0))
    index = memory.put(words(sum(count << 7 * at for at, count in enumerate([1, 1, 2, 2]))))
    for offset, word in {0: 8 << 32, 8: bytecode, 0x40: path, 0x50: string(b"f"), 0x58: 2,
                         0x70: memory.put(struct.pack("<6I", 3, 0, 0, 4, 0, 0)), 0x80: 2,
                         0x88: index, 0x150: payload}.items():
        memory.set(body + offset, word)
    memory.define("ruby_api_version", memory.put(struct.pack("<3i", 4, 0, 0)))
    ids = array(array(*[0] * 2 * ord("+"), string(b"+")))
    memory.define(".data", memory.put(words(1000, BASE, ids)), 24)
    cart = memory.put(words(2, *[0] * 18, string(b"Cart")))
    singleton = memory.put(words(2 | 1 << 13, *[0] * 16, cart))
    entry = memory.put(words(0x601a, 0, memory.put(words(1, 0, 0, 0, ord("+"))), 0, singleton))
    code = memory.put(ENTRY.ljust(CODE_PAGE // 2, b"\x90") + EXIT, PAGE)
    memory.bytes = memory.bytes.ljust(HEAP_PAGE, b"\0")
    memory.map(BASE, HEAP_PAGE, DATA_PROT)
    memory.map(code, CODE_PAGE, CODE_PROT)
    memory.hit(ON_BLOCK, 35 | 60 << 32, iseq, body)
    memory.hit(ON_UNUSED, code, 8)
    frame = words(1, 0, 0, 0, 0, *map(memory.string, ("vm_exec_core", "native")), 0)
    nodes = call(0, 0, entry, 0x55550081) + call(bytecode + 32, iseq, 0, 0x20)
    for name, items in ("frames", frame * 2), ("nodes", nodes):
        memory.define(name, memory.put(items), len(items))
    memory.save(folder / "heap")
