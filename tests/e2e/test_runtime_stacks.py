"""Whole call stacks and stable names on the JVM and on Node.js, with no profiling flags."""
import collections
import re
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, PerfRecord, Process, conda, jitsnoop, run, symbols,
                     wait_until)
from nodejs import NEWER, VERSIONS, node, typecheck
from stacks import firefox_stacks, folded, is_jit, perf_stacks, reaches_root

JDKS = [17, *(pytest.param(version, marks=pytest.mark.conda) for version in (21, 25))]
JAVA_CHAIN = ["long Chain.inner(long)", "long Chain$$Lambda.applyAsLong(long)",
              "long Chain.middle(long)", "long Chain.outer(long)"]
JS_CHAIN = [f"JS:{name} {SOURCES}/stacks/chain.js" for name in ("inner", "middle", "outer")]
FOLD = ("--folded", "stacks.folded")
MACHINE = ("--frames", "machine")
STABLE = ("--names", "stable")


def java(version, program="java"):
    return (f"/usr/lib/jvm/default-java/bin/{program}" if version == 17
            else conda(f"jdk{version}", program))


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(java(17, "javac"), "-J-XX:TieredStopAtLevel=1", "-d", folder,
        SOURCES / "java/Compile.java", SOURCES / "stacks/Chain.java")
    return folder


def work(process, amount):
    process.send(amount)
    process.expect("done")


def interpreted_share():
    """In percent of the runtime's frames, by the folded machine frames and the recorded tiers."""
    tiers = {f["name"].replace(";", ":"): f.get("tier") for f in symbols("-i", "perf.data.jit")}
    tiers["Builtins_InterpreterEntryTrampoline"] = "interpreter"
    frames = collections.Counter()
    for stack, count in folded().items():
        for name in stack[1:]:
            if name in tiers or name.startswith("[jit "):
                frames[tiers.get(name) == "interpreter"] += count
    return 100 * frames[True] / frames.total()


def assert_stacks_reach_the_root(summary):
    stacks = [stack for stack in perf_stacks() if stack and is_jit(stack[0])]
    share = sum(map(reaches_root, stacks)) / len(stacks)
    print(f"{share:.1%} of {len(stacks)} JIT samples reach the root;", summary)
    assert len(stacks) >= 100 and share >= 0.95
    claimed, interpreted = re.search(r"([\d.]+)% of those in JIT code\); ([\d.]+)%",
                                     summary).groups()
    assert float(claimed) == pytest.approx(100 * share, abs=0.5)
    assert float(interpreted) == pytest.approx(interpreted_share(), abs=0.5)


@pytest.mark.parametrize("version", JDKS)
def test_javac_reaches_the_root(version, classes):
    jvm = Process(java(version), "-cp", classes, "Compile")
    work(jvm, 1)
    profile = Observer("profile", "-p", jvm.pid, *FOLD, *MACHINE, "-F", "499")
    work(jvm, 2)
    assert_stacks_reach_the_root(profile.stop())


def test_without_a_compiler_the_frames_are_interpreted(classes):
    jvm = Process(java(17), "-Xint", "-cp", classes, "Chain")
    work(jvm, 1)
    profile = Observer("profile", "-p", jvm.pid, *FOLD, *MACHINE, "-F", "999")
    work(jvm, 50000)
    assert_stacks_reach_the_root(profile.stop())
    # The rest is the stub that calls main().
    assert interpreted_share() > 75


@pytest.mark.conda
@pytest.mark.parametrize("version", [18, *VERSIONS, *NEWER])
def test_typescript_reaches_the_root(version):
    compiler = Process(node(version), *typecheck(20, 2, "--pause"))
    compiler.expect("running")
    profile = Observer("profile", "-p", compiler.pid, *FOLD, *MACHINE, "-F", "999")
    work(compiler, "")
    assert_stacks_reach_the_root(profile.stop())


def warmed_up(process, pattern):
    """Every function of the chain is compiled, and has been for a while."""
    def compiled():
        work(process, 20000)
        return {re.search(pattern, f["name"])[1] for f in symbols("-p", process.pid)
                if re.search(pattern, f["name"])} >= {"inner", "middle", "outer"}

    wait_until(compiled)
    work(process, 50000)
    return process


def java_chain(version, classes, *arguments):
    return warmed_up(Process(java(version), "-XX:-Inline", "-Xbatch", "-cp", classes, "Chain",
                             *arguments), r"Chain\.(\w+)")


def js_chain(version, script=SOURCES / "stacks/chain.js"):
    flags = ["--no-turbo-inlining"] + ["--no-maglev-inlining"] * (version > 20)
    return warmed_up(Process(node(version), *flags, script), r"JS:\W*(\w+) /")


def profile_chains(*processes, calls=200000):
    observer = Observer("profile", "-p", ",".join(str(p.pid) for p in processes), "-F", "999",
                        "--folded", "stacks.folded", *STABLE)
    for process in processes:
        work(process, calls)
    observer.stop()


def assert_exact_chain(chain, callers):
    """In perf's view and in the folded one. `callers` are the names that main may have."""
    ours = [stack[::-1] for stack in folded().elements() if stack[-1] == chain[0]]
    theirs = [stack for stack in perf_stacks() if stack and stack[0].symbol == chain[0]]
    assert len(ours) == len(theirs) >= 100
    assert all(map(reaches_root, theirs))
    for names in ours + [[frame.symbol for frame in stack] for stack in theirs]:
        assert list(names[:len(chain)]) == chain and re.search(callers, names[len(chain)]), names


def assert_java_chain():
    assert_exact_chain(JAVA_CHAIN, r"Chain\.main|[iI]nterpreter")


def assert_js_chain():
    assert_exact_chain(JS_CHAIN, "JS:main |InterpreterEntryTrampoline")


@pytest.mark.parametrize("version", JDKS)
def test_exact_chain_in_java(version, classes):
    profile_chains(java_chain(version, classes))
    assert_java_chain()


@pytest.mark.conda
@pytest.mark.parametrize("version", VERSIONS)
def test_exact_chain_in_javascript(version):
    profile_chains(js_chain(version))
    assert_js_chain()


@pytest.mark.conda
def test_builtins_without_a_frame_keep_their_caller():
    profile_chains(js_chain(22, SOURCES / "stacks/builtins.js"), calls=1000000)
    chains = [[name.split()[0] for name in stack if name.startswith("JS:")][-3:]
              for stack in folded().elements() if re.match("Builtins_.*(IC|Array|Find)", stack[-1])]
    exact = chains.count(["JS:outer", "JS:middle", "JS:inner"])
    assert len(chains) >= 50 and exact >= 0.95 * len(chains)


@pytest.mark.conda
def test_both_runtimes_in_one_scope(classes):
    jvm, script = java_chain(17, classes), js_chain(22)
    profile_chains(jvm, script)
    assert_java_chain()
    assert_js_chain()
    line = jitsnoop("check", "-p", f"{jvm.pid},{script.pid}").stdout.splitlines()[-1]
    size = re.search(r"--call-graph dwarf,(\d+)", line)[1]
    assert int(size) >= 32768


def paired_by_perf_diff():
    """A row has both a baseline and a change only if both runs have that function."""
    rows = run("perf", "diff", "-t", "|", "first.data", "second.data").stdout.splitlines()
    cells = [[cell.strip() for cell in row.split("|")] for row in rows if row.count("|") >= 3]
    return {row[3].removeprefix("[.] ") for row in cells if row[0] and row[1]}


def busy_profile(process, output):
    """The callers do so little that only many samples are sure to find them at it."""
    observer = Observer("profile", "-p", process.pid, "-F", "10000", "-o", output, *STABLE)
    work(process, "20000000 1")
    observer.stop()


def test_perf_diff_pairs_java_functions(classes):
    lambdas = set()
    for output, arguments in ("first.data", []), ("second.data", ["another lambda"]):
        jvm = java_chain(17, classes, *arguments)
        lambdas |= {f["name"] for f in symbols("-p", jvm.pid, "*Chain$$Lambda*applyAsLong*")}
        busy_profile(jvm, output)
    assert len(lambdas) == 2
    assert set(JAVA_CHAIN) <= paired_by_perf_diff()


@pytest.mark.conda
def test_perf_diff_pairs_javascript_functions_after_an_edit(tmp_path):
    source = (SOURCES / "stacks/chain.js").read_text()
    for output, edit in ("first.data", ""), ("second.data", "// One more line.\n"):
        Path("chain.js").write_text(edit + source)
        busy_profile(js_chain(22, "chain.js"), output)
    assert {f"JS:{name} {tmp_path}/chain.js"
            for name in ("inner", "middle", "outer")} <= paired_by_perf_diff()


@pytest.mark.conda
def test_samply_keeps_the_java_callers(classes):
    jvm = warmed_up(Process(java(17), "-XX:-Inline", "-cp", classes, "Chain"), r"Chain\.(\w+)\(")
    observer = Observer("record", "-p", jvm.pid)
    perf = PerfRecord("-p", jvm.pid, "-k", "mono", "-F", "499", "--call-graph", "dwarf,32768")
    work(jvm, 400000)
    perf.stop()
    observer.stop()
    jitsnoop("export", "--marker", "-o", "marked.data")
    run(conda("samply", "samply"), "import", "-s", "-n", "-o", "p.json", "marked.data")
    inside = [stack for stack in firefox_stacks("p.json") if "Chain.inner" in stack[0]]
    whole = [stack for stack in inside if all(any(f"Chain.{name}" in frame for frame in stack)
                                              for name in ("middle", "outer"))]
    assert len(inside) >= 50 and len(whole) >= 0.98 * len(inside)
