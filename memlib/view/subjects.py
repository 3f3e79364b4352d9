"""The subjects that a library already has, found without a request to another machine."""

import re
from collections.abc import Iterator
from contextlib import suppress

from memlib.format.addendum import clean_subject
from memlib.format.encoding import NotText, read_text
from memlib.format.index import Index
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
    """The cheapest sources come first, so a caller that stops at a match seldom reads much. This serves hints only."""

    def texts(*names: str) -> Iterator[str]:
        for entry in [entry for entry in root.files if folded(entry.name) in names] if names else root.addenda[-200:]:
            with suppress(NotText):
                yield "\n" + read_text(root.store.peek(entry, _MAX_BYTES) or b"")

    for text in texts(SHORT_TERM):
        yield from map(clean_subject, _STATE.findall(text))
    for text in texts(INDEX):
        index = Index(text.split("\n"))
        routing = Routing(index.rows, index.aliases)
        yield from (*routing.subjects, *routing.aliased)
    for entry in (entry for entry in root.files if folded(entry.name) == LONG_TERM):
        yield from _newest_subjects(root.store.peek(entry, _MAX_BYTES) or b"")
    for text in texts():
        yield from map(clean_subject, dict.fromkeys(_BLOCK.findall(text)))


def _newest_subjects(record: bytes) -> Iterator[str]:
    """The record grows for years, so its end is searched first, and only the subjects are decoded."""
    for part in (record[-_TAIL:], record):
        yield from (read_subject(subject.decode(errors="replace")) for subject in dict.fromkeys(_RECORD.findall(part)))
