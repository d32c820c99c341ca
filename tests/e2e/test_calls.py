"""`calls` on programs built with XRay's sleds, against known counts and XRay's own log."""
import collections
import csv
import glob
import io
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import SOURCES, WORKLOADS, Observer, Process, jitsnoop, json_lines, run

MS = 1_000_000
THOUSAND = WORKLOADS / "xray-thousand"
LEAF, TAIL, RECURSE = "work::leaf(long)", "work::tail(long)", "work::recurse(long)"
NAP, HOLD = "work::nap(long, char)", "work::hold()"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xray")

    def build(version=14):
        program = folder / f"sleds-{version}"
        if not program.exists():
            run(f"clang-{version}", "-O1", "-fxray-instrument", SOURCES / "calls/sleds.cc",
                "-fxray-instruction-threshold=100000", "-lstdc++", "-pthread", "-o", program)
        return program
    return build


@pytest.fixture(params=[14, 19])
def version(request):
    return request.param


class Target(Process):
    def __init__(self, *argv, **options):
        super().__init__(*argv, **options)
        self("mix 1")

    def __call__(self, order):
        self.send(order)
        return int(self.read_line())


def attach(target, *argv):
    return Observer("calls", "-p", target.pid, "--json", *argv)


def rows_of(observer):
    observer.popen.send_signal(signal.SIGINT)
    rows = json_lines("\n".join(iter(observer.read_line, None)))
    observer.finish()
    return rows


def results(observer):
    return {row["name"]: row for row in rows_of(observer)}


def mixed(count):
    return {LEAF: 2 * count, TAIL: count, RECURSE: 7 * count}


def account(version, program, log):
    table = run(f"llvm-xray-{version}", "account", log, f"--instr_map={program}", "--format=csv")
    assert "rror" not in table.stderr
    return {int(row["funcid"]): int(row["count"])
            for row in csv.DictReader(io.StringIO(table.stdout))}


def test_counts_are_exact_with_recursion_tail_calls_and_threads(build, version):
    target = Target(build(version))
    unprobed = target("mix 1001")
    observer = attach(target, "-f", "work::*")
    assert target("mix 1001") == unprobed
    target("threads 1001")
    rows = results(observer)
    assert {name: row["calls"] for name, row in rows.items()} == mixed(4004)
    for row in rows.values():
        assert row["pid"] == target.pid and row["timed"] == row["calls"] and "partial" not in row
        assert 0 < row["median_ns"] <= row["p99_ns"] <= row["max_ns"] < row["total_ns"]
    assert re.search(r"added about \d+\.\d us to each call", observer.messages)
    assert target("mix 1001") == unprobed


@pytest.mark.parametrize("options", [[], ["--count-only"], ["--classic-links"]])
def test_a_command_is_counted_from_its_first_call(build, options):
    result = jitsnoop("calls", "-f", "work::leaf", "-f", "_ZN4work4tailEl", *options, "--", build(),
                      input="mix 101\n")
    _, header, *rows = result.stdout.splitlines()
    timed = options != ["--count-only"]
    assert header.split() == ["PID", "CALLS", *["TOTAL", "MEDIAN", "P99", "MAX"] * timed,
                              "FUNCTION"]
    assert {row.split()[-1]: row.split()[1] for row in rows} == {LEAF: "202", TAIL: "101"}
    assert f"through {4 if timed else 2} sleds" in result.stderr


def test_times_lie_between_the_sleep_and_what_the_caller_measured(build, version):
    target = Target(build(version))
    observer = attach(target, "-f", "work::nap")
    sleeps = [2, 4, 10, 20, 60]
    measured = sorted(target(f"nap {ms}") for ms in sleeps)
    nap = results(observer)[NAP]
    assert sum(sleeps) * MS <= nap["total_ns"] <= sum(measured)
    assert 60 * MS <= nap["p99_ns"] == nap["max_ns"] <= measured[-1]
    # A percentile is the middle of a bucket that is a sixteenth wide.
    assert 10 * MS * 31 / 32 <= nap["median_ns"] <= measured[2] * 33 / 32


def test_calls_that_are_cut_short_do_not_corrupt_later_times(build, version):
    target = Target(build(version))
    target("hold")
    observer = attach(target, "-f", "work::*", "--xray-log", "log")
    target("release")
    measured = []
    for cut_short in "throw 50", "jump 50":
        target(cut_short)
        measured.append(target("nap 1"))
    target("hold")
    held = target("release")
    rows = results(observer)
    assert (rows[NAP]["calls"], rows[NAP]["timed"]) == (4, 2)
    assert 2 * MS <= rows[NAP]["total_ns"] <= sum(measured)
    assert rows[HOLD]["calls"] == rows[HOLD]["timed"] == 1 and rows[HOLD]["total_ns"] <= held
    assert "2 calls have no time" in observer.messages
    assert sorted(account(version, build(version), "log").values()) == [1, 4]


def test_the_log_equals_xrays_own_and_suits_its_tools(build, version):
    program, orders = build(version), "mix 101\nthreads 11\nnap 1\n"
    run(program, input=orders, env={
        "XRAY_OPTIONS": "patch_premain=true xray_mode=xray-basic xray_logfile_base=own.",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0"})
    [own] = glob.glob("own.*")
    result = jitsnoop("calls", "-f", "*", "--xray-log", "log", "--", program, input=orders)
    assert "0 events lost" in result.stderr
    counts = account(version, program, "log")
    assert counts == account(version, program, own)
    assert set(counts.values()) >= set(mixed(134).values())
    tool, symbols = f"llvm-xray-{version}", f"--instr_map={program}"
    assert "work::recurse" in run(tool, "stack", symbols, "log").stdout
    converted = run(tool, "convert", "--symbolize", symbols, "--output-format=yaml", "log").stdout
    assert converted.count("function-tail-exit") == 134 and "work::leaf" in converted


def test_events_are_streamed_as_they_happen(build):
    target = Target(build())
    observer = attach(target, "-f", "work::leaf", "-f", "work::tail", "--events")
    target("mix 1")
    events = json_lines("\n".join(observer.read_line() for _ in range(6)))
    assert [(e["event"], e["name"]) for e in events] == [
        ("entry", LEAF), ("exit", LEAF), ("entry", TAIL), ("tail", TAIL), ("entry", LEAF),
        ("exit", LEAF)]
    assert all(e["pid"] == e["tid"] == target.pid for e in events)
    assert events[1]["duration_ns"] == events[1]["time_ns"] - events[0]["time_ns"]
    assert results(observer)[TAIL]["total_ns"] == events[3]["duration_ns"]


def test_a_reader_that_stalls_does_not_keep_it(build):
    """The lines come to more than a pipe holds."""
    target = Target(build())
    observer = attach(target, "-f", "work::leaf", "--events")
    target("mix 1001")
    dropped = re.search(r"(\d+) lines were dropped", observer.stop(status=1))
    assert "2002 calls of 1 XRay functions" in observer.messages
    assert int(dropped[1]) + observer.popen.stdout.read().count(b"\n") == 2 * 2002 + 1


def test_lost_events_are_reported_and_leave_the_counts_and_the_log_sound(build):
    target = Target(build())
    observer = attach(target, "-f", "work::*", "--xray-log", "log", "--ring-size", "64K")
    os.kill(observer.pid, signal.SIGSTOP)
    target("mix 1001")
    os.kill(observer.pid, signal.SIGCONT)
    target("mix 11")
    assert {name: row["calls"] for name, row in results(observer).items()} == mixed(1012)
    lost = int(re.search(r"(\d+) events lost", observer.messages)[1])
    assert 10000 < lost < 2 * 10120 and "--ring-size" in observer.messages
    assert 0 < sum(account(14, build(), "log").values()) <= 10120 - lost / 2 + 7


def test_a_forked_child_is_counted_by_itself(build):
    target = Target(build())
    observer = attach(target, "-v", "-f", "work::tail")
    child = target("fork")
    observer.wait_for_message(f"PID {child}: attached")
    target("mix 5")
    target("quit")
    target("mix 3")
    assert {(r["pid"], r["calls"], "partial" in r) for r in rows_of(observer)} == {
        (child, 5, True), (target.pid, 3, False)}


def test_a_thousand_sleds_need_uprobe_multi():
    result = jitsnoop("calls", "--json", "-f", "f???", "--", THOUSAND, input="go\ngo\ngo\n")
    rows = json_lines(result.stdout.replace("done\n", ""))
    assert collections.Counter(row["calls"] for row in rows) == {3: 500}
    assert "through 1000 sleds" in result.stderr
    refused = jitsnoop("calls", "--classic-links", "-f", "f???", "--", THOUSAND, status=1)
    assert "1000 sleds would take 110 s to detach" in refused.stderr and not refused.stdout


@pytest.mark.guest
@pytest.mark.parametrize("scope", ["-p", "-a"])
def test_sleds_on_an_older_kernel(scope):
    target = Process(THOUSAND)
    target.expect("done")
    observer = Observer("calls", "--json", "-f", "f10[01]", scope, *[target.pid] * (scope == "-p"))
    for _ in range(3):
        target.send("go")
        target.expect("done")
    assert {name: (row["calls"], row["timed"]) for name, row in results(observer).items()} == {
        "f100": (3, 3), "f101": (3, 3)}


def test_a_stripped_binarys_functions_go_by_their_ids(build):
    run("strip", "-o", "bare", build())
    result = jitsnoop("calls", "--json", "-f", "bare#1", "--", "./bare", input="mix 3\n")
    [row] = json_lines(result.stdout)[1:]
    assert (row["name"], row["calls"]) == ("bare#1", 6)


def test_sleds_that_xray_has_patched_are_left_alone(build):
    target = Target(build())
    observer = attach(target, "-f", "work::*")
    target("mix 1")
    target("patch")
    assert results(observer)[LEAF]["partial"]
    assert "its calls since then are missing" in observer.messages
    refused = jitsnoop("calls", "-p", target.pid, "-f", "work::*", status=1)
    assert "XRay's own runtime patches its sleds" in refused.stderr
    assert target("mix 1") == 9
    refused = jitsnoop("calls", "-f", "work::*", "--", build(), status=1,
                       env={**os.environ, "XRAY_OPTIONS": "verbosity=0 patch_premain=true"})
    assert "run it without XRAY_OPTIONS" in refused.stderr


def test_a_table_that_points_into_an_instruction_is_refused(build):
    run("objcopy", "--dump-section", "xray_instr_map=table", build(), "bad")
    table, program = Path("table").read_bytes(), Path("bad").read_bytes()
    moved = struct.pack("<q", struct.unpack_from("<q", table)[0] + 1) + table[8:]
    Path("bad").write_bytes(program.replace(table, moved))
    refused = jitsnoop("calls", "-f", "*", "--", "./bad", status=1)
    assert "bad is not probed: its XRay sled table does not fit its code" in refused.stderr


def test_messages(build):
    def message(*argv, status=1):
        result = jitsnoop("calls", *argv, status=status, input="")
        assert not result.stdout
        return result.stderr

    target, plain = Target(build()), Process("cat")
    assert "no function matches" in message("-p", target.pid, "-f", "leaf")
    assert "no function matches;" in message("-f", "leaf", "--", build())
    assert "no XRay sleds and no JIT" in message("-p", plain.pid, "-f", "*")
    assert "-fxray-instrument" in message("-f", "*", "--", "true")
    assert "cannot write no/log" in message("-p", target.pid, "-f", "*", "--xray-log", "no/log")
    assert "-f GLOB" in message("-p", target.pid, status=2)
    assert "--count-only" in message("-p", target.pid, "-f", "*", "--count-only", "--xray-log", "x",
                                     status=2)
    assert not os.listdir()
