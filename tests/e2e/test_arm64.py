"""The cross-compiled jitsnoop in arm64 guests. What they record is read here, by perf too."""
import contextlib
import functools
import re
import shlex
import shutil
from pathlib import Path

import pytest

from guest import Guest, outside
from harness import BUILD, CACHE, SOURCES, conda, jitsnoop, json_lines, named_share, run
from jvm import OPEN_JAVAC, compile_java
from llvm_profiles import calls, profile as counters_file
from oracle import agreement
from postgres import BIN, NOBODY
from stacks import assert_whole_through_libc, complete_share, folded, share_with

pytestmark = pytest.mark.kernels
OLD, NEW = "6.1-arm64", "6.12-arm64"
PROGRAMS = outside(BUILD / "arm64")
SCRIPTS = outside(SOURCES)
JAVA_CHAIN = [rf"Callers\.{name}\(" for name in
              ("main", "first", "second", "third", "fourth", "fifth", "sixth", "seventh")]


@pytest.fixture(scope="module")
def boot():
    """Each guest is booted once."""
    libraries = outside(CACHE / "roots/bookworm-arm64/usr/lib/aarch64-linux-gnu")

    @functools.cache
    def start(version):
        guest = guests.enter_context(Guest(version))
        # Debian 13 has other versions of these.
        guest(f"mkdir bin lib; cp {libraries}/libZy*.so.* {libraries}/libunistring.so.2 lib;"
              f"cp {PROGRAMS}/jitsnoop bin")
        guest.prelude = "export PATH=/tmp/bin:$PATH LD_LIBRARY_PATH=/tmp/lib; mkdir -p .debug\n"
        return guest

    with contextlib.ExitStack() as guests:
        yield start


@pytest.fixture
def guest(request, boot):
    return boot(request.param)


def on(*cases, names=""):
    return pytest.mark.parametrize(f"guest{names}", cases, indirect=["guest"])


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return outside(compile_java(tmp_path_factory.mktemp("classes"), "Callers", "Compile", "Traced",
                                "Troubles", "Unloading"))


def java(version, classes):
    return f"/usr/lib/jvm/java-{version}-openjdk-arm64/bin/java -cp {classes}"


def node(build):
    return "node" if build == "debian" else outside(conda(f"arm64-{build}", "node"))


def drive(guest, warm_up, order, command, target):
    """Gives jitsnoop's output."""
    output = guest(f"{SCRIPTS}/drive.sh {shlex.quote(warm_up)} {shlex.quote(order)} "
                   f"'jitsnoop {command}' {target}")
    print(output[-2000:])
    return output


def profile(guest, warm_up, order, target, options=""):
    """Gives the stacks. The exported file and its images are brought here."""
    drive(guest, warm_up, order, f"profile -F 199 --folded stacks.folded {options}", target)
    guest.fetch("stacks.folded", "perf.data", "perf.data.jit", ".debug")
    return folded()


def assert_named_and_whole(stacks):
    print(f"{named_share():.1%} named, {complete_share(stacks):.1%} complete")
    assert named_share() >= 0.99 and complete_share(stacks) >= 0.95


@on((OLD, "4096 kretprobe"), (NEW, "16384 fexit"), names=", expected")
def test_the_guests_differ_in_pages_and_hooks(guest, expected):
    output = guest("python3 -c 'import mmap; print(mmap.PAGESIZE)'; jitsnoop check")
    assert [output.split()[0], re.search(r"system calls +(\w+)", output)[1]] == expected.split()


@on((OLD, 17), (NEW, 21), (NEW, 25), names=", version")
def test_a_jvms_chain(guest, classes, version):
    stacks = profile(guest, "chain 1", "chain 3000", f"{java(version, classes)} Callers")
    assert_named_and_whole(stacks)
    # How much of its time it spends reading the clock is up to the emulator.
    assert share_with(stacks, *JAVA_CHAIN) >= 0.99 * share_with(stacks, JAVA_CHAIN[-1]) > 0.05


@on((OLD, 17), (NEW, 25), names=", version")
def test_javacs_callers_are_its_own_stack_traces(guest, classes, version):
    def spell(call):
        method = re.fullmatch(r"\S+ (\S+)\(.*\)", call.name)
        return method and f"{method[1]}:{call.line}"

    stacks = profile(guest, "warm 0", "trace 40", f"{java(version, classes)} {' '.join(OPEN_JAVAC)}"
                     " -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames Traced", "--lines")
    guest.fetch("traces")
    share, count, wrong = agreement(stacks, "traces", "Traced.traceAndSpin", spell)
    assert count > 500 and share >= 0.999, wrong[:3]
    assert_named_and_whole(stacks)


@on((OLD, "debian"), (OLD, "official24"), (NEW, "debian"), (NEW, "official22"), names=", build")
def test_nodes_chain(guest, build):
    stacks = profile(guest, "2000", "2000", f"{node(build)} {SCRIPTS}/node/steady.js")
    assert_named_and_whole(stacks)
    assert share_with(stacks, "uv_run", "emit ", "outer ", "middle ", "crunch ") > 0.8


@on((NEW, "official22"), (NEW, "official24"), names=", build")
def test_v8s_probes_see_what_its_own_map_lists(guest, build):
    output = drive(guest, "", "work", "trace --json -e load,deopt",
                   f"{node(build)} --perf-basic-prof --no-logfile-per-isolate "
                   f"--no-concurrent-recompilation {SCRIPTS}/node/on_demand.js")
    events = json_lines("\n".join(line for line in output.splitlines() if line.startswith("{")))
    theirs = {(int(start, 16), int(size, 16), name) for start, size, name in re.findall(
        r"^(\w+) (\w+) (.*)$", guest(f"cat /tmp/perf-{events[0]['pid']}.map"), re.M)}
    wanted = re.compile(r"JS:[\^+*].*on_demand|RegExp.*needle|JS:.*-liftoff")
    ours = {(int(event["start"], 16), event["size"], event["name"]) for event in events
            if event["event"] == "load" and wanted.match(event["name"])}
    assert ours == {entry for entry in theirs if wanted.match(entry[2])}
    assert {name[:4] for *_, name in ours} >= {"JS:^", "JS:*", "RegE"} and "0 events lost" in output
    assert any(event.get("reason") == "wrong map" and event["line"] == 8 for event in events), [
        event for event in events if event["event"] == "deopt"]


@on(NEW)
def test_a_jvms_traps(guest, classes):
    output = guest(f"""mkfifo until_seen
        jitsnoop trace -e deopt -- {java(21, classes)} -Xbatch -XX:-OmitStackTraceInFastThrow \\
            Troubles catching <until_seen | busybox grep -m 1 at=Troubles 3>until_seen""")
    assert 'reason="null_check" at=Troubles.java:11' in output


@on((OLD, ""), (NEW, "-X perf"), names=", flags")
def test_pythons_callers_are_its_own_stack_traces(guest, flags):
    def spell(call):
        return f"{call.name}:{call.line}" if call.name.startswith("py::") else None

    script = f"{SCRIPTS}/cpython/traced.py"
    stacks = profile(guest, "spin 0", "kinds", f"python3 {flags} {script}", "--lines")
    guest.fetch("traces.txt")
    share, count, wrong = agreement(stacks, "traces.txt", f"py::spinner:{script}", spell)
    assert count > 500 and share >= 0.999 and complete_share(stacks) >= 0.95, wrong[:3]


@on(OLD, NEW)
def test_the_gdb_interface(guest):
    output = guest(f"jitsnoop trace --json -e load,unload -- {PROGRAMS}/testjit 'add 0 first' "
                   "'free 0' 'add 0 second'")
    events = json_lines("\n".join(line for line in output.splitlines() if line.startswith("{")))
    assert [(event["event"], event["name"], event["runtime"]) for event in events] == [
        ("load", "first", "gdb"), ("unload", "first", "gdb"), ("load", "second", "gdb")]


@on((OLD, "off"), (OLD, "on"), names=", debugging")
def test_postgresql(guest, debugging):
    folder = guest.shared / "cluster"
    if not folder.exists():
        folder.mkdir()
        for path in folder, guest.shared, guest.shared.parent:
            shutil.chown(path, "nobody")
        run(BIN / "initdb", "-N", "--no-locale", "--wal-segsize=1", folder, cwd="/", **NOBODY)
        guest("cp -r /run/shared/cluster .; chown -R nobody cluster; chmod 700 cluster")
    terms = " + ".join(f"i % {n}" for n in range(3, 60))
    query = f"copy (select 'done' from generate_series(1, {{}}) i having sum({terms})>0) to stdout"
    stacks = profile(guest, query.format(9), query.format(150_000),
                     f"setpriv --reuid=65534 {BIN}/postgres --single -F -D cluster -c "
                     f"jit_above_cost=0 -c jit_debugging_support={debugging} postgres")
    assert_named_and_whole(stacks)
    assert share_with(stacks, "PostgresMain", "standard_ExecutorRun", r"evalexpr_\d+_\d+") > 0.3


@on((NEW, ""), (OLD, "-musl"), names=", build")
def test_stacks_are_whole_below_callbacks_threads_and_signals(guest, build):
    assert_whole_through_libc(profile(guest, "1", "1200", f"{PROGRAMS}/through_libc{build}"))


@on(OLD, NEW)
def test_a_stripped_programs_counters_outlast_a_kill(guest):
    guest.run(f"jitsnoop counters -- {PROGRAMS}/counted 'work 1234' kill")
    guest.fetch("jitsnoop.data")
    assert calls(counters_file())["work"] == 1234


@on(OLD)
def test_perfs_own_samples_are_unwound_here(guest, classes):
    """They are copies of the stack. The binaries come along in perf's cache."""
    guest(f"""echo chain 999000 | {java(17, classes)} Callers & target=$!
        jitsnoop record -p $target -o recording -- perf record -k mono -F 399 --buildid-all \\
            --call-graph dwarf,16384 -D 2000 -p $target -o raw.data -- sleep 6
        kill $target
        jitsnoop export -i raw.data --dir recording -o named.data --folded theirs.folded""")
    guest.fetch("raw.data", "recording", ".debug", "theirs.folded")
    jitsnoop("export", "-i", "raw.data", "--dir", "recording", "-o", "perf.data", "--folded",
             "stacks.folded")
    assert_named_and_whole(folded())
    assert share_with(folded(), "JavaMain", *JAVA_CHAIN[1:5]) == share_with(
        folded("theirs.folded"), "JavaMain", *JAVA_CHAIN[1:5]) > 0.05


@on(OLD)
def test_samples_from_here_are_unwound_there(guest, classes):
    jitsnoop("record", "-o", "recording", "--", "perf", "record", "-k", "mono", "-F", 199,
             "--call-graph", "dwarf,16384", "--buildid-all", "-o", "raw.data", "--", "java",
             "-cp", classes.removeprefix("/run/host"), "Callers", input="chain 1000\n")
    export = "export -i {0}/raw.data --dir {0}/recording -o named.data --folded {1}.folded"
    jitsnoop(*export.format(".", "ours").split())
    guest(f"cp -r {outside(Path('.debug'))} .; jitsnoop {export.format(outside('.'), 'theirs')}")
    guest.fetch("theirs.folded", ".debug")
    shares = [(complete_share(stacks), share_with(stacks, "JavaMain", *JAVA_CHAIN[1:5]))
              for stacks in (folded("ours.folded"), folded("theirs.folded"))]
    assert shares[0] == pytest.approx(shares[1], abs=0.02) and min(shares[1]) > 0.5


@on(OLD)
def test_what_is_known_only_on_x86_64_is_refused_by_name(guest):
    output = guest("jitsnoop record -- luajit -e 'while os.clock() < 2 do end'")
    assert re.search("luajit: the JIT in .* is not supported on arm64", output)
    status, output = guest.run("jitsnoop calls -f main -- true")
    assert status == 1 and "calls is not supported on arm64" in output
