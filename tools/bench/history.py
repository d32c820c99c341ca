"""The size of stored samples, the speed of `report` on a day of them, and the recorder's memory."""
import re
import time
from pathlib import Path
from typing import Iterator

from containers import Cgroup
from harness import BUILD, JITSNOOP, SOURCES, TESTJIT, Observer, Process, jitsnoop, run, wait_until
from measure import Benchmark, row, status_kib
from sample_files import START
from serving import Server
from tomcat import load, start_tomcat

HOUR, DAY, HERTZ, CORES = 3600, 86400, 19, 16
PAGE = """<%@ page session="false" import="java.util.*" %><ul><% for (String name :
Collections.list(request.getHeaderNames())) { %><li><%= String.format("%s at %tc", name, new Date())
%><% } %></ul>"""


def count_samples(folder: str) -> int:
    found = re.search(r"(\d+) samples from", jitsnoop("report", "-i", folder, status=None).stderr)
    return int(found[1]) if found else 0


def record_an_hours_samples(pid: int, folder: str) -> None:
    """As many as one busy core gives in an hour, but taken faster."""
    recorder = Observer("record", "--sample=1999", "-o", folder, "-p", pid)
    while count_samples(folder) < HOUR * HERTZ:
        time.sleep(2)
    recorder.stop()


def replay(folder: str, cores: int, seconds: int) -> str:
    replayed = f"{folder}-{cores}"
    run(BUILD / "tools/bench/replay", f"{folder}/samples-1.bin", replayed, cores, seconds,
        timeout=None)
    return replayed


def bytes_per_sample(folder: str) -> float:
    size = sum(path.stat().st_size for path in Path(folder).glob("samples-*"))
    return size / count_samples(folder)


def report(*options: str) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    timed = run("/usr/bin/time", "-f", "%e %M", JITSNOOP, "report", *options).stderr.split()
    return float(timed[-2]), float(timed[-1]) / 1024


def busy_tomcat() -> Process:
    tomcat, address = start_tomcat()
    Path("webapps/ROOT/headers.jsp").write_text(PAGE)
    address = address.replace("hot.jsp", "headers.jsp")
    load(address)
    Process("wrk", "-t1", "-c16", "-d1h", address)
    wait_until(lambda: tomcat.cpu_seconds() > 30)
    return tomcat


def served(day: str, rounds: int) -> Iterator[str]:
    """A scrape reads its file from the start, so one of several is near the end of a file."""
    server = Server("-i", day)

    def seconds_for(path: str) -> float:
        start = time.monotonic()
        server.get(path)
        return time.monotonic() - start

    yield row("the same: `serve` for a scrape of 10 s, the slowest of several",
              [max(seconds_for(f"/debug/pprof/profile?since=@{start}&until=@{start + 10}")
                   for start in range(START, START + HOUR, 300))], "1", " s")
    for path in "/profile.json?since=@1", "/debug/pprof/profile?since=@1":
        yield row(f"the same: `serve` for the whole day's `{path.split('?')[0]}`",
                  [seconds_for(path) for _ in range(rounds)], "15", " s")
    yield row("the same: peak memory", [status_kib(server.pid, "VmHWM") / 1024], "300", " MiB")
    yield row("the same: heap afterwards", [status_kib(server.pid, "RssAnon") / 1024], unit=" MiB")


def a_day(rounds: int) -> Iterator[str]:
    record_an_hours_samples(busy_tomcat().pid, "tomcat")
    Process.end_all()
    yield row("Tomcat, an hour of one core: a stored sample",
              [bytes_per_sample(replay("tomcat", 1, HOUR))], "20", " bytes")
    day = replay("tomcat", CORES, DAY)
    yield row("a day of 16 cores: on disk", [bytes_per_sample(day) * CORES * DAY * HERTZ / 2**20],
              unit=" MiB")
    starts = [START + (DAY - 600) * turn // (4 * rounds) for turn in range(4 * rounds + 1)]
    yield row("the same: `report` on ten minutes, the slowest of several",
              [max(report("-i", day, "--since", f"@{start}", "--until", f"@{start + 600}")[0]
                   for start in starts)], "1", " s")
    for title, options in ("`report`", ()), ("`report --html`", ("--html", "day.html")):
        whole = [report("-i", day, *options) for _ in range(rounds)]
        yield row(f"the same: {title} on the whole day", [each[0] for each in whole], "15", " s")
        yield row("the same: peak memory", [each[1] for each in whole], "300", " MiB")
    yield from served(day, rounds)


def varied_stacks(rounds: int) -> Iterator[str]:
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    javac = Process("java", "-cp", ".", "Compile", 10**9)
    wait_until(lambda: javac.cpu_seconds() > 30)
    record_an_hours_samples(javac.pid, "javac")
    yield row("javac, an hour of one core: a stored sample",
              [bytes_per_sample(replay("javac", 1, HOUR))], unit=" bytes")


def memory(rounds: int) -> Iterator[str]:
    """Each minute has the samples of an hour, and some thousand processes that come and go."""
    with Cgroup() as cgroup:
        cgroup.add(busy_tomcat().pid)
        Process(*cgroup.enter, "sh", "-c",
                f"while {TESTJIT} 'many 0 20' 'run 0 5' >/dev/null; do sleep 0.01; done")
        recorder = Observer("record", "--sample=999", "--max-size", "8M", "--cgroup", cgroup.path)
        sizes = []
        for _ in range(240):
            time.sleep(1)
            sizes.append(status_kib(recorder.pid, "RssAnon") / 1024)
    yield row("`record --sample=999` on Tomcat and short processes: heap", [max(sizes)],
              unit=" MiB")
    yield row("the same: its peak in the fourth minute / in the second",
              [max(sizes[180:]) / max(sizes[60:120])], "level")


BENCHMARKS: dict[str, Benchmark] = {"history": (a_day, 3), "history-javac": (varied_stacks, 1),
                                    "history-memory": (memory, 1)}
