"""Call chains, folded stacks, flame graphs and archives, on the test JIT and on lli."""
import collections
import os
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import (JITSNOOP, SOURCES, TESTJIT, Jit, Observer, PerfRecord, dump_loads, jitsnoop,
                     run, wait_until)
from stacks import folded, is_jit, perf_stacks, reaches_root, share_with

CHAIN = SOURCES / "stacks" / "chain.c"
SVG = "{http://www.w3.org/2000/svg}"
FOLD = ("--folded", "stacks.folded")


def record(*perf_options, jit=None, **options):
    jit = jit or Jit()
    jit("add 0 hot")
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-F", "500", *perf_options, **options)
    jit("run 0 200")
    perf.stop()
    observer.stop()
    return jit


def stacks_in(name, path="perf.data"):
    found = [stack for stack in perf_stacks(path) if stack and stack[0].symbol == name]
    assert len(found) >= 20
    return found


def callers_of(name):
    return {stack[1:-1] for stack in folded() if stack[-1] == name}


@pytest.mark.parametrize("arguments", [[], ["from a signal"]])
def test_exact_chain_under_lli(arguments):
    run("clang-19", "-O2", "-fomit-frame-pointer", "-S", "-emit-llvm", CHAIN, "-o", "chain.ll")
    jitsnoop("profile", "-g", "-F", "2000", "--", "lli-19", "--jit-kind=mcjit", "chain.ll",
             *arguments)
    for stack in stacks_in("inner"):
        assert [f.symbol for f in stack if is_jit(f)] == ["inner", "middle", "outer", "main"]
        assert any("raise" in frame.symbol for frame in stack) == bool(arguments)
        assert reaches_root(stack)


def test_perf_unwinds_kept_dumps_by_itself():
    run("clang-19", "-O2", "-fomit-frame-pointer", "-S", "-emit-llvm", CHAIN, "-o", "chain.ll")
    jitsnoop("profile", "-g", "-F", "1000", "--keep-dumps", "--", "lli-19", "--jit-kind=mcjit",
             "chain.ll")
    for stack in stacks_in("inner"):
        assert [frame.symbol for frame in stack[:4]] == ["inner", "middle", "outer", "main"]


@pytest.mark.parametrize("options", [
    "", "-z", "--buildid-mmap -k mono", "-R -d -W --sample-cpu", "-e cpu-clock -e task-clock"])
def test_dumps_become_call_chains(options):
    record("--call-graph", "dwarf", *options.split())
    summary = jitsnoop("export", "-o", "out.data", *FOLD).stderr
    assert "(100.0% of those in JIT code)" in summary
    assert ("only the first event" in summary) == ("task-clock" in options)
    for stack in stacks_in("hot", "out.data"):
        assert [f.symbol for f in stack[:5]] == ["hot", "run", "obey", "serve", "testjit_main"]
        assert reaches_root(stack)
    assert {chain[:1] + chain[-5:] for chain in callers_of("hot")} == {
        ("_start", "main", "testjit_main", "serve", "obey", "run")}
    assert "STACK_USER" not in run("perf", "evlist", "-v", "-i", "out.data").stdout
    assert "testjit_main" in run("perf", "report", "-i", "out.data", "--stdio").stdout

    def other_fields(path):
        return run("perf", "script", "-i", path, "-F", "tid,time,period,uregs").stdout.split()

    assert other_fields("out.data") == other_fields("perf.data")


def test_pipe_format_and_keep_dumps():
    with open("piped.data", "wb") as piped:
        record("--call-graph", "dwarf", output="-", stdout=piped)
    jitsnoop("export", "-i", "piped.data", "-o", "out.data")
    assert all(map(reaches_root, stacks_in("hot", "out.data")))
    jitsnoop("export", "-i", "piped.data", "-o", "kept.data", "--keep-dumps")
    assert os.path.getsize("kept.data") > 10 * os.path.getsize("out.data")


def test_forked_child_and_second_thread():
    jit = Jit()
    jit("add 0 hot")
    profile = Observer("profile", "-p", jit.pid, "-F", "500", *FOLD)
    dump = Path(f"perf.data.jit/jit-{jit('fork')}.dump")
    for order in "comm child", "run 0 100", "thread", "comm second":
        jit(order)
    # The main thread's end voids the names, until a walk has found them again.
    wait_until(lambda: dump.exists() and len(dump_loads(dump)) == 2)
    jit("run 0 100")
    assert "(100.0% of those in JIT code)" in profile.stop()
    threads = {stack[0]: stack for stack in folded() if stack[-1] == "hot"}
    assert threads["child"][1] == "_start"
    assert "serve" in threads["second"] and "main" not in threads["second"]


@pytest.mark.parametrize("mode, cause", [("dwarf,64", "deeper than its dump"),
                                         ("fp", "without frame pointers")])
def test_summary_gives_the_cause_of_broken_stacks(mode, cause):
    summary = jitsnoop("profile", "--call-graph", mode, *FOLD, "--", TESTJIT, "add 0 hot",
                       "run 0 300").stderr
    assert "(0.0% of those in JIT code)" in summary
    assert re.search(f"main cause of broken stacks .*{cause}", summary)
    assert {stack[1] for stack in folded() if stack[-1] == "hot"} == {"[incomplete]"}


def test_frame_pointer_chains_are_folded():
    run("gcc", "-O0", CHAIN, "-o", "chain")
    jitsnoop("profile", "--call-graph", "fp", "-F", "1000", *FOLD, "--", "./chain")
    (chain,) = callers_of("inner")
    assert chain[-3:] == ("main", "outer", "middle") and "[incomplete]" not in chain


def test_defaults_and_the_line_that_check_prints():
    jit = Jit()
    jit("add 0 hot")
    line = shlex.split(jitsnoop("check", "-p", jit.pid).stdout.splitlines()[-1])
    assert line[:2] == ["perf", "record"] and line[-2:] == ["-p", str(jit.pid)]
    profile = Observer("profile", "-p", jit.pid, "--folded", "-", "--keep-dumps", "-o", "own.data")
    perf = PerfRecord(*line[2:])
    jit("run 0 200")
    perf.stop()
    profile.stop()
    assert all(re.fullmatch(r"testjit;.* \d+", stack) for stack in iter(profile.read_line, None))
    theirs, ours = (run("perf", "evlist", "-v", "-i", path).stdout
                    for path in ("perf.data", "own.data"))
    assert theirs == ours and "sample_freq }: 99," in ours and "STACK_USER" in ours


@pytest.mark.parametrize("build_id", ["uuid", "none"])
@pytest.mark.parametrize("options", ["-B", "--buildid-mmap"])
def test_a_changed_binary_gives_no_names(build_id, options):
    """The new build has the old one's layout, with another name for one function."""
    def build(*flags):
        run("gcc", "-O2", "-D_GNU_SOURCE", f"-Wl,--build-id={build_id}", *flags,
            SOURCES / "testjit.c", "-pthread", "-o", "built")
        shutil.copy("built", "program")

    build()
    record("--call-graph", "dwarf", options, jit=Jit(program="./program")).kill()
    jitsnoop("export", "-o", "out.data", *FOLD)
    assert {chain[-1] for chain in callers_of("hot")} == {"serve"}
    build("-Dserve=wrong")
    summary = jitsnoop("export", "-o", "out.data", *FOLD).stderr
    assert "a native binary is gone or has changed" in summary
    assert "wrong" not in Path("stacks.folded").read_text()


def test_flame_graph():
    hostile = "</text><script>alert(1)</script>&\u00e9"
    orders = [f"add 0 {hostile}", "add 1 semi;colon", "add 2 esc%1b%ef%bf%bf", "run 0 300",
              "run 1 100", "run 2 100"]
    jitsnoop("profile", "-F", "1000", *FOLD, "--flamegraph", "graph.svg", "--", TESTJIT, *orders)
    run("rsvg-convert", "graph.svg", "-o", "graph.png")
    expected = collections.Counter()
    for stack, count in folded().items():
        for depth in range(len(stack) + 1):
            expected[stack[:depth]] += count
    assert {hostile, "semi:colon", r"esc\x1b\xef\xbf\xbf"} <= {
        stack[-1] for stack in expected if stack}

    svg = ElementTree.parse("graph.svg").getroot()
    assert {e.tag for e in svg.iter()} == {SVG + t for t in "svg style g title rect text".split()}
    boxes = [(group.find(SVG + "title").text, group.find(SVG + "rect").attrib)
             for group in svg.iter(SVG + "g")]
    legend = {label.text: box.get("fill") for box, label in
              zip(svg.findall(SVG + "rect")[1:], svg.findall(SVG + "text")[1:])}
    assert {"JIT", "native"} <= set(legend) and len(set(legend.values())) == len(legend)
    bottom, whole = int(boxes[0][1]["y"]), float(boxes[0][1]["width"])
    drawn, path = {}, []
    for title, box in boxes:
        name, count, tier = re.fullmatch(r"(.*) \((\d+) samples?, [\d.]+%(?:, (\w+))?\)",
                                         title).groups()
        left, width = float(box["x"]), float(box["width"])
        del path[(bottom - int(box["y"])) // 16:]
        assert not path or path[-1][1] <= left and left + width <= path[-1][2] + 0.03
        path.append((name, left, left + width))
        drawn[tuple(name for name, _, _ in path[1:])] = int(count)
        assert width == pytest.approx(whole * int(count) / expected[()], abs=0.01)
        assert not tier or box["fill"] == legend[tier]
    assert drawn == expected


def report(path, *prefix):
    """Its shares and names, sorted: perf puts equal shares in any order."""
    output = run(*prefix, "perf", "report", "-i", path, "--stdio", "--no-inline", "--sort",
                 "dso,sym", "-q").stdout
    return " ".join(sorted(re.findall(r"[^\s|-]+", output)))


@pytest.mark.parametrize("build_id, container", [("sha1", False), ("none", False), ("sha1", True)])
def test_archive_needs_nothing_of_this_machine(build_id, container):
    os.makedirs("gone/bin")
    run("gcc", "-O2", "-D_GNU_SOURCE", f"-Wl,--build-id={build_id}", SOURCES / "testjit.c",
        "-pthread", "-o", "gone/built")
    start = "cp gone/built gone/bin/program && exec gone/bin/program -"
    jit = (Jit("unshare", "-m", "sh", "-c", f"mount -t tmpfs none gone/bin && {start}")
           if container else Jit("sh", "-c", start))
    jit("add 0 hot")
    profile = Observer("profile", "-p", jit.pid, "-g", "-F", "1000", "-o", "gone/perf.data",
                       "--archive", "all.tar.gz")
    jit("run 0 200")
    jit("churn 1 5000")
    assert "lacks" not in profile.stop()
    jit.kill()
    before = report("gone/perf.data")
    assert all(name in before for name in ("hot", "testjit_main", "_start", "do_syscall_64"))

    shutil.rmtree("gone")
    shutil.rmtree(".debug")
    os.makedirs("other/.debug")
    run("tar", "xf", "all.tar.gz", "-C", "other/.debug")
    hide = "mount --bind /dev/null /proc/kallsyms && mount --bind /dev/null /sys/kernel/notes"
    assert before == report("other/.debug/perf.data", "unshare", "-m", "sh", "-c",
                            f'{hide} && HOME=$HOME/other exec "$@"', "-")
    assert sorted(os.listdir()) == ["all.tar.gz", "other"]


def test_memory_does_not_grow_with_the_samples():
    def peak_kib(repeats):
        with open("many.data", "wb") as many:
            many.write(data[:16] + data[16:] * repeats)
        return int(run("/usr/bin/time", "-f", "%M", JITSNOOP, "export", "-i", "many.data", "-o",
                       "out.data", *FOLD).stderr.split()[-1])

    with open("piped.data", "wb") as piped:
        record("--call-graph", "dwarf", output="-", stdout=piped)
    data = Path("piped.data").read_bytes()
    assert peak_kib(100) < peak_kib(1) + 100 * len(data) / 1024 / 10


def profile_crafted(name="spin", rules=""):
    """Gives the folded stacks, from an export that has little memory."""
    run("gcc", "-O2", f'-DNAME="{name}"', f'-DRULES="{rules}"', SOURCES / "stacks/crafted.c", "-o",
        "crafted")
    jitsnoop("record", "--", "perf", "record", "-o", "perf.data", "--buildid-mmap", "-F", "500",
             "--call-graph", "dwarf", "./crafted")
    # The sanitizers map terabytes for their own use.
    cap = [] if os.environ.get("SANITIZED") else ["prlimit", "--cpu=60", "--data=200000000"]
    peak_kib = run("/usr/bin/time", "-f", "%M", *cap, JITSNOOP, "export", "-o", "out.data",
                   *FOLD).stderr.split()[-1]
    assert not cap or int(peak_kib) < 50000
    assert sum(n for stack, n in folded().items() if stack[-1] == name) >= 20
    return {stack for stack in folded() if stack[-1] == name}


@pytest.mark.parametrize("rules", [
    ".cfi_undefined 8000000",
    ".cfi_undefined 127; .rept 500000; .cfi_escape 0x0a; .endr"], ids=["registers", "states"])
def test_crafted_unwind_rules_cost_little_memory(rules):
    """The function is then left as one with no rule, and the binary's other rules still hold."""
    (stack,) = profile_crafted(rules=rules)
    assert (stack[1], stack[-2]) == ("_start", "main")


def test_symbol_that_demangles_to_gigabytes_stays_as_it_is():
    """Each template argument is a pair of the one before it."""
    pairs = "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTU")
    assert profile_crafted(name=f"_Z1fI1PIiiE{pairs}Evv")


def test_native_names_are_demangled_as_by_perf():
    run("gcc", "-O2", '-DNAME="_ZN5space4spinIiEEvl"', '-DRULES=""', SOURCES / "stacks/crafted.c",
        "-o", "crafted")
    jitsnoop("profile", "-F", "500", *FOLD, "--", "./crafted")
    assert stacks_in("space::spin<int>") and callers_of("space::spin<int>")


@pytest.mark.parametrize("options, status, message", [
    ("--names short", 2, "full or stable"),
    ("--folded - --flamegraph -", 2, "two outputs"),
    ("--folded out.data", 2, "two outputs"),
    ("--marker --archive a.tar", 2, "one of the two"),
    ("--folded ./perf.data", 1, "is the input"),
    ("--flamegraph link", 1, "symlink"),
    ("--archive missing/a.tar", 1, "No such file")])
def test_bad_outputs_harm_no_file(options, status, message):
    Path("perf.data").write_text("kept")
    os.symlink("elsewhere", "link")
    assert message in jitsnoop("export", "-o", "out.data", *options.split(), status=status).stderr
    assert sorted(os.listdir()) == ["link", "perf.data"] and Path("perf.data").read_text() == "kept"


def test_a_deleted_binary_is_found_by_the_build_id_in_perfs_header():
    shutil.copy(TESTJIT, "gone")
    jitsnoop("record", "--", "perf", "record", "-k", "mono", "-F", 499, "--call-graph", "dwarf",
             "--buildid-all", "-o", "raw.data", "--", "./gone", "add 0 hot", "run 0 300")
    os.remove("gone")
    jitsnoop("export", "-i", "raw.data", "-o", "perf.data", "--folded", "stacks.folded")
    assert share_with(folded(), "main", "hot") > 0.8
