"""Programs that put a copy in place of their text. A breakpoint in the copy would kill them."""
import collections
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import (TESTJIT, WORKLOADS, Jit, Observer, PerfRecord, Process, conda,
                     final_names, jit_counts, jitsnoop, named_share, names, run, samples, stats,
                     timeline, wait_until)
from nodejs import SCRIPTS
from stacks import folded

FAST = "--interval", "0.05"
PRELOAD = f"LD_PRELOAD={WORKLOADS}/libcopy_text.so"
LARGE_PAGES = "--use-largepages=on"
HOT = SCRIPTS / "hot.js"


def copying(how=""):
    return ["env", PRELOAD, f"COPY_TEXT={how}"]


def has_breakpoint(pid):
    """In the test JIT, wherever its text now lies."""
    offset = int(re.search(r"(\w+) T __jit_debug_register_code", run("nm", TESTJIT).stdout)[1], 16)
    base = int(re.search(r"^(\w+)-.*testjit", Path(f"/proc/{pid}/maps").read_text(), re.M)[1], 16)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), 1, base + offset) == b"\xcc"


@pytest.fixture
def node():
    assert "[never]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text()
    return conda("official24", "node")


@pytest.mark.conda
@pytest.mark.parametrize("start", [
    'exec "$0" --use-largepages=on "$1"',
    'NODE_OPTIONS=--use_largepages=silent "$0" "$1"',
    'echo NODE_OPTIONS=--use-largepages=on > .env; exec "$0" --env-file=.env "$1"',
    'exec "$0" "$1" spawn',
    'exec "$0" "$1" execve'])
def test_node_survives_however_it_gets_large_pages(node, start):
    result = jitsnoop("record", "--", "sh", "-c", start, node, HOT)
    assert result.stdout == "copied\n" and "runs a copy of its text" in result.stderr
    assert any(name.startswith("JS:*") for name in names("-i", "jitsnoop.data", "*crunch*"))


@pytest.mark.conda
@pytest.mark.parametrize("arguments", [[LARGE_PAGES, HOT], [HOT, "execve"]])
def test_node_as_the_command(node, arguments):
    assert jitsnoop("record", "--", node, *arguments).stdout == "copied\n"


@pytest.mark.conda
def test_node_that_copies_nothing_is_probed(node):
    result = jitsnoop("record", "--", node, HOT)
    assert result.stdout == "in place\n" and "warning" not in result.stderr
    [process] = stats()["processes"]
    assert process["probe_hits"] > 0 and names("-i", "jitsnoop.data", "*crunch*")


@pytest.mark.conda
@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_node_after_its_copy_is_named_by_walks_and_from_its_file(node, sampler):
    target = Process(node, LARGE_PAGES, HOT, "wait")
    target.expect("running")
    observer = Observer("profile", "-p", target.pid, "-F", "2000", "--folded", "stacks.folded",
                        "--sampler", sampler)
    target.send("go")
    target.expect("done")
    assert observer.stop().count("warning") == 1 and "runs a copy of its text" in observer.messages
    assert named_share() >= 0.99 and any("crunch" in name for name in jit_counts())
    assert any(name.startswith("Builtins_") for name in jit_counts())
    native = [s.symbol for s in samples() if s.dso == str(node)]
    assert len(native) > 100 and "[unknown]" not in native and any("Json" in n for n in native)
    assert any("node::Start" in stack and "Json" in stack[-1] for stack in folded())


@pytest.mark.parametrize("how", ["", "r"], ids=["mmap", "mremap"])
def test_preloaded_library(how):
    observer = Observer("profile", *FAST, "--", TESTJIT, "pid", "-", prefix=copying(how))
    pid = int(observer.read_line(), 16)
    observer.send("add 0 walked")
    wait_until(lambda: final_names(pid, "perf.data.jit") == {"walked"})
    for order in "run 0 100", "native 100", "quit":
        observer.send(order)
    assert observer.finish().count("runs a copy of its text") == 1
    counts = collections.Counter(s.symbol for s in samples())
    assert counts["walked"] > 100 and counts["native_loop"] > 100


def test_attached_before_the_copy_is_made():
    target = Process(*copying("w"), TESTJIT, "-")
    target.expect("waiting")
    observer = Observer("record", *FAST, "-p", target.pid)
    assert not has_breakpoint(target.pid)
    target.send("\nadd 0 walked")
    wait_until(lambda: final_names(target.pid) == {"walked"})
    observer.stop()
    assert target.popen.poll() is None


def test_sibling_of_a_probed_process():
    """The second waits before its exec, for long enough to be given its sibling's probes."""
    script = (f"{TESTJIT} pid 'add 0 plain' -; "
              f"(echo waiting; read line; {PRELOAD} COPY_TEXT= exec {TESTJIT} 'add 0 f'); exit $?")
    observer = Observer("record", *FAST, "--", "sh", "-c", script)
    first = int(observer.read_line(), 16)
    wait_until(lambda: final_names(first))
    observer.send("quit")
    observer.expect("waiting")
    marks = len(timeline())
    wait_until(lambda: len(timeline()) > marks + 1)
    observer.send("")
    observer.finish()


def test_children_that_are_looked_at_within_their_exec():
    """Their text is mapped by then, but not their environment. Its length draws the exec out."""
    padding = {f"PAD{n}": "" for n in range(20000)}
    script = f"for i in $(seq 150); do {PRELOAD} COPY_TEXT= {TESTJIT} 'add 0 f' || exit; done"
    jitsnoop("record", "--", "sh", "-c", script, env=os.environ | padding)


def test_harmless_preload_only_puts_the_probes_off():
    observer = Observer("record", "--", TESTJIT, "pid", "-", prefix=["env", PRELOAD])
    pid = int(observer.read_line(), 16)
    wait_until(lambda: has_breakpoint(pid))
    for order in "churn 0 7", "quit":
        observer.send(order)
    assert "warning" not in observer.finish() and len(names("-i", "jitsnoop.data")) == 7


def test_other_code_in_place_of_the_text_does_not_get_its_names():
    jit = Jit(*copying("x"))
    observer = Observer("profile", "-p", jit.pid)
    jit("native 100")
    observer.stop()
    assert set(jit_counts()) == {"[jit testjit]"}


@pytest.mark.parametrize("setting", ["JAVA_TOOL_OPTIONS=-XX:CRaCCheckpointTo=x", "DMTCP_TMPDIR=x"])
def test_process_that_may_be_checkpointed_gets_no_breakpoint(setting):
    jit = Jit("env", setting)
    observer = Observer("record", *FAST, "-p", jit.pid)
    jit("add 0 walked")
    wait_until(lambda: final_names(jit.pid) == {"walked"})
    assert not has_breakpoint(jit.pid)
    assert observer.stop().count("may be checkpointed") == 1


@pytest.mark.parametrize("when", ["before", "between"])
def test_native_code_after_the_main_thread_has_ended(when):
    jit = Jit()
    jit("add 0 compiled")
    if when == "before":
        jit("thread")
    observer = Observer("record", "-p", jit.pid)
    if when == "between":
        jit("thread")
        wait_until(lambda: any(line.get("event") == "text" for line in timeline()))
    perf = PerfRecord("-p", jit.pid, "-F", "1000", "--call-graph", "dwarf")
    jit("native 100")
    jit("run 0 100")
    perf.stop()
    observer.stop()
    summary = jitsnoop("export", "-o", "out.data").stderr
    counts = collections.Counter(s.symbol for s in samples("out.data"))
    assert counts["native_loop"] > 50 and counts["compiled"] > 50 and not counts["[unknown]"]
    assert float(re.search(r"([\d.]+)% of \d+ stacks are complete", summary)[1]) >= 99


@pytest.mark.guest
def test_machine_wide_node_is_never_probed_before_its_threads(node):
    observer = Observer("record", "-a", *FAST)
    first = Process(node, "-e", "console.log('running'); setInterval(() => {}, 1000)")
    first.expect("running")
    wait_until(lambda: any("until_ns" in line and line["pid"] == first.pid and
                           line["file"] == "node" for line in timeline()))
    script = "function f() {} f(); %CompileBaseline(f)"
    run(node, LARGE_PAGES, "--allow-natives-syntax", "-e", script)
    observer.stop()


@pytest.mark.guest
def test_machine_wide_probes_give_way_once_a_copy_is_seen():
    shutil.copy(TESTJIT, "testjit")
    plain = Jit(program="./testjit")
    plain("add 0 early")
    observer = Observer("record", "-a", *FAST)
    Jit(*copying(), program="./testjit")
    observer.wait_for_message("later processes are spared")
    wait_until(lambda: any(line.get("event") == "lost" for line in timeline()), "new links")
    run(*copying(), "./testjit", "add 0 f")
    wait_until(lambda: has_breakpoint(plain.pid))
    plain("churn 1 3")
    observer.stop()
    assert {"churn_0", "churn_1", "churn_2"} <= names("-i", "jitsnoop.data")
