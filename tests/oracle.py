"""Holds sampled stacks against the stack traces that a runtime gives of itself.

A workload writes its own trace at a point, one line each with "NAME:LINE" frames from the root,
joined by ";". It then spins in a function of a known name, where it is sampled.
"""
import collections
import difflib
import re
from pathlib import Path

Call = collections.namedtuple("Call", "name file line")


def call_of(frame):
    """Takes a folded frame of --lines apart."""
    match = re.fullmatch(r"(.*) \(([^()]*):(\d+)\)", frame)
    return Call(match[1], match[2], int(match[3])) if match else Call(frame, None, 0)


def agreement(stacks, traces_path, spinner, spell):
    """Gives the share of callers that agree, their number, and the stacks that do not.

    `stacks` are folded with --lines. `spell` makes the oracle's "NAME:LINE" of a Call, or None for
    a frame that the oracle does not show. Frames that are wrong, missing or too many all count.
    """
    traces = {tuple(line.split(";")) for line in Path(traces_path).read_text().splitlines()}
    right = total = 0
    wrong = []
    for stack, count in stacks.items():
        ours = [name for name in map(spell, map(call_of, stack[1:])) if name]
        end = next((i for i, name in enumerate(ours) if spinner in name), None)
        if end is None:
            continue
        ours = theirs = tuple(ours[:end])
        same = len(ours)
        if ours not in traces:
            ours_set = set(ours)
            theirs = min(traces, key=lambda trace: (len(ours_set.symmetric_difference(trace)),
                                                    abs(len(trace) - len(ours))))
            matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
            same = sum(block.size for block in matcher.get_matching_blocks())
            wrong.append([line for line in difflib.unified_diff(theirs, ours, n=1, lineterm="")])
        right += count * same
        total += count * max(len(ours), len(theirs))
    return right / max(total, 1), total, wrong
