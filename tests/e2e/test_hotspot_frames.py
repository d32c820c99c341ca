"""HotSpot's interpreted and inlined frames. The oracle is the JVM's own stack traces."""
import collections
import re
import zipfile
from pathlib import Path

import pytest

from harness import Observer, jitsnoop, run
from jvm import OLD_VERSIONS, VERSIONS, Java, Jdk, compile_java, leaf_scores, profile_for_scores
from oracle import agreement, call_of
from stacks import folded, perf_stacks

FOLD = ("--folded", "stacks.folded")
CHAIN = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh"]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), "Callers", "Compile", "Traced",
                        "Unloading")


@pytest.fixture
def start(classes):
    return lambda version, main, *options: Java(
        *Jdk(version).command(classes, "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames",
                              *options), main)


def profile(jvm, order, *options):
    observer = Observer("profile", "-p", jvm.pid, "-F", "499", *FOLD, *options)
    jvm(order)
    return observer.stop()


def as_the_jvm_spells(call):
    method = re.fullmatch(r"\S+ (\S+)\(.*\)", call.name)
    return f"{method[1]}:{call.line}" if method else call.name if "function]" in call.name else None


def own_methods(stack):
    return [match[1] for name in stack if (match := re.search(r" Callers\.(\w+)\(", name))]


def assert_callers_agree(jvm):
    summary = profile(jvm, "trace 400", "--lines")
    # 8 adds a hash from the Java heap to the name of an anonymous class.
    Path("traces").write_text(re.sub(r"/\d+\.", ".", Path("traces").read_text()))
    share, count, wrong = agreement(folded(), "traces", "Traced.traceAndSpin", as_the_jvm_spells)
    print(f"{share:.2%} of {count} callers agree\n{summary}")
    assert count > 5000 and share >= 0.999, wrong[:3]


@pytest.mark.parametrize("version", OLD_VERSIONS + VERSIONS)
def test_javacs_callers_agree_under_gc_and_unloading(start, version):
    jvm = start(version, "Traced")
    jvm("warm 12")
    jvm("unload")
    assert_callers_agree(jvm)


@pytest.mark.parametrize("option", ["-Xint", "-XX:ReservedCodeCacheSize=3m"])
@pytest.mark.parametrize("version", VERSIONS)
def test_javacs_callers_agree_in_the_interpreter(start, version, option):
    assert_callers_agree(start(version, "Traced", option, "-Xlog:disable", "-XX:-PrintWarnings"))


@pytest.mark.conda
def test_the_inlined_method_at_a_sample_is_estimated_well(classes):
    profile_for_scores(Jdk(21), classes, 60, 40)
    count, scores = leaf_scores("c2")
    print(count, scores, leaf_scores("c1"))
    right, false, distance = scores["likely"]
    assert count > 2000 and right >= 70 and false <= 15 and distance <= 22, scores
    assert scores["sure"][1] < false < scores["next"][1] and distance < scores["next"][2]


def pairs_of_caller_and_guest(mark):
    pairs = collections.Counter()
    for stack, count in folded().items():
        for caller, callee in zip(stack, stack[1:]):
            if via := re.search(r"\.via([AB])\(", caller):
                guest = re.search(mark + "([AB])", callee)
                pairs[via[1], guest and guest[1]] += count
    return pairs


@pytest.mark.parametrize("version", OLD_VERSIONS + VERSIONS)
def test_an_unloaded_class_never_has_its_successors_name(start, version):
    profile(start(version, "Unloading", "-Xint"), "60")
    pairs = pairs_of_caller_and_guest("Guest_")
    assert pairs.total() > 30 and not pairs["A", "B"] + pairs["B", "A"], pairs


@pytest.mark.parametrize("version", OLD_VERSIONS + VERSIONS)
def test_a_redefined_class_never_has_its_successors_lines(start, version):
    with zipfile.ZipFile("agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Callers\nCan-Redefine-Classes: true\n")
    profile(start(version, "Callers", "-Xint", "-javaagent:agent.jar"), "redefine 480", "--lines")
    pairs = pairs_of_caller_and_guest("Change_")
    assert pairs.total() > 30 and not pairs["A", "B"] + pairs["B", "A"], pairs


def chains():
    found = collections.Counter()
    for stack, count in folded().items():
        if methods := [name for name in own_methods(stack) if name in CHAIN]:
            found[tuple(methods)] += count
    return found


@pytest.fixture
def warm(start):
    jvm = start(17, "Callers", "-Xbatch")
    jvm("chain 1000")
    return jvm


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_a_chain_of_seven_calls_is_whole(warm, sampler):
    summary = profile(warm, "chain 700", "--sampler", sampler)
    found = chains()
    assert all(list(chain) == CHAIN[:len(chain)] for chain in found), found
    assert found.most_common(1)[0][0] == tuple(CHAIN)
    assert "0.0% of the runtimes' frames have no source name" in summary or sampler == "perf"
    assert re.search(r"in \d+\.\d% of the samples the innermost function is an estimate", summary)


def test_perf_shows_the_same_stacks_and_lines(warm):
    profile(warm, "chain 500")
    theirs = collections.Counter(tuple(f.symbol for f in reversed(stack) if " " in f.symbol)
                                 for stack in perf_stacks())
    ours = collections.Counter()
    for stack, count in folded().items():
        ours[tuple(name for name in stack[1:] if " " in name and name != "[incomplete]")] += count
    assert {stack: n for stack, n in theirs.items() if own_methods(stack)} == {
        stack: n for stack, n in ours.items() if own_methods(stack)}
    assert "Callers.java:20" in run("perf", "script", "-F", "ip,sym,srcline", "--max-stack", "2",
                                    "--comms", "java").stdout
    # A sample's own address is still the real one.
    flat = run("perf", "report", "--stdio", "--no-children", "-g", "none").stdout
    assert "Callers.seventh" not in flat and "Callers." in flat


def test_an_exported_file_can_be_exported_again(warm):
    profile(warm, "chain 300", "--sampler", "perf")
    before, shown = chains(), perf_stacks()
    jitsnoop("export", "--dir", "perf.data.jit", "-i", "perf.data", "-o", "perf.data", *FOLD)
    assert chains() == before
    assert [own_methods(frame.symbol for frame in stack) for stack in perf_stacks()] == [
        own_methods(frame.symbol for frame in stack) for stack in shown]


def test_machine_frames_and_sure_ones(warm):
    assert "no source name" not in profile(warm, "chain 300", "--frames", "machine")
    assert max(map(len, chains())) < 4 and any("Interpreter: " in name for stack in folded()
                                               for name in stack)
    profile(warm, "chain 500", "--inlined", "sure")
    assert all(list(chain) == CHAIN[:len(chain)] for chain in chains())


@pytest.mark.parametrize("option, hottest", [
    ("-Xbatch", {"seventh:17"}), ("-Xint", {"seventh:17", "sixth:20", "fifth:22", "fourth:27"})],
    ids=["compiled", "interpreted"])
def test_the_table_is_in_source_functions_without_stacks(start, option, hottest):
    """The interpreter spends most of its time on calls, in an order that depends on the CPU."""
    jvm = start(17, "Callers", option)
    jvm("chain 1000")
    observer = Observer("profile", "-p", jvm.pid, "--lines")
    jvm("chain 500")
    observer.stop()
    rows = [call_of(observer.read_line().split("] ", 1)[1]) for _ in hottest]
    assert ("long Callers.seventh(int[], int)", "Callers.java", 17) in rows
    assert {as_the_jvm_spells(row).removeprefix("Callers.") for row in rows} == hottest


@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_get_out_of_the_stub_for_sha512(start, version):
    jvm = start(version, "Callers", "-Xbatch")
    jvm("digest 1500")
    profile(jvm, "digest 500")
    inside = collections.Counter()
    for stack, count in folded().items():
        if "digest" in own_methods(stack) or "sha512" in stack[-1]:
            inside["main" in own_methods(stack)] += count
    assert inside[True] > 50 and inside[False] <= inside[True] / 50, inside


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_virtual_threads_stack_goes_on_into_its_carrier(start, version):
    jvm = start(version, "Callers", "-Djdk.virtualThreadScheduler.parallelism=1")
    jvm("yield 1000")
    profile(jvm, "yield 1000")
    kinds = collections.Counter()
    for stack, count in folded().items():
        if {"descend", "fourth"} & set(own_methods(stack)):
            whole = "[incomplete]" not in stack and any("runWorker" in name for name in stack)
            told = "[callers off the stack]" in stack or "repeat" in own_methods(stack)
            kinds[whole and told] += count
    assert kinds[True] > 50 and kinds[False] <= kinds[True] / 20, kinds
