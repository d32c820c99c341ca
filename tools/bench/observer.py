"""What the observer itself takes: CPU, memory, and time to start and to stop."""
import re
import signal
import time
from pathlib import Path
from typing import Any, Iterator

from harness import Jit, Observer, Process, stats, wait_until
from measure import Benchmark, cpu_seconds, row, seconds, status_kib

IDLE_SECONDS = 10


def wait_for_loads(count: int) -> None:
    wait_until(lambda: stats()["lost"] or sum(p["loads"] for p in stats()["processes"]) >= count)


def burst(rounds: int) -> Iterator[str]:
    shares, lost = [], []
    for _ in range(rounds):
        jit = Jit()
        jit("arena rwx")
        observer = Observer("record", "-p", jit.pid)
        before = cpu_seconds(observer.pid), cpu_seconds(jit.pid)
        jit("many 0 200000")
        wait_for_loads(200000)
        shares.append((cpu_seconds(observer.pid) - before[0]) / (cpu_seconds(jit.pid) - before[1]))
        observer.stop()
        lost.append(stats()["lost"])
        Process.end_all()
    yield row("200,000 functions at full speed: events lost, worst round", [max(lost)], "0")
    yield row("the same: loader's CPU / target's", shares, "under 1")


def memory_mib(pid: int) -> float:
    """Resident memory and the BPF maps. What is mapped of those, the ring twice, counts once."""
    maps = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        info = dict(re.findall(r"(\w+):\s*(\S+)", path.read_text() if path.exists() else ""))
        if "map_id" in info:
            maps[info["map_id"]] = int(info["memlock"])
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    mapped_kib = sum(map(int, re.findall(r"bpf-map\n.*?Rss:\s*(\d+)", smaps, re.S)))
    return (status_kib(pid, "VmRSS") - mapped_kib) / 1024 + sum(maps.values()) / 2**20


def memory(rounds: int) -> Iterator[str]:
    sizes, growth = [], []
    for _ in range(rounds):
        jit = Jit()
        jit("arena rwx")
        observer = Observer("record", "--max-size", "1G", "-p", jit.pid)
        jit("many 0 100000")
        wait_for_loads(100000)
        time.sleep(2)
        sizes.append(memory_mib(observer.pid))
        jit("churn 100000 1000000")
        wait_for_loads(1100000)
        time.sleep(2)
        growth.append(memory_mib(observer.pid) / sizes[-1])
        Process.end_all()
    yield row("memory with 100,000 live functions, BPF maps included", sizes, "64", " MiB")
    yield row("the same after a churn of a million / before", growth, "level")


def observe_fifty() -> Any:
    jits = [Jit() for _ in range(50)]
    for jit in jits:
        jit("many 0 1000")
    return Observer("record", "-p", ",".join(str(jit.pid) for jit in jits))


def idle(rounds: int) -> Iterator[str]:
    shares, complete = [], []
    for _ in range(rounds):
        observer = observe_fifty()
        time.sleep(2)
        before = cpu_seconds(observer.pid)
        time.sleep(IDLE_SECONDS)
        shares.append((cpu_seconds(observer.pid) - before) / IDLE_SECONDS * 100)
        observer.popen.send_signal(signal.SIGINT)
        complete.append(seconds(lambda: observer.wait_for_message("wrote")))
        observer.finish()
        Process.end_all()
    yield row("idle CPU with 50 JIT processes", shares, "under 0.1", "% of a core")
    yield row("Ctrl-C with those, until the files are complete", complete, "2", " s")


BENCHMARKS: dict[str, Benchmark] = {
    "burst": (burst, 5), "memory": (memory, 1), "idle": (idle, 3)}
