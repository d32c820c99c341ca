"""Real processes with compiled code, at rest, for fuzz_image.c."""
from functools import partial
from pathlib import Path

import dotnet
from harness import SOURCES, Process, conda
from jvm import Java, Jdk, compile_java
from nodejs import SCRIPTS, node


def started(*argv, orders=(), **options):
    target = Process(*argv, **options)
    target.expect("running")
    if orders:
        target.do(*orders)
    return target


def jvm(version):
    target = Java(*Jdk(version).command(compile_java(Path.cwd(), "Compile"), "-Xmx64m"), "Compile")
    target(1)
    return target


def nodejs(version):
    return started(node(version), "--allow-natives-syntax", SCRIPTS / "kinds.js")


def deno():
    return started(conda("deno", "deno"), "run", "--allow-all", "--no-remote",
                   "--unstable-detect-cjs", "--v8-flags=--allow-natives-syntax",
                   SCRIPTS / "kinds.js", env={"DENO_DIR": "cache", "DENO_NO_UPDATE_CHECK": "1"})


def dotnet9():
    return dotnet.start(dotnet.root(9), dotnet.build(Path.cwd()), "early", "late", "emitted")


def php():
    return started("php", "-dopcache.enable_cli=1", "-dopcache.jit=tracing",
                   "-dopcache.jit_buffer_size=16M", "-dopcache.file_update_protection=0",
                   SOURCES / "php/work.php", orders=["run 300", "generate 1"])


def ruby(build):
    return started(conda(build, "ruby"), "--yjit", SOURCES / "ruby/work.rb",
                   orders=["run 300", "generate 1"])


def pypy():
    return started("pypy3", SOURCES / "pypy/work.py", orders=["spin 100000", "generate 1"])


SUBJECTS = {
    **{f"jdk{version}": partial(jvm, version) for version in (8, 11, 25)},
    **{f"node{version}": partial(nodejs, version) for version in (18, 25, 26)},
    **{build: partial(ruby, build) for build in ("ruby33", "ruby")},
    "deno": deno, "dotnet9": dotnet9, "php": php, "pypy": pypy,
}
