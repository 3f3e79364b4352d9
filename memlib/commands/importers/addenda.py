"""Writing an import's items as addenda. Each line has its date in a mark, so a year of notes needs only one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memlib.commands.importers.items import ImportedItem
from memlib.english.secrets import without_secrets
from memlib.format.addendum import GENERAL, MAX_NOTE_BYTES
from memlib.format.answers import Answer
from memlib.format.compose import write_block, write_body
from memlib.format.import_mark import ImportMark
from memlib.format.items import is_lead_in, join_headings
from memlib.format.markdown import bullet
from memlib.format.record import headline_words
from memlib.format.references import without_references
from memlib.view.lines import Line

WRITER = "memlib-import"
TITLE = "Imported from "
"""Opens the title of an import's addenda, and so of their entries in the record."""

_HEADING = "##### § "
"""Opens the line that gives an item's headings. No disposition starts with this sign, so what follows it is text."""
_ROOM = MAX_NOTE_BYTES - 256 * 1024
"""What an addendum is filled to. The last item, which may have 50,000 characters, must still fit."""
_GONE = "a later import, whose source has dropped or withdrawn it"


class NewItem(NamedTuple):
    """An item that the library lacks, with the mark that it will stand under."""

    mark: ImportMark
    item: ImportedItem


class Ending(NamedTuple):
    """A line that has left its source, and the text that has taken its place, if that is known."""

    line: Line
    successor: str | None

    @property
    def text(self) -> str:
        """The answer that supersedes it."""
        because = _quote(self.successor) if self.successor else _GONE
        return bullet(Answer("no longer holds", _quote(self.line.text), self.line.ref, because).text)


def _quote(item: str) -> str:
    return without_secrets(without_references(headline_words(item)))


def heading_line(headings: Sequence[str]) -> str:
    """Return the line that gives these headings to the items below it."""
    return _HEADING + join_headings(headings)


def pack(title: str, items: Iterable[NewItem], endings: Iterable[Ending] = ()) -> Iterator[str]:
    """Yield the bodies of as few addenda as hold these items, and then the answers that end these lines.

    What is new comes first, so that an import which is stopped has hidden nothing without giving its successor.
    """
    body = _Body()
    everything: list[NewItem | Ending] = [*items, *endings]
    for each in everything:
        if body.size > _ROOM:
            yield body.text(title)
            body = _Body()
        body.add(each)
    if body.size:
        yield body.text(title)


class _Body:
    """An addendum that is being filled: for each subject its answers, and its items under their marks and headings."""

    def __init__(self) -> None:
        self.size = 0
        self._answers: defaultdict[str, list[str]] = defaultdict(list)
        self._lines: defaultdict[str, list[str]] = defaultdict(list)
        self._last: dict[str, NewItem] = {}

    def add(self, new: NewItem | Ending) -> None:
        if isinstance(new, Ending):
            subject, lines = new.line.subject or GENERAL, [new.text]
            self._answers[subject] += lines
        else:
            subject, lines = new.item.subject, [*self._above(new), new.item.text]
            self._lines[subject] += lines
            self._last[subject] = new
        self.size += len("\n".join([subject, *lines]).encode()) + 20

    def _above(self, new: NewItem) -> list[str]:
        """Return the lines that must stand above an item, given the one before it. A mark ends all headings."""
        last, headings = self._last.get(new.item.subject), new.item.headings
        # An item that ends in a colon would be read as the lead-in of the next.
        goes_on = last and last.mark == new.mark and not is_lead_in(last.item.text)
        if goes_on and last and last.item.headings == headings:
            return []
        mark = [] if goes_on and headings else [new.mark.text]
        return ["", *mark, *([heading_line(headings)] if headings else []), ""]

    def text(self, title: str) -> str:
        blocks = (
            write_block("long", subject, ["\n".join([*self._answers[subject], *self._lines[subject]]).lstrip("\n")])
            for subject in dict.fromkeys([*self._lines, *self._answers])
        )
        return write_body(title, WRITER, "imported memory", blocks)
