"""A clean Debian 12 to install into, from the mirror that this machine's apt uses."""
import shutil
from pathlib import Path

from harness import CACHE, Process, run

SUITE = "bookworm"
PRISTINE = CACHE / SUITE
ARCHIVES = CACHE / f"{SUITE}-archives"
SET_UP = """
    root=$1 pristine=$2 archives=$3
    mount -t tmpfs -o mode=755 tmpfs "$root"
    cp -a "$pristine/." "$root"
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    apt-config dump Acquire::http::Proxy >"$root/etc/apt/apt.conf.d/proxy"
    for folder in proc sys dev; do mount --rbind /$folder "$root/$folder"; done
    mount --bind "$archives" "$root/var/cache/apt/archives"
    exec chroot "$root" sh -c 'echo ready; read line'
"""
ENVIRONMENT = ["HOME=/root", "DEBIAN_FRONTEND=noninteractive",
               "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"]
SLOW_TIMEOUT = 1200


def mirror():
    found = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                f"Release: {SUITE}", "Component: main", "Created-By: Packages").stdout.split()
    assert found, f"this machine's apt has no source for {SUITE}"
    return found[0]


def bootstrap():
    partial = CACHE / f"{SUITE}.new"
    shutil.rmtree(partial, ignore_errors=True)
    ARCHIVES.mkdir(parents=True, exist_ok=True)
    run("unshare", "--mount", "debootstrap", "--variant=minbase", f"--cache-dir={ARCHIVES}", SUITE,
        partial, mirror(), timeout=SLOW_TIMEOUT)
    partial.rename(PRISTINE)


class Root(Process):
    """A copy in memory, in a mount namespace that ends with the test. Calling it runs a script."""

    def __init__(self):
        if not PRISTINE.exists():
            bootstrap()
        Path("root").mkdir()
        super().__init__("unshare", "--mount", "sh", "-ec", SET_UP, "sh", Path("root").absolute(),
                         PRISTINE, ARCHIVES)
        self.expect("ready")
        self.path = Path(f"/proc/{self.pid}/root")
        self("apt-get -q update")

    def __call__(self, script):
        run("nsenter", "--target", self.pid, "--mount", "--root", "--wd",
            "env", "-i", "-C", "/root", *ENVIRONMENT, "sh", "-ec", script, timeout=SLOW_TIMEOUT)
