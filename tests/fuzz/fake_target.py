"""Writes what fake_target.c reads: a process's memory, with its symbols, mappings and events."""
import mmap
import struct

BASE = 0x40000
PAGE = 4096
CODE_PROT, DATA_PROT = mmap.PROT_READ | mmap.PROT_EXEC, mmap.PROT_READ | mmap.PROT_WRITE
WRITE, HIT, EXECUTABLE, UNMAPPED, TICK, WALK, LOSS, FORK = range(8)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def digest(*texts):
    value = 0
    for word, in struct.iter_unpack("<Q", b"".join(t.encode().ljust(128, b"\0") for t in texts)):
        value = (value ^ word) * 0x9e3779b97f4a7c15 % 2**64
        value ^= value >> 32
    return value


class Memory:
    def __init__(self):
        self.bytes = bytearray(64)
        self.symbols = self.mappings = self.events = b""

    def put(self, data, alignment=8):
        self.bytes += bytes(-len(self.bytes) % alignment) + data
        return BASE + len(self.bytes) - len(data)

    def string(self, text):
        return self.put(text.encode() + b"\0")

    def write(self, address, data):
        self.bytes[address - BASE:address - BASE + len(data)] = data

    def set(self, address, word):
        self.write(address, words(word))

    def define(self, name, address=BASE, size=0):
        """A symbol or a section."""
        self.symbols += words(self.string(name), address, size)

    def map(self, start, size, prot, shared_file=""):
        self.mappings += struct.pack("<4IQ", start, start + size, prot, bool(shared_file),
                                     self.string(shared_file))

    def then(self, event, first=0, second=0):
        self.events += words(event, first, second)

    def hit(self, probe, *values, blobs=None):
        """`blobs` has an address and a size by index."""
        ranges = [words(*(blobs or {}).get(n, (0, 0))) for n in range(4)]
        self.then(HIT, probe, self.put(words(*values).ljust(48, b"\0") + b"".join(ranges)))

    def save(self, path):
        for name, array in ("mappings", self.mappings), ("events", self.events):
            self.define(name, self.put(array), len(array))
        self.set(BASE, self.put(self.symbols + words(0, 0, 0)))
        path.write_bytes(self.bytes)
