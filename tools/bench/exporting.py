"""`export` against `perf inject --jit`, with samples in nearly every function or in one."""
import glob
import os
import shutil
from typing import Iterator

from harness import JITSNOOP, Jit, Observer, PerfRecord, Process, jitsnoop, run
from measure import Benchmark, alternate, ratios, row, seconds

LOOPS = 150000


def record(name: str, functions: int, *perf_options: str, sweeps: int = 1,
           sampled: int = 0) -> None:
    """Leaves the recording and the perf.data under that name. All functions run, or `sampled`."""
    jit = Jit()
    jit("arena rwx")
    observer = Observer("record", "-o", f"{name}.rec", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-k", "mono", "-c", "50000", *perf_options,
                      output=f"{name}.data")
    jit(f"many 0 {functions}")
    for _ in range(sweeps):
        jit(f"sweep {sampled or functions} {LOOPS}")
    perf.stop()
    observer.stop()
    Process.end_all()


def export_arguments(name: str) -> list[str]:
    return ["export", "--dir", f"{name}.rec", "-i", f"{name}.data", "-o", "out.data"]


def start_clean() -> None:
    for folder in ".debug", "out.data.jit":
        shutil.rmtree(folder, ignore_errors=True)


def disk_kib() -> float:
    return float(run("du", "-csk", ".debug", "out.data.jit").stdout.split()[-2])


def ours(name: str) -> tuple[float, float]:
    start_clean()
    return seconds(lambda: jitsnoop(*export_arguments(name))), disk_kib()


def inject(name: str) -> tuple[float, float]:
    """It is given the same functions, by a marker that is made outside the timing."""
    start_clean()
    jitsnoop(*export_arguments(name), "--marker")
    argv = "perf", "inject", "--jit", "-i", "out.data", "-o", "injected.data"
    return seconds(lambda: run(*argv)), disk_kib()


def inject_all(name: str) -> float:
    """It is given every recorded function, as by a JIT that writes its own jitdump."""
    start_clean()
    jitsnoop(*export_arguments(name), "--marker")
    [dump] = glob.glob(f"{name}.rec/jit-*.dump")
    shutil.copy(dump, "out.data.jit/marker")
    return seconds(lambda: run("perf", "inject", "--jit", "-i", "out.data", "-o", "injected.data"))


def peak_kib(name: str) -> float:
    timed = run("/usr/bin/time", "-f", "%M", JITSNOOP, *export_arguments(name))
    return float(timed.stderr.split()[-1])


def export(rounds: int) -> Iterator[str]:
    record("small", 10000)
    record("large", 100000)
    record("short", 500, "--call-graph", "dwarf")
    record("long", 500, "--call-graph", "dwarf", sweeps=40)
    results = alternate({"ours": lambda: ours("small"), "inject": lambda: inject("small"),
                         "large": lambda: ours("large")}, rounds)
    time = {name: [pair[0] for pair in pairs] for name, pairs in results.items()}
    disk = {name: [pair[1] for pair in pairs] for name, pairs in results.items()}
    yield row("10,000 functions: time of `perf inject --jit` / `export`",
              ratios(time["inject"], time["ours"]), "20")
    yield row("the same: disk", ratios(disk["inject"], disk["ours"]), "10")
    yield row("`export`: time for 100,000 functions / 10,000",
              ratios(time["large"], time["ours"]), "10")
    record("sparse", 10000, sampled=1, sweeps=2000)
    sparse = alternate({"ours": lambda: ours("sparse")[0], "inject": lambda: inject_all("sparse")},
                       rounds)
    yield row("10,000 functions, one of them sampled: time of `perf inject --jit` / `export`",
              ratios(sparse["inject"], sparse["ours"]), "40")
    larger = os.path.getsize("long.data") // os.path.getsize("short.data")
    peaks = alternate({"short": lambda: peak_kib("short"), "long": lambda: peak_kib("long")},
                      rounds)
    yield row(f"`export`: peak memory with {larger} times the perf.data, of stack dumps",
              ratios(peaks["long"], peaks["short"]), "level")


BENCHMARKS: dict[str, Benchmark] = {"export": (export, 5)}
