"""Runs pytest in a QEMU guest on one of Debian's kernels: guest.py 6.1 [PYTEST-ARGUMENT...]

The guest has no disk and no network. It sees this machine's files, read-only, over 9p.
"""
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CACHE, ROOT

MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
STATUS = "guest status: "
TIMEOUT = 1500

INIT = """#!/busybox sh
set -e
for module in {modules}; do /busybox insmod /$module; done
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
# Until a controller has been enabled, as any init does, new cgroups lack the one for perf.
echo +pids > /host/sys/fs/cgroup/cgroup.subtree_control
/busybox mount -t devtmpfs dev /host/dev
/busybox mkdir -p /host/dev/shm /host/dev/pts /keep
/busybox mount -t devpts devpts /host/dev/pts
/busybox ln -s /proc/self/fd /host/dev/fd
/busybox mount --bind {root} /keep
for folder in tmp run dev/shm; do /busybox mount -t tmpfs tmpfs /host/$folder; done
/busybox mkdir -p {root}
/busybox mount --bind /keep {root}
exec /busybox switch_root /host /bin/sh -c {command}
"""


def make_initramfs(kernel, folder, arguments):
    release = next((kernel / "lib/modules").iterdir()).name
    listing = subprocess.check_output(["/sbin/modprobe", "-d", kernel, "-S", release, "-a",
                                       "--show-depends", *MODULES], text=True)
    modules = []
    for path in dict.fromkeys(line.split()[1] for line in listing.splitlines()
                              if line.startswith("insmod")):
        modules.append(Path(shutil.copy(path, folder)).name)
    pytest = shlex.join(["/usr/bin/python3", "-m", "pytest", "-c", "tests/pytest.ini", "--tb=short",
                         "--color=no", "--assert=plain", *arguments])
    command = (f"cd {shlex.quote(str(ROOT))}; JITSNOOP_GUEST=1 CI=true HOME=/tmp "
               f"PATH=/usr/sbin:/usr/bin:/sbin:/bin JITSNOOP_BUILD={shlex.quote(str(BUILD))} "
               f"{pytest} </dev/null; echo {STATUS}$?; /bin/busybox poweroff -f")
    (folder / "host").mkdir()
    shutil.copy("/bin/busybox", folder)
    # The checkout is mounted again, in case it lies under a folder that the guest covers.
    (folder / "init").write_text(INIT.format(
        modules=" ".join(modules), command=shlex.quote(command), root=shlex.quote(f"/host{ROOT}")))
    (folder / "init").chmod(0o755)
    return subprocess.run(["cpio", "--quiet", "-o", "-H", "newc"], cwd=folder, check=True,
                          input="\n".join(p.name for p in folder.iterdir()).encode(),
                          stdout=subprocess.PIPE).stdout


def run_in_guest(version, arguments, echo=False):
    """Returns pytest's status, or None if the guest died, and all that the console showed."""
    kernel = CACHE / "kernels" / version
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as initramfs:
        initramfs.write(make_initramfs(kernel, Path(folder), arguments))
        initramfs.flush()
        qemu = subprocess.Popen([
            "timeout", "--foreground", str(TIMEOUT), "qemu-system-x86_64", "-accel", "tcg",
            "-cpu", "max", "-smp", "2", "-m", "3072", "-nic", "none", "-display", "none",
            "-serial", "stdio", "-no-reboot", "-kernel", kernel / "vmlinuz",
            "-initrd", initramfs.name, "-append", "console=ttyS0 quiet panic=-1 mitigations=off",
            "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,"
                       "multidevs=remap"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            errors="replace")
        console = ""
        for line in qemu.stdout:
            console += line
            if echo:
                print(line, end="", flush=True)
        qemu.wait()
    return int(console.rsplit(STATUS)[-1].split()[0]) if STATUS in console else None, console


if __name__ == "__main__":
    sys.exit(run_in_guest(sys.argv[1], sys.argv[2:], echo=True)[0] != 0)
