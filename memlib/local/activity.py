"""What has happened on this machine: hooks that fired and what they gave, filings, flushes and scheduled runs.

These are hints for `status`, `context` and the hooks. Losing them loses no memory, so a failure to keep one is ignored.
"""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from memlib.format.names import digest
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import folders, platforms

FORMAT = 1
SILENCE = timedelta(hours=48)
"""A schedule that has not run for this long has stopped."""
SHELF_LIFE = timedelta(days=30)


class Fired(NamedTuple):
    client: str
    event: str
    time: datetime


def _folder(kind: str) -> Path:
    return folders.ACTIVITY.path() / kind


def _path(kind: str, key: str) -> Path:
    return _folder(kind) / f"{digest(key)}.json"


def keep(kind: str, key: str, **fields: object) -> bool:
    """Replace one small record, or with no fields remove it. Returns whether that worked."""
    path = _path(kind, key)
    with suppress(OSError):
        if not fields:
            path.unlink()
            return True
        platforms.write_disposable(path, json.dumps({"format": FORMAT, **fields}).encode())
        return True
    return False


def sweep(kind: str, now: datetime) -> None:
    """Remove the records of this kind that have not changed within `SHELF_LIFE`."""
    for path in _folder(kind).glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < (now - SHELF_LIFE).timestamp():
                path.unlink()


def kept(kind: str, key: str) -> dict[str, Any]:
    """The record's fields. One that is missing, damaged or of another format has none."""
    return _load(_path(kind, key))


def _load(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        fields = dict(json.loads(path.read_bytes()))
        return fields if fields.pop("format", None) == FORMAT else {}
    return {}


def _time(fields: dict[str, Any]) -> datetime:
    return read_time(str(fields.get("time"))) or LONG_AGO


def note_hook(client: str, event: str, now: datetime) -> None:
    keep("hooks", client, client=client, event=event, time=write_time(now))


def hooks_fired() -> list[Fired]:
    """Each client's latest hook."""
    records = filter(None, map(_load, _folder("hooks").glob("*.json")))
    return sorted(Fired(str(each.get("client")), str(each.get("event")), _time(each)) for each in records)


def note_context(location: str, text: str, now: datetime) -> None:
    """The one kind of record that holds a library's text."""
    keep("contexts", location, text=text, time=write_time(now))


def last_context(location: str) -> tuple[str, datetime]:
    """What the `start` hook last gave for this library, which may be nothing, and when."""
    fields = kept("contexts", location)
    return str(fields.get("text", "")), _time(fields)


def drop_texts() -> None:
    """Erase every library's last context, and the wording of failures, which may quote a line."""
    for path in _folder("contexts").glob("*"):
        with suppress(OSError):
            path.unlink()
    for path in (*_folder("schedule").glob("*"), *_folder("flush").glob("*")):
        fields = _load(path)
        if fields.get("failure"):
            fields["failure"] = "The cause was erased when something was forgotten. Run it by hand to see it."
            with suppress(OSError):
                path.write_text(json.dumps({"format": FORMAT, **fields}), encoding="utf-8")


def note_filing(now: datetime) -> None:
    keep("filing", "", time=write_time(now, "microseconds"))


def last_filing() -> datetime:
    """When this machine last filed a note, in any library."""
    return _time(kept("filing", ""))


def note_scheduled_run(location: str, now: datetime, failure: str | None = None, **progress: object) -> None:
    """Installing a schedule counts as a run, so that one which never fires is noticed too."""
    keep("schedule", location, time=write_time(now), failure=failure, **progress)


def forget_schedule(location: str) -> None:
    keep("schedule", location)


def schedule_warnings(location: str, now: datetime) -> list[str]:
    run = kept("schedule", location)
    when = write_time(_time(run), "minutes")
    if run and now - _time(run) > SILENCE:
        return [f"The scheduled absorb has not run since {when}. Run `memlib schedule` again."]
    return _failure_warnings("The scheduled absorb", run)


def note_flush(location: str, now: datetime, failure: str | None, **outcome: object) -> None:
    keep("flush", location, time=write_time(now), failure=failure, **outcome)


def flush_warnings(location: str) -> list[str]:
    return _failure_warnings("The flush", kept("flush", location))


def _failure_warnings(what: str, run: dict[str, Any]) -> list[str]:
    if not run.get("failure"):
        return []
    return [f"{what} failed at {write_time(_time(run), 'minutes')}: {' '.join(run['failure'].split())[:300]}"]
