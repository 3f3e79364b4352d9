"""Installing, showing and removing a library's job, in whichever scheduler this machine has."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from memlib.backends import scheme_of
from memlib.commands.schedule.absorbers import Absorbers
from memlib.commands.schedule.run import Absorbable, absorbers_of
from memlib.commands.schedule.schedulers import SCHEDULERS, Job, Scheduler
from memlib.config import Config
from memlib.errors import MemlibError
from memlib.format.times import read_time
from memlib.local import activity
from memlib.local.invocation import runnable


@dataclass(frozen=True)
class Schedule:
    """What is scheduled for a library, and how it last went."""

    library: str
    installed: bool
    """Whether the job is scheduled, now that the call is over."""
    scheduler: str | None = None
    entry: Mapping[str, str] = field(default_factory=dict)
    """The texts that the scheduler holds, would hold or held, by their place."""
    last_pass: datetime | None = None
    """When a scheduled run last absorbed, or found nothing to."""
    warnings: Sequence[str] = ()
    absorber: str | None = None
    """The other machine that absorbs this synced library on schedule, if one does."""


def job_at(location: str) -> Job:
    """Return the job of the library whose `Memory` folder this is."""
    return Job(Config().name_of(location) or location, location)


def find_job(wanted: str | None, open_library: Callable[[str | None], Absorbable]) -> Job:
    """Return the job of a library, even of one that is gone, since that is a reason to remove it."""
    with suppress(MemlibError):
        return job_at(open_library(wanted).location)
    name, location = Config().choose(wanted)
    if os.path.dirname(location) and not scheme_of(location):
        location = os.path.abspath(os.path.expanduser(location))
    return Job(name, location) if name else job_at(location)


def find_absorbers(
    wanted: str | None, open_library: Callable[[str | None], Absorbable], now: datetime
) -> Absorbers | None:
    """Return the claims to absorb a library, if it is a synced one and is still there."""
    with suppress(MemlibError):
        return absorbers_of(open_library(wanted)._root(), now)
    return None


def install(
    job: Job, now: datetime, absorbers: Absorbers | None = None, *, dry_run: bool = False, take_over: bool = False
) -> Schedule:
    """Schedule the job in exactly one scheduler. Where a first installation fails, nothing of it stays.

    In a synced folder this machine claims the turn if that is free, or with `take_over` in any case.
    """
    scheduler = _preferred()
    if scheduler is None:
        raise MemlibError(
            "This machine has no working systemd, cron, launchd or Task Scheduler, so nothing was scheduled. "
            f"Install cron, or have any scheduler run {runnable('schedule --run')} every hour."
        )
    entry, holders = scheduler.entry(job), _holders(job)
    if dry_run:
        return Schedule(
            job.library, bool(holders), scheduler.name, entry, absorber=None if take_over else _absorber(absorbers)
        )
    try:
        scheduler.install(job)
    except (MemlibError, OSError):
        with suppress(MemlibError, OSError):
            if scheduler not in holders and scheduler.installed(job):
                scheduler.remove(job)
        raise
    for other in holders.keys() - {scheduler}:
        other.remove(job)
    before = activity.kept("schedule", job.location)
    activity.note_scheduled_run(job.location, now, before.get("failure"), absorbed=before.get("absorbed"))
    if absorbers and (take_over or not absorbers.other):
        absorbers.take_turn()
    return Schedule(job.library, True, scheduler.name, entry, absorber=_absorber(absorbers))


def _absorber(absorbers: Absorbers | None) -> str | None:
    return absorbers.other.name if absorbers and absorbers.other else None


def show(job: Job, now: datetime, absorbers: Absorbers | None = None) -> Schedule:
    """Return what every scheduler holds of the job, and how its runs went."""
    holders = _holders(job)
    return Schedule(
        job.library,
        installed=bool(holders),
        scheduler=" and ".join(each.name for each in holders) or None,
        entry={place: text for entry in holders.values() for place, text in entry.items()},
        last_pass=read_time(activity.kept("schedule", job.location).get("absorbed") or ""),
        warnings=activity.schedule_warnings(job.location, now),
        absorber=_absorber(absorbers),
    )


def remove(job: Job, now: datetime, absorbers: Absorbers | None = None, *, dry_run: bool = False) -> Schedule:
    """Remove the job, and return what was there. Removing a job that is not scheduled is no error."""
    found = show(job, now, absorbers)
    if not dry_run:
        for scheduler in _holders(job):
            scheduler.remove(job)
        activity.forget_schedule(job.location)
        if absorbers:
            absorbers.give_up_turn()
    return Schedule(job.library, found.installed and dry_run, found.scheduler, found.entry)


def _preferred() -> Scheduler | None:
    return next((each for each in SCHEDULERS if each.works()), None)


def _holders(job: Job) -> dict[Scheduler, dict[str, str]]:
    """Return the schedulers that hold the job, each with its texts.

    All are asked, since the one that works may have changed. A refusal counts only from the one that is in use.
    """
    found = {}
    for scheduler in SCHEDULERS:
        try:
            if scheduler.exists() and (entry := scheduler.installed(job)):
                found[scheduler] = entry
        except MemlibError:
            if scheduler is _preferred():
                raise
    return found
