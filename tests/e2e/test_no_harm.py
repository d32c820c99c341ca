"""Neither a target nor a bystander is any the worse for being observed."""
import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import (JITSNOOP, TESTJIT, WORKLOADS, Jit, Observer, Process, final_names, jitsnoop,
                     names, run, wait_until)


def text_is_unmodified(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, perms, offset, *_, path = line.split()
        if path == str(TESTJIT) and "x" in perms:
            start, end = (int(bound, 16) for bound in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                memory.seek(start)
                return TESTJIT.read_bytes().startswith(memory.read(end - start), int(offset, 16))
    raise AssertionError("the program is not mapped")


def bpf_objects(pid):
    info = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            info += path.read_text()
    return set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", info, re.M))


def all_bpf_ids(kind):
    listing = run("/usr/sbin/bpftool", "--json", kind, "show").stdout
    return {(kind, number) for number in re.findall(r'"id":(\d+)', listing)}


@pytest.mark.also_in_guest
@pytest.mark.parametrize("links", [(), ("--classic-links",)], ids=["best", "classic"])
def test_unrelated_process_is_untouched(links):
    target, earlier = Jit(), Jit()
    observer = Observer("record", *links, "-p", target.pid)
    bystanders = [earlier, Jit()]
    for jit in target, *bystanders:
        jit("add 0 function")
    assert not text_is_unmodified(target.pid)
    for jit in bystanders:
        assert text_is_unmodified(jit.pid)
        assert "[uprobes]" not in Path(f"/proc/{jit.pid}/maps").read_text()
    observer.stop()
    assert text_is_unmodified(target.pid)
    output = " ".join(f"{p.name} {p.read_text(errors='replace')}"
                      for p in Path("jitsnoop.data").iterdir())
    assert set(re.findall(r'(?:"pid":|pid="|jit-|perf-)(\d+)', output)) == {str(target.pid)}


@pytest.mark.also_in_guest
def test_target_under_a_strict_seccomp_filter():
    jit = Jit()
    jit("add 0 early")
    jit("seccomp")
    observer = Observer("record", "-p", jit.pid)
    jit("churn 1 50")
    observer.stop()
    assert jit("run 0 1") == 0x1001
    assert len(names("-i", "jitsnoop.data")) == 51


def test_a_hundred_attaches_to_a_busy_target():
    jit = Jit()
    jit("add 0 anchor")
    compiled, objects = 1, set()
    for round, ending in zip(range(100), itertools.cycle([signal.SIGINT, signal.SIGKILL,
                                                          signal.SIGTERM, signal.SIGKILL])):
        jit.send("churn 1 3000")
        observer = Observer("record", "-o", f"run{round}", "-p", jit.pid)
        jit.send("churn 1 3000")
        objects |= bpf_objects(observer.pid)
        jit.read_line()
        observer.popen.send_signal(ending)
        observer.finish(-ending if ending == signal.SIGKILL else 0)
        observer.kill()
        jit.read_line()
        compiled += 6000
        assert (jit("run 0 0"), jit("run 1 0")) == (0x1001, 0x1000 + compiled)
        assert "anchor" in names("-i", f"run{round}", "anchor")
        json.loads(Path(f"run{round}/stats.json").read_text())
        assert final_names(jit.pid, f"run{round}")
    assert len(objects) > 1000
    wait_until(lambda: not objects & set().union(*map(all_bpf_ids, ("prog", "map", "link"))))
    assert text_is_unmodified(jit.pid)


def test_command_outlives_a_killed_jitsnoop():
    observer = Observer("record", "--", TESTJIT, "add 0 f", "-")
    observer.read_line()
    observer.popen.kill()
    observer.wait()
    observer.send("add 1 g")
    observer.send("run 1 0")
    observer.read_line()
    assert observer.read_line() == "0x1002"
    jitsnoop("symbols", "-i", "jitsnoop.data")


def test_stopped_jitsnoop_does_not_hold_up_the_target():
    jit = Jit()
    observer = Process(JITSNOOP, "record", "--interval", "0.05", "-p", jit.pid)
    wait_until(Path("jitsnoop.data/stats.json").exists)
    observer.popen.send_signal(signal.SIGSTOP)
    jit("churn 1 40000")
    jit("add 0 survivor")
    observer.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: final_names(jit.pid) == {"survivor"})


@pytest.mark.parametrize("option", ["--audit", "--depaudit"])
def test_finding_a_commands_libraries_runs_none_of_them(option):
    Path("audit.c").write_text(
        "#include <fcntl.h>\n#include <unistd.h>\n"
        'unsigned la_version(unsigned v) { if (!geteuid()) creat("as-root", 0600); return v; }')
    run("cc", "-shared", "-fPIC", "audit.c", "-o", "libaudit.so")
    run("cc", "-xc", "-", f"-Wl,{option}={Path.cwd()}/libaudit.so", input="int main() {}")
    jitsnoop("check", "--", "./a.out")
    assert not Path("as-root").exists()
    run("./a.out")
    assert Path("as-root").exists()


@pytest.mark.parametrize("flags, variable", [
    ("--enable-new-dtags,-rpath=$ORIGIN/lib:${ORIGIN}/lib/deeper", None),
    ("--disable-new-dtags,-rpath=$ORIGIN/lib:$ORIGIN/lib/deeper", None),
    ("--enable-new-dtags", "/nowhere:lib;lib/deeper")], ids=["runpath", "rpath", "variable"])
def test_libraries_are_found_as_the_loader_finds_them(flags, variable):
    """Only DT_RPATH serves for a library's own libraries, so the JIT is then out of reach."""
    os.makedirs("lib/deeper")
    shutil.copy(WORKLOADS / "libtestjit.so", "lib/deeper")
    run("cc", "-shared", "-xc", "-", "-Llib/deeper", "-Wl,--no-as-needed", "-ltestjit", "-o",
        "lib/libmiddle.so", input="")
    run("cc", "-xc", "-", "-Llib", f"-Wl,--no-as-needed,-rpath-link=lib/deeper,{flags}", "-lmiddle",
        input="int main() {}")
    options = {"env": os.environ | ({"LD_LIBRARY_PATH": variable} if variable else {})}
    is_found = "libtestjit.so => not found" not in run("ldd", "./a.out", **options).stdout
    assert is_found == ("ORIGIN}" not in flags)
    report = jitsnoop("check", "--", "./a.out", **options).stdout
    assert ("libtestjit.so holds the runtime gdb" in report) == is_found


def test_library_that_only_the_loaders_cache_lists():
    os.mkdir("lib")
    shutil.copy(WORKLOADS / "libtestjit.so", "lib")
    run("cc", "-xc", "-", "-Llib", "-Wl,--no-as-needed", "-ltestjit", input="int main() {}")
    run("/sbin/ldconfig", "-X", "-i", "-C", "cache", Path.cwd() / "lib")
    script = 'mount --bind cache /etc/ld.so.cache && "$0" check -- ./a.out'
    assert "holds the runtime gdb" in run("unshare", "--mount", "sh", "-c", script, JITSNOOP).stdout


def full_pipe():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    return reader, writer


def can_be_written(path):
    """A lease would make the writer wait. Without waiting, it is asked to be given up."""
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
    except BlockingIOError:
        return False
    return True


@pytest.mark.guest
def test_nothing_is_held_through_the_export():
    shutil.copy(TESTJIT, "testjit")
    jit = Jit(program="./testjit")
    _, output = full_pipe()
    observer = Observer("profile", "-a", "-e", "cpu-clock", "-F", "19", "--call-graph", "fp",
                        "--folded", "-", stdout=output)
    jit("add 0 f")
    jit("run 0 500")
    jit.kill()
    observer.popen.send_signal(signal.SIGINT)
    observer.wait_for_message("events lost")
    wait_until(lambda: not any(kind == "link" for kind, _ in bpf_objects(observer.pid)))
    wait_until(lambda: "LEASE" not in Path("/proc/locks").read_text())
    assert can_be_written("testjit") and observer.popen.poll() is None


def test_writer_does_not_wait_for_a_jitsnoop_whose_output_is_stuck():
    library = Path(shutil.copy(WORKLOADS / "libtestjit.so", ".")).resolve()
    jit = Process(WORKLOADS / "loadjit", library, "add 0 f", "-")
    jit.send("")
    jit.read_line()
    _, messages = full_pipe()
    observer = Process(JITSNOOP, "record", "-p", jit.pid, stderr=messages)
    wait_until(lambda: "pipe_write" in Path(f"/proc/{observer.pid}/wchan").read_text())
    # The kernel would break the lease by itself after this long.
    deadline = time.monotonic() + int(Path("/proc/sys/fs/lease-break-time").read_text())
    wait_until(lambda: can_be_written(library))
    assert time.monotonic() < deadline - 1


@pytest.mark.also_in_guest
def test_classic_links_without_their_capability():
    jit = Jit()
    without = ["setpriv", "--bounding-set=-sys_admin"]
    messages = run(*without, JITSNOOP, "record", "--classic-links", "-p", jit.pid, "-d", 0.1).stderr
    assert "need CAP_SYS_ADMIN" in messages
