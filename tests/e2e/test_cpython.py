"""CPython's JIT and its -X perf trampolines, against real perf and Python's own answers."""
import itertools
import json
import os
import re
from pathlib import Path

import pytest

from harness import (ROOT, SOURCES, Observer, Process, conda, jit_counts, jitsnoop, named_share,
                     run, samples, stats, symbols, wait_until)
from watching import bytes_read_in, recorded

pytestmark = pytest.mark.conda

HOT = SOURCES / "cpython/hot.py"
[STACKS_OPTION] = re.findall(r"-d 10 (\S.*?) +# with -X perf",
                             (ROOT / "docs/python.md").read_text())


@pytest.fixture(params=["python313", "python314"])
def python(request):
    return conda(request.param, "python3")


@pytest.fixture
def with_trampolines(python):
    """A target, and the PIDs whose perf maps go at the end."""
    target = Process(python, "-X", "perf", HOT)
    pids = [target.pid]
    yield target, pids
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def with_jit(enabled=1):
    return {**os.environ, "PYTHON_JIT": str(enabled)}


def give(target, *orders):
    for order in orders:
        target.send(order)
        answer = target.expect("done")
    return json.loads(answer.split(" ", 2)[2])


def spelt(function):
    return f"py::{function}:made.py"


def spin_until_named(target, function, order="spin"):
    give(target, f"{order} {function}")
    wait_until(lambda: spelt(function) in {f.name for f in recorded(target.pid, "perf.data.jit")})


def test_perf_names_earlier_and_later_executors(python):
    target = Process(python, HOT, env=with_jit())
    give(target, "spin 早い")
    assert spelt("早い") in {f["name"] for f in symbols("-p", target.pid)}
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    give(target, "again 早い")
    spin_until_named(target, "später")
    assert "warning" not in observer.stop()
    counts = jit_counts()
    print(f"named {named_share():.4f} of {sum(counts.values())}")
    assert named_share() >= 0.99 and min(counts[spelt("早い")], counts[spelt("später")]) > 20, counts


def test_executors_equal_pythons_own(python):
    target = Process(python, HOT, env=with_jit())

    def compile_many(prefix):
        """3.14 drops executors that have gone cold, so only the last ones are left."""
        own = {(spelt(name), bytes.fromhex(code))
               for name, code in give(target, f"many {prefix}", "executors")}
        assert sum(name.startswith(f"py::{prefix}") for name, _ in own) >= 10
        assert {name for name, _ in own} <= {f["name"] for f in symbols("-p", target.pid)}
        return own

    theirs = compile_many("before")
    observer = Observer("record", "-p", target.pid)
    theirs |= compile_many("after")
    print(len(theirs), "executors")
    wait_until(lambda: theirs <= {(f.name, f.code) for f in recorded(target.pid)})
    observer.stop()


def test_reused_addresses_get_the_new_name(python):
    observer = Observer("profile", "-F", "2000", "--", python, HOT, env=with_jit())
    pid = give(observer, "pid")
    functions = ["first", "second", "third"]
    for function in functions:
        give(observer, f"spin {function}")
        wait_until(lambda: spelt(function) in {f.name for f in recorded(pid, "perf.data.jit")})
        give(observer, f"drop {function}")
    observer.popen.stdin.close()
    observer.finish()
    hot = [spelt(function) for function in functions]
    loads = recorded(pid, "perf.data.jit")
    assert any(a.name in hot and a.name != b.name and 0 <= a.start - b.start < b.size
               for a in loads for b in loads), "no address was used again"
    ran = [s.symbol for s in samples() if s.symbol in hot]
    assert [name for name, _ in itertools.groupby(ran)] == hot
    assert len(ran) > 0.8 * sum(jit_counts().values()), "the fillers are brief"


def own_map(pid):
    lines = [line.split(" ", 2) for line in Path(f"/tmp/perf-{pid}.map").read_text().splitlines()]
    return {(int(start, 16), int(size, 16), name) for start, size, name in lines}


def test_trampolines_equal_pythons_own_map_which_is_left_alone(with_trampolines):
    target, pids = with_trampolines
    give(target, "many before")
    observer = Observer("record", "-p", target.pid, "--perf-map")
    give(target, "many after")
    path = Path(f"/tmp/perf-{target.pid}.map")
    before = path.read_bytes(), path.stat().st_ino
    pids.append(child := give(target, "fork"))
    give(target, "many forked")
    wait_until(lambda: own_map(child) <= {(f.start, f.size, f.name) for f in recorded(child)})
    observer.stop()
    ours = {(f.start, f.size, f.name) for f in recorded(target.pid)}
    print(len(ours), "trampolines")
    assert ours == own_map(target.pid) and len(ours) > 400
    assert path.read_bytes().startswith(before[0]) and path.stat().st_ino == before[1]
    assert ours == {(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-p", target.pid)}


def test_perf_names_trampolines_and_unwinds_through_them(with_trampolines):
    target, _ = with_trampolines
    give(target, "pid")
    observer = Observer("profile", "-p", target.pid, "-F", "10000")
    spin_until_named(target, "callee", order="calls")
    observer.stop()
    print(f"named {named_share():.4f} of {sum(jit_counts().values())}")
    assert named_share() >= 0.99 and jit_counts()[spelt("callee")]

    observer = Observer("profile", "-p", target.pid, "-F", "200", *STACKS_OPTION.split())
    spin_until_named(target, "looping")
    assert "; 100.0% of the runtimes' frames are interpreted" in observer.stop()
    stacks = run("perf", "script", "--no-inline", "-F", "ip,sym").stdout.split("\n\n")
    stacks = [stack for stack in stacks if spelt("looping") in stack]
    whole = [stack for stack in stacks if f"py::<module>:{HOT}" in stack and "Py_RunMain" in stack]
    assert len(stacks) > 10 and len(whole) >= 0.99 * len(stacks), stacks[:2]


def test_a_python_that_makes_no_code_is_left_alone(python):
    target = Process(python, HOT, env=with_jit(0))
    give(target, "pid")
    observer = Observer("record", "-p", target.pid)
    give(target, "many cold")
    observer.stop()
    assert stats()["processes"] == []
    assert "no JIT memory" in jitsnoop("check", "-p", target.pid).stdout


def test_an_idle_jit_is_not_read():
    target = Process(conda("python314", "python3"), HOT, env=with_jit())
    observer = Observer("record", "-p", target.pid, "--interval", "600")
    give(target, "many warm")
    wait_until(lambda: spelt("warm99") in {f.name for f in recorded(target.pid)})
    wait_until(lambda: bytes_read_in(observer, 1) == 0)
    observer.stop()
