"""Moving one file, or many as a job. Dropbox locks the account for each write, so moves in parallel would fail."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from memlib.backends.cloud.retry import persist
from memlib.backends.dropbox.account import Account
from memlib.backends.dropbox.entries import child, name_key
from memlib.backends.dropbox.failures import refusal
from memlib.backends.errors import NameTaken, OutcomeUnknown, StoreError
from memlib.backends.store import Entry, Move, check_name, for_each, outcome
from memlib.clock import Clock

BATCH = 1000
_JOB_PATIENCE = 120.0
_SUBJECT = "a batch of moves"


def move_one(account: Account, move: Move) -> Entry:
    check_name(move.name)
    account.path_of(move.folder)
    source, target = move.entry.id, child(move.folder, move.name)
    try:
        moved = account.call(
            move.name, lambda client: client.files_move_v2(source, target, autorename=False), write=True
        )
    except StoreError as error:
        return _unless_there(account, move, error)
    return account.describe(moved.metadata, move.folder)


def move_many(account: Account, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
    results: dict[int, Entry | StoreError] = {}
    look_up = cache(lambda folder: outcome(account.path_of, folder))
    # Dropbox may refuse both of two moves to one name in a batch, so the later ones go by themselves.
    first: dict[tuple[str, str], int] = {}
    for place, move in enumerate(moves):
        if isinstance(failure := outcome(check_name, move.name) or look_up(move.folder), StoreError):
            results[place] = failure
        else:
            first.setdefault((move.folder, name_key(move.name)), place)
    batched = [*first.values()]
    for start in range(0, len(batched), BATCH):
        places = batched[start : start + BATCH]
        done = outcome(_move_batch, account, [moves[place] for place in places])
        results.update(zip(places, for_each(done, len(places)), strict=True))
    return [results.get(place) or outcome(move_one, account, move) for place, move in enumerate(moves)]


def _move_batch(account: Account, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
    from dropbox.files import RelocationPath

    def launch(client: Any) -> Any:
        paths = [RelocationPath(move.entry.id, child(move.folder, move.name)) for move in moves]
        return client.files_move_batch_v2(paths, autorename=False)

    job = account.call(_SUBJECT, launch, write=True)
    parts = job.get_complete().entries if job.is_complete() else _await(account, job.get_async_job_id())
    return [
        account.describe(part.get_success(), move.folder)
        if part.is_success()
        else outcome(_unless_there, account, move, refusal(part, move.name))
        for move, part in zip(moves, parts, strict=True)
    ]


def _await(account: Account, job: str) -> Any:
    """The job runs whether or not it can be watched, so any failure here leaves its outcome unknown."""

    def check() -> Any:
        return account.call(_SUBJECT, lambda client: client.files_move_batch_check_v2(job))

    for _ in Clock().attempts(_JOB_PATIENCE):
        status = outcome(persist, Clock(), check)
        if isinstance(status, StoreError):
            break
        if status.is_complete():
            return status.get_complete().entries
    raise OutcomeUnknown(f"Dropbox did not confirm {_SUBJECT}.")


def _unless_there(account: Account, move: Move, error: StoreError) -> Entry:
    """What holds the name may be this very file, put there by a job that outlived its reply."""
    if isinstance(error, NameTaken):
        for holder in account.find(move.folder, move.name):
            if (holder.id, holder.name) == (move.entry.id, move.name):
                return holder
    raise error
