"""Starts `jitsnoop serve`, and asks it."""
import collections
import http.client
import re
import socket
import urllib.parse

from harness import TIMEOUT, Observer

Reply = collections.namedtuple("Reply", "status headers body")


class Server(Observer):
    """On a free port of loopback, unless the arguments give another."""

    def __init__(self, *argv, **options):
        super().__init__("serve", "--listen", "127.0.0.1:0", *argv, **options)
        self.url = re.search(r"listening on (\S+)/", self.messages)[1]
        parts = urllib.parse.urlsplit(self.url)
        self.address = parts.hostname, parts.port

    def connect(self):
        return socket.create_connection(self.address, TIMEOUT)

    def begin(self, path, method="GET", **headers):
        """Sends a request, and gives a function that waits for the reply."""
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT)
        connection.request(method, path, headers={
            name.replace("_", "-"): value for name, value in headers.items()})

        def finish():
            with connection.getresponse() as response:
                return Reply(response.status, response.headers, response.read())
        finish.connection = connection
        return finish

    def get(self, path, status=200, **options):
        reply = self.begin(path, **options)()
        assert reply.status == status, reply.body[:1000]
        return reply

    def refusal(self, path, status, **options):
        """The one line of text that it must give."""
        reply = self.get(path, status, **options)
        assert reply.headers.get_content_type() == "text/plain"
        [line] = reply.body.decode().splitlines()
        return line

    def metrics(self):
        return {name: float(value) for name, value in re.findall(
            r"^(\w.*) (\S+)$", self.get("/metrics").body.decode(), re.M)}
