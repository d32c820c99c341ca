import json
import struct

EVENTS = [
    {"format": "jitsnoop", "version": 1, "boot_id": "b", "time_ns": 1},
    {"event": "clock", "time_ns": 2, "perf": 5, "real": 1000},
    {"event": "kind", "id": 0, "runtime": "gdb", "tier": "fast"},
    {"event": "start", "time_ns": 10, "pid": 1, "life": 1},
    {"event": "dump", "time_ns": 10, "life": 1},
    {"event": "region", "time_ns": 10, "life": 1, "start": "0x1000", "size": 8192, "label": "[j]"},
    {"event": "own", "time_ns": 21, "life": 1, "source": "perf_map", "file": "m", "after_ns": 12},
    {"event": "text", "time_ns": 22, "life": 1, "start": "0x8000", "size": 4096, "file": "/a",
     "offset": 4096, "inode": 7, "build_id": "00ff"},
    {"event": "start", "time_ns": 25, "pid": 2, "life": 2, "code_from": 1, "code_at_ns": 25},
    {"event": "unload", "time_ns": 30, "life": 1, "start": "0x1000", "size": 16},
    {"event": "unmap", "time_ns": 35, "life": 1, "start": "0x2000", "size": 16},
    {"event": "lost", "time_ns": 50, "life": 2, "count": 3},
    {"event": "own_end", "time_ns": 55, "life": 1},
    {"event": "clock", "time_ns": 56, "perf": 5, "behind": [2], "others_ns": 58},
    {"event": "end", "time_ns": 60, "life": 1, "reason": "exec"},
    {"event": "stop", "time_ns": 90}]


def record(kind, time_ns, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time_ns) + body


def load(time_ns, start, index):
    return record(0, time_ns, struct.pack("<IIQQQQ", 1, 1, start, start, 16, index) + b"name\0"
                  + bytes(16))


def write_seeds(folder):
    timeline = "".join(json.dumps(event) + "\n" for event in EVENTS).encode()
    move = record(1, 45, struct.pack("<IIQQQQQ", 1, 1, 0x1100, 0x1010, 0x1100, 16, 2))
    dump = (struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 1, 1, 0) + load(20, 0x1000, 1)
            + load(21, 0x1010, 2) + load(40, 0x1000, 3) + move)
    (folder / "whole").write_bytes(timeline + b"\0" + dump)
    (folder / "no-dump").write_bytes(timeline)
