"""PostgreSQL, whose JIT tells no debugger, in a private cluster on a Unix socket."""
import collections
import glob

import pytest

from harness import (Observer, dump_loads, has_name, in_jit_code, named_share, samples, stats,
                     symbols, wait_until)
from postgres import QUERY, SERIAL, Session
from watching import wait_for_cpu

OPTIMISED = "set jit_optimize_above_cost = 0; set jit_inline_above_cost = 0; select 1"


def oracle(cluster, pid):
    [path] = glob.glob(f"{cluster.folder}/.debug/jit/*/jit-{pid}.dump")
    return [(f.name, f.start, f.size, f.code) for f in dump_loads(path)]


def test_equals_its_own_jitdump(cluster):
    session = Session(cluster, SERIAL, "jit_profiling_support=on")
    session.ask(QUERY.format(1))
    earlier = len(oracle(cluster, session.backend))
    observer = Observer("record", "-p", cluster.pid)
    session.ask(QUERY.format(2))
    session.ask(f"select count(*) from ({QUERY.format(3)} group by b order by 1) q")
    session.ask(OPTIMISED)
    session.ask(QUERY.format(4))
    observer.stop()
    theirs = oracle(cluster, session.backend)[earlier:]
    ours = dump_loads(f"jitsnoop.data/jit-{session.backend}.dump")
    assert {name.split("_")[0] for name, *_ in theirs} == {"evalexpr", "deform"}
    assert sorted((f.name, f.start, f.size, f.code) for f in ours) == sorted(theirs)
    assert stats()["lost"] == 0 and not symbols("-i", "jitsnoop.data", "--at", 1 << 62)
    print(len(ours), "functions")


def test_consecutive_queries_that_reuse_addresses(cluster):
    session = Session(cluster, SERIAL)
    session.ask(QUERY.format(0))
    observer = Observer("profile", "-p", cluster.pid, "-F", "2000")
    for number in range(1, 6):
        session.ask(QUERY.format(number))
    observer.stop()
    assert named_share() >= 0.99
    jit = sorted((s for s in samples() if in_jit_code(s) and has_name(s)), key=lambda s: s.time_ns)
    modules = [int(s.symbol.split("_")[1]) for s in jit]
    assert modules == sorted(modules) and set(modules) == {1, 2, 3, 4, 5}
    loads = dump_loads(f"perf.data.jit/jit-{session.backend}.dump")
    uses = collections.Counter(f.start for f in loads)
    assert max(uses.values()) > 1, "no address was used again"
    print(named_share(), len(jit))


def test_first_query_of_a_fresh_backend(cluster):
    observer = Observer("profile", "-p", cluster.pid, "-F", "8000")
    session = Session(cluster, SERIAL)
    session.ask(QUERY.format(1))
    observer.stop()
    print(named_share())
    assert named_share() >= 0.99
    assert {s.symbol.split("_")[0] for s in samples() if in_jit_code(s)} >= {"evalexpr", "deform"}


def test_parallel_workers(cluster):
    session = Session(cluster, "parallel_leader_participation=off", "jit_above_cost=1000")
    observer = Observer("profile", "-p", cluster.pid, "-F", "4000")
    for number in range(2):
        session.ask(QUERY.format(number).replace("from t", "from t, (values (1), (2), (3), (4)) v"))
    observer.stop()
    workers = {s.pid for s in samples() if s.symbol.startswith("evalexpr_")} - {session.backend}
    print(named_share(), len(workers))
    assert len(workers) >= 4 and named_share() >= 0.99


@pytest.mark.parametrize("optimised", [False, True])
def test_query_that_is_already_running(cluster, optimised):
    session = Session(cluster, SERIAL, "jit_profiling_support=on")
    # Earlier queries leave outdated entries on the heap, for the same addresses.
    session.ask(f"select count(*) from ({QUERY.format(3)} group by b order by 1) q")
    session.ask(QUERY.format(1))
    if optimised:
        session.ask(OPTIMISED)
    earlier = len(oracle(cluster, session.backend))
    session.send(QUERY.format(2).replace("from t", "from t, generate_series(1, 100000)")
                 .replace("costly(a)", "a = 5") + ";")
    wait_until(lambda: len(oracle(cluster, session.backend)) > earlier, "the query's code")
    wait_for_cpu(session.backend, 0.1)
    observer = Observer("profile", "-p", cluster.pid, "-F", "4000")
    wait_for_cpu(session.backend, 0.4)
    observer.stop()
    ours = dump_loads(f"perf.data.jit/jit-{session.backend}.dump")
    assert sorted((f.name, f.start, f.size, f.code) for f in ours) == sorted(
        oracle(cluster, session.backend)[earlier:])
    assert named_share() >= 0.99
