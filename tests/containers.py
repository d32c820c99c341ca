"""Cgroups and containers, made of the same parts that container engines use."""
import os
import secrets
import shutil
from pathlib import Path

from harness import WORKLOADS, Jit, run, wait_until


class Cgroup:
    def __init__(self, name=None, parent=None):
        root = run("findmnt", "-nfo", "TARGET", "-t", "cgroup2").stdout.strip()
        self.path = Path(parent or root, name or f"jitsnoop-test-{secrets.token_hex(4)}")
        self.name = str(self.path)[len(root):]
        self.path.mkdir()
        # A command that starts with these words runs inside.
        self.enter = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', self.path]

    def child(self, name):
        return Cgroup(name, self.path)

    def add(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        (self.path / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (self.path / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(folder)


def make_layer(name, program="testjit-static"):
    """An image that holds only the test JIT, at a path with a space."""
    Path(name, "opt/my jit").mkdir(parents=True)
    shutil.copy(WORKLOADS / program, Path(name, "opt/my jit/jit"))
    return Path(name).resolve()


class Container(Jit):
    """The test JIT as PID 1 of new PID, mount, time and user namespaces, on overlayfs."""

    def __init__(self, layer, *prefix):
        folder = Path(secrets.token_hex(4))
        for part in "upper", "work", "root":
            (folder / part).mkdir(parents=True)
        script = (f"cd {folder} && mount -t overlay -o lowerdir={layer},upperdir=upper,"
                  'workdir=work overlay root && exec unshare --map-root-user --root root "$@"')
        super().__init__(*prefix, "unshare", "--mount", "--pid", "--time", "--monotonic", "86400",
                         "--fork", "sh", "-c", script, "sh", program="/opt/my jit/jit")
        assert self("pid") == 1
        self.host_pid = int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())
