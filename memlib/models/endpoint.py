"""The one HTTP call of every provider, for language models and embeddings alike."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from http.client import HTTPException
from threading import Thread
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from memlib.clock import Clock
from memlib.config import Config
from memlib.local.invocation import quoted
from memlib.models.model import NoAnswer

if TYPE_CHECKING:
    import requests

MAX_REPLY = 64 * 2**20
MAX_ERROR = 64 * 2**10
MINUTE = 65
"""The seconds after which a limit by the minute has surely passed. A server that asks for longer is given up."""
MAX_SECONDS = 3600
BUSY = (429, 500, 502, 503, 504)
BEARER = ("Authorization", "Bearer {}")

_CODE = re.compile(r'"(?:code|type|status|reason)"\s*:\s*"([A-Za-z_]{1,40})"')
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')
"""Google's form of `Retry-After`."""
_NO_CREDIT, _BAD_KEY = "insufficient_quota", "API_KEY_INVALID"
"""The codes of two errors whose status misleads: OpenAI's 429 and Google's 400."""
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

    def __init__(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        from memlib.backends.cloud.pause import retry_after

        super().__init__(status)
        self.status = status
        text = body.decode(errors="replace")
        self.codes = _CODE.findall(text)
        """The short names that the body gives the error. Its sentences are never kept, since they may quote the key."""
        self.wait = retry_after(headers) if "Retry-After" in headers else None
        """The seconds for which the server asks to be left alone, if it does."""
        if delay := _RETRY_DELAY.search(text):
            self.wait = float(delay[1]) + 1  # Google rounds it down.

    @property
    def is_passing(self) -> bool:
        """Whether asking again within a minute or so may help."""
        return self.status in BUSY and _NO_CREDIT not in self.codes and (self.wait or 0) <= MINUTE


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

        A server that is busy is asked again, up to `retries` times. Free tiers count by the minute, so after a 429 that
        names no time, the last try waits until a minute has passed.
        """
        server, section = self.server, self._section
        url, data = f"{self.url}/{path}", json.dumps(body).encode()
        # The limit on a reply's size counts the bytes as they arrive, so they must not be compressed.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **headers}
        pauses: list[float] = []
        while True:
            exchange = partial(_exchange, _new_session(self._seconds), url, data, headers)
            try:
                return json.loads(_within(self._seconds, exchange))
            except _ErrorStatus as error:
                if not error.is_passing or len(pauses) == retries:
                    raise self._refusal(error, body, headers) from None
                pause = 2.0 ** len(pauses) if error.wait is None else error.wait
                if error.status == 429 and error.wait is None and len(pauses) == retries - 1:
                    pause = max(pause, MINUTE - sum(pauses))
                Clock().sleep(pause)
                pauses.append(pause)
            except TimeoutError:
                raise NoAnswer(f"{server} did not answer in {self._seconds} s. Raise {section}.timeout.") from None
            except OSError as error:
                raise NoAnswer(f"{server} cannot be reached ({error}). Check that it runs at {section}.url.") from None
            except (HTTPException, ValueError, RecursionError):
                raise NoAnswer(f"{server} did not answer in JSON. Check {section}.url.") from None

    def _refusal(self, error: _ErrorStatus, body: object, headers: Mapping[str, str]) -> RequestRefused:
        codes = [code for code in dict.fromkeys(error.codes) if not any(code in value for value in headers.values())]
        said = f"{error.status} ({', '.join(codes[:3])})" if codes else error.status
        return RequestRefused(f"{self.server} answered {said}. {self._advice(error, body)}", error.status)

    def _advice(self, error: _ErrorStatus, body: object) -> str:
        section, status = self._section, error.status
        if status < 400:
            return f"A redirect is never followed. Set {section}.url to the final address."
        if status == 402 or _NO_CREDIT in error.codes:
            return "The account has no credit left. Add some on the provider's billing page."
        if status in (401, 403) or _BAD_KEY in error.codes:
            return f"Check the key, and {section}.key_variable."
        if status == 404 and self._config.get(f"{section}.provider") == "ollama" and isinstance(body, dict):
            return f"Fetch the model with `ollama pull {quoted(body['model'])}`. {_NOT_UNDERSTOOD[section]}"
        return "Try again later." if status in BUSY else _NOT_UNDERSTOOD[section]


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
    """Stop at any other status, before requests follows a redirect."""
    if not 200 <= response.status_code < 300:
        with response:
            raise _ErrorStatus(response.status_code, response.headers, response.raw.read(MAX_ERROR))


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
