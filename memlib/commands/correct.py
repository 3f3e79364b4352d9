"""`correct`: the user's own correction of a fact. It is one more addendum, so it needs no right to edit."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import product
from typing import NamedTuple

from memlib.backends.errors import Unreachable
from memlib.commands.file import Receipt
from memlib.english.words import own_text
from memlib.errors import BadInput, TryLater
from memlib.format.addendum import GENERAL, clean_subject
from memlib.format.compose import compose_body
from memlib.format.encoding import readable
from memlib.format.items import claims_in, split_label
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import quotation
from memlib.format.times import write_time
from memlib.view.claims import Claims
from memlib.view.facts import MAX_KEY_WORDS, Fact, Facts, agree, fact_in
from memlib.view.lines import Line, standing_section
from memlib.view.state import Subject, label_of, scope_of
from memlib.view.view import View


@dataclass(frozen=True)
class Corrected:
    """What `correct` did."""

    key: str
    value: str
    subject: str
    replaced: Sequence[str]
    """The values that held until now. None did where the key is new."""
    receipt: Receipt
    notices: Sequence[str]

    @property
    def text(self) -> str:
        """The change in words."""
        was = " and ".join(f"“{value}”" for value in self.replaced if value != self.value)
        if was:
            change = f"It was {was}."
        elif self.replaced:
            change = "That confirms it."
        else:
            change = "It had no known value."
        return f"{self.key} ({self.subject}) is now “{self.value}”. {change}"


@dataclass
class CorrectionNote:
    """The addendum that a correction is filed as."""

    fact: Fact
    subject: str
    long: str
    drops: dict[str, list[str]] = field(default_factory=dict)
    """By subject, the drop lines for state items that still give an old value."""
    said: datetime | None = None
    replaced: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def body(self, writer: str) -> str:
        """Compose the addendum's body: the corrected line, then the drops."""
        body = compose_body(self.subject, f"{self.fact.key} corrected", writer, long=[self.long])
        for subject, lines in self.drops.items():
            body += "\n".join([f"\n## -> drop-from-short | {clean_subject(subject)}\n", *map(bullet, lines), ""])
        return body

    def filed(self, receipt: Receipt) -> Corrected:
        """Return the result of the correction, once it has this receipt."""
        notices = [*self.notices, *receipt.notices]
        return Corrected(self.fact.key, self.fact.value, self.subject, self.replaced, receipt, notices)


class _LabelledItem(NamedTuple):
    entry: Subject
    place: int
    text: str


def correct(
    read: Callable[[], View],
    file: Callable[..., Receipt],
    now: datetime,
    key: str,
    value: str,
    subject: str | None,
    writer: str | None,
) -> Corrected:
    """Draft a correction from what `read` gives, and `file` it.

    Where the store cannot be reached, it is drafted without the library. That needs a subject, or raises `TryLater`.
    """
    try:
        note = draft(read(), key, value, subject)
    except Unreachable as error:
        if not subject:
            advice = "Nothing was filed, since the fact's subject is unknown. Give --subject to queue it."
            raise TryLater(f"{error} {advice}") from error
        note = blind_draft(key, value, subject, now)
    said = write_time(note.said) if note.said else None
    return note.filed(file(note.body(writer or ""), writer=writer, said=said))


def blind_draft(key: str, value: str, subject: str, now: datetime) -> CorrectionNote:
    """Draft a correction without a look at the library. Raises `BadInput` unless it would be read back as a fact."""
    key, value, subject = one_line(readable(key)).rstrip(":"), one_line(readable(value)), clean_subject(subject)
    if not value:
        raise BadInput("The value is empty, so nothing was filed. Give the value that is right.")
    # A capital would make the key a speaker's name, and quotation marks keep a value from naming another line.
    for text, name in product((value, f"“{value}”", f"«{value}»"), (key, key.lower())):
        long = f"[corrected] {name}: {text}"
        fact = fact_in(
            Line(bullet(long), LONG_TERM_FILE, now, subject, standing_section(subject), digest="new", waiting=True)
        )
        if fact and (name_key(fact.key), fact.value) == (name_key(key), text) and not claims_in(fact.line.text):
            return CorrectionNote(fact, subject, long)
    raise BadInput(
        f"“{key}” cannot be a fact's key, so nothing was filed. A key names one thing in at most {MAX_KEY_WORDS} "
        "words, such as coffee_order. It has no punctuation, and is not a kind of line, such as Note or Decision."
    )


def draft(view: View, key: str, value: str, subject: str | None) -> CorrectionNote:
    """Draft the addendum that corrects a key, and ends whatever else gives its old value.

    Raises `BadInput` where the key is unusable, or it is unclear whose fact is meant.
    """
    facts = view.facts
    current = [fact for fact in facts.values_of(key) if facts.holds(fact.line)]
    own = [fact for fact in current if not subject or facts.is_about(fact.line, subject)]
    label = label_of(f"{key}: ")
    lines, items = _labelled_lines(view, label), list(_labelled_items(view, label))
    if not subject:
        others = [*(line.about for line in lines), *(item.entry.subject for item in items)]
        subject = _only_subject(key, [fact.line.about for fact in own] or others, view)
    elif own:
        subject = own[-1].line.about or subject

    note = blind_draft(own[-1].key if own else key, value, subject, view.now)
    rivals = facts.rivals(note.fact)
    note.replaced = [rival.value for rival in rivals]
    # Another writer's clock may be ahead, and the correction has to be the later line.
    latest = max((rival.line.time for rival in rivals), default=view.now)
    if latest > view.now:
        note.said = latest + timedelta(seconds=1)
    same = view.core.routing.same_subject
    _supersede(note, [line for line in lines if same(line.about or GENERAL, subject)], view)
    _drop(note, items, rivals, view)
    note.notices += view.omissions
    if not note.replaced:
        note.notices += _about_new_key(key, subject, current, facts)
    return note


def _about_new_key(key: str, subject: str, elsewhere: Sequence[Fact], facts: Facts) -> list[str]:
    """Say what a correction that replaces nothing may have been meant for."""
    if elsewhere:
        known = ", ".join(fact.line.about or GENERAL for fact in elsewhere)
        return [f"{key} is new for {subject}. Its value for {known} is unchanged."]
    if near := facts.near_keys(key):
        return [f"{key} is a new key, close to {' and '.join(near)}, which is unchanged."]
    return []


def _only_subject(key: str, names: Sequence[str | None], view: View) -> str:
    """Return the one subject that all the names mean. Raises `BadInput` where there are several."""
    subjects: list[str] = []
    for name in (name or GENERAL for name in names):
        if not any(view.core.routing.same_subject(name, other) for other in subjects):
            subjects.append(name)
    if len(subjects) > 1:
        raise BadInput(
            f"Several subjects have {key}: {', '.join(subjects)}. Nothing was filed. Say which with --subject."
        )
    if view.core.problems and not subjects:
        raise BadInput(
            f"{key} may be in a file that cannot be read. {view.core.problems[0]} Nothing was filed. "
            "To file it all the same, give --subject."
        )
    return subjects[0] if subjects else GENERAL


def _supersede(note: CorrectionNote, lines: Sequence[Line], view: View) -> None:
    """Name the subject's one other line of this label. Several are a list, in which nothing replaces anything."""
    if len(lines) == 1:
        [old] = lines
        # The label alone is tried first, so that the new line does not repeat the old value.
        for words in (note.fact.key, re.sub('["“”]', "", quotation(old.text))):
            long = note.long + "\n" + one_line(f'supersedes: {old.source} "{words}"')
            line = note.fact.line._replace(text=bullet(long))
            if (old, line) in Claims([*view.lines, line], view.core.routing, [line]).upheld:
                note.long = long
                note.replaced.append(_value_of(old.text))
                return
    note.notices += (f"This line has the label too, and stays: {quotation(line.text)}" for line in lines[:5])


def _labelled_lines(view: View, label: str | None) -> list[Line]:
    """Return the current lines that have the label without being facts, such as untagged ones."""
    lines = (line for line in view.lines if label and label_of(line.text) == label)
    return [line for line in lines if view.facts.holds(line) and not fact_in(line)]


def _labelled_items(view: View, label: str | None) -> Iterator[_LabelledItem]:
    """Yield the state items that have the label, other than those under a sub-heading, which are somebody else's."""
    for entry in view.state.entries.values() if label else ():
        for place, text in entry.live():
            if label_of(text) == label and not scope_of(entry.slots[place].group):
                yield _LabelledItem(entry, place, text)


def _drop(note: CorrectionNote, items: Sequence[_LabelledItem], rivals: Sequence[Fact], view: View) -> None:
    """Drop the subject's items of this label, and any subject's that repeats the old value of a standing fact."""
    standing = [rival for rival in rivals if rival.line.standing or not rival.line.subject]
    for entry, place, text in items:
        stale = note.fact._replace(value=_value_of(text))
        is_meant = view.core.routing.same_subject(entry.subject, note.subject)
        if agree(stale, note.fact) or not (is_meant or any(agree(stale, rival) for rival in standing)):
            continue
        wordings = (f"{note.fact.key}: corrected.", f'"{own_text(text)[0]}" Corrected.')
        if drop := next((drop for drop in wordings if entry.meant_by(bullet(drop), ()) == place), None):
            note.drops.setdefault(entry.subject, []).append(drop)
            if stale.value not in note.replaced:
                note.replaced.append(stale.value)
        else:
            note.notices.append(f"This state item has the label too, and stays: {quotation(text)}")


def _value_of(item: str) -> str:
    return split_label(own_text(item)[0])[1]
