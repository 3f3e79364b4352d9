"""`correct`: the user's own correction of a fact. It is one more addendum, so it needs no right to edit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product

from memlib.backends.errors import Unreachable
from memlib.commands.file import Receipt
from memlib.english.words import named_values
from memlib.errors import BadInput, TryLater
from memlib.format.addendum import GENERAL, clean_subject
from memlib.format.compose import compose_body, write_block
from memlib.format.encoding import readable
from memlib.format.items import HEADING_SEPARATOR, Marker, claims_in, marker_of, split_label, without_always
from memlib.format.keys import name_key, subject_key
from memlib.format.markdown import bullet, one_line
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import quotation
from memlib.format.references import with_reference
from memlib.local.invocation import runnable
from memlib.view.facts import MAX_KEY_WORDS, Fact, agree, fact_in, key_of
from memlib.view.lines import Line, standing_section
from memlib.view.slots import is_one_of_many
from memlib.view.statements import Statement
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
    marker: Marker | None = None
    """With `also` the value is one more, and with `no longer` it is the one to end."""

    @property
    def text(self) -> str:
        """The change in words."""
        if self.marker == "also":
            return f"{self.key} ({self.subject}) also has the value “{self.value}”."
        if self.marker == "no longer":
            outcome = "no longer has" if self.replaced else "is unchanged: it does not have"
            return f"{self.key} ({self.subject}) {outcome} the value “{self.value}”."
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
    heading: str = ""
    """What the fact stands under, which the correction must stand under too."""
    drops: dict[str, list[str]] = field(default_factory=dict)
    """By subject, the drop lines for state items that still give an old value."""
    replaced: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def body(self, writer: str) -> str:
        """Compose the addendum's body: the corrected line, then the drops."""
        long = [f"{self.heading}:", self.long] if self.heading else [self.long]
        body = compose_body(self.subject, f"{self.fact.key} corrected", writer, long=long)
        for subject, lines in self.drops.items():
            body += "\n" + write_block("drop-from-short", clean_subject(subject), map(bullet, lines))
        return body

    def filed(self, receipt: Receipt) -> Corrected:
        """Return the result of the correction, once it has this receipt."""
        notices = [*self.notices, *receipt.notices]
        return Corrected(
            self.fact.key, self.fact.value, self.subject, self.replaced, receipt, notices, self.fact.marker
        )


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
    return note.filed(file(note.body(writer or ""), writer=writer))


def blind_draft(key: str, value: str, subject: str, now: datetime, heading: str = "") -> CorrectionNote:
    """Draft a correction without a look at the library. Raises `BadInput` unless it would be read back as a fact."""
    key, value, subject = one_line(readable(key)).rstrip(":"), one_line(readable(value)), clean_subject(subject)
    if not value:
        raise BadInput("The value is empty, so nothing was filed. Give the value that is right.")
    # A capital would make the key a speaker's name, and quotation marks keep a value from naming another line.
    for text, name in product((value, f"“{value}”", f"«{value}»"), (key, key.lower())):
        long = f"[corrected] {name}: {text}"
        line = Line(bullet(long), LONG_TERM_FILE, now, subject, standing_section(subject), digest="new", waiting=True)
        fact = fact_in(line._replace(heading=heading))
        if (
            fact
            and (name_key(fact.key), fact.value) == (key_of(f"{key}: "), without_always(text))
            and not claims_in(fact.line.text)
        ):
            return CorrectionNote(fact, subject, long, heading)
    raise BadInput(
        f"“{key}” cannot be a fact's key, so nothing was filed. A key names one thing in at most {MAX_KEY_WORDS} "
        "words, such as coffee_order, and has no punctuation."
    )


def draft(view: View, key: str, value: str, subject: str | None) -> CorrectionNote:
    """Draft the addendum that corrects a key, and ends whatever else gives its old value.

    The key may have a marker. Raises `BadInput` where it is unusable, or it is unclear whose fact is meant.
    """
    facts, marker = view.facts, marker_of(f"{key}: ")
    key = split_label(f"{key}: ")[0] or key if marker else key
    current = [fact for fact in facts.values_of(key) if facts.holds(fact.line) and fact.marker != "no longer"]
    labelled = _with_label(view, key)
    meant = _meant(key, subject, labelled, view)
    subject = (meant and meant.subject) or subject or GENERAL
    name = meant.fact.key if meant and meant.fact else key
    heading = meant.heading if meant else ""
    note = blind_draft(f"{name} ({marker})" if marker else name, value, subject, view.now, heading)
    rivals = facts.rivals(note.fact)
    note.notices += view.omissions
    if marker in ("also", "no longer"):
        values = [rival.value for rival in rivals] if marker == "no longer" else []
        note.replaced = [values[at] for at in named_values(values, note.fact.value)]
        return note

    note.replaced = [rival.value for rival in rivals]
    beside = [each for each in labelled if not each.fact and name_key(each.heading) == name_key(heading)]
    own = [each for each in beside if view.core.routing.same_owner(each.subject or GENERAL, subject)]
    _supersede(note, [each for each in own if each.kind == "record"])
    _drop(note, [each for each in beside if each.kind in ("item", "carried") and each.subject], rivals, view)
    if not note.replaced:
        note.notices += _about_new_key(key, note, current, view)
    return note


def _with_label(view: View, key: str) -> list[Statement]:
    """Return the current lines and items that have the key as their label, with their earlier values."""
    wanted = name_key(key)
    values = (each for statement in view.statements for each in statement.with_values())
    return [each for each in values if key_of(each.text) == wanted and marker_of(each.text) != "no longer"]


def _about_new_key(key: str, note: CorrectionNote, elsewhere: Sequence[Fact], view: View) -> list[str]:
    """Say what a correction that replaces nothing may have been meant for."""
    if elsewhere:
        known = ", ".join(fact.line.about or GENERAL for fact in elsewhere)
        return [f"{key} is new for {note.subject}. Its value for {known} is unchanged."]
    subjects = {each.subject for each in view.statements if each.subject}
    if note.subject == GENERAL and any(view.core.routing.same_subject(name, key) for name in subjects):
        return [
            f"{key} is a subject, and none of its facts has changed. To change one, run "
            f"{runnable('correct KEY VALUE --subject', key)}. {runnable('file --drop', note.fact.line.ref)} ends the "
            "line that was just filed."
        ]
    if near := view.facts.near_keys(key):
        return [f"{key} is a new key, close to {' and '.join(near)}, which is unchanged."]
    return []


def _meant(key: str, subject: str | None, labelled: Sequence[Statement], view: View) -> Statement | None:
    """Return the latest line in the one place that a correction means, a fact rather than any other line.

    `subject` may also be a project's short name, or a heading. Raises `BadInput` where several of them have the key.
    """
    same = view.core.routing.same_owner
    if subject:
        own = [each for each in labelled if any(same(name, subject) for name in (each.subject, each.standing) if name)]
        called = [each for each in labelled if view.core.routing.is_called(each.subject or GENERAL, subject)]
        labelled = own or called or [each for each in labelled if _is_under(each, subject)]
    found = sorted([each for each in labelled if each.fact] or labelled, key=lambda each: each.time)
    if view.core.problems and not (found or subject):
        raise BadInput(
            f"{key} may be in a file that cannot be read. {view.core.problems[0]} Nothing was filed. "
            "To file it all the same, give --subject."
        )
    subjects: list[str] = []
    for name in (each.subject or GENERAL for each in found):
        if not any(same(name, other) for other in subjects):
            subjects.append(name)
    _require_one(key, "subjects", subjects)
    found = [each for each in found if not each.heading] or found
    _require_one(key, "headings", list({name_key(each.heading): each.heading for each in found}.values()))
    return found[-1] if found else None


def _is_under(statement: Statement, name: str) -> bool:
    """Whether a name is one of a line's headings, or all of them."""
    titles = (statement.heading, *statement.heading.split(HEADING_SEPARATOR))
    return any(title and subject_key(title) == subject_key(name) for title in titles)


def _require_one(key: str, kind: str, names: Sequence[str]) -> None:
    if len(names) > 1:
        several = f"Several {kind} have {key}: {', '.join(names)}."
        raise BadInput(f"{several} Nothing was filed. Give one as the subject (--subject in a shell).")


def _supersede(note: CorrectionNote, lines: Sequence[Statement]) -> None:
    """Name the subject's one untagged line of this label. Several are a list, in which nothing replaces anything."""
    if len(lines) == 1:
        [old] = lines
        # Only the label is quoted, so that the new line does not repeat the old value.
        note.long += "\n" + one_line(with_reference(f'supersedes: {old.source} "{note.fact.key}"', old.ref))
        note.replaced.append(old.value)
    else:
        note.notices += (f"This line has the label too, and stays: {quotation(line.text)}" for line in lines[:5])


def _drop(note: CorrectionNote, items: Sequence[Statement], rivals: Sequence[Fact], view: View) -> None:
    """Drop the subject's items of this label, and any subject's that repeats the old value of a standing fact.

    `Open:` items are many things, so those stay.
    """
    standing = [rival for rival in rivals if rival.line.standing or not rival.line.subject]
    for item in (item for item in items if not is_one_of_many(item.text)):
        stale, subject = note.fact._replace(value=item.value), item.subject or GENERAL
        is_meant = view.core.routing.same_owner(subject, note.subject) or any(agree(stale, old) for old in standing)
        if is_meant and not agree(stale, note.fact):
            note.drops.setdefault(subject, []).append(with_reference(f"{note.fact.key}: corrected.", item.ref))
            if stale.value not in note.replaced:
                note.replaced.append(stale.value)
