"""What sampling costs a busy core, in two parts: in the sampled thread, and beside it."""
import functools
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from harness import SOURCES, Observer, Process, conda, run, wait_until
from measure import Benchmark, alternate, cpu_seconds, ratios, row
from nodejs import node, typecheck

HERE = Path(__file__).parent
SPIN_MS, SPINS = 100, 25
SHORT_SECONDS, LONG_SECONDS = 4, 40
PROFILES = {"`record --sample` at 19 Hz": ("record", "--sample"),
            "99 Hz": ("profile", "-g"),
            "`--sampler perf` at 99 Hz": ("profile", "-g", "--sampler", "perf", "-F", "99")}
AIMS = {"`record --sample` at 19 Hz": "0.3%", "99 Hz": "1%"}
Stop = Callable[[], object]
Starts = dict[str, Callable[[int], Stop]]


class Usage(NamedTuple):
    """CPU seconds, the profiler's share of the target's in the second half, and peak KiB."""

    target: float
    share: float
    ending: float
    memory: float


def start_profile(name: str, pid: int) -> Stop:
    stop: Stop = Observer(*PROFILES[name], "-p", pid).stop
    return stop


def start_jfr(pid: int) -> Stop:
    run("jcmd", pid, "JFR.start", "name=bench", "settings=profile")
    return lambda: run("jcmd", pid, "JFR.stop", "name=bench")


def start_async_profiler(pid: int) -> Stop:
    run(os.environ["ASYNC_PROFILER"], "start", "-i", "10101010ns", pid)
    return lambda: run(os.environ["ASYNC_PROFILER"], "stop", pid)


def py_spy(pid: int) -> Process:
    spy = Process(conda("py-spy", "py-spy"), "record", "-r", "99", "-f", "raw", "-o", "spy", "-p",
                  pid)
    spy.expect("Sampling process")
    return spy


def cpu_of_other_threads(pid: int) -> float:
    times = [int(path.read_text().split()[0]) / 1e9
             for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(times) - max(times)


def lost_in_one_spin(target: Process) -> float:
    target.send(SPIN_MS)
    return int(target.expect("lost").split()[1]) / 1e9


def lost_in_target(target: Process, start: Callable[[int], Stop]) -> float:
    """In percent of a core. Of the spins it takes the median: a host takes far more, at times."""
    stop = start(target.pid)
    before = cpu_of_other_threads(target.pid)
    lost = statistics.median(lost_in_one_spin(target) for _ in range(SPINS))
    others = (cpu_of_other_threads(target.pid) - before) / SPINS
    stop()
    return 100 * (lost + others) / (SPIN_MS / 1000)


def in_target(target: Process, starts: Starts, rounds: int) -> dict[str, list[float]]:
    for _ in range(SPINS):
        lost_in_one_spin(target)
    starts = {"none": lambda pid: lambda: None, **starts}
    lost = alternate({name: functools.partial(lost_in_target, target, start)
                      for name, start in starts.items()}, 3 * rounds)
    target.kill()
    return {name: [a - b for a, b in zip(values, lost["none"])]
            for name, values in lost.items() if name != "none"}


def profiles(*names: str) -> Starts:
    return {name: functools.partial(start_profile, name) for name in names}


def cpu_with_children(pid: int) -> float:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(cpu_seconds(each) for each in [pid, *map(int, children)])


def measure_profile(target: Process, name: str, seconds: int) -> Usage:
    """Symbol tables are read once, at the first sample in each file, so the start is left out."""
    profile = Observer(*PROFILES[name], "-p", target.pid, stdout=subprocess.DEVNULL)
    time.sleep(SHORT_SECONDS)
    first = cpu_seconds(target.pid)
    time.sleep(max(0, seconds / 2 - SHORT_SECONDS))
    half = cpu_seconds(target.pid), cpu_with_children(profile.pid)
    time.sleep(min(seconds / 2, seconds - SHORT_SECONDS))
    last = cpu_seconds(target.pid), cpu_with_children(profile.pid)
    os.kill(profile.pid, signal.SIGINT)
    _, status, usage = os.wait4(profile.pid, 0)
    assert status == 0
    share = (last[1] - half[1]) / (last[0] - half[0]) if seconds > SHORT_SECONDS else 0
    return Usage(last[0] - first, share, usage.ru_utime + usage.ru_stime - last[1], usage.ru_maxrss)


def beside(title: str, target: Process, name: str, inside: list[float],
           rounds: int) -> Iterator[str]:
    short, long = alternate({str(seconds): functools.partial(measure_profile, target, name, seconds)
                             for seconds in (SHORT_SECONDS, LONG_SECONDS)}, rounds).values()
    yield row(f"{title}, {name}: the target and the profiler together",
              [100 * each.share + statistics.median(inside) for each in long],
              AIMS.get(name, ""), "%")
    yield row("the same: the export afterwards, against the target's CPU",
              [100 * (b.ending - a.ending) / b.target for a, b in zip(short, long)], unit="%")
    if name == "99 Hz":
        yield row("the same: peak memory", [each.memory / 1024 for each in long], "100 MiB", " MiB")
        yield row("the same: peak memory over ten times the duration",
                  ratios([each.memory for each in long], [each.memory for each in short]), "level")


def rows_inside(title: str, inside: dict[str, list[float]]) -> Iterator[str]:
    for name, values in inside.items():
        yield row(f"{title}, {name}: CPU lost inside the target", values, unit="%")


def wait_until_warm(target: Process, seconds: int) -> None:
    """In CPU time. By then its compilers have nearly come to rest."""
    for step in range(10, seconds + 1, 10):
        wait_until(lambda: cpu_seconds(target.pid) > step)


def on_jvm(rounds: int) -> Iterator[str]:
    run("javac", "-d", ".", HERE / "Gaps.java", SOURCES / "java/Compile.java")
    starts = profiles(*PROFILES) | {"JFR": start_jfr}
    if "ASYNC_PROFILER" in os.environ:
        starts["async-profiler at 99 Hz"] = start_async_profiler
    inside = in_target(Process("java", "-cp", ".", "Gaps"), starts, rounds)
    yield from rows_inside("JDK 17", inside)
    javac = Process("java", "-cp", ".", "Compile", 10**9)
    wait_until_warm(javac, 120)
    for name in PROFILES:
        yield from beside("javac", javac, name, inside[name], rounds)


def on_node(rounds: int) -> Iterator[str]:
    inside = in_target(Process(node(22), HERE / "gaps.js"), profiles("99 Hz"), rounds)
    yield from rows_inside("Node 22", inside)
    compiler = Process(node(22), *typecheck(20, 10**9))
    wait_until_warm(compiler, 40)
    yield from beside("TypeScript", compiler, "99 Hz", inside["99 Hz"], rounds)


def py_spy_share(target: Process) -> float:
    spy = py_spy(target.pid)
    first = cpu_seconds(target.pid), cpu_seconds(spy.pid)
    time.sleep(2 * SHORT_SECONDS)
    share = (cpu_seconds(spy.pid) - first[1]) / (cpu_seconds(target.pid) - first[0])
    spy.kill()
    return 100 * share


def on_python(rounds: int) -> Iterator[str]:
    program = "/usr/bin/python3", HERE / "python_load.py"
    starts = profiles("99 Hz") | {"py-spy at 99 Hz": lambda pid: py_spy(pid).kill}
    inside = in_target(Process(*program, "gaps"), starts, rounds)
    yield from rows_inside("Python 3.11", inside)
    target = Process(*program, "work")
    yield from beside("Python", target, "99 Hz", inside["99 Hz"], rounds)
    yield row("Python, py-spy at 99 Hz: the target and the profiler together",
              [py_spy_share(target) + statistics.median(inside["py-spy at 99 Hz"])
               for _ in range(rounds)], unit="%")


BENCHMARKS: dict[str, Benchmark] = {"sampling-jvm": (on_jvm, 3), "sampling-node": (on_node, 3),
                                    "sampling-python": (on_python, 3)}
