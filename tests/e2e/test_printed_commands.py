"""The commands that jitsnoop and its manual print run as they are, for a user of sudo too."""
import os
import re
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import (AS_NOBODY, JITSNOOP, ROOT, Jit, Observer, PerfRecord, jit_counts, jitsnoop,
                     run, timeline, wait_until)

# These read or write what only root may. The server is meant to run without it.
NEEDS_ROOT = re.compile(r"(build/)?jitsnoop (?!serve)[a-z]|"
                        r"perf (record|report|annotate|inject|diff|script)")


@pytest.fixture
def as_user(monkeypatch):
    """Runs a line in the shell of a user who may use sudo, in a mount namespace that says so."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        os.chmod(".", 0o755)
        shutil.copy(JITSNOOP, ".")
        path = f"{folder}:/usr/bin:/bin"
        Path("sudoers").write_text(f'Defaults !fqdn,!syslog,secure_path="{path}",env_keep+=HOME\n'
                                   "nobody ALL=(ALL) NOPASSWD: ALL\n")
        os.chmod("sudoers", 0o440)
        yield lambda line: run("unshare", "--mount", "sh", "-c",
                               'mount --bind sudoers /etc/sudoers && exec "$@"', "sh", *AS_NOBODY,
                               "sh", "-c", line, env={"PATH": path, "HOME": folder})


def record(jit, **options):
    jit("add 0 hot")
    observer = Observer("record", "-p", jit.pid)
    perf = PerfRecord("-p", jit.pid, **options)
    jit("run 0 100")
    perf.stop()
    observer.stop()


def test_hints_after_a_profile(as_user):
    jit = Jit()
    jit("add 0 hot")
    jit.send("run 0 1000000")
    messages = as_user(f"sudo jitsnoop profile -p {jit.pid} -d 0.3 -o 'my data' --archive a.tar")
    hints = re.findall("(?:on another machine|look further with): (.*)", messages.stderr)
    assert len(hints) == 2 and all("[.] hot" in as_user(hint).stdout for hint in hints)
    line = as_user(f"sudo jitsnoop check -p {jit.pid}").stdout.splitlines()[-1]
    assert "Captured and wrote" in as_user(f"{line} -- sleep 0.1").stderr


@pytest.mark.parametrize("output", ["perf.data", "-"], ids=["file", "pipe"])
def test_hint_after_a_marker(as_user, output):
    with open("perf.data" if output == "-" else os.devnull, "wb") as piped:
        record(Jit(), output=output, stdout=piped)
    messages = as_user("sudo jitsnoop export --marker -o marked.data").stderr
    as_user(re.search("next: (.*)", messages)[1])
    assert set(jit_counts("jit.data")) == {"hot"}


def test_samples_outlast_a_failure_of_the_recorder():
    jit = Jit()
    jit("add 0 hot")
    observer = Observer("profile", "-p", jit.pid, "-o", "my data")
    jit("run 0 100")
    ran = jit("now")
    wait_until(lambda: timeline("my data.jit")[-1]["time_ns"] > ran)
    resource.prlimit(observer.pid, resource.RLIMIT_FSIZE, (100000, 100000))
    jit("many 1 5000")
    [command] = re.findall("samples are kept; name them with: (.*)", observer.finish(status=1))
    run("sh", "-c", command, env=os.environ | {"PATH": f"{JITSNOOP.parent}:/usr/bin:/bin"})
    assert jit_counts("my data")["hot"] > 100


def test_without_sudo_no_command_has_it(monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)
    record(Jit())
    assert "with: perf report -i out.data" in jitsnoop("export", "-o", "out.data").stderr


@pytest.mark.parametrize("page", sorted(path.name for path in ROOT.glob("docs/*.md")))
def test_manual_has_sudo_wherever_it_is_needed(page):
    text = (ROOT / "docs" / page).read_text()
    lines = re.findall(r"^    (?:\$ )?(.*)", text, re.M)
    lines += "".join(re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)).splitlines()
    assert [line for line in lines if NEEDS_ROOT.match(line.removeprefix("$ "))] == []
