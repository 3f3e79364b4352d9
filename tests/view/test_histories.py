"""Over random histories, the user's words leave a subject's context only when something names them.

The oracle knows nothing of memlib. Every value is a word found nowhere else, such as `w007x`, and it keeps two sets:
the words that something may have ended, and those that something has ended for certain.
"""

import random
import re
from typing import NamedTuple

import pytest

from memlib import BadInput
from tests.view.life import SHORT, Life

OWNERS = {"son": "son", "boat": "boat", "dinghy": "boat", "Identity": "me", "me": "me"}
"""Whose each subject is. `dinghy` becomes another name for `boat` at some point."""
KEYS = ("allergy", "Noch offen", "Defect")
HEADINGS = ("", "", "", "### Mia\n", "**Never:**\n")
WORD = re.compile(r"w\d{3}x")


class Said(NamedTuple):
    word: str
    subject: str
    layer: str
    key: str | None
    heading: str
    text: str


class History:
    def __init__(self, seed, memory):
        self.random, self.life = random.Random(seed), Life(memory)
        self.pick, self.library = self.random.choice, self.life.library
        self.said, self.stated, self.may_have_ended, self.ended = [], set(), set(), set()
        self.count = 0

    def word(self):
        self.count += 1
        return f"w{self.count:03}x"

    def step(self):
        steps = [self.say] * 9 + [self.end_one, self.end_one, self.correct, self.answer, self.wait, self.absorb]
        self.pick([*steps, self.upkeep, self.tick] if self.said else [self.say])()

    def with_key(self, subject, key, layers):
        return [
            each
            for each in self.said
            if (OWNERS[each.subject], each.key) == (OWNERS[subject], key) and each.layer in layers
        ]

    # Saying and ending

    def say(self):
        subject, layer, heading = self.pick(list(OWNERS)), self.pick(["long", "short"]), self.pick(HEADINGS)
        key, tag = self.pick([*KEYS, *KEYS, None]), self.pick(["[stated] "] * 5 + ["[inferred] ", ""])
        marker = self.pick(["", "", "", " (also)", " (NOW)"]) if key else ""
        olds = self.with_key(subject, key, [layer])
        if marker == " (NOW)" and tag != "[inferred] ":
            self.may_have_ended.update(old.word for old in olds)
            # A value that is `from` a later day has not begun, so nothing can be said of it for certain.
            own = [old for old in olds if (old.subject, old.heading) == (subject, heading) and "from" not in old.text]
            self.ended.update(old.word for old in own if tag and old.word in self.stated)
        lines = []
        for _ in range(self.pick([1, 1, 1, 2])):
            word = self.word()
            tail = self.pick(["", "", "", "", " until 9 March 2024", "\n  - with a detail"])
            tail = " from 1 May 2024" if not marker and self.random.random() < 0.1 else tail
            text = f"{key}{marker}: {word}{tail}" if key else f"Noted {word}{tail}"
            self.said.append(Said(word, subject, layer, key, heading, text))
            self.stated.update([word] if tag == "[stated] " else [])
            lines.append(f"- {tag}{text}\n")
        self.life.write(f"## -> {layer} | {subject}\n{heading}{''.join(lines)}")

    def end_one(self):
        old = self.pick(self.said)
        self.may_have_ended.add(old.word)
        quote, ref = old.text.partition("\n")[0], self.shown_refs(old.subject).get(old.word)
        way = self.pick(["reference", "reference", "no longer", "quotation", "forget"])
        if way == "reference" and ref:
            self.life.file(self.pick(list(OWNERS)), drop=ref)
            self.ended.add(old.word)
        elif way == "no longer" and old.key:
            self.life.write(
                f"## -> {old.layer} | {old.subject}\n{old.heading}- [stated] {old.key} (no longer): {old.word}\n"
            )
        elif way == "forget" and self.random.random() < 0.3:
            self.life.clock.sleep(60)
            self.library.forget(text=old.word, agree=True)
            self.ended.add(old.word)
        elif old.layer == "short":
            self.life.file(self.pick(list(OWNERS)), drop=f'"{quote}" is done')
        else:
            self.life.file(old.subject, long=f'[stated] That is over (supersedes: "{old.word}")')

    def correct(self):
        old = self.pick(self.said)
        if old.key:
            try:
                self.life.correct(old.key, word := self.word(), subject=old.subject)
            except BadInput as error:
                assert "Several headings" in str(error)
                return
            self.may_have_ended.update(each.word for each in self.with_key(old.subject, old.key, ["long", "short"]))
            self.said.append(Said(word, old.subject, "long", old.key, "unknown", f"{old.key}: {word}"))
            self.stated.add(word)

    def answer(self):
        if questions := [each for each in self.library.review().questions if each.kind != "subjects"]:
            question = self.pick(questions)
            choice = self.pick(question.choices)
            self.life.clock.sleep(60)
            self.library.answer({question.id: choice})
            if choice not in ("both", "keep", "none"):
                self.may_have_ended.update(WORD.findall(" ".join(line.text for line in question.lines)))

    def tick(self):
        if items := re.findall(r"(?m)^- \[stated\] .*w\d{3}x", self.life.text(SHORT).partition("## Carried")[0]):
            item = self.pick(items)
            self.life.edit(SHORT, item, item.replace("- ", "- [x] ", 1))
            self.may_have_ended.update(WORD.findall(item))

    # Time and passes

    def wait(self):
        self.life.wait(self.pick([1, 12, 35, 90]))

    def absorb(self):
        self.life.shown()

    def upkeep(self):
        self.life.shown()
        kind = self.pick(["undo", "split", "alias", "retire", "doctor"])
        try:
            if kind == "undo":
                self.life.file("son", long="Nothing new")
                self.library.absorb()
                self.library.undo()
            elif kind == "split":
                self.library.split(self.pick(["son", "boat"]))
            elif kind == "alias":
                self.library.alias("dinghy", "boat")
            elif kind == "retire":
                self.library.retire(**{self.pick(["keep", "confirm", "promote"]): "all"})
                self.suppose_state_is_in_the_record()
            else:
                self.library.doctor(fix=True, agree=True)
        except BadInput:
            assert kind in ("split", "alias")  # The subject has nothing yet.

    def suppose_state_is_in_the_record(self):
        """Any item may have gone there, where its marker acts on the record, and one in state does not reach it."""
        self.said = [each._replace(heading="unknown") if each.layer == "short" else each for each in self.said]
        self.said += [each._replace(layer="long") for each in self.said if each.layer == "short"]
        for new in (each for each in self.said if "(NOW)" in each.text and each.heading == "unknown"):
            olds = self.with_key(new.subject, new.key, ["long"])
            self.may_have_ended.update(old.word for old in olds if old.word < new.word)

    # The oracle

    def context(self, subject):
        try:
            return self.library.context(subject=subject).text
        except BadInput:
            return ""

    def lines(self, subject):
        """The subject's lines, each without the remarks that quote others."""
        found = re.findall(
            r"(?ms)^ *- (?!Reported)(.*?) \(ref (\w+)\)$", re.sub(r"(?m)^- .*:\n", "", self.context(subject))
        )
        return [
            (text.partition(" (supersedes")[0], ref)
            for text, ref in found
            if "(no longer)" not in text.partition(":")[0]
        ]

    def shown_refs(self, subject):
        return {words[0]: ref for text, ref in self.lines(subject) if (words := WORD.findall(text.partition("\n")[0]))}

    def check(self):
        for subject in OWNERS:
            own = {each.word for each in self.said if each.subject == subject}
            shown = set(self.shown_refs(subject)) if own else set()
            assert (own & self.stated) - self.may_have_ended - shown == set(), "hidden, though nothing named them"
            assert shown & self.ended == set(), "shown, though they were ended"


@pytest.mark.seeds(1, thorough=5)
def test_a_stated_line_is_out_of_sight_only_after_something_has_named_it(seed, memory):
    history = History(seed, memory)
    for number in range(1, 61):
        history.step()
        if number % 10 == 0:
            history.check()
    history.absorb()
    history.check()
    assert len(history.stated - history.may_have_ended) > 3 and history.may_have_ended
