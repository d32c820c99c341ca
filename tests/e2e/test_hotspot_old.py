"""JDK 8 and 11 with no flags. The oracle is JVMTI, through an agent that is attached later."""
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import (SOURCES, Observer, jit_counts, jitsnoop, named_share, run, stats, symbols,
                     wait_until)
from health import watch_for
from jvm import OLD_VERSIONS, Java, Jdk, compile_java
from stacks import is_jit, perf_stacks, reaches_root

PRIMITIVES = dict(zip("BCDFIJSVZ", "byte char double float int long short void boolean".split()))


@pytest.fixture(params=OLD_VERSIONS)
def jdk(request):
    return Jdk(request.param)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder, headers = tmp_path_factory.mktemp("classes"), Jdk(11).home / "include"
    run("cc", "-shared", "-fPIC", f"-I{headers}", f"-I{headers}/linux", "-o", folder / "agent.so",
        SOURCES / "java/list_code.c")
    return compile_java(folder, "Cases", "Compile", "Troubles")


def ask(jvm, *words):
    """The protocol of jcmd and of the attach API: a signal makes the JVM listen."""
    path = Path(f"/tmp/.java_pid{jvm.pid}")
    if not path.exists():
        Path(f".attach_pid{jvm.pid}").touch()
        jvm.popen.send_signal(signal.SIGQUIT)
        wait_until(path.exists)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall("\0".join(["1", *map(str, words), "", "", ""][:5]).encode() + b"\0")
        return connection.makefile().read()


def spell(descriptor):
    return [(PRIMITIVES.get(kind) or kind[1:-1].replace("/", ".")) + "[]" * len(dimensions)
            for dimensions, kind in re.findall(r"(\[*)(L[^;]*;|\w)", descriptor)]


def without_address(name):
    return re.sub(r"[./](0x[0-9a-f]+|\d+)\.", ".", name)


def listed(jvm, classes):
    ask(jvm, "load", classes / "agent.so", "true")
    methods = {}
    for line in Path("listed").read_text().splitlines():
        start, _, holder, name, signature = line.split()
        # These share one id, so JVMTI gives them all the same signature.
        if holder == "Ljava/lang/invoke/MethodHandle;" and name.startswith(("linkTo", "invokeB")):
            continue
        *parameters, result = spell(signature)
        methods[int(start, 16)] = f"{result} {spell(holder)[0]}.{name}({', '.join(parameters)})"
    return methods


def assert_same_names(theirs, functions, at_least):
    """JVMTI's range may begin after a method's constants."""
    ours = {start: f["name"] for f in functions
            for start in range(int(f["start"], 16), int(f["end"], 16), 32)}
    different = {start: (name, ours.get(start)) for start, name in theirs.items()
                 if without_address(name) != without_address(ours.get(start, ""))}
    print(f"{len(theirs) - len(different)} of {len(theirs)} match")
    assert len(theirs) > at_least and not different, different


def recorded(jvm):
    """What was there when the recording ended."""
    lines = Path(f"jitsnoop.data/perf-{jvm.pid}.map").read_text().splitlines()
    return [{"start": start, "end": hex(int(start, 16) + int(size, 16)), "name": name}
            for start, size, name in (line.split(" ", 2) for line in lines)]


def at_rest(jvm, classes, look):
    def attempt():
        before, seen = listed(jvm, classes), look()
        return before == listed(jvm, classes) and (before, seen)
    return wait_until(attempt, "the compilers to rest")


@pytest.fixture
def start(jdk, classes):
    started = []

    def start_one(*argv):
        started.append(Java(*jdk.command(classes, *argv[:-1]), argv[-1]))
        return started[-1]
    yield start_one
    for jvm in started:
        Path(f"/tmp/.java_pid{jvm.pid}").unlink(missing_ok=True)


def test_javac_attached_in_mid_run(jdk, classes, start):
    jvm = start("Compile")
    jvm(1)
    recorder = Observer("record", "--interval", "0.1", "-p", jvm.pid)
    observer = Observer("profile", "-p", jvm.pid, "-F", "999", "-g", "--frames", "machine")
    jvm(3)
    assert "warning" not in observer.stop()
    theirs, walked = at_rest(jvm, classes, lambda: symbols("-p", jvm.pid))
    assert "warning" not in recorder.stop() and stats()["lost"] == 0
    assert_same_names(theirs, walked, 1500)
    assert_same_names(theirs, recorded(jvm), 1500)
    stacks = [stack for stack in perf_stacks() if stack and is_jit(stack[0])]
    whole = sum(map(reaches_root, stacks)) / len(stacks)
    print(f"{named_share():.2%} of {len(stacks)} are named, and {whole:.1%} reach the root")
    assert named_share(at_least=100) >= 0.99 and whole >= 0.95
    assert any("com.sun.tools.javac" in name for name in jit_counts())
    assert {"Interpreter: iload_3", "vtable chunks", "StubRoutines::jlong_disjoint_arraycopy"} <= {
        f["name"] for f in walked}
    assert f"HotSpot {jdk.version}: methods, interpreter, stubs, lines" in jitsnoop(
        "check", "-p", jvm.pid).stdout


def test_names_after_unloading_and_reuse(classes, start):
    jvm = start("-XX:ReservedCodeCacheSize=4m", "Cases")
    recorder = Observer("record", "-p", jvm.pid)
    for generation in range(3):
        jvm("unload")
        jvm("load")
        wait_until(lambda: jvm("call") or len({
            f["name"] for f in symbols("-p", jvm.pid, f"*Victim1{generation}*apply*")}) == 100)
    theirs, walked = at_rest(jvm, classes, lambda: symbols("-p", jvm.pid))
    recorder.stop()
    assert_same_names(theirs, walked, 200)
    assert_same_names(theirs, recorded(jvm), 200)
    assert not [f for f in walked if "Victim10" in f["name"]]


@pytest.mark.conda
def test_11_spells_a_lambda_as_its_code_list_does(classes):
    jvm = Java(*Jdk(11).command(classes), "Cases")
    [ours, *_] = wait_until(lambda: jvm("odd") or symbols("-p", jvm.pid, "*$$Lambda*applyAsInt*"))
    assert re.search(r"\S+/0x[0-9a-f]+\.applyAsInt", ours["name"])[0] in run(
        Jdk(11).home / "bin/jcmd", jvm.pid, "Compiler.codelist").stdout


def test_the_code_cache_that_is_full(start):
    jvm = start("-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing", "-XX:+PrintCodeCache",
                "Compile")
    jvm.send(10 ** 6)
    size, used = map(int, re.search(r"size=(\d+)Kb used=(\d+)Kb", jvm.expect("size=")).groups())
    health = watch_for(jvm, 0.5)
    [heap] = health.figures["code_heaps"]
    assert heap["capacity_bytes"] == size << 10 and 0.5 < heap["used_bytes"] / 1024 / used < 1.1
    assert (health.kinds, health.figures["compiler"]) == (["code_cache_full"], "stopped")
