"""`search` and `reindex`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from memlib.cli.options import command, library
from memlib.cli.output import counted, progress, say, say_json, warn

if TYPE_CHECKING:
    from memlib.search.finding import Hit

_DAY = click.DateTime(["%Y-%m-%d"])


@command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, metavar="N", help="The most hits. [default: 10]")
@click.option("--subject", help="Only this subject, under any of its names.")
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

    text, first, last = " ".join(query), since and since.date(), until and until.date()
    search = Library.search_all if everywhere else library().search
    hits = search(text, limit, subject=subject, since=first, until=last, stated=stated, history=history)
    if as_json:
        say_json({"hits": list(hits)})
    else:
        say(*(line for hit in hits for line in (_origin(hit, everywhere), f"  {hit.text}".replace("\n", "\n  "))))
    warn(*hits.notices, *([] if hits or as_json else ["Nothing was found." + " Try --history." * (not history)]))


def _origin(hit: "Hit", everywhere: bool) -> str:
    source = hit.source if hit.source and not hit.file.endswith(hit.source) else None
    parts = (everywhere and f"[{hit.library}]", f"{hit.file}:{hit.line}", hit.subject, hit.date, source)
    return " · ".join(part for part in (*parts, hit.superseded and "SUPERSEDED") if part)


@command("reindex")
def reindex_command(as_json: bool) -> None:
    """Build the search index anew, with embeddings if they are on.

    A search keeps the keyword index up to date by itself, so this is needed only to embed many lines at once.
    """
    items = library().reindex(progress)
    say_json({"items": items}) if as_json else say(f"Indexed {counted(items, 'item')}.")
