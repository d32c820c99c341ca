"""The same binary on the kernels that people run."""
import os

import pytest

from guest import run_in_guest
from harness import ROOT

# All that a quick run repeats on 6.12, whose probes are set as on the kernels after it.
REPEATED = "test_verifier.py", "test_sampler.py", "test_off_cpu.py", "test_record.py"


@pytest.mark.kernels
@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_guest(version):
    files = [path for path in sorted(ROOT.glob("tests/e2e/test_*.py"))
             if any(f"mark.{name}" in path.read_text() for name in ("guest", "also_in_guest"))]
    is_quick = os.environ.get("QUICK") and version == "6.12"
    choice = ["-k", " or ".join(["not also_in_guest", *REPEATED])] if is_quick else []
    status, console = run_in_guest(version,
                                   ["-m", "guest or also_in_guest", *choice, *map(str, files)])
    assert status == 0, console
    print(console)
