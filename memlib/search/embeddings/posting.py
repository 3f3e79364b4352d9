"""The one HTTP call of every remote provider."""

import ipaddress
import json
import time
from collections.abc import Mapping
from concurrent.futures import Future
from http.client import HTTPException
from threading import Thread
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlsplit

from memlib.search.embeddings.model import Unavailable

MAX_REPLY = 64 * 2**20
MAX_PAUSE = 60
BUSY = (429, 500, 502, 503, 504)


def check_address(url: str) -> None:
    """Refuse an address at which text or a key would be exposed. It is not quoted, as it may hold a key."""
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("https", "http") or not url.isascii():
        raise Unavailable("Set embeddings.url to an https address without a user name, password or query.")
    if parts.scheme == "http" and not _is_loopback(url):
        raise Unavailable("Plain http is for this machine only, so nothing was sent. Use https in embeddings.url.")


def post(url: str, headers: Mapping[str, str], body: object, seconds: float, retries: int) -> Any:
    """The JSON reply. Each try ends within `seconds`, and a redirect is never followed. Raises `Unavailable`."""
    server = urlsplit(url).netloc
    message = request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    pauses = [2**number for number in range(retries)]
    while True:
        try:
            return json.loads(_within(seconds, message))
        except HTTPError as error:
            # The body is not shown, because services quote the key in it.
            error.close()
            if error.code not in BUSY or not pauses:
                raise Unavailable(f"{server} answered {error.code}. {_advice(error.code)}") from None
            asked, pause = error.headers.get("Retry-After", ""), pauses.pop(0)
            time.sleep(min(float(asked), MAX_PAUSE) if asked.isdecimal() else pause)
        except TimeoutError:
            raise Unavailable(f"{server} did not answer in {seconds} s. Raise embeddings.timeout.") from None
        except OSError as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(f"{server} cannot be reached ({cause}). Check that it runs at embeddings.url.") from None
        except (HTTPException, ValueError, RecursionError):
            raise Unavailable(f"{server} did not answer in JSON. Check embeddings.url.") from None


def _within(seconds: float, message: request.Request) -> bytes:
    """A socket's own limit covers neither the name look-up nor a reply that trickles, hence the thread."""
    reply: Future[bytes] = Future()
    # Built by hand to leave out redirects, and the proxy for text that is meant to stay on this machine.
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler({} if _is_loopback(message.full_url) else None),
        request.HTTPSHandler() if message.type == "https" else request.HTTPHandler(),
        request.HTTPErrorProcessor(),
        request.HTTPDefaultErrorHandler(),
    ):
        opener.add_handler(handler)

    def exchange() -> None:
        try:
            with opener.open(message, timeout=seconds) as response:
                reply.set_result(response.read(MAX_REPLY))
        except Exception as error:
            reply.set_exception(error)

    Thread(target=exchange, daemon=True).start()
    return reply.result(seconds)


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _advice(status: int) -> str:
    if status < 400:
        return "A redirect is never followed. Set embeddings.url to the final address."
    if status in (401, 403):
        return "Check the key, and embeddings.key_variable."
    return "Try again later." if status in BUSY else "Check embeddings.model and embeddings.url."
