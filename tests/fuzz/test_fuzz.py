"""Runs each fuzz_NAME.c from the seeds that write_seeds() of seeds_NAME.py makes."""
import importlib
import os
import subprocess

import pytest

from harness import BUILD, ROOT, run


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
    limits = [f"-max_total_time={seconds}"] if seconds else ["-runs=3000", "-seed=1"]
    result = subprocess.run([fuzzer, "-timeout=60", "-close_fd_mask=3", *limits, corpus],
                            capture_output=True, errors="replace")
    assert result.returncode == 0, result.stderr[-8000:]
    print(name, result.stderr.splitlines()[-1])
