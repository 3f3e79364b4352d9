"""One account's way into Drive's API. It sends requests, singly or in batches, and raises only `StoreError`."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import persist
from memlib.backends.drive.entries import FIELDS, Description
from memlib.backends.drive.failures import Broken, refusal, unanswered
from memlib.backends.drive.grant import SCHEME as SCHEME
from memlib.backends.drive.grant import GoogleLogin
from memlib.backends.errors import Interrupted, NotFound, Unreachable
from memlib.backends.store import outcome
from memlib.clock import Clock

T = TypeVar("T")

ID = re.compile(r"[\w-]+", re.ASCII)
BATCH = 100
"""Drive's limit. The SDK would let 1,000 through."""
_AT_ONCE = 2


class Call(NamedTuple):
    request: Any
    what: str
    """What an error calls the file."""
    ids: Sequence[str] = ()
    """The files that the request names, whose resource keys go with it."""


class _Service(NamedTuple):
    files: Any
    revisions: Any
    new_batch: Callable[..., Any]


class Api:
    def __init__(self, vault: Vault) -> None:
        self.resource_keys: dict[str, str] = {}
        """By ID. Some files that are shared by link are not found without theirs."""
        self._vault = vault
        self._login: GoogleLogin | None = None
        self._services: dict[str, _Service] = {}
        self._lock = threading.Lock()

    def files(self, version: str = "v3") -> Any:
        """The SDK's builder of requests about files."""
        return self._service(version).files

    def revisions(self) -> Any:
        return self._service("v3").revisions

    def send(self, call: Call, *, write: bool = False) -> Any:
        return self._execute(self._keyed(call), call.what, write)

    def send_all(self, calls: Sequence[Call], *, write: bool = False) -> list[Any]:
        """Each call's reply or `StoreError`, in order."""
        if len(calls) == 1:
            return [outcome(lambda: self.send(calls[0], write=write))]
        batches = [partial(self._batch, calls[at : at + BATCH], write) for at in range(0, len(calls), BATCH)]
        return [reply for replies in together(*batches) for reply in replies]

    def describe(self, id: str, what: str | None = None) -> Description:
        """What has this ID, even in the trash."""
        if not ID.fullmatch(id):
            raise NotFound(f"{id!r} is not an ID in Google Drive.")
        return self.noted(self.send(self.describing(id, what or f"the ID {id}")))

    def describing(self, id: str, what: str) -> Call:
        return Call(self.files().get(fileId=id, fields=FIELDS, supportsAllDrives=True), what, [id])

    def noted(self, file: Description) -> Description:
        """Keep the resource keys that a description gives."""
        details = file.get("shortcutDetails", {})
        keys = {file["id"]: file.get("resourceKey"), details.get("targetId"): details.get("targetResourceKey")}
        self.resource_keys.update({id: key for id, key in keys.items() if key})
        return file

    def _keyed(self, call: Call) -> Any:
        if keys := [f"{id}/{self.resource_keys[id]}" for id in call.ids if id in self.resource_keys]:
            call.request.headers["X-Goog-Drive-Resource-Keys"] = ",".join(keys)
        return call.request

    def _batch(self, calls: Sequence[Call], write: bool) -> list[Any]:
        replies: list[Any] = [unanswered(call.what, "gave no answer", write=write) for call in calls]

        def receive(place: str, reply: Any, error: Any) -> None:
            what = calls[int(place)].what
            replies[int(place)] = (
                refusal(error.resp.status, error.resp, error.content, what, write=write) if error else reply
            )

        batch = self._service("v3").new_batch(callback=receive)
        for place, call in enumerate(calls):
            batch.add(self._keyed(call), request_id=str(place))
        failure = outcome(self._execute, batch, f"a batch of {len(calls)} files", write)
        return [failure] * len(calls) if failure else replies

    def _execute(self, request: Any, what: str, write: bool) -> Any:
        from googleapiclient.errors import BatchError, HttpError

        try:
            return request.execute()
        # The last three are how the SDK fails on a reply that is cut short, or is not Google's.
        except (Broken, BatchError, ValueError, LookupError, AttributeError):
            failure = unanswered(what, "gave no whole answer", write=write)
        except HttpError as error:
            failure = refusal(error.resp.status, error.resp, error.content, what, write=write)
        # Raised out here so that the SDK's error, which holds the URL, is not chained.
        raise failure

    def _service(self, version: str) -> _Service:
        with self._lock:
            if version not in self._services:
                from googleapiclient.discovery import build_from_document
                from googleapiclient.discovery_cache import get_static_doc

                self._login = self._login or GoogleLogin(self._vault)
                document = json.loads(get_static_doc("drive", version))
                # Or a setting that is meant for other programs could pick the host that wants a client certificate.
                document.pop("mtlsRootUrl", None)
                service = build_from_document(document, http=self._login)
                self._services[version] = _Service(service.files(), service.revisions(), service.new_batch_http_request)
            return self._services[version]


def patiently(step: Callable[[], T]) -> T:
    """Retry one read among the many of an operation, which would rarely get through if each failure restarted it.

    Once patience has run out the failure is `Unreachable`, so that the wait is not repeated at every outer attempt.
    """
    try:
        return persist(Clock(), step)
    except Interrupted as error:
        raise Unreachable(str(error)) from None


def together(*steps: Callable[[], T]) -> list[T]:
    """The results of steps that need not wait for each other, in order."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(lambda step: step(), steps))
