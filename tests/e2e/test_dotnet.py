""".NET 8 to 10 with default settings, against real perf and the runtime's own jitdump."""
import itertools
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

import dotnet
from dotnet import give
from harness import (Observer, dump_loads, has_name, jit_counts, named_share, names, run, samples,
                     stats, symbols, timeline, wait_until)
from watching import bytes_read_in, recorded

pytestmark = pytest.mark.conda

EARLY = "Shop.Work::Early(int64)"
LATE = "Shop.Outer`1+Inner[System.__Canon]::Late[System.Int32](int64,!!0[],!0&)"
EMITTED = "Made.Proxy::Spin(int64)"
PLUGIN = "Shop.Work::InPlugin()"


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    return dotnet.build(tmp_path_factory.mktemp("dotnet"))


@pytest.fixture(params=[8, 9, 10])
def root(request):
    return dotnet.root(request.param)


def wait_for_name(pid, name, folder="jitsnoop.data"):
    wait_until(lambda: name in {load.name for load in recorded(pid, folder)}, name)


def profile(target, *orders, last, options=()):
    observer = Observer("profile", "-p", target.pid, "-F", "2000", *options)
    give(target, *orders)
    wait_for_name(target.pid, last, "perf.data.jit")
    assert "warning" not in observer.stop()


@pytest.mark.parametrize("version,settings", [(8, {}), (9, {}), (10, {}),
                                              (8, {"EnableWriteXorExecute": 0})],
                         ids=["8", "9", "10", "8-rwx"])
def test_perf_names_earlier_and_later_code(version, assembly, settings):
    target = dotnet.start(dotnet.root(version), assembly, "early", **settings)
    assert LATE not in names("-p", target.pid), "it must be compiled after the attach"
    hot = ["early", "late", "emitted", "library"] + ([] if settings else ["dispatch"])
    profile(target, *hot, "made", last="dynamicClass::made")
    counts = jit_counts()
    print(f"named {named_share():.4f} of {sum(counts.values())}")
    assert named_share() >= 0.99, counts
    assert min(counts[name] for name in (EARLY, LATE, EMITTED, "dynamicClass::made")) > 20, counts
    if not settings:
        assert counts["stub<WriteBarrier>"] and any("stub<VSD_" in name for name in counts)
    assert stats("perf.data.jit")["lost"] == 0


def test_as_a_command(root, assembly):
    observer = Observer("profile", "-F", "2000", "--", root / "dotnet", assembly,
                        env=dotnet.environment())
    give(observer, "early", "late")
    [dump] = wait_until(lambda: list(Path("perf.data.jit").glob("jit-*.dump")))
    wait_for_name(int(dump.stem[4:]), LATE, "perf.data.jit")
    give(observer, "early")
    observer.popen.stdin.close()
    assert "warning" not in observer.finish()
    counts = jit_counts()
    assert named_share() >= 0.99 and min(counts[EARLY], counts[LATE]) > 20, counts


def own_methods(pid):
    """The runtime's (start, size, "Type::Method"): compiled ones, then precompiled ones."""
    def parse(entries):
        return {(start, size, re.search(r" \[[^][]*\] ([^ ]+::[^(]+)\(", name)[1])
                for start, size, name in entries if not name.startswith("stub")}

    lines = [line.split(" ", 2) for line in Path(f"perf-{pid}.map").read_text().splitlines()]
    return (parse((int(start, 16), int(size, 16), name) for start, size, name in lines),
            parse((load.start, load.size, load.name) for load in dump_loads(f"jit-{pid}.dump")
                  if load.name.endswith("[PreJIT]")))


def mismatches(theirs, ours, sized=True):
    """The runtime leaves out a generic method's arguments, and spells parameters otherwise."""
    ours = {start: (size, name) for start, size, name in ours}
    return [(name, ours.get(start)) for start, size, name in theirs
            if start not in ours or (sized and ours[start][0] != size)
            or not (ours[start][1] + "(").startswith((name + "(", name + "["))]


@pytest.mark.parametrize("settings", [{}, {"ReadyToRun": 0}], ids=["default", "all-compiled"])
def test_live_and_walked_methods_equal_the_runtimes_own(root, assembly, settings):
    # Asked for stubs in blocks, the runtime gives up on its jitdump at the first unmapped byte.
    target = dotnet.start(root, assembly, "plugin", PerfMapEnabled=1, PerfMapStubGranularity=2,
                          PerfMapJitDumpPath=Path.cwd(), **settings)
    observer = Observer("record", "-p", target.pid)
    give(target, "library", "early", "late", "emitted", "library", "last")
    compiled, precompiled = own_methods(target.pid)

    def live():
        return [(load.start, load.size, load.name) for load in recorded(target.pid)]

    wait_until(lambda: {m[0] for m in compiled | precompiled} <= {m[0] for m in live()})
    observer.stop()
    walked = [(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-p", target.pid)]
    print(f"{len(compiled)} compiled, {len(precompiled)} precompiled")
    assert len(compiled) > (2000 if settings else 200) and (settings or len(precompiled) > 1000)
    for ours in live(), walked:
        assert mismatches(compiled, ours) == []
        # A precompiled method's exception handlers are left out of its size.
        assert mismatches(precompiled, ours, sized=False) == []
        assert sum(name == EARLY for _, _, name in ours) >= 2, "each tier has its own code"
    # A block of stubs is reported again when its size changes.
    starts = [start for start, _, name in live() if not name.startswith("stub<")]
    assert len(starts) == len(set(starts)), "a method was reported twice"


def test_reused_addresses_get_the_new_name_and_freed_code_is_retired(root, assembly):
    target = dotnet.start(root, assembly, "plugin", "anchor", "first")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    for order in "second", "third", "fourth":
        give(target, "collect", order)
        wait_for_name(target.pid, f"dynamicClass::{order}", "perf.data.jit")
    starts = {load.name: load.start for load in recorded(target.pid, "perf.data.jit")}
    dynamic = {starts[f"dynamicClass::{order}"] for order in ("first", "second", "third", "fourth")}
    assert len(dynamic) < 4, "no address was used again"
    give(target, "collect", "late")
    wait_until(lambda: {starts[PLUGIN], starts["dynamicClass::fourth"]} <= {
        int(event["start"], 16) for event in timeline("perf.data.jit")
        if event.get("event") == "unload"})
    observer.stop()
    ran = [s.symbol for s in samples() if s.symbol.startswith("dynamicClass::")]
    assert named_share() >= 0.99
    assert [name for name, _ in itertools.groupby(ran)] == [
        f"dynamicClass::{order}" for order in ("second", "third", "fourth")]


@pytest.mark.parametrize("successor", ["late", "next", "first"], ids=["none", "other", "namesake"])
def test_a_method_that_no_look_sees_does_not_run_under_an_earlier_name(root, assembly, successor):
    target = dotnet.start(root, assembly, "anchor", "first")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    wait_for_name(target.pid, "dynamicClass::first", "perf.data.jit")
    [first] = [load for load in recorded(target.pid, "perf.data.jit")
               if load.name == "dynamicClass::first"]
    observer.popen.send_signal(signal.SIGSTOP)
    os.waitpid(observer.pid, os.WUNTRACED)
    give(target, "collect", "missed", "collect")
    freed_ns = time.monotonic_ns()
    give(target, successor)
    observer.popen.send_signal(signal.SIGCONT)
    give(target, "last")
    wait_for_name(target.pid, "dynamicClass::last", "perf.data.jit")
    observer.stop()
    there = [s for s in samples() if first.start <= s.ip < first.start + first.size]
    missed = [s for s in there if s.time_ns < freed_ns]
    assert len(missed) > 20, "the address was not used again"
    assert not {s.symbol for s in missed if has_name(s)}
    assert successor == "late" or {s.symbol for s in there if s.time_ns > freed_ns} == {
        f"dynamicClass::{successor}"}


@pytest.mark.parametrize("mode", ["fp", "dwarf"])
def test_call_stacks_reach_the_host(root, assembly, mode):
    target = dotnet.start(root, assembly, "early")
    profile(target, "early", last=EARLY, options=("--call-graph", mode, "-F", "500"))
    output = run("perf", "script", "--no-inline", "-F", "ip,sym").stdout
    stacks = [[line.split(None, 1)[-1] for line in stack.splitlines() if line.strip()]
              for stack in output.strip().split("\n\n")]
    stacks = [stack for stack in stacks if stack[:1] == [EARLY]]
    # The frame pointer of a loop that was replaced in mid-run passes over its caller.
    wanted = {"coreclr_execute_assembly", "Shop.Work::Main()"} | (
        {"Shop.Work::Caller(int64)"} if mode == "dwarf" else set())
    whole = [stack for stack in stacks if wanted <= set(stack)]
    assert len(stacks) > 10 and len(whole) >= 0.99 * len(stacks), stacks[:3]


def private_copy(root, library, old, new):
    """The runtime, with some bytes of one library replaced."""
    copy = Path("copy").resolve()
    for part in "host", "shared/Microsoft.NETCore.App":
        shutil.copytree(root / part, copy / part, copy_function=lambda a, b: Path(b).symlink_to(a))
    shutil.copy(root / "dotnet", copy)
    [path] = copy.glob(f"shared/*/*/{library}")
    for each in [*path.parent.glob("*.so"), *path.parent.glob("System.Private.CoreLib.dll"),
                 *copy.glob("host/*/*/*.so")]:
        data = each.read_bytes()
        assert each != path or old in data
        each.unlink()
        each.write_bytes(data.replace(old, new) if each == path else data)
    return copy


@pytest.mark.parametrize("version,old,new", [
    (8, b"@(#)Version 8", b"@(#)Version 7"),
    (10, b'"RuntimeTypeSystem":1', b'"RuntimeTypeSystem":9')], ids=["8", "10"])
def test_an_unknown_version_gets_one_warning_and_labels(assembly, version, old, new):
    copy = private_copy(dotnet.root(version), "libcoreclr.so", old, new)
    target = dotnet.start(copy, assembly, "early")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    give(target, "late")
    assert observer.stop().count("is unknown (8 to 10 are known)") == 1
    counts = jit_counts()
    assert sum(counts.values()) > 20 and all(name.startswith("[jit ") for name in counts), counts


def test_without_the_probe_it_is_polled(assembly):
    copy = private_copy(dotnet.root(10), "libclrjit.so", b"@(#)Version 10", b"@(#)Version 00")
    target = dotnet.start(copy, assembly, "early")
    profile(target, "late", last=LATE)
    assert named_share(at_least=20) >= 0.99 and jit_counts()[LATE] > 20


def test_an_idle_process_is_not_walked(assembly):
    target = dotnet.start(dotnet.root(10), assembly, "library")
    observer = Observer("record", "-p", target.pid, "--interval", "600")
    wait_until(lambda: bytes_read_in(observer, 1.2) < 4096, "ticks that read only counters")
    observer.stop()
