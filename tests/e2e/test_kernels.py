"""The same binary on the kernels that people run."""
import os
import re

import pytest

from guest import COUNT_INSTRUCTIONS, Guest, run_in_guest
from harness import JITSNOOP, ROOT, WORKLOADS, jit_counts, named_share
from nodejs import SCRIPTS, node

pytestmark = pytest.mark.kernels

# A quick run has each kernel and each kind of hook once: the tracepoint is what `make test` gets
# where the others are refused, and test_hooks.py goes through all three.
QUICK_RUNS = {("6.1", "fexit"), ("6.12", "kretprobe")}
# All that a quick run repeats on 6.12, whose probes are set as on the kernels after it.
REPEATED = "test_verifier.py", "test_sampler.py", "test_off_cpu.py", "test_record.py"
IS_QUICK = bool(os.environ.get("QUICK"))
RUNS = [(version, hooks) for version in ("6.1", "6.12")
        for hooks in ("fexit", "kretprobe", "tracepoint")
        if not IS_QUICK or (version, hooks) in QUICK_RUNS]


@pytest.mark.parametrize("version, hooks", RUNS)
def test_guest(version, hooks):
    files = [path for path in sorted(ROOT.glob("tests/e2e/test_*.py"))
             if any(f"mark.{name}" in path.read_text() for name in ("guest", "also_in_guest"))
             and path.name != "test_kernels.py"]
    choice = (["-k", " or ".join(["not also_in_guest and not test_hooks.py", *REPEATED])]
              if IS_QUICK and version == "6.12" else [])
    status, output = run_in_guest(
        version, ["-m", "guest or also_in_guest", *choice, *map(str, files)], hooks)
    assert status == 0, output
    print(output)


def test_container_engines_and_a_kubelet():
    status, output = run_in_guest("6.12", ["tests/e2e/test_engines.py"], options=["-smp", 1])
    assert status == 0, output


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_a_bystanders_null_call_takes_no_more_instructions(version):
    with Guest(version, COUNT_INSTRUCTIONS) as guest:
        output = guest(f"""
            {WORKLOADS}/nullcall
            {JITSNOOP} record -a --sample -- {WORKLOADS}/nullcall""")
    bare, beside = map(float, re.findall(r"^[\d.]+$", output, re.M))
    print(f"{bare} instructions bare, and {beside} beside jitsnoop")
    assert bare > 100 and beside <= 1.01 * bare, output


def test_without_bpf_on_debian_11():
    with Guest("5.10", ["-smp", 1]) as guest:
        status, refusal = guest.run(f"{JITSNOOP} record -- true")
        assert status == 1 and "--no-probes" in refusal
        messages = guest(f"{JITSNOOP} profile --no-probes -F 99 -- "
                         f"{node(22)} {SCRIPTS}/steady.js 6000")
        guest.fetch("perf.data", ".debug")
    assert "processes are found by reading /proc" in messages
    assert re.search(r"%.* JS:\W*crunch ", messages), messages
    assert "crunch" in jit_counts().most_common(1)[0][0] and named_share() > 0.5
