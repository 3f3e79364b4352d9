"""The one HTTP call of every provider, for language models and embeddings alike."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from http.client import HTTPException
from threading import Thread
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from memlib.config import Config
from memlib.models.model import NoAnswer

if TYPE_CHECKING:
    import requests

MAX_REPLY = 64 * 2**20
MAX_PAUSE = 60
MAX_SECONDS = 3600
BUSY = (429, 500, 502, 503, 504)
BEARER = ("Authorization", "Bearer {}")

_NOT_UNDERSTOOD = {
    "embeddings": "Check embeddings.model and embeddings.url.",
    "model": "Check model.name and model.url, and that model.context is no more than the model takes.",
}


class RequestRefused(NoAnswer):
    """The server answered with this HTTP status instead of a result."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _ErrorStatus(Exception):
    """One try got a status other than success. It may be tried again."""

    def __init__(self, status: int, retry_after: str) -> None:
        super().__init__(status)
        self.status = status
        self.retry_after = retry_after


class Endpoint:
    """The address that a section of the settings names. Every failure is a `NoAnswer` that names those settings."""

    def __init__(self, config: Config, section: Literal["embeddings", "model"], usual_url: str, variable: str) -> None:
        self._config, self._section = config, section
        self.url: str = (config.get(f"{section}.url") or usual_url).rstrip("/")
        self._seconds = min(config.get(f"{section}.timeout"), MAX_SECONDS)
        # A service's usual key goes to that service alone, never to another that speaks its protocol.
        self._usual_variable = variable if self.url == usual_url else ""
        self._check_address()
        self.server = urlsplit(self.url).netloc
        self.is_local = _is_loopback(self.url)

    def _check_address(self) -> None:
        """Refuse an address at which text or a key would be exposed. It is not quoted, as it may hold a key."""
        try:
            parts = urlsplit(self.url)
            has_more = "@" in parts.netloc or parts.query or parts.fragment
            is_plain = parts.hostname and parts.port != 0 and not has_more
        except ValueError:
            is_plain = False
        if not is_plain or parts.scheme not in ("https", "http") or not self.url.isascii():
            raise NoAnswer(f"Set {self._section}.url to an https address without a user name, password or query.")
        if parts.scheme == "http" and not _is_loopback(self.url):
            raise NoAnswer(
                f"Plain http is for this machine only, so nothing was sent. Use https in {self._section}.url."
            )

    def credentials(self, header: tuple[str, str] = BEARER) -> dict[str, str]:
        """Return the header that carries the key, if the settings name one."""
        section = self._section
        if command := self._config.get(f"{section}.key_command"):
            source = f"{section}.key_command"
            key = _printed_by(command, self._seconds, source)
        elif variable := self._config.get(f"{section}.key_variable") or self._usual_variable:
            # What does not look like a variable's name may be the key itself, set by mistake.
            shown = variable if re.fullmatch("[A-Z_][A-Z0-9_]*", variable) else f"that {section}.key_variable names"
            key, source = os.environ.get(variable, "").strip(), f"The environment variable {shown}"
        else:
            return {}
        if not re.fullmatch("[!-~]+", key):
            raise NoAnswer(f"{source} gives no usable key, so nothing was sent. It must give the key alone.")
        return {header[0]: header[1].format(key)}

    def post(self, path: str, body: object, *, headers: dict[str, str], retries: int) -> Any:
        """Post JSON, and return the JSON reply. Each try ends within the time limit, and a redirect is never followed.

        A server that is busy is asked again, up to `retries` times.
        """
        server, section = self.server, self._section
        url, data = f"{self.url}/{path}", json.dumps(body).encode()
        # The limit on a reply's size counts the bytes as they arrive, so they must not be compressed.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **headers}
        pauses = [2**number for number in range(retries)]
        while True:
            exchange = partial(_exchange, _new_session(self._seconds), url, data, headers)
            try:
                return json.loads(_within(self._seconds, exchange))
            except _ErrorStatus as error:
                if error.status not in BUSY or not pauses:
                    message = f"{server} answered {error.status}. {self._advice(error.status)}"
                    raise RequestRefused(message, error.status) from None
                asked, pause = error.retry_after, pauses.pop(0)
                time.sleep(min(float(asked), MAX_PAUSE) if asked.isdecimal() else pause)
            except TimeoutError:
                raise NoAnswer(f"{server} did not answer in {self._seconds} s. Raise {section}.timeout.") from None
            except OSError as error:
                raise NoAnswer(f"{server} cannot be reached ({error}). Check that it runs at {section}.url.") from None
            except (HTTPException, ValueError, RecursionError):
                raise NoAnswer(f"{server} did not answer in JSON. Check {section}.url.") from None

    def _advice(self, status: int) -> str:
        if status < 400:
            return f"A redirect is never followed. Set {self._section}.url to the final address."
        if status in (401, 403):
            return f"Check the key, and {self._section}.key_variable."
        return "Try again later." if status in BUSY else _NOT_UNDERSTOOD[self._section]


def _within(seconds: float, exchange: Callable[[], bytes]) -> bytes:
    """Return the exchange's reply or raise the first cause of its failure. After `seconds`, raise `TimeoutError`.

    A socket's own limit covers neither the name look-up nor a reply that trickles, hence the thread.
    """
    reply: Future[bytes] = Future()

    def run() -> None:
        try:
            reply.set_result(exchange())
        except Exception as error:
            reply.set_exception(_first_cause(error))

    Thread(target=run, daemon=True).start()
    return reply.result(seconds)


def _first_cause(error: BaseException) -> BaseException:
    """Return the system's own error from under those that requests and urllib3 wrap it in."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _new_session(seconds: float) -> requests.Session:
    """Return a session for one try. It takes nothing from the environment, since `_proxies` picks the proxy."""
    from memlib.backends.cloud.http import HttpSession

    # A server of the user's own may have a certificate that only this machine trusts.
    session = HttpSession(timeout=(seconds, seconds), system_certificates=True)
    session.trust_env = False
    session.hooks["response"].append(_require_success)
    return session


def _exchange(session: requests.Session, url: str, data: bytes, headers: dict[str, str]) -> bytes:
    """Post the data once, and return the reply's body up to `MAX_REPLY`. Raises `_ErrorStatus` unless it succeeded."""
    with session, session.post(url, data, headers=headers, proxies=_proxies(url), stream=True) as response:
        return response.raw.read(MAX_REPLY)


def _require_success(response: requests.Response, **_: object) -> None:
    """Stop at any other status, before requests follows a redirect or reads the body, which may quote the key."""
    if not 200 <= response.status_code < 300:
        response.close()
        raise _ErrorStatus(response.status_code, response.headers.get("Retry-After", ""))


def _proxies(url: str) -> dict[str, str]:
    """Return the system's https proxy, unless the host is exempt or the text is meant to stay on this machine."""
    if _is_loopback(url) or proxy_bypass(urlsplit(url).netloc):
        return {}
    return {scheme: proxy for scheme, proxy in getproxies().items() if scheme == "https"}


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _printed_by(command: str, seconds: float, setting: str) -> str:
    """Run a key command, and return what it prints."""
    try:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        raise NoAnswer(f"{setting} failed or took too long. Run it yourself to see why.") from None
    return done.stdout.decode(errors="replace").strip()
