"""QEMU guests on Debian's kernels. guest.py 6.1 [PYTEST-ARGUMENT...] runs pytest in one.

A guest has no disk and no network. Its root is this machine's, read-only over 9p, or for arm64 one
that tools/install.sh has unpacked.
"""
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CACHE, ROOT, TIMEOUT, Process

MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
STATUS = "guest status: "
LIFETIME = 1500
X86_64 = ["qemu-system-x86_64", "-cpu", "max"], "ttyS0"
# The kernel's name, and the root, processor and console that go with it. The second has 16 KiB
# pages and pointer authentication, which Debian 13's programs use.
FOREIGN = {
    "6.1-arm64": ("bookworm-arm64", ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72"],
                  "ttyAMA0"),
    "6.12-arm64": ("trixie-arm64", ["qemu-system-aarch64", "-M", "virt", "-cpu",
                                    "max,pauth-impdef=on,sve=off,sme=off"], "ttyAMA0"),
}
# One instruction is one nanosecond.
COUNT_INSTRUCTIONS = ["-icount", "shift=0,sleep=off", "-smp", "1"]

INIT = """#!/busybox sh
set -e
share() {{ /busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,$2 $1 $3; }}
for module in {modules}; do /busybox insmod /$module; done
share root ro,cache=loose /new
/busybox mount -t proc proc /new/proc
/busybox mount -t sysfs sysfs /new/sys
/busybox mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
# Until a controller has been enabled, as any init does, new cgroups lack the one for perf.
echo +pids > /new/sys/fs/cgroup/cgroup.subtree_control
/busybox mount -t devtmpfs dev /new/dev
/busybox mkdir -p /new/dev/shm /new/dev/pts /host
/busybox mount -t devpts devpts /new/dev/pts
/busybox ln -s /proc/self/fd /new/dev/fd
for folder in tmp run dev/shm; do /busybox mount -t tmpfs tmpfs /new/$folder; done
share host ro,cache=loose /host
/busybox mkdir /new/run/shared /new/run/host
/busybox mount --bind /host /new/run/host
share shared rw /new/run/shared
# The checkout may lie under a folder that the guest covers.
if /busybox mkdir -p /new{root} 2>/dev/null; then /busybox mount --bind /host{root} /new{root}; fi
export HOME=/tmp PATH=/usr/sbin:/usr/bin:/sbin:/bin JITSNOOP_GUEST=1 CI=true
exec /busybox switch_root /new /bin/sh -c '
    cd /tmp
    echo {status}0
    while read -r script; do
        sh -e "$script" </dev/null 2>&1
        printf "\\n{status}%s\\n" $?
    done'
"""


def make_initramfs(kernel, root, folder):
    release = next((kernel / "lib/modules").iterdir()).name
    listing = subprocess.check_output(["/sbin/modprobe", "-d", kernel, "-S", release, "-a",
                                       "--show-depends", *MODULES], text=True)
    modules = []
    for path in dict.fromkeys(line.split()[1] for line in listing.splitlines()
                              if line.startswith("insmod")):
        modules.append(Path(shutil.copy(path, folder)).name)
    (folder / "new").mkdir()
    shutil.copy(root / "bin/busybox", folder)
    (folder / "init").write_text(INIT.format(modules=" ".join(modules), status=STATUS,
                                             root=shlex.quote(str(ROOT))))
    (folder / "init").chmod(0o755)
    return subprocess.run(["cpio", "--quiet", "-o", "-H", "newc"], cwd=folder, check=True,
                          input="\n".join(p.name for p in folder.iterdir()).encode(),
                          stdout=subprocess.PIPE).stdout


def outside(path):
    """Where any guest finds a file of this machine's."""
    return f"/run/host{Path(path).absolute()}"


class EmulatorFault(Exception):
    """While the kernel patches its text, QEMU 7.2 can run a stale breakpoint on the other CPU."""


class Guest(Process):
    """Calling it runs a shell script in the guest's /tmp. It lives until it is closed."""

    def __init__(self, version, options=()):
        root, machine, console = FOREIGN.get(version, (None, *X86_64))
        self.root = CACHE / "roots" / root if root else Path("/")
        self.folder = tempfile.TemporaryDirectory()
        kernel, files = CACHE / "kernels" / version, Path(self.folder.name)
        self.shared = files / "shared"
        for folder in self.shared, files / "initramfs":
            folder.mkdir()
        (files / "initrd").write_bytes(make_initramfs(kernel, self.root, files / "initramfs"))
        shares = [f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap,"
                  f"readonly={'off' if tag == 'shared' else 'on'}"
                  for tag, path in (("root", self.root), ("host", "/"), ("shared", self.shared))]
        super().__init__(
            "timeout", LIFETIME, *machine, "-accel", "tcg", "-smp", 2, "-m", 3072, "-nic", "none",
            "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel / "vmlinuz",
            "-initrd", files / "initrd", "-append",
            f"console={console} quiet panic=-1 mitigations=off", *options,
            *(word for share in shares for word in ("-virtfs", share)), stderr=subprocess.STDOUT)
        Process.started.remove(self)
        self.scripts = 0
        self.prelude = ""
        self.read_output()

    def read_output(self, echo=False):
        lines = []
        for line in iter(lambda: self.read_line(timeout=LIFETIME), None):
            if line.startswith(STATUS):
                return int(line.removeprefix(STATUS)), "\n".join(lines[1:]).strip()
            if "Oops: int3" in line or "] int3: 0000" in line:
                raise EmulatorFault(line)
            lines.append(line.rstrip("\r"))
            if echo:
                print(lines[-1], flush=True)
        raise AssertionError("the guest has died:\n" + "\n".join(lines))

    def run(self, script, echo=False):
        """Gives the status, and both outputs together."""
        self.scripts += 1
        (self.shared / f"{self.scripts}.sh").write_text(self.prelude + script)
        self.send(f"/run/shared/{self.scripts}.sh")
        return self.read_output(echo)

    def __call__(self, script):
        status, output = self.run(script)
        assert status == 0, output
        return output

    def fetch(self, *names):
        """Moves these from the guest's /tmp into the present folder."""
        self(f"cp -rP {shlex.join(names)} /run/shared; rm -r {shlex.join(names)}")
        for name in names:
            shutil.rmtree(name, ignore_errors=True)
            shutil.move(self.shared / name, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self.folder.cleanup()


def run_in_guest(version, arguments, hooks="", echo=False, options=()):
    """Returns pytest's status and output."""
    pytest = shlex.join(["/usr/bin/python3", "-u", "-m", "pytest", "-c", "tests/pytest.ini",
                         "--tb=short", "--color=no", "--assert=plain", *arguments])
    settings = {"JITSNOOP_TIMEOUT": TIMEOUT, "JITSNOOP_BUILD": BUILD,
                "JITSNOOP_HOOKS": hooks, "JITSNOOP_CACHE": CACHE}
    exports = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in settings.items())
    script = f"cd {shlex.quote(str(ROOT))}; {exports} {pytest}"
    with contextlib.suppress(EmulatorFault), Guest(version, options) as guest:
        return guest.run(script, echo)
    with Guest(version, options) as guest:
        return guest.run(script, echo)


if __name__ == "__main__":
    sys.exit(run_in_guest(sys.argv[1], sys.argv[2:], os.getenv("JITSNOOP_HOOKS", ""), True)[0])
