"""Runs each fuzz_NAME.c from the seeds of seeds_NAME.py, and fuzz_image.c on real processes."""
import contextlib
import importlib
import os
import random
import re
import signal
import subprocess

import pytest

from harness import BUILD, ROOT, frozen, run
from images import saved_image
from subjects import SUBJECTS
from watching import cpu_seconds

pytestmark = pytest.mark.fuzz

FUZZERS = BUILD / "asan/tests/fuzz"


def stop_after(process, seconds):
    """Those are of its CPU time, since the clock runs on while a busy machine does other work."""
    while process.poll() is None and cpu_seconds(process.pid) < seconds:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
    process.send_signal(signal.SIGUSR1)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def fuzz(fuzzer, corpus, short_runs, *options):
    """Gives the fuzzer's messages."""
    seconds = int(os.environ.get("FUZZ_SECONDS", 0))
    # Without a time, a short pass with the same inputs in every run.
    limits = [] if seconds else [f"-runs={short_runs}", "-seed=1"]
    log = corpus.with_name("log")
    with log.open("w") as output, subprocess.Popen(
            [fuzzer, "-timeout=60", "-close_fd_mask=3", "-print_final_stats=1", *options, *limits,
             corpus], stderr=output) as process:
        if seconds:
            stop_after(process, seconds)
    messages = log.read_text(errors="replace")
    assert process.returncode == 0, messages[-8000:]
    print(fuzzer.name, re.search(r"number_of_executed_units: *(\d+)", messages)[1], "runs")
    return messages


@pytest.mark.parametrize("name", sorted(p.stem[6:] for p in ROOT.glob("tests/fuzz/seeds_*.py")))
def test_fuzz(name, corpus):
    fuzzer = FUZZERS / f"fuzz_{name}"
    seeds = importlib.import_module(f"seeds_{name}")
    seeds.write_seeds(corpus)
    assert any(corpus.iterdir())
    if hasattr(seeds, "NAMES"):
        # A seed that no longer gets as far as a name leaves the deep code unfuzzed.
        assert set(run(fuzzer, *corpus.iterdir()).stdout.splitlines()) == set(seeds.NAMES)
    fuzz(fuzzer, corpus, 3000)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_fuzz_from_a_saved_image(subject, corpus, monkeypatch):
    for seed in range(8):
        (corpus / str(seed)).write_bytes(random.Random(seed).randbytes(16 << seed // 2))
    target = SUBJECTS[subject]()
    with frozen(target.pid), saved_image(target.pid) as image:
        monkeypatch.setenv("IMAGE", str(image))
        messages = fuzz(FUZZERS / "fuzz_image", corpus, 20, "-max_len=512")
    named, sites = re.search(r"(\d+) functions named, by reads from (\d+) sites", messages).groups()
    print(subject, named, "functions,", sites, "sites")
    assert int(named) >= 4 and int(sites) >= 4
