"""`serve`: its routes, who is answered, and its limits. test_pprof.py scrapes a real recording."""
import gzip
import json
import os
import select
import shutil
import signal
import socket
import time
import urllib.parse
from pathlib import Path

import pytest

from harness import AS_NOBODY, JITSNOOP, Jit, Observer, fails, run, wait_until
from pprof import Raw, top
from sample_files import LOCATION, NODES, SAMPLE, START, Call, SampleFile, Thread, leb128
from serving import Server

SCRAPE = "/debug/pprof/profile"
TOKEN = "s3cret+Token/0123456789="
TICK = 10 ** 7


@pytest.fixture
def server():
    worker = Thread("java", "http-1", "/pods/a", "c0" * 32, 41, 43)
    (SampleFile().add(START, ["main", "early"], 3).add(START + 10, ["main", "late"], 5)
     .add(START + 10, ["run", "work"], 7, worker).add(START + 1000, ["main", "last"]).write())
    return Server("-v")


def count(server, query=""):
    return sum(json.loads(server.get(f"/profile.json?{query}").body)["countSamples"])


def coverage(server):
    return json.loads(server.get("/coverage.json").body)["covered"]


def exchange(server, request):
    with server.connect() as client:
        client.sendall(request)
        return client.recv(100)


def wait_for_scrapes(server, number):
    wait_until(lambda: server.metrics()["jitsnoop_serve_scrapes"] == number)


def test_the_page_and_what_it_asks_for(server):
    page = server.get("/")
    assert page.headers.get_content_type() == "text/html" and b"coverage.json" in page.body
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert server.get("/", method="HEAD").headers["Content-Length"] == str(len(page.body))
    before = time.time()
    assert before - 1 < json.loads(server.get("/coverage.json").body)["now"] < time.time() + 1
    assert coverage(server) == [[START, START + 1000]]
    for query, expected in {
            "": 16, "since=&until=": 16, f"until=@{START + 10}": 3,
            "since=2026-12-26T13:00:05Z&until=2026-12-26T14:01:00%2B01:00": 12, "pid=41": 7,
            "pid=41,100": 16, "comm=ja*": 7, "thread=main": 9, "container=c0c0": 7,
            "cgroup=/pods": 7, "grep=*ar*&grep=late": 8, "grep=main&pid=100": 9}.items():
        assert count(server, query) == expected, query
    assert top(f"{server.url}{SCRAPE}?since=@{START + 5}&comm=java") == {
        "run": (0, 7 * TICK), "work": (7 * TICK, 7 * TICK)}


def test_a_comparison_has_stable_names():
    def stack(serial):
        return [Call(f"int A$$Lambda${serial}/0x000000080100{serial}.get()", runtime="hotspot")]

    SampleFile().add(START, stack(1111)).add(START + 10, stack(2222)).write()
    server = Server()
    assert len(json.loads(server.get("/profile.json").body)["frames"]) == 2
    middle = f"@{START + 5}"
    both = json.loads(server.get(f"/profile.json?since={middle}&baseline-until={middle}").body)
    assert len(both["frames"]) == 1 and both["baseline"]["firstMs"] == START * 1000


def test_bad_requests_are_told_why(server):
    for path, status, saying in [
            ("/profile.json?since=soon", 400, "since takes a time such as 10m"),
            ("/profile.json?baseline-since=1m&baseline-until=2m", 400, "not before baseline-until"),
            ("/profile.json?pid=1,x", 400, "pid takes a whole number"),
            ("/profile.json?snice=1m", 400, "no parameter 'snice'"),
            ("/profile.json?grep=a%00b", 400, "zero byte"),
            ("/profile.json?seconds=1", 400, "give since and until"),
            ("/profile.json?" + "grep=a&" * 65, 400, "at most 64 filters"),
            (f"{SCRAPE}?seconds=0", 400, "from 1 to 600"),
            (f"{SCRAPE}?seconds=601", 400, "from 1 to 600"),
            (f"{SCRAPE}?seconds=1&since=1m", 400, "not both"),
            ("/profile.json?until=@1000", 404, "those of jitsnoop.data cover 2026-12-2"),
            ("/profile.json?baseline-until=@1000", 404, "baseline: no samples until"),
            ("/profile.json?comm=none", 404, "none of the 16 samples passes"),
            ("/debug/pprof/allocs", 404, "no such page")]:
        assert saying in server.refusal(path, status), path


def test_a_requests_text_stays_text(server):
    assert r"'\x1b[2J\x0a<b>\xff'" in server.refusal("/profile.json?since=%1b[2J%0a<b>%ff", 400)
    server.get("/%1b]0;title%07%0ajitsnoop:%20forged", 404)
    messages = server.stop()
    assert r"404 for GET /\x1b]0;title\x07\x0a" in messages and "\x1b" not in messages


def test_only_reading_is_served_and_no_file(server):
    Path("jitsnoop.data/jit-1.dump").write_text("code")
    for path in ("/jit-1.dump", "/jitsnoop.data/samples-1.bin", "/../jitsnoop.data/jit-1.dump",
                 "/%2e%2e/jit-1.dump", f"/{Path.cwd()}/jitsnoop.data/jit-1.dump"):
        server.refusal(path, 404)
    Path("jitsnoop.data/stats.prom").symlink_to("jit-1.dump")
    assert server.get("/metrics").body.startswith(b"# HELP jitsnoop_serve_")
    for method in "POST", "PUT", "DELETE", "OPTIONS", "TRACE":
        assert server.get("/", 405, method=method).headers["Allow"] == "GET, HEAD"
    server.refusal("/", 413, Content_Length="1000000000")
    server.refusal("/", 413, Transfer_Encoding="chunked")
    assert b" 414 " in exchange(server, b"GET /" + b"a" * 33000)
    assert b" 431 " in exchange(server, b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * 33000)
    assert count(server) == 16


def test_the_host_header_is_checked():
    server = Server("--allow-host", "web1.example.org")
    for host in "localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:7117", "Web1.example.org:443":
        server.get("/", Host=host)
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "192.0.2.1",
                 "localhost:80@evil.example", "web1.example.org.evil.example", "[::1", "",
                 "a" * 999):
        assert "--allow-host" in server.refusal("/metrics", 403, Host=host)
    assert b" 400 " in exchange(server, b"GET / HTTP/1.0\r\n\r\n")
    server.refusal("/coverage.json", 403, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image")
    server.get("/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")


def test_a_token_guards_every_route():
    SampleFile().add(START, ["main"]).write()
    Path("token").write_text(f"{TOKEN}\n")
    server = Server("--token-file", "token", "-v")
    for path in "/", "/coverage.json", "/profile.json", f"{SCRAPE}?since=@1", "/metrics":
        assert server.get(path, 401).headers["WWW-Authenticate"] == "Bearer"
        server.get(path, Authorization=f"Bearer {TOKEN}")
    for wrong in "", TOKEN[:-1], TOKEN + "x", TOKEN.lower():
        server.refusal("/", 401, Authorization=f"Bearer {wrong}")
        server.refusal(f"/?token={wrong}", 401)
    given = server.get(f"/?token={TOKEN}", 303).headers
    cookie, *attributes = given["Set-Cookie"].split("; ")
    assert given["Location"] == "./" and "HttpOnly" in attributes and TOKEN not in cookie
    server.get("/profile.json", Cookie=f"other=1; {cookie}")
    for wrong in cookie[:-1], cookie[:-1] + "x", cookie.split("=")[0] + "=":
        server.refusal("/", 401, Cookie=wrong)
    server.refusal("/", 403, Cookie=cookie, Host="evil.example")
    assert "main" in top(f"{server.url}{SCRAPE}?since=@1&token={urllib.parse.quote(TOKEN)}")
    assert "s3cret" not in server.stop()


def test_addresses_in_a_network_of_its_own():
    alone = ["unshare", "--net", "sh", "-ec", 'busybox ip link set lo up; '
             'busybox ip address add 192.0.2.1/32 dev lo; exec "$@"', "sh"]
    client = """if True:
        import http.client, sys
        connection = http.client.HTTPConnection(sys.argv[1])
        connection.request("GET", "/", headers=dict(word.split(": ") for word in sys.argv[2:]))
        print(connection.getresponse().status)"""

    def status(server, *argv):
        return int(run("nsenter", "--net", "--target", server.pid, "/usr/bin/python3", "-c", client,
                       *argv).stdout)

    for address in "192.0.2.1:80", "0.0.0.0:0", "[::]:0":
        fails("serve", "--listen", address, prefix=alone, saying=["needs a token", "--token-file"])
    server = Observer("serve", prefix=alone)
    assert "listening on http://127.0.0.1:7117/\n" in server.messages
    server = Observer("serve", "--listen", "[::1]:80", prefix=alone)
    assert "listening on http://[::1]:80/\n" in server.messages and status(server, "[::1]") == 200
    server = Observer("serve", "--listen", "0.0.0.0:80", prefix=alone,
                      env=os.environ | {"JITSNOOP_TOKEN": TOKEN})
    bearer = f"Authorization: Bearer {TOKEN}"
    assert status(server, "192.0.2.1") == status(server, "127.0.0.1") == 401
    assert status(server, "192.0.2.1", bearer) == 200
    assert status(server, "192.0.2.1", bearer, "Host: evil.example") == 403


def test_refusals_to_start(server):
    free = "--listen", "127.0.0.1:0"
    for address in "7117", ":7117", "localhost", "localhost:65536", "::1:7117", "[::1:7117":
        fails("serve", "--listen", address, status=2, saying=["--listen takes HOST:PORT"])
    fails("serve", *free, "--allow-host", "*", status=2, saying=["one name"])
    fails("serve", "--listen", "%s:%d" % server.address, saying=["in use", "--listen"])
    fails("serve", *free, "--token-file", "none", saying=["cannot read the token in none"])
    for token in "", "short", "two words of enough length", "x" * 1025:
        Path("token").write_text(token)
        fails("serve", *free, "--token-file", "token", saying=["one word of 16 to 1024"])
    fails("serve", *free, "-i", "token", saying=["token: Not a directory"])


def test_a_recording_may_come_rotate_and_be_replaced():
    server = Server("-i", "a", "-i", "b")
    assert "warning: there is no recording in a yet" in server.messages
    assert coverage(server) == [] and "no recording in a" in server.refusal("/profile.json", 404)
    assert Raw(f"{server.url}{SCRAPE}?since=1m").samples == []
    SampleFile().add(START, ["f"], 2).write("b", finished=False)
    assert count(server) == 2
    SampleFile().add(START + 500, ["f"], 3).write("a/old/1")
    cut = SampleFile().add(START + 501, ["f"], 4).write("a")
    assert count(server) == 9 and coverage(server) == [[START, START], [START + 500, START + 501]]
    os.truncate(cut, 60)
    assert count(server) == 5
    os.rename("a", "a.old")
    SampleFile().add(START, ["g"], 10).write("a")
    assert count(server) == 12
    assert server.stop().endswith("jitsnoop: ready\n")


def test_scrapes_follow_each_other_with_no_gap_and_no_repeat():
    """Each second has a function of its own."""
    samples, now = SampleFile(), int(time.time())
    for second in range(now - 5, now + 600):
        samples.add(second, [str(second)]).add(second + 0.99, [str(second)])
    samples.write(finished=False)
    server = Server()
    scrapes = []
    for seconds in "1", "2&seconds=9", "1":
        asked = time.time()
        Path(f"{len(scrapes)}.pb.gz").write_bytes(server.get(f"{SCRAPE}?seconds={seconds}").body)
        scrapes.append((asked, time.time(), int(seconds[0])))
    end = None
    for i, (asked, answered, seconds) in enumerate(scrapes):
        functions = top(f"{i}.pb.gz")
        first = int(min(functions))
        assert functions == {str(first + n): (2 * TICK, 2 * TICK) for n in range(seconds)}
        assert int(asked) <= first + 2 <= answered - seconds
        # On a loaded machine a scrape may come too late to follow the one before.
        assert end is None or first == end or first > end and answered - seconds >= end + 3
        end = first + seconds


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_waiting_scrapes_are_limited_and_hold_up_nothing(server, ending):
    waiting = [server.begin(f"{SCRAPE}?seconds=600") for _ in range(16)]
    wait_for_scrapes(server, 16)
    assert count(server) == 16
    assert server.get(SCRAPE, 503).headers["Retry-After"]
    waiting.pop().connection.close()
    wait_for_scrapes(server, 15)
    assert gzip.decompress(server.get(f"{SCRAPE}?seconds=1").body)
    with server.connect():
        server.popen.send_signal(ending)
        server.finish()


def is_closed(client):
    poll = select.poll()
    poll.register(client, select.POLLRDHUP)
    return poll.poll(0)


def test_slow_clients_are_cut_off_and_limited_in_number():
    Path("jitsnoop.data").mkdir()
    Path("jitsnoop.data/stats.prom").write_text("#\n" * (7 << 20))
    server = Server("--timeout", "1")

    def stall():
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(server.address)
        client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return client, client.recv(12)[-3:]

    # Their replies together would hold more memory than is allowed.
    not_reading, statuses = zip(*(stall() for _ in range(15)))
    assert b"200" in statuses and b"503" in statuses
    trickling = server.connect()
    trickling.sendall(b"GET / HTTP/1.1\r\nX: ")
    silent = [server.connect() for _ in range(48)]
    wait_until(lambda: is_closed(silent[-1]))
    assert not is_closed(silent[0])
    with pytest.raises(ConnectionError):
        wait_until(lambda: not trickling.send(b"x"))
    wait_until(lambda: all(map(is_closed, [*not_reading, *silent])))
    os.truncate("jitsnoop.data/stats.prom", 0)
    assert server.metrics()["jitsnoop_serve_cut_connections_total"] > 15
    os.truncate("jitsnoop.data/stats.prom", 17 << 20)
    assert "larger than 16 MiB" in server.refusal("/metrics", 500)


def test_profiles_past_the_limits_are_refused():
    for number in 1, 2, 3:
        samples = SampleFile().add(START, ["main"])
        for i in range(3400):
            # Each stack has a root of its own, and then 500 calls of main.
            root = samples.entry(samples.locations, LOCATION, Call(*[f"{number} {i}"] * 2))
            samples.records += leb128(NODES, 0, 501, root) + bytes(500)
            samples.records += leb128(SAMPLE, 0, 0, 1 + 501 * (i + 1)) * 3
        samples.write(number=number)
    server = Server()
    assert "too large to serve; ask for a shorter time" in server.refusal("/profile.json", 422)
    assert coverage(server) == [[START, START]]
    assert "--timeout of 0.001 s" in Server("--timeout", "1ms").refusal(f"{SCRAPE}?since=@1", 422)


def test_another_user_serves_what_is_shared_of_a_real_recording():
    os.chmod(".", 0o755)
    shutil.copy(JITSNOOP, ".")
    jit = Jit()
    jit("add 0 hot")
    shared = Observer("record", "--sample=99", "--share-samples", "-p", jit.pid)
    Observer("record", "--sample=99", "-o", "private", "-p", jit.pid)
    as_nobody = [*AS_NOBODY, "sh", "-c", 'shift; exec ./jitsnoop "$@"', "sh"]
    server = Server(prefix=as_nobody)
    jit("run 0 200")
    wait_until(lambda: b'"hot"' in server.begin("/profile.json")().body)
    metrics = server.get("/metrics").body.decode()
    result = run("promtool", "check", "metrics", input=metrics)
    assert not result.stdout + result.stderr
    assert f'jitsnoop_process_live_functions{{pid="{jit.pid}",comm="testjit"}} 1' in metrics
    assert server.metrics()["jitsnoop_serve_stats_timestamp_seconds"] > 0
    assert server.metrics()['jitsnoop_serve_replies_total{code="200"}'] >= 3
    shared.stop()
    refused = Server("-i", "private", prefix=as_nobody)
    assert "--share-samples" in refused.messages
    assert "may not read" in refused.refusal("/profile.json", 500)
