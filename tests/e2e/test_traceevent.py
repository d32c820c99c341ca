"""The libtraceevent plugin, in real perf and trace-cmd."""
import os
import struct
from pathlib import Path

from harness import BUILD, Jit, Observer, Process, run

WITH_PLUGIN = {"TRACEEVENT_PLUGIN_DIR": str(BUILD / "traceevent")}
# Where tracefs is not mounted, perf would mount it for the whole machine.
OWN_TRACEFS = ["unshare", "--mount", "sh", "-c",
               'mount -t tracefs nodev /sys/kernel/tracing; exec "$@"', "sh"]


def script(environment):
    return run("perf", "script", "-F", "trace", env=os.environ | environment).stdout


def test_perf_script_shows_names():
    jit = Jit()
    observer = Observer("record", "-p", jit.pid)
    perf = Process(*OWN_TRACEFS, "perf", "record", "-q", "-o", "perf.data", "-p", jit.pid,
                   "-e", "syscalls:sys_enter_mprotect,exceptions:page_fault_user",
                   "--", "sh", "-c", "echo sampling; read line; true")
    perf.expect("sampling")
    # A memfd arena is written through one mapping, so running it faults in the other.
    only, reused, _, _, cold, _ = map(jit, ["add 0 only%1B", "add 256 one", "add 256 other",
                                            "arena memfd", "add 1 cold", "run 1"])
    perf.send("")
    assert perf.wait() == 0
    observer.stop()

    bare, named = script({}), script(WITH_PLUGIN)
    assert f"{only:x}" in bare and f"ip={cold:#x}" in bare and "jit_" not in bare
    assert rf"jit_start=<only\x1b+0x0> start: {only:#x}" in named
    assert f"jit_address=<cold+0x0> jit_ip=<cold+0x0> address={cold:#x}" in named
    assert f"jit_start=<ambiguous: other, one or another> start: {reused:#x}" in named
    assert len(bare.splitlines()) == len(named.splitlines())

    os.rename("jitsnoop.data", "elsewhere")
    assert script(WITH_PLUGIN) == bare
    assert script(WITH_PLUGIN | {"JITSNOOP_DIR": "elsewhere"}) == named


def sized(text, size_format="<Q"):
    return struct.pack(size_format, len(text)) + text.encode()


def fields(*rows):
    return "".join(f"\tfield:{name};\toffset:{at};\tsize:{size};\tsigned:0;\n"
                   for name, at, size in rows)


def write_trace(events):
    """A version 6 trace.dat of (time, thread, address): recording a real one needs ftrace."""
    page = fields(("u64 timestamp", 0, 8), ("local_t commit", 8, 8), ("int overwrite", 8, 1),
                  ("char data", 16, 4080))
    event = ("name: sys_enter_mprotect\nID: 7\nformat:\n"
             + fields(("unsigned short common_type", 0, 2), ("unsigned char common_flags", 2, 1),
                      ("unsigned char common_preempt_count", 3, 1), ("int common_pid", 4, 4))
             + "\n" + fields(("unsigned long start", 8, 8))
             + '\nprint fmt: "start: 0x%lx", REC->start\n')
    head = (b"\x17\x08\x44tracing6\0\0\x08" + struct.pack("<I", 4096)
            + b"header_page\0" + sized(page) + b"header_event\0" + sized("# none\n")
            + struct.pack("<II", 0, 1) + b"syscalls\0" + struct.pack("<I", 1) + sized(event)
            + struct.pack("<IIQI", 0, 0, 0, 1) + b"flyrecord\0"
            + struct.pack("<QQ", 4096, 4096 * len(events)))
    pages = [struct.pack("<QQIHxxIQ", time_ns, 20, 4, 7, tid, address)
             for time_ns, tid, address in events]
    Path("trace.dat").write_bytes(b"".join(part.ljust(4096, b"\0") for part in [head, *pages]))


def test_trace_cmd_tells_functions_apart_by_time():
    jit = Jit()
    observer = Observer("record", "-p", jit.pid)
    events = []
    for order, tid in ("add 0 one", jit.pid), ("add 0 other", 1), ("free 0", jit.pid):
        address = jit(order)
        events.append((jit("now"), tid, address + 3))
    observer.stop()
    write_trace(events)

    def report(environment):
        lines = run("trace-cmd", "report", env=os.environ | environment).stdout.splitlines()
        return [line.split("sys_enter_mprotect:")[1].strip() for line in lines[1:]]

    stock = f"start: {address + 3:#x}"
    assert report({}) == [stock] * 3
    assert report(WITH_PLUGIN | {"JITSNOOP_CLOCK": "mono"}) == [
        f"jit_start=<one+0x3> {stock}", f"jit_start=<other+0x3 in PID {jit.pid}> {stock}", stock]
    assert all("ambiguous" in line for line in report(WITH_PLUGIN))
