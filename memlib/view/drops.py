"""Which state item a drop line means: by its reference, else by its exact words, else by its sense."""

from collections.abc import Sequence
from functools import cache

from memlib.english.drops import DropIndex, closes
from memlib.english.words import content, own_text, read, stems
from memlib.format.references import reference_in, the_one_meant
from memlib.format.state import Group, is_within, said_in
from memlib.view.slots import ItemPlace, Subject, quotations_in

Meant = list[tuple[Subject, ItemPlace]]


def meant_by(
    line: str,
    own: Subject | None,
    group: Group,
    lapsed: Sequence[Subject],
    others: Sequence[Subject],
    *,
    is_general: bool,
) -> Meant:
    """Return what a drop line clearly means, which is nothing in any doubt.

    `own` and `group` are where its writer filed it, and `lapsed` the carried-up lines that it may end. Only a reference
    or the exact words reach the `others`, unless the writer has named no subject.
    """
    entries = [own, *others] if own else others
    ref, quotations = reference_in(line), quotations_in(line)
    if ref and (found := [(entry, at) for entry in (*entries, *lapsed) for at in entry.with_reference(ref)]):
        return the_one_meant(found, line, lambda each: said_in(each[0].text_at(each[1])))
    exact = [(own, *each) for each in own.quoted_by(quotations, group)] if own else []
    if not (exact or ref):
        exact = [(entry, *each) for entry in lapsed for each in entry.quoted_by(quotations, ())]
    by_sense = cache(lambda entry: _by_sense(line, entry, group if entry is own else ()))
    # Words that are not set off as a quotation may be news of the writer's own item.
    if not (exact or ref) and (len(quotations) > 1 or not own or by_sense(own) is None):
        exact = [(entry, *each) for entry in others for each in entry.quoted_by(quotations, ())]
    if len(exact) == 1:
        entry, at, text = exact[0]
        return [(entry, at)] if closes(line, text) and not entry.heads_items(at.place) else []
    if ref:
        return []
    candidates = entries if is_general else [own] if own else []
    found = [(entry, meant) for entry in candidates if (meant := by_sense(entry))]
    return found if len(found) == 1 else []


def _by_sense(line: str, entry: Subject, group: Group) -> ItemPlace | None:
    """Return the one item that a line is about, or whichever of its values fits best; else the one earlier value."""
    place = entry.meant_by(line, group)
    if place is not None:
        said, slot = set(stems(line)), entry.slots[place]
        values = {ItemPlace(place): slot.text or ""} | {ItemPlace(place, each): each.text for each in slot.earlier}
        return max(values, key=lambda at: len(said.intersection(stems(values[at]))))
    values = {at: text for at, text in entry.values() if is_within(entry.slots[at.place].group, group)}
    if not any(at.earlier for at in values):
        return None
    index = DropIndex()
    for key, text in enumerate(values.values()):
        index.add(key, text)
    meant = index.match(line)
    return at if meant is not None and (at := list(values)[meant]).earlier else None


def is_near(line: str, entry: Subject) -> bool:
    """Whether a drop line that matched nothing has a word in common with an item, and so is worth keeping."""
    said = content(read(own_text(line)[0]))
    slots = (slot for _, slot in entry.open_items())
    texts = (text for slot in slots for text in (slot.text or "", *(value.text for value in slot.earlier)))
    return not reference_in(line) and any(said.intersection(stems(text)) for text in texts)
