"""Which samples the reports count, how much each weighs, and perf.data from elsewhere."""
import collections
import re
from pathlib import Path

import pytest

from harness import (JITSNOOP, WORKLOADS, Jit, Observer, PerfRecord, children, fails, frozen,
                     jit_counts, jitsnoop, run, samples, wait_until)
from perf_data import PerfData
from stacks import folded, perf_stacks, reaches_root

FOLD = "--folded", "stacks.folded"
HARDWARE, CYCLES, INSTRUCTIONS = 0, 0, 1
DEFER_CALLCHAIN = 38


def record(*perf_options):
    jit = Jit()
    jit("add 0 hot")
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-F", "1000", *perf_options)
    jit("run 0 100")
    perf.stop()
    observer.stop()


def periods_by_symbol():
    periods = collections.Counter()
    for line in run("perf", "script", "-G", "-F", "period,ip,sym").stdout.splitlines():
        period, _, symbol = line.split(None, 2)
        periods[symbol.strip()] += int(period)
    return periods


@pytest.mark.parametrize("second, counted", [(CYCLES, 2), (INSTRUCTIONS, 1)])
def test_one_event_on_two_kinds_of_core(second, counted):
    record("-e", "cpu-clock", "-e", "task-clock")
    events = collections.Counter(run("perf", "script", "-F", "event").stdout.split())
    data = PerfData()
    data.set_event(0, HARDWARE, 8 << 32 | CYCLES)
    data.set_event(1, HARDWARE, 4 << 32 | second)
    data.save()
    messages = jitsnoop("export", "-o", "out.data", *FOLD).stderr
    expected = [events["cpu-clock:"], events["task-clock:"]]
    assert min(expected) > 50 and sum(folded().values()) == sum(expected[:counted])
    assert ("only the first event" in messages) == (counted == 1)


def test_samples_weigh_as_much_as_their_periods():
    def attempt():
        """After the faults of the start, perf may choose a period that skips a whole function."""
        table = jitsnoop("profile", "-e", "page-faults:u", "-F", "500", *FOLD, "--flamegraph",
                         "f.svg", "--", WORKLOADS / "faults").stdout
        return {"fault_often", "fault_seldom"} <= {s.symbol for s in samples()} and table

    table = wait_until(attempt, "samples of both functions")
    periods, counts = periods_by_symbol(), collections.Counter(s.symbol for s in samples())
    assert len({periods[name] // counts[name] for name in ("fault_often", "fault_seldom")}) == 2
    for name in "fault_often", "fault_seldom":
        share = 100 * periods[name] / periods.total()
        assert sum(n for stack, n in folded().items() if stack[-1] == name) == periods[name]
        assert f"{share:.2f}%  [.] {name}\n" in table
        assert re.search(rf">{name} \({counts[name]} samples?, {share:.1f}%",
                         Path("f.svg").read_text())


def test_samples_that_perf_loses_are_told():
    jit = Jit()
    jit("add 0 hot")
    observer = Observer("profile", "-e", "cpu-clock", "-g", "-F", "2000", "-p", jit.pid)
    with frozen(*children(observer.pid)):
        jit("run 0 500")
    jit("run 0 100")
    messages = observer.stop()
    script = run("perf", "script", "--show-lost-events", "-F", "pid").stdout
    lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", script)))
    assert lost > 100 and int(re.search(r"perf lost (\d+) samples", messages)[1]) >= lost


def test_attributes_after_the_data():
    record("--call-graph", "dwarf")
    data = PerfData()
    data.move_attrs_to_the_end()
    data.save("moved.data")
    jitsnoop("export", "-i", "moved.data", "-o", "out.data")
    jitsnoop("export", "-o", "plain.data")
    assert jit_counts("out.data") == jit_counts("plain.data")
    stacks = [stack for stack in perf_stacks("out.data") if stack[0].symbol == "hot"]
    assert len(stacks) > 50 and all(map(reaches_root, stacks))


def test_deferred_call_chains_are_refused_by_name():
    record("-g")
    data = PerfData()
    data.set_flag(0, DEFER_CALLCHAIN)
    data.save()
    fails("export", "-o", "out.data", saying=["deferred call chains", "without `defer`"])
    fails("profile", "--call-graph", "fp,defer", "--", "true", saying=["`defer`"], status=2)


@pytest.mark.parametrize("program", ["gzip", "xz", "zstd", "bzip2"])
def test_compressed_file_is_named_as_such(program):
    record()
    run("sh", "-c", f"{program} -c perf.data > 'my file'")
    message = jitsnoop("export", "-i", "my file", "-o", "out.data", status=1).stderr
    [command] = re.findall("is compressed; pipe `(.*)` into this command, with -i -", message)
    run("sh", "-c", f"{command} | {JITSNOOP} export -i - -o out.data")
    assert set(jit_counts("out.data")) == {"hot"}


def test_only_another_byte_order_is_blamed_on_it():
    Path("perf.data").write_bytes(b"2ELIFREP" + bytes(200))
    fails("export", "-o", "out.data", saying=["big-endian"])
    Path("perf.data").write_text("no samples here, only text")
    assert "endian" not in jitsnoop("export", "-o", "out.data", status=1).stderr


@pytest.mark.parametrize("argv", ["export -o c -i a -i b", "export -o c --dir a --dir b",
                                  "symbols -i a -i b"])
def test_second_input_is_refused(argv):
    fails(*argv.split(), saying=["given twice", "'a' and 'b'"], status=2)
