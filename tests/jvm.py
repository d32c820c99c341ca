"""The JDKs under test, and the programs of tests/workloads/java."""
from pathlib import Path

import pytest

from harness import SOURCES, Process, conda, run

DEBIAN = Path("/usr/lib/jvm/default-java")
VERSIONS = [17, *(pytest.param(version, marks=pytest.mark.conda) for version in (21, 25))]
# Traced.java reaches into javac. This has no bearing on how the JVM runs it.
OPEN_JAVAC = [f"--add-exports=jdk.compiler/com.sun.tools.javac.{package}=ALL-UNNAMED"
              for package in ("api", "code", "util")]


class Jdk:
    def __init__(self, version):
        self.version = version
        self.home = DEBIAN if version == 17 else conda(f"jdk{version}", "java").resolve().parents[1]
        self.library = (self.home / "lib/server/libjvm.so").resolve()


class Java(Process):
    """Calling it gives an order, and waits for its end."""

    def __init__(self, *argv):
        super().__init__(*argv)
        self("0")

    def __call__(self, order):
        self.send(order)
        self.expect("done")


def compile_java(folder, *names):
    run(DEBIAN / "bin/javac", "-J-XX:TieredStopAtLevel=1", *OPEN_JAVAC, "-d", folder,
        *(SOURCES / f"java/{name}.java" for name in names))
    return folder
