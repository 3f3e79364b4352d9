"""What a pass writes above a line that a new one corrects, or follows with another value. Both lines stay."""

from itertools import chain

from memlib.format.manifest import Change, Notice
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import CORRECTION_NOTE, FOR_FORMAT_1, LATER_VALUE_NOTE, headline, successor, write_superseding
from memlib.format.times import write_day
from memlib.view.claims import Claims
from memlib.view.facts import Facts, Succession
from memlib.view.lines import Line


def correction_changes(facts: Facts, claims: Claims, library_format: int) -> list[Change]:
    """Return the changes that mark each line which a waiting one ends or follows."""
    corrected = (_correct(pair, library_format) for pair in facts.corrections if _is_new(pair))
    named = (superseding(old, new) for old, new in claims.upheld)
    followed = [later_value(pair) for pair in facts.displacements if _is_new(pair) and pair.old.line in facts.earlier]
    return [*followed, *chain(*corrected, *named)]


def _is_new(pair: Succession) -> bool:
    return pair.old.line.waiting or pair.new.line.waiting


def later_value(pair: Succession) -> Change:
    """Return the note above an earlier value. Nothing was wrong, so the Corrections Log gets no row."""
    old, new = pair
    day, source = write_day(new.line.time), _where(new.line)
    return _note(
        old.line,
        f"{LATER_VALUE_NOTE}{day}:** {old.key} below has a later value, in {source}, which does not withdraw this one.",
    )


def superseding(old: Line, new: Line) -> list[Change]:
    """Return the note above `old` and the row in the log that mark it as superseded by `new`.

    Neither need be a fact. The note alone has the effect. Whether `new` has the rank for it is for the caller to ask of
    `may_supersede`.
    """
    note = write_superseding(old.text, new.text, new.source, new.time, old.heading)
    return _changes(old, new, note, f"{headline(old.text)} ({_where(old)}) is superseded by {successor(new.text)}")


def fact_notices(facts: Facts, claims: Claims) -> list[Notice]:
    """Return a notice for each waiting value that conflicts with a correction, and each claim that has no effect."""
    conflicts = [
        Notice(new.line.source, f"{new.key} is stated as “{new.value}”, against the user's correction “{old.value}”")
        for old, new in facts.conflicts
        if new.line.waiting
    ]
    return conflicts + [Notice(line.source, reason) for line, reason in claims.refused]


def _correct(pair: Succession, library_format: int) -> list[Change]:
    old, new = pair
    if new.marker == "no longer":
        said, outcome = f"no longer has the value “{old.value}”, by".replace("<!--", "\\<!--"), "has ended"
    else:
        said, outcome = "has a newer value, in", f"is now “{new.value}”"
    note = f"{CORRECTION_NOTE}{write_day(new.line.time)}:** {old.key} below {said} {new.line.source}."
    if new.marker and library_format == 1:
        # A memlib that takes a marker for part of the key may read this library, and would show both values.
        note = write_superseding(old.line.text, new.line.text, new.line.source, new.line.time) + FOR_FORMAT_1
    return _changes(old.line, new.line, note, f"{new.key} was “{old.value}” ({_where(old.line)}) and {outcome}")


def _note(old: Line, text: str) -> Change:
    return Change(
        "notice", old.file, text, subject=old.subject or "", note=old.digest, anchor=old.text.partition("\n")[0]
    )


def _changes(old: Line, new: Line, note: str, row: str) -> list[Change]:
    logged = f"- {write_day(new.time)}: {row} ({new.source})."
    return [
        _note(old, note),
        Change("correction", LONG_TERM_FILE, logged, subject=new.subject or "", note=new.digest),
    ]


def _where(line: Line) -> str:
    return line.source or line.standing or "written by hand"
