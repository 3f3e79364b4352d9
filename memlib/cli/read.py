"""The commands that only read."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import click

from memlib import messages
from memlib.cli.options import chosen_library, command, library
from memlib.cli.output import ExitCode, emit, table, wants_json, warn
from memlib.format.amounts import duration, kilobytes

if TYPE_CHECKING:
    from memlib.commands.browse import ListedFile
    from memlib.commands.search.searcher import Hit
    from memlib.commands.status import Status

_DAY = click.DateTime(["%Y-%m-%d"])


@command("context")
@click.option("--budget", type=click.IntRange(min=1), metavar="BYTES", help="The most to print. [default: 9000]")
@click.option("--full", is_flag=True, help="Print the index, long-term, short-term and every waiting addendum whole.")
@click.option("--query", metavar="TEXT", help="Add the few lines that bear on this, if any do.")
@click.option("--directory", metavar="DIR", help="Work in this directory's project. [default: the working directory]")
@click.option("-s", "--subject", help="Print all that is current about this subject instead, with references.")
def context_command(
    budget: int | None, full: bool, query: str | None, directory: str | None, subject: str | None
) -> None:
    """Print what an assistant should know at the start.

    That is today's date, who the user is and their rules, what is overdue or coming up, a share of every subject with
    the waiting addenda applied, open questions, and then what was left out. Exits 3 if a core file could not be read.
    """
    if full and budget:
        raise click.UsageError("Give either --budget or --full, not both.")
    context = library().context(budget, full=full, query=query, directory=directory, subject=subject)
    emit(context, context.text, end="")
    warn(*context.problems)
    if context.problems:
        sys.exit(ExitCode.NEEDS_A_PERSON)


@command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, metavar="N", help="The most hits. [default: 10]")
@click.option("-s", "--subject", help="Only this subject, under any of its names.")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Only lines from this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Only lines up to and including this day.")
@click.option("--stated", is_flag=True, help="Only the user's own words and corrections.")
@click.option("--history", is_flag=True, help="Include retired state and the archive.")
@click.option("--all", "everywhere", is_flag=True, help="Search every configured library that has not opted out.")
def search_command(
    query: tuple[str, ...],
    limit: int,
    subject: str | None,
    since: datetime | None,
    until: datetime | None,
    stated: bool,
    history: bool,
    everywhere: bool,
) -> None:
    """Find lines in the record, state, waiting addenda and episodes.

    QUERY is plain text in any language: nothing in it is syntax. Put -- before one that starts with a dash.

    \b
      memlib search which tiles did she choose --subject kitchen
    """
    from memlib.library import Library

    search = partial(Library.search_all, including=chosen_library()) if everywhere else library().search
    hits = search(" ".join(query), limit, subject=subject, since=since, until=until, stated=stated, history=history)
    emit({"hits": list(hits)}, _hit_lines(hits, everywhere))
    warn(*hits.notices)
    if not (hits or wants_json()):
        warn(_nothing_found(history, everywhere))


def _nothing_found(history: bool, everywhere: bool) -> str:
    """Say that a search found nothing, and which flags would widen it."""
    from memlib.config import Config

    wider = [] if history else ["--history for what has ended"]
    if not everywhere and len(Config().libraries) > 1:
        wider.append("--all for your other libraries")
    return f"Nothing was found. Try {', or '.join(['other words', *wider])}."


def _hit_lines(hits: Iterable[Hit], everywhere: bool) -> Iterator[str]:
    for hit in hits:
        yield messages.hit_for_person(hit, with_library=everywhere)
        yield f"  {hit.text}{hit.remarks}".replace("\n", "\n  ")


@command("read")
@click.argument("name", metavar="NAME|ID")
def read_command(name: str) -> None:
    """Print one of the library's files.

    Give its name, its ID or its number in the routing table. A name that is not in the root is looked for in
    absorbed/ and among the episodes, and a pass's ID gives its manifest.
    """
    found = library().read(name)
    emit(found, found.text, end="")


@command("list")
@click.option("--archived", is_flag=True, help="List absorbed/ as well.")
@click.option("--episodes", is_flag=True, help="List episodes/ as well.")
def list_command(archived: bool, episodes: bool) -> None:
    """List the library's files."""
    files = library().list(archived=archived, episodes=episodes)
    emit({"files": files}, table((file.name, file.role, _size(file)) for file in files))


def _size(file: ListedFile) -> str:
    return "" if file.size is None or file.role == "folder" else kilobytes(file.size)


@command("status")
def status_command() -> None:
    """Show what is waiting and how healthy the library is."""
    status = library().status()
    emit(status, table(_status_rows(status)))


def _status_rows(status: Status) -> Iterator[tuple[str, object]]:
    oldest = f", the oldest for {_age(status.oldest)}" if status.oldest else ""
    last_pass = " ".join(filter(None, (status.last_pass_date, status.last_pass)))
    start_up = f"{kilobytes(status.start_up_bytes)}, of which short-term is {kilobytes(status.short_term_bytes)}"
    yield "Library", f"{status.library} ({status.location})"
    yield "Waiting", messages.addenda(status.pending) + oldest
    yield from (("Held", notice) for notice in status.held)
    yield from (("Queued", f"{name}, not yet saved in the store") for name in status.queued)
    yield "Last pass", last_pass or "none yet"
    yield "Start-up read", start_up
    yield "Questions", f"{status.questions} open" if status.questions else "none open"
    yield "Corrections", status.corrections
    yield from (("Hooks", f"{each.client}: {each.event} fired {_age(each.time)} ago") for each in status.hooks)
    well = "good as far as it was checked" if status.unchecked else "good"
    yield from (("Health", line) for line in filter(None, [*(status.signs or [well]), status.unchecked]))


def _age(time: datetime) -> str:
    return duration(datetime.now(UTC) - time)


@command("index")
def index_command() -> None:
    """Print the index: routing, IDs, pointers and log."""
    index = library().index()
    emit(index, index.text)


@command("route")
@click.argument("subject", nargs=-1, required=True)
def route_command(subject: tuple[str, ...]) -> None:
    """Say which file a subject's record is in, and why."""
    route = library().route(" ".join(subject))
    emit(route, f"{route.file}: {route.reason}")


@command("log")
def log_command() -> None:
    """List the latest passes."""
    log = library().log()
    passes = [{"date": row.date, "addenda": row.addenda, "pass_id": row.pass_id, "notes": row.notes} for row in log]
    rows = [(row.date, row.addenda, row.notes) for row in log]
    emit({"passes": passes}, table([("Date", "Addenda", "Notes"), *rows]) if log else "No pass yet.")
