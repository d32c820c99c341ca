"""`export` against `perf inject --jit`, on a profile that has samples in nearly every function."""
import os
import shutil
from typing import Iterator

from harness import JITSNOOP, Jit, Observer, PerfRecord, Process, jitsnoop, run
from measure import Benchmark, alternate, ratios, row, seconds

LOOPS = 150000


def record(functions: int, *perf_options: str) -> None:
    """Leaves the recording and the perf.data under that number."""
    jit = Jit()
    jit("arena rwx")
    observer = Observer("record", "-o", f"{functions}.rec", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-k", "mono", "-c", "50000", *perf_options,
                      output=f"{functions}.data")
    jit(f"many 0 {functions}")
    jit(f"sweep {functions} {LOOPS}")
    perf.stop()
    observer.stop()
    Process.end_all()


def export_arguments(functions: int) -> list[str]:
    return ["export", "--dir", f"{functions}.rec", "-i", f"{functions}.data", "-o", "out.data"]


def start_clean() -> None:
    for folder in ".debug", "out.data.jit":
        shutil.rmtree(folder, ignore_errors=True)


def disk_kib() -> float:
    return float(run("du", "-csk", ".debug", "out.data.jit").stdout.split()[-2])


def ours(functions: int) -> tuple[float, float]:
    start_clean()
    return seconds(lambda: jitsnoop(*export_arguments(functions))), disk_kib()


def inject(functions: int) -> tuple[float, float]:
    """It is given the same functions, by a marker that is made outside the timing."""
    start_clean()
    jitsnoop(*export_arguments(functions), "--marker")
    argv = "perf", "inject", "--jit", "-i", "out.data", "-o", "injected.data"
    return seconds(lambda: run(*argv)), disk_kib()


def peak_kib(functions: int) -> float:
    timed = run("/usr/bin/time", "-f", "%M", JITSNOOP, *export_arguments(functions))
    return float(timed.stderr.split()[-1])


def export(rounds: int) -> Iterator[str]:
    record(10000)
    record(100000)
    record(10001, "--call-graph", "dwarf")
    results = alternate({"ours": lambda: ours(10000), "inject": lambda: inject(10000),
                         "large": lambda: ours(100000)}, rounds)
    time = {name: [pair[0] for pair in pairs] for name, pairs in results.items()}
    disk = {name: [pair[1] for pair in pairs] for name, pairs in results.items()}
    yield row("10,000 functions: time of `perf inject --jit` / `export`",
              ratios(time["inject"], time["ours"]), "20")
    yield row("the same: disk", ratios(disk["inject"], disk["ours"]), "10")
    yield row("`export`: time for 100,000 functions / 10,000",
              ratios(time["large"], time["ours"]), "10")
    larger = os.path.getsize("10001.data") // os.path.getsize("10000.data")
    peaks = alternate({"small": lambda: peak_kib(10000), "large": lambda: peak_kib(10001)}, rounds)
    yield row(f"`export`: peak memory with a perf.data {larger} times as large",
              ratios(peaks["large"], peaks["small"]), "level")


BENCHMARKS: dict[str, Benchmark] = {"export": (export, 5)}
