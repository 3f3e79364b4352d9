"""What has happened on this machine: hooks that fired and what they gave, filings, flushes and scheduled runs.

These are hints for `status`, `context` and the hooks. Losing them loses no memory, so a failure to keep one is ignored.
"""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memlib.format.names import digest
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import folders, platforms
from memlib.local.invocation import runnable

FORMAT = 1
SILENCE = timedelta(hours=48)
"""How long a schedule may go without a run before it counts as stopped."""
SHELF_LIFE = timedelta(days=30)
"""How long `sweep` leaves a record that does not change."""

RecordKind = Literal[
    # These may hold a library's text, so `drop_texts` must deal with each.
    "contexts",  # The last context that a hook gave for a library.
    "flush",  # A library's last flush, with the wording of its failure.
    "given",  # The context and the recalled lines that hooks gave a conversation.
    "schedule",  # A library's last scheduled run, with the wording of its failure.
    # These hold only times, counts, digests and the like.
    "absorber",  # When another machine's claim to absorb was first seen, and this machine's own token.
    "consents",  # Where the user agreed to have a library's transcripts sent.
    "faults",  # That the last examination of a library found something wrong.
    "filing",  # When this machine last filed a note.
    "hooks",  # Each client's latest hook.
    "overruns",  # When a hook that had missed its deadline was last run again in the background.
    "responses",  # A conversation's responses since its last flush.
    "sessions",  # A conversation's responses since it last filed.
    "swept",  # The files that `doctor` has searched for forgotten text.
    "tidied",  # When a subject was last tidied.
    "tombstones",  # The tombstones for which this machine has cleared its data folders.
]
"""The kinds of record, each of which has a subfolder."""


class Fired(NamedTuple):
    """A hook that ran: for which client, on which event, and when."""

    client: str
    event: str
    time: datetime


def _folder(kind: RecordKind) -> Path:
    return folders.ACTIVITY.path() / kind


def _path(kind: RecordKind, key: str) -> Path:
    return _folder(kind) / f"{digest(key)}.json"


def keep(kind: RecordKind, key: str, **fields: object) -> bool:
    """Replace one small record, or with no fields remove it. Returns whether that worked."""
    path = _path(kind, key)
    with suppress(OSError):
        if not fields:
            path.unlink()
            return True
        platforms.write_disposable(path, json.dumps({"format": FORMAT, **fields}).encode())
        return True
    return False


def sweep(kind: RecordKind, now: datetime) -> None:
    """Remove the records of this kind that have not changed within `SHELF_LIFE`."""
    for path in _folder(kind).glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < (now - SHELF_LIFE).timestamp():
                path.unlink()


def kept(kind: RecordKind, key: str) -> dict[str, Any]:
    """Return a record's fields. One that is missing, damaged or of another format has none."""
    return _load(_path(kind, key))


def version(kind: RecordKind) -> list[tuple[str, dict[str, Any]]]:
    """Return a value that changes with any record of this kind."""
    return [(path.name, _load(path)) for path in sorted(_folder(kind).glob("*"))]


def _load(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        fields = dict(json.loads(path.read_bytes()))
        return fields if fields.pop("format", None) == FORMAT else {}
    return {}


def _time(fields: dict[str, Any]) -> datetime:
    return read_time(str(fields.get("time"))) or LONG_AGO


def note_hook(client: str, event: str, now: datetime) -> None:
    """Record that a client's hook ran."""
    keep("hooks", client, client=client, event=event, time=write_time(now))


def hooks_fired() -> list[Fired]:
    """Return each client's latest hook."""
    records = filter(None, map(_load, _folder("hooks").glob("*.json")))
    return sorted(Fired(str(each.get("client")), str(each.get("event")), _time(each)) for each in records)


def note_context(location: str, text: str, now: datetime) -> None:
    """Keep the context that a hook gave, to stand in when the next one cannot be made in time."""
    keep("contexts", location, text=text, time=write_time(now))


def last_context(location: str) -> tuple[str, datetime]:
    """Return what the `start` hook last gave for this library, which may be nothing, and when."""
    fields = kept("contexts", location)
    return str(fields.get("text", "")), _time(fields)


def drop_texts() -> None:
    """Erase every library's last context, what conversations were given, and the wording of failures."""
    for path in (*_folder("contexts").glob("*"), *_folder("given").glob("*")):
        with suppress(OSError):
            path.unlink()
    for path in (*_folder("schedule").glob("*"), *_folder("flush").glob("*")):
        fields = _load(path)
        if fields.get("failure"):
            fields["failure"] = "The cause was erased when something was forgotten. Run it by hand to see it."
            with suppress(OSError):
                # In place, which erases the old wording even on a disk too full for a second file.
                path.write_text(json.dumps({"format": FORMAT, **fields}), encoding="utf-8")


def note_filing(now: datetime) -> None:
    """Record that this machine filed a note."""
    keep("filing", "", time=write_time(now, "microseconds"))


def last_filing() -> datetime:
    """Return when this machine last filed a note, in any library."""
    return _time(kept("filing", ""))


def note_scheduled_run(location: str, now: datetime, failure: str | None = None, **progress: object) -> None:
    """Record a scheduled run. Installing counts as one, so that a schedule which never fires is noticed too."""
    keep("schedule", location, time=write_time(now), failure=failure, **progress)


def forget_schedule(location: str) -> None:
    """Remove the record of a library's scheduled runs."""
    keep("schedule", location)


def schedule_warnings(location: str, now: datetime) -> list[str]:
    """Return a warning if the library's schedule has stopped, or its last run failed."""
    run = kept("schedule", location)
    when = write_time(_time(run), "minutes")
    if run and now - _time(run) > SILENCE:
        return [f"The scheduled absorb has not run since {when}. Run {runnable('schedule')} again."]
    return _failure_warnings("The scheduled absorb", run)


def note_flush(location: str, now: datetime, failure: str | None, **outcome: object) -> None:
    """Record how a flush went."""
    keep("flush", location, time=write_time(now), failure=failure, **outcome)


def flush_warnings(location: str) -> list[str]:
    """Return a warning if the library's last flush failed."""
    return _failure_warnings("The flush", kept("flush", location))


def _failure_warnings(what: str, run: dict[str, Any]) -> list[str]:
    if not run.get("failure"):
        return []
    return [f"{what} failed at {write_time(_time(run), 'minutes')}: {' '.join(run['failure'].split())[:300]}"]
