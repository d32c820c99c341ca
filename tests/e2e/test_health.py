"""Each finding on a planted trouble, and none once its advice is followed."""
import os
import re
import time
from pathlib import Path

import pytest

from harness import (ROOT, SOURCES, Jit, Observer, Process, conda, fails, jitsnoop, run, stats,
                     wait_until)
from health import Health, watch, watch_for
from jvm import DEBIAN, VERSIONS, Java, Jdk, compile_java
from nodejs import IN_STEP, SCRIPTS, node, typecheck
from postgres import SERIAL, Session

THROWING = "-XX:-OmitStackTraceInFastThrow"
GIANT = """public class Giant implements Runnable {{
    int x;
    public void run() {{ {} }}
    {}
}}"""
STEP = "x = x * 31 + 7;\n"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Giant has one method of over 8,000 bytes, and Split the same in parts."""
    folder = tmp_path_factory.mktemp("classes")
    (folder / "Giant.java").write_text(GIANT.format(STEP * 700, ""))
    (folder / "Split.java").write_text(
        GIANT.replace("Giant", "Split").format("part();" * 14, f"void part() {{ {STEP * 50} }}"))
    run(DEBIAN / "bin/javac", "-d", folder, folder / "Giant.java", folder / "Split.java")
    return compile_java(folder, "Compile", "Troubles")


def troubled(classes, job, *options, version=17, seconds=1.5):
    java = Process(Jdk(version).home / "bin/java", *options, "-cp", classes, "Troubles", job)
    java.expect("running")
    health = watch_for(java, seconds)
    java.kill()
    return health


def troubled_node(version, job, *options, seconds=2):
    target = Process(node(version), "--expose-gc", *options, SCRIPTS / "troubles.js", job)
    target.expect("running")
    health = watch_for(target, seconds)
    target.kill()
    return health


def test_deopt_loop_in_a_jvm(classes):
    [finding] = troubled(classes, "catching", THROWING).findings
    assert (finding["finding"], finding["name"], finding["file"], finding["reason"]) == (
        "deopt_loop", "int Troubles.length(int[])", "Troubles.java", "null_check")
    assert f"Troubles.java:{finding['line']}" in finding["detail"]
    assert "Test for the condition" in finding["advice"]
    assert not troubled(classes, "testing", THROWING).findings


@pytest.mark.conda
def test_deopt_loop_in_node():
    """The caller of gc() may have a loop of its own, as each collection invalidates its code."""
    health = troubled_node(22, "reshaping", IN_STEP)
    [finding] = [each for each in health.findings if each["reason"] == "wrong map"]
    assert set(health.kinds) == {"deopt_loop"}
    assert "troubles.js:5" in finding["detail"]
    assert "one constructor that is defined once" in finding["advice"]
    assert not troubled_node(22, "steady", IN_STEP).findings


@pytest.mark.parametrize("version", VERSIONS)
def test_code_cache_that_was_full_before_the_attach(classes, version):
    def ask(jvm):
        return run(home / "bin/jcmd", jvm.pid, "Compiler.codecache").stdout

    home, options = Jdk(version).home, ["-XX:-UseCodeCacheFlushing", "-cp", classes, "Compile"]
    java = Process(home / "bin/java", "-XX:ReservedCodeCacheSize=3m", *options, 10 ** 6)
    java.expect("Compiler has been disabled")
    wait_until(lambda: "compilation: disabled" in ask(java).lower())
    theirs = ask(java)
    health = watch_for(java, 0.5)
    [heap], [finding] = health.figures["code_heaps"], health.findings
    size, used = map(int, re.search(r"size=(\d+)Kb,? used=(\d+)Kb", theirs).groups())
    assert heap["capacity_bytes"] == size << 10 and abs(heap["used_bytes"] / 1024 - used) < 64
    assert heap["times_full"] == int(re.search(r"full_count=(\d+)", theirs)[1])
    assert (finding["finding"], health.figures["compiler"]) == ("code_cache_full", "stopped")
    assert "code cache is full" in jitsnoop("check", "-p", java.pid).stderr
    assert " FULL " in jitsnoop("top", "-d", "0.1", "-p", java.pid).stdout
    java.kill()
    advised = Java(home / "bin/java", re.search(r"-XX:\w+=\w+", finding["advice"])[0], *options)
    health = watch(advised.pid, lambda: advised(1))
    assert not health.findings and health.figures["compiler"] == "on"
    assert [heap["name"] for heap in health.figures["code_heaps"]] == re.findall(
        r"^(CodeHeap '.*'):", ask(advised), re.M)


def test_a_method_that_is_too_large(classes):
    [finding] = troubled(classes, "Giant").findings
    assert (finding["finding"], finding["name"]) == ("hot_not_compiled", "void Giant.run()")
    assert re.search(r"interpreter: it has \d+ bytes of bytecode, and the limit is 8000",
                     finding["detail"])
    assert not troubled(classes, "Split").findings
    assert not troubled(classes, "Giant", re.search(r"-XX:\S+", finding["advice"])[0]).findings


@pytest.mark.parametrize("option, saying", [
    ("-Xint", "runs with -Xint"), ("-XX:TieredStopAtLevel=1", "c1 tier, because"),
    ("-XX:CompileCommand=exclude,Troubles::plain", "the compiler has time")])
def test_an_option_that_holds_code_back(classes, option, saying):
    [finding] = troubled(classes, "plain", option).findings
    assert (finding["finding"], finding["name"]) == ("hot_not_compiled", "void Troubles.plain()")
    assert saying in finding["detail"] and re.search(r"-X[\w:]+", option)[0] in finding["advice"]


@pytest.mark.conda
@pytest.mark.parametrize("version, job, option, saying", [
    (20, "huge", "--no-sparkplug", "the limit is 61440"), (22, "huge", "--sparkplug", "sparkplug"),
    (24, "small", "--jitless", "runs with --jitless"), (20, "small", "--no-opt", "with --no-opt")])
def test_what_holds_javascript_back(version, job, option, saying):
    [finding] = troubled_node(version, job, option, seconds=1.5).findings
    assert finding["finding"] == "hot_not_compiled" and "giant" in finding["name"]
    assert saying in finding["detail"]
    assert not troubled_node(version, "small", seconds=1).findings


@pytest.mark.conda
def test_javascript_that_is_compiled_anew_for_each_use():
    [finding] = troubled_node(22, "evaluating", seconds=2).findings
    assert finding["finding"] == "hot_not_compiled" and "new Function" in finding["advice"]


def test_postgres_that_compiles_short_queries(cluster):
    def run_queries(setting):
        session = Session(cluster, SERIAL, setting)
        return watch(session.backend, lambda: [
            session.ask(f"select sum(n * {turn}) from generate_series(1, 2000) n where n % 3 > 0")
            for turn in range(150)])

    health = run_queries("jit_above_cost=0")
    assert health.kinds == ["compiler_busy"] and "jit_above_cost" in health.findings[0]["advice"]
    assert health.figures["compile_ns_by_tier"]["LLVM"] > 3 * health.figures["compiled_code_ns"]
    assert health.figures["compilations"] >= 150
    assert "deopts" in health.figures["unseen"] and "deopts" not in health.figures


def test_postgres_whose_compiling_pays(cluster):
    session = Session(cluster, SERIAL, "jit_above_cost=1000")
    queries = "select sum(a * 3 + b), max(b - c) from t", "select sum(n) from abs(9) n"
    health = watch(session.backend, lambda: [session.ask(query) for query in 6 * queries])
    assert not health.findings
    assert health.figures["compiled_code_ns"] > health.figures["compile_ns"] > 0


@pytest.mark.conda
@pytest.mark.parametrize("runtime, argv", [
    ("numba", ["python", "-c", "import numba\n@numba.njit\ndef f(n):\n s = 1\n"
               " for i in range(n): s = s * 31 % 1000003\n return s\n"
               "input('waiting\\n'); f(10 ** 8)"]),
    ("julia", ["julia", "-e", "f(n) = foldl((s, i) -> s * 31 % 1000003, 1:n); println(:waiting);"
               "readline(); @eval f(10^8)"])])
def test_time_in_llvm_against_its_code(runtime, argv):
    target = Process(conda(runtime, argv[0]), *argv[1:])
    target.expect("waiting")
    health = watch(target.pid, lambda: (target.send(""), target.wait()))
    assert health.figures["compile_ns_by_tier"]["LLVM"] and not health.findings
    assert health.figures["compiled_code_ns"] > 100e6


def test_javac_has_no_finding_while_it_warms_up_or_after(classes):
    java = Java("java", "-cp", classes, "Compile")
    recorder = Observer("record", "--sample=99", "-p", java.pid)
    java(3)
    warm = f"@{time.time():f}"
    java(3)
    recorder.stop()
    early, late, whole = (
        Health(jitsnoop("health", "--json", "-i", "jitsnoop.data", *window).stdout, java.pid)
        for window in (("--until", warm), ("--since", warm), ()))
    assert not early.findings and not late.findings and not whole.findings
    for figure in "cpu_ns", "compilations", "deopts":
        assert 0 < early.figures[figure] == whole.figures[figure] - late.figures[figure]
    figures = whole.figures
    assert figures["cpu_ns"] == sum(figures["run_ns_by_tier"].values()) + figures["compile_ns"]
    assert figures["compile_ns_by_tier"].keys() == figures["compilations_by_tier"].keys() == {
        "c1", "c2"}
    assert figures["deopts"] == stats()["processes"][0]["deopts"] and not figures["unseen"]


@pytest.mark.conda
@pytest.mark.parametrize("version", [22, 24])
def test_the_typescript_compiler_has_no_finding(version):
    target = Process(node(version), *typecheck(20, 4, "--pause"))
    target.expect("running")
    health = watch(target.pid, lambda: (target.send(""), target.expect("done")))
    assert not health.findings and health.figures["compile_ns_by_tier"]["turbofan"]


def test_the_text_says_what_cannot_be_seen():
    jit = Jit()
    jit("add 0 hot")
    jit.send("run 0 100000")
    os.mkdir("temporary")
    text = jitsnoop("health", "-d", "0.5", "-p", jit.pid,
                    env=os.environ | {"TMPDIR": "temporary"}).stdout
    assert text.startswith(f"PID {jit.pid} (testjit), gdb: ") and "No findings." in text
    assert "Cannot be seen: the time spent compiling; deoptimisations; whether" in text
    assert "Deoptimisations" not in text and not os.listdir("temporary")


def test_a_recording_without_samples_still_has_deoptimisations(classes):
    java = Process("java", THROWING, "-cp", classes, "Troubles", "catching")
    java.expect("running")
    recorder = Observer("record", "--no-lines", "-p", java.pid)
    wait_until(lambda: "deopt_loop" in jitsnoop("health", "-i", "jitsnoop.data",
                                                status=None).stdout)
    recorder.kill()
    text = jitsnoop("health", "-i", "jitsnoop.data").stdout
    assert "CPU time, as the recording has no samples" in text and "Troubles.java" not in text
    fails("health", "-i", "jitsnoop.data", "-p", 1, saying=["no such JIT process"])


@pytest.mark.parametrize("options, cause", [
    ((), "give a recording with -i, or a target"), (("-p", 1, "--since", "5m"), "need a recording"),
    (("-i", "x", "-d", 5), "takes only -p")])
def test_usage_errors(options, cause):
    fails("health", *options, saying=[cause], status=2)


def test_the_example_alerts_fire():
    rules = ROOT / "tools/packaging/alerts.yml"
    run("promtool", "check", "rules", rules)
    Path("alerts.yml").write_bytes(rules.read_bytes())
    Path("test.yml").write_bytes((SOURCES / "alerts_test.yml").read_bytes())
    assert "SUCCESS" in run("promtool", "test", "rules", "test.yml").stdout
