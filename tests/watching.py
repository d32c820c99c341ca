"""Looks at an observer or a target that is still running."""
import os
import re
import time
from pathlib import Path

from harness import dump_loads, wait_until


def recorded(pid, folder="jitsnoop.data"):
    """The loads that it has written so far."""
    path = Path(folder, f"jit-{pid}.dump")
    return dump_loads(path) if path.exists() and path.stat().st_size else []


def bytes_read_in(observer, seconds):
    def total():
        return int(Path(f"/proc/{observer.pid}/io").read_text().split()[1])

    before = total()
    time.sleep(seconds)
    return total() - before


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def wait_for_cpu(pid, seconds):
    """Samples come by the CPU time that a target gets, and not by the clock."""
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) > goal, f"{seconds} s of CPU time")


def wait_until_idle(pid):
    """A target still runs for a moment after its last word, and may install code meanwhile."""
    wait_until(lambda: re.search("pipe_read|poll", Path(f"/proc/{pid}/wchan").read_text()),
               "the target to wait for input")
