"""What the cloud stores share: retries, a cache, an outbox and a login. A backend only speaks its service's API."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from memlib.backends.cloud.cache import Cached
from memlib.backends.cloud.outbox import WithOutbox
from memlib.backends.cloud.retry import PARALLEL_READS, Retrying, persist
from memlib.backends.errors import Denied
from memlib.clock import Clock
from memlib.local import platforms

if TYPE_CHECKING:
    from memlib.backends.store import Store


def assemble(store: Store, scheme: str, home: Path, parallel_reads: int = PARALLEL_READS) -> Store:
    """A backend's bare store, made dependable."""
    retrying = Retrying(store, Clock(), parallel_reads)
    return WithOutbox(Cached(retrying, home / "cache" / scheme), home / "outbox" / scheme)


def resolved_once(location: str, home: Path, resolve: Callable[[], str], *, again: bool) -> str:
    """The ID that a path led to when it was first used, so that it outlasts renames and works offline.

    `resolve` is retried like a read. With `again` it is asked even if there is an earlier answer.
    """
    path, known = _locations(location.partition(":")[0], home), {}
    with suppress(OSError, ValueError):
        known = dict(json.loads(path.read_bytes()))
    if again or location not in known:
        known[location] = persist(Clock(), resolve)
        with suppress(OSError):
            platforms.write_durably(path, json.dumps(known).encode(), private=True)
    return str(known[location])


def forget_locations(scheme: str, home: Path) -> None:
    """A new login may be another account's, in which the same path is another folder."""
    with suppress(OSError):
        _locations(scheme, home).unlink()


def _locations(scheme: str, home: Path) -> Path:
    return home / "cache" / f"{scheme}-locations.json"


def emulator_url(scheme: str) -> str | None:
    """Where an emulator stands in for the service. It must be on this machine, since it is sent the tokens."""
    variable = f"MEMLIB_{scheme.upper()}_EMULATOR"
    url = os.environ.get(variable)
    if url and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise Denied(f"{variable} must be an address on this machine, such as http://127.0.0.1:8000. Unset it.")
    return url.rstrip("/") if url else None


def rerouted(url: str, emulator: str | None) -> str:
    """Return the address at the emulator that stands for an https URL. Without an emulator, return the URL."""
    parts = urlsplit(url)
    if not emulator or parts.scheme != "https":
        return url
    return emulator + parts._replace(scheme="", netloc="").geturl()
