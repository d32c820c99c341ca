"""The systemd units."""
import json
import os
import re
import shlex
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

import harness
from harness import AS_NOBODY, JITSNOOP, ROOT, TESTJIT, Jit, Observer, Process, run, wait_until

UNIT = (ROOT / "tools/packaging/jitsnoop.service.in").read_text()
SERVE_UNIT = (ROOT / "tools/packaging/jitsnoop-serve.service.in").read_text()
PAGE = (ROOT / "docs/install.md").read_text()
[FOR_PERF_MAP] = re.findall(r"```\n(\[Service\]\n[^`]*--perf-map[^`]*)```", PAGE)
[FOR_OTHER_MACHINES] = re.findall(r"```\n(\[Service\]\n[^`]*LoadCredential[^`]*)```", PAGE)


@pytest.mark.parametrize("name, exposure, override", [("jitsnoop", 40, FOR_PERF_MAP),
                                                      ("jitsnoop-serve", 15, FOR_OTHER_MACHINES)],
                         ids=["record", "serve"])
def test_systemd_accepts_it(tmp_path, name, exposure, override):
    harness.make("install", f"PREFIX={tmp_path}")
    unit = tmp_path / f"lib/systemd/system/{name}.service"
    run("systemd-analyze", "security", "--offline=true", f"--threshold={exposure}", unit)
    Path(f"{unit}.d").mkdir()
    Path(f"{unit}.d/override.conf").write_text(override)
    result = run("systemd-analyze", "verify", unit,
                 env=os.environ | {"MANPATH": f"{tmp_path}/share/man"})
    assert "jitsnoop" not in result.stderr


def fetch(url, **headers):
    """The status and the text of the reply, or 0 if nothing listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, headers=headers),
                         timeout=harness.TIMEOUT) as response:
            return response.status, response.read().decode()
    except OSError as error:
        return getattr(error, "code", 0), ""


def foreign_jit(*prefix):
    """Another user's process, from a file that only that user may read."""
    os.chmod(".", 0o755)
    os.chown(shutil.copy(TESTJIT, "theirs"), 65534, 65534)
    os.chmod("theirs", 0o700)
    jit = Jit(*prefix, *AS_NOBODY, program="./theirs")
    jit("add 0 earlier")
    return jit


def is_leased(path):
    return re.search(rf"LEASE +ACTIVE .*:{os.stat(path).st_ino} ", Path("/proc/locks").read_text())


def confined(unit):
    """A prefix that leaves a command the capabilities of the unit, whose lines add up."""
    names = " ".join(re.findall("^CapabilityBoundingSet=(.*)", unit, re.M)).lower().split()
    wanted = ",".join(name.replace("cap_", "+") for name in names)
    return ["setpriv", "--no-new-privs", f"--bounding-set=-all,{wanted}"]


def start_as_the_unit_does(jit, options="", override=""):
    """Its command, capabilities and umask, on one process, with ./run and ./lib as its folders."""
    command = re.search(r"^ExecStart=\S+ (.*)", UNIT.replace("\\\n", ""), re.M)[1]
    for name, value in (("$TARGET", f"-p {jit.pid}"), ("${MAX_SIZE}", "1G"), ("$OPTIONS", options),
                        ("%S", "lib"), ("%t", "run")):
        command = command.replace(name, value)
    for folder in "lib/jitsnoop", "run/jitsnoop":
        os.makedirs(folder, 0o755, exist_ok=True)
    return Observer(*shlex.split(command), prefix=confined(UNIT + override),
                    umask=int(re.search("^UMask=(.*)", UNIT, re.M)[1], 8))


@pytest.mark.parametrize("links", ["", "--classic-links"])
def test_its_capabilities_are_enough(links):
    jit = foreign_jit()
    observer = start_as_the_unit_does(jit, links)
    assert is_leased("theirs")
    # Only a probe can see a function that is gone so soon.
    jit("churn 1 1")
    jit("run 0 300")
    assert "warning" not in observer.stop()
    assert harness.names("-i", "lib/jitsnoop/data") == {"earlier", "churn_0"}
    assert "[.] earlier" in run(*AS_NOBODY, shutil.copy(JITSNOOP, "."), "report", "-i",
                                "lib/jitsnoop/data").stdout


@pytest.mark.parametrize("options", ["--sample=0", "--no-unwind"])
def test_options_that_keep_only_names(options):
    jit = foreign_jit()
    observer = start_as_the_unit_does(jit, options)
    jit("run 0 200")
    assert ("warning: no samples are kept" in observer.stop()) == (options == "--no-unwind")
    assert harness.names("-i", "lib/jitsnoop/data") == {"earlier"}
    assert not list(Path("lib").rglob("samples-*"))
    assert not Path("lib/jitsnoop/data").stat().st_mode & 0o077


def test_override_for_perf_maps():
    jit = foreign_jit()
    published = Path(f"/tmp/perf-{jit.pid}.map")
    published.unlink(missing_ok=True)
    try:
        assert "warning" in start_as_the_unit_does(jit, "--perf-map").stop()
        observer = start_as_the_unit_does(jit, "--perf-map", FOR_PERF_MAP)
        jit("add 1 later")
        assert "warning" not in observer.stop()
        assert harness.final_names(jit.pid, "/tmp") == {"earlier", "later"}
        assert published.owner() == "nobody"
    finally:
        published.unlink(missing_ok=True)


def test_node_exporter_serves_its_metrics():
    jit = foreign_jit()
    start_as_the_unit_does(jit)
    target, link = re.search(r"sudo ln -s (\S+) (\S+)", PAGE).groups()
    link = Path(link)
    assert f'"{link.parent}"' in run("prometheus-node-exporter", "--help").stdout
    Path("textfiles").mkdir(0o755)
    Path("textfiles", link.name).symlink_to(f"..{target}")
    exporter = Process(*AS_NOBODY, "prometheus-node-exporter", "--web.listen-address=127.0.0.1:0",
                       "--collector.disable-defaults", "--collector.textfile",
                       "--collector.textfile.directory=textfiles", stderr=subprocess.STDOUT)
    address = exporter.expect("Listening on").split("address=")[1]
    served = fetch(f"http://{address}/metrics")[1].splitlines()
    assert "node_textfile_scrape_error 0" in served
    assert f'jitsnoop_process_live_functions{{comm="theirs",pid="{jit.pid}"}} 1' in served


class Systemd:
    """The real one, as PID 1 in namespaces and a cgroup of its own, with no unit but ours."""

    def __init__(self, units):
        script = """mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /var/lib
                    mount -t tmpfs tmpfs /var/tmp; mount -t tmpfs tmpfs /etc/systemd/system
                    cp -r "$0"/. /etc/systemd/system; mkdir /run/bin; cp "$1" /run/bin
                    mount --make-rshared /  # as after a boot; credentials need it
                    mkdir /sys/fs/cgroup/own; echo $$ >/sys/fs/cgroup/own/cgroup.procs
                    exec env -i container=test SYSTEMD_UNIT_PATH=/etc/systemd/system \\
                        SYSTEMD_GENERATOR_PATH=/none /lib/systemd/systemd --unit=sysinit.target"""
        (units / "sysinit.target").write_text("[Unit]\n")
        outer = Process("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", script,
                        units, JITSNOOP, stdout=None)
        children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
        pid = wait_until(children.read_text).strip()
        self.root = Path(f"/proc/{pid}/root")
        self.in_its_pids = ["nsenter", "--target", pid, "--pid"]
        self.inside = [*self.in_its_pids, "--mount"]
        wait_until((self.root / "run/systemd/private").exists)

    def control(self, *argv, unit="jitsnoop"):
        return run(*self.inside, "systemctl", *argv, unit).stdout.strip()


def check_serving(systemd, jit):
    """The other unit shows the samples, with the kernel's names and the cgroup, and has no code."""
    token = Path("token").read_text()
    url = "http://127.0.0.1:7117"

    def get(path):
        return fetch(url + path, Authorization=f"Bearer {token}")[1]

    def sampled_names():
        jit("run 0 300")
        frames = json.loads(get("/profile.json?cgroup=/") or "{}").get("frames", [])
        return {frame["name"] for frame in frames}

    def listens():
        messages = (systemd.root / "run/serve.txt").read_text()
        assert not re.search("^jitsnoop: (?!ready|listening|warning)", messages, re.M), messages
        return fetch(url)[0] == 401

    wait_until(listens)
    wait_until(lambda: sampled_names() >= {"earlier", "do_syscall_64"})
    assert 'comm="theirs"' in get("/metrics")
    pid = systemd.control("show", "--value", "-p", "MainPID", unit="jitsnoop-serve")
    status = (systemd.root / f"proc/{pid}/status").read_text()
    assert int(re.search(r"Uid:\s+(\d+)", status)[1]) and re.search(r"CapBnd:\s+0+$", status, re.M)
    seen = systemd.root / f"proc/{pid}/root/var/lib/jitsnoop/data"
    readable = {re.sub(r"\d+", "N", path.name) for path in seen.rglob("*.*")
                if path.stat().st_mode & 0o044}
    assert list(seen.rglob("jit-*.dump"))
    assert readable == {"samples-N.bin", "stats.prom", "health.jsonl"}
    assert not (systemd.root / "var/lib/jitsnoop").stat().st_mode & 0o077


@pytest.mark.guest
def test_it_records_under_systemd_and_survives_a_kill():
    units = Path("units").absolute()
    units.mkdir()
    (units / "jitsnoop.service").write_text(UNIT.replace("@PREFIX@", "/run") + """
        [Service]
        StandardOutput=append:/run/log.txt
        RestartSec=0""")
    Path("token").write_text("0123456789abcdef")
    shutil.copy("token", units)
    (units / "jitsnoop-serve.service").write_text(
        SERVE_UNIT.replace("@PREFIX@", "/run") +
        FOR_OTHER_MACHINES.replace("/etc/jitsnoop/", "/etc/systemd/system/") +
        "StandardOutput=append:/run/serve.txt")
    systemd = Systemd(units)
    log = systemd.root / "run/log.txt"
    jit = foreign_jit(*systemd.in_its_pids)

    def wait_for_start(count):
        def is_ready():
            text = log.read_text()
            assert set(text.splitlines()) <= {"jitsnoop: ready"}, text
            return len(text.splitlines()) == count
        wait_until(is_ready)

    def names():
        return harness.names("-i", systemd.root / "var/lib/jitsnoop/data")

    systemd.control("enable", unit="jitsnoop-serve")
    systemd.control("start")
    wait_for_start(1)
    assert is_leased("theirs")
    jit("churn 1 1")
    wait_until(lambda: names() == {"earlier", "churn_0"})
    systemd.control("kill", "--signal=KILL")
    wait_for_start(2)
    jit("add 2 later")
    metrics = systemd.root / "run/jitsnoop/stats.prom"
    assert 'comm="theirs"' in metrics.read_text()
    assert all(path.stat().st_mode & 0o004 for path in (metrics, metrics.parent))
    check_serving(systemd, jit)
    systemd.control("stop")
    assert systemd.control("show", "--value", "-p", "Result") == "success"
    assert fetch("http://127.0.0.1:7117")[0] == 0
    assert names() == {"earlier", "churn_0", "later"}
