"""Bad input gets one line with the cause and the fix, and harms no file."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (JITSNOOP, TESTJIT, Jit, Observer, PerfRecord, dump_loads, fails, jitsnoop, run)


def snapshot():
    return {path: path.read_bytes() if path.is_file() else path.is_symlink()
            for path in Path().rglob("*") if ".debug" not in path.parts}


def harmless(*argv, **options):
    before = snapshot()
    fails(*argv, **options)
    assert snapshot() == before


@pytest.fixture
def jit():
    """A target, with an earlier recording and perf.data of it that must survive."""
    jit = Jit()
    jit("add 0 function")
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid)
    jit("run 0 50")
    perf.stop()
    observer.stop()
    Path("out.data").write_text("precious")
    return jit


def test_bad_targets(jit):
    harmless("record", "-p", 2**31 - 2, saying=["no process", "pgrep"])
    harmless("record", "--", "no-such-program", saying=["no-such-program", "PATH"])
    harmless("record", "--user", "no-such-user", "--", "true", saying=["no user"])
    harmless("record", "--cgroup", "/etc", saying=["not a version 2 cgroup"])
    harmless("record", "--container", "0123456789abcdef0123", saying=["no running container"])
    jit("thread")
    [thread] = set(os.listdir(f"/proc/{jit.pid}/task")) - {str(jit.pid)}
    harmless("record", "-p", thread, saying=["is a thread", f"use -p {jit.pid}"])


def test_proc_of_another_pid_namespace(jit):
    inside = ["unshare", "--pid", "--fork"]
    harmless("record", "--", "true", prefix=inside, saying=["/proc", "--mount-proc"])
    harmless("symbols", "-p", 1, prefix=inside, saying=["/proc", "--mount-proc"])


def test_not_root(jit):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    harmless("record", "-p", jit.pid, prefix=nobody, saying=["root", "sudo"])
    harmless("record", "--", "true", prefix=nobody, saying=["root", "sudo"])


@pytest.mark.parametrize("argv", [
    "record", "record -p abc", "record -p 1 -a", "record -p 1 -d -1", "record -p 1 -d 1,5",
    "record -p 1 --max-size 1.5G", "record -p 1 --ring-size 100K", "export", "symbols", "bogus",
    "profile -p 1 -F fast", "symbols -p 1 --at 5"])
def test_usage(argv):
    harmless(*argv.split(), saying=["jitsnoop"], status=2)


def test_perf_is_missing_or_fails(jit):
    harmless("profile", "-p", jit.pid, "--sampler", "perf",
             saying=["perf is not installed", "linux-perf"],
             env={"PATH": "/nonexistent"})
    shutil.copytree("jitsnoop.data", "perf.data.jit")
    for option in "-e", "--call-graph":
        harmless("profile", "-p", jit.pid, option, "mistyped", saying=["perf record", "mistyped"])


def test_folders_that_are_not_ours(jit):
    os.mkdir("mine")
    Path("mine/notes.txt").write_text("precious")
    harmless("record", "-p", jit.pid, "-o", "mine", saying=["other files", "-o"])
    harmless("record", "-p", jit.pid, "-o", "mine", "--append", saying=["other files"])
    harmless("record", "-p", jit.pid, "-o", "out.data", saying=["not a folder"])
    harmless("export", "--dir", "mine", "-o", "out.data", saying=["no timeline.jsonl"])
    shutil.copytree("mine", "jitsnoop.data.old")
    harmless("record", "-p", jit.pid, saying=["jitsnoop.data.old", "other files"])
    observer = Observer("record", "-p", jit.pid, "-o", "busy")
    fails("record", "-p", jit.pid, "-o", "busy", saying=["another jitsnoop"])
    observer.stop()


def test_symlinks_are_not_followed(jit):
    os.mkdir("elsewhere")
    for name, target in ("link", "elsewhere"), ("new.data.jit", "elsewhere"), ("o", "out.data"):
        os.symlink(target, name)
    harmless("record", "-p", jit.pid, "-o", "link/", saying=["symlink"])
    harmless("export", "-o", "o", saying=["symlink"])
    harmless("export", "-o", "new.data", saying=["symlink"])
    harmless("profile", "-p", jit.pid, "-o", "o", saying=["symlink"])
    harmless("profile", "-p", jit.pid, "-o", "new.data", saying=["symlink"])


def test_bad_perf_data(jit):
    whole = Path("perf.data").read_bytes()
    unfinished = whole[:48] + bytes(8) + whole[56:]
    for content, cause in ((whole[:len(whole) // 3], "truncated"), (whole[:-9], "truncated"),
                           (whole[:50], "truncated"), (unfinished, "unfinished"),
                           (b"", "not a perf.data"), (TESTJIT.read_bytes(), "not a perf.data")):
        Path("bad.data").write_bytes(content)
        harmless("export", "-i", "bad.data", "-o", "out.data", saying=["bad.data", cause])
    harmless("export", "-i", "missing.data", "-o", "out.data", saying=["no missing.data", "-i"])
    harmless("symbols", "-i", "perf.data", saying=["not a jitdump"])


def test_samples_from_another_time(jit):
    perf = PerfRecord("-p", jit.pid, output="later.data")
    jit("run 0 50")
    perf.stop()
    harmless("export", "-i", "later.data", "-o", "out.data", saying=["outside the time", "while"])


def on_small_disk(script):
    """Runs a script with a 256 KiB file system at ./disk, and copies out what it leaves there."""
    os.mkdir("disk")
    return run("unshare", "--mount", "sh", "-c", "mount -t tmpfs -o size=256k none disk && "
               f"{script}; status=$?; cp -r disk left; exit $status", status=1,
               stdin=subprocess.DEVNULL)


def test_full_disk_while_recording():
    result = on_small_disk(f"{JITSNOOP} record -o disk/rec -- {TESTJIT} 'many 0 20000'")
    assert result.stderr.splitlines()[1:] == [
        "jitsnoop: cannot write to disk/rec: no space left on the disk; "
        "free some or give another path"]
    [dump] = Path("left/rec").glob("jit-*.dump")
    listed = jitsnoop("symbols", "-i", "left/rec")
    assert "truncated" not in listed.stderr
    assert len(listed.stdout.splitlines()) <= len(dump_loads(dump)) < 20000


def test_full_disk_while_exporting(jit):
    result = on_small_disk("echo precious > disk/out.data && head -c 248k /dev/zero > disk/filler"
                           f" && {JITSNOOP} export -o disk/out.data")
    assert result.stderr.count("\n") == 1 and "no space left" in result.stderr
    assert sorted(os.listdir("left")) == ["filler", "out.data"]
    assert Path("left/out.data").read_text() == "precious\n"
