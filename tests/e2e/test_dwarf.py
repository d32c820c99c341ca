"""Inlined frames and lines from DWARF: of native code, and of LLVM's JITs."""
import collections
import json
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import JITSNOOP, SOURCES, Observer, Process, conda, jitsnoop, run
from oracle import Call, call_of
from stacks import folded, perf_stacks

INLINED = SOURCES / "llvm/inlined.c"
FOLD = ("--folded", "stacks.folded", "--lines")


def profile(*argv, options=(), **popen_options):
    target = Process(*argv)
    target.expect("running")
    observer = Observer("profile", "-p", target.pid, "-F", "999", *FOLD, *options, **popen_options)
    target.send("go")
    target.expect("done")
    return observer.stop()


def calls_from(root, source):
    """Samples by their calls from that function on, as far as they are in that file."""
    found = collections.Counter()
    for stack, count in folded().items():
        calls = [call for call in map(call_of, stack) if call.file and source.name in call.file
                 and not call.name.startswith("py::")]
        calls = tuple((re.sub(r"^julia_(.*)_\d+$", r"\1", c.name), c.line) for c in calls)
        if calls and root in calls[0][0]:
            found[calls] += count
    return found


def line_of(source, text):
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def assert_known_chain(source, *texts):
    """The texts mark the lines in main, drive, work, blend (two) and scramble."""
    main, drive, work, first, second, scramble = (line_of(source, text) for text in texts)
    outer = (("main", main), ("drive", drive), ("work", work))
    expected = {(*outer, ("blend", line), ("scramble", scramble)) for line in (first, second)}
    chains = calls_from("main", source)
    innermost = {chain: n for chain, n in chains.items() if chain[-1][0] == "scramble"}
    assert sum(innermost.values()) >= 30, chains
    # A compiler gives the line 0 to an instruction that it has made of several.
    assert {chain for chain in innermost if chain[-1][1]} == expected


def assert_chain_of_c():
    assert_known_chain(INLINED, "drive(2", "work(rounds)", "blend(i)", "scramble(value +",
                       "scramble(value ^", "sink = sink")


def symbolized(binary, addresses):
    """llvm-symbolizer's calls at each address, outermost first."""
    text = run("llvm-symbolizer-19", "--output-style=JSON", "--functions=short", "-e", binary,
               input="".join(f"{address:#x}\n" for address in addresses)).stdout
    return {int(answer["Address"], 16): [Call(call["FunctionName"], call["FileName"], call["Line"])
                                         for call in reversed(answer["Symbol"])]
            for answer in map(json.loads, text.splitlines())}


def assert_equals_llvm_symbolizer(binary):
    """The program is not position-independent, so sampled addresses are link-time ones."""
    text = run("perf", "script", "-G", "-F", "ip,sym").stdout
    sampled = [int(ip, 16) for ip in re.findall(r"^ *([0-9a-f]+) work$", text, re.M)]
    answers = symbolized(binary, set(sampled))
    theirs = collections.Counter(tuple((c.name, c.line) for c in answers[ip]) for ip in sampled)
    ours = collections.Counter()
    for stack, count in folded().items():
        calls = [call_of(frame) for frame in stack]
        names = [call.name for call in calls]
        if "work" in names and names[-1] in ("work", "blend", "scramble"):
            calls = calls[names.index("work"):]
            assert {call.file for call in calls if call.line} <= {str(INLINED)}
            ours[tuple((call.name, call.line) for call in calls)] += count
    assert len(sampled) >= 50 and ours == theirs


def build(compiler, *flags):
    run(compiler, "-O2", "-g", "-no-pie", "-Wl,--build-id", *flags, INLINED, "-o", "program")


@pytest.mark.parametrize("command", [
    ("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-4", "-gz=zlib"), ("gcc", "-flto"),
    ("clang-19", "-gdwarf-5", "-ffunction-sections"), ("clang-14", "-gdwarf-4")], ids=" ".join)
def test_native_code_equals_llvm_symbolizer(command):
    build(*command)
    profile("./program")
    assert_chain_of_c()
    assert_equals_llvm_symbolizer("program")


def test_a_separate_debug_file_compressed_with_zstd():
    build("gcc")
    shutil.copy("program", "whole")
    [build_id] = re.findall(r"Build ID: (\w+)", run("readelf", "-n", "program").stdout)
    folder = Path("debug/.build-id", build_id[:2])
    folder.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", "program",
        folder / f"{build_id[2:]}.debug")
    run("strip", "-g", "program")
    profile("./program", prefix=["unshare", "-m", "sh", "-c",
                                 'mount --bind debug /usr/lib/debug && exec "$@"', "-"])
    assert_chain_of_c()
    assert_equals_llvm_symbolizer("whole")


def test_perf_script_has_them_and_machine_frames_do_not():
    build("gcc")
    profile("./program")
    chains = {tuple(frame.symbol for frame in stack[:5]) for stack in perf_stacks()}
    assert ("scramble", "blend", "work", "drive", "main") in chains
    profile("./program", options=("--frames", "machine"))
    names = {call_of(frame).name for stack in folded() for frame in stack}
    assert {"main", "work"} <= names and not names & {"drive", "blend", "scramble"}


def test_cxx_names_have_their_namespaces():
    Path("space.cc").write_text(
        INLINED.read_text().replace("long read", 'extern "C" long read')
        .replace("long write", 'extern "C" long write').replace("static inline", "inline")
        .replace("INLINED void scramble", "namespace space { INLINED void scramble")
        .replace("INLINED void blend", "} using namespace space; INLINED void blend"))
    run("g++", "-O2", "-g", "space.cc", "-o", "program")
    profile("./program")
    assert any([call_of(frame).name for frame in stack[-3:]] == ["work", "blend", "space::scramble"]
               for stack in folded())


def test_no_file_that_the_dwarf_names_is_opened():
    """To open a FIFO would block for ever. The lines of split DWARF are in the program itself."""
    build("gcc", "-gsplit-dwarf")
    [split] = Path().glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    Path("link").write_bytes(bytes(split.resolve()) + b"\0" + bytes(range(20)))
    run("objcopy", "--add-section", ".gnu_debugaltlink=link", "program")
    profile("./program")
    assert ("main", line_of(INLINED, "work(rounds)")) in {c[0] for c in calls_from("main", INLINED)}


def section_header(image, name):
    """Its offset in the file."""
    [index] = re.findall(rf"\[ *(\d+)\] {re.escape(name)} ", run("readelf", "-SW", image).stdout)
    return struct.unpack_from("<Q", Path(image).read_bytes(), 40)[0] + 64 * int(index)


def test_gigabytes_of_dwarf_are_not_read():
    """The program's own unit is followed by 3 GB of others, in a file with holes."""
    build("gcc")
    header, image = section_header("program", ".debug_info"), Path("program").read_bytes()
    offset, size = struct.unpack_from("<QQ", image, header + 24)
    with open("program", "r+b") as file:
        file.seek(len(image))
        file.write(image[offset:offset + size])
        for _ in range(300):
            file.write(struct.pack("<IHBBI", 10_000_000, 5, 1, 8, 0))
            file.seek(10_000_000 - 8, os.SEEK_CUR)
        end = file.truncate()
        file.seek(header + 24)
        file.write(struct.pack("<QQ", len(image), end - len(image)))
    profile("./program", options=("--sampler", "perf", "--keep-dumps"))
    os.unlink("stacks.folded")
    run("time", "-f", "%M", "-o", "kilobytes", JITSNOOP, "export", "--dir", "perf.data.jit",
        "-o", "out.data", *FOLD)
    assert_chain_of_c()
    assert int(Path("kilobytes").read_text()) < 500_000


def test_dwarf_that_would_inflate_to_gigabytes_is_refused():
    build("gcc", "-gz=zlib")
    image = bytearray(Path("program").read_bytes())
    [offset] = struct.unpack_from("<Q", image, section_header("program", ".debug_info") + 24)
    struct.pack_into("<Q", image, offset + 8, 3 << 30)
    Path("program").write_bytes(image)
    assert "program gets no lines or inlined frames" in profile("./program")
    assert any(stack[-1] == "work" for stack in folded())


@pytest.mark.parametrize("version,kind", [(19, "orc"), (14, "orc"), (19, "mcjit")])
def test_lli(version, kind):
    run(f"clang-{version}", "-O2", "-g", "-emit-llvm", "-c", INLINED, "-o", "inlined.bc")
    profile(f"lli-{version}", f"--jit-kind={kind}", "inlined.bc")
    assert_chain_of_c()


def test_new_code_of_jitlink_with_perfs_samples():
    run("clang-19", "-O2", "-g", "-fPIC", "-c", INLINED, "-o", "inlined.o")
    jitsnoop("profile", "--sampler", "perf", "-F", "999", *FOLD, "--", "llvm-jitlink-19",
             "inlined.o", input="go\n")
    assert_chain_of_c()


@pytest.mark.conda
def test_julia():
    source = SOURCES / "llvm/inlined.jl"
    profile(conda("julia", "julia"), "--startup-file=no", source)
    assert_known_chain(source, '"done "', "@inline drive", "= blend(", "= scramble(total",
                       "scramble(total + value", "@inline scramble")
    assert any([call_of(frame).name for frame in stack[-2:]] == ["scramble", "div"]
               for stack in folded())


@pytest.mark.conda
def test_numba():
    source = SOURCES / "llvm/inlined.py"
    profile(conda("numba", "python"), source)
    chains = {tuple((re.sub(r"\[abi:.*", "", name), line) for name, line in chain)
              for chain in calls_from("work", source)}
    assert tuple((f"__main__::{name}", line_of(source, text)) for name, text in (
        ("work", "= blend("), ("blend", "return scramble"), ("scramble", "0x9e37"))) in chains
