"""Starts targets, jitsnoop and perf, and reads what they write."""
import collections
import contextlib
import json
import os
import re
import select
import signal
import struct
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "tests" / "workloads"
BUILD = Path(os.environ.get("JITSNOOP_BUILD", ROOT / "build"))
# Spelt in another way, it would be other targets to make, with none of their dependencies.
BUILD_IN_MAKE = str(BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD)
JITSNOOP = Path(os.environ.get("JITSNOOP", BUILD / "jitsnoop"))
WORKLOADS = BUILD / "tests" / "workloads"
TESTJIT = WORKLOADS / "testjit"
CACHE = Path(os.environ.get("JITSNOOP_CACHE", "/var/cache/jitsnoop-test"))
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# Only a hang should ever reach it.
TIMEOUT = int(os.environ.get("JITSNOOP_TIMEOUT", 300))


def conda(environment, program):
    """A program of an environment that tools/conda.txt or tools/npm.txt lists."""
    path = CACHE / "runtimes" / environment / "bin" / program
    assert path.exists(), f"{path} is missing: run tools/install.sh conda"
    return path


def wait_until(condition, what="a condition"):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def run(*argv, status=0, **options):
    options.setdefault("errors", "replace")
    options.setdefault("timeout", TIMEOUT)
    result = subprocess.run([str(a) for a in argv], capture_output=True, **options)
    assert status is None or result.returncode == status, (argv, result.stdout, result.stderr)
    return result


def jitsnoop(*argv, **options):
    return run(JITSNOOP, *argv, **options)


def make(*argv, **options):
    """Runs make on the build under test, whatever the make that runs the tests was told."""
    return run("make", "-s", "-C", ROOT, f"BUILD={BUILD_IN_MAKE}", *argv,
               env=os.environ | {"MAKEFLAGS": ""}, **options)


def linked_files(pages):
    """The local files that these Markdown pages link to."""
    return {(page.parent / link).resolve() for page in pages
            for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())}


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def symbols(*argv, own_map=False):
    """A target's own perf map is often the oracle, so what only that names is left out."""
    return [function for function in json_lines(jitsnoop("symbols", "--json", *argv).stdout)
            if own_map or function["runtime"] != "perf-map"]


def names(*argv):
    return {function["name"] for function in symbols(*argv)}


def stats(folder="jitsnoop.data"):
    return json.loads(Path(folder, "stats.json").read_text())


def timeline(folder="jitsnoop.data"):
    """A line that is still being written is left out."""
    return json_lines(Path(folder, "timeline.jsonl").read_text().rpartition("\n")[0])


def final_names(pid, folder="jitsnoop.data"):
    """The names in the process's perf map, or none if it has no map yet."""
    path = Path(folder, f"perf-{pid}.map")
    lines = path.read_text().splitlines() if path.exists() else []
    return {line.split(" ", 2)[2].rstrip() for line in lines}


def fails(*argv, saying, status=1, prefix=(), **options):
    """jitsnoop must refuse with one line that holds each of these."""
    message = run(*prefix, JITSNOOP, *argv, status=status, **options).stderr
    first = message.splitlines()[0]
    assert all(part in first for part in saying), message
    assert status == 2 or message == first + "\n", message


@contextlib.contextmanager
def frozen(pid):
    """Keeps every thread of a process stopped."""
    os.kill(pid, signal.SIGSTOP)
    threads = Path(f"/proc/{pid}/task")
    wait_until(lambda: all(") T" in stat.read_text() for stat in threads.glob("*/stat")))
    yield
    os.kill(pid, signal.SIGCONT)


def children(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        # The thread may have ended.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, path.read_text().split())
    return found


class Process:
    """A child in a process group of its own, which is killed when the test ends."""

    started = []

    def __init__(self, *argv, **options):
        options.setdefault("stdin", subprocess.PIPE)
        options.setdefault("stdout", subprocess.PIPE)
        self.popen = subprocess.Popen([str(a) for a in argv], start_new_session=True, bufsize=0,
                                      **options)
        self.pid = self.popen.pid
        self.unread = collections.defaultdict(bytes)
        Process.started.append(self)

    @classmethod
    def end_all(cls):
        while cls.started:
            cls.started.pop().kill()

    def kill(self):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.popen.wait()
        for stream in self.popen.stdin, self.popen.stdout, self.popen.stderr:
            if stream:
                stream.close()
        if self in Process.started:
            Process.started.remove(self)

    def send(self, line):
        self.popen.stdin.write(f"{line}\n".encode())

    def read_line(self, stream=None, timeout=TIMEOUT):
        """The next line of standard output, or None at its end."""
        fd = (stream or self.popen.stdout).fileno()
        while b"\n" not in self.unread[fd]:
            assert select.select([fd], [], [], timeout)[0], f"no output from {self.popen.args}"
            if not (data := os.read(fd, 65536)):
                return None
            self.unread[fd] += data
        line, self.unread[fd] = self.unread[fd].split(b"\n", 1)
        return line.decode(errors="replace")

    def expect(self, text):
        """Reads up to a line that holds the text, and returns that line."""
        for line in iter(self.read_line, None):
            if text in line:
                return line
        raise AssertionError(f"{self.popen.args} ended before it printed {text!r}")

    def do(self, *orders):
        """Sends each order to a workload that answers with "done"."""
        for order in orders:
            self.send(order)
            self.expect("done")

    def wait(self):
        return self.popen.wait(TIMEOUT)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Jit(Process):
    """tests/workloads/testjit.c, which lists the orders. Calling it gives one."""

    def __init__(self, *prefix, program=TESTJIT, **options):
        super().__init__(*prefix, program, "-", **options)
        self("0")

    def __call__(self, order):
        self.send(order)
        answer = self.read_line()
        assert answer is not None, f"the test JIT died at {order!r}"
        return int(answer, 16)


class Observer(Process):
    """An observing jitsnoop command. It is ready by the time that the constructor returns."""

    def __init__(self, *argv, prefix=(), **options):
        super().__init__(*prefix, JITSNOOP, *argv, stderr=subprocess.PIPE, **options)
        self.messages = ""
        self.wait_for_message("jitsnoop: ready")

    def next_message(self):
        line = self.read_line(self.popen.stderr)
        self.messages += "" if line is None else line + "\n"
        return line

    def wait_for_message(self, text):
        while text not in self.messages:
            assert self.next_message() is not None, f"jitsnoop ended: {self.messages}"

    def finish(self, status=0):
        """Waits for it to end by itself, and returns all of its messages."""
        while self.next_message() is not None:
            pass
        assert self.wait() == status, self.messages
        return self.messages

    def stop(self, status=0):
        self.popen.send_signal(signal.SIGINT)
        return self.finish(status)

    def frozen(self):
        return frozen(self.pid)


class PerfRecord(Process):
    """`perf record`, which is sampling by the time that the constructor returns."""

    def __init__(self, *argv, output="perf.data", **options):
        orders, self.orders = os.pipe()
        answers, theirs = os.pipe()
        super().__init__("perf", "record", "-q", "--control", f"fd:{orders},{theirs}", "-o",
                         output, *argv, pass_fds=(orders, theirs), **options)
        os.close(orders)
        os.close(theirs)
        os.write(self.orders, b"enable\n")
        assert os.read(answers, 8), "perf record failed"
        os.close(answers)

    def stop(self):
        self.popen.send_signal(signal.SIGINT)
        assert self.wait() in (0, -signal.SIGINT)
        os.close(self.orders)


Sample = collections.namedtuple("Sample", "pid time_ns ip symbol dso")


def samples(path="perf.data"):
    """Each sample's own address, as real perf resolves it."""
    output = run("perf", "script", "-i", path, "-G", "--ns", "--no-demangle", "-F",
                 "pid,time,ip,sym,dso").stdout
    found = []
    for line in output.splitlines():
        pid, stamp, ip, rest = line.split(None, 3)
        symbol, dso = rest.rstrip()[:-1].rsplit(" (/", 1) if " (/" in rest else (rest, "")
        found.append(Sample(int(pid), int(stamp.rstrip(":").replace(".", "")), int(ip, 16),
                            symbol, "/" + dso))
    return found


def in_jit_code(sample):
    """True if perf found it in jitsnoop's files, or in memory that no file backs."""
    name = os.path.basename(sample.dso)
    return (name.startswith(("jit-", "jitted-", "perf-", "memfd:", "anon", "zero"))
            and sample.ip < 1 << 56)


def has_name(sample):
    return not sample.symbol.startswith(("[unknown]", "[jit "))


def jit_counts(path="perf.data", pid=None):
    """Samples in JIT code by the name that perf gives them, labels and [unknown] included."""
    return collections.Counter(s.symbol for s in samples(path)
                               if in_jit_code(s) and pid in (None, s.pid))


def named_share(path="perf.data", at_least=100):
    jit = [s for s in samples(path) if in_jit_code(s)]
    assert len(jit) >= at_least, f"only {len(jit)} samples are in JIT code"
    return sum(map(has_name, jit)) / len(jit)


Load = collections.namedtuple("Load", "time_ns start size name code")


def dump_records(path):
    """(id, time, body) of each record, by a reader that shares nothing with jitsnoop's."""
    data = Path(path).read_bytes()
    if not data:
        return
    magic, _, at = struct.unpack_from("<III", data)
    assert magic == 0x4A695444
    while at + 16 <= len(data):
        kind, size, time_ns = struct.unpack_from("<IIQ", data, at)
        if at + size > len(data):
            break
        yield kind, time_ns, data[at + 16:at + size]
        at += size


def dump_loads(path):
    loads = []
    for kind, time_ns, body in dump_records(path):
        if kind == 0:
            _, start, size, _ = struct.unpack_from("<QQQQ", body, 8)
            name, _, rest = body[40:].partition(b"\0")
            loads.append(Load(time_ns, start, size, name.decode(errors="replace"),
                              rest[max(len(rest) - size, 0):]))
    return loads
