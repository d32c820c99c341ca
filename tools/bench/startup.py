"""How long jitsnoop takes from its own start to `ready`, with a target that has a past."""
import time
from typing import Any, Iterator

from harness import SOURCES, WORKLOADS, Observer, Process, names, run
from measure import Benchmark, row, seconds
from nodejs import SCRIPTS, node


def times_to_ready(target: Any, rounds: int) -> list[float]:
    times = []
    for _ in range(rounds):
        start = time.monotonic()
        observer = Observer("record", "-p", target.pid)
        times.append(time.monotonic() - start)
        observer.stop()
    return times


def ready(rounds: int) -> Iterator[str]:
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    jvm = Process("java", "-cp", ".", "Compile")
    while (methods := sum("(" in name for name in names("-p", jvm.pid))) < 2500:
        jvm.send("1")
        jvm.expect("done")
    yield row(f"time to ready: a JVM with {methods:,} methods", times_to_ready(jvm, rounds), "0.5",
              " s")
    heap = Process(node(22), SCRIPTS / "heap.js", 150)
    heap.expect("running")
    yield row("time to ready: Node 22 with a 150 MB heap", times_to_ready(heap, rounds), "1", " s")


def sleds(rounds: int) -> Iterator[str]:
    target = Process(WORKLOADS / "xray-thousand")
    target.send("go")
    target.expect("done")

    def attach_and_detach() -> None:
        assert "1000 sleds" in Observer("calls", "-f", "f???", "-p", target.pid).stop()

    yield row("1,000 XRay sleds: start, attach, detach and exit",
              [seconds(attach_and_detach) for _ in range(rounds)], "1", " s")


BENCHMARKS: dict[str, Benchmark] = {"ready": (ready, 7), "sleds": (sleds, 7)}
