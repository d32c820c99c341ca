"""`symbols` on processes, recordings and other producers' dumps."""
import glob
import os
import struct
from pathlib import Path

import pytest

from harness import Jit, Observer, dump_loads, fails, jitsnoop, names, run, symbols
from images import saved_image, walk_image


def test_running_process():
    jit = Jit()
    start = jit("add 0 first")
    jit("add 1 second<int>[x]")
    assert symbols("-p", jit.pid, "first") == [{
        "pid": jit.pid, "start": hex(start), "end": hex(start + 16), "size": 16, "name": "first",
        "runtime": "gdb"}]
    for query in hex(start + 16), f"{start + 31:x}", "sec*", "second<int>[x]":
        assert names("-p", jit.pid, query) == {"second<int>[x]"}
    assert jitsnoop("symbols", "-p", jit.pid, hex(start + 5)).stdout == (
        f"{start:#x} {start + 16:#x} first\n")
    fails("symbols", "-p", jit.pid, hex(start + 32), saying=["no JIT function holds"])
    with open(f"/proc/{jit.pid}/maps") as maps:
        assert "[uprobes]" not in maps.read()


def test_recording_at_a_time():
    jit = Jit()
    observer = Observer("record", "-p", jit.pid)
    start = jit("add 0 old")
    during_old = jit("now")
    jit("free 0")
    between = jit("now")
    jit("add 0 new")
    observer.stop()
    assert names("-i", "jitsnoop.data") == {"old", "new"}
    assert names("-i", "jitsnoop.data", hex(start + 1)) == {"new"}
    assert names("-i", "jitsnoop.data", "--at", during_old, hex(start + 1)) == {"old"}
    assert names("-i", "jitsnoop.data", "--at", between) == set()
    assert jitsnoop("symbols", "-i", "jitsnoop.data", "--perf-map").stdout == f"{start:x} 10 new\n"


def test_dump_that_node_writes():
    run("node", "--perf-prof", "-e", "function hot(n) { return n * 3 } let s = 0;"
        "for (let i = 0; i < 3e7; i++) s += hot(i)")
    [dump] = glob.glob("jit-*.dump")
    theirs = {(f.start, f.size, f.name) for f in dump_loads(dump) if f.size}
    assert len(theirs) > 1000 and any("hot" in name for _, _, name in theirs)
    assert {(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-i", dump)} == theirs


def test_truncated_dump_is_read_to_its_last_whole_record():
    jit = Jit()
    jit("many 0 5")
    jitsnoop("record", "-p", jit.pid, "--", "true")
    dump = f"jitsnoop.data/jit-{jit.pid}.dump"
    os.truncate(dump, os.path.getsize(dump) - 3)
    for source in dump, "jitsnoop.data":
        result = jitsnoop("symbols", "-i", source)
        assert len(result.stdout.splitlines()) == 4
        assert result.stderr.count("\n") == 1 and "truncated" in result.stderr


def test_saved_image():
    jit = Jit()
    start = jit("many 0 3")
    with saved_image(jit.pid) as image:
        jit.kill()
        assert walk_image(image) == {(start + 16 * i, 16, f"fn_{i}") for i in range(3)}


def test_lines_of_a_dump_that_node_writes():
    """V8 adds 0x40 to each line's address, which is past the end of a short function."""
    Path("short.js").write_text(
        "\n\nfunction identity(x) { return x; }\n%CompileBaseline(identity);")
    run("node", "--perf-prof", "--allow-natives-syntax", "short.js")
    [dump] = glob.glob("jit-*.dump")
    [function] = symbols("-i", dump, "JS:^identity*")
    assert function["line"] == 3


@pytest.mark.parametrize("offsets, size", [([0x40, 0x44], 8), ([0, 4], 8), ([0x50, 0x60], 0x30)])
def test_line_addresses_with_and_without_that_offset(offsets, size):
    def record(kind, body):
        return struct.pack("<2IQ", kind, 16 + len(body), 1) + body

    lines = b"".join(struct.pack("<Q2I", 0x1000 + offset, number, 0) + b"f.c\0"
                     for number, offset in enumerate(offsets, 1))
    Path("jit-1.dump").write_bytes(
        struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
        + record(2, struct.pack("<2Q", 0x1000, len(offsets)) + lines)
        + record(0, struct.pack("<2I4Q", 1, 1, 0x1000, 0x1000, size, 0) + b"f\0" + bytes(size)))
    assert [(f["file"], f["line"]) for f in symbols("-i", "jit-1.dump")] == [("f.c", 1)]
