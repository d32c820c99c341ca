"""What perf makes of an export, with code whose address is used again."""
import collections
import gzip
import json
import os
import re
import subprocess

import pytest

from harness import (JITSNOOP, Jit, Observer, PerfRecord, conda, in_jit_code, jit_counts,
                     jitsnoop, run, samples)

RESULTS = {"func_A": 0x1001, "neighbour": 0x1002, "func_B": 0x1003}


def record_reuse(*perf_options, arena="wx", **options):
    """A runs and is freed, B takes its place, and then unannounced code does."""
    jit = Jit()
    jit(f"arena {arena}")
    jit("add 0 func_A")
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-F", "2000", *perf_options, **options)
    phases = []

    def phase(name, place, *orders):
        for order in orders:
            jit(order)
        start = jit("now")
        jit(f"run {place} 100")
        phases.append((name, start, jit("now")))

    phase("func_A", 0)
    phase("neighbour", 1, "add 1 neighbour")
    phase("func_A", 0)
    phase("func_B", 0, "free 0", "early 0 func_B")
    phase("neighbour", 1)
    phase("[jit testjit]", 0, "free 0", "quiet 0")
    perf.stop()
    observer.stop()
    return phases


def assert_phases(path, phases):
    """The names come in exactly the order of the phases, each with a phase's worth of samples."""
    runs = []
    for sample in sorted(filter(in_jit_code, samples(path)), key=lambda s: s.time_ns):
        if not runs or runs[-1][0] != sample.symbol:
            runs.append([sample.symbol, 0])
        runs[-1][1] += 1
    assert [name for name, _ in runs] == [name for name, _, _ in phases]
    assert min(count for _, count in runs) > 50, runs


def assert_own_instructions(path):
    for name, result in RESULTS.items():
        text = run("perf", "annotate", "-i", path, "--stdio", "-s", name).stdout
        assert re.findall(r"mov +\$(0x[0-9a-f]+),%eax", text) == [hex(result)], text


def inject(path):
    with open(path, "rb") as marked:
        run("perf", "inject", "--jit", "-i", "-", "-o", "injected.data", stdin=marked)
    return "injected.data"


@pytest.mark.parametrize("arena", ["wx", "rwx", "memfd", "pkey"])
def test_samples_split_by_time(arena):
    phases = record_reuse("-k", "mono", arena=arena)
    assert set(jit_counts()) == {"[unknown]"}
    summary = jitsnoop("export", "-o", "out.data").stderr
    assert_phases("out.data", phases)
    for sample in filter(in_jit_code, samples("out.data")):
        assert any(sample.symbol == name and start <= sample.time_ns <= end
                   for name, start, end in phases)
    counts = jit_counts("out.data")
    total = sum(counts.values())
    assert f"named {total - counts['[jit testjit]']} of {total} JIT samples" in summary


def test_annotate_shows_each_functions_own_instructions():
    record_reuse("-k", "mono")
    jitsnoop("export", "-o", "out.data")
    assert_own_instructions("out.data")


@pytest.mark.parametrize("options", ["-k mono", "", "-z"])
def test_marker_and_stock_inject(options):
    phases = record_reuse(*options.split())
    jitsnoop("export", "--marker", "-o", "marked.data")
    run("perf", "inject", "--jit", "-i", "marked.data", "-o", "injected.data")
    assert_phases("injected.data", phases)
    assert_own_instructions("injected.data")


@pytest.mark.parametrize("options", [
    "", "-z", "-g", "--call-graph dwarf", "-z -g -k mono", "-k monotonic_raw", "-k boottime",
    "-e cpu-clock -e task-clock", "-e cpu-clock/call-graph=fp/ -e page-faults/period=100000/",
    "-e {cpu-clock,page-faults}:S", "-d --sample-cpu -R", "--buildid-mmap"])
def test_perf_data_as_people_record_it(options):
    phases = record_reuse(*options.split())
    jitsnoop("export", "-o", "out.data")
    assert_phases("out.data", phases)
    assert len(samples("out.data")) == len(samples())
    assert "func_B" in run("perf", "report", "-i", "out.data", "--stdio").stdout


@pytest.mark.parametrize("options", ["", "-z -k mono"])
def test_pipe_format(options):
    with open("piped.data", "wb") as piped:
        phases = record_reuse(*options.split(), output="-", stdout=piped)
    jitsnoop("export", "-i", "piped.data", "-o", "out.data")
    assert_phases("out.data", phases)
    run("sh", "-c", f"cat piped.data | {JITSNOOP} export --marker -i - -o marked.data")
    assert_phases(inject("marked.data"), phases)


def test_export_in_place_and_again():
    phases = record_reuse()
    jitsnoop("export", "-o", "perf.data")
    files = os.listdir("perf.data.jit")
    jitsnoop("export", "-o", "perf.data")
    assert_phases("perf.data", phases)
    assert os.listdir("perf.data.jit") == files


def test_recording_that_is_still_being_written():
    jit = Jit()
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid)
    jit("arena rwx")
    jit("add 0 just_compiled")
    jit("run 0 100")
    perf.stop()
    jitsnoop("export", "-o", "out.data")
    assert set(jit_counts("out.data")) == {"just_compiled"}
    observer.stop()


def test_samples_before_and_after_the_recording_get_no_name():
    jit = Jit()
    jit("arena rwx")
    jit("add 0 before")
    perf = PerfRecord("-p", jit.pid, "-k", "mono")
    jit("run 0 100")
    jit("free 0")
    jit("add 0 during")
    observer = Observer("record", "-p", jit.pid)
    jit("run 0 100")
    observer.stop()
    jit("add 0 after")
    jit("run 0 100")
    perf.stop()
    assert "before or after the recording" in jitsnoop("export", "-o", "out.data").stderr
    assert_phases("out.data", [(name, 0, 0) for name in ("[unknown]", "during", "[jit testjit]")])


@pytest.mark.parametrize("options, marker", [("-k mono", False), ("", False), ("-k mono", True)])
def test_unobserved_children_do_not_keep_their_parents_names(options, marker):
    """The arena stays writable, so perf hears nothing of the code that replaces the parent's."""
    jit = Jit()
    jit("arena rwx")
    jit("add 0 in_parent")
    observer = Observer("record", "--no-inherit", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, "-F", "2000", *options.split())
    jit("run 0 100")
    child = jit("fork")
    for order in "free 0", "add 0 in_child", "run 0 100":
        jit(order)
    jit("quit")
    jit("fork")
    grandchild = jit("fork")
    for order in "free 0", "add 0 in_grandchild", "run 0 100", "quit", "quit", "run 0 100":
        jit(order)
    perf.stop()
    observer.stop()
    summary = jitsnoop("export", "-o", "out.data", *["--marker"] * marker).stderr
    path = "injected.data" if marker else "out.data"
    if marker:
        run("perf", "inject", "--jit", "-i", "out.data", "-o", path)
    label = "[jit testjit]"
    for pid, name in (jit.pid, "in_parent"), (child, label), (grandchild, label):
        assert jit_counts(path, pid) == {name: jit_counts("perf.data", pid)["[unknown]"]}
    counts = jit_counts(path)
    assert f"named {counts['in_parent']} of {sum(counts.values())} JIT samples" in summary


def test_names_in_call_chains():
    record_reuse("-g")
    jitsnoop("export", "-o", "out.data")
    script = run("perf", "script", "-i", "out.data", "-F", "ip,sym").stdout
    leaves = collections.Counter(c.split()[1] for c in script.split("\n\n") if c.strip())
    assert min(leaves[name] for name in RESULTS) > 50


@pytest.mark.conda
def test_samply_reads_the_marker():
    record_reuse("-k", "mono")
    jitsnoop("export", "--marker", "-o", "marked.data")
    run(conda("samply", "samply"), "import", "--save-only", "-o", "profile.json.gz", "marked.data",
        stdin=subprocess.DEVNULL)
    profile = json.load(gzip.open("profile.json.gz"))
    strings = {string for thread in profile["threads"] for string in thread["stringArray"]}
    assert set(RESULTS) <= strings
