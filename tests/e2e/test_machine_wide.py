"""`-a`, and perf on every CPU. These run only in a guest."""
import collections
import os
import shutil

import pytest

from containers import Container, make_layer
from harness import (TESTJIT, Jit, Observer, Process, dump_loads, final_names, in_jit_code,
                     jit_counts, json_lines, run, samples, stats, wait_until)

pytestmark = pytest.mark.guest


def test_profile_names_three_processes_at_once():
    before = Jit()
    before("add 0 started_before")
    contained = Container(make_layer("layer"))
    contained("add 0 in_a_container")
    observer = Observer("profile", "-a", "-F", "200", "-e", "cpu-clock:u")
    during = Jit()
    during("add 0 started_during")
    jits = {"started_before": before.pid, "started_during": during.pid,
            "in_a_container": contained.host_pid}
    for jit in before, during, contained:
        jit.send("run 0 500")
    for jit in before, during, contained:
        jit.read_line()
    observer.stop()
    counts = collections.Counter((s.symbol, s.pid) for s in samples() if in_jit_code(s))
    assert set(counts) == set(jits.items()) and min(counts.values()) > 20


def test_profile_of_a_cgroup(cgroup):
    inside, outside = Jit(*cgroup.enter), Jit()
    observer = Observer("profile", "--cgroup", cgroup.path, "-F", "200")
    for name, jit in ("inside", inside), ("outside", outside):
        jit(f"add 0 {name}")
        jit("run 0 300")
    observer.stop()
    assert set(jit_counts()) == {"inside"}


def test_second_run_is_seen_from_its_first_function_and_others_leave_nothing():
    shutil.copy(TESTJIT, "new-jit")
    observer = Observer("record", "-a", "--interval", "0.1")
    first = Jit(program="./new-jit")
    first("add 0 first_run")
    wait_until(lambda: final_names(first.pid))
    first.kill()
    run("sh", "-c", "for i in 1 2 3; do /bin/true; done")
    second = int(run("./new-jit", "churn 0 9", "pid").stdout.split()[-1], 16)
    observer.stop()
    assert len(dump_loads(f"jitsnoop.data/jit-{second}.dump")) == 9
    assert {name for name in os.listdir("jitsnoop.data") if name.startswith("jit-")} == {
        f"jit-{first.pid}.dump", f"jit-{second}.dump"}
    assert {first.pid, second} <= {p["pid"] for p in stats()["processes"]}


def test_programs_known_to_have_no_jit_cause_no_events():
    shutil.copy("/bin/sleep", "harmless")
    long_lived = Jit()
    observer = Observer("trace", "--json", "-a")
    sleeper = Process("./harmless", "1000")

    def starts_quietly():
        pid = int(run("sh", "-c", "echo $$; exec ./harmless 0").stdout)
        long_lived("churn 0 1")
        events = []
        while not events or events[-1]["event"] != "unload":
            events += json_lines(observer.read_line())
        return pid not in {event["pid"] for event in events}

    wait_until(starts_quietly)
    assert all(starts_quietly() for _ in range(5))
    sleeper.kill()
    observer.stop()
