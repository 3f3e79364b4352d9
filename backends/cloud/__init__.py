"""What the cloud stores share: retries, a cache, an outbox and a login. A backend only speaks its service's API.

`assemble` wraps a backend's bare store in `retry`, `cache` and `outbox`. `login` keeps the secrets, `tokens` renews
them, and `listener` receives a browser's answer. Every request leaves through `http`, which keeps any
`pause` that the service has asked for.
"""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from memlib.backends.cloud.cache import CachedStore
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.outbox import OutboxStore
from memlib.backends.cloud.retry import PARALLEL_READS, RetryingStore, persist
from memlib.backends.errors import Denied, LoginRequired, NotFound, StoreError
from memlib.backends.store import Entry, Remnant, Store, outcome
from memlib.clock import Clock
from memlib.errors import TryLater
from memlib.local import folders, platforms

ListRevisions = Callable[[Entry], Sequence[str]]
"""Returns the IDs of a file's revisions, without the current one."""
DeleteRevision = Callable[[Entry, str], object]


def assemble(store: Store, scheme: str, home: Path, parallel_reads: int = PARALLEL_READS) -> Store:
    """Wrap a backend's bare store in retries, a cache and an outbox."""
    retrying = RetryingStore(store, Clock(), parallel_reads)
    cached = CachedStore(retrying, folders.CACHE.path(home) / scheme, Vault(scheme, home))
    return OutboxStore(cached, folders.OUTBOX.path(home) / scheme)


def resolved_once(location: str, home: Path, resolve: Callable[[], str], *, again: bool) -> str:
    """Return the ID that a path led to when it was first used, so that it outlasts renames and works offline.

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
    """Forget which IDs the paths led to.

    A new login may be another account's, in which the same path is another folder.
    """
    with suppress(OSError):
        _locations(scheme, home).unlink()


def _locations(scheme: str, home: Path) -> Path:
    return folders.CACHE.path(home) / f"{scheme}-locations.json"


def emulator_url(scheme: str) -> str | None:
    """Return the address of the emulator that stands in for the service, if one is set.

    Raises `Denied` unless it is on this machine, since it is sent the tokens.
    """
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


def erase_revisions(
    entries: Sequence[Entry], old: ListRevisions, delete: DeleteRevision, remedy: str
) -> Iterator[Remnant]:
    """Delete the files' old revisions, at a service that lists them and deletes them one by one.

    Yields the files whose revisions stay, and why. Raises only what another run or a login would mend.
    """
    from concurrent.futures import ThreadPoolExecutor

    files = [entry for entry in entries if entry.kind != "folder"]
    # Most files have no past, so it is finding that out that takes the time.
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        listed = [*pool.map(lambda entry: outcome(persist, Clock(), partial(old, entry)), files)]
    refused = defaultdict(list)
    for entry, ids in zip(files, listed, strict=True):
        failure = ids if isinstance(ids, StoreError) else outcome(_erase_revisions_of, entry, ids, old, delete)
        if isinstance(failure, TryLater | LoginRequired):
            raise failure
        if failure and not isinstance(failure, NotFound):
            refused[str(failure)].append(entry.name)
    for cause, names in refused.items():
        yield Remnant(f"Earlier versions of {', '.join(names)} remain. {cause}", remedy)


def _erase_revisions_of(entry: Entry, ids: Sequence[str], old: ListRevisions, delete: DeleteRevision) -> None:
    """Delete one file's old revisions until none is listed.

    Only a listing shows that they are gone, and a long history may be listed a part at a time.
    """
    deleted: set[str] = set()
    while ids:
        if deleted.issuperset(ids):
            raise Denied("The service still lists them.")
        for id in (id for id in ids if id not in deleted):
            with suppress(NotFound):
                persist(Clock(), partial(delete, entry, id))
        deleted.update(ids)
        ids = persist(Clock(), partial(old, entry))
