"""The server on this machine to which a browser brings the answer to a login."""

from __future__ import annotations

import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from socketserver import ThreadingTCPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit


class Listener(ThreadingTCPServer):
    """A server that waits for a login's answer, on loopback alone and by default on a free port.

    Making one raises `OSError` if it cannot listen.
    """

    daemon_threads = True

    def __init__(self, port: int = 0) -> None:
        self.allow_reuse_address = bool(port)
        super().__init__(("127.0.0.1", port), _AnswerHandler)
        self.port = self.server_address[1]
        self.state = ""
        self.answers: SimpleQueue[dict[str, str]] = SimpleQueue()

    def answer(self, link: str, state: str, patience: float) -> dict[str, str] | None:
        """Open the link in a browser, and wait for the fields that come back with this state."""

        def browse() -> None:
            with suppress(webbrowser.Error):
                webbrowser.open(link)

        self.state = state
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            # Some browsers return only when they are closed.
            Thread(target=browse, daemon=True).start()
            return self.answers.get(timeout=patience)
        except Empty:
            return None
        finally:
            self.shutdown()

    def handle_error(self, request: object, client_address: object) -> None:
        """Print nothing: a stray request is no reason for a traceback."""


class _AnswerHandler(BaseHTTPRequestHandler):
    server: Listener

    def do_GET(self) -> None:
        self._take(urlsplit(self.path).query)

    def do_POST(self) -> None:
        self._take(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())

    def _take(self, fields: str) -> None:
        """Hand the answer to the listener.

        Any page in the browser can call here, so only an answer with this login's state counts.
        """
        answer = dict(parse_qsl(fields))
        if answer.get("state") != self.server.state:
            self.send_error(404, "This is not the login that memlib is waiting for")
            return
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"memlib has the answer. Close this page and return to the terminal.")
        finally:
            self.server.answers.put(answer)

    def log_message(self, format: str, *arguments: object) -> None:
        """Log nothing, since the request's line holds the login's code."""
