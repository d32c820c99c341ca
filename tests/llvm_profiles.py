"""Builds and runs instrumented programs, and reads their profiles with LLVM's tools."""
import os
import re
import signal
from pathlib import Path

from harness import SOURCES, WORKLOADS, Process, json_lines, run, wait_until

FOLDER = SOURCES / "counters"
# Built with clang 14, -fprofile-instr-generate and atomic counters.
COUNTED = WORKLOADS / "counted"
FRONT_END = "-fprofile-instr-generate"
COVERAGE = f"{FRONT_END} -fcoverage-mapping"
RELOCATED = "-mllvm -runtime-counter-relocation"


def build(flags, compiler="clang-14", source="counted.c", output="counted"):
    run(compiler, "-O1", *flags.split(), FOLDER / source, "-pthread", "-o", output)
    return Path(output).resolve()


def build_plugin(flags=FRONT_END, compiler="clang-14"):
    return build(f"{flags} -shared -fPIC", compiler, "plugin.c", "libplugin.so")


class Server(Process):
    """counted.c, which lists the orders. Calling it gives one, and returns the answer."""

    def __init__(self, program=COUNTED, *orders, own_file="own.profraw"):
        super().__init__(program, "-", env=dict(os.environ, LLVM_PROFILE_FILE=own_file))
        for order in "start", *orders:
            self(order)

    def __call__(self, order):
        self.send(order)
        return int(self.read_line())


def stat_fields(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def wait_until_stopped(process):
    wait_until(lambda: stat_fields(process.pid)[0] == "T", "the program to stop itself")


def resume(process):
    process.popen.send_signal(signal.SIGCONT)
    assert process.wait() == 0


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def profiles(pattern="*/*"):
    return sorted(Path("jitsnoop.data/counters").glob(f"{pattern}.profraw"))


def profile(pattern="*/*"):
    [path] = profiles(pattern)
    return path


def states():
    """The state in which each file was left, in the order of the index."""
    lines = json_lines(Path("jitsnoop.data/counters-index.jsonl").read_text())
    return [line["state"] for line in lines[1:]]


def calls(path, tool="llvm-profdata-14"):
    """How often each function was called, in a profile from the front end's instrumentation."""
    shown = run(tool, "show", "--all-functions", path).stdout
    return {name: int(count) for name, count
            in re.findall(r"^  (\S+):\n.*\n.*\n    Function count: (\d+)", shown, re.M)}


def merge_commands(messages):
    return re.findall(r"^  (llvm-profdata.*)", messages, re.M)


def merge_as_told(messages):
    [command] = merge_commands(messages)
    run("sh", "-c", command)
    return "merged.profdata"


def snapshot(observer):
    """Has an observer of one module write its file, and returns that."""
    before = profile().stat().st_ino
    # While a link keeps the old inode, the new file cannot get its number.
    os.link(profile(), "pinned")
    observer.popen.send_signal(signal.SIGUSR1)
    wait_until(lambda: profile().stat().st_ino != before, "a snapshot")
    os.unlink("pinned")
    return profile()
