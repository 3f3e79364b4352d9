"""`schedule`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memlib.cli.options import chosen, command
from memlib.cli.output import say, say_json, warn
from memlib.cli.passes import exit_if_held, summary
from memlib.format.times import write_time

if TYPE_CHECKING:
    from memlib.commands.schedule.installing import Schedule
    from memlib.commands.schedule.running import Run


@command("schedule")
@click.option("--show", is_flag=True, help="Show what is scheduled, and how it last went.")
@click.option("--remove", is_flag=True, help="Remove this library's schedule.")
@click.option("--dry-run", is_flag=True, help="Show what would be installed or removed, and change nothing.")
@click.option("--run", is_flag=True, help="Absorb if that is due. This is what the scheduler calls.")
def schedule_command(show: bool, remove: bool, dry_run: bool, run: bool, as_json: bool) -> None:
    """Absorb every day, and sooner when the root fills.

    Has systemd, cron, launchd or Task Scheduler look at the library every hour, and absorb when the daily pass is due
    or more than fifteen addenda are waiting. It is safe to repeat, and each library has its own schedule.
    """
    from memlib.library import Library

    if sum([show, run, remove or dry_run]) > 1:
        raise click.UsageError("Give one of --show, --run and --remove. Only --remove goes with --dry-run.")
    if run:
        _report_run(Library.run_schedule(chosen()), as_json)
        return
    if show:
        schedule = Library.scheduled(chosen())
    elif remove:
        schedule = Library.unschedule(chosen(), dry_run=dry_run)
    else:
        schedule = Library.open(chosen(), check=False).schedule(dry_run=dry_run)
    if as_json:
        say_json(schedule)
    else:
        say(*_lines(schedule, show, remove, dry_run))
    warn(*schedule.warnings)


def _lines(schedule: "Schedule", show: bool, remove: bool, dry_run: bool) -> Iterator[str]:
    library, scheduler = schedule.library, schedule.scheduler
    if not scheduler:
        advice = " `memlib schedule` installs one." if show else ""
        yield f"{library} has no schedule.{advice}"
    elif dry_run:
        yield f"Would {'remove this from' if remove else 'add this to'} {scheduler}. Nothing was changed."
    elif remove:
        yield f"Removed the schedule of {library} from {scheduler}."
    else:
        yield f"{scheduler} checks {library} every hour, and absorbs daily or when more than fifteen addenda wait."
    if show and (scheduler or schedule.last_pass):
        yield f"Last scheduled pass: {write_time(schedule.last_pass, 'minutes') if schedule.last_pass else 'none yet'}."
    for place, text in schedule.entry.items():
        yield f"\n{place}:\n{text}" if show or dry_run else f"  {place}"


def _report_run(run: "Run", as_json: bool) -> None:
    if as_json:
        say_json(run)
    elif run.result:
        say(*summary(run.result))
    else:
        say(f"Put off until the next run. {run.put_off}" if run.put_off else "No pass is due.")
    if run.result:
        exit_if_held(run.result.held)
