"""The JDKs under test, and the programs of tests/workloads/java."""
import re
from pathlib import Path

import pytest

from harness import BUILD, SOURCES, Observer, Process, conda, run

DEBIAN = Path("/usr/lib/jvm/default-java")
VERSIONS = [17, *(pytest.param(version, marks=pytest.mark.conda) for version in (21, 25))]
# These write no perf map.
OLD_VERSIONS = [pytest.param(version, marks=pytest.mark.conda) for version in (8, 11)]
# Traced.java reaches into javac. This has no bearing on how the JVM runs it.
OPEN_JAVAC = [f"--add-exports=jdk.compiler/com.sun.tools.javac.{package}=ALL-UNNAMED"
              for package in ("api", "code", "util")]
# The later ones turn off what would make the JVM's own positions lie.
ALL_POSITIONS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
                 "-XX:-EliminateAutoBox", "-XX:-OptimizeStringConcat", "-XX:-IncrementalInline",
                 "-XX:-IncrementalInlineMH", "-XX:-IncrementalInlineVirtual"]


class Jdk:
    def __init__(self, version):
        self.version = version
        self.home = DEBIAN if version == 17 else conda(f"jdk{version}", "java").resolve().parents[1]
        self.library = next(self.home.glob("**/server/libjvm.so")).resolve()

    def command(self, classes, *options):
        """All but the main class. 8 has no modules, and keeps javac in a jar."""
        path = f"{classes}:{self.home}/lib/tools.jar" if self.version == 8 else classes
        return [self.home / "bin/java", *OPEN_JAVAC * (self.version > 8), *options, "-cp", path]


class Java(Process):
    """Calling it gives an order, and waits for its end."""

    def __init__(self, *argv):
        super().__init__(*argv)
        self("0")

    def __call__(self, order):
        self.send(order)
        self.expect("done")


def compile_java(folder, *names):
    """For Java 8, so that every JDK runs them."""
    run(DEBIAN / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-source", 8, "-target", 8,
        "-XDignore.symbol.file", "-d", folder, *(SOURCES / f"java/{name}.java" for name in names))
    return folder


def profile_for_scores(jdk, classes, warm_rounds, rounds):
    """Leaves a profile of javac for leaf_scores()."""
    jvm = Java(jdk.home / "bin/java", *ALL_POSITIONS, "-cp", classes, "Compile")
    for _ in range(warm_rounds // 10):
        jvm(10)
    observer = Observer("profile", "-p", jvm.pid, "--frames", "machine")
    for _ in range(rounds // 10):
        jvm(10)
    observer.stop()
    jvm.kill()


def leaf_scores(tier):
    """The number of samples, and by rule: percent right, with a false frame, and of distance."""
    text = run("perf", "script", "--ns", "-F", "pid,time,ip").stdout
    lines = run(BUILD / "tests/unit/score_leaves", "perf.data.jit", tier,
                input=re.sub("[.:]", "", text)).stdout.splitlines()
    return int(lines[0]), {line.split()[0]: [*map(float, line.split()[1:])] for line in lines[1:]}
