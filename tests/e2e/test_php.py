"""PHP with no profiling flag. The oracles are opcache's own perf map and debug_backtrace()."""
import os
import shutil
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, Process, conda, final_names, jit_counts, jitsnoop,
                     named_share, run, symbols, wait_until)
from oracle import agreement
from stacks import folded, is_jit, perf_stacks, reaches_root

WORK = SOURCES / "php/work.php"
JIT = {"opcache.enable_cli": 1, "opcache.jit": "tracing", "opcache.jit_buffer_size": "16M",
       "opcache.file_update_protection": 0}
OWN_MAP = {"opcache.jit_debug": 16}
FOLD = "--folded", "stacks.folded", "--lines"


@pytest.fixture(params=["debian", pytest.param("conda", marks=pytest.mark.conda)])
def php(request):
    """Debian's is a stripped 8.2, and conda-forge's is 8.5."""
    yield "/usr/bin/php" if request.param == "debian" else conda("php", "php")
    for process in Process.started:
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def defines(settings):
    return [f"-d{name}={value}" for name, value in settings.items()]


def start(php, settings):
    target = Process(php, *defines(settings), WORK)
    target.expect("running")
    return target


def traces_in(functions):
    return {(int(f["start"], 16), f["size"]): f["name"] for f in functions if f["tier"] == "trace"}


def assert_same_traces(pid, ours):
    """The name of a side trace may end early."""
    lines = (line.split(" ", 2) for line in Path(f"/tmp/perf-{pid}.map").read_text().splitlines())
    theirs = {(int(start, 16), int(size, 16)): name for start, size, name in lines
              if name.startswith("TRACE-")}
    assert len(theirs) > 50 and ours.keys() == theirs.keys()
    assert [(name, theirs[place]) for place, name in ours.items()
            if not f"{theirs[place]}$".startswith(f"{name}$")] == []
    whole = sum(name == theirs[place] for place, name in ours.items())
    print(f"{whole} of {len(theirs)} names are whole")
    assert whole >= 0.8 * len(theirs)


def test_names_are_those_of_the_own_map(php):
    target = start(php, JIT | OWN_MAP)
    target.do("run 300", "generate 1", "generate 2")
    recorder = Observer("record", "--interval", "0.05", "-p", target.pid)
    target.do(*(f"generate {n}" for n in range(3, 7)))
    walked = traces_in(symbols("-p", target.pid))
    wait_until(lambda: traces_in(symbols("-i", "jitsnoop.data")).keys() == walked.keys())
    assert "warning" not in recorder.stop()
    assert_same_traces(target.pid, walked)
    assert_same_traces(target.pid, traces_in(symbols("-i", "jitsnoop.data")))


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_perf_names_earlier_and_new_traces_and_reaches_the_root(php, sampler):
    target = start(php, JIT)
    target.do("run 300")
    observer = Observer("profile", "-p", target.pid, "-F", "999", "-g", "--frames", "machine",
                        "--sampler", sampler)
    target.do("run 10000", *(f"generate {n}" for n in range(8)))
    assert "warning" not in observer.stop()
    stacks = [stack for stack in perf_stacks() if stack and is_jit(stack[0])]
    print(f"{named_share():.2%} named, {sum(map(reaches_root, stacks))} of {len(stacks)} whole")
    assert named_share() >= 0.99 and sum(map(reaches_root, stacks)) >= 0.95 * len(stacks)
    assert any("$made7" in name for name in jit_counts())
    assert any("$Shop\\Cart::total$" in name for name in jit_counts())


def spell(call):
    is_php = call.name.startswith(("Shop\\", "{closure", "[php function")) or call.file and (
        call.file.endswith(".php"))
    if is_php or call.name in ("array_map", "Generator::current"):
        return f"{call.name}:{call.line}"


def assert_callers_agree(least=1):
    share, count, wrong = agreement(folded(), "traces", "traceAndSpin", spell)
    print(f"{share:.2%} of {count} callers agree")
    assert count > 1000 and share >= least, wrong[:3]


@pytest.mark.parametrize("settings", [JIT, JIT | {"opcache.jit": "off"}, {}],
                         ids=["jit", "cached", "plain"])
def test_callers_agree_with_debug_backtrace(php, settings):
    target = start(php, settings)
    target.do("run 300")
    observer = Observer("profile", "-p", target.pid, "-F", "999", *FOLD)
    target.do("trace 90")
    assert "warning" not in observer.stop()
    assert_callers_agree()


def test_the_table_has_php_functions_and_check_tells_the_truth(php):
    target = start(php, {})
    observer = Observer("profile", "-p", target.pid, "-F", "999")
    target.do("run 3000")
    observer.stop()
    assert observer.read_line().split("] ")[1] in ("Shop\\Cart::total", "Shop\\price")
    target = start(php, JIT)
    target.do("run 300")
    text = jitsnoop("check", "-p", target.pid).stdout
    assert "interpreted calls with lines; traces, earlier and new" in text
    assert "GDB" not in text or "nothing is registered there" in text


class Pool(Process):
    """Debian's php-fpm, with two workers."""

    def __init__(self):
        Path("fpm.conf").write_text(f"[global]\nerror_log = fpm.log\n[pool]\nuser = root\n"
                                    f"listen = {os.getcwd()}/fpm\npm = static\npm.max_children = 2")
        for source in WORK.parent.iterdir():
            shutil.copy(source, ".")
        super().__init__("/usr/sbin/php-fpm8.2", "-F", "-R", "-p", os.getcwd(), "-y", "fpm.conf",
                         *defines(JIT))
        wait_until(Path("fpm").exists)

    def __call__(self, order):
        """Gives the worker's PID."""
        answer = run("cgi-fcgi", "-bind", "-connect", "fpm", env={
            "SCRIPT_FILENAME": f"{os.getcwd()}/work.php", "REQUEST_METHOD": "GET",
            "QUERY_STRING": f"order={order}"}).stdout
        return int(answer.split("done ")[1])


@pytest.fixture
def pool():
    pool = Pool()
    yield pool
    pool.popen.terminate()
    pool.wait()


def test_each_worker_of_fpm_has_the_code_that_another_has_compiled(pool):
    pool("run 300")
    observer = Observer("profile", "-p", pool.pid, "-F", "999", *FOLD)
    workers = {pool(f"generate {n // 2}") for n in range(8)}
    for _ in range(30):
        pool("trace 4")
    assert "warning" not in observer.stop() and len(workers) == 2
    assert named_share() >= 0.99
    for worker in workers:
        assert any("$made" in name for name in jit_counts(pid=worker))
    # A closure goes with its request, and may then have no line.
    assert_callers_agree(least=0.995)


def test_names_end_when_opcache_is_restarted(pool):
    worker = pool("generate 1")
    recorder = Observer("record", "--interval", "0.05", "-p", pool.pid)
    pool("reset 0")
    wait_until(lambda: pool("generate 2") and "made1" not in str(symbols("-p", worker)))

    def has_caught_up():
        names = " ".join(final_names(worker))
        return "made1" not in names and "made2" in names

    wait_until(has_caught_up)
    recorder.stop()
