"""The same binary on the kernels that people run."""
import pytest

from guest import run_in_guest
from harness import ROOT


@pytest.mark.kernels
@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_guest(version):
    files = [path for path in sorted(ROOT.glob("tests/e2e/test_*.py"))
             if any(f"mark.{name}" in path.read_text() for name in ("guest", "also_in_guest"))]
    status, console = run_in_guest(version, ["-m", "guest or also_in_guest", *map(str, files)])
    assert status == 0, console
    print(console)
