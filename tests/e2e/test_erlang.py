"""Erlang and Elixir: Debian's OTP 25, and conda-forge's current release."""
import collections
import itertools
import os
import shutil
import struct
from pathlib import Path

import pytest

import oracle
from harness import (SOURCES, Observer, Process, conda, dump_loads, dump_records, jit_counts,
                     jitsnoop, named_share, names, run, stats, symbols)
from stacks import folded

# What every process returns to in the end.
ROOT = "erts_beamasm:normal_exit/0"


@pytest.fixture(params=["debian", pytest.param("conda", marks=pytest.mark.conda)])
def release(request, monkeypatch):
    if request.param == "conda":
        monkeypatch.setenv("PATH", f"{conda('elixir', 'erl').parent}:{os.environ['PATH']}")
    return request.param


def erl(*flags):
    for name in "early", "late":
        source = (SOURCES / "erlang/hot.erl").read_text().replace("?NAME", name)
        Path(f"{name}.erl").write_text(source)
    run("erlc", "early.erl", "late.erl", SOURCES / "erlang/driver.erl")
    return ["erl", *flags, "-noshell", "-s", "driver", "main"]


def start(argv):
    target = Process(*argv)
    target.expect("running")
    return target


def dump_lines(path):
    """(address, line, file) of each line record, with none before its function's start."""
    found = set()
    for kind, _, body in dump_records(path):
        rest = body[16:] if kind == 2 else b""
        for _ in range(struct.unpack_from("<Q", body, 8)[0] if rest else 0):
            address, line = struct.unpack_from("<QI", rest)
            file, _, rest = rest[16:].partition(b"\0")
            found.add((max(address, struct.unpack_from("<Q", body)[0]), line, file))
    return found


def test_perf_names_earlier_and_later_modules(release):
    target = start(erl())
    assert "late:spin/2" not in names("-p", target.pid)
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.do("run early", "run late")
    assert "warning" not in observer.stop()
    counts = jit_counts()
    assert min(counts["early:spin/2"], counts["late:spin/2"]) > 0.2 * sum(counts.values())
    assert named_share() >= 0.99
    assert stats("perf.data.jit")["lost"] == 0
    assert "erlang" in jitsnoop("check", "-p", target.pid).stdout


def test_a_purged_modules_memory_goes_to_the_next_one(release):
    target = start(erl())
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.do("run early", "purge early", "run late", "purge late")
    observer.stop()
    counts = jit_counts()
    assert min(counts["early:spin/2"], counts["late:spin/2"]) > 0.2 * sum(counts.values())
    live = Path(f"perf.data.jit/perf-{target.pid}.map").read_text()
    assert " driver:serve/0" in live and " early:" not in live and " late:" not in live
    # OTP 25 still lists both, so here the newest in each place must win.
    target.do("load early")
    [spin] = symbols("-p", target.pid, "early:spin/2")[-1:]
    assert [f["name"] for f in symbols("-p", target.pid, spin["start"])] == ["early:spin/2"]


@pytest.mark.parametrize("attach", ["before", "after"])
def test_functions_and_lines_equal_its_own_jitdump(release, attach):
    argv = erl("+JPperf", "true")
    if attach == "before":
        target = observer = Observer("record", "--", *argv)
    else:
        target = start(argv)
        observer = Observer("record", "-p", target.pid)
    target.do("load late")
    target.popen.stdin.close()
    observer.finish()
    [pid] = [p["pid"] for p in stats()["processes"] if "erlang" in p["runtimes"]]
    own, ours = Path(f"/tmp/jit-{pid}.dump"), f"jitsnoop.data/jit-{pid}.dump"
    try:
        functions = {(f.start, f.size, f.name) for f in dump_loads(own) if f.size}
        lines = {line for line in dump_lines(own) if line[1]}
    finally:
        own.unlink()
        Path(f"/tmp/perf-{pid}.map").unlink()
    assert len(functions) > 5000 and len(lines) > 5000
    assert {(f.start, f.size, f.name) for f in dump_loads(ours)} == functions
    assert lines <= dump_lines(ours)


def test_elixir(release):
    target = start(["elixir", SOURCES / "erlang/hot.exs"])
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.do("go")
    observer.stop()
    counts = jit_counts()
    assert min(counts[f"'Elixir.{name}':spin/2"] for name in ("Early", "Late")) > 50, counts
    assert named_share() >= 0.99


def start_callers(*flags):
    shutil.copy(SOURCES / "erlang/callers.erl", ".")
    run("erlc", "callers.erl")
    return start(["erl", *flags, "+sbwt", "none", "-noshell", "-s", "callers", "main"])


def profile(target, what, *options):
    observer = Observer("profile", "-p", target.pid, "--folded", "stacks.folded", *options)
    target.do(what)
    return observer.stop()


def without_repeats(frames):
    """Erlang's own trace has one entry for a run of equal return addresses."""
    return tuple(frame for frame, _ in itertools.groupby(frames))


def spell(call):
    return None if call.name.startswith(ROOT) else f"{call.name}:{call.line}"


def assert_callers_agree():
    traces = Path("traces")
    traces.write_text("".join(";".join(without_repeats(line.split(";"))) + "\n"
                              for line in traces.read_text().splitlines()))
    stacks = collections.Counter()
    for stack, count in folded().items():
        if stack[-1].startswith("callers:spin/2"):
            assert stack[1].startswith(ROOT), stack
            stacks[without_repeats(stack)] += count
    share, total, wrong = oracle.agreement(stacks, traces, "callers:point/0", spell)
    assert total >= 1000 and share == 1, wrong
    seen = {oracle.call_of(frame).name for stack in stacks for frame in stack}
    assert {"callers:dense/1", "callers:guarded/1"} <= seen
    assert {"erl_eval", "erl_parse", "lists"} <= {name.split(":")[0] for name in seen}


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_callers_and_lines_equal_its_own_trace(release, sampler):
    profile(start_callers(), "traces", "--lines", "-F", "999", "--sampler", sampler)
    assert_callers_agree()


def test_callers_with_frame_pointers(release):
    target = start_callers("+JPperf", "true")
    try:
        profile(target, "traces", "--lines", "-F", "999")
    finally:
        Path(f"/tmp/jit-{target.pid}.dump").unlink()
        Path(f"/tmp/perf-{target.pid}.map").unlink()
    assert_callers_agree()


def test_a_stale_return_address_is_no_caller(release):
    profile(start_callers(), "stale", "-F", "1999")
    in_wide = {stack: count for stack, count in folded().items() if stack[-1] == "callers:wide/1"}
    assert sum(in_wide.values()) >= 20
    assert {stack[-2] for stack in in_wide if stack[1].startswith(ROOT)} == {"callers:alternate/2"}
    assert not any("callers:nest/1" in stack for stack in in_wide)


def test_the_compilers_stacks_are_complete(release):
    summary = profile(start_callers(), "compile", "-F", "1999")
    jit = {function["name"].replace(";", ":") for function in symbols("-i", "perf.data.jit")}
    stacks = folded()
    in_jit = collections.Counter({stack: n for stack, n in stacks.items() if stack[-1] in jit})
    rooted = sum(count for stack, count in in_jit.items() if stack[1].startswith(ROOT))
    print(f"{rooted} of {in_jit.total()} reach the root;", summary)
    assert in_jit.total() >= 300 and rooted >= 0.95 * in_jit.total()
    # The collector's frames lead back to the stub that has called it.
    assert any("global::garbage_collect" in stack[:-1] for stack in stacks)
