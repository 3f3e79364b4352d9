"""What a pass writes where a new line corrects an earlier one. Both lines stay."""

from memlib.format.manifest import Change, Notice
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import CORRECTION_NOTE, headline, write_superseding
from memlib.format.times import write_day
from memlib.view.claims import Claims
from memlib.view.facts import Correction, Facts
from memlib.view.lines import Line


def correction_changes(facts: Facts, claims: Claims) -> list[Change]:
    """Return the changes that mark each line which a waiting one replaces, by its key or by naming it."""
    named = (change for old, new in claims.upheld for change in superseding(old, new))
    return [*(change for correction in facts.corrections for change in _correct(correction)), *named]


def superseding(old: Line, new: Line) -> list[Change]:
    """Return the note above `old` and the row in the log that mark it as superseded by `new`.

    Neither need be a fact. The note alone has the effect. Whether `new` has the rank for it is for the caller to ask of
    `may_supersede`.
    """
    note = write_superseding(old.text, new.text, new.source, new.time)
    return _changes(old, new, note, f"{headline(old.text)} ({_where(old)}) is superseded by {headline(new.text)}")


def fact_notices(facts: Facts, claims: Claims) -> list[Notice]:
    """Return a notice for each waiting value that a correction blocks, and each claim that has no effect."""
    conflicts = [
        Notice(new.line.source, f"{new.key} is stated as “{new.value}”, but the user's correction “{old.value}” stands")
        for old, new in facts.conflicts
        if new.line.waiting
    ]
    return conflicts + [Notice(line.source, reason) for line, reason in claims.refused]


def _correct(correction: Correction) -> list[Change]:
    old, new = correction
    note = f"{CORRECTION_NOTE}{write_day(new.line.time)}:** {old.key} below has a newer value, in {new.line.source}."
    row = f"{new.key} was “{old.value}” ({_where(old.line)}) and is now “{new.value}”"
    return _changes(old.line, new.line, note, row)


def _changes(old: Line, new: Line, note: str, row: str) -> list[Change]:
    logged = f"- {write_day(new.time)}: {row} ({new.source})."
    return [
        Change("notice", old.file, note, note=old.digest, anchor=old.text.partition("\n")[0]),
        Change("correction", LONG_TERM_FILE, logged, subject=new.subject or "", note=new.digest),
    ]


def _where(line: Line) -> str:
    return line.source or line.standing or "written by hand"
