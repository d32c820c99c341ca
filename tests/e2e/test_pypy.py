"""Debian's PyPy with no profiling flag. The oracle is its own log of addresses."""
import os
import re
from pathlib import Path

from harness import (SOURCES, Observer, Process, final_names, jit_counts, jitsnoop, named_share,
                     samples, symbols, wait_until)
from images import saved_image, walk_image
from stacks import folded, is_jit, perf_stacks

WORK = SOURCES / "pypy/work.py"


def start(*options, **environment):
    target = Process("pypy3", *options, WORK, env=os.environ | environment)
    target.expect("running")
    return target


def test_names_are_those_of_the_own_log():
    target = start(PYPYLOG="jit-backend-addr:log")
    target.do("spin 100000", *(f"generate {n}" for n in range(3)))
    ours = symbols("-p", target.pid)
    with saved_image(target.pid) as image:
        assert walk_image(image) == {(int(f["start"], 16), f["size"], f["name"]) for f in ours}
    target.popen.stdin.close()
    target.wait()
    log = Path("log").read_text()

    def name_at(address):
        return next(f["name"] for f in ours
                    if int(f["start"], 16) <= int(address, 16) < int(f["end"], 16))

    loops = re.findall(r"Loop \d+ \((\w+);(\S+):\d+-.* has address (\w+)", log)
    assert len(loops) >= 4
    assert [name_at(at) for _, _, at in loops] == [f"py::{name}:{file}" for name, file, _ in loops]
    bridges = {name_at(at) for at in re.findall(r"bridge out of .* has address (\w+)", log)}
    assert f"py::spin:{WORK}" in bridges


def test_perf_names_earlier_and_new_code_and_reaches_the_root():
    target = start()
    target.do("spin 100000")
    observer = Observer("profile", "-p", target.pid, "-F", "999", "-g", "--interval", "0.05")
    target.do("generate 1", "spin 40000000")
    wait_until(lambda: "py::made1:made1.py" in final_names(target.pid, "perf.data.jit"))
    assert "warning" not in observer.stop()
    stacks = [stack for stack in perf_stacks() if stack and is_jit(stack[0])]
    whole = sum("pypy_main_startup" in [frame.symbol for frame in stack] for stack in stacks)
    print(f"{named_share():.2%} named, {whole} of {len(stacks)} whole")
    assert named_share() >= 0.99 and whole >= 0.95 * len(stacks)
    assert {"py::made1:made1.py", f"py::spin:{WORK}"} <= jit_counts().keys()
    assert "loops and bridges" in jitsnoop("check", "-p", target.pid).stdout


def test_stacks_are_complete_in_the_collector():
    """The standard library's tokenizer makes much garbage."""
    Path("split.py").write_text(
        "import argparse, tokenize\n"
        "for _ in range(60): list(tokenize.tokenize(open(argparse.__file__, 'rb').readline))")
    jitsnoop("profile", "-F", "499", "--folded", "stacks.folded", "--", "pypy3", "split.py")
    in_calls = {stack: count for stack, count in folded().items() if "[jit pypy]" in stack[:-1]}
    broken = sum(count for stack, count in folded().items() if "[incomplete]" in stack)
    assert in_calls and broken <= 0.05 * folded().total()


def test_freed_code_loses_its_name():
    """Loops are freed once they have not been entered while some others were compiled."""
    target = start("--jit", "loop_longevity=1")
    observer = Observer("profile", "-p", target.pid, "-F", "999", "--interval", "0.05")
    for n in range(6):
        target.do(f"generate {n}")
        wait_until(lambda: f"py::made{n}:made{n}.py" in final_names(target.pid, "perf.data.jit"))
        target.do("collect 0")
    wait_until(lambda: "py::made0:made0.py" not in final_names(target.pid, "perf.data.jit"))
    observer.stop()
    order = [int(found[1]) for sample in samples()
             if (found := re.match(r"py::made(\d+):", sample.symbol))]
    assert len(set(order)) > 2 and order == sorted(order)
