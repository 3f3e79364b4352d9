"""What the emulators share: a loopback HTTP server that counts calls and can be made unreliable."""

import json
import random
import socket
import threading
import time
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from memlib.clock import Clock
from tests.emulators.account import Files, Grants

FAULTS = ("throttle", "server error", "lost reply", "error after write")


@dataclass
class Request:
    method: str
    path: str
    """Still percent-encoded."""
    query: dict
    headers: object
    body: bytes
    second_host: bool = False


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, value, status=200, **headers):
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json", **headers})


@dataclass
class Faults:
    rate: float = 0.0
    """The share of requests, and of the parts of a batch, that fail."""
    kinds: tuple = FAULTS
    latency: float = 0.0
    lag: float = 0.0
    """Seconds by which listings and searches are behind."""
    retry_after: float = 0
    """Seconds that a throttled client is told to wait."""
    script: list = field(default_factory=list)
    """Pairs of a test of a request and a kind. The first is used up by the next request that passes its test."""
    random: "random.Random" = field(default_factory=lambda: random.Random(0))

    def draw(self, request):
        if self.script and self.script[0][0](request):
            return self.script.pop(0)[1]
        return self.random.choice(self.kinds) if self.random.random() < self.rate else None


class Emulator:
    """A service on loopback, as a context manager. Every request is answered under one lock.

    A subclass sets `scheme` and `login_arguments`, and writes the methods that raise `NotImplementedError` here.
    """

    scheme = None
    login_arguments = ()
    """What `memlib login` needs after the store's name."""

    def __init__(self):
        self.files, self.grants, self.faults = Files(self.new_id), Grants(), Faults()
        self.root = self.files.add(None, "root").id
        self.lock = threading.RLock()
        self.calls = []
        """The requests that count as API calls."""
        self.requests = 0
        self.short_pages = True
        """Whether listings come in short and empty pages, as they may, rather than full ones."""
        self.throttled_until = 0.0
        """Before this time, in seconds since 1970, every request is throttled."""
        self.violations = []
        """Requests that the real service would not understand, and faults in the emulator. Any fails the test."""

    def new_id(self):
        raise NotImplementedError

    def answer(self, request):
        raise NotImplementedError

    def refusal(self, request, kind):
        """The service's own reply for "throttle" or "server error"."""
        raise NotImplementedError

    def is_call(self, request):
        """False for OAuth, for the download host, and for the further pages of a listing or polls of a batch job."""
        raise NotImplementedError

    def log_in(self, home):
        """Put a good login in the vault under this `MEMLIB_HOME`, without going through a flow."""
        raise NotImplementedError

    def location(self, id):
        """What a user gives memlib for this folder."""
        return f"{self.scheme}:{id}"

    def store_id(self, id):
        """A node's ID as memlib's store gives it."""
        return id

    def throttle_for(self, seconds):
        """Turn every request away for this long, and say so in `Retry-After`."""
        self.faults.retry_after, self.throttled_until = seconds, Clock().now().timestamp() + seconds

    def __enter__(self):
        self._servers = [_Server(self, second_host) for second_host in (False, True)]
        self.url, self.second_url = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        self.environment = {f"MEMLIB_{self.scheme.upper()}_EMULATOR": self.url}
        for server in self._servers:
            server.thread.start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.stop()
        assert not self.violations, "\n".join(self.violations)

    def serve(self, request):
        """The reply, or None where the connection is to be dropped."""
        time.sleep(self.faults.latency)
        with self.lock:
            self.requests += 1
            if self.is_call(request):
                self.calls.append(request)
            fault = "throttle" if Clock().now().timestamp() < self.throttled_until else self.faults.draw(request)
            if fault in ("throttle", "server error"):
                return self.refusal(request, fault)
            try:
                reply = self.answer(request)
            except Exception:
                self.violations.append(f"{request.method} {request.path}\n{traceback.format_exc()}")
                return Reply(400)
            if fault == "error after write":
                return self.refusal(request, "server error")
            return None if fault == "lost reply" else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, emulator, second_host):
        super().__init__(("127.0.0.1", 0), Handler)
        self.emulator, self.second_host = emulator, second_host
        self.thread, self._is_stopping = threading.Thread(target=self._accept, daemon=True), False

    def _accept(self):
        """Unlike `serve_forever` this does not poll, so it neither runs while idle nor makes a test wait to end."""
        while not self._is_stopping:
            self.handle_request()

    def stop(self):
        if not self._is_stopping:
            self._is_stopping = True
            socket.create_connection(self.server_address).close()
        self.thread.join()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed leaves a broken connection, which is no fault."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        url = urlsplit(self.path)
        if self.headers.get("Transfer-Encoding") == "chunked":
            length = len(body := b"".join(self._chunks()))
        else:
            body = self.rfile.read(length := int(self.headers.get("Content-Length") or 0))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, url.path, query, self.headers, body, self.server.second_host)
        reply = self.server.emulator.serve(request) if len(body) == length else None
        if reply is None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    def _chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
