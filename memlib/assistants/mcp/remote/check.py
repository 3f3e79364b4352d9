"""`remote check`: doing through the public address what an assistant does before its user signs in.

It asks only that address, follows no redirect, sends no secret and leaves nothing behind.
"""

import json
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from ipaddress import ip_address
from itertools import islice
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

import requests

from memlib.assistants.mcp.remote.clients import CLAUDE, KNOWN
from memlib.assistants.mcp.remote.settings import LOOPBACK, Address

SECONDS = 10
"""How long Claude waits for an OAuth request."""
_MAX_PIECES = 1000
"""How much of an answer is read, in pieces of up to a kilobyte."""
_RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"
_FORWARD_ALL = "Have the tunnel or proxy forward the whole host to the server's port, /.well-known/ included."


class StepResult(NamedTuple):
    """How one step went."""

    step: str
    outcome: Literal["ok", "warning", "failed"]
    problem: str = ""
    advice: str = ""


class _Fault(Exception):
    """What is wrong, and what to change."""


class _Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def fields(self) -> dict[str, Any]:
        """The body as a JSON object, or an empty one."""
        try:
            parsed = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}


def check_address(address: Address) -> Iterator[StepResult]:
    """Yield how each step went. It stops at the first that fails, since the others would only repeat it."""
    try:
        found = socket.getaddrinfo(address.name.strip("[]"), address.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        advice = "Check its spelling. A new Tailscale Funnel name can take ten minutes to appear."
        yield StepResult("Address", "failed", f"The name {address.name} is not found.", advice)
        return
    yield judge_address(address, [str(each[4][0]) for each in found])
    for name, step in _STEPS.items():
        try:
            step(address)
        except _Fault as fault:
            yield StepResult(name, "failed", *fault.args)
            return
        yield StepResult(name, "ok")


def judge_address(address: Address, numbers: Sequence[str]) -> StepResult:
    """Say whether a hosted assistant can reach a name that leads to these IP addresses."""
    private = [each for each in numbers if not ip_address(each).is_global]
    if address.name in LOOPBACK:
        problem = "Only programs on this machine can reach it."
        advice = "For a hosted assistant, start the server with the HTTPS address of a tunnel or proxy."
    elif address.port != 443:
        problem, advice = f"Claude does not call port {address.port}.", "Serve the public address on port 443."
    elif private:
        problem = f"Here the name leads to {private[0]}, which is private."
        advice = "That is usual inside a tailnet. Run this check from outside too, to see what an assistant sees."
    elif all(ip_address(each).version == 6 for each in numbers):
        problem, advice = "The name has no IPv4 address, which Claude needs.", "Add an A record for it."
    else:
        return StepResult("Address", "ok")
    return StepResult("Address", "warning", problem, advice)


def _challenge(address: Address) -> None:
    reply = _ask(address, "POST", "/mcp", 401, json={})
    challenge = reply.headers.get("www-authenticate", "")
    if "resource_metadata=" not in challenge:
        raise _Fault(
            "The refusal at /mcp does not say where to sign in.",
            "Start the server with --public-url and not --http. Put no second login before it, and let the "
            "WWW-Authenticate header through.",
        )
    if f'"{address.origin}{_RESOURCE_METADATA}"' not in challenge:
        raise _Fault("The server has another public address.", f"Start it with --public-url {address.origin}")


def _token_header(address: Address) -> None:
    reply = _ask(address, "POST", "/mcp", 401, json={}, headers={"Authorization": "Bearer memlib-remote-check"})
    if "invalid_token" not in reply.headers.get("www-authenticate", ""):
        raise _Fault("Tokens do not reach the server.", "Have the proxy pass the Authorization header on.")


def _resource_metadata(address: Address) -> None:
    _expect(address, _RESOURCE_METADATA, resource=address.resource, authorization_servers=[address.origin])


def _server_metadata(address: Address) -> None:
    _expect(
        address,
        "/.well-known/oauth-authorization-server",
        issuer=address.origin,
        authorization_endpoint=f"{address.origin}/authorize",
        token_endpoint=f"{address.origin}/token",
        code_challenge_methods_supported=["S256"],
    )


def _registration(address: Address) -> None:
    if _ask(address, "POST", "/register", 400, json={}).fields.get("error") != "invalid_client_metadata":
        raise _Fault("Something other than memlib answers at /register.", _FORWARD_ALL)


def _consent_page(address: Address) -> None:
    _, [callback] = KNOWN[CLAUDE]
    query = {"client_id": CLAUDE, "redirect_uri": callback, "response_type": "code", "code_challenge": "x" * 43}
    page = _ask(address, "GET", f"/authorize?{urlencode(query)}", 302).headers.get("location", "")
    if not page.startswith(f"{address.origin}/consent?"):
        raise _Fault(f"/authorize leads to {page[:80]!r}.", "Have the proxy leave redirects alone, and add no login.")
    reply = _ask(address, "GET", page.removeprefix(address.origin), 200)
    if "form-action" in reply.headers.get("content-security-policy", ""):
        raise _Fault("The page has a form-action policy, so Allow would do nothing.", "Have the proxy add none.")


def _token_endpoint(address: Address) -> None:
    form = {"grant_type": "refresh_token", "refresh_token": "memlib-remote-check", "client_id": CLAUDE}
    if _ask(address, "POST", "/token", 400, data=form).fields.get("error") != "invalid_grant":
        raise _Fault("Something other than memlib answers at /token.", _FORWARD_ALL)


def _claudes_agent(address: Address) -> None:
    try:
        _ask(address, "POST", "/mcp", 401, json={}, headers={"User-Agent": "Claude-User"})
    except _Fault:
        raise _Fault(
            "Requests from the agent Claude-User are turned away, so Claude would sign in and then get nothing.",
            "Let it through. At Cloudflare, look at both Block AI Bots and AI Crawl Control.",
        ) from None


_STEPS: dict[str, Callable[[Address], None]] = {
    "Sign-in challenge": _challenge,
    "Token header": _token_header,
    "Resource metadata": _resource_metadata,
    "Server metadata": _server_metadata,
    "Registration": _registration,
    "Consent page": _consent_page,
    "Token endpoint": _token_endpoint,
    "Claude's agent": _claudes_agent,
}


def _expect(address: Address, path: str, **expected: object) -> None:
    """Fetch a metadata document, and compare these of its fields."""
    fields = _ask(address, "GET", path, 200).fields
    for name, value in expected.items():
        if fields.get(name) != value:
            raise _Fault(f"{path} gives {name} as {fields.get(name)!r}, and not as {value!r}.", _FORWARD_ALL)


def _ask(address: Address, method: str, path: str, status: int, **request: Any) -> _Reply:
    """Make one request. Raises `_Fault` unless it is answered with this status."""
    request["auth"] = lambda prepared: prepared  # Or else `requests` would send a login from ~/.netrc.
    try:
        with requests.request(
            method, address.origin + path, allow_redirects=False, timeout=SECONDS, stream=True, **request
        ) as response:
            body = b"".join(islice(response.iter_content(1024), _MAX_PIECES))
    except requests.exceptions.SSLError:
        raise _Fault(
            f"{address.host} has no valid certificate, or does not speak HTTPS.",
            "Give the proxy a certificate for that name from a public authority, with its whole chain.",
        ) from None
    except requests.RequestException:
        raise _Fault(
            f"{address.host} cannot be reached, or does not answer within {SECONDS} seconds.",
            "Start the server and its tunnel or proxy, and keep the machine awake.",
        ) from None
    reply = _Reply(response.status_code, response.headers, body)
    if reply.status != status:
        raise _Fault(f"{path.partition('?')[0]} answers {reply.status}, and not {status}.", _cure(address, reply))
    return reply


def _cure(address: Address, reply: _Reply) -> str:
    """Say what most likely lies behind an unexpected status."""
    if reply.status == 421:
        return f"Start the server with --public-url {address.origin}, and have the proxy pass the Host header on."
    if reply.status in (502, 503, 504):
        return "The proxy cannot reach the server. Start it, and give the proxy its port on 127.0.0.1."
    if reply.status in (401, 403):
        return "Something before the server turns requests away. Remove any second login or bot filter."
    if 300 <= reply.status < 400:
        return (
            f"It redirects to {reply.headers.get('location', '')[:80]!r}, and clients drop their token at a redirect. "
            "Remove the redirect or login, or make its target the public address."
        )
    return f"Something other than memlib's remote server may be answering. {_FORWARD_ALL}"
