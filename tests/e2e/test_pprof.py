"""--pprof, and the server's endpoint, as pprof and speedscope read them."""
import calendar
import gzip
import re
import sys
import time
from pathlib import Path

import pytest

from browser import Browser
from harness import (CACHE, SOURCES, TESTJIT, Jit, Observer, Process, jitsnoop, json_lines, run,
                     wait_until)
from jvm import DEBIAN, Java
from pprof import Line, Mapping, Raw, pprof, top
from sample_files import INLINED, START, Call, SampleFile, Thread
from serving import Server

FILE = "out.pb.gz"
TICK = 10 ** 7
SYMBOLIZED = "[FN][FL][LN][IN]"
MARK = 1 << 5


def java(name, line, tier="C2", flags=0):
    return Call(name, tier=tier, runtime="hotspot", file="Shop.java", line=line, flags=flags)


def write(samples, *options):
    samples.write()
    jitsnoop("report", "--pprof", FILE, *options)
    return Raw(FILE)


def reported(*options):
    """As top() gives pprof's. That writes a line after the name, and tidies the file's path."""
    rows = json_lines(jitsnoop("report", "--json", *options).stdout)
    with_lines = "--lines" in options
    return {f"{row['name']} {row['file']}:{row['line']}" if with_lines else row["name"]:
            (row["self_ns"], row["total_ns"])
            for row in rows if not with_lines or row.get("line") and row["runtime"] != "native"}


def test_inlined_calls_are_lines_of_one_location():
    outer, middle = java("outer", 3), java("middle", 7, flags=INLINED)
    raw = write(SampleFile()
                .add(START, ["main", outer, middle, java("inner", 11, flags=INLINED)], 5)
                .add(START, ["main", outer, middle, java("called", 20)], 3)
                .add(START, [Call("[incomplete]", tier=None, flags=MARK), middle], 2))
    assert {sample.count: [[line.name for line in location.lines] for location in sample.locations]
            for sample in raw.samples} == {5: [["inner", "middle", "outer"], ["main"]],
                                           3: [["called"], ["middle", "outer"], ["main"]],
                                           2: [["middle"], ["[incomplete]"]]}
    assert raw.samples[0].locations[0].lines == (
        ("inner", "Shop.java", 11), ("middle", "Shop.java", 7), ("outer", "Shop.java", 3))
    assert top(FILE, "-noinlines")["outer"] == (5 * TICK, 8 * TICK)


def test_tiers_are_one_function_and_a_label():
    def script(mark, tier, **place):
        return ["main", Call(f"JS:{mark}f a.js:1:2", "JS:f a.js:1:2", tier, runtime="v8", **place)]

    write(SampleFile().add(START, script("~", "interpreter", file="a.js", line=4), 2)
          .add(START, script("*", "turbofan", file="a.js", line=4), 7)
          .add(START, script("^", "sparkplug")))
    assert top(FILE) == reported() == {"JS:*f a.js:1:2": (10 * TICK, 10 * TICK),
                                       "main": (0, 10 * TICK)}
    assert top(FILE, "-filefunctions")["JS:*f a.js:1:2 a.js"] == (10 * TICK, 10 * TICK)
    assert top(FILE, "-tagfocus=tier=interpreter")["main"] == (0, 2 * TICK)


def test_labels_times_and_mappings():
    library = dict(binary="/lib/libz.so", build_id="00ff" * 10)
    worker = Thread("java", "http-1", "/pods/a", "c0" * 32, 41, 43, "web-0", "shop")
    raw = write(SampleFile()
                .add(START + 1, [java("f", 1), Call("[libz.so]", offset=0x1234, **library)], 2,
                     worker)
                .add(START + 2, [Call("inflate", **library), java("g", 1, "C1")], 1, weight=3)
                .add(START + 3, [Call("schedule", tier="kernel")], 4),
                "--since", f"@{START}", "--until", f"@{START + 8}")
    assert raw.types == ["samples/count", "cpu/nanoseconds[dflt]"]
    assert raw.header == {"PeriodType": "cpu nanoseconds", "Period": str(TICK), "Duration": "8s",
                          "Time": "2026-12-26 13:00:00 +0000 UTC"}
    unnamed, named, kernel = raw.samples
    assert unnamed.labels == {"pid": "41", "process": "java", "tid": "43", "thread": "http-1",
                              "cgroup": "/pods/a", "container": "c0" * 32, "runtime": "native",
                              "tier": "native", "pod": "web-0", "namespace": "shop"}
    assert named.labels == {"pid": "100", "process": "app", "tid": "100", "thread": "main",
                            "runtime": "hotspot", "tier": "C1"}
    assert (named.count, named.weight, kernel.labels["runtime"]) == (1, 3 * TICK, "kernel")
    in_library = Mapping("/lib/libz.so", "00ff" * 10, SYMBOLIZED)
    assert [location[:2] for location in unnamed.locations] == [
        (0x1234, in_library), (0, Mapping("[hotspot]", "", SYMBOLIZED))]
    assert named.locations[1].mapping == in_library
    assert top(FILE, "-tagfocus=pid=41")["f"] == (0, 2 * TICK)


def test_names_stay_whole_and_valid():
    names = ["int a.B.f(java.lang.String[])", "int a.B.f(int[])", "JS:*<anonymous> [eval]:1:1",
             "py::<module>:/a b.py", "std::vector<int>::at(long)", "_Z1fv", "größe"]
    samples = SampleFile().add(START, [b"bad\xff\x1b[2J"])
    for name in names:
        samples.add(START, [name])
    write(samples)
    assert set(top(FILE)) == {*names, r"bad\xff\x1b[2J"}


def test_a_baseline_is_compared_by_shares():
    samples = SampleFile().add(START, ["main", "kept"], 30).add(START, ["main", "shrank"], 60)
    samples.add(START + 9, ["main", "kept"], 10).add(START + 9, ["main", "grew"], 15)
    raw = write(samples.add(START + 9, ["main", "shrank"], 5), "--since", f"@{START + 5}",
                "--baseline-until", f"@{START + 5}")
    assert all((sample.weight < 0) == ("pprof::base" in sample.labels) for sample in raw.samples)
    assert sum(sample.count for sample in raw.samples) == 0
    assert top(FILE) == {"grew": (15 * TICK, 15 * TICK), "shrank": (-15 * TICK, -15 * TICK)}
    assert re.search(r"-150ms +50.00% .* shrank", pprof("-top", FILE))


def test_a_large_profile_is_the_same_beside_a_page():
    """A page needs times, which a pprof file has none of."""
    samples = SampleFile()
    for i in range(6000):
        samples.add(START + i, ["main", f"caller_{i % 50}", java(f"leaf_{i % 3000}", i % 3)])
    assert len(write(samples, "--html", "page.html").samples) == 3000
    assert top(FILE) == reported()
    alone = jitsnoop("report", "--pprof", "-", errors=None).stdout
    assert gzip.decompress(alone) == gzip.decompress(Path(FILE).read_bytes())


def window_of(raw):
    start = calendar.timegm(time.strptime(raw.header["Time"], "%Y-%m-%d %H:%M:%S +0000 UTC"))
    return "--since", f"@{start}", "--until", f"@{start + int(raw.header['Duration'][:-1])}"


def agrees_with_report(source, window):
    by_line = top(source, "-symbolize=none", "-lines")
    return (top(source) == reported(*window) and
            reported(*window, "--lines").items() <= by_line.items())


def test_a_live_jvm_agrees_with_report():
    run(DEBIAN / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", SOURCES / "stacks/Chain.java")
    jvm = Java(DEBIAN / "bin/java", "-Xbatch", "-XX:-TieredCompilation",
               "-XX:CompileCommand=inline,Chain::*", "Chain")
    jvm("50000 20")
    recorder = Observer("record", "--sample=199", "-p", jvm.pid)
    jvm.send("2000000000 20")
    endpoint = f"{Server().url}/debug/pprof/profile"
    chain = {Line("long Chain.middle(long)", "Chain.java", 22),
             Line("long Chain.outer(long)", "Chain.java", 26)}

    def scrape():
        """The first ones are of the time before, and on a loaded machine samples may come late."""
        pprof("-proto", "-output", FILE, "-seconds=1", endpoint)
        raw = Raw(FILE)
        inlined = [sample for sample in raw.samples if chain <= set(sample.locations[0].lines)]
        return inlined and agrees_with_report(FILE, window_of(raw)) and inlined[0]

    assert wait_until(scrape).labels.items() >= {"pid": str(jvm.pid), "process": "java",
                                                 "runtime": "hotspot", "tier": "c2"}.items()
    recorder.stop()
    jitsnoop("report", "--pprof", FILE)
    assert "long Chain.middle(long) Chain.java:22" in reported("--lines")
    assert agrees_with_report(FILE, ()) and agrees_with_report(f"{endpoint}?since=1h", ())


def test_profile_gives_build_ids_and_its_own_time():
    before = time.time()
    jitsnoop("profile", "--pprof", FILE, "--", TESTJIT, "add 0 hot", "run 0 400")
    raw = Raw(FILE)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", TESTJIT).stdout)[1]
    assert {location.mapping for sample in raw.samples for location in sample.locations
            if location.lines[-1].name == "main"} == {Mapping(str(TESTJIT), build_id, SYMBOLIZED)}
    assert 100e6 < top(FILE)["hot"][0] <= (time.time() - before) * 1e9
    assert int(before) <= calendar.timegm(time.strptime(raw.header["Time"][:19],
                                                        "%Y-%m-%d %H:%M:%S")) <= time.time()


def test_waits_and_events_have_their_own_units():
    jit = Jit()
    observer = Observer("profile", "--off-cpu", "--pprof", FILE, "-p", jit.pid)
    for _ in range(20):
        jit("now")
        wait_until(lambda: ") S" in Path(f"/proc/{jit.pid}/stat").read_text())
    observer.stop()
    raw = Raw(FILE)
    assert raw.types[1] == "off_cpu/microseconds[dflt]" and raw.samples

    jitsnoop("record", "--", "perf", "record", "-o", "perf.data", "-e", "page-faults", "-c", "1",
             TESTJIT, "add 0 f")
    jitsnoop("export", "-o", "named.data", "--pprof", FILE)
    raw = Raw(FILE)
    assert raw.types[1] == "events/count[dflt]"
    faults = run("perf", "script", "-i", "perf.data").stdout.splitlines()
    assert sum(sample.weight for sample in raw.samples) == len(faults)


@pytest.mark.conda
def test_speedscope_opens_the_file():
    samples = SampleFile()
    samples.add(START, ["main", java("outer", 3), java("inner", 9, flags=INLINED)], 30)
    write(samples.add(START, ["main", java("other(int[])", 5)], 10))
    Path("speedscope").symlink_to(CACHE / "runtimes/speedscope/dist/release")
    files = Process(sys.executable, "-um", "http.server", "--bind", "127.0.0.1", "0")
    url = re.search(r"http://[^)]*", files.expect("Serving"))[0]
    browser = Browser(flags=["--use-angle=swiftshader", "--enable-unsafe-swiftshader"])
    try:
        browser.open(f"{url}speedscope/index.html", f"#profileURL={url}{FILE}&view=sandwich")
        browser.wait_for("body", "other(int[])")
        text = browser.text("body")
    finally:
        browser.close()
    # Of the calls in one location it shows only the outermost.
    assert re.findall(r"(\S+) \(.*\)\s+(\S+) \(.*\)\s+(.*)", text) == [
        ("300.00ms", "300.00ms", "outer"), ("100.00ms", "100.00ms", "other(int[])"),
        ("400.00ms", "0.00ns", "main")]
