"""Deoptimisations, against each runtime's own log of the same run."""
import collections
import re
import xml.etree.ElementTree
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, Process, conda, jitsnoop, json_lines, run, stats,
                     wait_until)
from jvm import OLD_VERSIONS, VERSIONS, Jdk, compile_java
from nodejs import IN_STEP, OFFICIAL, SCRIPTS, typecheck

NODES = ["node20", "node22", "node24", "node25", "node26", *OFFICIAL]
STORM = "-XX:-OmitStackTraceInFastThrow", "Troubles", "catching"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Compile", "Troubles")


def trace(*argv):
    return json_lines(jitsnoop("trace", "-e", "deopt", "--json", "--", *argv).stdout)


def method_of(name):
    return re.search(r"(\S+)\(", name)[1]


def line_of(source, mark):
    return next(n for n, line in enumerate(source.read_text().splitlines(), 1) if mark in line)


@pytest.mark.parametrize("version", OLD_VERSIONS + VERSIONS)
def test_every_trap_of_javac(version, classes):
    """A trap in the log has a `jvms` for each inlined call, innermost first."""
    events = trace(*Jdk(version).command(classes, "-XX:+UnlockDiagnosticVMOptions",
                                         "-XX:+LogCompilation", "-XX:LogFile=log.xml"),
                   "Compile", 2)
    tty = Path("log.xml").read_text().split("</tty>")[0]
    theirs = collections.Counter()
    for text in re.findall(r"<uncommon_trap thread.*?</uncommon_trap>", tty, re.S):
        trap = xml.etree.ElementTree.fromstring(text)
        methods = [".".join(call.get("method").replace("/", ".").split()[:2]) for call in trap]
        methods = [re.sub(r"\.\d+\.", ".", method) for method in methods]  # a hash, in 8
        theirs[methods[0], methods[-1], trap.get("reason")] += 1
    ours = collections.Counter(
        (method_of(event["name"]).replace("/", "."),
         method_of(event.get("inlined_into", event["name"])).replace("/", "."), event["reason"])
        for event in events)
    print(f"{theirs.total()} traps")
    assert theirs.total() > 10 and ours == theirs
    # The classes that the JVM makes for method handles and lambdas have no lines.
    written = [event for event in events
               if not re.search(r"^java\.lang\.invoke\.|\$\$Lambda", method_of(event["name"]))]
    assert sum("line" in event for event in written) > 0.9 * len(written)


@pytest.mark.conda
@pytest.mark.parametrize("build", NODES)
def test_every_bailout_of_the_typescript_compiler(build):
    """The compiler is loaded once jitsnoop has attached."""
    Path("log").touch()
    node = Process(conda(build, "node"), "--trace-deopt", "--redirect-code-traces",
                   "--redirect-code-traces-to=log", "-e",
                   "process.stdin.once('data', () => require(process.argv[1]));"
                   "console.log('waiting')", *typecheck(20, 1))
    node.expect("waiting")
    with open("events", "w") as events:
        observer = Observer("trace", "-e", "deopt", "--json", "-p", node.pid, stdout=events)
    earlier = len(Path("log").read_text())
    node.send("")
    node.popen.stdin.close()
    observer.finish()
    events = json_lines(Path("events").read_text())
    theirs = re.findall(r"\[bailout \(kind: \S+, reason: (.*)\): begin\. deoptimizing \S+ "
                        r"<JSFunction (?:(.*) )?\(sfi", Path("log").read_text()[earlier:])
    ours = [(event["reason"], re.match(r"JS:o?[+*]'?(\S*)", event["name"])[1]) for event in events]
    print(f"{len(theirs)} bailouts")
    assert len(theirs) > 20 and [reason for reason, _ in ours] == [reason for reason, _ in theirs]
    # The log has no inferred name for an anonymous function.
    assert all(name == logged for (_, name), (_, logged) in zip(ours, theirs) if logged)


@pytest.mark.conda
@pytest.mark.parametrize("build", NODES[:3])
def test_the_place_in_an_inlined_function(build):
    script = SCRIPTS / "troubles.js"
    node = Process(conda(build, "node"), "--expose-gc", "--no-maglev", IN_STEP, script, "reshaping")
    node.expect("running")
    line = Observer("trace", "-f", "*area *", "-e", "deopt", "-p", node.pid).expect("total")
    assert re.search(rf'deopt: runtime=v8 reason="wrong map" at={script}:'
                     rf'{line_of(script, "// deopt")} name=JS:.*total .* inlined=JS:.area ', line)


def test_a_storm_is_counted_and_loses_nothing(classes):
    java = Process("java", "-cp", classes, *STORM)
    java.expect("running")
    recorder = Observer("record", "--interval", "0.1", "-p", java.pid)
    wait_until(lambda: stats()["processes"][0]["skipped_deopts"] > 100)
    wait_until(lambda: Path("jitsnoop.data/health.jsonl").read_text().count('"line"') > 10)
    summary = recorder.stop()
    [process] = stats()["processes"]
    lines = json_lines(Path("jitsnoop.data/health.jsonl").read_text())
    deopts = [line for line in lines if line["event"] == "deopt"]
    skipped = sum(line.get("skipped_deopts", 0) for line in lines)
    assert (len(deopts) + skipped, skipped) == (process["deopts"], process["skipped_deopts"])
    assert f"{skipped} of {process['deopts']} deoptimisations came too fast" in summary
    places = collections.Counter((d["name"], d.get("line"), d["reason"]) for d in deopts
                                 if d["name"] != "[unknown]")
    trap = line_of(SOURCES / "java/Troubles.java", "// trap")
    assert places.most_common()[0][0] == ("int Troubles.length(int[])", trap, "null_check")
    assert not process["lost"]
    metrics = Path("jitsnoop.data/stats.prom").read_text()
    assert f'_deopts_total{{pid="{java.pid}",comm="java"}} {process["deopts"]}\n' in metrics
    run("promtool", "check", "metrics", input=metrics)


def test_top_shows_them(classes):
    java = Process("java", "-cp", classes, *STORM)
    java.expect("running")
    top = Observer("top", "--interval", "0.2", "-p", java.pid)
    assert top.expect("COMMAND").split()[-4:] == ["DEOPTS/s", "CACHE", "RUNTIME", "COMMAND"]
    wait_until(lambda: float(top.expect("hotspot").split()[-4]) > 0)
    assert re.fullmatch(r"\d+%", top.expect("hotspot").split()[-3])
