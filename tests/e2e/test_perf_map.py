"""--perf-map, which writes into a folder that everyone can write to."""
import os
from pathlib import Path

import pytest

from harness import Jit, Observer, PerfRecord, final_names, jit_counts, run, wait_until

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def jit():
    jit = Jit(*NOBODY)
    jit("arena rwx")
    jit("add 0 first")
    jit.map = Path(f"/tmp/perf-{jit.pid}.map")
    jit.map.unlink(missing_ok=True)
    yield jit
    jit.map.unlink(missing_ok=True)


def publish(jit):
    return Observer("record", "--perf-map", "--interval", "0.05", "-p", jit.pid)


def test_plain_perf_reads_it_and_it_follows_the_code(jit):
    publish(jit).stop()
    observer = publish(jit)
    jit("free 0")
    jit("add 0 f")
    wait_until(lambda: final_names(jit.pid, "/tmp") == {"f"})
    perf = PerfRecord("-p", jit.pid)
    jit("run 0 50")
    perf.stop()
    assert "warning" not in observer.stop()
    assert {name.strip() for name in jit_counts()} == {"f"}


def test_the_runtime_can_take_it_over(jit):
    observer = publish(jit)
    run(*NOBODY, "sh", "-c", f"echo '1000 10 theirs' > {jit.map}")
    jit("add 1 second")
    assert "jitsnoop did not write it" in observer.stop()
    assert jit.map.read_text() == "1000 10 theirs\n"


@pytest.mark.parametrize("kind", ["map", "symlink"])
def test_what_is_there_is_left_alone(jit, kind):
    victim = Path("victim").resolve() if kind == "symlink" else jit.map
    victim.write_text("precious")
    if kind == "symlink":
        jit.map.symlink_to(victim)
    assert publish(jit).stop().count("left as it is") == 1
    assert victim.read_text() == "precious" and os.path.islink(jit.map) == (kind == "symlink")
    assert final_names(jit.pid) == {"first"}
