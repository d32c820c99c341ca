"""Python frames in sampled stacks, against sys._getframe, with no flag on the target."""
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import SOURCES, Observer, Process, conda, jitsnoop, run, wait_until
from oracle import agreement, call_of
from stacks import folded
from watching import wait_for_cpu

DEBIAN = Path("/usr/bin/python3")
TRACED = SOURCES / "cpython/traced.py"
SPINNER = f"py::spinner:{TRACED}"
STACKS = ("--folded", "stacks.folded", "--lines", "-F", "999")
LOOP = "_PyEval_EvalFrameDefault"


def versions(*minors):
    return pytest.mark.parametrize("minor", [
        minor if minor == 11 else pytest.param(minor, marks=pytest.mark.conda) for minor in minors])


every_version = versions(11, 12, 13, 14)


def python(minor):
    return DEBIAN if minor == 11 else conda(f"python3{minor}", "python3")


def give(target, *orders):
    for order in orders:
        target.send(order)
        target.expect("done")


def start(*command, **options):
    target = Process(*command, TRACED, **options)
    target.expect("done")
    return target


def profile(target, *orders, options=STACKS):
    observer = Observer("profile", "-p", target.pid, *options)
    give(target, *orders)
    observer.stop()
    return observer


def spell(call):
    return f"{call.name}:{call.line}" if call.name.startswith("py::") else None


def spinning():
    """The names in each stack that runs the spinner."""
    stacks = [[call_of(frame).name for frame in stack] for stack in folded()]
    return [stack for stack in stacks if SPINNER in stack]


def assert_callers_agree(at_least):
    share, total, wrong = agreement(folded(), "traces.txt", SPINNER, spell)
    print(f"{share:.4%} of {total} callers agree")
    assert total >= at_least and share >= 0.999, wrong[:3]


def assert_each_trace_was_sampled():
    ours = {";".join(filter(None, map(spell, map(call_of, stack)))).split(f";{SPINNER}")[0]
            for stack in folded() if any(SPINNER in frame for frame in stack)}
    assert not set(Path("traces.txt").read_text().splitlines()) - ours


def assert_in_order(stack, *parts):
    frames = iter(stack)
    assert all(any(part in frame for frame in frames) for part in parts), stack


def hottest(observer):
    print(row := observer.read_line())
    return row.split("] ", 1)[1]


@every_version
def test_callers_agree_while_code_comes_and_goes(minor):
    assert "warning" not in profile(start(python(minor)), "work 1.5").messages
    assert_callers_agree(at_least=5000)
    assert not any(LOOP in frame for stack in spinning() for frame in stack[:stack.index(SPINNER)])


@every_version
def test_threads_generators_coroutines_and_callbacks(minor):
    profile(start(python(minor)), "kinds")
    assert_each_trace_was_sampled()
    assert_callers_agree(at_least=5000)
    sorting = next(stack for stack in spinning() if f"py::compare:{TRACED}" in stack)
    assert_in_order(sorting, "_start", "py::kinds", "ffi_call", "qsort", "py::compare", SPINNER)


@every_version
def test_a_reused_address_never_gives_a_wrong_name(minor):
    target = Process(python(minor), SOURCES / "cpython/fleeting.py")
    target.expect("ready")
    observer = Observer("profile", "-p", target.pid, *STACKS)
    target.send("")
    assert int(target.expect("done").split()[1]) > 300, "few addresses were used again"
    observer.stop()
    named = set()
    for stack in folded():
        match = re.search(r";py::call(\d):[^;]*;([^;]*);py::spinner", ";".join(stack))
        if match and (call := call_of(match[2])).name.startswith("py::"):
            number = int(re.fullmatch(r"py::f(\d+):f\1\.py", call.name)[1])
            assert number % 7 == int(match[1]) and call.line in (0, number % 7 + 2), stack
            named.add((number, call.line))
    assert (2000, 2000 % 7 + 2) in named


@versions(11, 14)
def test_a_command_and_its_forked_child(minor):
    observer = Observer("profile", *STACKS, "--", python(minor), TRACED)
    observer.expect("done")
    give(observer, "spin 0.5", "fork", "work 0.5")
    observer.popen.stdin.close()
    observer.finish()
    for order in "spin", "work":
        assert any(f"py::{order}:{TRACED}" in stack for stack in spinning())


@versions(11, 14)
def test_a_module_keeps_its_name_when_its_code_has_gone(minor):
    profile(start(python(minor)), "modules")
    assert {stack[stack.index(SPINNER) - 2] for stack in spinning()} == {"py::<module>:brief.py"}


@versions(11, 14)
def test_a_stack_with_too_many_frames_shows_its_cut(minor):
    profile(start(python(minor)), "recurse 5000")
    stack = max(spinning(), key=len)
    outermost = stack.index(f"py::descend:{TRACED}")
    assert stack[outermost - 1] == "[cpython function]" and len(stack) - outermost >= 4096


@pytest.mark.conda
def test_a_stack_runs_through_numba():
    target = start(conda("numba", "python3"))
    profile(target, "through_numba")
    assert_each_trace_was_sampled()
    assert_in_order(max(spinning(), key=len), "_start", "py::through_numba:", "compiled",
                    "<lambda>", SPINNER)


@every_version
def test_without_stacks_the_table_names_the_function(minor):
    assert hottest(profile(start(python(minor)), "spin 0.3", options=())) == SPINNER


def test_a_hot_function_in_a_flask_view_comes_first():
    server = Process(DEBIAN, SOURCES / "cpython/shop.py")
    url = f"http://127.0.0.1:{server.read_line()}/"
    observer = Observer("profile", "-p", server.pid)
    load = Process("wrk", "-t1", "-c4", "-d1h", url)
    wait_for_cpu(server.pid, 1)
    load.kill()
    observer.stop()
    assert hottest(observer) == f"py::checksum:{SOURCES}/cpython/shop.py"


@versions(11, 14)
def test_off_cpu_names_the_waiting_function(minor):
    target = start(python(minor))
    wait_until(lambda: ") S" in Path(f"/proc/{target.pid}/stat").read_text())
    observer = Observer("profile", "-p", target.pid, "--off-cpu", "--folded", "stacks.folded", "-d",
                        "0.3")
    observer.finish()
    assert hottest(observer) == f"py::take_orders:{TRACED}"
    assert_in_order(folded().most_common()[0][0], "py::<module>", "py::take_orders", "read")


@pytest.mark.conda
@pytest.mark.parametrize("minor, option", [(12, "perf"), (14, "perf"), (13, "perf_jit")])
def test_trampolines_show_no_function_twice(minor, option):
    target = start(python(minor), "-X", option)
    try:
        profile(target, "kinds")
    finally:
        for name in f"perf-{target.pid}.map", f"jit-{target.pid}.dump":
            Path("/tmp", name).unlink(missing_ok=True)
    assert_each_trace_was_sampled()


@versions(13, 14)
def test_the_jits_stacks_are_complete(minor):
    target = start(python(minor), env=os.environ | {"PYTHON_JIT": "1"})
    summary = profile(target, "work 1.5").messages
    print(summary)
    assert_callers_agree(at_least=5000)
    assert all(stack.count(SPINNER) == 1 for stack in spinning())
    assert int(re.search(r"named (\d+) of", summary)[1]) >= 50
    # What is left are executors that were freed before they had a name.
    assert float(re.search(r"([\d.]+)% of those in JIT code", summary)[1]) >= 95
    assert not [stack for stack in folded() if stack[1] == "[incomplete]" and "py::" in stack[2]]


def embed(minor, keys):
    """A Python in a libpython, which has been loaded and waits for a line to start."""
    library = f"libpython3.{minor}.so.1.0"
    if minor != 11:
        library = python(minor).parents[1] / "lib" / library
    run("gcc", SOURCES / "cpython/embed.c", "-o", "embed")
    target = Process("./embed", library, keys, python(minor), TRACED)
    target.expect("loaded")
    return target


@versions(11, 14)
def test_a_libpython_that_is_started_late(minor):
    target = embed(minor, keys=20)
    profile(target, "", "work 1.5")
    assert_callers_agree(at_least=1000)


def free_threaded():
    return start(conda("python314t", "python3"))


def of_unknown_version():
    """Debian's, but for the number in Py_Version."""
    address = int(re.search(r"(\w+) R Py_Version", run("nm", "-D", DEBIAN).stdout)[1], 16)
    base = int(re.search(r"LOAD +0x0+ (\w+)", run("readelf", "-lW", DEBIAN).stdout)[1], 16)
    with open(shutil.copy(DEBIAN, "python3"), "r+b") as binary:
        binary.seek(address - base)
        binary.write(struct.pack("<I", 0x036300f0))
    return start("./python3")


def with_a_late_key():
    target = embed(11, keys=40)
    give(target, "")
    return target


@pytest.mark.parametrize("make, reason", [
    pytest.param(free_threaded, "free-threaded", marks=pytest.mark.conda),
    (of_unknown_version, "version is unknown"), (with_a_late_key, "32 pthread keys")])
def test_a_build_that_cannot_be_read_gets_one_warning(make, reason):
    target = make()
    assert "warning" not in profile(target).messages
    observer = Observer("profile", "-p", target.pid, *STACKS)
    target.send("spin 1000")
    observer.wait_for_message("warning")
    wait_for_cpu(target.pid, 0.3)
    [warning] = re.findall("warning.*", observer.stop())
    assert reason in warning
    frames = {frame for stack in folded() for frame in stack}
    assert any(LOOP in frame for frame in frames) and not any("py::" in frame for frame in frames)
    assert re.search(f"no Python frames, since .*{reason}",
                     jitsnoop("check", "-p", target.pid).stdout)


@every_version
def test_check_tells_what_a_python_gets(minor):
    said = jitsnoop("check", "-p", start(python(minor)).pid).stdout
    assert re.search(rf"CPython 3\.{minor}\.\d+: Python frames with lines", said)
    assert ("executors" in said) == (minor >= 13) and ("trampolines" in said) == (minor >= 12)
