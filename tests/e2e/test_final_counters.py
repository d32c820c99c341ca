"""The counters that BPF copies as a process ends, when no snapshot could have seen them."""
import os
import re
import resource
import signal
import struct
from pathlib import Path

import pytest

from harness import Observer, jitsnoop, run, wait_until
from llvm_profiles import (COUNTED, COVERAGE, FRONT_END, RELOCATED, Server, build,
                           build_plugin, calls, merge_as_told, profile, profiles, states,
                           wait_until_stopped)

ENDINGS = {"SIGKILL": -signal.SIGKILL, "segv": -signal.SIGSEGV, "abort": -signal.SIGABRT,
           "_exit": 0, "exec /bin/true": 0}
BIG_MARK = struct.pack("<Q", 0xB16B16B16)


@pytest.fixture(autouse=True)
def no_core_files():
    limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_CORE, limits)


def observe(*servers, options=()):
    return Observer("counters", "-p", ",".join(str(s.pid) for s in servers), "--interval", 1000,
                    *options)


def end(server, ending):
    if ending == "SIGKILL":
        server.popen.kill()
    else:
        server.send(ending)
    assert server.wait() == ENDINGS.get(ending, 0)


@pytest.mark.also_in_guest
def test_exact_counts_after_every_ending():
    cases = [(Server(COUNTED, "work 3"), ending, threads)
             for ending in ENDINGS for threads in (False, True)]
    cases.append((Server(COUNTED, "work 3"), "exit_thread", False))
    observer = observe(*(server for server, _, _ in cases))
    for number, (server, ending, threads) in enumerate(cases):
        server(f"work {1000 + number}")
        if threads:
            server("threads 101")
        end(server, ending)
    assert "warning" not in observer.finish()
    assert states() == ["final"] * len(cases)
    for number, (server, ending, threads) in enumerate(cases):
        counted = calls(profile(f"*/{server.pid}-*"))["work"]
        assert counted == 1003 + number + 303 * threads, (ending, threads)


@pytest.mark.also_in_guest
def test_threads_that_count_until_they_are_killed():
    """Each of three threads may be stopped between counting a call and making its mark."""
    server = Server()
    observer = observe(server)
    server("busy")
    wait_until(lambda: any(Path("ticks").read_bytes()[1:]), "the threads to run")
    end(server, "_exit")
    observer.finish()
    assert 0 <= calls(profile())["tick"] - struct.unpack("<Q", Path("ticks").read_bytes())[0] <= 3


@pytest.mark.also_in_guest
def test_failed_execs_hold_no_room_and_a_second_run_gets_a_second_file():
    server = Server(COUNTED, "work 10")
    observer = observe(server, options=("--final-size", "64K"))
    for _ in range(16):
        server("exec /no/such/program")
        youngest = server("fork")
    server("work 7")
    server.send(f"exec {COUNTED}")
    wait_until(states, "the exec")
    server("work 5")
    server("_exit")
    wait_until(lambda: len(states()) == 2, "the exit")
    observer.stop()
    assert states() == ["final"] * 2 + ["running"] * 16
    assert [calls(path)["work"] for path in profiles(f"*/{youngest}-*")] == [5, 17]


@pytest.mark.also_in_guest
def test_processes_that_end_before_jitsnoop_runs_again():
    observer = Observer("counters", "--delta", "--", COUNTED, "-")
    observer.send("start")
    observer.read_line()
    observer.popen.send_signal(signal.SIGSTOP)
    wait_until_stopped(observer)
    for order in "work 100", "child 20", "child 3":
        observer.send(order)
        observer.read_line()
    observer.send("kill")
    observer.popen.send_signal(signal.SIGCONT)
    observer.finish(128 + signal.SIGKILL)
    assert sorted(calls(path)["work"] for path in profiles()) == [3, 20, 100]


def test_first_run_that_nobody_saw_is_reported():
    script = f"echo started; read line; {COUNTED} 'work 7' _exit; echo ended; read line"
    observer = Observer("counters", "--", "sh", "-c", script)
    observer.expect("started")
    observer.popen.send_signal(signal.SIGSTOP)
    wait_until_stopped(observer)
    observer.send("")
    observer.expect("ended")
    observer.popen.send_signal(signal.SIGCONT)
    assert "1 run ended too soon to be examined (counted)" in observer.stop(status=1)
    assert "too soon" not in jitsnoop("counters", "--", "true", status=1).stderr


def test_command_that_dies_at_once():
    plugin = build_plugin("-fprofile-generate")
    program = build(f"-fprofile-generate -Wl,--no-as-needed {plugin}")
    orders = ["work 1237", "indirect 101", f"load {plugin}", "plugin 41"]
    run(program, *orders, env={"LLVM_PROFILE_FILE": "own.profraw"})
    own = run("llvm-profdata-14", "merge", "--text", "-o", "-", "own.profraw").stdout
    for _ in range(3):
        messages = jitsnoop("counters", "--", program, *orders, "kill", status=137).stderr
        ours = run("llvm-profdata-14", "merge", "--text", "-o", "-", merge_as_told(messages)).stdout
        for name in "work", "indirect", "plugin_work":
            pattern = re.compile(rf"^{name}\n.*?\n\n", re.M | re.S)
            assert pattern.search(ours)[0] == pattern.search(own)[0]


@pytest.mark.parametrize("flags", ["-fprofile-generate", f"{COVERAGE} -fcoverage-mcdc",
                                   f"{COVERAGE} -mllvm -enable-single-byte-coverage"])
def test_final_copy_is_the_runtimes_own_file(flags):
    server = Server(build(flags, "clang-19"))
    observer = observe(server)
    server("work 1237")
    server("indirect 101")
    end(server, "quit")
    observer.finish()
    assert profile().read_bytes() == Path("own.profraw").read_bytes()


def test_value_profiles_on_the_heap_come_from_the_last_snapshot():
    server = Server(build("-fprofile-generate -mllvm -vp-static-alloc=false"), "indirect 10")
    observer = observe(server)
    server("indirect 5")
    end(server, "SIGKILL")
    assert "value profiles are on the heap" in observer.finish()
    shown = run("llvm-profdata-14", "show", "--all-functions", "--counts", "--ic-targets",
                profile()).stdout
    assert re.search(r"second,\s+20 ", shown) and re.search(r"second:\n.*\n.*\n.*\n.*\[30\]", shown)


@pytest.mark.parametrize("mebibytes, options", [(64, ()), (1, ("--final-size", "256K"))])
def test_size_limit(mebibytes, options):
    server = Server(build(f"{FRONT_END} -DBIG_COUNTERS={mebibytes << 17}"), "big")
    observer = observe(server, options=options)
    server("big")
    end(server, "SIGKILL")
    messages, data = observer.finish(), profile().read_bytes()
    final, earlier = data.count(struct.pack("<Q", 2 * 0xB16B16B16)), data.count(BIG_MARK)
    assert final + earlier == mebibytes << 8
    if options:
        assert final in (63, 64) and states() == ["partial"]
        assert "did not fit in --final-size, and are from the last snapshot" in messages
    else:
        assert not earlier and states() == ["final"]


def test_unreadable_pages_come_from_the_last_snapshot():
    server = Server(build(f"{FRONT_END} -DBIG_COUNTERS=8192"), "big")
    observer = observe(server)
    for order in "big", "hide":
        server(order)
    end(server, "SIGKILL")
    assert "4096 bytes of its final counters could not be read" in observer.finish()
    assert profile().read_bytes().count(BIG_MARK) == 1 and states() == ["partial"]


def test_untouched_one_byte_counters_claim_no_coverage():
    Path("many.c").write_text("".join(f"void idle{i}(int n) {{{'if (n) n++;' * 50}}}"
                                      for i in range(100)))
    program = build(f"{COVERAGE} -O0 -mllvm -enable-single-byte-coverage many.c", "clang-19")
    jitsnoop("counters", "--", program, "work 1", "kill", status=137)
    shown = run("llvm-profdata-19", "show", "--function=idle", "--counts", profile()).stdout
    assert set(", ".join(re.findall(r"Block counts: \[(.*)\]", shown)).split(", ")) == {"0"}


def test_continuous_mode_is_never_reported_as_zeros():
    program = build(f"{FRONT_END} {RELOCATED}")
    result = jitsnoop("counters", "--", program, "work 9", "kill", status=None,
                      env=dict(os.environ, LLVM_PROFILE_FILE="own%c.profraw"))
    assert calls("own.profraw")["work"] == 9
    assert [calls(path)["work"] for path in profiles()] == [9] or (
        not profiles() and "continuous mode, use its own file" in result.stderr)


def test_continuous_mode_that_starts_late():
    Path("slow.c").write_text("""#include <unistd.h>
        __attribute__((constructor)) static void hold(void) { read(0, &(char){ 0 }, 1); }""")
    run("gcc", "-shared", "-fPIC", "slow.c", "-o", "libslow.so")
    program = build(f"{FRONT_END} {RELOCATED} -Wl,--no-as-needed ./libslow.so")
    observer = Observer("counters", "--interval", 1000, "--", program, "work 9", "-",
                        env=dict(os.environ, LLVM_PROFILE_FILE="own%c.profraw"))
    wait_until(profiles, "a snapshot from before the runtime's start")
    observer.send("")
    wait_until(lambda: calls(profile())["work"] == 9, "a snapshot from after it")
    observer.send("work 2")
    observer.send("kill")
    observer.finish(137)
    assert calls(profile())["work"] == 11 and states() == ["final"]


def test_room_is_freed_for_later_processes():
    server = Server()
    observer = observe(server, options=("--final-size", "128K", "--delta"))
    for number in range(1, 41):
        server("child 1")
        wait_until(lambda: len(states()) == number, "the child's end")
    end(server, "SIGKILL")
    assert calls(merge_as_told(observer.finish()))["work"] == 40
    assert set(states()) == {"final"}


@pytest.mark.guest
def test_whole_machine():
    first = Server(COUNTED, "work 3")
    observer = Observer("counters", "-a")
    run(COUNTED, "work 40", "_exit")
    first("work 500")
    end(first, "SIGKILL")
    assert calls(merge_as_told(observer.stop()))["work"] == 543
