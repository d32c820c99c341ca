"""jitsnoop trace."""
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

import harness
from harness import TESTJIT, Jit, Observer, jitsnoop, json_lines

ARENA_BYTES = 262144 * 16
HOSTILE = "a%0Ab%22c%1B[31md%FFe%E2%80%AEf%C3%A9"
INERT = r'a\x0ab"c\x1b[31md\xffe\xe2\x80\xaef' + "\u00e9"


def trace(orders, *options, before=()):
    """The output for a JIT that is attached to, and the JIT's answers."""
    jit = Jit()
    answers = [jit(order) for order in before]
    with open("trace.out", "w") as output:
        observer = Observer("trace", "-p", jit.pid, *options, stdout=output)
    answers += [jit(order) for order in orders]
    jit.send("quit")
    observer.finish()
    with open("trace.out", encoding="utf-8", newline="") as output:
        return output.read(), jit.pid, answers


@pytest.mark.also_in_guest
def test_json_is_the_exact_sequence():
    output, pid, (a, b, *_) = trace(
        ["add 0 first", "add 1 second", "free 0", "add 1 third", "unmap"], "--json")

    def function(event, start, name, **more):
        return dict(event=event, start=hex(start), size=16, name=name, runtime="gdb", **more)

    def protect(prot, **more):
        return dict(event="protect", start=hex(a), size=4096, prot=prot, **more)

    flip = [protect("rw-", old_prot="r-x"), protect("r-x", old_prot="rw-")]
    events = json_lines(output)
    times = [event.pop("time_ns") for event in events]
    assert times == sorted(times)
    assert {event.pop("pid") for event in events} == {pid}
    assert events == [
        dict(event="start", comm="testjit"),
        protect("r-x"), function("load", a, "first"),
        *flip, function("load", b, "second"),
        function("unload", a, "first"),
        *flip, function("unload", b, "second", replaced=True), function("load", b, "third"),
        function("unload", b, "third"), dict(event="unmap", start=hex(a), size=4096),
        dict(event="exit", comm="testjit"),
    ]


def test_json_of_a_move_a_fork_and_an_exec():
    output, pid, (old, _, new, child, *_) = trace(
        ["remap", "fork", f"exec {TESTJIT}", "quit", "unmap"], "--json",
        before=["arena rwx", "add 0 f"])
    events = json_lines(output)
    for event in events:
        del event["time_ns"]
    function = dict(pid=pid, size=16, name="f", runtime="gdb")
    arena = dict(pid=pid, size=ARENA_BYTES)
    mapped = dict(arena, event="map", prot="rwx", label="[jit testjit]", wx=True)
    assert [e for e in events if e["pid"] == pid] == [
        dict(pid=pid, event="start", comm="testjit"),
        dict(mapped, start=hex(old)),
        dict(function, event="load", start=hex(old), walked=True),
        {**function, "event": "move", "from": hex(old), "start": hex(new)},
        dict(arena, event="unmap", start=hex(old)),
        dict(mapped, start=hex(new)),
        dict(function, event="unload", start=hex(new)),
        dict(arena, event="unmap", start=hex(new)),
        dict(pid=pid, event="exit", comm="testjit"),
    ]
    assert [e for e in events if e["pid"] == child] == [
        dict(pid=child, event="start", comm="testjit", parent=pid),
        dict(pid=child, event="exec", comm="testjit"),
        dict(pid=child, event="exit", comm="testjit"),
    ]


def test_text_is_like_perf_script():
    output, pid, (a, _, wx) = trace(["add 0 f", "add 0 g%20h", "arena rwx"])
    lines = [re.fullmatch(rf" +testjit +{pid} +\d+\.\d{{6}}: +(.*)", line)[1]
             for line in output.splitlines()]
    assert lines == [
        "start:",
        f"protect: {a:#x} size=4096 ??? -> r-x",
        f"load: {a:#x} size=16 runtime=gdb name=f",
        f"protect: {a:#x} size=4096 r-x -> rw-",
        f"protect: {a:#x} size=4096 rw- -> r-x",
        f"unload: {a:#x} size=16 runtime=gdb replaced name=f",
        f"load: {a:#x} size=16 runtime=gdb name=g h",
        f"map: {wx:#x} size={ARENA_BYTES} rwx [jit testjit] W+X",
        "exit:",
    ]


@pytest.mark.parametrize("options, expected", [
    (["--event", "unload,exit"], [("unload", "fn_1"), ("exit", None)]),
    (["-f", "*_1", "-f", "a[0]"], [("load", "fn_1"), ("load", "a[0]"), ("unload", "fn_1")]),
    (["-e", "load", "-e", "start", "-f", "fn_2"], [("start", None), ("load", "fn_2")]),
])
def test_filters(options, expected):
    output, _, _ = trace(["many 0 3", "add 5 a[0]", "free 1"], "--json", *options)
    assert [(e["event"], e.get("name")) for e in json_lines(output)] == expected


def test_summary_shows_a_recompile_storm():
    orders = ["add 1 storm"] * 37 + ["add 2 twice"] * 2 + ["add 3 once"]
    output, pid, _ = trace(orders, "--summary", "--json", before=["add 0 earlier"])
    assert json_lines(output) == [dict(pid=pid, name=name, compiles=count, bytes=16 * count)
                                  for name, count in [("storm", 37), ("twice", 2), ("once", 1)]]
    output, pid, _ = trace(orders, "--summary", "--limit", 1)
    assert output.split() == f"COMPILES BYTES PID NAME 37 592 {pid} storm".split()


def test_hostile_names_stay_text():
    orders, before = [f"add 0 {HOSTILE}"], ["comm x%0A%1B[2J%FF"]
    output, _, _ = trace(orders, "-e", "load", before=before)
    assert output.endswith(f"name={INERT}\n") and output[:-1].isprintable()
    assert output.split()[0] == r"x\x0a\x1b[2J\xff"
    output, _, _ = trace(orders, "--json", "-e", "load")
    assert [event["name"] for event in json_lines(output)] == [INERT]
    output, _, _ = trace(orders, "--summary")
    assert output.splitlines()[1].endswith(INERT)

    jitsnoop("record", "--", TESTJIT, *orders)
    [perf_map] = Path("jitsnoop.data").glob("perf-*.map")
    assert re.fullmatch(rf"[0-9a-f]+ 10 {re.escape(INERT)}\n", perf_map.read_text("utf-8"))


@pytest.mark.parametrize("environment, coloured", [
    ({"TERM": "xterm", "NO_COLOR": ""}, True),
    ({"TERM": "xterm", "NO_COLOR": "1"}, False),
    ({"TERM": "dumb", "NO_COLOR": ""}, False),
])
def test_colour_on_a_terminal(environment, coloured):
    ours, theirs = pty.openpty()
    Observer("trace", "--", "true", stdout=theirs, env=os.environ | environment).finish()
    output = b""
    while b"exit" not in output:
        output += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (b"\033" in output) == coloured


def test_closed_pipe_ends_it_quietly():
    observer = Observer("trace", "-p", Jit().pid)
    observer.expect("start")
    observer.popen.stdout.close()
    assert observer.finish() == "jitsnoop: ready\n"


def test_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        observer = Observer("trace", "-p", Jit().pid, stdout=full)
    assert "No space left" in observer.finish(status=1)


def test_blocked_output_is_counted_and_does_not_keep_it():
    """The lines come to more than the queue holds."""
    jit = Jit()
    observer = Observer("trace", "-e", "load", "-p", jit.pid, "--ring-size", "128M")
    for place in range(200):
        jit(f"add {place} {'x' * 60000}")
    jit.send("quit")
    dropped = re.search(r"(\d+) lines were dropped", observer.finish(status=1))
    assert "; 0 events lost" in observer.messages
    assert int(dropped[1]) + observer.popen.stdout.read().count(b"\n") == 200


def test_blocked_output_and_messages_do_not_keep_it():
    jit = Jit()
    observer = harness.Process(harness.JITSNOOP, "trace", "-p", jit.pid, stderr=subprocess.STDOUT)
    observer.expect("jitsnoop: ready")
    jit("many 0 1000")
    observer.popen.terminate()
    assert observer.wait() == 1


@pytest.mark.parametrize("options, message", [
    (["--event", "lod"], "there is no event 'lod'"),
    (["--summary", "-e", "load"], "takes no --event"),
    (["--limit", "3"], "only with --summary"),
])
def test_usage_errors(options, message):
    assert message in jitsnoop("trace", *options, "--", "true", status=2).stderr
