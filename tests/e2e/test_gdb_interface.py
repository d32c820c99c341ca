"""Real JITs that use the GDB interface, started with no flags and named by real perf."""
import glob
import subprocess

import pytest

from harness import (SOURCES, Observer, Process, conda, dump_loads, jit_counts, jitsnoop, names,
                     run, samples, stats, symbols, in_jit_code)

LLI = [(version, kind) for version in (14, 19) for kind in ("mcjit", "orc", "orc-lazy")]


def lli(version, kind):
    run(f"clang-{version}", "-O1", "-w", "-emit-llvm", "-c", SOURCES / "llvm/hot.c", "-o", "hot.bc")
    return [f"lli-{version}", f"-jit-kind={kind}", "hot.bc"]


def profile_second_half(target, order="go"):
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.send(order)
    target.expect("done")
    return observer.stop()


def assert_named(*wanted):
    """Each wanted function has a fair share of the JIT samples, and together they have 99%."""
    counts = jit_counts()
    total = sum(counts.values())
    shares = [sum(n for name, n in counts.items() if part in name) / total for part in wanted]
    assert total > 100 and min(shares) > 0.1 and sum(shares) >= 0.99, counts


@pytest.mark.parametrize("version,kind", LLI)
def test_lli_attached_in_mid_run(version, kind):
    target = Process(*lli(version, kind))
    target.expect("running")
    if kind == "orc-lazy":
        assert "late" not in names("-p", target.pid), "it must be compiled after the attach"
    assert "JIT samples" in profile_second_half(target)
    assert_named("early", "late")
    # `early` stops for good before `late` starts, so a swap would show.
    order = [s.symbol for s in samples() if s.symbol in ("early", "late")]
    assert order == sorted(order)


@pytest.mark.parametrize("version,kind", LLI)
def test_lli_as_a_command(version, kind):
    result = jitsnoop("profile", "-F", "2000", "--", *lli(version, kind), stdin=subprocess.DEVNULL)
    assert_named("early", "late")
    assert "early" in result.stdout and "perf report -i perf.data" in result.stderr
    assert stats("perf.data.jit")["zero_filled"] == 0


@pytest.mark.parametrize("version", [14, 19])
def test_mcjit_equals_its_own_jitdump_and_has_relocated_bytes(version):
    observer = Observer("record", "--", *lli(version, "mcjit"))
    observer.send("go")
    observer.expect("done")
    [own] = glob.glob(".debug/jit/*/jit-*.dump")
    pid = int(own.rsplit("-", 1)[1].split(".")[0])
    theirs = {(f.name, f.start, f.size) for f in dump_loads(own)}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        running = {name: (memory.seek(start), memory.read(size))[1] for name, start, size in theirs}
    observer.send("end")
    observer.finish()
    ours = dump_loads(f"jitsnoop.data/jit-{pid}.dump")
    assert {"early", "late", "has_input", "main"} <= set(running)
    assert sorted((f.name, f.start, f.size) for f in ours) == sorted(theirs)
    assert {f.name: f.code for f in ours} == running
    assert {(f["name"], int(f["start"], 16), f["size"]) for f in symbols("-i", own)} == theirs


def test_clang_repl():
    spin = "void {0}() {{ for (volatile long i = 0; i < 300000000; i = i + 1); }}"
    say = 'int {0}_ = (puts("{0}"), fflush(nullptr));'
    target = Process("clang-repl-19")
    for line in ('extern "C" int puts(const char *), fflush(void *);', spin.format("early"),
                 "int warm = (early(), 0);", say.format("running")):
        target.send(line)
    target.expect("running")
    profile_second_half(target, "\n".join([spin.format("late"), "int both = (early(), late(), 0);",
                                           say.format("done")]))
    assert_named("_Z5earlyv", "_Z4latev")


@pytest.mark.conda
def test_numba():
    target = Process(conda("numba", "python"), SOURCES / "llvm/hot.py")
    target.expect("running")
    profile_second_half(target)
    assert_named("__main__5early", "__main__4late")
    assert all(in_jit_code(s) for s in samples() if "__main__" in s.symbol)


def test_corrupt_objects_and_dwarf_are_harmless():
    run("clang-14", "-O1", "-g", "-c", SOURCES / "llvm/chain.c", "-o", "chain.o")
    run("gcc", SOURCES / "llvm/corrupt.c", "-o", "corrupt")
    messages = jitsnoop("record", "--", "./corrupt", "chain.o", input="\n").stderr
    assert messages.count("corrupt ELF object") == 1
    [dump] = glob.glob("jitsnoop.data/jit-*.dump")
    assert {"leaf", "sound"} <= {f.name for f in dump_loads(dump)}
