"""HotSpot with no flags. The oracle is the JVM's own map, from `jcmd PID Compiler.perfmap`."""
import bisect
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, dump_records, final_names, jit_counts, jitsnoop,
                     named_share, run, stats, symbols, wait_until)
from images import saved_image, walk_image
from jvm import VERSIONS, Java, Jdk, compile_java

# These hold many routines, which jitsnoop names one by one.
SPLIT = re.compile(r"Interpreter$|StubRoutines |MethodHandles adapters|VM_Version stub|"
                   r"flush_icache|getCPUID")
OUTER = "int Cases.outer(int)"


class Jvm(Java):
    def __init__(self, jdk, classes, main, library=None):
        prefix = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"',
                  library, jdk.library] if library else []
        super().__init__(*prefix, jdk.home / "bin/java", "-cp", classes, main)
        self.jdk = jdk

    def repeat_until(self, order, condition):
        """The JVM compiles in the background, and only what keeps being called."""
        return wait_until(lambda: self(order) or condition(), f"{order} to take effect")

    def own_map(self):
        run(self.jdk.home / "bin/jcmd", "-J-Xint", self.pid, "Compiler.perfmap")
        path = Path(f"/tmp/perf-{self.pid}.map")
        found = read_map(path)
        path.unlink()
        return found

    def recorded(self, folder="jitsnoop.data"):
        return read_map(Path(folder, f"perf-{self.pid}.map"))

    def walked(self):
        return {(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-p", self.pid)}

    def at_rest(self, look):
        """Its own map, and what look() gave while that did not change."""
        def attempt():
            before, seen = maps[-1], look()
            maps.append(self.own_map())
            return maps[-1] == before and (before, seen)

        maps = [self.own_map()]
        return wait_until(attempt, "the compilers to rest")


@pytest.fixture(params=VERSIONS)
def jdk(request):
    return Jdk(request.param)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Cases", "Compile")


def read_map(path):
    lines = (line.split(" ", 2) for line in path.read_text().splitlines())
    return {(int(start, 16), int(size, 16), name.rstrip()) for start, size, name in lines}


def is_tiled(start, size, found):
    sizes = {at: length for at, length, _ in found}
    end = start + size
    while start < end and start in sizes:
        start += sizes[start]
    return start == end


def assert_matches(oracle, found):
    missed = [(start, size, name) for start, size, name in oracle - found
              if not (SPLIT.match(name) and is_tiled(start, size, found))]
    print(f"{len(oracle) - len(missed)} of {len(oracle)} entries match")
    assert len(missed) <= len(oracle) / 1000, missed
    # What the map lacks is a part of a blob that it lists whole, or code that is in no entry.
    entries = sorted(oracle)
    invented = []
    for start, size, name in found - oracle:
        holder = entries[bisect.bisect(entries, (start + size,)) - 1]
        if holder[0] + holder[1] <= start or holder[0] >= start + size:
            invented.append(name)
        else:
            assert SPLIT.match(holder[2]), f"{name} lies in {holder[2]}"
    assert len(invented) <= len(oracle) / 1000, invented


def victims(found):
    return {entry for entry in found if re.search(r"Victim\d+\.applyAsInt", entry[2])}


def warnings(messages):
    return [line for line in messages.splitlines() if "hotspot: " in line]


def test_javac_attached_in_mid_run(jdk, classes):
    jvm = Jvm(jdk, classes, "Compile")
    jvm("1")
    observer = Observer("profile", "-p", jvm.pid, "-F", "2000")
    jvm("1")
    oracle, walked = jvm.at_rest(jvm.walked)
    assert not warnings(observer.stop())
    assert len(oracle) > 2500
    assert_matches(oracle, walked)
    assert_matches(oracle, jvm.recorded("perf.data.jit"))
    assert stats("perf.data.jit")["lost"] == 0
    share = named_share(at_least=200)
    print(f"{share:.2%} of JIT samples are named")
    assert share >= 0.99
    assert any("com.sun.tools.javac" in name for name in jit_counts())

    tiers = {f["name"]: f["tier"] for f in symbols("-p", jvm.pid)}
    assert set(tiers.values()) - {"barrier"} == {"interpreter", "c1", "c2", "native", "stub"}
    assert tiers["Interpreter: iload_3"] == "interpreter"
    assert tiers["I2C/C2I adapters"] == tiers["vtable chunks"] == "stub"
    assert any(re.match("StubRoutines::.*jlong_disjoint_arraycopy", name) for name in tiers)
    assert tiers["java.lang.Class java.lang.Object.getClass()"] == "native"
    assert (f"HotSpot {jdk.version}: methods, interpreter, stubs, lines, unwind data; new code as "
            "it is compiled") in jitsnoop("check", "-p", jvm.pid).stdout


def test_class_unloading_and_a_saved_image(jdk, classes):
    jvm = Jvm(jdk, classes, "Cases")
    observer = Observer("record", "-p", jvm.pid)

    def compiled(generation):
        found = {v for v in victims(jvm.walked()) if f"Victim1{generation}" in v[2]}
        return len(found) >= 100 and found

    generations = []
    for generation in range(3):
        jvm("unload")
        jvm("load")
        generations.append(jvm.repeat_until("call", lambda: compiled(generation)))

    def walk_both():
        with saved_image(jvm.pid) as image:
            return jvm.walked(), walk_image(image)

    oracle, (walked, saved) = jvm.at_rest(walk_both)
    observer.stop()
    recorded = jvm.recorded()
    assert not generations[0] & oracle, "the first classes must have been unloaded"
    # 17 frees an unloaded method's block only when its sweeper next runs.
    unswept = victims(recorded) - oracle if jdk.version == 17 else set()
    for found in walked, saved, recorded - unswept:
        assert_matches(oracle, found)
    assert victims(walked) == victims(saved) == victims(oracle)
    if jdk.version > 17:
        assert victims(recorded) == victims(oracle)
        assert stats()["processes"][0]["unloads"] >= 200


def rename(path, names):
    data = path.read_bytes()
    for n, name in enumerate(names):
        # Class files hold UTF-16 code units, each encoded as in UTF-8.
        units = name.encode("utf-16-le")
        text = b"".join(chr(unit).encode(errors="surrogatepass")
                        for (unit,) in struct.iter_unpack("<H", units))
        data = data.replace(b"\0\x08renamed%d" % n, struct.pack(">H", len(text)) + text)
    path.write_bytes(data)


def test_odd_names_come_out_whole_and_safe(jdk, classes):
    foreign, long = "größe_日本語_\U0001d49c", "long" * 10000
    shutil.copytree(classes, "classes")
    rename(Path("classes/Cases.class"), [foreign, long, "a\nb\x1bc"])
    jvm = Jvm(jdk, "classes", "Cases")
    observer = Observer("record", "-p", jvm.pid, "--interval", "0.2")
    wanted = [re.escape(f"int Cases.{name}(int)") for name in (foreign, long, r"a\x0ab\x1bc")] + [
        re.escape("long[][] Cases.signature(boolean, byte, char, short, float, double, "
                  "java.lang.String[])"),
        r"int Cases\$\$Lambda(\$\d+)?/0x[0-9a-f]+\.applyAsInt\(int\)",
        r"int Cases\.lambda\$odd\$\d\(int\)", r"int Cases\$1\.applyAsInt\(int\)"]
    patterns = [re.compile(pattern) for pattern in wanted]

    def has_all(found):
        return all(any(map(pattern.fullmatch, found)) for pattern in patterns)

    jvm.repeat_until("odd", lambda: has_all(final_names(jvm.pid)))
    observer.stop()
    assert has_all({name for _, _, name in jvm.walked()})
    assert "\x1b" not in jitsnoop("symbols", "-p", jvm.pid).stdout


def line_tables(dump, wanted):
    """The (file, line) pairs of each compilation of a method."""
    tables, pairs = [], set()
    for kind, _, body in dump_records(dump):
        if kind == 2:
            rest = body[16:]
            for _ in range(struct.unpack_from("<Q", body, 8)[0]):
                file, _, after = rest[16:].partition(b"\0")
                pairs.add((file.decode(), struct.unpack_from("<I", rest, 8)[0]))
                rest = after
        elif kind == 0:
            if body[40:].startswith(wanted.encode() + b"\0"):
                tables.append(pairs)
            pairs = set()
    return tables


def test_a_command_is_named_from_its_start_with_lines(jdk, classes):
    observer = Observer("profile", "-F", "2000", "--", jdk.home / "bin/java", "-cp", classes,
                        "Cases")
    observer.send("spin")
    observer.expect("done")
    [dump] = wait_until(lambda: list(Path("perf.data.jit").glob("jit-*.dump")))
    wait_until(lambda: line_tables(dump, OUTER))
    observer.popen.stdin.close()
    assert not warnings(observer.finish())
    assert named_share() >= 0.99

    source = (SOURCES / "java/Cases.java").read_text().splitlines()
    outer, leaf = ({("Cases.java", n) for n, text in enumerate(source, 1) if text.endswith(mark)}
                   for mark in ("line of outer", "line of leaf"))
    tables = line_tables(dump, OUTER)
    assert all(table and table <= outer | leaf for table in tables), tables
    assert any(table & outer and table & leaf for table in tables), "leaf is inlined"


@pytest.mark.parametrize("version,removed,how", [
    (17, [], "when its USDT probe fires"),
    (17, ["-R", ".note.stapsdt"], "on a timer"),
    pytest.param(21, [], "on a timer", marks=pytest.mark.conda),
    pytest.param(25, [], "on a timer", marks=pytest.mark.conda),
])
def test_a_stripped_jvm_is_walked_and_says_so(version, removed, how, classes):
    jdk = Jdk(version)
    run("strip", *removed, "-o", "libjvm.so", jdk.library)
    jvm = Jvm(jdk, classes, "Cases", library="libjvm.so")
    observer = Observer("record", "-p", jvm.pid, "--interval", "0.2")
    assert OUTER not in final_names(jvm.pid)
    jvm.repeat_until("lines", lambda: OUTER in final_names(jvm.pid))
    oracle, _ = jvm.at_rest(lambda: None)
    whole = {entry for entry in oracle if not SPLIT.match(entry[2])}
    wait_until(lambda: whole <= jvm.recorded(), "a walk")
    [warning] = warnings(observer.stop())
    assert "no symbol table" in warning and how in warning
    assert how in jitsnoop("check", "-p", jvm.pid).stdout
    assert_matches(oracle, jvm.recorded())


def test_an_unknown_layout_gives_one_warning_and_labels(jdk, classes):
    library = jdk.library.read_bytes()
    assert b"_signature_index\0" in library
    Path("libjvm.so").write_bytes(library.replace(b"_signature_index\0", b"_signature_other\0"))
    jvm = Jvm(jdk, classes, "Cases", library="libjvm.so")
    observer = Observer("profile", "-p", jvm.pid, "-F", "2000")
    jvm("spin")
    [warning] = warnings(observer.stop())
    assert "unknown layout" in warning and "ConstMethod::_signature_index" in warning
    counts = jit_counts()
    assert sum(counts.values()) > 50 and all(name.startswith("[jit ") for name in counts), counts
    assert "region labels only" in jitsnoop("check", "-p", jvm.pid).stdout
