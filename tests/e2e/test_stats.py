"""jitsnoop's own counters, as Prometheus reads them."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import Jit, Observer, jitsnoop, run, stats, wait_until

FUNCTION_BYTES = 16


def metrics(path):
    text = Path(path).read_text()
    result = run("promtool", "check", "metrics", input=text)
    assert not result.stdout + result.stderr
    return {name: int(value) for name, value in re.findall(r"^(jitsnoop_.*) (\d+)$", text, re.M)}


def test_counts_of_a_process_with_a_hostile_name():
    jit = Jit()
    jit("comm a%22b%0Ac%5Cd%FF")
    jit("add 0 before")
    observer = Observer("record", "-p", jit.pid, "--prom-file", "node.prom")
    jit("many 1 36")
    for place in range(5):
        jit(f"free {place}")
    observer.stop()
    found, [process] = metrics("jitsnoop.data/stats.prom"), stats()["processes"]
    label = process["comm"].replace("\\", "\\\\").replace('"', '\\"')
    assert process["comm"] == r'a"b\x0ac\d\xff'
    known = {"loads_total": 37, "unloads_total": 5, "live_functions": 32, "probe_hits_total": 41,
             "live_bytes": 32 * FUNCTION_BYTES, "exec_mprotects_total": 36, "lost_events_total": 0}
    for name, count in known.items():
        assert found[f'jitsnoop_process_{name}{{pid="{jit.pid}",comm="{label}"}}'] == count, name
        assert process[name.removesuffix("_total").removesuffix("_events")] == count
    assert (found["jitsnoop_loads_total"], found["jitsnoop_jit_processes_total"]) == (37, 1)
    assert metrics("node.prom") == found
    assert os.stat("node.prom").st_mode & 0o777 == 0o644


def test_written_at_each_interval_and_on_sigusr1():
    for interval in 0.05, 1000:
        jit = Jit()
        observer = Observer("record", "-p", jit.pid, "--interval", interval, "--prom-file=n.prom")
        jit("many 0 7")

        def is_counted():
            if interval == 1000:
                observer.popen.send_signal(signal.SIGUSR1)
            return "\njitsnoop_loads_total 7\n" in Path("n.prom").read_text()
        wait_until(is_counted, "the counts")
        observer.stop()


@pytest.mark.parametrize("orders", [[], ["many 0 7"]])
def test_files_are_only_touched_while_nothing_changes(orders):
    """An open file keeps its inode from being used again."""
    def is_touched_in_place():
        with open(path) as held:
            first = os.stat(held.fileno())
            wait_until(lambda: os.stat(path).st_mtime_ns != first.st_mtime_ns, "an interval")
            return os.stat(path).st_ino == first.st_ino

    jit = Jit()
    for order in orders:
        jit(order)
    observer = Observer("record", "-p", jit.pid, "--interval", "0.05", "--prom-file=n.prom")
    for path in "jitsnoop.data/stats.json", "jitsnoop.data/stats.prom", "n.prom":
        wait_until(is_touched_in_place, f"{path} to rest")
    Path("n.prom").write_text("spoilt\n")
    wait_until(lambda: "jitsnoop_loads_total" in Path("n.prom").read_text(), "the repair")
    jit("add 10 later")
    observer.stop()
    assert metrics("n.prom")["jitsnoop_loads_total"] == 7 * len(orders) + 1


def test_bad_prom_file_harms_nothing():
    Path("precious").write_text("kept")
    os.symlink("precious", "link.prom")
    for path, cause in ("link.prom", "symlink"), ("no/such.prom", "folder does not exist"):
        assert cause in jitsnoop("record", "-p", Jit().pid, "--prom-file", path, status=1).stderr
    assert Path("precious").read_text() == "kept" and not Path("jitsnoop.data").exists()
