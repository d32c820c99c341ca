"""--no-probes: the target is only read. It runs with BPF, and with a kernel that refuses that."""
import collections
import re
from pathlib import Path

import pytest

from harness import (JITSNOOP, WORKLOADS, Jit, Observer, Process, children, fails, final_names,
                     jit_counts, jitsnoop, named_share, run, samples, stats, wait_until)
from jvm import Java, Jdk, compile_java
from nodejs import SCRIPTS, node
from stacks import folded, share_with
from watching import recorded

WITHOUT_BPF = [WORKLOADS / "without_bpf"]
either_way = pytest.mark.parametrize("prefix", [[], WITHOUT_BPF], ids=["bpf", "no_bpf"])
FOLD = ("--folded", "stacks.folded")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Compile", "Unloading")


def assert_untouched(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    assert "[uprobes]" not in maps
    texts = re.findall(r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)$", maps, re.M)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in texts:
            memory.seek(int(start, 16))
            ours = Path(path).read_bytes()[int(offset, 16):][:int(end, 16) - int(start, 16)]
            assert memory.read(len(ours)) == ours, path
    assert texts


def profile(target, order, *options, prefix=()):
    observer = Observer("profile", "--no-probes", "-p", target.pid, "-F", 499, *options,
                        prefix=prefix)
    target.do(order)
    assert_untouched(target.pid)
    messages = observer.stop()
    print(messages)
    return messages


def test_a_warm_javac(classes):
    jvm = Java(*Jdk(17).command(classes), "Compile")
    jvm(16)
    profile(jvm, 8)
    assert named_share() >= 0.95
    assert not any(process["probe_hits"] for process in stats("perf.data.jit")["processes"])


@either_way
@pytest.mark.conda
def test_a_warm_node_with_its_callers(prefix):
    target = Process(node(22), SCRIPTS / "steady.js")

    def stays_warm():
        """V8 optimises the hot loop again when it likes, and new code waits for a round."""
        profile(target, 1000, *FOLD, prefix=prefix)
        begin = samples()[0].time_ns
        return all(load.time_ns < begin for load in recorded(target.pid, "perf.data.jit")
                   if load.name.startswith(("JS:*", "JS:+")))

    target.do(1000)
    wait_until(stays_warm, "a profile in which nothing is optimised")
    assert named_share() >= 0.95
    # perf's samples have no interpreted calls.
    callers = [] if prefix else ["outer ", "middle "]
    assert share_with(folded(), "uv_run", *callers, "crunch ") > 0.5


@either_way
def test_code_that_is_replaced_never_lends_its_name(prefix):
    """They have one address and one size. Some last for several rounds, and some for none."""
    jit, lives = Jit(), {}
    jit("add 1 another")
    observer = Observer("profile", "--no-probes", "-p", jit.pid, "--sampler", "perf", "-F", 1999,
                        prefix=prefix)
    for number, milliseconds in enumerate([700, 5, 30, 60, 5, 700, 100, 20, 5, 5, 150, 700]):
        begin = jit("now")
        jit(f"add 0 number_{number}")
        jit(f"run 0 {milliseconds}")
        jit("free 0")
        lives[f"number_{number}"] = range(begin, jit("now"))
    observer.stop()
    named = [sample for sample in samples() if sample.symbol in lives]
    assert {"number_0", "number_5", "number_11"} <= {sample.symbol for sample in named}
    assert not [sample for sample in named if sample.time_ns not in lives[sample.symbol]]


def pairs_in(caller, callee):
    pairs = collections.Counter()
    for stack, count in folded().items():
        for outer, inner in zip(stack, stack[1:]):
            if outer := re.search(caller, outer):
                pairs[outer[1], (re.search(callee, inner) or [None, None])[1]] += count
    return pairs


def guests(classes, *options):
    """A guest lives for some rounds, so its last samples are read after its unloading."""
    profile(Java(*Jdk(17).command(classes, "-Dguest.ms=700", *options), "Unloading"), 3, *FOLD)
    return pairs_in(r"\.via([AB])\(", "Guest_([AB])")


@pytest.mark.parametrize("options", [["-Xint"], ["-Xcomp", "-XX:TieredStopAtLevel=1",
                                                 "-XX:-Inline"]], ids=["interpreted", "compiled"])
def test_an_unloaded_class_never_has_its_successors_name(classes, options):
    pairs = guests(classes, *options)
    assert pairs["A", "A"] + pairs["B", "B"] > 30 and not pairs["A", "B"] + pairs["B", "A"], pairs


def test_interpreted_calls_have_no_name_if_unloading_cannot_be_seen(classes):
    assert not guests(classes, "-Xint", "-XX:-UsePerfData") and folded().total() > 300


@pytest.mark.conda
def test_a_collected_function_never_has_its_successors_name():
    target = Process(node(22), "--expose-gc", "--always-sparkplug", "--no-opt",
                     SCRIPTS / "churn.js")
    target.expect("running")
    observer = Observer("record", "--no-probes", "--sample=999", "-p", target.pid)
    target.do("")
    observer.stop()
    jitsnoop("report", *FOLD)
    pairs = pairs_in(r"\W(red|blue) ", r"(red|blue)_")
    assert pairs.total() > 30 and not pairs["red", "blue"] + pairs["blue", "red"], pairs


def test_without_bpf_children_and_new_programs_are_found():
    jit = Jit()
    jit("add 0 in_the_parent")
    observer = Observer("record", "--no-probes", "--sample", "--interval", "0.1", "-p", jit.pid,
                        prefix=WITHOUT_BPF)
    assert "reading /proc" in observer.messages and "no samples are kept" in observer.messages
    jit("fork")
    [child] = children(jit.pid)

    def is_named(name):
        jit("run 0 20")
        return final_names(child) == {name}

    wait_until(lambda: is_named("in_the_parent"))
    jit.send(f"exec {WORKLOADS}/testjit")
    jit("add 0 after_the_exec")
    wait_until(lambda: is_named("after_the_exec"))
    jit.kill()
    observer.finish()
    assert "2 JIT processes" in observer.messages


def test_without_bpf_a_cgroup_is_followed(cgroup):
    observer = Observer("profile", "--no-probes", "--cgroup", cgroup.path, prefix=WITHOUT_BPF)
    jit = Jit(*cgroup.enter)
    jit("add 0 inside")
    jit("run 0 1000")
    observer.stop()
    assert jit_counts().most_common(1)[0][0] == "inside"


def test_what_cannot_do_without():
    fails("calls", "--no-probes", "-f", "*", "--", "true", status=2, saying=["breakpoints"])
    fails("record", "--", "true", prefix=WITHOUT_BPF, saying=["cannot load", "--no-probes"])
    for command in ["counters"], ["profile", "--off-cpu"]:
        result = run(*WITHOUT_BPF, JITSNOOP, *command, "--no-probes", "--", "true", status=1)
        assert "BPF" in result.stderr.splitlines()[-1]
