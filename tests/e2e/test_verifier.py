"""Every BPF program passes this kernel's verifier, whether or not another test needs it."""
import pytest

from harness import BUILD, ROOT, run


@pytest.mark.also_in_guest
@pytest.mark.parametrize("name", sorted(p.name[:-2] for p in ROOT.glob("bpf/*.bpf.c")))
def test_loads(name):
    script = 'mount -t bpf bpf /sys/fs/bpf && /usr/sbin/bpftool prog loadall "$0" /sys/fs/bpf/p'
    result = run("unshare", "--mount", "sh", "-c", script, BUILD / "bpf" / f"{name}.o", status=None)
    assert result.returncode == 0, result.stderr[-3000:]
