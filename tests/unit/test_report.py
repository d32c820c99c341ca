"""`report`, on made-up sample files whose numbers are known. A sample there is 10 ms."""
import os
import re
import shutil
import time
import xml.dom.minidom
from pathlib import Path

import pytest

from harness import fails, jitsnoop, json_lines
from sample_files import INLINED, START, Call, SampleFile, Thread, report, self_ms
from stacks import folded

SOURCE_ONLY, MACHINE_ONLY, UNSURE = 1, 2, 4
CONTAINER = "c0ffee" + "0" * 58


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    """START is 14:00 there."""
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")


def three_minutes():
    file = SampleFile()
    for minute, name in enumerate(["first", "second", "third"]):
        file.add(START + 60 * minute, ["main", name], minute + 1).end_block()
    return file


def test_table_has_self_and_total_time():
    file = SampleFile().add(START, ["main", "parse", "parse", "lex"], 60)
    file.add(START, ["main", "parse"], 25).add(START + 1, ["main", Call("read", tier="kernel")], 5)
    file.add(START + 1, ["main"], weight=10).write()
    result = jitsnoop("report")
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["Self", "seconds", "Total", "seconds", "Function"],
        ["60.00%", "0.60", "60.00%", "0.60", "[.]", "lex"],
        ["25.00%", "0.25", "85.00%", "0.85", "[.]", "parse"],
        ["10.00%", "0.10", "100.00%", "1.00", "[.]", "main"],
        ["5.00%", "0.05", "5.00%", "0.05", "[k]", "read"]]
    assert "91 samples from 2026-12-26 14:00:00 to 2026-12-26 14:00:01" in result.stderr
    assert list(report("-n", 2)) == ["lex", "parse"]


def test_tiers_are_one_row_under_the_most_sampled_name():
    file = SampleFile()
    for mark, tier, line, count in ("~", "interpreter", 4, 1), ("*", "turbofan", 7, 3):
        file.add(START, [Call(f"JS:{mark}f", "JS:f", tier, "a.js", "v8", line=line)], count)
    file.write()
    assert report() == {"JS:*f": {"name": "JS:*f", "runtime": "v8", "self_ns": 40_000_000,
                                  "total_ns": 40_000_000, "file": "a.js", "line": 7}}
    rows = json_lines(jitsnoop("report", "--json", "--lines").stdout)
    assert [(row["line"], row["self_ns"]) for row in rows] == [(7, 30_000_000), (4, 10_000_000)]


def test_frames_are_chosen_when_they_are_reported():
    SampleFile().add(START, ["main", Call("Interpreter", flags=MACHINE_ONLY),
                             Call("run", flags=SOURCE_ONLY),
                             Call("guess", flags=SOURCE_ONLY | UNSURE | INLINED)]).write()
    for options, stack in {(): ("run", "guess"), ("--inlined", "sure"): ("run",),
                           ("--frames", "machine"): ("Interpreter",)}.items():
        jitsnoop("report", *options, "--folded", "stacks.folded")
        assert folded() == {("main", "main", *stack): 1}


@pytest.mark.parametrize("since, until", [
    (f"@{START + 60}", f"@{START + 120}"), (f"@{START}.01", f"@{START + 60}.01"),
    ("2026-12-26 14:01", "2026-12-26 14:01:30"),
    ("2026-12-26T13:01:00Z", "2026-12-26T08:01:59.5-05:00")])
def test_window_includes_its_start_and_not_its_end(since, until):
    three_minutes().write()
    assert self_ms("--since", since, "--until", until) == {"second": 20}
    assert self_ms("--since", since) == {"second": 20, "third": 30}
    assert self_ms("--until", until) == {"first": 10, "second": 20}


def test_durations_are_that_long_ago():
    SampleFile().add(time.time() - 7200, ["old"]).add(time.time() - 1200, ["new"]).write()
    assert self_ms("--since", "1h") == {"new": 10}
    assert self_ms("--since", "1d", "--until", "90m") == {"old": 10}


def test_an_empty_window_says_what_is_covered():
    three_minutes().write()
    SampleFile().add(START + 7200, ["late"]).write(number=2, finished=False)
    fails("report", "--until", "2026-12-26 09:00", saying=[
        "no samples until 2026-12-26 09:00:00", "2026-12-26 14:00:00 to 2026-12-26 14:02:01, "
        "2026-12-26 16:00:00 to 2026-12-26 16:00:01"])
    fails("report", "--comm", "ap", saying=["none of the 6 samples passes", "stars"],
          prefix=["sh", "-c", 'rm jitsnoop.data/samples-2.bin; exec "$@"', "sh"])


@pytest.mark.parametrize("options, cause", [
    (("--since", "yesterday"), "14:05"), (("--until", "2026-02-30 10:00"), "--until"),
    (("--since", "10"), "10m"), (("--since", "5m", "--until", "10m"), "not before"),
    (("jitsnoop.data",), "-i jitsnoop.data"), (("--json", "--folded", "-"), "standard output"),
    (("--baseline", "x", "-o", "y"), "perf diff")])
def test_usage_errors(options, cause):
    fails("report", *options, saying=[cause], status=2)


def test_what_is_no_recording():
    fails("report", saying=["jitsnoop.data", "No such file"])
    fails("report", "-i", ".", saying=["not a recording"])
    fails("report", "-i", three_minutes().write(), saying=["give the folder"])


def test_filters():
    file = SampleFile()
    file.add(START, ["main", "serve"], 1, Thread("java", "http-1", "/web/a", None, 10, 11))
    file.add(START, ["main", "collect"], 2, Thread("java", "GC", "/web/a", None, 10, 12))
    file.add(START, ["loop", "serve"], 4,
             Thread("node", "node", "/webby", CONTAINER, 20, 20, "cart-7f9", "shop"))
    file.write()
    for options, expected in {
            ("-p", 10): {"serve": 10, "collect": 20}, ("-p", "20,30"): {"serve": 40},
            ("--comm", "j*"): {"serve": 10, "collect": 20}, ("--thread", "http-?"): {"serve": 10},
            ("--thread", "GC", "--thread", "node"): {"collect": 20, "serve": 40},
            ("--container", "C0FFEE"): {"serve": 40}, ("--grep", "lo*"): {"serve": 40},
            ("--pod", "cart-*"): {"serve": 40}, ("--namespace", "shop"): {"serve": 40},
            ("--cgroup", "/sys/fs/cgroup/web/"): {"serve": 10, "collect": 20},
            ("--grep", "serve", "--comm", "java"): {"serve": 10}}.items():
        assert self_ms(*options) == expected, options


def test_recordings_are_merged_and_none_counts_twice():
    three_minutes().write("a")
    SampleFile(period_ns=50_000_000).add(START, ["main", "first"]).write("b/old/3")
    os.symlink("a", "again")
    assert self_ms("-i", "a", "-i", "b", "-i", "again") == {"first": 60, "second": 20, "third": 30}


def test_baseline_compares_shares():
    before = SampleFile().add(START, ["main", "same"], 50).add(START, ["main", "gone"], 50)
    before.write()
    before.write("before")
    after = SampleFile().add(START + 60, ["main", "same"], 10).add(START + 60, ["main", "new"], 10)
    after.write(number=2)
    since = "--since", f"@{START + 60}"
    for baseline in ("--baseline", "before"), ("--baseline-until", f"@{START + 60}"):
        assert [(name, row["self_change_percent"]) for name, row in
                report(*since, *baseline).items()] == [("new", 50), ("main", 0), ("same", 0),
                                                       ("gone", -50)]
    lines = jitsnoop("report", *since, "--baseline", "before", "-n", 2).stdout.splitlines()
    assert [line.split()[:3] + line.split()[-1:] for line in (lines[1], lines[-1])] == [
        ["+50.00%", "0.00%", "50.00%", "new"], ["-50.00%", "50.00%", "0.00%", "gone"]]
    assert jitsnoop("report", *since, "--baseline", "before", "--folded", "-").stdout == (
        "main;main;gone 50 0\nmain;main;new 0 10\nmain;main;same 50 10\n")
    fails("report", "--baseline-until", "@5", saying=["baseline: no samples"])


def test_folded_stacks_count_ticks_or_else_nanoseconds():
    SampleFile().add(START, ["deep"], 2, weight=3).write()
    assert jitsnoop("report", "--folded", "-").stdout == "main;deep 6\n"
    SampleFile(period_ns=1000).add(START, ["fast"]).write(number=2)
    assert jitsnoop("report", "--folded", "-").stdout == "main;deep 60000000\nmain;fast 1000\n"


def test_baseline_leaves_out_what_differs_between_runs():
    for folder, address in ("before", "0x000000080000a408"), ("after", "0x00007f00c4001000"):
        name = f"void App$$Lambda/{address}.run()"
        SampleFile().add(START, [Call(name, tier="c2", runtime="hotspot")]).write(folder)
    compare = "-i", "after", "--baseline", "before"
    assert [row["self_change_percent"] for row in report(*compare).values()] == [0]
    assert len(report(*compare, "--names", "full")) == 2


def test_a_files_text_stays_text():
    name = b"\x1b]0;x\x07<b>&\"\n;\xff"
    SampleFile().add(START, [Call(name, file=name, line=1)], 5, Thread(name, name)).write()
    table = jitsnoop("report", "--lines", "--flamegraph", "f.svg", "--folded", "stacks.folded")
    clean = r'\x1b]0;x\x07<b>&"\x0a;\xff'
    assert table.stdout.endswith(f"[.] {clean} ({clean}:1)\n") and list(report()) == [clean]
    assert [len(stack) for stack in folded()] == [2] and xml.dom.minidom.parse("f.svg")


def test_dropped_samples_are_told():
    file = three_minutes()
    file.drop(7)
    file.write()
    assert "dropped 7 samples" in jitsnoop("report").stderr
    assert "dropped" not in jitsnoop("report", "--until", f"@{START + 30}").stderr


def test_a_file_cut_anywhere_gives_its_whole_blocks_and_a_warning():
    file = three_minutes()
    whole = file.content()
    ends = [whole.index(block) + len(block) for block in file.blocks]
    SampleFile().add(START, ["other"]).write(number=2)
    for size in range(len(whole)):
        Path("jitsnoop.data/samples-1.bin").write_bytes(whole[:size])
        result = jitsnoop("report", "--folded", "-")
        assert len(result.stdout.splitlines()) == 1 + sum(end <= size for end in ends)
        assert "warning: jitsnoop.data/samples-1.bin is cut short" in result.stderr


def test_a_damaged_byte_anywhere_gives_no_wrong_sample():
    whole = three_minutes().content()
    SampleFile().add(START, ["other"]).write(number=2)
    stacks = ["main;main;first 1", "main;main;second 2", "main;main;third 3"]
    for at in range(len(whole)):
        Path("jitsnoop.data/samples-1.bin").write_bytes(
            whole[:at] + bytes([whole[at] ^ 0x21]) + whole[at + 1:])
        result = jitsnoop("report", "--folded", "-")
        *lines, last = result.stdout.splitlines()
        assert lines == stacks[:len(lines)] and last == "main;other 1"
        assert re.search("warning: .*samples-1.bin is (damaged|cut short)", result.stderr), at
    assert lines == stacks and "up to 2026-12-26 14:02:00 are whole" in result.stderr


def test_what_is_no_file_is_passed_over():
    three_minutes().write()
    os.mkfifo("jitsnoop.data/samples-2.bin")
    os.mkdir("jitsnoop.data/samples-3.bin")
    assert jitsnoop("report").stderr.count("warning: cannot read") == 2


def test_an_output_that_cannot_be_written_is_refused_first():
    three_minutes().write()
    fails("report", "--folded", "stacks.folded", "--flamegraph", "no/f.svg", saying=["no/f.svg"])
    assert not os.path.exists("stacks.folded")
    shutil.rmtree("jitsnoop.data")
    fails("report", "-o", "perf.data", saying=["jitsnoop.data"])
    assert not os.listdir()
