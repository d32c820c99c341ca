"""Where the time of javac and of YJIT goes under `record`: breakpoints, hits and memory calls.

The variants run at once on one core, so the host's interruptions hit them alike. That tells apart
a percent, which runs one after another cannot. They all pay for a system-call tracepoint, so that
is left out.
"""
import ctypes
import os
import re
import resource
import shutil
import struct
import subprocess
from pathlib import Path
from typing import Callable, Iterator, Mapping

from guest import COUNT_INSTRUCTIONS, Guest, outside
from harness import JITSNOOP, SOURCES, Observer, Process, conda, run, stats
from measure import Benchmark, ratios, row
from overhead import Command, rdoc

JAVAC = ["java", "-XX:ActiveProcessorCount=2", "-XX:+UseG1GC", "-cp", ".", "Compile", "1"]
# What the HotSpot runtime probes, and as many functions that run only if the JVM crashes.
HIT = (r"_ZN9CodeCache(?:6commit|4free)EP8CodeBlob|_ZN11VtableStubs11bookkeeping\w+|"
       r"_ZN14Deoptimization13uncommon_trapE\w+")
NEVER_HIT = r"_ZN7VMError14report_and_die\w+"
YJIT_HIT = r"_ZN4yjit4core17add_block_version17h\w+"
SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
TIMER = """import os, sys
usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2]
print("took", usage.ru_utime + usage.ru_stime)
"""
MEASURES = {"CPU": ("ru_utime", "ru_stime"), "page faults": ("ru_minflt", "ru_majflt")}
Attach = Callable[[int], list[int]]


def breakpoints(library: Path, pattern: str) -> Attach:
    """Uprobes that only count. Attaching them gives their descriptors."""
    path = ctypes.create_string_buffer(bytes(library))
    offsets = re.findall(rf"^(\w+) [tT] (?:{pattern})$", run("nm", library).stdout, re.M)
    kind = int(Path("/sys/bus/event_source/devices/uprobe/type").read_text())

    def attach(pid: int) -> list[int]:
        events = [ctypes.CDLL(None).syscall(
            SYS_PERF_EVENT_OPEN, struct.pack("II48xQQ", kind, 72, ctypes.addressof(path),
                                             int(offset, 16)), pid, -1, -1, 0)
                  for offset in offsets]
        assert events and min(events) >= 0
        return events

    return attach


def recorder(*options: str) -> Attach:
    def attach(pid: int) -> list[int]:
        Observer("record", "-p", pid, "-o", f"{pid}.data", *options,
                 prefix=["taskset", "-c", min(os.sched_getaffinity(0))])
        return []

    return attach


def together(command: Command, variants: Mapping[str, Attach],
             turn: int) -> dict[str, resource.struct_rusage]:
    names = list(variants)
    names = names[turn % len(names):] + names[:turn % len(names)]
    targets = {name: Process("taskset", "-c", max(os.sched_getaffinity(0)), "sh", "-c",
                             'read go && exec "$@"', "sh", *command, stdout=subprocess.DEVNULL)
               for name in names}
    events = [event for name in names for event in variants[name](targets[name].pid)]
    for target in targets.values():
        target.send("go")
    ends = {name: os.wait4(target.pid, 0) for name, target in targets.items()}
    assert not any(status for _, status, _ in ends.values())
    Process.end_all()
    for event in events:
        os.close(event)
    return {name: usage for name, (_, _, usage) in ends.items()}


def compare(subject: str, command: Command, variants: Mapping[str, Attach],
            rounds: int) -> Iterator[str]:
    variants = {"plain": lambda pid: [], "control": lambda pid: [], **variants,
                "`record`": recorder(), "`record --no-probes`": recorder("--no-probes")}
    runs = [together(command, variants, turn) for turn in range(rounds)]
    for measure, fields in MEASURES.items():
        figures = {name: [sum(getattr(each[name], field) for field in fields) for each in runs]
                   for name in variants}
        for name in list(variants)[1:]:
            yield row(f"{subject}'s {measure}: {name}", ratios(figures[name], figures["plain"]))


def javac(rounds: int) -> Iterator[str]:
    library = Path(shutil.which("java") or "").resolve().parents[1] / "lib/server/libjvm.so"
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    return compare("javac", JAVAC, {
        "breakpoints that are never hit": breakpoints(library, NEVER_HIT),
        "jitsnoop's breakpoints, with no program": breakpoints(library, HIT)}, rounds)


def yjit(rounds: int) -> Iterator[str]:
    [library] = conda("ruby", "ruby").parents[1].glob("lib/libruby.so.*.*.*")
    return compare("RDoc", rdoc(), {
        "jitsnoop's breakpoint, with no program": breakpoints(library, YJIT_HIT)}, rounds)


def instructions(rounds: int) -> Iterator[str]:
    """In a guest whose clock counts them. With these flags the JVM does the same in each run."""
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    Path("cpu.py").write_text(TIMER)
    work = (f"python3 {outside('cpu.py')} java -Xbatch -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
            f"-cp {outside('.')} Compile 1")

    def count(guest: Guest, prefix: str) -> float:
        return 1e9 * float(re.findall(r"took (\S+)", guest(f"{prefix} {work}"))[0])

    with Guest("6.12", COUNT_INSTRUCTIONS) as guest:
        count(guest, "")
        pairs = [(count(guest, f"{JITSNOOP} record --"), count(guest, "")) for _ in range(rounds)]
        guest.fetch("jitsnoop.data")
    hits = sum(process["probe_hits"] for process in stats()["processes"])
    yield row(f"javac's instructions under `record`, with {hits} hits / unobserved",
              [ours / bare for ours, bare in pairs])


BENCHMARKS: dict[str, Benchmark] = {
    "breakpoints": (javac, 45), "hits": (instructions, 1), "blocks": (yjit, 30)}
