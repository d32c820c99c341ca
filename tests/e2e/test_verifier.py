"""Every BPF program passes this kernel's verifier, and `check` notices any that does not."""
import struct
from pathlib import Path

import pytest

from harness import BUILD, JITSNOOP, ROOT, run

NAMES = sorted(p.name[:-2] for p in ROOT.glob("bpf/*.bpf.c"))
EXIT = struct.pack("<Q", 0x95)


# Not every kernel takes all three kinds of programs for system calls.
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=pytest.mark.guest if "FEXIT(" in (ROOT / f"bpf/{name}.c").read_text()
                 else pytest.mark.also_in_guest) for name in NAMES])
def test_loads(name):
    script = 'mount -t bpf bpf /sys/fs/bpf && /usr/sbin/bpftool prog loadall "$0" /sys/fs/bpf/p'
    result = run("unshare", "--mount", "sh", "-c", script, BUILD / "bpf" / f"{name}.o", status=None)
    assert result.returncode == 0, result.stderr[-3000:]


@pytest.mark.parametrize("name", [name for name in NAMES if name != "maps.bpf"])
def test_check_notices_a_program_that_is_refused(name):
    """Each `exit` of the object becomes an instruction that does not exist."""
    program, original = JITSNOOP.read_bytes(), (BUILD / "bpf" / f"{name}.o").read_bytes()
    assert original in program
    spoilt = original.replace(EXIT, b"\xff" + EXIT[1:])
    Path("broken").write_bytes(program.replace(original, spoilt))
    Path("broken").chmod(0o755)
    result = run("./broken", "check", status=1)
    assert "BPF programs   no" in result.stdout and "cannot load the BPF program" in result.stderr
