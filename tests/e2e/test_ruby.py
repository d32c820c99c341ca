"""Ruby with no profiling flag. The oracles are YJIT's own perf map and `caller`."""
import bisect
import collections
import re
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, Process, conda, dump_loads, jit_counts, jitsnoop,
                     named_share, run, samples, stats, symbols, wait_until)
from images import saved_image, walk_image
from oracle import agreement
from stacks import folded, is_jit, perf_stacks, reaches_root

pytestmark = pytest.mark.conda

WORK = SOURCES / "ruby/work.rb"
FOLD = "--folded", "stacks.folded", "--lines"
METHOD_IN_C = re.compile(r"[A-Z][\w:]*[#.](.+)")
each_version = pytest.mark.parametrize("build", ["ruby33", "ruby34", "ruby"])


def start(build, *options, prefix=()):
    target = Process(*prefix, conda(build, "ruby"), *options, WORK)
    target.expect("running")
    return target


def own_map(target):
    """Some versions write it only as they end. A later line overrides what it overlaps."""
    target.popen.stdin.close()
    target.wait()
    path = Path(f"/tmp/perf-{target.pid}.map")
    lines = [line.split(" ", 2) for line in path.read_text().splitlines()]
    path.unlink()
    return {int(start, 16): name for start, size, name in lines if int(size, 16)}


def is_same(ours, theirs):
    """3.3's map has CLASS#METHOD, by the frame in which a block was compiled."""
    if "@" in theirs:
        return ours == theirs
    return ours.partition("@")[0].split()[-1] == re.split("[#. ]", theirs)[-1]


def assert_agrees(theirs, functions):
    """The map keeps the lines of jumps that were taken out again, where other code is now."""
    ours = sorted((int(f["start"], 16), int(f["end"], 16), f["name"]) for f in functions
                  if f["tier"] == "yjit")
    starts = sorted(theirs)
    pairs = [(name, theirs[starts[bisect.bisect(starts, start) - 1]]) for start, _, name in ours]
    wrong = [pair for pair in pairs if not is_same(*pair)]
    missed = theirs.keys() - {start for start, _, _ in ours}
    print(f"{len(theirs) - len(missed)} of {len(theirs)} lines begin a block")
    assert len(ours) > 500 and not wrong and len(missed) < 0.1 * len(theirs), wrong[:5]


@each_version
def test_names_are_those_of_the_own_map(build):
    target = start(build, "--yjit", "--yjit-perf")
    target.do("run 300", "generate 1")
    recorder = Observer("record", "-p", target.pid)
    target.do("generate 2", "generate 3")
    walked = symbols("-p", target.pid)
    assert "warning" not in recorder.stop() and stats()["lost"] == 0
    recorded = symbols("-i", "jitsnoop.data")
    theirs = own_map(target)
    assert_agrees(theirs, walked)
    assert_agrees(theirs, recorded)


def assert_named_and_whole(least_named=0.99):
    stacks = [stack for stack in perf_stacks() if stack and is_jit(stack[0])]
    print(f"{named_share():.2%} named, {sum(map(reaches_root, stacks))} of {len(stacks)} whole")
    assert named_share() >= least_named
    assert sum(map(reaches_root, stacks)) >= min(0.95, least_named) * len(stacks)
    assert f"[JIT] total@{WORK}:25" in jit_counts()


@each_version
def test_perf_names_earlier_and_new_blocks_and_reaches_the_root(build):
    target = start(build, "--yjit")
    target.do("run 300")
    observer = Observer("profile", "-p", target.pid, "-F", "999", "-g", "--frames", "machine")
    target.do("run 25000", *(f"generate {n}" for n in range(8)))
    assert "warning" not in observer.stop()
    assert_named_and_whole()
    assert sum("made" in name for name in jit_counts()) > 3
    assert "YJIT's code, earlier and new" in jitsnoop("check", "-p", target.pid).stdout


@pytest.mark.parametrize("build", ["ruby33", "ruby"])
def test_rdocs_stacks_are_complete_while_yjit_compiles(build):
    ruby = conda(build, "ruby")
    [sources] = ruby.parents[1].glob("lib/ruby/[0-9]*/rubygems/commands")
    summary = jitsnoop("profile", "-F", "499", *FOLD, "--", ruby, "--yjit", ruby.with_name("rdoc"),
                       "--quiet", "--dry-run", sources).stderr
    assert "warning" not in summary
    stacks = folded()
    assert any("branch_stub_hit" in name for stack in stacks for name in stack)
    broken = sum(count for stack, count in stacks.items() if "[incomplete]" in stack)
    assert broken <= 0.05 * stacks.total()


@each_version
def test_no_sample_has_the_name_of_code_that_was_there_before(build):
    """Each method runs alone, and then its memory is used again."""
    target = start(build, "--yjit", "--yjit-code-gc")
    target.do("run 30")
    observer = Observer("profile", "-p", target.pid, "-F", "2000", "--frames", "machine")
    for n in range(12):
        target.do(f"generate {n}", "collect 0")
    observer.stop()
    loads = dump_loads(f"perf.data.jit/jit-{target.pid}.dump")
    names_by_place = collections.defaultdict(set)
    for load in loads:
        names_by_place[load.start >> 8].update(re.findall(r"made\d+@", load.name))
    assert max(map(len, names_by_place.values())) > 3, "no memory was used again"
    order = [int(found[1]) for sample in samples()
             if (found := re.search(r"made(\d+)@", sample.symbol))]
    assert len(set(order)) > 6 and order == sorted(order) and named_share() >= 0.99


def spell(call):
    label, _, place = call.name.partition("@")
    if place.startswith(str(WORK)) or call.name == "[ruby function]":
        return f"{label}:{call.line}"
    if place.startswith("<internal:"):
        return label
    return (found := METHOD_IN_C.fullmatch(call.name)) and found[1]


@pytest.mark.parametrize("option, order", [("--yjit", "trace"), ("--disable-yjit", "thread")])
@each_version
def test_callers_agree_with_caller(build, option, order):
    target = start(build, option)
    target.do("run 300")
    observer = Observer("profile", "-p", target.pid, "-F", "999", *FOLD)
    target.do(f"{order} 90")
    assert "warning" not in observer.stop()
    share, count, wrong = agreement(folded(), "traces", "trace_and_spin", spell)
    print(f"{share:.2%} of {count} callers agree")
    assert count > 1000 and share == 1, wrong[:3]


def assert_methods_in_c_agree(target, have_classes=True):
    """From 3.4 on, `caller` has each method's class."""
    observer = Observer("profile", "-p", target.pid, "-F", "999", "--folded", "stacks.folded")
    target.do("through_c 60")
    assert "warning" not in observer.stop()
    theirs = [label for label in Path("labels").read_text().splitlines()
              if not re.search("<main>|obey|through_c|times", label)]
    found = {tuple(filter(METHOD_IN_C.fullmatch, stack)) for stack in folded()
             if any(name.startswith("spin@") for name in stack)}
    assert len(found) == 1, found
    [ours] = found
    assert {"IO.open", "Kernel#catch", "Hash#filter", "Enumerator::Generator#each"} < set(ours)
    assert [name if have_classes else METHOD_IN_C.fullmatch(name)[1] for name in ours] == theirs


@each_version
def test_methods_in_c_are_spelt_as_in_caller(build):
    assert_methods_in_c_agree(start(build, "--disable-yjit"), have_classes=build != "ruby33")


def test_the_table_has_one_row_for_a_method_in_both_tiers():
    target = start("ruby", "--yjit")
    observer = Observer("profile", "-p", target.pid, "-F", "999")
    target.do("run 25000")
    observer.stop()
    rows = [line for line in iter(observer.read_line, None) if f"price@{WORK}:2" in line]
    assert len(rows) == 1 and float(rows[0].split("%")[0]) > 10


def test_walk_of_a_saved_image():
    target = start("ruby", "--yjit")
    target.do("run 300")
    live = {(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-p", target.pid)}
    with saved_image(target.pid) as image:
        assert len(live) > 50 and walk_image(image) == live


def start_stripped(option):
    [library] = conda("ruby", "ruby").parents[1].glob("lib/libruby.so.*.*.*")
    run("strip", "-o", "libruby.so", library)
    return start("ruby", option, prefix=("unshare", "-m", "sh", "-c",
                                         'mount --bind libruby.so "$0" && exec "$@"', library))


def test_a_stripped_ruby_has_its_methods_in_c():
    assert_methods_in_c_agree(start_stripped("--disable-yjit"))


def test_a_stripped_ruby_is_walked():
    target = start_stripped("--yjit")
    target.do("run 300")
    observer = Observer("profile", "-p", target.pid, "-F", "999", "-g", "--frames", "machine")
    target.do("generate 1", "run 25000")
    wait_until(lambda: any("made1" in load.name
                           for load in dump_loads(f"perf.data.jit/jit-{target.pid}.dump")))
    observer.stop()
    assert_named_and_whole(least_named=0.9)
    assert "by repeated walks only" in jitsnoop("check", "-p", target.pid).stdout


def test_an_unknown_version_gets_one_warning():
    target = start("ruby32")
    observer = Observer("profile", "-p", target.pid, "-F", "999", *FOLD)
    target.do("run 500")
    messages = observer.stop()
    assert messages.count("warning") == 1 and "layout of Ruby 3.2 is unknown" in messages
    assert not any("work.rb" in name for stack in folded() for name in stack)
