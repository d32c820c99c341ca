"""PostgreSQL in a private cluster on a Unix socket. Its fixtures are conftest's too."""
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import Process, run

BIN = Path("/usr/lib/postgresql/15/bin")
NOBODY = {"user": "nobody", "group": "nogroup", "extra_groups": []}
# The planner compiles a query that it expects to cost over 100,000, and optimises it from 500,000.
# `costly` is never called: it gives the query such a cost without a large table.
QUERY = ("select sum(a * {0} + b), max(b - c * {0}), count(*) from t where a % 7 <> {0} and "
         "(c >= 0 or costly(a))")


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.server = Process(BIN / "postgres", "-D", folder / "data", "-k", folder, "-h", "", "-F",
                              stderr=subprocess.STDOUT, cwd=folder,
                              env={"JITDUMPDIR": str(folder)}, **NOBODY)
        self.server.expect("ready to accept connections")
        self.pid = self.server.pid

    def stop(self):
        self.server.popen.send_signal(2)
        self.server.wait()


class Session(Process):
    def __init__(self, cluster, *settings):
        options = " ".join(f"-c {setting}" for setting in settings)
        super().__init__(BIN / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", cluster.folder,
                         "-U", "nobody", "postgres", env={"PGOPTIONS": options})
        self.backend = int(self.ask("select pg_backend_pid()"))

    def ask(self, query):
        self.send(query + ";")
        answer = self.read_line()
        assert answer is not None, query
        return answer


@pytest.fixture(scope="module")
def data():
    with tempfile.TemporaryDirectory() as name:
        shutil.chown(name, "nobody")
        run(BIN / "initdb", "-N", "-A", "trust", "--no-locale", f"{name}/data", cwd=name, **NOBODY)
        run(BIN / "postgres", "--single", "-F", "-D", "data", "postgres", cwd=name, input="""
create unlogged table t as select i::int8 a, i % 99 b, i % 7 c from generate_series(1, 1500000) i
create function costly(int8) returns bool language plpgsql parallel safe cost 40 as 'begin end'
vacuum analyze t
""", **NOBODY)
        yield Path(name)


@pytest.fixture
def cluster(data):
    cluster = Cluster(data)
    yield cluster
    cluster.stop()
    shutil.rmtree(data / ".debug", ignore_errors=True)


SERIAL = "max_parallel_workers_per_gather=0"
