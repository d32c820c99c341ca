"""What `record` keeps of the test JIT: scopes, forks, execs, bytes and regions."""
import os
import stat
import struct
from pathlib import Path

import pytest

from harness import (JITSNOOP, TESTJIT, WORKLOADS, Jit, Observer, PerfRecord, Process, dump_loads,
                     final_names, jit_counts, jitsnoop, json_lines, names, run, stats, symbols,
                     timeline, wait_until)


def result_of(load):
    return struct.unpack_from("<I", load.code, 6)[0]


def only_dump():
    [dump] = Path("jitsnoop.data").glob("jit-*.dump")
    return dump_loads(dump)


@pytest.mark.also_in_guest
@pytest.mark.parametrize("program", ["testjit", "testjit-static"])
def test_short_command_loses_nothing(program):
    jitsnoop("record", "--", WORKLOADS / program, "many 0 501", "early 600 last", "run 0 20")
    loads = only_dump()
    assert [f.name for f in loads] == [f"fn_{i}" for i in range(501)] + ["last"]
    assert [result_of(f) for f in loads] == list(range(0x1001, 0x1001 + 502))
    [process] = stats()["processes"]
    assert (process["loads"], process["exec_mprotects"], stats()["lost"]) == (502, 502, 0)
    assert not [line for line in timeline() if line.get("event") == "gap"]


def test_command_that_links_its_jit_as_a_library():
    Path("main.c").write_text("int testjit_main(char **);"
                              "int main(int c, char **v) { return testjit_main(v); }")
    run("cc", "main.c", f"-L{WORKLOADS}", "-ltestjit", f"-Wl,-rpath,{WORKLOADS}", "-o", "linked")
    jitsnoop("record", "--", "./linked", "many 0 33")
    assert len(only_dump()) == 33


@pytest.mark.parametrize("how", ["sh", "dlopen"])
def test_late_attach_finds_what_is_still_registered(how):
    command = {"sh": ["sh", "-c", f"read go; {TESTJIT} 'many 0 77' 'free 3' -; true"],
               "dlopen": [WORKLOADS / "loadjit", WORKLOADS / "libtestjit.so", "many 0 77",
                          "free 3", "-"]}[how]
    observer = Observer("record", "--interval", "0.05", "--", *command)
    observer.send("")
    expected = {f"fn_{i}" for i in range(77) if i != 3}
    observer.read_line()
    observer.read_line()
    observer.send("pid")
    pid = int(observer.read_line(), 16)
    wait_until(lambda: final_names(pid) == expected)
    observer.send("add 100 later")
    observer.send("quit")
    observer.finish()
    assert final_names(pid) == expected | {"later"}
    assert [line for line in timeline() if line.get("event") == "gap"]


@pytest.mark.parametrize("arena", ["wx", "rwx", "memfd"])
def test_bytes_are_the_final_ones(arena):
    jit = Jit()
    jit(f"arena {arena}")
    observer = Observer("record", "-p", jit.pid)
    jit("early 0 relocated")
    dump = Path(f"jitsnoop.data/jit-{jit.pid}.dump")
    wait_until(lambda: dump.exists() and dump_loads(dump))
    observer.stop()
    assert [result_of(f) for f in only_dump()] == [0x1001]


def test_large_object_goes_through_the_ring():
    jitsnoop("record", "--", TESTJIT, "big 0 large 9")
    assert names("-i", "jitsnoop.data") == {"large"} and stats()["lost"] == 0


def test_object_past_the_probes_limit_is_found_by_a_walk():
    jit = Jit()
    observer = Observer("record", "--interval", "0.05", "-p", jit.pid)
    jit("add 1 small")
    jit("big 0 huge 40")
    wait_until(lambda: final_names(jit.pid) == {"small", "huge"})
    observer.stop()
    assert stats()["lost"] == 1


def test_fork_inherits_and_exec_clears():
    jit = Jit()
    jit("add 0 inherited")
    observer = Observer("record", "--interval", "0.05", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid)
    idle = jit("fork")
    jit("run 0 100")
    jit("quit")
    child = jit("fork")
    jit("add 1 own")
    wait_until(lambda: final_names(child) == {"inherited", "own"})
    jit("run 0 100")
    jit("run 1 100")
    jit(f"exec {TESTJIT}")
    jit("add 0 after_exec")
    jit("run 0 100")
    jit("quit")
    perf.stop()
    observer.stop()
    files = {p.name for p in Path("jitsnoop.data").glob("jit-*")}
    assert files == {f"jit-{jit.pid}.dump", f"jit-{child}.1.dump", f"jit-{child}.dump"}
    assert names("-i", f"jitsnoop.data/jit-{child}.1.dump") == {"inherited", "own"}
    assert final_names(child) == {"after_exec"}
    assert final_names(idle) == final_names(jit.pid) == {"inherited"}
    jitsnoop("export", "-o", "out.data")
    assert set(jit_counts("out.data", idle)) == {"inherited"}
    assert set(jit_counts("out.data", child)) == {"inherited", "own", "after_exec"}


def test_descendants_present_and_no_inherit():
    jit = Jit()
    child = jit("fork")
    jit("add 0 in_child")
    jitsnoop("record", "-p", jit.pid, "-d", "0.01")
    assert {(f["pid"], f["name"]) for f in symbols("-i", "jitsnoop.data")} == {(child, "in_child")}
    jitsnoop("record", "-p", jit.pid, "--no-inherit", "--", "true")
    assert not symbols("-i", "jitsnoop.data")
    assert names("-i", "jitsnoop.data.old") == {"in_child"}


def test_ends_with_its_last_target():
    first, second = Jit(), Jit()
    observer = Observer("record", "-p", f"{first.pid},{second.pid}", "-p", first.pid)
    first.kill()
    second("add 0 still_observed")
    second.kill()
    assert "1 functions in 2 JIT processes" in observer.finish()
    assert stat.S_IMODE(os.stat("jitsnoop.data").st_mode) == 0o700


def test_status_and_user_of_the_command():
    jitsnoop("record", "--", "sh", "-c", "exit 7", status=7)
    jitsnoop("record", "--", "sh", "-c", "kill -SEGV $$", status=139)
    jitsnoop("record", "-d", "0.01", "--", "sleep", "1000")
    assert jitsnoop("record", "--user", "nobody", "--", "id", "-un").stdout == "nobody\n"
    assert os.stat("jitsnoop.data").st_uid == os.geteuid()
    assert not [name for name in os.listdir("jitsnoop.data") if name.startswith(("jit", "perf"))]
    masks = "grep SigBlk /proc/self/status; ulimit -n"
    assert jitsnoop("record", "--", "sh", "-c", masks).stdout == run("sh", "-c", masks).stdout


def test_mremap_moves_and_munmap_ends():
    jit = Jit()
    observer = Observer("trace", "--json", "-p", jit.pid)
    old = jit("add 2 moving")
    new = jit("remap") + 32
    jit("unmap")
    observer.stop()
    events = json_lines("\n".join(iter(observer.read_line, None)))
    assert [(e["event"], int(e["start"], 16)) for e in events if "name" in e] == [
        ("load", old), ("move", new), ("unload", new)]


def test_flipped_memory_is_forgotten_when_a_file_takes_its_place():
    events = json_lines(jitsnoop("trace", "--json", "--event", "protect,unmap", "--",
                                 WORKLOADS / "flips").stdout)
    assert [e.get("prot", "gone") for e in events] == ["r-x", "rw-", "r-x", "gone"]


def test_unloaded_library_ends_its_runtime():
    script = ("import ctypes, _ctypes, sys\n"
              "for _ in range(2):\n"
              f"    library = ctypes.CDLL('{WORKLOADS}/libtestjit.so')\n"
              "    print(flush=True); input()\n"
              "    _ctypes.dlclose(library._handle)\n")
    observer = Observer("record", "--interval", "0.05", "--", "/usr/bin/python3", "-c", script)
    for _ in range(2):
        observer.read_line()
        wait_until(lambda: ["gdb"] in [p["runtimes"] for p in stats()["processes"]])
        observer.send("")
    assert "warning" not in observer.finish()


def test_attached_region_is_labelled_with_the_program():
    jit = Jit()
    jit("quiet 0")
    observer = Observer("profile", "-p", jit.pid)
    jit("run 0 100")
    assert "named 0 of" in observer.stop()
    assert set(jit_counts()) == {"[jit testjit]"}


def test_check():
    jit = Jit()
    jit("many 0 3")
    report = jitsnoop("check", "-p", jit.pid).stdout
    assert f"PID {jit.pid} (testjit)" in report and "3 functions now" in report
    assert "holds the runtime gdb" in jitsnoop("check", "--", TESTJIT).stdout
    assert "no JIT" in jitsnoop("check", "-p", Process("sleep", "1000").pid).stdout
    unprivileged = run("setpriv", "--reuid=65534", "--inh-caps=-all", JITSNOOP, "check", status=1)
    assert "run with sudo" in unprivileged.stdout
