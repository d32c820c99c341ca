"""jitsnoop's own sampler: no perf, deep stacks, and the same picture as perf's."""
import collections
import math
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import (JITSNOOP, SOURCES, TESTJIT, Jit, Observer, Process, fails, jit_counts,
                     jitsnoop, run, samples, timeline, wait_until)
from nodejs import node, typecheck
from stacks import folded, perf_stacks

JAVA = "/usr/lib/jvm/default-java/bin/java"
FOLD = ("--folded", "stacks.folded")
WITHOUT_PERF = {"PATH": "/nonexistent"}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(f"{JAVA}c", "-J-XX:TieredStopAtLevel=1", "-d", folder, SOURCES / "java/Compile.java",
        SOURCES / "stacks/Deep.java")
    return folder


def work(process, order):
    process.send(order)
    return process.expect("done")


def complete_share(summary):
    return float(re.search(r"([\d.]+)% of \d+ stacks are complete", summary)[1])


def weight_of(name, stacks=None):
    return sum(count for stack, count in (stacks or folded()).items() if name in stack)


def profile_hot(*options, jit=None, **process_options):
    jit = jit or Jit()
    jit("add 0 hot")
    profile = Observer("profile", *(options or ("-p", jit.pid)), *FOLD, "-F", "1000",
                       **process_options)
    jit("run 0 300")
    return profile, profile.stop()


@pytest.mark.also_in_guest
def test_without_perf_there_is_a_table_and_a_flame_graph():
    jit = Jit()
    profile, summary = profile_hot("-p", jit.pid, "--flamegraph", "f.svg", jit=jit,
                                   env=os.environ | WITHOUT_PERF)
    assert re.match(r" +\d+\.\d\d%  \[\.\] hot$", profile.read_line())
    assert ">hot<" in Path("f.svg").read_text() and "warning" not in summary
    assert {stack[-6:] for stack in folded() if stack[-1] == "hot"} == {
        ("main", "testjit_main", "serve", "obey", "run", "hot")}
    assert weight_of("hot") >= 50 and complete_share(summary) > 98


def test_perf_reads_the_result():
    profile_hot()
    assert sum("hot" in [frame.symbol for frame in stack] and stack[-1].symbol == "_start"
               for stack in perf_stacks()) == weight_of("hot")
    assert "[.] hot" in run("perf", "report", "--stdio", "--no-children", "-g", "none").stdout
    assert re.search(r"\d+\.\d\d +: +[0-9a-f]+:", run("perf", "annotate", "--stdio", "hot").stdout)
    assert re.search(r"\+0\.00%.*\[\.\] hot", run("perf", "diff", "perf.data", "perf.data").stdout)


@pytest.mark.also_in_guest
def test_kernel_frames_lie_below_their_system_call():
    summary = jitsnoop("profile", *FOLD, "-F", "1000", "--", "dd", "if=/dev/urandom",
                       "of=/dev/null", "bs=1M", "count=40").stderr
    # The child is sampled before its exec too, as it reads the word to go on.
    through = [stack for stack in folded() if "vfs_read" in stack and stack[0] == "dd"]
    assert any("__libc_start_main" in stack[:stack.index("vfs_read")] for stack in through), summary
    assert any(frame.symbol == "vfs_read" for stack in perf_stacks() for frame in stack)


def test_threads_and_children_that_come_and_go():
    jit = Jit()
    profile = Observer("profile", "-p", jit.pid, *FOLD, "-F", "1000")
    jit("add 0 in_parent")
    jit("run 0 100")
    jit("fork")
    jit(f"exec {TESTJIT}")
    jit("add 0 in_child")
    jit("run 0 100")
    profile.stop()
    assert min(weight_of("in_parent"), weight_of("in_child")) >= 50
    assert all("serve" in stack for stack in folded() if stack[-1].startswith("in_"))


def test_no_inherit_leaves_children_out():
    jit = Jit()
    profile = Observer("profile", "-p", jit.pid, "--no-inherit")
    jit("native 50")
    jit("fork")
    jit("native 50")
    profile.stop()
    assert {sample.pid for sample in samples()} == {jit.pid}


def test_a_binary_that_is_deleted_and_gone_keeps_its_names():
    """Its process ends, and nothing but the sampler's descriptor leads to it."""
    shutil.copy(TESTJIT, "doomed")
    jit = Jit(program="./doomed")
    os.unlink("doomed")
    profile = Observer("profile", "-p", jit.pid, *FOLD, "-F", "1000")
    jit("native 100")
    jit.kill()
    profile.finish()
    innermost = sum(count for stack, count in folded().items() if stack[-1] == "native_loop")
    assert sum(sample.symbol == "native_loop" for sample in samples()) == innermost >= 50


@pytest.mark.also_in_guest
def test_a_process_that_is_moved_into_the_cgroup(cgroup):
    jit, outsider = Jit(), Jit()
    profile = Observer("profile", "--cgroup", cgroup.path, *FOLD, "-F", "1000")
    cgroup.add(jit.pid)
    outsider("native 100")
    jit("native 1000")
    profile.stop()
    assert weight_of("native_loop") >= 50, folded()
    assert {sample.pid for sample in samples()} == {jit.pid}


@pytest.mark.guest
def test_machine_wide():
    profile_hot("-a")
    assert {(stack[0], stack[-2]) for stack in folded() if stack[-1] == "hot"} == {
        ("testjit", "run")}
    assert jit_counts()["hot"] >= 50


def test_dropped_samples_are_counted_and_cost_no_code_event():
    jit = Jit()
    jit("add 0 hot")
    profile = Observer("profile", "-p", jit.pid, "-g", "-F", "10000")
    with profile.frozen():
        jit("run 0 500")
        jit("add 1 late")
    summary = profile.stop()
    dropped = int(re.search(r"(\d+) samples were dropped", summary)[1])
    assert dropped > 1000 and "; 0 events lost" in summary and "2 functions" in summary
    assert dropped + len(samples()) == pytest.approx(5000, rel=0.25)


def test_samples_reach_the_disk_while_it_runs():
    jit = Jit()
    jit("add 0 hot")
    profile = Observer("profile", "-p", jit.pid, "-g", "-F", "1000")
    size = Path("perf.data.jit/samples.data").stat().st_size
    jit("run 0 300")
    wait_until(lambda: Path("perf.data.jit/samples.data").stat().st_size > size + 20000)
    ran_ns = time.monotonic_ns()
    wait_until(lambda: any(line["event"] == "clock" and line["time_ns"] > ran_ns
                           for line in timeline("perf.data.jit")[1:]), "the recording to catch up")
    profile.kill()
    assert Path("perf.data.jit/samples.data").stat().st_size < size + 300 * 400
    jitsnoop("export", "--dir", "perf.data.jit", "-i", "perf.data.jit/samples.data", "-o",
             "out.data", *FOLD)
    assert weight_of("hot") >= 100


@pytest.fixture(params=["jvm", pytest.param("node", marks=pytest.mark.conda)])
def deep(request, classes):
    """A process, and the name that each of its calls of down() has in a stack."""
    if request.param == "jvm":
        process = Process(JAVA, "-Xss16m", "-Xcomp", "-XX:-Inline",
                          "-XX:CompileCommand=compileonly,Deep::*", "-cp", classes, "Deep")
    else:
        process = Process(node(22), "--stack-size=7000", "--always-sparkplug", "--max-lazy",
                          "--no-opt", "--no-maglev", SOURCES / "stacks/deep.js")
    work(process, "10 10")
    return process


def depths():
    """The weight of the samples in spin(), by being whole and by their calls of down()."""
    found = collections.Counter()
    for stack, count in folded().items():
        if any(re.search(r"\bspin\b", name) for name in stack[-3:]):
            calls = len(re.findall(r"\bdown\b", ";".join(stack)))
            found["[incomplete]" not in stack, calls] += count
    return found


def test_1500_frames_are_whole(deep):
    profile = Observer("profile", "-p", deep.pid, *FOLD, "-F", "499")
    work(deep, "1500 1000")
    profile.stop()
    assert depths()[True, 1500] >= max(100, 0.99 * depths().total())
    assert max(map(len, perf_stacks())) > 1500


def test_a_deeper_stack_keeps_its_innermost_frames_and_its_weight(deep):
    profile = Observer("profile", "-p", deep.pid, *FOLD, "-F", "4999")
    before = deep.cpu_seconds()
    while (spent := deep.cpu_seconds() - before) < 5:
        work(deep, "12000 1000")
    summary = profile.stop()
    assert "too many frames" in summary
    assert not any(whole for whole, _ in depths())
    # Now and then a page of the stack cannot be copied. Of Node's ticks one in 136 is kept.
    deepest = sum(count for (_, calls), count in depths().items() if 7990 <= calls < 8000)
    assert deepest >= 0.9 * depths().total()
    # A slow machine drops some, each of which would have weighed as much as the others.
    dropped = sum(map(int, re.findall(r"(\d+) samples were dropped", summary)))
    weight = folded().total() / len(samples())
    assert depths().total() + dropped * weight == pytest.approx(4999 * spent, rel=0.3)
    assert weight > 2


def inclusive_shares(path):
    stacks, shares = folded(path), collections.Counter()
    for stack, count in stacks.items():
        for name in set(stack):
            shares[name] += count / stacks.total()
    return shares, stacks.total()


@pytest.mark.parametrize("program", ["javac", pytest.param("tsc", marks=pytest.mark.conda)])
def test_shares_agree_with_perfs(program, classes):
    """Both sample one run, at rates that share no beat."""
    if program == "javac":
        target, order = Process(JAVA, "-cp", classes, "Compile"), "3"
        work(target, "1")
    else:
        target, order = Process(node(22), *typecheck(20, 3, "--pause")), ""
        target.expect("running")
    common = "profile", "-p", target.pid, "--names", "stable", "--frames", "machine"
    ours = Observer(*common, "-F", "499", "--folded", "ours")
    theirs = Observer(*common, "-F", "397", "--folded", "theirs", "--sampler", "perf",
                      "-o", "p.data")
    work(target, order)
    for profile in ours, theirs:
        profile.popen.terminate()
    summary = ours.finish()
    theirs.finish()
    print(summary)
    assert complete_share(summary) >= 99.5
    (first, n), (second, m) = inclusive_shares("ours"), inclusive_shares("theirs")
    common = [name for name in second if second[name] > 0.02 and name != "[incomplete]"]
    assert len(common) > 30
    for name in common:
        share = min((first[name] + second[name]) / 2, 1)
        error = math.sqrt(share * (1 - share) * (1 / n + 1 / m))
        assert abs(first[name] - second[name]) < 5 * error + second["[incomplete]"] + 0.005, name


@pytest.mark.parametrize("options, saying", [
    (("--sampler", "bpf", "-e", "page-faults"), "-e needs perf"),
    (("--sampler", "ebpf"), "takes bpf or perf"),
    (("--off-cpu", "--sampler", "perf"), "leave out --sampler perf"),
    (("--off-cpu", "-F", "99"), "leave out -F")])
def test_options_that_do_not_go_together(options, saying):
    fails("profile", *options, "--", "true", saying=[saying], status=2)


@pytest.mark.parametrize("options", ["--sampler perf", "-e cpu-clock", "--call-graph fp",
                                     "--keep-dumps"])
def test_these_options_use_perf(options):
    result = run(JITSNOOP, "profile", *options.split(), "--", "/bin/true", status=1,
                 env=os.environ | WITHOUT_PERF)
    assert "perf is not installed" in result.stderr
