"""What the owner decides when starting the remote server. Nothing here ever comes from a request."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from memlib.errors import BadInput

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
READ, WRITE = "read", "write"
"""The scopes. Every token has `READ`."""
OFFLINE = "offline_access"
"""A scope that some clients ask for. It changes nothing, since every grant has a refresh token."""

_USUAL_PORTS = {"http": 80, "https": 443}
_ADDRESS = re.compile(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?(?:/mcp)?/?")


class Address(NamedTuple):
    """The public address, at which clients reach the server."""

    scheme: str
    name: str
    port: int

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read an origin, with or without `/mcp`. Raises `BadInput`."""
        parts = _ADDRESS.fullmatch(url.strip().lower())
        if not parts or not 0 < int(parts[3] or 1) < 2**16:
            raise BadInput(
                f"{url!r} cannot be the public address. Give only the scheme and the host, in ASCII, as in "
                "https://memory.example.org. The server needs the whole host, so it cannot stand under a path."
            )
        scheme, name, port = parts.groups()
        if scheme == "http" and name not in LOOPBACK:
            raise BadInput(
                f"{url} would carry tokens and notes unencrypted. Give an address that starts with https://."
            )
        return cls(scheme, name, int(port or _USUAL_PORTS[scheme]))

    @property
    def host(self) -> str:
        """The name, and the port unless that is the usual one, as in a Host header."""
        return self.name if self.port == _USUAL_PORTS[self.scheme] else f"{self.name}:{self.port}"

    @property
    def origin(self) -> str:
        """The issuer of tokens. Clients compare it exactly, so it has no final slash."""
        return f"{self.scheme}://{self.host}"

    @property
    def resource(self) -> str:
        """The MCP endpoint, which tokens are for and which the owner gives to an assistant."""
        return f"{self.origin}/mcp"

    def is_resource(self, url: str) -> bool:
        """Tell whether a URL is the MCP endpoint, in any letter case and with or without a final slash."""
        spellings = self.resource, f"{self.scheme}://{self.name}:{self.port}/mcp"
        return url.lower().removesuffix("/") in spellings


@dataclass(frozen=True)
class Settings:
    """One server's address and library, and what it allows."""

    address: Address
    library: str
    """The library's location."""
    read_only: bool = False
    forget: bool = False
    """Whether a grant that may write may also forget."""
    other_libraries: bool = False
    """Whether a grant reaches the owner's other libraries, as far as a local assistant does."""
    callbacks: Sequence[str] = ()
    """Where clients may return to, besides the built-in callbacks and loopback."""
    clients: Mapping[str, str] = field(default_factory=dict)
    """The callback of each further client whose ID is a URL."""

    @property
    def scopes(self) -> list[str]:
        """The scopes that a grant can have."""
        return [READ] if self.read_only else [READ, WRITE]
