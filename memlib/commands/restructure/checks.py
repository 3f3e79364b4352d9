"""What a split and an alias both check: the subject's name, and which facts would change."""

from collections.abc import Iterator, Mapping

from memlib.errors import BadInput
from memlib.format.addendum import clean_subject
from memlib.format.compose import MAX_NAME
from memlib.format.document import Document
from memlib.format.movables import FIXED
from memlib.format.names import SHORT_TERM_FILE
from memlib.format.record import Record, section_name
from memlib.passes.edits import Edit
from memlib.view.core import Core
from memlib.view.facts import Facts
from memlib.view.lines import record_lines
from memlib.view.routing import Routing


def subject_name(text: str) -> str:
    """Return the name as a note would have it. Raises `BadInput` for one that cannot be split or aliased."""
    name = clean_subject(text)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise BadInput(f"A subject is 1 to {MAX_NAME} characters of text, such as 'garden'. Nothing was written.")
    if section_name(name) in FIXED:
        raise BadInput(
            f"{section_name(name)} is a section of the long-term file, which is read every session, and has to stay as "
            "it is. Nothing was written. Choose a subject."
        )
    return name


def fact_changes(core: Core, edits: Mapping[int, Edit], routing: Routing) -> Iterator[str]:
    """Yield a sentence for each fact that stops or starts being current after these edits and this routing.

    A key belongs to its subject, so a line that gets another subject can meet other values of its key.
    """
    records = {number: (core.files[number].name, record.items) for number, record in core.records.items()}
    for number in edits.keys() - {SHORT_TERM_FILE}:
        records[number] = edits[number].base.name, Record(Document.of(edits[number].data).lines).items
    before, after = (
        {(fact.key, fact.value) for fact in facts.current}
        for facts in (Facts(core.record_lines(), core.routing), Facts(record_lines(records), routing))
    )
    yield from (f"“{key}: {value}” is then followed by a newer “{key}”." for key, value in sorted(before - after))
    yield from (
        f"“{key}: {value}” becomes a current fact, in its own subject." for key, value in sorted(after - before)
    )
