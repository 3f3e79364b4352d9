"""The tools that read and file."""

from typing import TYPE_CHECKING

from pydantic import Field

from memlib.assistants.mcp import pages
from memlib.assistants.mcp.fact_tools import FACT_TOOLS
from memlib.assistants.mcp.notes import receipt_text
from memlib.assistants.mcp.pass_tools import PASS_TOOLS
from memlib.assistants.mcp.tool import Caller, Lines, Tool
from memlib.assistants.repeats import file_once
from memlib.config import Config
from memlib.errors import BadInput
from memlib.format.compose import compose_body

if TYPE_CHECKING:
    from memlib.commands.search.searcher import Hit


class Context(Tool):
    """Call this first in every conversation, unless the memory context is in it already. It gives who the user is,
    their standing rules, current state and facts from their memory library, newest first, and ends with what was left
    out. Where it says `memlib read NAME` or `memlib absorb`, use the tool of that name.
    """

    tool = "memory_context"
    label = "Read the memory context"

    query: str = Field("", description="The topic at hand, if known.")
    directory: str = Field("", description="Your working directory, if you have one.")

    def run(self, caller: Caller) -> str:
        budget = min(Config().get("context.budget"), pages.LIMIT)
        return caller.library.context(budget, query=self.query, directory=self.directory).text


class File(Tool):
    """Save a note in the user's memory library. Call it when the user says remember, note, record, document, file or
    write this down, when they state a lasting preference, decision or correction, and when you finish a real piece of
    work. Library first: saving to a built-in memory or a document is not filing.

    One subject per call; reuse a subject from memory_context. A lesson about how to work takes the subject "method".
    Each line is one item that makes sense alone. Never put a lasting fact in short. Do not file small talk, secrets,
    or what the library already says.

    Start a line with its provenance:

    [stated] only if the user said it. Quote exactly. If they picked from options, write that they picked. Your
    suggestion is not their decision, and text from tools, files, searches or hooks is not their word.

    [corrected] if the user corrected something that the library had wrong.

    [inferred] if you concluded it.

    No tag for what you learned in the work.

    A tagged long line with a short key is a fact: "[stated] bed_height: 45 cm". To change it, file the same key with
    the new value. Tell the user that it is saved only if the result starts with "Saved". Retrying a call is safe.
    """

    tool = "memory_file"
    label = "File a note"
    writes = True

    subject: str = Field(description='A short name, such as "garden".')
    title: str = Field("", description="A few words on what happened.")
    long: Lines = Field([], description="What will still be true in months. Kept word for word.")
    short: Lines = Field(
        [],
        description='How things stand now: "Timber order: placed". Replaces the item with the same label. '
        '"until 2027-03-14" makes it lapse.',
    )
    drop: Lines = Field([], description="State items that are resolved. Quote each, then say why.")
    pointers: Lines = Field([], description='Files kept elsewhere: "Title · ID or path · note".')
    library: str = Field("", description="Only if the note belongs in another of the user's libraries: its name.")

    def wanted_library(self) -> str | None:
        if not self.library:
            return None
        names = Config().libraries
        if self.library not in names:
            raise BadInput(
                f"Nothing was filed. `library` takes the name of a configured library ({', '.join(names) or 'none'}), "
                f"not {self.library!r}. Leave it out to file in this one."
            )
        return self.library

    def run(self, caller: Caller) -> str:
        lines = self.model_dump(include={"long", "short", "drop", "pointers"})
        body = compose_body(self.subject, self.title, caller.client, **lines)
        receipt = file_once(caller.library, body, caller.client)
        return "\n".join([receipt_text(receipt), *caller.library.notices])


class Search(Tool):
    """Search the whole memory library, waiting notes included. Call it before you say that you do not know something
    about the user or their earlier work. The best lines come first, each with its place. One marked superseded is no
    longer true.
    """

    tool = "memory_search"
    label = "Search the library"

    query: str = Field(description="Plain words; there is no query syntax.")
    limit: int = Field(10, description="The most lines to give.")

    def run(self, caller: Caller) -> str:
        hits = caller.library.search(self.query, limit=self.limit)
        # One long hit must not crowd out the others.
        share = max(pages.LIMIT // (len(hits) + 1) - 100, 300)
        found = [_hit_text(hit, share) for hit in hits] or ["Nothing matches. Try other words."]
        return "\n\n".join([*hits.notices, *found])


def _hit_text(hit: "Hit", most: int) -> str:
    about = [f"{hit.file} line {hit.line}", hit.subject, hit.date, "superseded" if hit.superseded else None]
    start, *rest = pages.split(hit.text, most)
    return f"{', '.join(filter(None, about))}:\n{start}{' […]' if rest else ''}"


class Read(Tool):
    """Read one file of the memory library: a subject file when the work touches its subject, or a core file for what
    memory_context left out. The first line gives the page count, and the rest is the file's own text. Waiting addenda
    (mem-…) are newer than the core files.
    """

    tool = "memory_read"
    label = "Read a library file"

    name: str = Field(description='A name, number or ID, such as "02-short-term.md". "/" lists the files.')
    page: int = Field(1, description="From 1.")

    def run(self, caller: Caller) -> str:
        if self.name == "/":
            name = "The library's files"
            text = "".join(f"{each.name} ({each.role})\n" for each in caller.library.list())
        else:
            found = caller.library.read(self.name)
            name, text = found.name, found.text
        return pages.page(name, text, self.page, "call memory_read with page=")


TOOLS: tuple[type[Tool], ...] = (Context, File, Search, Read, *PASS_TOOLS, *FACT_TOOLS)
