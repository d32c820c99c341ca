"""JavaScript's interpreted and inlined calls, held against V8's own stack traces."""
import collections
import os
import re
from pathlib import Path

import pytest

from harness import (Observer, PerfRecord, Process, conda, dump_loads, jit_counts, jitsnoop,
                     named_share, symbols, wait_until)
from nodejs import NEWER, SCRIPTS, VERSIONS, node, typecheck
from oracle import agreement, call_of
from stacks import folded, perf_stacks
from watching import wait_for_cpu

pytestmark = pytest.mark.conda

FOLD = "--folded", "stacks.folded"
JS_NAME = re.compile(r"(?:JS|Function|LazyCompile):o?([~^+*])'?(.*?) (\S*?)(?::\d+){1,2}")
UNNAMED = "[v8 function]"
TIERS = SCRIPTS / "tiers.js"
UNOPTIMIZED = "--no-opt", "--no-maglev"
INTERPRETING = *UNOPTIMIZED, "--no-sparkplug"
COLLECTING = "--expose-gc", "--max-semi-space-size=1"
COMPACTING = "--expose-gc", "--compact-on-every-full-gc"


def start(*argv, **options):
    target = Process(*argv, **options)
    target.expect("running")
    return target


def profile(target, *jobs, options=(*FOLD, "--lines")):
    """Gives the table's rows, as (percent, name)."""
    observer = Observer("profile", "-p", target.pid, "-F", "999", *options)
    target.do(*jobs)
    observer.stop()
    rows = (re.match(r" *([\d.]+)%  \[.\] (.*)", line) for line in iter(observer.read_line, None))
    return [(float(row[1]), row[2]) for row in rows if row]


def line_marked(word):
    [number] = [n for n, line in enumerate(TIERS.read_text().splitlines(), 1)
                if line.endswith(f"// {word}")]
    return number


def spell(call):
    """As traced.js does. A frame without a name agrees with nothing."""
    if name := JS_NAME.fullmatch(call.name):
        return f"{name[2]}:{call.line}"
    return call.name if call.name.startswith(("JS:", "[jit ", UNNAMED)) else None


def traced_stacks(program, *flags):
    target = start(program, *flags, "-r", SCRIPTS / "traced.js", *typecheck(10, 1000, "--pause"),
                   env=os.environ | {"TRACES": "600"})
    observer = Observer("profile", "-p", target.pid, "-F", "999", *FOLD, "--lines")
    target.send("go")
    target.expect("traced")
    observer.stop()
    target.kill()
    return collections.Counter({stack: count for stack, count in folded().items()
                                if any("spinHere" in frame for frame in stack)})


def assert_agreement(stacks, at_least=10000):
    share, total, wrong = agreement(stacks, "traces", "spinHere", spell)
    print(f"{share:.3%} of {total} callers agree")
    assert total > at_least and share >= 0.999, wrong[:5]


def kinds_of_callers(stacks):
    """By tier mark. One that is inlined, and has no code of its own in that tier, gets "in "."""
    compiled = {f["name"].replace("'", "") for f in symbols("-i", "perf.data.jit")}
    kinds = collections.Counter()
    for stack, count in stacks.items():
        for call in map(call_of, stack):
            if "typescript.js" in call.name:
                mark = JS_NAME.fullmatch(call.name)[1]
                is_inlined = mark != "~" and call.name.replace("'", "") not in compiled
                kinds["in " * is_inlined + mark] += count
    print(kinds)
    return set(kinds)


@pytest.mark.parametrize("version", [18, *VERSIONS, *NEWER])
def test_callers_agree_with_call_sites(version):
    stacks = traced_stacks(node(version))
    assert_agreement(stacks)
    assert kinds_of_callers(stacks) >= {"~", "^", "*", "in *", *"+" * (version >= 24)}


@pytest.mark.parametrize("build", ["official22.0", "official24"])
def test_callers_agree_in_maglev(build):
    """Without TurboFan, the hottest code stays there."""
    stacks = traced_stacks(conda(build, "node"), "--no-turbofan")
    assert_agreement(stacks)
    assert kinds_of_callers(stacks) == {"~", "^", "+", "in +"}


@pytest.mark.parametrize("version", VERSIONS)
def test_callers_agree_with_the_jit_off(version):
    stacks = traced_stacks(node(version), "--jitless")
    assert_agreement(stacks)
    assert kinds_of_callers(stacks) == {"~"}


@pytest.mark.parametrize("version", VERSIONS)
def test_callers_agree_under_constant_collections(version):
    assert_agreement(traced_stacks(node(version), *COLLECTING))


def test_when_every_object_moves_the_named_callers_agree():
    """How many frames are read too late depends on how soon the machine lets jitsnoop run."""
    stacks = traced_stacks(conda("official24", "node"), *COMPACTING)
    assert_agreement({stack: count for stack, count in stacks.items()
                      if all(call.line for call in map(call_of, stack) if spell(call))}, 1000)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_function_in_the_place_of_a_dead_one_does_not_lend_it_its_name(version):
    profile(start(node(version), "--expose-gc", "--no-compilation-cache", *INTERPRETING,
                  SCRIPTS / "churn.js"), "go")
    pairs = collections.Counter(re.findall(r"~(red|blue) [^;]*;JS:~(red|blue)_",
                                           "\n".join(map(";".join, folded().elements()))))
    assert set(pairs) == {("red", "red"), ("blue", "blue")}, pairs


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("mark", "~^")
def test_a_sample_has_its_own_line_in_ignition_and_in_sparkplug(version, mark):
    flags = INTERPRETING if mark == "~" else UNOPTIMIZED
    profile(start(node(version), "--allow-natives-syntax", *flags, TIERS), "uneven")
    frames = [frame for stack in folded().elements() for frame in stack]
    assert sum(frame.endswith("Handler") for frame in frames) < 10
    lines = collections.Counter(call.line for call in map(call_of, frames)
                                if call[:2] == (f"JS:{mark}uneven {TIERS}:7:16", str(TIERS)))
    once, thrice = (lines[line_marked(word)] for word in ("once", "thrice"))
    assert once + thrice > max(100, 0.97 * lines.total()), lines
    assert 0.6 < thrice / (once + thrice) < 0.9, lines


def test_names_of_interpreted_functions_are_those_of_the_own_map():
    target = start(node(22), "--allow-natives-syntax", "--perf-basic-prof",
                   "--no-logfile-per-isolate", "--interpreted-frames-native-stack", *INTERPRETING,
                   TIERS)
    own_map = Path(f"/tmp/perf-{target.pid}.map")
    try:
        profile(target, "uneven", "anonymous", options=FOLD)
        theirs = {line.split(" ", 2)[2] for line in own_map.read_text().splitlines()}
    finally:
        own_map.unlink()
    ours = {name for stack in folded() for name in stack if name.startswith("JS:")}
    assert len(ours) >= 8 and ours <= theirs


def test_the_table_has_a_row_for_each_function_whatever_its_tier():
    """Each of the two has a quarter of the time in each tier."""
    target = start(node(22), "--allow-natives-syntax", "--no-sparkplug", TIERS)
    rows = profile(target, "compile", "anonymous", "interpret", "anonymous", options=())
    hot = [(percent, name) for percent, name in rows
           if re.match(rf"JS:[~*]\w* \S*tiers.js:{line_marked('anonymous')}:", name)]
    assert len({name[4:] for _, name in hot}) == len(hot) == 2, rows
    assert min(percent for percent, _ in hot) > 33 and jit_counts().total() > 400, rows


@pytest.mark.parametrize("version, flags, mark", [(22, [], "*"), (24, ["--no-turbofan"], "+")])
def test_an_inlined_function_of_an_express_handler_comes_first(version, flags, mark):
    server = Process(node(version), *flags, SCRIPTS / "shop.js",
                     env=os.environ | {"NODE_PATH": "/usr/share/nodejs"})
    Process("wrk", "-t1", "-c4", "-d1h", f"http://127.0.0.1:{int(server.read_line())}/")
    wait_for_cpu(server.pid, 0.5)
    wait_until(lambda: symbols("-p", server.pid, f"JS:[{mark}]*total *shop.js*"))
    observer = Observer("profile", "-p", server.pid, "-F", "999")
    wait_for_cpu(server.pid, 1)
    observer.stop()
    assert f"JS:{mark}taxed {SCRIPTS}/shop.js:" in observer.expect("%")
    # The time is not in code of its own.
    assert "taxed" not in jit_counts().most_common(1)[0][0]


def assert_export_shows_the_inlined_call(target, observer):
    perf = PerfRecord("-p", target.pid, "-k", "mono", "-F", "999", "--call-graph", "dwarf")
    target.do("outer")
    perf.stop()
    observer.stop()
    jitsnoop("export", "-o", "out.data", *FOLD, "--lines")
    # Below a collection, perf's dump may end before the builtin's callers.
    chain = r"JS:\*'?outer [^;]*;JS:\*inner [^;]*;Builtins_MathHypot$"
    stacks = [";".join(stack) for stack in folded().elements() if stack[-1] == "Builtins_MathHypot"]
    whole = [stack for stack in stacks if re.search(chain, stack)]
    # In the few instructions after a builtin has left its frame, its caller can be passed over.
    assert len(whole) > 20 and len(whole) >= len(stacks) - 2
    assert all(f"tiers.js:{line_marked('call')});JS:*inner" in stack for stack in whole)
    assert len(whole) == sum(bool(re.search(chain, ";".join(f.symbol for f in stack[::-1])))
                             for stack in perf_stacks("out.data"))


@pytest.mark.parametrize("version, is_earlier", [(20, True), (22, False), (24, True), (24, False)])
def test_export_gives_perfs_samples_their_inlined_frames(version, is_earlier):
    target = start(node(version), "--allow-natives-syntax", TIERS)
    target.do(*["optimize"] * is_earlier)
    observer = Observer("record", "-p", target.pid)
    target.do(*["optimize"] * (not is_earlier))
    assert_export_shows_the_inlined_call(target, observer)


def test_code_that_has_moved_before_its_tables_are_read_gets_them_later():
    target = start(node(22), "--allow-natives-syntax", *COMPACTING, TIERS)
    observer = Observer("record", "--interval", "0.05", "-p", target.pid)
    with observer.frozen():
        target.do("optimize", "collect")
    [now] = symbols("-p", target.pid, "JS:[*]outer *")
    wait_until(lambda: sum(load.start == int(now["start"], 16) and "*outer" in load.name for load
                           in dump_loads(f"jitsnoop.data/jit-{target.pid}.dump")) > 0)
    assert_export_shows_the_inlined_call(target, observer)


@pytest.mark.parametrize("build", ["official22", "official24"])
def test_a_later_isolates_copy_of_the_builtins_is_named_at_once(build):
    """Without /proc, V8 cannot find its file to map them from. With no compiler, no probe fires."""
    target = start("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh",
                   conda(build, "node"), "--max-old-space-size=4096", *INTERPRETING,
                   SCRIPTS / "workers.js")
    profile(target, "go", options=FOLD)
    assert named_share() == 1
    assert sum(n for name, n in jit_counts().items() if name.startswith("Builtins_")) > 100
    stacks = [stack for stack in folded().elements() if any("JS:~fill " in f for f in stack)]
    whole = [stack for stack in stacks if "node::worker::Worker::Run" in stack]
    assert len(stacks) > 200 and len(whole) >= 0.99 * len(stacks)
