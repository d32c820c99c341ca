"""Runs each fuzz_NAME.c from the seeds that write_seeds() of seeds_NAME.py makes."""
import contextlib
import importlib
import os
import re
import signal
import subprocess

import pytest

from harness import BUILD, ROOT, run
from watching import cpu_seconds


def stop_after(process, seconds):
    """Those are of its CPU time, since the clock runs on while a busy machine does other work."""
    while process.poll() is None and cpu_seconds(process.pid) < seconds:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
    process.send_signal(signal.SIGUSR1)


@pytest.mark.fuzz
@pytest.mark.parametrize("name", sorted(p.stem[5:] for p in ROOT.glob("tests/fuzz/fuzz_*.c")))
def test_fuzz(name, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    fuzzer = BUILD / "asan/tests/fuzz" / f"fuzz_{name}"
    seeds = importlib.import_module(f"seeds_{name}")
    seeds.write_seeds(corpus)
    assert any(corpus.iterdir())
    if hasattr(seeds, "NAMES"):
        # A seed that no longer gets as far as a name leaves the deep code unfuzzed.
        assert set(run(fuzzer, *corpus.iterdir()).stdout.splitlines()) == set(seeds.NAMES)
    seconds = int(os.environ.get("FUZZ_SECONDS", 0))
    # Without a time, a short pass that is the same in every run.
    limits = [] if seconds else ["-runs=3000", "-seed=1"]
    log = tmp_path / "log"
    with log.open("w") as output, subprocess.Popen(
            [fuzzer, "-timeout=60", "-close_fd_mask=3", "-print_final_stats=1", *limits, corpus],
            stderr=output) as process:
        if seconds:
            stop_after(process, seconds)
    messages = log.read_text(errors="replace")
    assert process.returncode == 0, messages[-8000:]
    print(name, re.search(r"number_of_executed_units: *(\d+)", messages)[1], "runs")
