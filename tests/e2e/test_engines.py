"""Real container engines, and a real kubelet. They run in a guest of their own."""
import gzip
import json
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import yaml

from harness import (BUILD, CACHE, ROOT, TIMEOUT, WORKLOADS, Jit, Observer, Process, conda,
                     jit_counts, named_share, run, wait_until)
from nodejs import SCRIPTS
from pprof import Raw

pytestmark = pytest.mark.engines
IMAGE = "localhost/target:1"
TOKEN = "0123456789abcdef0123456789abcdef"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
# The guest's root is the host's, and read-only.
WRITTEN = "/var/lib", "/var/log", "/var/tmp", "/opt", "/usr/libexec/kubernetes", "/etc/cni"
CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{IMAGE}"
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  conf_dir = "/run/cni"
"""
KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
           "staticPodPath": "/run/pods", "cgroupDriver": "cgroupfs", "enableServer": False,
           "authentication": {"webhook": {"enabled": False}}, "failSwapOn": False,
           "authorization": {"mode": "AlwaysAllow"}, "makeIPTablesUtilChains": False,
           "volumePluginDir": "/run/volumes", "resolvConf": ""}


@pytest.fixture(scope="module")
def images():
    """The target's image sleeps, unless it is told to run the test JIT."""
    for folder in filter(Path.is_dir, map(Path, WRITTEN)):
        run("mount", "-t", "tmpfs", "none", folder)
    run("ip", "link", "set", "lo", "up")
    run(ROOT / "tools/image.sh", "/tmp/target.tar", IMAGE, "amd64",
        f"{WORKLOADS}/idle-static:/idle", f"{WORKLOADS}/testjit-static:/jit")
    return "/tmp/target.tar", BUILD / "jitsnoop-image.tar"


@pytest.fixture(scope="module")
def containerd(images):
    Path("/tmp/containerd.toml").write_text(CONTAINERD)
    daemon = subprocess.Popen(["containerd", "-c", "/tmp/containerd.toml"], **QUIET)
    wait_until(lambda: Path("/run/containerd/containerd.sock").exists())
    ctr = "ctr", "-n", "k8s.io"
    for image in images:
        run(*ctr, "images", "import", image)
    yield ctr
    daemon.kill()
    for log in Path("/var/log/pods").glob("*/*/*.log"):
        print(log, log.read_text())


def assert_is_profiled(jit, find_id):
    jit("add 0 earlier")
    observer = Observer("profile", "--container", find_id()[:12], "-F", 499)
    for order in "add 1 later", "run 0 300", "run 1 300":
        jit(order)
    observer.stop()
    assert named_share() == 1 and set(jit_counts()) == {"earlier", "later"}


def test_a_container_of_containerd(containerd):
    name = "c0ffee" + "0" * 58
    assert_is_profiled(Jit(*containerd, "run", "--rm", IMAGE, name, program="/jit"), lambda: name)


def test_a_container_of_podman(images):
    podman = ("podman", "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--runtime=runc",
              "--events-backend=none", "--network-config-dir=/run/cni")
    run(*podman, "load", "-i", images[0])
    jit = Jit(*podman, "run", "-i", "--network=none", "--cidfile=id", "--entrypoint=/jit",
              program=IMAGE)
    assert_is_profiled(jit, Path("id").read_text)


def as_static_pod(name, namespace, spec):
    """The guest has no network for pods, and a kubelet on its own has no secrets."""
    for container in spec["containers"]:
        container["env"] = [{"name": each["name"], "value": TOKEN}
                            for each in container.get("env", [])]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
           "spec": spec | {"hostNetwork": True}}
    Path("pod.json").write_text(json.dumps(pod))
    shutil.move("pod.json", f"/run/pods/{name}.json")


def log_of(pod, container):
    """That of its first run, once it has one."""
    return wait_until(lambda: "".join(path.read_text() for path in Path("/var/log/pods").glob(
        f"*_{pod}-node_*/{container}/0.log")))


def wait_until_ready(pod, container):
    def is_ready():
        log = log_of(pod, container)
        assert not list(Path("/var/log/pods").glob(f"*_{pod}-node_*/{container}/1.log")), log
        return "jitsnoop: ready" in log

    wait_until(is_ready)


def node_pod():
    folders = {"usr": "/usr", "lib": "/usr/lib", "lib64": "/usr/lib64",
               "node": CACHE / "runtimes/official22", "app": SCRIPTS}
    return {"containers": [{
        "name": "app", "image": IMAGE, "command": ["/node/bin/node", "/app/steady.js", "9999999"],
        "securityContext": {"runAsUser": 1000},
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in folders]}],
        "volumes": [{"name": name, "hostPath": {"path": str(path)}}
                    for name, path in folders.items()]}


def fetch(route):
    request = urllib.request.Request(f"http://127.0.0.1:7117{route}",
                                     headers={"Authorization": f"Bearer {TOKEN}"})
    return urllib.request.urlopen(request, timeout=TIMEOUT).read()


def scraped(query):
    """The weights by innermost function, pod and namespace."""
    raw = Raw(f"http://127.0.0.1:7117/debug/pprof/profile?seconds=3&token={TOKEN}&{query}")
    return [(sample.locations[0].lines[0].name, sample.labels.get("pod"),
             sample.labels.get("namespace")) for sample in raw.samples]


def test_the_daemonsets_pod_finds_another_pods_hot_function(containerd):
    _, daemonset = yaml.safe_load_all((ROOT / "tools/packaging/daemonset.yaml").read_text())
    spec = daemonset["spec"]["template"]["spec"]
    Path("/run/pods").mkdir()
    Path("kubelet.json").write_text(json.dumps(KUBELET))
    Process(conda("kubernetes", "kubelet"), "--config=kubelet.json", "--hostname-override=node",
            "--node-ip=127.0.0.1", stdout=open("/tmp/kubelet.log", "w"), stderr=subprocess.STDOUT)
    as_static_pod("jitsnoop", "jitsnoop", spec)
    wait_until_ready("jitsnoop", "record")
    wait_until_ready("jitsnoop", "serve")
    as_static_pod("cart", "shop", node_pod())
    wait_until(lambda: b"crunch" in gzip.decompress(
        fetch("/debug/pprof/profile?seconds=3&pod=cart-*")))
    assert {tuple(where) for name, *where in scraped("") if "crunch" in name} == {
        ("cart-node", "shop")}
    assert {pod for _, pod, _ in scraped("namespace=shop")} == {"cart-node"}
    assert "warning" not in log_of("jitsnoop", "record")
    assert b"jitsnoop_serve_scrapes" in fetch("/metrics")

    # Without SYS_ADMIN, where the manifest says that it can go.
    Path("/proc/sys/kernel/perf_event_paranoid").write_text("2")
    spec["containers"][0]["securityContext"]["capabilities"]["add"].remove("SYS_ADMIN")
    spec["restartPolicy"] = "Never"
    as_static_pod("narrow", "jitsnoop", spec | {"containers": [spec["containers"][0] | {
        "args": ["profile", "-a", "-d", "3", "-o", "/data/perf.data"]}]})
    wait_until(lambda: "look further" in log_of("narrow", "record"))
    assert "crunch" in log_of("narrow", "record")

    # With a cgroup namespace of its own and without the host's tree.
    [container] = re.findall(r"^(\w{64}) ", run(*containerd, "containers", "list",
                             'labels."io.kubernetes.container.name"==app').stdout, re.M)
    record = spec["containers"][0] | {"args": ["record", "--container", container],
                                      "volumeMounts": []}
    as_static_pod("blind", "jitsnoop", spec | {"containers": [record]})
    assert "mount the host's /sys/fs/cgroup" in log_of("blind", "record")
