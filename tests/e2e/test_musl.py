"""Targets on musl, as in Alpine's images. It has no unwind tables, and keeps no frame pointer."""
import pytest

from harness import WORKLOADS, Jit, Observer, jitsnoop, named_share
from stacks import assert_whole_through_libc, complete_share, folded, share_with

STACKS = "--folded", "stacks.folded", "-F", 999


@pytest.mark.parametrize("build", ["musl", "musl-static"])
def test_stacks_are_whole_below_callbacks_threads_and_signals(build):
    jitsnoop("profile", *STACKS, "--", WORKLOADS / f"through_libc-{build}", input="300\n")
    assert_whole_through_libc(folded())


def test_a_jit_is_named_with_its_callers():
    jit = Jit(program=WORKLOADS / "testjit-musl")
    jit("add 0 earlier")
    observer = Observer("profile", "-p", jit.pid, *STACKS)
    for order in "add 1 later", "run 0 200", "run 1 200":
        jit(order)
    observer.stop()
    assert named_share() == 1 and complete_share(folded()) >= 0.99
    assert min(share_with(folded(), "main", name) for name in ("earlier", "later")) > 0.3
