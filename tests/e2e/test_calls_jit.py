"""`calls` on JIT-compiled functions, which hardware breakpoints count."""
import os
import re
import signal

import pytest

from harness import SOURCES, Jit, Observer, Process, conda, jitsnoop, json_lines, run


def attach(target, *patterns):
    return Observer("calls", "-v", "--json", "-p", target.pid, *(f"-f{p}" for p in patterns))


def counts(observer):
    observer.stop()
    rows = json_lines("\n".join(iter(observer.read_line, None)))
    return {(row["pid"], row["name"]): (row["calls"], "partial" in row) for row in rows}


def call(jit, place, times):
    """Returns the function's result."""
    [result] = {jit(f"run {place} 0") for _ in range(times)}
    return result


@pytest.mark.also_in_guest
def test_counts_are_exact_and_the_result_is_unchanged():
    jit = Jit()
    jit("many 0 3")
    results = [call(jit, place, 1) for place in range(3)]
    observer = attach(jit, "fn_0", "fn_[2]")
    assert [call(jit, place, times) for place, times in enumerate([101, 5, 33])] == results
    assert counts(observer) == {(jit.pid, "fn_0"): (101, False), (jit.pid, "fn_2"): (33, False)}
    assert re.search(r"added about \d+\.\d us to each call; .* inlined", observer.messages)
    assert call(jit, 0, 1) == results[0]


@pytest.mark.parametrize("version", [14, 19])
def test_present_and_future_threads_under_lli(version):
    run(f"clang-{version}", "-O1", "-emit-llvm", "-c", SOURCES / "calls/counted.c", "-o", "c.bc")
    target = Process(f"lli-{version}", "c.bc")
    first = int(target.read_line())
    observer = attach(target, "step")
    for turn in 2, 3:
        target.send("go")
        assert int(target.read_line()) == turn * first
    assert counts(observer) == {(target.pid, "step"): (6006, False)}


def count_one_turn(target, *patterns):
    """The counts that are not 0. By its second turn the target has compiled all that it will."""
    target.expect("done")
    target.send("go")
    target.expect("done")
    observer = attach(target, *patterns)
    target.send("go")
    target.expect("done")
    return {name: calls for (_, name), (calls, _) in counts(observer).items() if calls}


@pytest.mark.parametrize("jdk", ["debian", pytest.param("jdk25", marks=pytest.mark.conda)])
def test_java_methods_are_counted_at_their_verified_entry(jdk):
    run("javac", "-d", ".", SOURCES / "calls/Counted.java")
    target = Process("java" if jdk == "debian" else conda(jdk, "java"), "-Xbatch",
                     "-XX:CompileCommand=dontinline,Counted::*", "Counted")
    assert count_one_turn(target, "* Counted.add*") == {
        "void Counted.addToField(long)": 30001, "void Counted.addToStatic(long)": 30001}


def test_a_javascript_function():
    target = Process("node", "--no-turbo-inlining", "--no-concurrent-recompilation",
                     SOURCES / "calls/counted.js")
    assert sum(count_one_turn(target, "*step *").values()) == 30001


def test_a_function_is_followed_as_it_is_compiled_recompiled_moved_and_forked():
    jit = Jit()
    observer = attach(jit, "ns::hot")
    assert "no function matches yet" in observer.messages

    def counting(address, pid=jit.pid):
        observer.wait_for_message(f"PID {pid}: counting ns::hot(int) at {address:#x}")

    counting(jit("add 0 _ZN2ns3hotEi"))
    call(jit, 0, 3)
    jit("free 0")
    counting(jit("add 1 _ZN2ns3hotEi"))
    call(jit, 1, 5)
    address = jit("remap") + 16
    counting(address)
    call(jit, 1, 7)
    child = jit("fork")
    counting(address, child)
    call(jit, 1, 11)
    assert counts(observer) == {(jit.pid, "ns::hot(int)"): (15, True),
                                (child, "ns::hot(int)"): (11, True)}


def test_calls_of_the_next_function_at_the_address_are_not_counted():
    jit = Jit()
    jit("add 0 first")
    observer = attach(jit, "first", "sentinel")
    os.kill(observer.pid, signal.SIGSTOP)
    call(jit, 0, 13)
    jit("free 0")
    jit("add 0 second")
    call(jit, 0, 100)
    jit("add 1 sentinel")
    os.kill(observer.pid, signal.SIGCONT)
    observer.wait_for_message("counting sentinel")
    assert counts(observer)[jit.pid, "first"] == (13, False)


def test_more_matches_than_slots_are_listed():
    jit = Jit()
    jit("many 0 5")
    refused = jitsnoop("calls", "-p", jit.pid, "-f", "fn_*", status=1)
    assert "5 JIT functions match, and the CPU has 4 breakpoint slots" in refused.stderr
    assert "narrower pattern" in refused.stderr and refused.stderr.count("  fn_") == 5
    observer = attach(jit, "fn_[1-5]")
    jit("many 5 1")
    observer.wait_for_message("counting fn_5")
    assert "warning" in observer.messages and "which go to the newest" in observer.messages
    call(jit, 5, 3)
    assert counts(observer)[jit.pid, "fn_5"] == (3, True)


def test_one_function_with_more_versions_than_slots():
    """No pattern could be narrower, so it is not refused."""
    jit = Jit()
    for place in range(5):
        jit(f"add {place} hot")
    observer = attach(jit, "hot")
    assert "hot has 5 compiled versions, and only the last 4 are counted" in observer.messages
    for place in range(5):
        call(jit, place, 3)
    assert counts(observer) == {(jit.pid, "hot"): (12, True)}


def test_no_free_slot_and_no_match():
    jit = Jit()
    jit("many 0 5")
    holder = attach(jit, "fn_[0-3]")
    refused = jitsnoop("calls", "-p", jit.pid, "-f", "fn_4", status=1)
    assert "cannot count fn_4: no hardware breakpoint slot is free" in refused.stderr
    holder.stop()
    assert "no function matches;" in attach(jit, "fn").stop(status=1)
