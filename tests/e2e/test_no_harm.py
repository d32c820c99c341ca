"""Neither a target nor a bystander is any the worse for being observed."""
import itertools
import json
import re
import signal
from pathlib import Path

import pytest

from harness import (JITSNOOP, TESTJIT, Jit, Observer, Process, final_names, jitsnoop, names, run,
                     wait_until)


def text_is_unmodified(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, perms, offset, *_, path = line.split()
        if path == str(TESTJIT) and "x" in perms:
            start, end = (int(bound, 16) for bound in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                memory.seek(start)
                return TESTJIT.read_bytes().startswith(memory.read(end - start), int(offset, 16))
    raise AssertionError("the program is not mapped")


def bpf_objects(pid):
    info = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()
                   if int(path.name) > 2 and path.exists())
    return set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", info, re.M))


def all_bpf_ids(kind):
    listing = run("/usr/sbin/bpftool", "--json", kind, "show").stdout
    return {(kind, number) for number in re.findall(r'"id":(\d+)', listing)}


@pytest.mark.also_in_guest
@pytest.mark.parametrize("links", [(), ("--classic-links",)], ids=["best", "classic"])
def test_unrelated_process_is_untouched(links):
    target, earlier = Jit(), Jit()
    observer = Observer("record", *links, "-p", target.pid)
    bystanders = [earlier, Jit()]
    for jit in target, *bystanders:
        jit("add 0 function")
    assert not text_is_unmodified(target.pid)
    for jit in bystanders:
        assert text_is_unmodified(jit.pid)
        assert "[uprobes]" not in Path(f"/proc/{jit.pid}/maps").read_text()
    observer.stop()
    assert text_is_unmodified(target.pid)
    output = " ".join(f"{p.name} {p.read_text(errors='replace')}"
                      for p in Path("jitsnoop.data").iterdir())
    assert set(re.findall(r'(?:"pid":|pid="|jit-|perf-)(\d+)', output)) == {str(target.pid)}


@pytest.mark.also_in_guest
def test_target_under_a_strict_seccomp_filter():
    jit = Jit()
    jit("add 0 early")
    jit("seccomp")
    observer = Observer("record", "-p", jit.pid)
    jit("churn 1 50")
    observer.stop()
    assert jit("run 0 1") == 0x1001
    assert len(names("-i", "jitsnoop.data")) == 51


def test_a_hundred_attaches_to_a_busy_target():
    jit = Jit()
    jit("add 0 anchor")
    compiled, objects = 1, set()
    for round, ending in zip(range(100), itertools.cycle([signal.SIGINT, signal.SIGKILL,
                                                          signal.SIGTERM, signal.SIGKILL])):
        jit.send("churn 1 3000")
        observer = Observer("record", "-o", f"run{round}", "-p", jit.pid)
        jit.send("churn 1 3000")
        objects |= bpf_objects(observer.pid)
        jit.read_line()
        observer.popen.send_signal(ending)
        observer.finish(-ending if ending == signal.SIGKILL else 0)
        observer.kill()
        jit.read_line()
        compiled += 6000
        assert (jit("run 0 0"), jit("run 1 0")) == (0x1001, 0x1000 + compiled)
        assert "anchor" in names("-i", f"run{round}", "anchor")
        json.loads(Path(f"run{round}/stats.json").read_text())
        assert final_names(jit.pid, f"run{round}")
    assert len(objects) > 1000
    wait_until(lambda: not objects & set().union(*map(all_bpf_ids, ("prog", "map", "link"))))
    assert text_is_unmodified(jit.pid)


def test_command_outlives_a_killed_jitsnoop():
    observer = Observer("record", "--", TESTJIT, "add 0 f", "-")
    observer.read_line()
    observer.popen.kill()
    observer.wait()
    observer.send("add 1 g")
    observer.send("run 1 0")
    observer.read_line()
    assert observer.read_line() == "0x1002"
    jitsnoop("symbols", "-i", "jitsnoop.data")


def test_stopped_jitsnoop_does_not_hold_up_the_target():
    jit = Jit()
    observer = Process(JITSNOOP, "record", "--interval", "0.05", "-p", jit.pid)
    wait_until(Path("jitsnoop.data/stats.json").exists)
    observer.popen.send_signal(signal.SIGSTOP)
    jit("churn 1 40000")
    jit("add 0 survivor")
    observer.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: final_names(jit.pid) == {"survivor"})
