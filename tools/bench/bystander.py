"""What a process that is not observed pays, and the least that each kind of tracepoint costs."""
import re
from typing import Any, Callable, Iterator

from guest import COUNT_INSTRUCTIONS, Guest
from harness import BUILD, JITSNOOP, WORKLOADS, Observer, Process, run
from measure import Benchmark, alternate, ratios, row

EMPTY = BUILD / "tools/bench/tracepoints"
CALLS = [f"sys_exit_{name}" for name in ("mmap", "mprotect", "pkey_mprotect", "mremap", "munmap")]
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"]


def empty_program(*argv: object) -> Any:
    process = Process(*argv)
    process.expect("ready")
    return process


def beside(attach: Callable[[], object]) -> Callable[[], float]:
    def nanoseconds() -> float:
        attach()
        result = float(run(WORKLOADS / "nullcall").stdout)
        Process.end_all()
        return result

    return nanoseconds


def null_call(rounds: int) -> Iterator[str]:
    times = alternate({
        "alone": beside(lambda: None),
        "jitsnoop": beside(lambda: Observer("record", "--", "sleep", "1000")),
        "raw": beside(lambda: empty_program(EMPTY)),
        "per call": beside(lambda: empty_program(*WITH_TRACEFS, EMPTY, *CALLS)),
        "control": beside(lambda: None)}, rounds)
    for variant, measure, aim in [
            ("jitsnoop", "null system call of a bystander / nothing attached", "1.15"),
            ("raw", "the same with an empty program on `sys_exit`", ""),
            ("per call", "the same with empty programs on the five per-call tracepoints", ""),
            ("control", "control: nothing attached, twice", "")]:
        yield row(measure, ratios(times[variant], times["alone"]), aim)
    yield row("null system call with nothing attached", times["alone"], "", " ns")


def instructions(rounds: int) -> Iterator[str]:
    """In a guest whose clock counts instructions, and which has every kind of hook."""
    def count(guest: Guest, prefix: str) -> float:
        return float(re.findall(r"^[\d.]+$", guest(f"{prefix} {WORKLOADS}/nullcall"), re.M)[0])

    for version in "6.1", "6.12":
        with Guest(version, COUNT_INSTRUCTIONS) as guest:
            bare = count(guest, "")
            for kind in "fexit", "kretprobe", "tracepoint":
                record = f"JITSNOOP_HOOKS={kind} {JITSNOOP} record -a --sample --"
                yield row(f"{version}, {kind}: a null call's instructions / bare {bare:.0f}",
                          [count(guest, record) / bare for _ in range(rounds)],
                          "" if kind == "tracepoint" else "1.01")


BENCHMARKS: dict[str, Benchmark] = {"syscall": (null_call, 15), "instructions": (instructions, 1)}
