"""What a recorder meets when it is left running."""
import os
import re
from pathlib import Path

import pytest

from harness import (TESTJIT, WORKLOADS, Jit, Observer, PerfRecord, Process, dump_loads,
                     final_names, jit_counts, jitsnoop, names, run, stats, timeline, wait_until)

FAST = "--interval", "0.05"
SHORT_JIT = f"{TESTJIT} 'many 0 20' 'run 0 2' >/dev/null"
LINK_KINDS = pytest.mark.parametrize("links", [(), ("--classic-links",)], ids=["best", "classic"])


def resources(pid):
    targets = []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        try:
            targets.append(os.readlink(fd))
        except FileNotFoundError:
            pass
    memory = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return {"links": sum("bpf_link" in t for t in targets), "descriptors": len(targets),
            "KiB": int(memory[1])}


def folder_size(folder="jitsnoop.data"):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def test_a_thousand_short_lived_processes(cgroup):
    observer = Observer("record", "--cgroup", cgroup.path)
    idle_links = resources(observer.pid)["links"]

    def run_many(count):
        run(*cgroup.enter, "sh", "-c", f"for i in $(seq {count}); do {SHORT_JIT}; done")
        wait_until(lambda: resources(observer.pid)["links"] == idle_links)

    run_many(50)
    before = resources(observer.pid)
    run_many(1000)
    wait_until(lambda: resources(observer.pid)["descriptors"] <= before["descriptors"] + 1)
    assert resources(observer.pid)["KiB"] < before["KiB"] + 4096
    observer.stop()
    assert len({line["pid"] for line in timeline() if line.get("event") == "start"}) == 1050


def test_backlog_of_classic_links_is_capped(cgroup):
    observer = Observer("record", *FAST, "--classic-links", "--cgroup", cgroup.path)
    churn = Process(*cgroup.enter, "sh", "-c", f"while {SHORT_JIT}; do :; done")
    observer.wait_for_message("observed by walks alone")
    for _ in range(5):
        jit = Jit(*cgroup.enter)
        jit("add 0 walked")
        wait_until(lambda: final_names(jit.pid) == {"walked"})
        assert resources(observer.pid)["links"] < 200
    churn.kill()
    assert observer.stop().count("walks alone") == 1


@pytest.mark.also_in_guest
@LINK_KINDS
@pytest.mark.parametrize("when", ["before", "after"])
def test_main_thread_that_exits_first(links, when):
    jit = Jit()
    jit("add 0 early")
    if when == "before":
        jit("thread")
    observer = Observer("record", *FAST, *links, "-p", jit.pid)
    if when == "after":
        jit("thread")
    jit("add 1 meanwhile")
    wait_until(lambda: final_names(jit.pid) == {"early", "meanwhile"})
    jit("churn 2 3")
    jit(f"exec {TESTJIT}")
    jit("add 0 after_exec")
    wait_until(lambda: final_names(jit.pid) == {"after_exec"})
    jit("churn 2 4")
    observer.stop()
    for dump, count in (f"jit-{jit.pid}.1.dump", 3), (f"jit-{jit.pid}.dump", 4):
        loads = dump_loads(f"jitsnoop.data/{dump}")
        assert sum(f.name.startswith("churn") for f in loads) == count


def test_pid_that_is_used_again():
    script = "".join(f"{WORKLOADS}/with_pid 500 {TESTJIT} 'add 0 {name}' 'run 0 100' -; "
                     for name in ("one", "two"))
    observer = Observer("profile", *FAST, "--", "sh", "-c", script + "true",
                        prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    for name in "one", "two":
        wait_until(lambda: final_names(500, "perf.data.jit") == {name})
        observer.send("quit")
    observer.finish()
    assert names("-i", "perf.data.jit/jit-500.1.dump") == {"one"}
    assert names("-i", "perf.data.jit/jit-500.dump") == {"two"}
    counts = jit_counts()
    assert set(counts) == {"one", "two"} and min(counts.values()) > 100


def test_pre_fork_server_shares_its_code():
    jit = Jit()
    jit("many 0 5000")
    observer = Observer("record", "-p", jit.pid)
    workers = [jit("fork") for _ in range(20)]
    observer.stop()
    assert len(list(Path("jitsnoop.data").glob("jit-*"))) == 1
    assert all(len(final_names(pid)) == 5000 for pid in workers)


def test_max_size_rotates_whole_segments_that_stand_alone():
    jit = Jit()
    jit("add 0 lasting")
    observer = Observer("record", *FAST, "--max-size", "256K", "-p", jit.pid)
    for round in range(1, 31):
        jit("churn 1 200")
        wait_until(lambda: [p for p in stats()["processes"] if p["loads"] == 1 + 200 * round])
    perf = PerfRecord("-p", jit.pid)
    jit("run 0 50")
    jit("churn 1 500")
    jit("run 0 50")
    perf.stop()
    observer.stop()
    segments = sorted(int(name) for name in os.listdir("jitsnoop.data/old"))
    assert segments[0] > 1 and folder_size() <= 256 * 1024 + 4096
    for folder in "jitsnoop.data/old/%d" % segments[0], "jitsnoop.data/old/%d" % segments[-1]:
        assert "lasting" in names("-i", folder)
    jitsnoop("export", "-o", "out.data")
    assert set(jit_counts("out.data")) == {"lasting"}


def test_the_stats_files_count_towards_max_size():
    jit, *others = jits = [Jit() for _ in range(40)]
    for each in others:
        each("add 0 idle")
    observer = Observer("record", *FAST, "--max-size", "256K", "-p",
                        ",".join(str(each.pid) for each in jits))
    for round in range(1, 31):
        jit("churn 1 200")
        wait_until(lambda: [p for p in stats()["processes"] if p["loads"] == 200 * round])
    observer.stop()
    assert sum(path.stat().st_size for path in Path("jitsnoop.data").glob("stats.*")) > 32 * 1024
    assert min(map(int, os.listdir("jitsnoop.data/old"))) > 1
    assert folder_size() <= 256 * 1024 + 4096


def test_live_code_past_max_size_is_stored_without_bytes():
    jit = Jit()
    jit("many 0 8000")
    observer = Observer("record", "--max-size", "64K", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid)
    jit("run 7999 50")
    perf.stop()
    assert observer.stop().count("code bytes are left out") == 1
    assert {f.code for f in dump_loads(f"jitsnoop.data/jit-{jit.pid}.dump")} == {b""}
    jitsnoop("export", "-o", "out.data")
    assert set(jit_counts("out.data")) == {"fn_7999"}


def test_append_after_a_kill_leaves_the_gap_unnamed():
    jit = Jit()
    jit("arena rwx")
    perf = PerfRecord("-p", jit.pid, "-k", "mono")
    for name in "first", "second":
        jit(f"add 0 {name}")
        observer = Observer("record", "--append", "-p", jit.pid)
        jit("run 0 50")
        ran = jit("now")
        wait_until(lambda: timeline()[-1]["time_ns"] > ran)
        observer.kill()
        jit("free 0")
        jit("quiet 0")
        jit("run 0 50")
    perf.stop()
    jitsnoop("export", "-o", "out.data")
    counts = jit_counts("out.data")
    assert set(counts) == {"first", "second", "[jit testjit]"}
    assert max(counts["first"], counts["second"]) < 0.75 * counts["[jit testjit]"]
    assert os.listdir("jitsnoop.data/old") == ["1"] and not os.path.exists("jitsnoop.data.old")


@pytest.mark.parametrize("count, limit", [(500, 1024), (150, 256)])
def test_more_processes_than_descriptors_for_each(cgroup, count, limit):
    """At the lower limit there are not enough for the links, and some are only walked."""
    observer = Observer("record", "--cgroup", cgroup.path, prefix=["prlimit", f"--nofile={limit}"])
    script = (f"exec 3<&0; for i in $(seq {count}); do "
              f'{TESTJIT} "add 0 f$i" pid - <&3 & done; wait')
    starter = Process(*cgroup.enter, "sh", "-c", script)
    pids = [n for n in (int(starter.read_line(), 16) for _ in range(2 * count)) if n < 1 << 32]
    wait_until(lambda: all(final_names(pid) for pid in pids))
    latecomer = Jit(*cgroup.enter)
    for place in range(3):
        latecomer(f"add {place} late_{place}")
        wait_until(lambda: f"late_{place}" in final_names(latecomer.pid))
    assert ("raise `ulimit -n`" in observer.stop()) == (limit == 256)
    assert len(names("-i", "jitsnoop.data")) == count + 3


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_profile_of_a_server_whose_children_come_and_go(sampler):
    jit = Jit()
    jit("add 0 serve")
    server = Process("sh", "-c", "while :; do sleep 0.01; done")
    jit.send("run 0 1000000")
    for _ in range(5):
        jitsnoop("profile", "--sampler", sampler, "-p", f"{jit.pid},{server.pid}", "-d", 0.1)
        assert jit_counts()["serve"]
