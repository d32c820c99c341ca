"""Recordings of every released format still open. They are spelt out here, byte for byte."""
import struct
from pathlib import Path

from harness import fails, names, symbols

TIMELINE_1 = """\
{"format":"jitsnoop","version":1,"boot_id":"b","time_ns":100}
{"event":"clock","time_ns":100,"perf":5,"raw":0,"boot":0,"real":1700000000000000000,"tai":0}
{"event":"start","time_ns":200,"pid":7,"life":1,"comm":"jit"}
{"event":"dump","time_ns":200,"pid":7,"life":1}
{"event":"kind","time_ns":200,"id":2,"runtime":"hotspot","tier":"c2"}
{"event":"region","time_ns":200,"pid":7,"life":1,"start":"0x1000","size":4096,"label":"[jit x]"}
{"event":"start","time_ns":350,"pid":8,"life":2,"comm":"jit","code_from":1,"code_at_ns":350}
{"event":"unload","time_ns":400,"pid":7,"life":1,"start":"0x1000","size":4}
{"event":"lost","time_ns":600,"pid":7,"life":1,"count":3}
{"event":"end","time_ns":700,"pid":7,"life":1,"reason":"exec"}
{"event":"start","time_ns":700,"pid":7,"life":3,"comm":"next"}
{"event":"dump","time_ns":700,"pid":7,"life":3}
{"event":"stop","time_ns":900}
"""


def write_dump(name, *loads):
    data = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
    for serial, (time_ns, start, function) in enumerate(loads, 1):
        body = struct.pack("<2I4Q", 7, 7, start, start, 4, 2 << 32 | serial)
        body += function + b"\0\x90\x90\x90\xc3"
        data += struct.pack("<2IQ", 0, 16 + len(body), time_ns) + body
    Path(name).write_bytes(data)


def test_version_1():
    Path("timeline.jsonl").write_text(TIMELINE_1)
    write_dump("jit-7.1.dump", (300, 0x1000, b"first"), (500, 0x1010, b"second"))
    write_dump("jit-7.dump", (800, 0x1000, b"third"))
    assert names("-i", ".") == {"first", "second", "third"}
    for time_ns, expected in {300: {(7, "first")}, 550: {(7, "second"), (8, "first")},
                              650: {(8, "first")}, 850: {(7, "third"), (8, "first")}}.items():
        live = symbols("-i", ".", "--at", time_ns)
        assert {(f["pid"], f["name"]) for f in live} == expected
        assert {(f["runtime"], f["tier"]) for f in live} == {("hotspot", "c2")}


def test_version_1_without_samples_is_a_recording_to_report():
    Path("timeline.jsonl").write_text(TIMELINE_1)
    fails("report", "-i", ".", saying=["no samples in .", "record --sample"])


def test_later_version_is_refused():
    Path("timeline.jsonl").write_text(TIMELINE_1.replace('"version":1', '"version":99'))
    fails("symbols", "-i", ".", saying=["version 99", "upgrade"])


def test_recording_that_was_cut_short_ends_at_its_last_clock_line():
    """PID 7 is behind, so its names end sooner than PID 8's, however late their lines are."""
    lines = TIMELINE_1.splitlines(keepends=True)[:7]
    lines.append('{"event":"clock","time_ns":400,"behind":[7],"others_ns":500}\n')
    lines.append('{"event":"start","time_ns":900,"pid":9,"life":3,"comm":"later"}\n')
    Path("timeline.jsonl").write_text("".join(lines))
    write_dump("jit-7.dump", (300, 0x1000, b"first"), (600, 0x1010, b"second"))
    assert names("-i", ".") == {"first", "second"}
    for time_ns, pids in {400: [7, 8], 450: [8], 650: []}.items():
        assert [f["pid"] for f in symbols("-i", ".", "--at", time_ns)] == pids


def test_another_processors_recording_is_refused():
    Path("timeline.jsonl").write_text(TIMELINE_1.replace('"boot_id"', '"arch":"s390x","boot_id"'))
    fails("symbols", "-i", ".", saying=["recorded on s390x"])
