"""Long steps show progress on a terminal, and nowhere else."""
import os
import pty
import select
import subprocess
import time
from pathlib import Path

import pytest

from harness import JITSNOOP, ROOT, TESTJIT, TIMEOUT, Jit, Process, jitsnoop, run

ERASE = "\r\033[K"
SLOW_PLUGIN = """
#include <jitsnoop/plugin.h>
#include <unistd.h>

static enum jit_detection detect(struct jit_binary *binary)
{
    return jit_binary_symbol(binary, "testjit_main", NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static int walk(struct jit *jit)
{
    while (access("go", F_OK))
        usleep(10000);
    jit_warn(jit, "that took long");
    return 0;
}

const struct jit_runtime jit_plugin = {
    JIT_INTERFACE_VERSION, "slow", .detect = detect, .walk = walk
};
"""


class OnTerminal(Process):
    def __init__(self, *argv, term="xterm"):
        ours, theirs = pty.openpty()
        super().__init__(JITSNOOP, *argv, stdout=subprocess.DEVNULL, stderr=theirs,
                         env=os.environ | {"TERM": term})
        os.close(theirs)
        self.terminal = open(ours, "rb", buffering=0)
        self.shown = ""

    def wait_for(self, text):
        while text not in self.shown:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], self.shown
            self.shown += self.terminal.read(4096).decode()


def test_first_walk():
    Path("slow.c").write_text(SLOW_PLUGIN)
    run("cc", "-shared", "-fPIC", f"-I{ROOT}/include", "slow.c", "-o", "slow.so", umask=0o022)
    record = OnTerminal("record", "--plugin-dir", ".", "-p", Jit().pid)
    record.wait_for("reading existing code")
    Path("go").touch()
    record.wait_for("jitsnoop: ready")
    assert f"{ERASE}jitsnoop: warning:" in record.shown


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_export(term):
    jitsnoop("profile", "--", TESTJIT, "add 0 f", "run 0 100")
    os.mkfifo("slow.data")
    export = OnTerminal("export", "--dir", "perf.data.jit", "-i", "slow.data", "-o", "out.data",
                        term=term)
    with open("slow.data", "wb") as pipe:
        # This is what makes the step a long one.
        time.sleep(0.6)
        pipe.write(Path("perf.data").read_bytes())
    export.wait_for("samples in all")
    if term == "dumb":
        assert "\033" not in export.shown and "reading" not in export.shown
    else:
        assert "reading sample 1" in export.shown
        assert export.shown.rsplit(ERASE)[-1].startswith("jitsnoop: ")


def test_profile():
    profile = OnTerminal("profile", "-d", "1h", "-p", Jit().pid)
    profile.wait_for("samples; Ctrl-C ends it")
    assert " of 3600 s, " in profile.shown
    profile.popen.terminate()
    profile.wait_for("look further")
    assert profile.shown.rsplit(ERASE)[-1].startswith("jitsnoop: 0 functions")
