"""The subjects that a library already has, found without a request to another machine."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from memlib.backends.store import Entry
from memlib.format.addendum import clean_subject
from memlib.format.encoding import NotText, read_text
from memlib.format.index import read_index
from memlib.format.names import INDEX, LONG_TERM, SHORT_TERM, folded
from memlib.format.patterns import pattern
from memlib.format.record import read_subject
from memlib.view.root import Root
from memlib.view.routing import Routing

_MAX_BYTES = 5 * 1024 * 1024
_STATE = pattern(r"\n## (?!Carried up)(.+)")
_RECORD = re.compile(rb"\n<!-- mem \w+ \| \S+ \| (.+) -->")
_TAIL = 32 * 1024
_BLOCK = pattern(r"\n#+ *(?:->|→)[^|\n]*\|(.+)")


def known_subjects(root: Root) -> Iterator[str]:
    """Yield the library's subjects, for hints only: some may be missed or repeated.

    The cheapest sources come first, so a caller that stops at a match seldom reads much.
    """
    for text in _texts(root, _named(root, SHORT_TERM)):
        yield from map(clean_subject, _STATE.findall(text))
    for text in _texts(root, _named(root, INDEX)):
        index = read_index(text.split("\n"))
        routing = Routing(index.rows, index.aliases)
        yield from (*routing.subjects, *routing.aliased)
    for entry in _named(root, LONG_TERM):
        yield from _newest_subjects(root.store.peek(entry, _MAX_BYTES) or b"")
    for text in _texts(root, root.addenda[-200:]):
        yield from map(clean_subject, dict.fromkeys(_BLOCK.findall(text)))


def _named(root: Root, name: str) -> list[Entry]:
    return [entry for entry in root.files if folded(entry.name) == name]


def _texts(root: Root, entries: Sequence[Entry]) -> Iterator[str]:
    """Yield what this machine has of these files, each after a line end so that every line follows one."""
    for entry in entries:
        with suppress(NotText):
            yield "\n" + read_text(root.store.peek(entry, _MAX_BYTES) or b"")


def _newest_subjects(record: bytes) -> Iterator[str]:
    """Yield the subjects of the record's entries, those at its end first.

    The record grows for years, so only the subjects are decoded.
    """
    for part in (record[-_TAIL:], record):
        yield from (read_subject(subject.decode(errors="replace")) for subject in dict.fromkeys(_RECORD.findall(part)))
