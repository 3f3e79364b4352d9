"""Invented lives in which every receipt and question is answered from a model-labelled key."""

import json
from collections import Counter

import pytest

from memlib.format.items import split_tag
from memlib.format.keys import subject_key
from tests.support import SAMPLES
from tests.view.six_weeks import Life


class AnsweredLife:
    """A life whose writer knows the truth, and acts only on the references and choices that memlib offers."""

    def __init__(self, memory, name):
        self.life = Life(memory, name)
        self.library = self.life.library
        self.key = json.loads((SAMPLES / f"{name}.key.json").read_text(encoding="utf-8"))
        self.words = {
            f"{number}.{block}.{place}": split_tag(f"- {text}")[1]
            for number, note in enumerate(self.life.notes)
            for block in ("long", "short")
            for place, text in enumerate(note.get(block, ()))
        }
        self.filed = -1
        self.offered = {}
        """For each line that was offered when it was stale, the way in which that first happened."""
        self.useful, self.needless = Counter(), Counter()

    def live(self):
        for step in self.life.live():
            if step.note is None:
                self.review()
                continue
            self.filed = step.number
            for drop in step.note.get("drop", ()):
                self.offered |= {line: "its own drop" for line, words in self.words.items() if words in drop}
            if step.receipt and (stale := self.judge(step.receipt.related, "receipt", each=True)):
                self.library.file(step.note["subject"], drop=[line.ref for line in stale])

    def review(self):
        while questions := self.library.review().questions:
            self.library.answer({question.id: self.choose(question) for question in questions})

    def choose(self, question):
        if question.kind == "subjects":
            names = {subject_key(name) for name in question.subjects}
            is_one = any(names <= set(map(subject_key, group)) for group in self.key["same_subjects"])
            (self.useful if is_one else self.needless)["subjects"] += 1
            return "same" if is_one else "different"
        if question.kind == "drop":
            stale = self.judge(question.lines[1:], "drop")
            return question.choices[question.lines.index(stale[0]) - 1] if stale else "none"
        if "keep" in question.choices:
            return "end" if self.judge(question.lines[:1], question.kind) else "keep"
        earlier = question.lines[:-1]
        return "latest" if self.judge(earlier, question.kind) == earlier else "both"

    def judge(self, lines, way, each=False):
        """Return the stale ones among offered lines, and count the offer: as one, or as one for `each` line."""
        stale = [line for line in lines if self.is_stale(self.line_in(line.text))]
        for line in stale:
            self.offered.setdefault(self.line_in(line.text), way)
        self.useful[way] += len(stale) if each else bool(stale)
        self.needless[way] += len(lines) - len(stale) if each else not stale
        return stale

    def line_in(self, shown):
        """Return the line of the life that a shown text starts with."""
        text = split_tag(f"- {shown}")[1]
        found = [line for line, words in self.words.items() if text.startswith(words)]
        return max(found, key=lambda line: len(self.words[line]), default=None)

    def is_stale(self, line):
        is_over = self.key["over_after"].get(line, "9999") < self.life.clock.time.date().isoformat()
        return is_over or self.key["ended_by"].get(line, len(self.life.notes)) <= self.filed

    def figures(self):
        context = self.library.context().text
        state = [line for line, words in self.words.items() if ".short." in line and words in context]
        current = {self.line_in(f"{fact.key}: {fact.value}") for fact in self.library.facts().facts}
        held = "\n".join(each.text for statement in self.library._view().statements for each in statement.with_values())
        true = [words for line, words in self.words.items() if ".long." in line and not self.is_stale(line)]
        return {
            "true lines lost": [words for words in true if words not in held],
            "offered": len(self.offered.keys() & self.key["ended_by"].keys()) / len(self.key["ended_by"]),
            "needless": self.needless.total() / (self.needless.total() + self.useful.total()),
            "stale state": sum(map(self.is_stale, state)) / len(state),
            "wrong facts": sorted(self.words[line] for line in current if self.is_stale(line)),
        }


# The nurse often finishes an item in another language, which keywords cannot see, so more of his state goes stale.
@pytest.mark.slow
@pytest.mark.parametrize(("name", "stale"), [("six-weeks", 0.1), ("goat-farm", 0.1), ("night-nurse", 0.16)])
def test_a_life_stays_true_where_what_is_offered_is_answered(memory, name, stale):
    life = AnsweredLife(memory, name)
    life.live()
    figures = life.figures()
    assert figures["offered"] >= 0.8, figures
    assert figures["needless"] < 0.5, figures
    assert figures["stale state"] < stale, figures
    assert figures["wrong facts"] == figures["true lines lost"] == []
