"""What a target pays: its CPU time under `record`, and under its runtime's own emitter."""
import os
import shutil
import subprocess
from pathlib import Path
from typing import Iterator, Optional, Sequence

from harness import SOURCES, Observer, Process, conda, run, stats
from measure import Benchmark, alternate, ratios, row
from nodejs import node, typecheck

Command = Sequence[object]
POSTGRES = Path("/usr/lib/postgresql/15/bin")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
QUERY = ("select a % 7, count(*), sum(a * b + {0}), max(b - a) from t where a + b > {0} "
         "group by 1 order by 2;\n")


def cpu_time(command: Command, observed: bool) -> float:
    """From its exec to its end, user and system, in all of its threads."""
    target = Process("sh", "-c", 'read go && exec "$@" <input', "sh", *command,
                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    observer = Observer("record", "-p", target.pid) if observed else None
    target.send("go")
    _, status, usage = os.wait4(target.pid, 0)
    assert status == 0, command
    if observer:
        observer.finish()
        assert sum(p["loads"] for p in stats()["processes"]) > 100 and not stats()["lost"]
    Process.end_all()
    for leftover in Path(f"/tmp/perf-{target.pid}.map"), *Path().glob("jit-*.dump"):
        leftover.unlink(missing_ok=True)
    return float(usage.ru_utime + usage.ru_stime)


def compare(name: str, rounds: int, plain: Command, emitter: str = "",
            emitting: Optional[Command] = None) -> Iterator[str]:
    Path("input").touch()
    variants = {"plain": lambda: cpu_time(plain, False), "observed": lambda: cpu_time(plain, True),
                "control": lambda: cpu_time(plain, False)}
    if emitting:
        variants["emitting"] = lambda: cpu_time(emitting or plain, False)
    times = alternate(variants, rounds)
    yield row(f"{name}: CPU under `record` / unobserved", ratios(times["observed"], times["plain"]),
              "1.02")
    if emitting:
        yield row(f"{name}: under `record` / with {emitter}",
                  ratios(times["observed"], times["emitting"]), "1")
    yield row(f"{name}: control, unobserved twice", ratios(times["control"], times["plain"]))


def typescript(rounds: int) -> Iterator[str]:
    work = typecheck(40, 1)
    return compare("TypeScript, Node 22", rounds, [node(22), *work], "`--perf-prof`",
                   [node(22), "--perf-prof", *work])


def javac(rounds: int) -> Iterator[str]:
    run("javac", "-d", ".", SOURCES / "java/Compile.java")
    work = ["-cp", ".", "Compile", "1"]
    return compare("javac, JDK 17", rounds, ["java", *work], "`DumpPerfMapAtExit`",
                   ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", *work])


def postgres(rounds: int) -> Iterator[str]:
    shutil.chown(".", 65534)
    run(*NOBODY, POSTGRES / "initdb", "--no-sync", "data")
    backend = [*NOBODY, POSTGRES / "postgres", "--single", "-D", "data", "-c", "fsync=off", "-c",
               "jit_above_cost=0"]
    run(*backend, "postgres",
        input="create table t as select i a, i % 1000 b from generate_series(1, 50000) i;\n")
    Path("input").write_text("".join(QUERY.format(n) for n in range(40)))
    return compare("PostgreSQL 15", rounds, [*backend, "postgres"], "`jit_profiling_support`",
                   [*backend, "-c", "jit_profiling_support=on", "postgres"])


def luajit(rounds: int) -> Iterator[str]:
    return compare("LuaJIT", rounds, ["luajit", SOURCES / "luajit/churn.lua", "3000"])


def rdoc() -> Command:
    """RDoc documents a part of Ruby's own library, which makes YJIT compile all the time."""
    ruby = conda("ruby", "ruby")
    [sources] = ruby.parents[1].glob("lib/ruby/[0-9]*/rubygems/commands")
    return [ruby, "--yjit", ruby.with_name("rdoc"), "--quiet", "--dry-run", sources]


def yjit(rounds: int) -> Iterator[str]:
    return compare("RDoc, YJIT of Ruby 4.0", rounds, rdoc())


BENCHMARKS: dict[str, Benchmark] = {
    "typescript": (typescript, 60), "javac": (javac, 120), "postgres": (postgres, 80),
    "luajit": (luajit, 60), "yjit": (yjit, 40)}
