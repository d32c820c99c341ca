"""build/jitsnoop-static, and the image that holds it."""
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import BUILD, ROOT, TESTJIT, Observer, Process, conda, make, run, wait_until
from jvm import Java, Jdk, compile_java
from stacks import complete_share, folded, share_with

pytestmark = pytest.mark.clean_debian
STATIC = BUILD / "jitsnoop-static"
MANIFEST = ROOT / "tools/packaging/daemonset.yaml"


@pytest.fixture(scope="module", autouse=True)
def built():
    make("-j2", "image", timeout=1000)


def test_profiles_a_jvm_from_an_empty_root(monkeypatch):
    jvm = Java(*Jdk(17).command(compile_java(Path("classes"), "Callers")), "Callers")
    jvm("chain 1000")
    for folder in "proc", "sys":
        Path("root", folder).mkdir(parents=True)
    shutil.copy(STATIC, "root/jitsnoop")
    monkeypatch.setattr("harness.JITSNOOP", "/jitsnoop")
    script = 'mount --rbind /proc root/proc && mount --rbind /sys root/sys && exec chroot root "$@"'
    observer = Observer("profile", "-p", jvm.pid, "-F", 499, "--folded", "stacks.folded",
                        prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    jvm("chain 1000")
    summary = observer.stop()
    named, total = map(int, re.search(r"named (\d+) of (\d+) JIT samples", summary).groups())
    stacks = folded("root/stacks.folded")
    assert total > 200 and named >= 0.99 * total and complete_share(stacks) >= 0.99
    assert share_with(stacks, "JavaMain", "Callers.main", "Callers.first", "Callers.fourth") > 0.8
    assert "warning" not in summary


def test_it_needs_no_locale_files():
    script = 'mount -t tmpfs none /usr/lib/locale && exec "$@"'
    assert "name=Größe" in run("unshare", "--mount", "sh", "-c", script, "sh", STATIC, "trace",
                               "--", TESTJIT, "add 0 Größe").stdout


def test_it_says_that_it_loads_no_plugins():
    assert re.search(r"^plugins +no: the static build", run(STATIC, "check").stdout, re.M)
    Path("plugins").mkdir()
    Path("plugins/mine.so").touch()
    messages = run(STATIC, "record", "--plugin-dir", "plugins", "--", "true").stderr
    assert "mine.so is refused: the static build loads no plugins" in messages


def test_it_finds_users_and_hosts_by_name(monkeypatch):
    assert run(STATIC, "record", "--user", "nobody", "--", "id", "-u").stdout == "65534\n"
    monkeypatch.setattr("harness.JITSNOOP", STATIC)
    assert "listening on" in Observer("serve", "--listen", "localhost:0").stop()


def test_the_image_is_that_file():
    Path("layout").mkdir()
    run("tar", "-xf", BUILD / "jitsnoop-image.tar", "-C", "layout")
    [name] = set(re.findall(r"image: (\S+)", MANIFEST.read_text()))
    run("umoci", "unpack", "--rootless", "--image", f"layout:{name}", "bundle")
    assert json.loads(Path("bundle/config.json").read_text())["process"]["args"] == ["/jitsnoop"]
    assert Path("bundle/rootfs/jitsnoop").read_bytes() == STATIC.read_bytes()
    assert sorted(os.listdir("bundle/rootfs")) == ["LICENSE", "jitsnoop"]
    assert (BUILD / "jitsnoop-image.tar").stat().st_size < 4 << 20


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start_api_server():
    """Gives the start of a kubectl command for it. Both servers listen on loopback."""
    store, peer, port = free_port(), free_port(), free_port()
    quiet = {"stdout": open("servers.log", "a"), "stderr": subprocess.STDOUT}
    Process(conda("kubernetes", "etcd"), f"--listen-client-urls=http://127.0.0.1:{store}",
            f"--advertise-client-urls=http://127.0.0.1:{store}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}", **quiet)
    Path("tokens").write_text("secret,admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", "key")
    Process(conda("kubernetes", "kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{store}",
            "--bind-address=127.0.0.1", f"--secure-port={port}", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens",
            "--service-account-key-file=key", "--service-account-signing-key-file=key",
            "--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24", **quiet)
    kubectl = [conda("kubernetes", "kubectl"), f"--server=https://127.0.0.1:{port}",
               "--token=secret", "--certificate-authority=certs/apiserver.crt"]
    wait_until(lambda: not run(*kubectl, "get", "--raw=/readyz", status=None).returncode)
    return kubectl


def test_the_api_server_accepts_the_manifest():
    kubectl = start_api_server()
    result = run(*kubectl, "apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)
    assert "daemonset.apps/jitsnoop created" in result.stdout
    misspelt = MANIFEST.read_text().replace("hostPID:", "hostPid:")
    assert "hostPid" in run(*kubectl, "apply", "-f", "-", input=misspelt, status=1).stderr
    # It takes any word for a capability.
    known = re.findall(r"#define CAP_(\w+)", Path("/usr/include/linux/capability.h").read_text())
    _, daemonset = yaml.safe_load_all(MANIFEST.read_text())
    record, serve = (container["securityContext"]["capabilities"]
                     for container in daemonset["spec"]["template"]["spec"]["containers"])
    assert set(record["add"]) < set(known) and serve == {"drop": ["ALL"]}
