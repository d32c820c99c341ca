"""Node.js, held against V8's own perf map and sampled by real perf."""
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import (JITSNOOP, Observer, Process, conda, dump_loads, final_names, jit_counts,
                     jitsnoop, json_lines, named_share, run, stats, symbols, wait_until)
from images import saved_image, walk_image
from nodejs import (NEWER, OFFICIAL, SCRIPTS, VERSIONS, WRITE_OWN_MAP, live_entries, node,
                    own_map, typecheck)
from watching import wait_for_cpu, wait_until_idle

KINDS = ["--allow-natives-syntax", SCRIPTS / "kinds.js"]
MOVING = [SCRIPTS / "moving.js"]
TAGS = ("early", "earlyWorker", "late", "lateWorker")


def each_version(test):
    return pytest.mark.conda(pytest.mark.parametrize("version", VERSIONS)(test))


def each_build(test):
    builds = {f"node{version}": version for version in (18, *VERSIONS, *NEWER)} | OFFICIAL
    return pytest.mark.conda(pytest.mark.parametrize("build, version", builds.items())(test))


@pytest.fixture(autouse=True)
def remove_own_maps():
    yield
    for process in Process.started:
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def start(*argv):
    target = Process(*argv)
    target.expect("running")
    return target


def run_on(target):
    target.send("go")
    target.expect("done")


def profile_rest(target):
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    run_on(target)
    return observer.stop()


def listed(*argv):
    return {(int(f["start"], 16), f["size"], f["name"]) for f in symbols(*argv)}


def recorded(pid):
    return {(f.start, f.size, f.name) for f in dump_loads(f"jitsnoop.data/jit-{pid}.dump")}


def last_state(folder, pid):
    text = Path(folder, f"perf-{pid}.map").read_text()
    lines = (line.split(" ", 2) for line in text.splitlines())
    return {(int(start, 16), int(size, 16), name) for start, size, name in lines}


def with_library(version, change):
    """The command for a Node whose libnode is a copy, which `change` is given to alter."""
    folder = node(version).parent.parent / "lib"
    [library] = folder.glob("libnode.so.*")
    copy = Path(shutil.copy(library, ".")).resolve()
    change(copy)
    return ["env", f"LD_PRELOAD={copy}", f"LD_LIBRARY_PATH={folder}", node(version)]


def set_int(library, symbol, value):
    [address] = re.findall(rf"(\w+) D {symbol}", run("nm", "-D", library).stdout)
    _, data, offset = re.search(r"( \.data) +PROGBITS +(\w+) (\w+)",
                                run("readelf", "-SW", library).stdout).groups()
    with open(library, "r+b") as file:
        file.seek(int(address, 16) - int(data, 16) + int(offset, 16))
        file.write(struct.pack("<i", value))


def stripped(version):
    return with_library(version, lambda library: run("strip", library))


def assert_match(theirs, ours, at_least):
    missing = set(theirs) - ours
    print(f"{len(theirs) - len(missing)} of {len(theirs)} match")
    assert len(theirs) >= at_least and len(missing) <= 0.005 * len(theirs), sorted(missing)[:20]


def assert_none_wrong(theirs, ours):
    """V8's map lacks the jump tables, and what is compiled but not yet installed."""
    places = {f[:2] for f in theirs}
    extra = {f for f in ours - set(theirs) if not f[2].startswith("[jit ")}
    assert not {f for f in extra if f[:2] in places} and len(extra) <= 0.005 * len(theirs), extra


@each_build
def test_walk_and_probes_match_the_own_map(build, version):
    target = start(conda(build, "node"), *WRITE_OWN_MAP, *typecheck(10, 1, "--pause"))
    wait_until_idle(target.pid)
    walked = listed("-p", target.pid)
    assert_match(live_entries(target.pid, version), walked, 2000)
    observer = Observer("record", "-p", target.pid)
    earlier = len(own_map(target.pid))
    run_on(target)
    wait_until_idle(target.pid)
    assert "warning" not in observer.stop() and stats()["lost"] == 0
    # Those that have died since count too.
    assert_match(own_map(target.pid)[earlier:], recorded(target.pid), 100)
    assert_match(live_entries(target.pid, version), last_state("jitsnoop.data", target.pid), 2000)
    assert_none_wrong(own_map(target.pid), walked | recorded(target.pid))


@pytest.mark.conda
@pytest.mark.parametrize("version", [18, *VERSIONS, *NEWER])
def test_typescript_compiler_attached_in_mid_run(version):
    target = start(node(version), *typecheck(10, 1000))
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    wait_for_cpu(target.pid, 3)
    observer.stop()
    target.kill()
    print(f"{named_share():.2%} named")
    assert named_share() >= 0.99
    assert sum(n for name, n in jit_counts().items() if "typescript.js:" in name) > 100


def assert_hot_shares():
    counts = jit_counts()
    once, thrice = (sum(n for name, n in counts.items() if re.match(rf"\w+:o?\W+{hot} :1", name))
                    for hot in ("once", "thrice"))
    print(f"{named_share():.2%} named; once {once}, thrice {thrice} of {sum(counts.values())}")
    assert named_share() >= 0.99
    assert once + thrice >= 0.9 * sum(counts.values()) and 0.68 < thrice / (once + thrice) < 0.82


@each_build
def test_names_follow_code_that_the_collector_moves(build, version):
    target = start(conda(build, "node"), *MOVING)
    before = listed("-p", target.pid)
    profile_rest(target)
    assert_hot_shares()
    hot = {f for f in listed("-p", target.pid) if re.match(r"\w+:o?\W+(once|thrice) ", f[2])}
    assert hot <= last_state("perf.data.jit", target.pid)
    assert {f[1:] for f in hot - before} & {f[1:] for f in before}, "no hot function has moved"
    assert stats("perf.data.jit")["processes"][0]["moves"] > 0


def expected_names(version, tag):
    """What kinds.js makes, as {name: tier}."""
    js = [f"{tag}_plain {tag}.js:1:{12 + len(tag)}",
          f"{tag}_größe {tag}.js:1:{12 + len(tag)}",
          f"{tag}_関数😀 {tag}.js:1:{11 + len(tag)}",
          f"{tag}_{'L' * 20000} {tag}.js:1:{20007 + len(tag)}",
          rf"{tag}_a\x0ab\x1b[2J\x00c\xed\xa0\x80 {tag}.js:1:{33 + len(tag)}",
          f" {tag}.js:3:4",
          f"{tag}.é.関 {tag}.js:1:{35 + 2 * len(tag)}",
          f"{tag}_lines {tag}.js:4:{23 + len(tag)}",
          f"{tag}_offset {tag}.js:11:{118 + len(tag)}",
          f"{tag}_far {'/folder' * 8}/{tag}/€.js:5001:{17 + len(tag)}",
          f"{tag}_locals {tag}.js:1:{18 + len(tag)}",
          " :1:20"]
    optimized = "JS:*'" if version >= 24 else "JS:*"
    source = rf"{tag}+[é€]\d"
    regexp = (f"RegExp:{source}" if version < 24
              else f"RegExp.{'>' if version < 26 else '<'} src: '{source}' flags: 'gi'")
    plain, optimized = ("Function:^", "LazyCompile:*") if version == 18 else ("JS:^", optimized)
    js = [name.rpartition(":")[0] if version == 18 else name for name in js]
    return {**{plain + name: "sparkplug" for name in js},
            **{optimized + name: "turbofan" for name in js},
            regexp: "regexp",
            f"JS:{tag}_späť-1-liftoff": "liftoff",
            f"JS:{tag}_späť-1-turbofan": "wasm-turbofan",
            "JS:wasm-function[2]-2-liftoff": "liftoff",
            **({f"JS:+'{tag}_warm {tag}.js:1:{16 + len(tag)}": "maglev"} if version >= 24 else {})}


def assert_every_kind(version, *program):
    """The first half of the workload is walked, and the second is seen by the probes."""
    target = start(*program, *KINDS)
    walked = {f["name"]: f["tier"] for f in symbols("-p", target.pid)}
    observer = Observer("trace", "--json", "-p", target.pid, stdout=open("trace.json", "w"))
    run_on(target)
    assert "warning" not in observer.stop()
    traced = {e["name"]: e["tier"] for e in json_lines(Path("trace.json").read_text())
              if e["event"] == "load"}
    for tag, found in zip(TAGS, (walked, walked, traced, traced)):
        wanted = expected_names(version, tag)
        assert {name: found.get(name) for name in wanted} == wanted
    assert walked["Stub:js-to-wasm"] == "stub" and any("JS:wasm-to-js-" in n for n in walked)


@each_build
def test_every_kind_of_code_and_of_name(build, version):
    assert_every_kind(version, conda(build, "node"))


@pytest.mark.conda
def test_a_stripped_node_20_exports_all_that_is_needed():
    assert_every_kind(20, *stripped(20))


@each_build
def test_large_code_and_streamed_webassembly(build, version):
    target = start(conda(build, "node"), *WRITE_OWN_MAP, "--no-wasm-lazy-compilation",
                   SCRIPTS / "streaming.mjs")
    observer = Observer("record", "--interval", "0.1", "-p", target.pid)
    run_on(target)
    wait_until_idle(target.pid)
    wait_until(lambda: any("late_streamed" in f[2] for f in recorded(target.pid)), "its names")
    observer.stop()
    theirs = live_entries(target.pid, version)
    assert sum(size > 256 << 10 for _, size, _ in theirs) >= 2
    assert_match(theirs, last_state("jitsnoop.data", target.pid), 50)


@each_version
def test_walk_of_a_saved_image(version):
    target = start(node(version), *WRITE_OWN_MAP, *KINDS)
    # V8's map garbles these two.
    theirs = {f for f in live_entries(target.pid, version) if not re.search("_LLL|_a$", f[2])}
    with saved_image(target.pid) as image:
        target.kill()
        Path(f"/tmp/perf-{target.pid}.map").unlink()
        assert_match(theirs, walk_image(image), 100)


@pytest.mark.conda
def test_a_command_that_ends_at_once():
    script = "function brief(x) { return x; } brief(1); %CompileBaseline(brief); process.exit()"
    jitsnoop("record", "--", node(24), "--allow-natives-syntax", "-e", script)
    [function] = symbols("-i", "jitsnoop.data", "*brief*")
    assert (function["name"], function["file"], function["line"]) == (
        "JS:^brief [eval]:1:15", "[eval]", 1)


@pytest.mark.conda
@pytest.mark.also_in_guest
def test_the_probe_copies_a_name_of_many_pieces():
    """The probe's loops must go round several times, which Linux 6.1 does not verify."""
    script = """const name = "a".repeat(3000) + "é".repeat(3000) + "関";
                const f = eval(`(function ${name}(x) { return x })`);
                f(1); %CompileBaseline(f); process.reallyExit(0)"""
    jitsnoop("record", "--", node(24), "--allow-natives-syntax", "-e", script)
    [dump] = Path("jitsnoop.data").glob("jit-*.dump")
    [load] = [load for load in dump_loads(dump) if "aaa" in load.name]
    # The line of so long a script is read later, and only if the process is still there.
    assert load.name.removesuffix(":1:6012") == f"JS:^{'a' * 3000}{'é' * 3000}関 "
    assert any(load.code)
    assert stats()["lost"] == stats()["failed_reads"] == 0


@pytest.mark.conda
def test_a_name_that_the_probe_cannot_copy_costs_only_itself():
    script = """function other() {} other(); %CompileBaseline(other);
                let filename = "a-name-of-many-pieces";
                for (let i = 0; i < 300; i++) filename += "/p" + i;
                const f = require("vm").runInThisContext("(function long() {})", { filename });
                console.log("running");
                process.stdin.once("data", () => { f(); %CompileBaseline(f) })"""
    target = start(node(22), "--allow-natives-syntax", "-e", script)
    observer = Observer("record", "--interval", "0.05", "-p", target.pid)
    target.send("go")
    wait_until(lambda: any(re.match(r"JS:\^long .*/p299:1", n) for n in final_names(target.pid)))
    assert "warning" not in observer.stop()
    assert (stats()["lost"], stats()["failed_reads"]) == (0, 1)
    loads = dump_loads(f"jitsnoop.data/jit-{target.pid}.dump")
    assert sum("^other" in load.name for load in loads) == 1


@pytest.mark.conda
def test_a_probed_function_that_is_never_entered():
    """Without its split body's symbol, Node 24's probe for WebAssembly lies where nothing calls."""
    run("objcopy", "--wildcard", "--strip-symbol=*PublishCodeLocked*.part.0",
        conda("official24", "node"), "node")
    script = f"""const wasm = require("{SCRIPTS}/wasm"); console.log("running");
                 for (let n = 0; ; n++) {{
                   const exports = wasm.instantiate("spin" + n);
                   (globalThis.kept ??= []).push(exports);
                   for (let i = 0; i < 3000; i++) exports.spin(20000);
                 }}"""
    target = start("./node", "-e", script)
    observer = Observer("record", "-p", target.pid)
    observer.wait_for_message("walks keep finding code that no probe has told of")
    assert observer.stop().count("warning") == 1


def assert_walks_find_the_hot_code(*program):
    target = start(*program, *MOVING)
    assert "by repeated walks only" in jitsnoop("check", "-p", target.pid, status=None).stdout
    messages = profile_rest(target)
    assert messages.count("warning") == 1 and "walked repeatedly" in messages
    # How much is named in between depends on how often the machine lets it walk.
    assert any("thrice" in name for name in jit_counts())
    assert stats("perf.data.jit")["processes"][0]["unloads"] > 0


@pytest.mark.conda
@pytest.mark.parametrize("version", [18, 24])
def test_without_probe_symbols_it_walks_and_says_so(version):
    assert_walks_find_the_hot_code(*stripped(version))


def assert_only_labels(*program):
    target = start(*program, *MOVING, 1)
    assert "region labels only" in jitsnoop("check", "-p", target.pid, status=None).stdout
    messages = profile_rest(target)
    assert messages.count("warning") == 1 and "region labels" in messages
    counts = jit_counts()
    assert sum(counts.values()) > 100 and all(name.startswith("[jit ") for name in counts)


@pytest.mark.conda
def test_an_unknown_version_gets_one_warning_and_labels():
    assert_only_labels(node(16))


@pytest.mark.conda
def test_a_known_version_with_another_layout_does_too():
    assert_only_labels(*with_library(24, lambda library: set_int(
        library, "v8dbg_class_Map__instance_type", 8)))


def test_the_systems_own_node():
    """Debian 12's is a stripped Node 18. NodeSource's is one executable, at a fixed address."""
    version = int(run("/usr/bin/node", "-p", "parseInt(process.versions.node)").stdout)
    if version == 18:
        assert_walks_find_the_hot_code("/usr/bin/node")
    else:
        assert_every_kind(version, "/usr/bin/node")


@each_version
def test_check_tells_what_is_available(version):
    target = start(node(version), SCRIPTS / "heap.js", 0)
    v8 = re.match(r"\d+\.\d+", run(node(version), "-p", "process.versions.v8").stdout)[0]
    assert re.search(rf"v8: V8 {v8} in libnode.*WebAssembly; earlier, new and moved code; [1-9]",
                     jitsnoop("check", "-p", target.pid, status=None).stdout)


@pytest.mark.conda
def test_memory_does_not_grow_with_the_heap():
    peaks_kib = []
    for megabytes in 0, 200:
        target = start(node(22), SCRIPTS / "heap.js", megabytes)
        # The RegExp's name takes a search of the whole heap.
        result = run("time", "-f", "%M", JITSNOOP, "symbols", "-p", target.pid)
        assert r"RegExp:^row(\d+)$" in result.stdout and "addRow" in result.stdout
        peaks_kib.append(int(result.stderr.split()[-1]))
        target.kill()
    assert peaks_kib[1] < peaks_kib[0] + 4096
