"""Reads call stacks back: from perf itself, and from folded files."""
import collections
import json
import os
import re
from pathlib import Path

from harness import run

Frame = collections.namedtuple("Frame", "symbol file")
# The outermost frames of glibc's main thread, and of its others.
ROOTS = ("_start", "clone", "clone3", "__clone", "__clone3", "__GI___clone3")


def perf_stacks(path="perf.data"):
    """Each sample's frames, innermost first, as real perf shows them."""
    text = run("perf", "script", "-i", path, "--max-stack", "4096", "--no-inline", "-F",
               "ip,sym,dso").stdout
    return [[Frame(symbol, os.path.basename(file)) for symbol, file in
             re.findall(r"^\s*[0-9a-f]+ (.*) \((.*)\)$", sample, re.M)]
            for sample in text.split("\n\n") if sample.strip()]


def is_jit(frame):
    return frame.file.startswith(("jit-", "perf-"))


def reaches_root(stack):
    """Without its debug symbols, libc's clone3 and start_thread have no names."""
    return stack[-1].symbol in ROOTS or stack[-2:] == [Frame("[unknown]", "libc.so.6")] * 2


def folded(path="stacks.folded"):
    """Samples by their tuple of frames, outermost first."""
    lines = [line.rsplit(" ", 1) for line in Path(path).read_text().splitlines()]
    counts = collections.Counter({tuple(stack.split(";")): int(n) for stack, n in lines})
    assert len(counts) == len(lines), "a stack has two lines"
    return counts


def firefox_stacks(path):
    """Each sample's function names, innermost first, from a profile that samply has saved."""
    for thread in json.loads(Path(path).read_text())["threads"]:
        for index in thread["samples"]["stack"]:
            names = []
            while index is not None:
                function = thread["frameTable"]["func"][thread["stackTable"]["frame"][index]]
                names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
                index = thread["stackTable"]["prefix"][index]
            yield names or [""]


def complete_share(stacks):
    return sum(n for stack, n in stacks.items() if stack[1] != "[incomplete]") / stacks.total()


def share_with(stacks, *patterns):
    """Of the samples, those whose stack has frames that match, outermost first."""
    pattern = re.compile(".*;.*".join(patterns))
    return sum(n for stack, n in stacks.items() if pattern.search(";".join(stack))) / stacks.total()


def assert_whole_through_libc(stacks):
    """For tests/workloads/through_libc.c, which spends a third of its time below each of these."""
    assert stacks.total() > 300 and complete_share(stacks) >= 0.98, stacks.most_common(5)
    for callers in ["main;sort"], ["on_thread;sort"], ["main", "on_signal;sort"]:
        assert share_with(stacks, *callers, "compare_as_text") > 0.2, callers
