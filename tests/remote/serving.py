"""The remote server on a thread or as a process, and a plain client that signs in step by step."""

import hashlib
import html
import re
import secrets
import socket
import subprocess
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import requests

from memlib.assistants.mcp.http import web_server
from memlib.assistants.mcp.remote.app import build_app
from memlib.assistants.mcp.remote.grants import Grants
from memlib.assistants.mcp.remote.settings import Address, Settings
from memlib.local.ports import listen
from tests.support import MEMLIB

CALLBACK = "http://127.0.0.1:1/callback"
"""Nothing is ever sent there: the plain client reads redirects, and follows only the server's own."""


class Site:
    """A running server. Requests go to its port on loopback, whatever its public address is."""

    def __init__(self, origin, local=None, grants=None):
        self.origin, self.local, self.grants, self.log = origin, local or origin, grants or Grants(), []
        self.resource, self.verify = f"{origin}/mcp", True

    def ask(self, method, url, headers=(), **request):
        """Send a request for a path, or for a URL of the public address."""
        path = url.removeprefix(self.origin)
        assert path.startswith("/"), url
        headers = {"Host": urlsplit(self.origin).netloc, **dict(headers)}
        request |= {"allow_redirects": False, "timeout": 120, "verify": self.verify}
        return requests.request(method, self.local + path, headers=headers, **request)

    def register(self, name="Phone", callbacks=(CALLBACK,), **metadata):
        return self.ask("POST", "/register", json={"client_name": name, "redirect_uris": callbacks, **metadata})

    def client(self, name="Phone"):
        return Client(self, self.register(name).json()["client_id"])

    def signed_in(self, access="write", name="Phone"):
        client = self.client(name)
        assert client.exchange(client.code(access)).ok
        return client

    def submit(self, page, **fields):
        """Send the consent page's form."""
        request = html.unescape(re.search(r'name="request" value="([^"]*)"', page.text)[1])
        return self.ask("POST", "/consent", data={"request": request, **fields})

    def approve(self, url, access="write"):
        """Do as the owner does with a client's link. Returns the callback that the browser is sent to."""
        page = self.ask("GET", self.ask("GET", url).headers["location"])
        return self.submit(page, code=self.grants.pair(), access=access).headers["location"]


class Client:
    """An OAuth and MCP client that shares no code with the server. A field that is None is left out."""

    def __init__(self, site, id, callback=CALLBACK):
        self.site, self.id, self.callback = site, id, callback
        self.verifier, self.tokens = secrets.token_urlsafe(40), {}

    def authorize(self, **changes):
        challenge = urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        query = {"response_type": "code", "client_id": self.id, "redirect_uri": self.callback, "state": "a b&c"}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        query |= {"scope": "read write", "resource": self.site.resource}
        return self.site.ask("GET", "/authorize", params=query | changes)

    def page(self, **changes):
        return self.site.ask("GET", self.authorize(**changes).headers["location"])

    def code(self, access="write", **changes):
        return answer(self.site.submit(self.page(**changes), code=self.site.grants.pair(), access=access))["code"]

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.callback}
        return self._token("authorization_code", form | changes)

    def refresh(self, token=None, **changes):
        return self._token("refresh_token", {"refresh_token": token or self.tokens["refresh_token"]} | changes)

    def _token(self, kind, form):
        usual = {"grant_type": kind, "client_id": self.id, "resource": self.site.resource}
        response = self.site.ask("POST", "/token", data=usual | form)
        if response.ok:
            self.tokens = response.json()
        return response

    def rpc(self, method="tools/list", params=None, *, token=None, path="/mcp", headers=()):
        usual = {"Authorization": f"Bearer {token or self.tokens['access_token']}", "Accept": "application/json"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.site.ask("POST", path, usual | dict(headers), json=body)

    def tools(self):
        return {tool["name"]: set(tool["inputSchema"]["properties"]) for tool in self.rpc().json()["result"]["tools"]}

    def call(self, tool, **arguments):
        return self.rpc("tools/call", {"name": tool, "arguments": arguments})

    def text(self, tool, **arguments):
        return self.call(tool, **arguments).json()["result"]["content"][0]["text"]


def answer(redirect):
    """Return what a redirect tells the client."""
    return dict(parse_qsl(urlsplit(redirect.headers["location"]).query))


def error(response):
    return response.status_code, response.json()["error"]


@contextmanager
def running(app, listener, **options):
    server = web_server(app, log_config=None, access_log=False, **options)
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def served(location, url=None, *, clock=None, proxy=lambda app: app, **settings):
    """Serve on a thread. `proxy` may wrap the app, to stand for whatever is in front of it."""
    with listen(0) as listener:
        local = f"http://127.0.0.1:{listener.getsockname()[1]}"
        address = Address.parse(url or local)
        site = Site(address.origin, local, Grants(clock))
        app = build_app(Settings(address, str(location), **settings), site.grants, site.log.append)
        with running(proxy(app), listener):
            yield site


def free_port():
    with listen(0) as listener:
        return listener.getsockname()[1]


def wait_for(port, process):
    """Return once the process listens on the port."""
    while process.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.05)
    raise AssertionError(f"{process.args} ended with {process.returncode}")


@contextmanager
def process(url, port, log, *flags):
    """Run the real command, with all that it prints going to the file `log`. It ends by being killed."""
    command = [*MEMLIB, "mcp", "--public-url", url, "--port", str(port), *flags]
    with open(log, "ab") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            wait_for(port, server)
            yield server
        finally:
            server.kill()
