"""What sampling costs a busy core, in two parts: in the sampled thread, and beside it."""
import functools
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator

from harness import SOURCES, Observer, Process, run
from measure import Benchmark, alternate, cpu_seconds, ratios, row

SPIN_SECONDS = 1
SPINS = 6
SHORT_SECONDS, LONG_SECONDS = 6, 60
PROFILES = {"19 Hz": ("-F", "19"), "99 Hz": ("-F", "99"),
            "`--sampler perf` at 99 Hz": ("-F", "99", "--sampler", "perf")}
AIMS = {"19 Hz": "0.3%", "99 Hz": "1%"}
Stop = Callable[[], object]


def start_profile(name: str, pid: int) -> Stop:
    stop: Stop = Observer("profile", "-g", *PROFILES[name], "-p", pid).stop
    return stop


def start_jfr(pid: int) -> Stop:
    run("jcmd", pid, "JFR.start", "name=bench", "settings=profile")
    return lambda: run("jcmd", pid, "JFR.stop", "name=bench")


def start_async_profiler(pid: int) -> Stop:
    run(os.environ["ASYNC_PROFILER"], "start", "-i", "10101010ns", pid)
    return lambda: run(os.environ["ASYNC_PROFILER"], "stop", pid)


def thread_seconds(pid: int) -> list[float]:
    return [int(path.read_text().split()[0]) / 1e9
            for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]


def lost_in_one_spin(jvm: Process) -> float:
    """In percent of a core: what the spinning thread loses, and what the JVM's others use."""
    before = thread_seconds(jvm.pid)
    jvm.send(SPIN_SECONDS)
    lost = int(jvm.expect("lost").split()[1]) / 1e9
    after = thread_seconds(jvm.pid)
    others = sum(after) - max(after) - (sum(before) - max(before))
    return float(100 * (lost + others) / SPIN_SECONDS)


def lost_in_target(jvm: Process, start: Callable[[int], Stop]) -> float:
    """The least of several spins: a virtual machine's host takes far more, but only at times."""
    stop = start(jvm.pid)
    lost = min(lost_in_one_spin(jvm) for _ in range(SPINS))
    stop()
    return lost


def in_target(rounds: int) -> dict[str, list[float]]:
    run("javac", "-d", ".", Path(__file__).with_name("Gaps.java"))
    jvm = Process("java", "-cp", ".", "Gaps")
    jvm.send(2)
    jvm.expect("lost")
    starts: dict[str, Callable[[int], Stop]] = {"none": lambda pid: lambda: None, "JFR": start_jfr}
    starts |= {name: functools.partial(start_profile, name) for name in PROFILES}
    if "ASYNC_PROFILER" in os.environ:
        starts["async-profiler at 99 Hz"] = start_async_profiler
    lost = alternate({name: functools.partial(lost_in_target, jvm, start)
                      for name, start in starts.items()}, rounds)
    jvm.kill()
    return {name: [a - b for a, b in zip(values, lost["none"])]
            for name, values in lost.items() if name != "none"}


def profile_javac(jvm: Process, name: str, seconds: int) -> tuple[float, float, float]:
    """jitsnoop's CPU time with its export and its perf, the target's, and jitsnoop's peak KiB."""
    profile = Observer("profile", "-g", *PROFILES[name], "-p", jvm.pid, stdout=subprocess.DEVNULL)
    before = cpu_seconds(jvm.pid)
    time.sleep(seconds)
    spent = cpu_seconds(jvm.pid) - before
    os.kill(profile.pid, signal.SIGINT)
    _, status, usage = os.wait4(profile.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, spent, usage.ru_maxrss


def sampling(rounds: int) -> Iterator[str]:
    inside = in_target(3 * rounds)
    for name, values in inside.items():
        yield row(f"{name}: CPU lost inside a busy JVM", values, unit="%")
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    jvm = Process("java", "-cp", ".", "Compile")
    jvm.send(15)
    jvm.expect("done")
    jvm.send(1000000)
    for name in PROFILES:
        runs = alternate({str(seconds): functools.partial(profile_javac, jvm, name, seconds)
                          for seconds in (SHORT_SECONDS, LONG_SECONDS)}, rounds)
        short, long = runs.values()
        beside = [100 * (b[0] - a[0]) / (b[1] - a[1]) for a, b in zip(short, long)]
        yield row(f"{name}: the profiler's CPU for each busy core of javac", beside, unit="%")
        yield row(f"{name}: both together",
                  [value + statistics.median(inside[name]) for value in beside],
                  AIMS.get(name, ""), "%")
        if name == "99 Hz":
            yield row(f"{name}: peak memory", [b[2] / 1024 for b in long], "100 MiB", " MiB")
            yield row(f"{name}: peak memory over ten times the duration",
                      ratios([b[2] for b in long], [a[2] for a in short]), "level")


BENCHMARKS: dict[str, Benchmark] = {"sampling": (sampling, 3)}
