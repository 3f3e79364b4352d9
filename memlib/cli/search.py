"""`search` and `reindex`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from memlib.cli import progress
from memlib.cli.options import command, library
from memlib.cli.output import say, say_json, warn
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.search.searcher import Hit

_DAY = click.DateTime(["%Y-%m-%d"])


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
    as_json: bool,
) -> None:
    """Find lines in the record, state, waiting addenda and episodes.

    QUERY is plain text in any language: nothing in it is syntax. Put -- before one that starts with a dash.

    \b
      memlib search which tiles did she choose --subject kitchen
    """
    from memlib.library import Library

    search = Library.search_all if everywhere else library().search
    hits = search(" ".join(query), limit, subject=subject, since=since, until=until, stated=stated, history=history)
    if as_json:
        say_json({"hits": list(hits)})
    else:
        say(*(line for hit in hits for line in (_origin(hit, everywhere), f"  {hit.text}".replace("\n", "\n  "))))
    warn(*hits.notices)
    if not (hits or as_json):
        warn("Nothing was found." if history else "Nothing was found. Try --history.")


def _origin(hit: "Hit", everywhere: bool) -> str:
    source = hit.source if hit.source and not hit.file.endswith(hit.source) else None
    library_name = f"[{hit.library}]" if everywhere else None
    mark = "SUPERSEDED" if hit.superseded else None
    return " · ".join(filter(None, [library_name, f"{hit.file}:{hit.line}", hit.subject, hit.date, source, mark]))


@command("reindex")
def reindex_command(as_json: bool) -> None:
    """Build the search index anew, with embeddings if they are on.

    A search keeps the keyword index up to date by itself, so this is needed only to embed many lines at once.
    """
    items = library().reindex(progress.count)
    if as_json:
        say_json({"items": items})
    else:
        say(f"Indexed {counted(items, 'item')}.")
