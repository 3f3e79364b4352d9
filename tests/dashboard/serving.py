"""A dashboard on a thread, a plain client for it, and a browser."""

import html
import re
import shutil
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from memlib.dashboard.server import Server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FRUGAL = ["--kiosk", "--disable-software-rasterizer", "--disable-smooth-scrolling"]
"""Even a headless browser spends much of its time on drawing its own toolbar."""


class Reply(NamedTuple):
    status: int
    headers: dict
    html: str

    @property
    def text(self):
        return " ".join(
            html.unescape(re.sub(r"(?s)<style>.*</style>|<textarea.*?</textarea>|<[^>]*>", " ", self.html)).split()
        )

    @property
    def links(self):
        return [html.unescape(each).partition("#")[0] for each in re.findall(r'href="(/[^"]*)"', self.html)]

    def form(self, action, containing=""):
        """Return the hidden fields of the first form for this action that follows some words."""
        after = self.html[self.html.index(containing, self.html.index("<main")) :]
        body = re.search(rf'(?s)action="/{action}\?(.*?)</form>', after)[1]
        return {name: html.unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="([^"]*)"', body)}

    def field(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])


class Client:
    def __init__(self, link):
        self.link, parts = link, urlsplit(link)
        self.host, self.token = parts.netloc, parts.query.removeprefix("token=")

    def address(self, page, /, **query):
        return f"/{page}?{urlencode({**query, 'token': self.token})}"

    def send(self, address, form=None, headers=None):
        connection = HTTPConnection(self.host, timeout=300)
        try:
            body = None if form is None else urlencode(form)
            connection.request("GET" if form is None else "POST", address, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, dict(reply.getheaders()), reply.read().decode())
        finally:
            connection.close()

    def get(self, page="", /, **query):
        return self.send(self.address(page, **query))

    def post(self, page, /, **form):
        """Send a form, and follow the redirect."""
        reply = self.send(self.address(page), form)
        return self.send(reply.headers["location"]) if reply.status == 303 else reply

    def settle(self):
        """Wait until the files are old enough for the dashboard to keep what it reads of them."""
        time.sleep(0.1)

    def crawl(self):
        """Fetch every page that links lead to."""
        pages, due = {}, [self.address("")]
        while due:
            if (address := due.pop()) not in pages:
                pages[address] = self.send(address)
                due += pages[address].links
        return pages


@contextmanager
def served(library):
    server = Server(library.location, library.name)
    thread = Thread(target=server.serve)
    thread.start()
    try:
        yield Client(server.link)
    finally:
        server.stop()
        thread.join()


@contextmanager
def chromium(home):
    """Start the browser, with its profile and caches in this folder."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=OFF_THE_NETWORK + FRUGAL, env={"HOME": str(home)}
        )
