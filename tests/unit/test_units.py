"""Runs each cmocka program."""
import pytest

from harness import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(p.stem for p in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name):
    assert "[  PASSED  ]" in run(BUILD / "tests" / "unit" / name).stderr
