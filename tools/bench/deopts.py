"""What the probes for deoptimisations add: the cost of one hit, times the hits of a workload.

Whole runs differ by far more than the aim, so they cannot be compared for this.
"""
import statistics
from pathlib import Path
from typing import Iterator

from harness import SOURCES, Observer, Process, run, stats
from measure import Benchmark, alternate, row
from nodejs import node, typecheck
from overhead import cpu_time


def count_deopts() -> int:
    return sum(process["deopts"] for process in stats()["processes"])


def time_traps(observed: bool) -> tuple[float, int]:
    """Gives their CPU seconds, and their number if they are observed."""
    java = Process("java", "-XX:-OmitStackTraceInFastThrow", "-cp", ".", "Traps")
    java.expect("warm")
    observer = Observer("record", "-p", java.pid) if observed else None
    java.send("")
    seconds = int(java.expect("took").split()[1]) / 1e9
    if observer:
        observer.finish()
    return seconds, count_deopts() if observer else 0


def deopts(rounds: int) -> Iterator[str]:
    run("javac", "-d", ".", SOURCES / "java/Troubles.java", SOURCES / "java/Compile.java",
        Path(__file__).with_name("Traps.java"))
    runs = alternate({"plain": lambda: time_traps(False), "observed": lambda: time_traps(True)},
                     rounds)
    added = [(observed - plain) / traps
             for (observed, traps), (plain, _) in zip(runs["observed"], runs["plain"])]
    yield row("a deoptimisation: CPU that its probe adds", [1e6 * each for each in added],
              unit=" µs")
    yield row("the same / the JVM's own CPU for it",
              [each * traps / plain
               for each, (_, traps), (plain, _) in zip(added, runs["observed"], runs["plain"])])
    Path("input").touch()
    for name, command in [("javac, JDK 17", ["java", "-cp", ".", "Compile", "1"]),
                          ("TypeScript, Node 22", [node(22), *typecheck(40, 1)])]:
        seconds = cpu_time(command, True)
        yield row(f"{name}: that for its {count_deopts()} deoptimisations, of its CPU",
                  [100 * statistics.median(added) * count_deopts() / seconds], "0.5%", "%")


BENCHMARKS: dict[str, Benchmark] = {"deopts": (deopts, 9)}
