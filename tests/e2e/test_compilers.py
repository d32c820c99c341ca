"""The BPF programs of each compiler, on each kernel: a verifier may refuse any of them."""
from pathlib import Path

import pytest

import harness
from harness import BUILD, WORKLOADS, dump_loads, jitsnoop, names

pytestmark = pytest.mark.also_in_guest


@pytest.fixture(params=["default", pytest.param("clang19", marks=pytest.mark.conda),
                        pytest.param("clang23", marks=pytest.mark.conda)])
def build(request, monkeypatch):
    if request.param != "default":
        monkeypatch.setattr(harness, "JITSNOOP", BUILD / request.param / "jitsnoop")


def test_check_loads_every_program(build):
    assert "BPF programs   yes" in jitsnoop("check").stdout


def test_programs_do_their_work(build):
    jitsnoop("record", "--probe", "make_entry:name=arg1,addr=+0(sp):u32,size=1", "--",
             WORKLOADS / "testjit-O0", "add 0 first", "churn 1 2")
    [dump] = Path("jitsnoop.data").glob("jit-*.dump")
    assert [load.size for load in dump_loads(dump)].count(1) == 3
    assert names("-i", "jitsnoop.data") == {"first", "churn_0", "churn_1"}
