"""Cgroups, namespaces and files that are not what their paths say."""
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from containers import Container, make_layer
from harness import (JITSNOOP, SOURCES, TESTJIT, WORKLOADS, Jit, Observer, PerfRecord, dump_loads,
                     fails, final_names, jit_counts, jitsnoop, names, run, stats, symbols,
                     timeline, wait_until)

FAST = "--interval", "0.05"


def recorded():
    return {(f["pid"], f["name"]) for f in symbols("-i", "jitsnoop.data")}


@pytest.mark.also_in_guest
def test_cgroup_members_present_new_joining_and_leaving(cgroup):
    present, joining, outsider = Jit(*cgroup.child("below").enter), Jit(), Jit()
    present("add 0 present")
    joining("add 0 before_joining")
    observer = Observer("record", *FAST, "--cgroup", cgroup.name)
    new = Jit(*cgroup.enter)
    new("add 0 new")
    outsider("add 0 outside")
    cgroup.add(joining.pid)
    wait_until(lambda: final_names(joining.pid) and final_names(new.pid))
    joining("add 1 inside")
    with type(cgroup)() as elsewhere:
        elsewhere.add(joining.pid)
        joining("add 2 after_leaving")
        observer.stop()
    assert recorded() == {(present.pid, "present"), (new.pid, "new"),
                          (joining.pid, "before_joining"), (joining.pid, "inside")}


@pytest.mark.parametrize("pattern", ["{}", "docker-{}.scope", "cri-containerd-{}.scope",
                                     "crio-{}.scope", "system.slice:cri-containerd:{}"])
def test_container_by_id(cgroup, pattern):
    shared = secrets.token_hex(8)
    ours, other = (shared + digit + secrets.token_hex(24)[1:] for digit in "01")
    jit = Jit(*cgroup.child(pattern.format(ours)).enter)
    neighbour = Jit(*cgroup.child(pattern.format(other)).enter)
    cgroup.child(f"crio-conmon-{ours}.scope")
    jit("add 0 ours")
    neighbour("add 0 theirs")
    jitsnoop("record", "--container", ours[:17], "--", "true")
    assert recorded() == {(jit.pid, "ours")}
    fails("record", "--container", shared, saying=["several containers"])


def test_two_containers_that_are_each_pid_1(cgroup):
    """They have different builds at one path, and the host's perf names them alive and dead."""
    Path("pad.c").write_text('__attribute__((used)) void pad(void) { asm(".skip 5001, 0x90"); }')
    run("cc", "-static", "-D_GNU_SOURCE", "pad.c", SOURCES / "testjit.c", "-o", "other-build")
    jits = {"one": Container(make_layer("a"), *cgroup.enter),
            "two": Container(make_layer("b", Path("other-build").resolve()), *cgroup.enter)}
    for name, jit in jits.items():
        jit(f"add 0 early_{name}")
    observer = Observer("record", "--cgroup", cgroup.path)
    perf = PerfRecord("-p", ",".join(str(jit.host_pid) for jit in jits.values()))
    for name, jit in jits.items():
        for order in f"add 1 late_{name}", "run 0 50", "run 1 50":
            jit(order)
    perf.stop()
    observer.stop()
    jitsnoop("export", "-o", "out.data")
    for _ in "alive", "dead":
        for name, jit in jits.items():
            assert set(jit_counts("out.data", jit.host_pid)) == {f"early_{name}", f"late_{name}"}
        for jit in jits.values():
            jit.kill()


def shared_layer_gives_each_event_once(*target, prefix=()):
    layer = make_layer("layer")
    jits = [Container(layer, *prefix) for _ in range(2)]
    observer = Observer("record", *target)
    for jit in jits:
        jit("many 0 7")
    observer.stop()
    for jit in jits:
        assert len(dump_loads(f"jitsnoop.data/jit-{jit.host_pid}.dump")) == 7
        assert [p["probe_hits"] for p in stats()["processes"] if p["pid"] == jit.host_pid] == [7]


def test_shared_layer_in_a_cgroup(cgroup):
    shared_layer_gives_each_event_once("--cgroup", cgroup.path, prefix=cgroup.enter)


@pytest.mark.guest
def test_shared_layer_machine_wide():
    shared_layer_gives_each_event_once("-a")


def overwritten_binary_is_probed_afresh(*target, prefix=()):
    shutil.copy(TESTJIT, "jit")
    inode = os.stat("jit").st_ino
    observer = Observer("record", *FAST, *target)
    for build in "testjit", "testjit-O0", "testjit":
        shutil.copyfile(WORKLOADS / build, "jit")
        jit = Jit(*prefix, program="./jit")
        jit("add 0 walked")
        wait_until(lambda: final_names(jit.pid))
        jit("churn 1 5")
        assert jit("run 0 0") == 0x1001
        jit.send("quit")
        assert jit.wait() == 0
        wait_until(lambda: [p for p in stats()["processes"] if p["pid"] == jit.pid and p["ended"]])
        assert len(names("-i", f"jitsnoop.data/jit-{jit.pid}.dump")) == 6
    observer.stop()
    assert os.stat("jit").st_ino == inode


def test_overwritten_binary_in_a_cgroup(cgroup):
    overwritten_binary_is_probed_afresh("--cgroup", cgroup.path, prefix=cgroup.enter)


@pytest.mark.guest
def test_overwritten_binary_machine_wide():
    overwritten_binary_is_probed_afresh("-a")


def jit_in_library():
    return Jit("sh", "-c", '{ echo; cat; } | "$@"', "sh", WORKLOADS / "loadjit", program="./lib.so")


def test_library_opened_for_writing_is_probed_again():
    shutil.copy(WORKLOADS / "libtestjit.so", "lib.so")
    jit = jit_in_library()
    pid = jit("pid")
    jit("add 0 before")
    observer = Observer("record", *FAST, "-p", pid)
    with open("lib.so", "r+b"):
        jit("add 1 meanwhile")
        wait_until(lambda: final_names(pid) == {"before", "meanwhile"})
    jit("churn 2 1")
    observer.stop()
    assert "churn_0" in names("-i", "jitsnoop.data")


def test_library_that_cannot_be_leased_is_probed_again_after_a_write():
    def attaches():
        return sum(line.get("event") == "gap" and "lib.so" in line.values() for line in timeline())

    shutil.copy(WORKLOADS / "libtestjit.so", "lib.so")
    with open("lib.so", "r+b", buffering=0) as writer:
        jit = jit_in_library()
        jit("add 0 before")
        observer = Observer("record", *FAST, "-p", jit("pid"))
        wait_until(lambda: attaches() == 1)
        writer.write(b"\x7fELF")
        wait_until(lambda: attaches() == 2)
        jit("churn 2 1")
    observer.stop()
    assert "churn_0" in names("-i", "jitsnoop.data")


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_binary_that_is_gone_from_its_path(change):
    shutil.copy(TESTJIT, "my jit")
    jit = Jit(program="./my jit")
    jit("add 0 early")
    os.unlink("my jit")
    if change == "replaced":
        shutil.copy(WORKLOADS / "testjit-O0", "my jit")
    observer = Observer("record", "-p", jit.pid)
    jit("churn 1 1")
    observer.stop()
    assert names("-i", "jitsnoop.data") == {"early", "churn_0"}


def test_target_that_is_not_root():
    jit = Jit("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    jit("add 0 early")
    observer = Observer("record", "-p", jit.pid)
    jit("churn 1 1")
    observer.stop()
    assert names("-i", "jitsnoop.data") == {"early", "churn_0"}


@pytest.mark.parametrize("namespace,seconds", [("--pid --mount-proc", 0),
                                               ("--time --monotonic 5000", 5000)])
def test_jitsnoop_inside_a_namespace(namespace, seconds):
    inside = run("unshare", *namespace.split(), "--fork", JITSNOOP, "profile", "--", TESTJIT, "pid",
                 "now", "add 0 spin", "run 0 100", "now", stdin=subprocess.DEVNULL)
    pid, before, _, _, after = (int(word, 16) for word in inside.stdout.split()[:5])
    assert [(f["pid"], f["name"]) for f in symbols("-i", "perf.data.jit")] == [(pid, "spin")]
    [load] = dump_loads(f"perf.data.jit/jit-{pid}.dump")
    assert before < load.time_ns + seconds * 10**9 < after
    assert set(jit_counts()) == {"spin"}
