"""jitsnoop top, in tmux and in a pipe."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import JITSNOOP, Jit, Observer, jitsnoop, run, wait_until

HEADINGS = "PID FUNCTIONS BYTES >COMPILES/s FLIPS/s LOST RUNTIME COMMAND".split()


def tmux(*argv):
    return run("tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *argv).stdout


def screen():
    return tmux("capture-pane", "-p").splitlines()


def rows(lines):
    return [line.split() for line in lines if re.match(r" *\d+ +\d+ ", line)]


def wait_for_order(*jits):
    wait_until(lambda: [int(row[0]) for row in rows(screen())] == [jit.pid for jit in jits])


@pytest.fixture
def jits():
    small, large = Jit(), Jit()
    small("comm %C3%A9%1B[2J%0A%FF")
    small("many 0 3")
    large("many 0 1000")
    return small, large


@pytest.fixture
def terminal(jits):
    Path("run.sh").write_text(f"""
        trap : INT
        echo earlier text; stty -g >before
        sh -c 'echo $$ >pid; exec "$@"' sh {JITSNOOP} top --interval 0.2 \
            -p {jits[0].pid},{jits[1].pid}
        status=$?; stty -g >after; echo "status $status"; read line""")
    tmux("new-session", "-d", "-x", 100, "-y", 20, "sh run.sh")
    try:
        wait_until(lambda: len(rows(screen())) == 2)
        yield
    finally:
        tmux("kill-server")


def test_screen_sorts_and_follows_resizes(jits, terminal):
    small, large = jits
    lines = screen()
    assert "2 JIT processes, 1003 functions, 0 events lost" in lines[0]
    assert lines[1].split() == HEADINGS
    assert rows(lines) == [
        [str(large.pid), "1000", "16K", "0.0", "0.0", "0", "gdb", "testjit"],
        [str(small.pid), "3", "48", "0.0", "0.0", "0", "gdb", "\u00e9" + r"\x1b[2J\x0a\xff"],
    ]
    assert "q quit" in lines[19]

    def is_busiest():
        small("churn 5 20")
        top = (rows(screen()) or [[0]])[0]
        return int(top[0]) == small.pid and float(top[3]) > 0 and float(top[4]) > 0
    wait_until(is_busiest)

    tmux("send-keys", "<", "Left")
    wait_until(lambda: ">FUNCTIONS" in screen()[1])
    wait_for_order(large, small)
    tmux("send-keys", "r")
    wait_for_order(small, large)

    tmux("resize-window", "-x", 40, "-y", 4)
    wait_until(lambda: screen()[3:] and screen()[3].startswith("(1 more)"))
    wait_for_order(small)
    tmux("resize-window", "-x", 120, "-y", 30)
    wait_until(lambda: screen()[29:] and "q quit" in screen()[29])
    assert "COMMAND" in screen()[1]

    large.send("quit")
    wait_for_order(small)


@pytest.mark.parametrize("how", ["q", "C-c", signal.SIGTERM])
def test_terminal_is_restored(terminal, how):
    if isinstance(how, str):
        tmux("send-keys", how)
    else:
        os.kill(int(Path("pid").read_text()), how)
    wait_until(lambda: "status 0" in screen())
    assert screen()[:2] == ["earlier text", "jitsnoop: ready"] and not rows(screen())
    assert Path("before").read_text() == Path("after").read_text()
    assert tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"


def test_plain_rows_in_a_pipe(jits):
    small, large = jits
    observer = Observer("top", "--sort", "functions", "--reverse", "--interval", 3600,
                        "-p", f"{small.pid},{large.pid}")
    small("many 10 4")
    observer.stop()
    output = observer.popen.stdout.read().decode()
    assert output.replace("\n", "").isprintable()
    first, last = (rows(table.splitlines()) for table in output.strip().split("\n\n"))
    assert [row[:2] for row in first] == [[str(small.pid), "3"], [str(large.pid), "1000"]]
    assert [row[:2] for row in last] == [[str(small.pid), "7"], [str(large.pid), "1000"]]
    assert last[0][3] == last[0][4] != "0.0" == last[1][3]


def test_unknown_column():
    assert "--sort takes pid," in jitsnoop("top", "--sort", "x", "--", "true", status=2).stderr
