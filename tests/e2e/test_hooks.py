"""The three ways to see memory calls. Only a guest allows the first two."""
import contextlib
import os
from pathlib import Path

import pytest

from harness import (WORKLOADS, Jit, Observer, Process, fails, final_names, jitsnoop, json_lines,
                     run, stats, wait_until)

KINDS = "fexit", "kretprobe", "tracepoint"
FTRACE = Path("/proc/sys/kernel/ftrace_enabled")


def with_hooks(kind):
    return os.environ | {"JITSNOOP_HOOKS": kind}


def chosen():
    lines = jitsnoop("check", env=with_hooks("")).stdout.splitlines()
    return next(line.split(None, 2)[2] for line in lines if line.startswith("system calls"))


@contextlib.contextmanager
def setting(path, value, otherwise):
    path.write_text(value)
    try:
        yield
    finally:
        path.write_text(otherwise)


def test_check_says_which_and_what_it_costs():
    kind, cost = chosen().split(": ")
    assert kind in KINDS and ("every system call" in cost) == (kind == "tracepoint")


def test_a_kind_that_does_not_exist():
    fails("record", "--", "true", env=with_hooks("fentry"), saying=["JITSNOOP_HOOKS", "'fentry'"])


@pytest.mark.guest
def test_the_cheapest_that_fires_is_chosen():
    assert chosen().startswith("fexit")
    # With that, both of the first kinds attach and never fire.
    with setting(FTRACE, "0", "1"):
        assert chosen().startswith("tracepoint")


@pytest.mark.guest
@pytest.mark.parametrize("kind", KINDS)
def test_each_call_is_seen_with_its_arguments(kind):
    jit = Jit()
    observer = Observer("trace", "--json", "-p", jit.pid, env=with_hooks(kind))
    flipped, _, keyed, mapped, _ = map(
        jit, ["add 0 flipped", "arena pkey", "add 0 keyed", "arena rwx", "add 0 moved"])
    lines = [observer.expect('"protect"')]
    while '"moved"' not in lines[-1]:
        lines.append(observer.read_line())
    moved = jit("remap")
    jit("unmap")
    jit.send("quit")
    events = json_lines("\n".join([*lines, *iter(observer.read_line, None)]))
    assert "0 events lost" in observer.finish()
    assert [(event["event"], int(event["start"], 16)) for event in events
            if event["event"] in ("protect", "map", "move", "unmap")] == [
        ("protect", flipped), ("protect", keyed), ("map", mapped), ("move", moved),
        ("unmap", mapped), ("map", moved), ("unmap", moved)], events


def lose_to_a_crowd(kind, how):
    crowd = Process(WORKLOADS / "crowd", how)
    crowd.expect("ready")
    observer = Observer("record", "-p", crowd.pid, env=with_hooks(kind))
    crowd.send("go")
    observer.wait_for_message("events were lost")
    crowd.kill()
    observer.finish()
    assert stats()["lost"]


@pytest.mark.guest
def test_a_return_that_a_kretprobe_misses_is_a_loss():
    lose_to_a_crowd("kretprobe", "wait")


@pytest.mark.guest
def test_a_run_that_the_kernel_skips_is_a_loss():
    Path("debug").mkdir()
    run("mount", "-t", "debugfs", "none", "debug")
    with setting(Path("debug/sched/preempt"), "full", "voluntary"):
        lose_to_a_crowd("fexit", "preempt")
    run("umount", "debug")


@pytest.mark.guest
def test_hooks_that_fall_silent_void_the_names():
    jit = Jit()
    jit("add 0 gone")
    observer = Observer("record", "--interval", "0.1", "-p", jit.pid, env=with_hooks("fexit"))
    with setting(FTRACE, "0", "1"):
        jit("free 0")
        jit("add 1 kept")
        observer.wait_for_message("events were lost")
    wait_until(lambda: "kept" in final_names(jit.pid))
    observer.stop()
    assert stats()["lost"]
