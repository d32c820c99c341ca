"""What the commands tell a new user, with good input and with the usual mistakes."""
import re
import signal
from pathlib import Path

import pytest

from harness import AS_NOBODY, JITSNOOP, Jit, Process, fails, jitsnoop, run


def busy_jit():
    jit = Jit()
    jit("add 0 operator-")
    jit.send("run 0 1000000")
    return jit


def test_profile_lists_shares_and_names_and_warns_once():
    result = jitsnoop("profile", "--probe", "misspelt:free=arg1", "-p", busy_jit().pid, "-d", 0.3)
    assert re.search(r"^ +[\d.]+%  \[\.\] operator-$", result.stdout, re.M), result.stdout
    assert result.stderr.count("no file of the target defines misspelt") == 1


def test_pid_without_its_option():
    pid = Jit().pid
    fails("profile", pid, saying=[f"write -p {pid}"])


def test_check_of_a_process_needs_root():
    result = run(*AS_NOBODY, JITSNOOP, "check", "-p", Jit(*AS_NOBODY).pid, status=1)
    assert "use sudo" in result.stderr and "no known runtime" not in result.stdout


def test_profile_that_is_interrupted_before_it_samples():
    def interrupt():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.raise_signal(signal.SIGINT)

    messages = jitsnoop("profile", "-p", Jit().pid, preexec_fn=interrupt).stderr
    if "jitsnoop: ready" in messages:
        assert Path("perf.data").exists()
    else:
        assert "perf.data was not written" in messages and not Path("perf.data").exists()


@pytest.mark.parametrize("argv", ["check", "symbols", "profile -d 0.3", "calls -d 0.1 -f op*"])
def test_output_that_cannot_be_written_is_a_failure(argv):
    result = run("sh", "-c", '"$@" >/dev/full', "sh", JITSNOOP, *argv.split(), "-p", busy_jit().pid,
                 status=1)
    assert result.stderr.count("cannot write to standard output") == 1


def test_reader_that_has_gone_is_no_failure():
    calls = Process(JITSNOOP, "calls", "-d", 0.1, "-f", "operator-", "-p", busy_jit().pid)
    calls.popen.stdout.close()
    assert calls.wait() == 0
