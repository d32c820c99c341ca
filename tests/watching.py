"""Looks at an observer that is still running."""
import time
from pathlib import Path

from harness import dump_loads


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
