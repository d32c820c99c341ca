"""Writes sample files as docs/formats.md describes them, sharing nothing with jitsnoop's writer."""
import collections
import struct
import zlib
from pathlib import Path

from harness import jitsnoop, json_lines

SAMPLE, NODES, WEIGHT, TEXT, LOCATION, THREAD, DROPPED, POD = 1, 2, 4, 5, 6, 7, 8, 9
INLINED = 1 << 4
SECOND = 10 ** 9
# 2026-12-26 13:00:00 UTC
START = 1798290000
ZSTD_START = b"\x28\xb5\x2f\xfd\x00\x58"  # a frame of unknown size, with a window of 2 MiB
ZSTD_BLOCK_BYTES = 128 << 10

Call = collections.namedtuple(
    "Call", "name function tier file runtime binary build_id offset line flags",
    defaults=(None, "native", None, None, None, None, 0, 0, 0))
Thread = collections.namedtuple("Thread", "comm name cgroup container pid tid pod namespace",
                                defaults=("app", "main", None, None, 100, 100, None, None))


def leb128(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 0x7f:
            out.append(number & 0x7f | 0x80)
            number >>= 7
        out.append(number)
    return out


def signed_leb128(number):
    out = bytearray()
    while not -64 <= number < 64:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return out + bytes([number & 0x7f])


class SampleFile:
    """Times are in seconds since the epoch. A stack is outermost first, of names or of Calls."""

    def __init__(self, period_ns=10 ** 7):
        self.period_ns = period_ns
        self.blocks, self.records = [], bytearray()
        self.texts, self.locations, self.threads, self.nodes = {None: 0}, {}, {}, {}
        self.times = []

    def text(self, text):
        if text not in self.texts:
            data = text if isinstance(text, bytes) else text.encode()
            self.records += leb128(TEXT, len(data)) + data
            self.texts[text] = len(self.texts)
        return self.texts[text]

    def entry(self, table, kind, fields):
        if fields not in table:
            numbers = [field if isinstance(field, int) else self.text(field) for field in fields]
            self.records += leb128(kind, *numbers)
            table[fields] = len(table)
        return table[fields]

    def stack(self, calls):
        stack = 0
        for call in calls:
            call = call if isinstance(call, Call) else Call(call)
            call = call._replace(function=call.function or call.name)
            node = stack, self.entry(self.locations, LOCATION, call)
            if node not in self.nodes:
                self.records += leb128(NODES, stack, 1, node[1])
                self.nodes[node] = len(self.nodes) + 1
            stack = self.nodes[node]
        return stack

    def add(self, time, calls, count=1, thread=Thread(), weight=1):
        is_new = thread[:6] not in self.threads
        number = self.entry(self.threads, THREAD, thread[:6])
        if is_new and thread.pod:
            texts = self.text(thread.pod), self.text(thread.namespace)
            self.records += leb128(POD, *texts)
        ends = leb128(number, self.stack(calls))
        for _ in range(count):
            last = self.times[-1] if self.times else 0
            self.times.append(round(time * 100))
            self.records += leb128(WEIGHT, weight) if weight != 1 else b""
            self.records += leb128(SAMPLE) + signed_leb128(self.times[-1] - last) + ends
        if len(self.records) > 1 << 20:
            self.end_block()
        return self

    def drop(self, count):
        self.records += leb128(DROPPED, count)

    def end_block(self):
        """Its zstd blocks are raw ones."""
        packed = b"" if self.blocks else ZSTD_START
        for at in range(0, len(self.records), ZSTD_BLOCK_BYTES):
            part = self.records[at:at + ZSTD_BLOCK_BYTES]
            packed += (len(part) << 3).to_bytes(3, "little") + part
        if self.records:
            self.blocks.append(struct.pack("<2I", len(packed), zlib.crc32(packed)) + packed)
        self.records = bytearray()

    def content(self, finished=True):
        self.end_block()
        span = struct.pack("<2Q", min(self.times) * 10 ** 7, max(self.times) * 10 ** 7)
        fields = struct.pack("<Q", self.period_ns) + span
        end = struct.pack("<2I", 2 ** 32 - 1, zlib.crc32(span)) + span
        return (b"JSSAMPLE" + struct.pack("<2I", 1, zlib.crc32(fields)) + fields
                + b"".join(self.blocks) + (end if finished else b""))

    def write(self, folder="jitsnoop.data", number=1, finished=True):
        path = Path(folder, f"samples-{number}.bin")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.content(finished))
        return path


def report(*argv, **options):
    """The rows of `report --json`, by name and in their order."""
    rows = json_lines(jitsnoop("report", "--json", *argv, **options).stdout)
    assert all(row["self_ns"] <= row["total_ns"] for row in rows)
    return {row["name"]: row for row in rows}


def self_ms(*argv, **options):
    return {name: row["self_ns"] // 10 ** 6
            for name, row in report(*argv, **options).items() if row["self_ns"]}
