"""Rewrites a perf.data as other processors and later versions of perf write it."""
import struct
from pathlib import Path

HEADER_BYTES = 104
SECTION = struct.Struct("<2Q")


class PerfData:
    def __init__(self, path="perf.data"):
        self.bytes = bytearray(Path(path).read_bytes())
        self.stride, *sections = struct.unpack_from("<5Q", self.bytes, 16)
        self.attrs = range(sections[0], sections[0] + sections[1], self.stride)
        self.data_start, self.data_size = sections[2:]

    def save(self, path="perf.data"):
        Path(path).write_bytes(self.bytes)

    def set_event(self, index, kind, config):
        struct.pack_into("<I", self.bytes, self.attrs[index], kind)
        struct.pack_into("<Q", self.bytes, self.attrs[index] + 8, config)

    def set_flag(self, index, bit):
        self.bytes[self.attrs[index] + 40 + bit // 8] |= 1 << bit % 8

    def move_attrs_to_the_end(self):
        attrs = bytearray(self.bytes[self.attrs.start:self.attrs.stop])
        for at in range(self.stride - SECTION.size, len(attrs), self.stride):
            offset, size = SECTION.unpack_from(attrs, at)
            SECTION.pack_into(attrs, at, len(self.bytes), size)
            self.bytes += self.bytes[offset:offset + size]
        self.bytes[HEADER_BYTES:self.data_start] = bytes(self.data_start - HEADER_BYTES)
        SECTION.pack_into(self.bytes, 24, len(self.bytes), len(attrs))
        self.bytes += attrs
