"""A stand-in for the user's browser: it follows a login link's redirects. Set `BROWSER` to `COMMAND`."""

import shlex
import sys
import urllib.request
from urllib.parse import urlsplit

COMMAND = f"{shlex.quote(sys.executable)} {shlex.quote(__file__)} %s &"


def visit(url):
    """The page that the user ends up on."""
    assert urlsplit(url).hostname in ("127.0.0.1", "localhost"), "a login link must lead to the emulator"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=20) as page:
        return page.read().decode()


if __name__ == "__main__":
    visit(sys.argv[1])
