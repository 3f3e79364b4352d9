"""Six weeks of an invented life, in which nobody answers a receipt or a question."""

import re

from tests.view.six_weeks import Life

ESSENTIALS = (
    "name: Marta Keller",
    "Never send an email or message in my name without showing me the draft first.",
    "Emil, born 12 February 2017",
    "Lucía, born 30 August 2020",
    "peanuts",
    "allergy: kiwi",
    "allergy: birch pollen",
    "Es alérgica a la penicilina.",
)
WORDED_AS_FALSE = re.compile(r"no longer (true|holds)|corrected|supersed|replaced|\bfalse|\bwrong", re.IGNORECASE)


def test_every_days_context_has_the_essentials_so_far_and_calls_no_true_line_false(memory):
    life, said, checked = Life(memory, receipts=False), "", set()
    for step in life.live():
        if step.note:
            said += "\n".join(step.note.get("long", []))
            continue
        shown = life.library.context().text
        due = {words for words in ESSENTIALS if words in said}
        assert [words for words in due if words not in shown] == [], life.clock.time
        assert len(shown.encode()) <= 9000 and not WORDED_AS_FALSE.search(shown)
        checked |= due
    assert checked == set(ESSENTIALS)

    assert "allergy: kiwi (earlier, not withdrawn: peanuts)" in shown
    latest = ("Ramipril vuelve a 5 mg", "le ha quitado la metformina", "L-Thyroxin to 88", "Wir sind umgezogen")
    assert [words for words in latest if words not in shown] == []
    subjects = {note["subject"] for note in life.notes} - {"Lucía"}
    assert [name for name in subjects if name not in shown] == []
    for note in life.notes:
        whole = life.library.context(subject=note["subject"]).text
        assert [line for line in note.get("long", []) if line not in whole] == []
