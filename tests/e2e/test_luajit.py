"""LuaJIT: Debian's, conda-forge's and OpenResty's, as a program and as a library."""
import os
import re
import time

import pytest

from harness import (SOURCES, Observer, Process, conda, jitsnoop, named_share, run, samples,
                     stats, symbols, wait_until)
from images import saved_image, walk_image

DRIVER = SOURCES / "luajit/driver.lua"
ROUNDS = 20_000_000


@pytest.fixture(params=["debian", pytest.param("luajit", marks=pytest.mark.conda),
                        pytest.param("openresty", marks=pytest.mark.conda)])
def luajit(request):
    return "/usr/bin/luajit" if request.param == "debian" else conda(request.param, "luajit")


def embedded(luajit):
    prefix = os.path.dirname(os.path.dirname(luajit))
    run("gcc", SOURCES / "luajit/embed.c", f"-I{prefix}/include", f"-L{prefix}/lib",
        f"-Wl,-rpath,{prefix}/lib", "-lluajit-5.1", "-o", "embed")
    return "./embed"


def order(target, *orders):
    """Returns the lines that the orders print."""
    lines = []
    for line in orders:
        target.send(line)
        lines += iter(target.read_line, "done")
    return lines


def oracle(target):
    fields = (line.split() for line in order(target, "list"))
    return {(int(start), int(size), name) for start, size, name in fields}


def traces(*argv):
    return {(int(f["start"], 16), f["size"], f["name"])
            for f in symbols(*argv) if "::" in f["name"]}


def wait_for_chunk(name):
    """A trace must live until it has been looked at, however slow this machine is."""
    wait_until(lambda: any(name in trace[2] for trace in traces("-i", "perf.data.jit")))


def groups_in_order():
    """The group of functions that each sample is in, by time."""
    found = (re.match(r"TRACE_\d+::([a-z]+)\d+\.lua:", s.symbol) for s in samples())
    return [match[1] for match in found if match]


@pytest.mark.parametrize("embed", [False, True])
def test_perf_names_traces_from_before_and_after_the_attach_and_a_flush(luajit, embed):
    target = Process(embedded(luajit) if embed else luajit, DRIVER)
    order(target, "compile a 100")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    order(target, f"run a {ROUNDS}", "compile b 100", f"run b {ROUNDS}")
    wait_for_chunk("b100.lua")
    order(target, "flush", "compile c 100", f"run c {ROUNDS}")
    wait_for_chunk("c100.lua")
    assert "warning" not in observer.stop()
    groups = groups_in_order()
    assert groups == sorted(groups) and all(groups.count(name) > 30 for name in "abc")
    assert named_share() >= 0.99


def test_traces_equal_those_of_jit_util(luajit, monkeypatch):
    monkeypatch.setenv("LUA_ORACLE", "1")
    target = Process(luajit, DRIVER)
    order(target, "compile a 300")
    assert len(oracle(target)) >= 500 and traces("-p", target.pid) == oracle(target)
    with saved_image(target.pid) as image:
        assert walk_image(image) >= oracle(target)
    observer = Observer("record", "-p", target.pid)
    for orders in (["compile b 200"], ["drop a", "compile c 50"], ["flush", "compile d 100"]):
        order(target, *orders)
        live = oracle(target)
        wait_until(lambda: traces("-i", "jitsnoop.data", "--at", time.monotonic_ns()) == live)
    assert "warning" not in observer.stop()
    assert stats()["lost"] == 0


def test_each_vm_of_a_process_is_named(luajit):
    target = Process(embedded(luajit), DRIVER)
    order(target, "compile a 1", "return", "compile b 1", "return")
    observer = Observer("record", "-p", target.pid)
    order(target, "compile c 1")
    wait_until(lambda: {name.split("::")[1] for _, _, name in traces("-i", "jitsnoop.data")}
               >= {"a1.lua:3", "b1.lua:3", "c1.lua:3"})
    assert "warning" not in observer.stop()


def test_constant_flushing_gives_no_wrong_name():
    """Chunk N runs strictly before chunk N + 1, at addresses that are used over and over."""
    named = []

    def run_once():
        jitsnoop("profile", "-F", "5000", "--", "luajit", SOURCES / "luajit/churn.lua", 8000)
        found = (re.match(r"TRACE_\d+::churn(\d+):1$", s.symbol) for s in samples())
        chunks = [int(match[1]) for match in found if match]
        assert chunks == sorted(chunks)
        named.extend(chunks)

    # How many live long enough to be read depends on how often the machine lets it walk.
    wait_until(lambda: run_once() or len(named) > 100, "enough named samples")


def test_perf_unwinds_from_a_trace_to_the_start_of_the_program(luajit):
    target = Process(luajit, DRIVER)
    order(target, "compile a 3")
    observer = Observer("profile", "-p", target.pid, "-F", "500", "--call-graph", "dwarf")
    order(target, f"run a {3 * ROUNDS}")
    observer.stop()
    stacks = run("perf", "script", "--no-inline", "-F", "ip,sym").stdout.strip().split("\n\n")
    in_traces = [stack for stack in stacks if "::a" in stack.strip().split("\n")[0]]
    assert len(in_traces) > 50
    assert sum("__libc_start_main" in stack for stack in in_traces) >= 0.9 * len(in_traces)


def test_flushing_all_the_time_is_no_sign_of_another_build(luajit):
    script = """jit.off(true) for i = 1, 8000 do
                  loadstring("local s = 0 for i = 1, 500 do s = (s * 3 + i) % 1001 end")()
                  jit.flush()
                end"""
    for _ in range(4):
        assert "warning" not in jitsnoop("record", "--", luajit, "-e", script).stderr
