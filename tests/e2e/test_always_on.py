"""`record --sample` on real targets, and `report` on what it leaves."""
import collections
import os
import shutil
import time
from pathlib import Path

import pytest

from containers import Container, make_layer
from harness import (AS_NOBODY, JITSNOOP, SOURCES, TESTJIT, Jit, Observer, Process, jitsnoop,
                     json_lines, names, run, samples, wait_until)
from sample_files import report, self_ms
from stacks import folded, perf_stacks

RECORD = "record", "--sample=499"


def stored_ms(*argv):
    """Of a recording that may have no such samples yet."""
    rows = json_lines(jitsnoop("report", "--json", *argv, status=None).stdout)
    return collections.Counter({row["name"]: row["self_ns"] / 1e6 for row in rows})


def spend(jit, order):
    """Gives the window in which it did so, as options."""
    since = time.time()
    jit(order)
    return "--since", f"@{since:f}", "--until", f"@{time.time():f}"


def in_jit(times):
    return {name for name, ms in times.items() if name.startswith("hot") and ms > 15}


@pytest.mark.also_in_guest
def test_each_window_has_its_function_after_both_were_killed():
    """All of the functions lie at one address."""
    shutil.copy(TESTJIT, "doomed")
    jit = Jit(program="./doomed")
    recorder = Observer(*RECORD, "-p", jit.pid)
    windows = {}
    for name in "hot_a", "hot_b", "hot_c":
        jit(f"add 0 {name}")
        windows[name] = spend(jit, "run 0 400")
        jit("free 0")
    jit.send("native 1000000")
    wait_until(lambda: stored_ms()["native_loop"])
    assert "warning" not in jitsnoop("report").stderr
    recorder.kill()
    jit.kill()
    os.remove("doomed")
    os.mkdir("elsewhere")
    shutil.move("jitsnoop.data/samples-1.bin", "elsewhere")
    for name, window in windows.items():
        rows = report("-i", "elsewhere", *window)
        assert next(iter(rows)) == name and in_jit(self_ms("-i", "elsewhere", *window)) == {name}
        assert rows[name]["runtime"] == "gdb"
        assert rows["testjit_main"]["total_ns"] >= rows[name]["self_ns"] > 100e6
    assert "is cut short, as when its recorder is killed" in jitsnoop(
        "report", "-i", "elsewhere").stderr


def test_the_time_is_the_targets_cpu_time():
    jit = Jit()
    jit("add 0 hot")
    recorder = Observer("record", "--sample", "-p", jit.pid)
    jit("run 0 2000")
    assert "samples; look further with: jitsnoop report -i jitsnoop.data" in recorder.stop()
    assert 1400 < self_ms()["hot"] < 2600 and report()["hot"]["self_ns"] % (10 ** 9 // 19) == 0
    assert names("-i", "jitsnoop.data") == {"hot"}


@pytest.mark.parametrize("options", [(), ("--sample", "--sample=0")])
def test_without_samples_it_says_how_to_get_them(options):
    jitsnoop("record", *options, "--", TESTJIT, "add 0 hot", "run 0 100")
    assert "record --sample" in jitsnoop("report", status=1).stderr


def test_samples_know_their_process_thread_cgroup_and_container(cgroup):
    identity = "5e" * 32
    inside = cgroup.child(f"docker-{identity}.scope")
    recorder = Observer(*RECORD, "--cgroup", cgroup.path)
    plain, contained = Jit(*cgroup.enter), Container(make_layer("layer"), *inside.enter)

    def work(jit, place, name):
        """The probes of a new process, or of one whose main thread has ended, take a while."""
        jit(f"add {place} {name}")
        wait_until(lambda: name in names("-i", "jitsnoop.data"))
        jit(f"run {place} 100")

    work(plain, 0, "hot_plain")
    work(contained, 0, "hot_contained")
    plain("thread")
    plain("comm worker")
    work(plain, 1, "hot_worker")
    recorder.stop()
    for options, expected in {
            ("-p", plain.pid): {"hot_plain", "hot_worker"}, ("--thread", "work*"): {"hot_worker"},
            ("--comm", "testjit"): {"hot_plain", "hot_worker"},
            ("-p", contained.host_pid): {"hot_contained"}, ("--comm", "jit"): {"hot_contained"},
            ("--container", identity[:12]): {"hot_contained"},
            ("--cgroup", inside.name): {"hot_contained"}}.items():
        assert in_jit(self_ms(*options)) == expected, options


def test_samples_rotate_with_the_recording():
    jit = Jit()
    recorder = Observer(*RECORD, "--interval", "0.05", "--max-size", "256K", "-p", jit.pid)

    def work(name):
        jit(f"add 0 {name}")
        jit("run 0 100")
        wait_until(lambda: name in in_jit(stored_ms()))

    def churn_until(condition):
        wait_until(lambda: jit("churn 1 50") is None or condition())

    work("hot_first")
    churn_until(lambda: os.path.exists("jitsnoop.data/old/1"))
    work("hot_second")
    assert in_jit(self_ms()) == {"hot_first", "hot_second"}
    churn_until(lambda: not os.path.exists("jitsnoop.data/old/1"))
    work("hot_last")
    recorder.stop()
    assert "hot_first" not in self_ms() and "warning" not in jitsnoop("report").stderr
    assert sum(p.stat().st_size for p in Path("jitsnoop.data").rglob("*.*")) <= (256 + 4) << 10


def test_append_keeps_the_earlier_samples():
    for name in "hot_old", "hot_new":
        jitsnoop(*RECORD, "--append", "--", TESTJIT, f"add 0 {name}", "run 0 100")
    assert in_jit(self_ms()) == {"hot_old", "hot_new"}


def test_a_jits_own_perf_map_names_its_samples():
    jit = Jit()
    own_map = Path(f"/tmp/perf-{jit.pid}.map")
    try:
        own_map.write_text(f"{jit('quiet 0'):x} 20 hot_own\n")
        recorder = Observer(*RECORD, "-p", jit.pid)
        jit("run 0 200")
        recorder.stop()
    finally:
        own_map.unlink()
    assert next(iter(report())) == "hot_own"


@pytest.mark.parametrize("option", [("--share-samples",), ("--owner", "nobody")])
def test_a_user_can_be_let_to_read_the_samples_but_not_the_code(option):
    """The user starts in the recording, as the test's own folder is private."""
    shutil.copy(JITSNOOP, "copy")
    jit = Jit()
    jit("add 0 hot")
    recorder = Observer(*RECORD, *option, "-p", jit.pid)
    jit("run 0 100")
    wait_until(lambda: stored_ms()["hot"])
    with open("copy") as program:
        table = run(*AS_NOBODY, f"/proc/self/fd/{program.fileno()}", "report", "-i", ".",
                    cwd="jitsnoop.data", pass_fds=[program.fileno()]).stdout
    assert "[.] hot" in table
    run(*AS_NOBODY, "cat", f"jit-{jit.pid}.dump", cwd="jitsnoop.data", status=1)
    recorder.stop()


def test_samples_are_private_by_default():
    jitsnoop(*RECORD, "--", TESTJIT, "native 50")
    assert not any(path.stat().st_mode & 0o77
                   for path in map(Path, ["jitsnoop.data", "jitsnoop.data/samples-1.bin"]))


def test_perf_reads_the_same_stacks():
    jitsnoop(*RECORD, "--", TESTJIT, "add 0 hot", "run 0 200", "native 100")
    jitsnoop("report", "-o", "perf.data", "--folded", "stacks.folded")
    ours = collections.Counter()
    for stack, count in folded().items():
        ours[tuple(name for name in stack[1:] if name != "[incomplete]")] += count
    assert ours == collections.Counter(tuple(frame.symbol for frame in reversed(stack))
                                       for stack in perf_stacks())
    assert "[.] hot" in run("perf", "report", "--stdio", "--no-children", "-g", "none").stdout
    assert all(abs(sample.time_ns / 1e9 - time.time()) < 3600 for sample in samples())


def test_short_processes_are_named_from_their_binaries(cgroup):
    recorder = Observer(*RECORD, "--cgroup", cgroup.path)
    run(*cgroup.enter, "sh", "-c", f"for i in $(seq 40); do {TESTJIT} 'native 10'; done")
    recorder.stop()
    rows = report("--comm", "testjit")
    # Within an exec, the user's address is still the former program's.
    assert next(iter(rows)) == "native_loop" and not rows.get("[unknown]", {}).get("self_ns")


@pytest.mark.parametrize("argv, caller, callee", [
    (["/usr/bin/python3", "-c", "def inner():\n while True: pass\ndef outer(): inner()\nouter()"],
     "py::outer:<string>", "py::inner:<string>"),
    (["/usr/lib/jvm/default-java/bin/java", "-Xint", SOURCES / "java/Spin.java"],
     "void Spin.main(java.lang.String[])", "void Spin.spin()")], ids=["python", "java"])
@pytest.mark.parametrize("lines", [True, False])
def test_interpreted_calls_are_kept(argv, caller, callee, lines):
    target = Process(*argv)
    recorder = Observer(*RECORD, *([] if lines else ["--no-lines"]), "-p", target.pid)
    wait_until(lambda: stored_ms()[callee] > 100)
    recorder.stop()
    target.kill()
    rows = report("--grep", callee)
    assert rows[caller]["total_ns"] >= 0.95 * rows[callee]["total_ns"]
    assert ("line" in rows[caller], "file" in rows[caller]) == (lines, lines)
    assert callee not in report("--frames", "machine")
