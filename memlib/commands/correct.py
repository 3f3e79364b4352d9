"""The user's own correction of a fact. It is one more addendum, so it needs no right to edit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import product
from typing import NamedTuple

from memlib.commands.facts import Beliefs, subject_of
from memlib.commands.file import Receipt
from memlib.english.words import own_text
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL, clean_subject
from memlib.format.compose import compose_body
from memlib.format.encoding import readable
from memlib.format.items import claims_in, split_label
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.record import quotation
from memlib.view.claims import Claims
from memlib.view.facts import MAX_KEY_WORDS, Fact, agree, fact_in
from memlib.view.lines import Line, standing_section
from memlib.view.state import CurrentState, Subject, label_of, scope_of


@dataclass(frozen=True)
class Corrected:
    key: str
    value: str
    subject: str
    replaced: Sequence[str]
    """The values that held until now. None did where the key is new."""
    receipt: Receipt
    notices: Sequence[str]

    @property
    def text(self) -> str:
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
    """What to file."""

    fact: Fact
    subject: str
    long: str
    drops: dict[str, list[str]] = field(default_factory=dict)
    """By subject, the drop lines for state items that still give an old value."""
    said: datetime | None = None
    replaced: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def body(self, writer: str) -> str:
        body = compose_body(self.subject, f"{self.fact.key} corrected", writer, long=[self.long])
        for subject, lines in self.drops.items():
            body += "\n".join([f"\n## -> drop-from-short | {clean_subject(subject)}\n", *map(bullet, lines), ""])
        return body

    def filed(self, receipt: Receipt) -> Corrected:
        notices = [*self.notices, *receipt.notices]
        return Corrected(self.fact.key, self.fact.value, self.subject, self.replaced, receipt, notices)


class _LabelledItem(NamedTuple):
    entry: Subject
    place: int
    text: str


def blind_draft(key: str, value: str, subject: str, now: datetime) -> CorrectionNote:
    """A correction made without a look at the library. Raises `BadInput` unless it would be read back as a fact."""
    key, value, subject = one_line(readable(key)).rstrip(":"), one_line(readable(value)), clean_subject(subject)
    if not value:
        raise BadInput("The value is empty, so nothing was filed. Give the value that is right.")
    # A capital would make the key a speaker's name, and quotation marks keep a value from naming another line.
    for text, name in product((value, f"“{value}”", f"«{value}»"), (key, key.lower())):
        long = f"[corrected] {name}: {text}"
        fact = fact_in(Line(bullet(long), 1, now, subject, standing_section(subject), digest="new", waiting=True))
        if fact and (name_key(fact.key), fact.value) == (name_key(key), text) and not claims_in(fact.line.text):
            return CorrectionNote(fact, subject, long)
    raise BadInput(
        f"“{key}” cannot be a fact's key, so nothing was filed. A key names one thing in at most {MAX_KEY_WORDS} "
        "words, such as coffee_order. It has no punctuation, and is not a kind of line, such as Note or Decision."
    )


def draft(beliefs: Beliefs, key: str, value: str, subject: str | None, now: datetime) -> CorrectionNote:
    """Raises `BadInput` where the key is unusable, or it is unclear whose fact is meant."""
    facts, wanted = beliefs.facts, name_key(key)
    held = [fact for fact in facts.current if name_key(fact.key) == wanted]
    own = [fact for fact in held if not subject or facts.is_about(fact.line, subject)]
    # Lines that have the label without being facts, such as untagged ones.
    label = label_of(f"{key}: ")
    lines = [line for line in beliefs.lines if label and not line.superseded and label_of(line.text) == label]
    lines = [line for line in lines if not fact_in(line)]
    items = list(_state_items(beliefs, label))
    if not subject:
        others = [*(subject_of(line) for line in lines), *(item.entry.subject for item in items)]
        subject = _only_subject(key, [subject_of(fact.line) for fact in own] or others, beliefs)
    elif own:
        subject = subject_of(own[-1].line) or subject
    result = blind_draft(own[-1].key if own else key, value, subject, now)

    rivals = facts.rivals(result.fact)
    result.replaced = [rival.value for rival in rivals]
    # Another writer's clock may be ahead, and the correction has to be the later line.
    latest = max((rival.line.time for rival in rivals), default=now)
    if latest > now:
        result.said = latest + timedelta(seconds=1)
    same = beliefs.core.routing.same_subject
    _supersede(result, [line for line in lines if same(subject_of(line) or GENERAL, subject)], beliefs)
    _drop(result, items, rivals, beliefs)
    result.notices += beliefs.notices
    if not result.replaced and held:
        known = ", ".join(subject_of(fact.line) or GENERAL for fact in held)
        result.notices.append(f"{key} is new for {subject}. Its value for {known} is unchanged.")
    elif not result.replaced and (near := beliefs.near_keys(key)):
        result.notices.append(f"{key} is a new key, close to {' and '.join(near)}, which is unchanged.")
    return result


def _only_subject(key: str, names: Sequence[str | None], beliefs: Beliefs) -> str:
    subjects: list[str] = []
    for name in (name or GENERAL for name in names):
        if not any(beliefs.core.routing.same_subject(name, other) for other in subjects):
            subjects.append(name)
    if len(subjects) > 1:
        raise BadInput(
            f"Several subjects have {key}: {', '.join(subjects)}. Nothing was filed. Say which with --subject."
        )
    if beliefs.core.problems and not subjects:
        raise BadInput(
            f"{key} may be in a file that cannot be read. {beliefs.core.problems[0]} Nothing was filed. "
            "To file it all the same, give --subject."
        )
    return subjects[0] if subjects else GENERAL


def _supersede(result: CorrectionNote, lines: Sequence[Line], beliefs: Beliefs) -> None:
    """Name the subject's one other line of this label. Several are a list, in which nothing replaces anything."""
    if len(lines) == 1:
        [old] = lines
        # The label alone is tried first, so that the new line does not repeat the old value.
        for words in (result.fact.key, re.sub('["“”]', "", quotation(old.text))):
            long = result.long + "\n" + one_line(f'supersedes: {old.source} "{words}"')
            line = replace(result.fact.line, text=bullet(long))
            if (old, line) in Claims([*beliefs.lines, line], beliefs.core.routing).upheld:
                result.long = long
                result.replaced.append(_value_of(old.text))
                return
    result.notices += (f"This line has the label too, and stays: {quotation(line.text)}" for line in lines[:5])


def _state_items(beliefs: Beliefs, label: str | None) -> Iterator[_LabelledItem]:
    """Those under a sub-heading are somebody else's."""
    if not label:
        return
    state = CurrentState(beliefs.core.state, beliefs.core.routing)
    for note in beliefs.waiting:
        state.apply(note)
    for entry in state.entries.values():
        for place, text in entry.live():
            if label_of(text) == label and not scope_of(entry.slots[place].group):
                yield _LabelledItem(entry, place, text)


def _drop(result: CorrectionNote, items: Sequence[_LabelledItem], rivals: Sequence[Fact], beliefs: Beliefs) -> None:
    """Drop the subject's items of this label, and any subject's that repeats the old value of a standing fact."""
    standing = [rival for rival in rivals if rival.line.standing or not rival.line.subject]
    for entry, place, text in items:
        stale = result.fact._replace(value=_value_of(text))
        is_meant = beliefs.core.routing.same_subject(entry.subject, result.subject)
        if agree(stale, result.fact) or not (is_meant or any(agree(stale, rival) for rival in standing)):
            continue
        wordings = (f"{result.fact.key}: corrected.", f'"{own_text(text)[0]}" Corrected.')
        if drop := next((drop for drop in wordings if entry.meant_by(bullet(drop), ()) == place), None):
            result.drops.setdefault(entry.subject, []).append(drop)
            if stale.value not in result.replaced:
                result.replaced.append(stale.value)
        else:
            result.notices.append(f"This state item has the label too, and stays: {quotation(text)}")


def _value_of(item: str) -> str:
    return split_label(own_text(item)[0])[1]
