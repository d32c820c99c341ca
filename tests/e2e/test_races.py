"""What a target does while jitsnoop is blind or behind. A name may go, but is never wrong."""
import os
import signal
from pathlib import Path

import pytest

from harness import (WORKLOADS, Jit, Observer, PerfRecord, Process, children, final_names,
                     in_jit_code, jit_counts, jitsnoop, run, samples, symbols, timeline, wait_until)

FAST = "--interval", "0.05"
LABEL = "[jit testjit]"


@pytest.fixture
def parent():
    """Its memory stays writable, so that nothing but a probe tells of new code."""
    jit = Jit()
    for order in "arena rwx", "add 0 old", "add 1 untouched":
        jit(order)
    return jit


def names_by_phase(pid, *bounds):
    """The names of a process's JIT samples between each two of the times."""
    jitsnoop("export", "-o", "out.data")
    found = [s for s in samples("out.data") if in_jit_code(s) and s.pid == pid]
    return [{s.symbol for s in found if start < s.time_ns < end}
            for start, end in zip(bounds, bounds[1:])]


def run_and_replace(jit, *replacement):
    """Runs the old function and the new one. Returns when each began, and when the second ended."""
    bounds = [jit("now")]
    jit("run 0 50")
    for order in "free 0", *replacement:
        jit(order)
    bounds.append(jit("now"))
    jit("run 0 50")
    return [*bounds, jit("now")]


@pytest.mark.parametrize("ending", ["quit", "exec /bin/true"])
def test_child_that_replaces_code_and_ends_before_it_is_probed(parent, ending):
    observer = Observer("record", "-p", parent.pid)
    perf = PerfRecord("-p", parent.pid, "-k", "mono")
    with observer.frozen():
        child = parent("fork")
        bounds = run_and_replace(parent, "add 0 new")
        parent(ending)
    perf.stop()
    observer.stop()
    assert names_by_phase(child, *bounds) == [{LABEL}, {LABEL}]
    assert not final_names(child) and final_names(parent.pid) == {"old", "untouched"}


@pytest.mark.parametrize("replacement, name", [("add 0 new", "new"), ("quiet 0", LABEL)])
def test_child_that_lives_on_keeps_what_is_confirmed(parent, replacement, name):
    observer = Observer("record", *FAST, "-p", parent.pid)
    perf = PerfRecord("-p", parent.pid, "-k", "mono")
    with observer.frozen():
        child = parent("fork")
        bounds = run_and_replace(parent, replacement)
        parent("run 1 50")
        bounds.append(parent("now"))
    wait_until(lambda: final_names(child) == {"untouched", name} - {LABEL})
    parent("run 0 50")
    bounds.append(parent("now"))
    perf.stop()
    observer.stop()
    assert names_by_phase(child, *bounds) == [{LABEL}, {LABEL}, {"untouched"}, {name}]


def test_child_of_a_jit_that_cannot_be_walked_is_confirmed_by_its_bytes():
    run("objcopy", "--strip-symbol=__jit_debug_descriptor", WORKLOADS / "testjit-O0", "testjit")
    jit = Jit(program="./testjit")
    jit("arena rwx")
    observer = Observer("record", *FAST, "-p", jit.pid,
                        "--probe", "make_entry:name=arg1,addr=arg2,size=16")
    jit("add 0 old")
    jit("add 1 untouched")
    wait_until(lambda: final_names(jit.pid) == {"old", "untouched"})
    with observer.frozen():
        child = jit("fork")
        jit("add 0 new")
    wait_until(lambda: final_names(child) == {"untouched"})


def test_no_event_comes_after_a_clock_line_that_claims_it(parent):
    observer = Observer("record", "-p", parent.pid)
    with observer.frozen():
        parent("churn 2 3000")
        # The next line is due by the time that it goes on.
        due = parent("now") + 10**9
        wait_until(lambda: parent("now") > due)
    observer.stop()
    claimed, unloads = 0, 0
    for line in timeline()[1:]:
        if line["event"] == "clock":
            claimed = line["time_ns"]
        elif line["event"] == "unload":
            unloads += 1
            assert line["time_ns"] > claimed
    assert unloads == 3000


def test_kill_while_a_load_waits_for_its_bytes():
    jit = Jit()
    jit("add 0 old")
    observer = Observer("record", "-p", jit.pid)
    jit("pending 0 new")
    replaced = jit("now")
    wait_until(lambda: any(line.get("event") == "clock" and line["time_ns"] > replaced
                           for line in timeline()))
    observer.kill()
    assert not symbols("-i", "jitsnoop.data", "--at", replaced)


@pytest.mark.also_in_guest
@pytest.mark.parametrize("arena", ["rwx", "wx"])
@pytest.mark.parametrize("call", ["munmap", "mremap"])
def test_unmapping_that_returns_after_the_memory_is_used_again(call, arena):
    target = Process(WORKLOADS / "late_unmap", call, arena)
    target.expect("running")
    observer = Observer("record", "-p", target.pid)
    target.send("")
    address = target.read_line()
    observer.stop()
    live = {f["name"]: f["start"] for f in symbols("-i", "jitsnoop.data", "--at",
                                                   timeline()[-2]["time_ns"] - 1)}
    assert live["kept"] == address and ("gone" in live) == (call == "mremap")


@pytest.mark.parametrize("victim", ["jitsnoop", "both"])
def test_samples_survive_a_kill(parent, victim):
    observer = Observer("profile", "-e", "cpu-clock", "-F", "2000", "-g", "-p", parent.pid)
    [perf] = children(observer.pid)
    parent("run 0 300")
    ran = parent("now")
    wait_until(lambda: timeline("perf.data.jit")[-1]["time_ns"] > ran)
    if victim == "both":
        os.kill(perf, signal.SIGKILL)
    observer.kill()
    wait_until(lambda: not Path(f"/proc/{perf}/exe").exists())
    messages = jitsnoop("export", "--dir", "perf.data.jit", "-i", "perf.data.jit/samples.data",
                        "-o", "out.data").stderr
    assert ("was not finished" in messages) == (victim == "both")
    assert jit_counts("out.data")["old"] > 300


def test_probe_that_never_fires_leads_to_polling(parent):
    observer = Observer("record", *FAST, "-p", parent.pid)
    for place in range(2, 4):
        parent(f"unheard {place} inlined_{place}")
        wait_until(lambda: parent(f"run {place} 20") and
                   f"inlined_{place}" in final_names(parent.pid))
    observer.wait_for_message("walks keep finding code that no probe has told of")
    parent("unheard 4 while_idle")
    wait_until(lambda: "while_idle" in final_names(parent.pid))
    assert observer.stop().count("warning") == 1
