"""Targets that lie or flood. jitsnoop stays up, warns once, and serves their neighbour."""
import os
import re
import signal

import pytest

from harness import (WORKLOADS, Jit, Observer, PerfRecord, Process, dump_loads, final_names,
                     in_jit_code, jitsnoop, json_lines, samples, stats, timeline, wait_until)

FAST = "--interval", "0.05"
# Each kind's warnings: those that it must cause, and those that a race may add.
LOST = "events were lost"
WARNINGS = {"cyclic": (["is cyclic"], []),
            "endless": (["entries; the rest", "symfile is over", LOST], []),
            "huge_length": (["symfile is over"], [LOST]), "corrupt": (["corrupt ELF"], []),
            "giant": ([], []), "long_name": ([], []), "changing": ([], [LOST, "corrupt ELF"]),
            "stalled": ([LOST], []), "flood": ([], [LOST])}
# The sanitizers map terabytes for their own use.
CAPS = ["prlimit", "--cpu=60"] + ([] if os.environ.get("SANITIZED") else ["--data=400000000"])


def stats_of(pid):
    return next(p for p in stats()["processes"] if p["pid"] == pid)


@pytest.mark.parametrize("kind", WARNINGS)
def test_hostile_neighbour(kind):
    hostile, healthy = Process(WORKLOADS / "hostile", kind), Jit()
    hostile.expect("done")
    healthy("add 0 early")
    observer = Observer("record", *FAST, "-p", hostile.pid, "-p", healthy.pid, prefix=CAPS)
    for round in range(1, 4):
        hostile.send("again")
        healthy(f"many {100 * round} 100")
        hostile.expect("done")
        wait_until(lambda: len(final_names(healthy.pid)) == 1 + 100 * round)
    messages = observer.stop()
    assert len(dump_loads(f"jitsnoop.data/jit-{healthy.pid}.dump")) == 301
    assert stats_of(healthy.pid)["lost"] == 0
    certain, possible = WARNINGS[kind]
    causes = [next((cause for cause in certain + possible if cause in warning), warning)
              for warning in re.findall("warning: (.*)", messages)]
    assert len(causes) == len(set(causes)) and set(causes) - set(possible) == set(certain), messages
    assert f"PID {healthy.pid} " not in messages
    assert hostile.popen.poll() is None
    listed = json_lines(jitsnoop("symbols", "--json", "-i", "jitsnoop.data").stdout)
    if kind == "long_name":
        assert "n" * 65536 + "..." in {f["name"] for f in listed}
    if kind == "giant":
        assert os.path.getsize(f"jitsnoop.data/jit-{hostile.pid}.dump") < 1 << 20
    if kind == "changing":
        assert stats_of(hostile.pid)["probe_hits"] == 3 * 20000
        assert {f["name"] for f in listed if f["pid"] == hostile.pid} <= {"honest"}
    if kind == "flood":
        assert stats_of(hostile.pid)["exec_mprotects"] == 3 * 200000


def test_overflow_of_a_tiny_ring():
    """While jitsnoop is stopped, a function is replaced without its knowing."""
    jit = Jit()
    jit("arena rwx")
    jit("many 10 50")
    jit("add 0 stale")
    observer = Observer("record", *FAST, "--ring-size", "64K", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-k", "mono", "-F", "1000")
    jit("run 0 100")
    with observer.frozen():
        for order in "churn 1 300", "free 0", "add 0 fresh", "many 100 7":
            jit(order)
        replaced = jit("now")
        jit("run 0 100")
    live = {"fresh"} | {f"fn_{i}" for i in [*range(10, 60), *range(100, 107)]}
    wait_until(lambda: final_names(jit.pid) == live)
    jit("run 0 100")
    perf.stop()
    messages = observer.stop()

    lost = sum(line["count"] for line in timeline() if line.get("event") == "lost")
    assert lost > 100 and stats()["lost"] == lost and f"{lost} events lost" in messages
    assert messages.count("events were lost") == 1
    assert f"lost {lost} events" in jitsnoop("export", "-o", "out.data").stderr
    named = {(s.time_ns > replaced, s.symbol) for s in samples("out.data") if in_jit_code(s)}
    assert named == {(False, "stale"), (True, "[jit testjit]"), (True, "fresh")}


def test_flood_loses_only_its_own_events():
    flooder, quiet = Jit(), Jit()
    observer = Observer("record", *FAST, "--ring-size", "1M", "-p", f"{flooder.pid},{quiet.pid}")
    observer.popen.send_signal(signal.SIGSTOP)
    flooder("churn 0 20000")
    quiet("many 0 5")
    observer.popen.send_signal(signal.SIGCONT)
    observer.stop()
    assert stats_of(flooder.pid)["lost"] > 0
    assert (stats_of(quiet.pid)["lost"], stats_of(quiet.pid)["loads"]) == (0, 5)


def start_floods(count):
    floods = [Jit() for _ in range(count)]
    for flood in floods:
        flood("arena rwx")
        flood("flood 0 4000")
    return floods


@pytest.mark.parametrize("count", [2, 4])
def test_several_floods_leave_room_for_large_objects(count):
    quiet, floods = Jit(), start_floods(count)
    pids = ",".join(str(jit.pid) for jit in (quiet, *floods))
    observer = Observer("record", *FAST, "--no-code", "--max-size", "100M", "-p", pids)
    wait_until(lambda: all(stats_of(flood.pid)["lost"] for flood in floods))
    for i in range(1, 11):
        quiet(f"big {i} quiet_{i} 1")
        wait_until(lambda: stats_of(quiet.pid)["live_functions"] == i)
    assert "still being read" not in observer.stop()
    assert (stats_of(quiet.pid)["lost"], stats_of(quiet.pid)["loads"]) == (0, 10)


def test_a_flood_does_not_hold_back_how_far_the_others_reach():
    quiet, floods = Jit(), start_floods(2)
    observer = Observer("record", "--no-code", "-p", f"{quiet.pid},{floods[0].pid},{floods[1].pid}")
    [clock, *_] = wait_until(lambda: [line for line in timeline() if "behind" in line])
    observer.kill()
    assert set(clock["behind"]) <= {flood.pid for flood in floods}
    assert clock["others_ns"] > clock["time_ns"]
