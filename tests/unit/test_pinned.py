"""What the released version made of one profile, this one makes too."""
from pathlib import Path

import pytest

import made_up_profile
from harness import BUILD, ROOT, jitsnoop, run


@pytest.mark.parametrize("name", ["dumps", "chains"])
def test_folded_stacks(name):
    made_up_profile.write_recording(Path("jitsnoop.data"))
    made_up_profile.write_perf_data("perf.data", with_dumps=name == "dumps")
    folded = jitsnoop("export", "-o", "out.data", "--folded", "-").stdout
    assert folded == (ROOT / f"tests/pinned/{name}.folded").read_text()


def test_each_sample_is_unwound_once():
    made_up_profile.write_recording(Path("jitsnoop.data"))
    made_up_profile.write_perf_data("perf.data", with_dumps=True)
    assert run(BUILD / "tests/unit/count_unwinds").stdout.split() == ["400", "400"]
    assert "Lexer::next" in Path("out.svg").read_text()
    assert sorted(path.name for path in Path().glob("out.*")) == ["out.data", "out.data.jit",
                                                                  "out.svg"]
