"""LLVM's linkers and libgcc's frames, and the lines and unwind tables that come with the names."""
import collections
import glob
import re
import struct
import subprocess

import pytest

from harness import (SOURCES, Jit, Observer, PerfRecord, Process, conda, dump_loads, dump_records,
                     jit_counts, jitsnoop, named_share, names, run, stats, symbols)

CHAIN = SOURCES / "llvm/chain.c"
FUNCTIONS = {"main", "outer", "middle", "leaf", "beside"}


def lli(version, *options, flags=("-g",)):
    run(f"clang-{version}", "-O1", *flags, "-emit-llvm", "-c", CHAIN, "-o", "chain.bc")
    return [f"lli-{version}", *options, "chain.bc"]


def jitlink(*options, flags=()):
    run("clang-19", "-O1", "-fPIC", *flags, "-c", CHAIN, "-o", "chain.o")
    return ["llvm-jitlink-19", *options, "chain.o"]


def our_dump(folder="jitsnoop.data"):
    [path] = glob.glob(f"{folder}/jit-*.dump")
    return path


def own_dump():
    [path] = glob.glob(".debug/jit/*/jit-*.dump")
    return path


def ranges(loads):
    return {(f.name, f.start, f.size) for f in loads}


def line_of(text):
    [number] = [n for n, line in enumerate(CHAIN.read_text().splitlines(), 1) if text in line]
    return number


def lines_by_start(path, bias=0):
    """The rows of each debug record, as (address, line, file)."""
    found = {}
    for kind, _, body in dump_records(path):
        if kind == 2:
            (start, count), at = struct.unpack_from("<QQ", body), 16
            for _ in range(count):
                address, line = struct.unpack_from("<QI", body, at)
                file = body[at + 16:body.index(b"\0", at + 16)]
                found.setdefault(start, []).append((address - bias, line, file.decode()))
                at += 17 + len(file)
    return found


def assert_final_bytes(pid, loads):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for load in loads:
            memory.seek(load.start)
            assert load.code == memory.read(load.size), load.name


def export_one_round(command, *perf_options, attach_late=False, options=()):
    """Samples one round of chain.c into out.data."""
    if attach_late:
        target = Process(*command)
        target.expect("running")
        observer, pid = Observer("record", "-p", target.pid), target.pid
    else:
        target = observer = Observer("record", *options, "--", *command)
        target.expect("running")
        [pid] = run("pgrep", "-P", observer.pid).stdout.split()
    perf = PerfRecord("-p", pid, "-F", "2000", *perf_options)
    target.send("go")
    target.expect("done")
    perf.stop()
    target.popen.stdin.close()
    observer.finish()
    jitsnoop("export", "-o", "out.data")


def test_jitlinks_own_dump_is_a_subset_of_ours():
    jitsnoop("record", "--", *jitlink("-perf-support", flags=["-g"]), stdin=subprocess.DEVNULL)
    theirs, ours = dump_loads(own_dump()), dump_loads(our_dump())
    assert len(theirs) >= 4 and ranges(theirs) <= ranges(ours)
    assert FUNCTIONS <= {f.name for f in ours}
    assert len(ours) == len({f.start for f in ours}), "a function was recorded twice"
    assert {f.name: f.code for f in theirs}.items() <= {f.name: f.code for f in ours}.items()
    their_lines, our_lines = lines_by_start(own_dump(), bias=0x40), lines_by_start(our_dump())
    for function in theirs:
        wanted = {address: line for address, line, _ in their_lines[function.start]
                  if function.start <= address < function.start + function.size}
        assert wanted
        for address, line in wanted.items():
            assert [row for row in our_lines[function.start] if row[0] <= address][-1][1] == line
    kinds = [kind for kind, _, _ in dump_records(our_dump())]
    assert kinds == [2, 4, 0] * len(ours)


def test_perf_batch_names_an_object_that_has_no_frames():
    command = jitlink("-perf-support", flags=["-fno-asynchronous-unwind-tables"])
    jitsnoop("record", "--", *command, stdin=subprocess.DEVNULL)
    assert {"leaf", "main"} <= {f.name for f in dump_loads(own_dump())}
    assert ranges(dump_loads(own_dump())) == ranges(dump_loads(our_dump()))


@pytest.mark.parametrize("command", [
    jitlink, lambda: jitlink(flags=["-ffunction-sections"]),
    lambda: lli(14, "-jit-kind=orc", "-jit-linker=jitlink", "-relocation-model=pic", flags=[])],
    ids=["jitlink", "dead-sections", "lli-14"])
def test_jitlink_with_no_flag_and_no_dwarf(command):
    observer = Observer("record", "--", *command())
    observer.expect("running")
    [child] = run("pgrep", "-P", observer.pid).stdout.split()
    with open(f"/proc/{child}/mem", "rb", buffering=0) as memory:
        sizes = {int(f["start"], 16): f["size"] for f in symbols("-p", child)}
        running = {at: (memory.seek(at), memory.read(size))[1] for at, size in sizes.items()}
    observer.popen.stdin.close()
    observer.finish()
    ours = dump_loads(our_dump())
    assert FUNCTIONS <= {f.name for f in ours} and not any(f.name.startswith("[") for f in ours)
    assert len(ours) == len({f.start for f in ours})
    assert running and running.items() <= {f.start: f.code for f in ours}.items()


def test_jitlink_attached_late_has_its_global_functions_named():
    target = Process(*jitlink())
    target.expect("running")
    named = {name for name in names("-p", target.pid) if not name.startswith("[jit function 0x")}
    assert named == FUNCTIONS - {"middle"}


def test_objects_that_differ_only_in_name_get_no_wrong_one():
    objects = []
    for name in "first", "second", "third":
        with open(f"{name}.c", "w") as source:
            source.write(f"int {name}_value = {len(objects)}, other(void);"
                         f"int {name}(void) {{ return {name}_value + other(); }}")
        objects.append(f"{name}.o")
    with open("main.c", "w") as source:
        source.write('int first(void), second(void), third(void), printf(const char *, ...);'
                     'int other(void) { return 0; }'
                     'int main(void) { printf("first %p second %p third %p", first, second, third);'
                     'return 0; }')
    run("clang-19", "-O1", "-fPIC", "-c", "main.c", *(o[:-1] + "c" for o in objects))
    words = jitsnoop("record", "--", "llvm-jitlink-19", "main.o", *objects).stdout.split()
    truth = {int(address, 16): name for name, address in zip(words[::2], words[1::2])}
    ours = [f for f in dump_loads(our_dump()) if f.start in truth]
    assert {f.start for f in ours} == set(truth) and len(truth) == 3
    assert all(f.name in (truth[f.start], f"[jit function {f.start:#x}]") for f in ours)


@pytest.mark.parametrize("command,late", [
    (lambda: lli(19, "-jit-kind=orc"), False), (lambda: lli(14, "-jit-kind=mcjit"), True),
    (jitlink, False)], ids=["orc", "mcjit-late", "jitlink"])
def test_dwarf_call_graph_through_frameless_functions(command, late):
    export_one_round(command(), "--call-graph", "dwarf", attach_late=late)
    loads = {f.name: f for f in dump_loads(our_dump())}
    assert not any(loads[name].code.startswith(b"\x55\x48\x89\xe5") for name in FUNCTIONS)
    assert 0 <= loads["beside"].start - loads["leaf"].start - loads["leaf"].size < 16
    script = run("perf", "script", "-i", "out.data", "--no-inline", "-F", "ip,sym").stdout
    stacks = collections.Counter(tuple(line.split()[1] for line in chain.strip().splitlines())
                                 for chain in script.split("\n\n") if chain.strip())
    counts = jit_counts("out.data")
    for path in ("leaf", "middle", "outer", "main"), ("beside", "outer", "main"):
        # The JIT's `main` is called by that of the program, which the stack must reach too.
        whole = sum(n for stack, n in stacks.items()
                    if stack[:len(path)] == path and "main" in stack[len(path):])
        assert whole == counts[path[0]] > 10, stacks
    assert named_share("out.data", at_least=30) == 1


@pytest.mark.parametrize("version,kind", [(19, "orc"), (14, "orc"), (19, "mcjit")])
def test_annotate_interleaves_the_source(version, kind):
    export_one_round(lli(version, f"-jit-kind={kind}"))
    for name, source in ("leaf", "sink += i * 0x1234567;"), ("beside", "sink ^= i + 0x7654321;"):
        text = run("perf", "annotate", "-i", "out.data", "--stdio", "-s", name).stdout
        # The function's one store is that statement's.
        store = re.search(r"(mov|add|xor) +%r\w+,(-?0x\w+)?\(%r\w+\)", text)
        shown = re.findall(r"^ +: (\d+) +(\S.*)$", text[:store.start()], re.MULTILINE)
        assert shown[-1] == (str(line_of(source)), source), text
    report = run("perf", "report", "-i", "out.data", "--stdio", "--sort", "srcline").stdout
    # A timer's samples fall on the statement, or slide on to its loop.
    for line in line_of("sink += i *"), line_of("sink ^= i +"):
        assert re.search(rf"chain\.c:({line}|{line - 1})\b", report), report


@pytest.mark.parametrize("option,kinds,sections", [
    ("--no-lines", {0, 4}, {".eh_frame"}), ("--no-unwind", {0, 2}, {".debug_line"}),
    ("--no-code", {0, 2, 4}, {".eh_frame", ".debug_line"})])
def test_detail_can_be_left_out(option, kinds, sections):
    export_one_round(lli(19), options=[option])
    dump = our_dump()
    assert {kind for kind, _, _ in dump_records(dump)} == kinds
    [leaf] = [f for f in dump_loads(dump) if f.name == "leaf"]
    constant = struct.pack("<I", 0x1234567)
    assert (constant in leaf.code) == (option != "--no-code")
    assert min(jit_counts("out.data")[name] for name in ("leaf", "beside")) > 10
    headers = run("readelf", "-SW", *glob.glob("out.data.jit/*.so")).stdout.split()
    assert {".eh_frame", ".debug_line"} & set(headers) == sections


def frames_only(libgcc_folder):
    run("gcc", "-O1", SOURCES / "llvm/frames.c", "-o", "frames", "-shared-libgcc")
    jit = Jit("env", f"LD_LIBRARY_PATH={libgcc_folder}", program="./frames")
    starts = [jit(f"add {place}") for place in range(30)]
    jit("unwind 5")
    starts.append(jit("add 30"))
    jit("free 1")
    del starts[1]
    assert sorted((int(f["start"], 16), f["size"]) for f in symbols("-p", jit.pid)) == [
        (start, 6) for start in starts]
    observer = Observer("profile", "-p", jit.pid)
    new = jit("add 40")
    for order in "run 0", "run 40", "free 40", "run 40":
        jit(order)
    assert "named 0 of" in observer.stop()
    counts = jit_counts()
    assert set(counts) == {f"[jit function {starts[0]:#x}]", f"[jit function {new:#x}]",
                           "[jit frames]"}
    assert stats("perf.data.jit")["lost"] == 0


def test_jit_that_only_registers_frames():
    frames_only("")


@pytest.mark.conda
def test_frames_in_the_tree_of_a_newer_libgcc():
    run("strip", "-o", "libgcc_s.so.1", conda("julia", "julia").parent.parent / "lib/libgcc_s.so.1")
    frames_only(".")


def julia(*environment):
    return Process("env", *environment, conda("julia", "julia"), "--startup-file=no",
                   SOURCES / "llvm/hot.jl")


@pytest.mark.conda
def test_julia_equals_its_own_dump():
    target = julia("ENABLE_JITPROFILING=1")
    target.expect("running")
    observer = Observer("record", "-p", target.pid)
    target.send("go")
    target.expect("done")
    observer.stop()
    ours = dump_loads(our_dump())
    assert sorted((f.name, f.start, f.size) for f in ours) == sorted(ranges(dump_loads(own_dump())))
    for stem in "julia_early_", "julia_traced_", "julia_late_":
        assert any(f.name.startswith(stem) for f in ours)
    assert_final_bytes(target.pid, ours)
    assert {f["runtime"] for f in symbols("-i", "jitsnoop.data")} == {"julia"}


@pytest.mark.conda
def test_julia_with_no_variable_has_names_and_lines():
    target = julia()
    target.expect("running")
    assert not any("julia_late" in name for name in names("-p", target.pid))
    observer = Observer("profile", "-p", target.pid, "-F", "1000")
    target.send("go")
    target.expect("done")
    observer.stop()
    assert named_share() >= 0.99
    images = ",".join(path.rsplit("/")[-1] for path in glob.glob("perf.data.jit/*.so"))
    report = run("perf", "report", "--stdio", "--dsos", images, "--sort", "sym,srcline").stdout
    for name in "early", "late":
        assert re.search(rf"julia_{name}_\d+ +\w+\.jl:[1-9]", report), report
    lines = lines_by_start(our_dump("perf.data.jit"))
    for name, first, last in ("early", 2, 8), ("late", 10, 16):
        [start] = [f.start for f in dump_loads(our_dump("perf.data.jit"))
                   if f.name.startswith(f"julia_{name}_")]
        own = {line for _, line, file in lines[start] if file.endswith("llvm/hot.jl")} - {0}
        assert own and own <= set(range(first, last + 1))
