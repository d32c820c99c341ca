"""The names that a target gives in a perf map or a jitdump of its own."""
import os
import struct
import time
from pathlib import Path

import pytest

from containers import Container, make_layer
from harness import (AS_NOBODY, Jit, Observer, PerfRecord, Process, in_jit_code, jit_counts,
                     jitsnoop, named_share, run, samples, symbols, timeline, wait_until)
from nodejs import SCRIPTS, node
from stacks import folded

LABEL = "[jit testjit]"


@pytest.fixture(autouse=True)
def remove_maps():
    yield
    for process in Process.started:
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def start(*prefix):
    jit = Jit(*prefix)
    jit("arena rwx")
    jit.map = Path(f"/tmp/perf-{jit.pid}.map")
    jit.map.unlink(missing_ok=True)
    return jit


def append(path, data):
    with open(path, "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def compile_and_list(jit, place, name):
    append(jit.map, f"{jit(f'quiet {place}'):x} 10 {name}\n")


def wait_until_read(name, folder="perf.data.jit"):
    wait_until(lambda: any(name.encode() in path.read_bytes()
                           for path in Path(folder).glob("own-*.dump")), name)


def wait_past_its_stamp(jit):
    """A file's time tells only to within a tick when a line was written."""
    due = jit("now") + 20 * 10**6
    wait_until(lambda: jit("now") > due)


def profile(jit, *places):
    observer = Observer("profile", "-p", jit.pid)
    for place in places:
        jit(f"run {place} 50")
    return observer.stop()


def in_order(path="perf.data"):
    found = [s.symbol for s in samples(path) if in_jit_code(s)]
    return [name for name, earlier in zip(found, [None, *found]) if name != earlier]


def test_map_as_it_grows_and_uses_a_place_again():
    jit = start()
    compile_and_list(jit, 0, "dead before the attach")
    compile_and_list(jit, 0, "early")
    wait_past_its_stamp(jit)
    observer = Observer("profile", "-p", jit.pid, "--folded", "stacks.folded", "-F", "2000")
    jit("run 0 50")
    compile_and_list(jit, 1, "late")
    jit("run 1 50")
    wait_until_read("late")
    compile_and_list(jit, 0, "successor")
    wait_until_read("successor")
    wait_past_its_stamp(jit)
    for order in "run 0 50", "quiet 2", "run 2 50":
        jit(order)
    messages = observer.stop()
    assert [name for name in in_order() if name != LABEL] == ["early", "late", "successor"]
    assert in_order()[-1] == LABEL and min(jit_counts().values()) > 20
    assert {"early", "late", "successor"} <= {stack[-1] for stack in folded()}
    named = sum(jit_counts().values()) - jit_counts()[LABEL]
    assert f"{named} of them have their names from the target's own perf map, {jit.map}" in messages
    assert "$0x1003" in run("perf", "annotate", "--stdio", "-s", "late").stdout
    end_ns = timeline("perf.data.jit")[-2]["time_ns"]
    for source in ("-p", jit.pid), ("-i", "perf.data.jit", "--at", end_ns - 1):
        listed = {(f["name"], f["runtime"]) for f in symbols(*source, own_map=True)}
        assert listed == {("late", "perf-map"), ("successor", "perf-map")}


def test_map_that_is_written_as_the_process_ends():
    jit = start()
    observer = Observer("profile", "-p", jit.pid)
    alone, shared = jit("quiet 0"), jit("quiet 1")
    for order in "run 0 50", "run 1 50", "quiet 1", "run 1 50":
        jit(order)
    with observer.frozen():
        append(jit.map, f"{alone:x} 10 alone\n{shared:x} 10 first\n{shared:x} 10 second\n")
        jit.send("quit")
        jit.wait()
    observer.finish()
    assert in_order() == ["alone", LABEL]


def test_runtimes_name_goes_first_and_native_code_keeps_its_own():
    jit = start()
    append(jit.map, f"{jit('add 0 announced'):x} 8 listed\n1000 7fffffff everything\n")
    observer = Observer("profile", "-p", jit.pid)
    jit("run 0 50")
    jit("native 50")
    observer.stop()
    assert set(jit_counts()) == {"announced"} and "native_loop" in {s.symbol for s in samples()}


def test_names_end_with_their_memory():
    jit = start()
    compile_and_list(jit, 0, "unmapped")
    wait_past_its_stamp(jit)
    observer = Observer("profile", "-p", jit.pid)
    address = jit("quiet 0")
    for order in "run 0 50", "unmap", "arena rwx":
        jit(order)
    assert jit("quiet 0") == address
    jit("run 0 50")
    observer.stop()
    assert in_order() == ["unmapped", LABEL]


def test_lines_as_producers_write_them():
    jit = start()
    starts = [jit(f"quiet {place}") for place in range(4)]
    append(jit.map, f"not a line\n{'x' * 600000}\n0x{starts[0]:016X} 0x10 with prefix\r\n"
                    f"{starts[1]:x}\t10\t\x1b[2Jescaped\n\n{starts[2]:x} 10 \n"
                    f"{starts[3]:x} 10 half of a li")
    profile(jit, 0, 1, 2, 3)
    assert in_order() == ["with prefix", r"\x1b[2Jescaped", LABEL]


@pytest.mark.parametrize("trap", ["symlink", "hard link", "fifo", "other user's", "earlier"])
def test_what_is_not_its_map_is_not_read(trap):
    jit = start(*AS_NOBODY)
    secret = Path(f"/tmp/secret-{jit.pid}")
    secret.write_text(f"{jit('quiet 0'):x} 10 secret\n")
    try:
        if trap == "symlink":
            jit.map.symlink_to(secret)
        elif trap == "hard link":
            os.link(secret, jit.map)
        elif trap == "fifo":
            os.mkfifo(jit.map)
        else:
            jit.map.write_text(secret.read_text())
            os.chown(jit.map, *[1 if trap == "other user's" else 65534] * 2)
            os.utime(jit.map, (time.time() - 60 * (trap == "earlier"),) * 2)
        profile(jit, 0)
    finally:
        secret.unlink()
    assert not list(Path("perf.data.jit").glob("own-*"))
    assert set(jit_counts()) == {LABEL}


def test_endless_map_is_given_up():
    jit = start()
    compile_and_list(jit, 0, "followed")
    os.truncate(jit.map, 1 << 40)
    observer = Observer("profile", "-p", jit.pid)
    observer.wait_for_message("too long, and gives no more names")
    jit("run 0 50")
    observer.stop()
    assert set(jit_counts()) == {LABEL}


@pytest.mark.parametrize("tmp", ["folder", "symlink"])
def test_container(tmp):
    layer = make_layer("layer")
    (layer / "elsewhere").mkdir()
    (layer / "tmp").mkdir() if tmp == "folder" else (layer / "tmp").symlink_to("elsewhere")
    jit = Container(layer)
    observer = Observer("profile", "-p", jit.host_pid)
    address = jit("quiet 0")
    jit("run 0 50")
    append(f"/proc/{jit.host_pid}/root/tmp/perf-1.map", f"{address:x} 10 contained\n")
    jit.send("quit")
    observer.finish()
    assert set(jit_counts()) == {"contained" if tmp == "folder" else "[jit jit]"}


def test_each_segment_has_them():
    jit = start()
    compile_and_list(jit, 0, "lasting")
    observer = Observer("record", "--max-size", "64K", "-p", jit.pid)
    wait_until(lambda: jit("churn 1 100") and os.path.exists("jitsnoop.data/old/3"))
    perf = PerfRecord("-p", jit.pid)
    jit("run 0 50")
    perf.stop()
    observer.stop()
    jitsnoop("export", "-o", "out.data")
    assert set(jit_counts("out.data")) == {"lasting"}


def dump_record(kind, time_ns, body):
    return struct.pack("<2IQ", kind, 16 + len(body), time_ns) + body


def dump_load(jit, place, name, time_ns=None):
    start = jit(f"quiet {place}")
    body = struct.pack("<2I4Q", jit.pid, jit.pid, start, start, 16, place) + name + bytes(17)
    return dump_record(0, time_ns or jit("now"), body)


@pytest.mark.parametrize("marker", [False, True])
def test_jitdump_goes_by_its_own_times(marker):
    jit = start()
    path = f"jit-{jit.pid}.dump"
    append(path, struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, jit.pid, 0, 0))
    append(path, dump_load(jit, 3, b"by_the_counter", time_ns=1 << 62))
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-k", "mono")
    jit(f"mark {path}")
    records = b""
    for name in b"first", b"second":
        records += dump_load(jit, 0, name)
        jit("run 0 50")
    old, new = jit("quiet 0"), jit("quiet 1")
    records += dump_record(1, jit("now"), struct.pack("<2I5Q", 0, 0, new, old, new, 16, 0))
    for place in 0, 1, 3:
        jit(f"run {place} 50")
    append(jit.map, f"{new:x} 10 from_the_map\n")
    append(path, records)
    perf.stop()
    observer.stop()
    messages = jitsnoop("export", "-o", "out.data", *["--marker"] * marker).stderr
    if marker:
        run("perf", "inject", "--jit", "-i", "out.data", "-o", "injected.data")
    assert in_order("injected.data" if marker else "out.data") == [
        "first", "second", LABEL, "second", "by_the_counter"]
    assert f"own jitdump, {Path(path).resolve()}" in messages


@pytest.mark.conda
@pytest.mark.parametrize("flag, source", [("--perf-basic-prof", "perf map"),
                                          ("--perf-prof", "jitdump")])
def test_node_of_an_unknown_version(flag, source):
    target = Process(node(16), flag, SCRIPTS / "hot.js", "wait")
    target.expect("running")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.send("go")
    target.expect("done")
    target.send("end")
    assert f"own {source}" in observer.finish()
    assert named_share() >= 0.99 and "crunch" in jit_counts().most_common(1)[0][0]
