"""`profile --off-cpu`, against the time that the target measures itself."""
import re
import time
from pathlib import Path

import pytest

from harness import SOURCES, Jit, Observer, Process, run, wait_until
from stacks import folded

JAVA = "/usr/lib/jvm/default-java/bin/java"
OFF_CPU = ("profile", "--off-cpu", "--folded", "stacks.folded")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(f"{JAVA}c", "-J-XX:TieredStopAtLevel=1", "-d", folder, SOURCES / "stacks/Waits.java")
    return folder


def work(process, order):
    process.send(order)
    return [int(word) for word in process.expect("done").split()[1:]]


@pytest.fixture
def jvm(classes):
    process = Process(JAVA, "-Xcomp", "-XX:-Inline",
                      "-XX:CompileCommand=compileonly,Waits::*", "-cp", classes,
                      "Waits")
    work(process, "sleep 2 10")
    work(process, "contend 2")
    return process


def microseconds_in(name):
    return sum(weight for stack, weight in folded().items() if any(name in f for f in stack))


@pytest.mark.parametrize("order", ["3 150000", "50 10000", "3000 600"],
                         ids=["long", "short", "too many to copy each"])
def test_waits_are_weighed_by_their_length(jvm, order):
    profile = Observer(*OFF_CPU, "-p", jvm.pid)
    measured = work(jvm, f"sleep {order}")
    assert "weights are microseconds" in profile.stop()
    found = [microseconds_in("Waits.brief"), microseconds_in("Waits.lengthy")]
    assert found[1] / found[0] == pytest.approx(measured[1] / measured[0], rel=0.1), folded()
    assert found == pytest.approx(measured, rel=0.1)


def test_a_contended_method_comes_first(jvm):
    profile = Observer(*OFF_CPU, "-p", jvm.pid, "--flamegraph", "waits.svg")
    work(jvm, "contend 200")
    profile.stop()
    assert profile.read_line().endswith("void Waits.contended()")
    assert re.search(r"contended\(\) \([\d.]+ ms, ", Path("waits.svg").read_text())


def assert_a_blocked_thread_counts(*target, jit):
    wait_until(lambda: ") S" in Path(f"/proc/{jit.pid}/stat").read_text())
    began = time.monotonic()
    Observer(*OFF_CPU, *target, "-d", "1").finish()
    [(stack, weight)] = [each for each in folded().items() if "testjit_main" in each[0]]
    assert 1e6 <= weight <= 1e6 * (time.monotonic() - began)
    assert "_start" in stack and "vfs_read" in stack


@pytest.mark.also_in_guest
def test_a_thread_that_is_blocked_throughout_counts():
    jit = Jit()
    Jit()  # out of scope
    assert_a_blocked_thread_counts("-p", jit.pid, jit=jit)


@pytest.mark.guest
def test_machine_wide():
    assert_a_blocked_thread_counts("-a", jit=Jit())


@pytest.mark.also_in_guest
def test_a_command_that_sleeps():
    Observer(*OFF_CPU, "--", "sleep", "0.5").finish()
    assert microseconds_in("nanosleep") >= 0.45e6
    assert not any(name.startswith(("bpf_", "__bpf")) for stack in folded() for name in stack)
