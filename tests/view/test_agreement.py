"""Every way of reading a library gives one answer to what is current, and a pass never changes that answer."""

import random
import re
from typing import NamedTuple

import pytest

from tests.backends.watched import WRITES, Killed, kill, once
from tests.support import note

SUBJECTS = ("garden", "balcony", "boat")
KEYS = ("hull", "soil", "fence")
LABELS = ("Seeds", "Paint", "Survey")
# Few values, so that subjects often say the very same thing.
VALUES = ("oak", "ash", "elm", "yew")
TAGS = ("stated", "stated", "inferred", "corrected")
MARKERS = ("", "", "", " (also)", " (now)", " (no longer)")

_WORDS = re.compile(rf"- (?:\[\w+\] )?((?:{'|'.join(KEYS + LABELS)})[\w ()]*: \w+|Remark \d+|Open: errand \d+)")


class Current(NamedTuple):
    subject: str
    words: str
    ref: str
    is_earlier: bool


def by_context(library):
    found = set()
    for subject in SUBJECTS:
        for line in library.context(subject=subject).text.split("\n"):
            if (words := _WORDS.match(line.lstrip())) and (ref := re.search(r"\(ref (\w+)\)$", line)):
                found.add(Current(subject, words[1], ref[1], "(an earlier value" in line))
    return found


def by_search(library):
    hits = library.search(" ".join([*KEYS, *LABELS, "remark", "errand"]), 500)
    # A drop line only names an item.
    holding = (hit for hit in hits if (hit.earlier or not hit.superseded) and "Done." not in hit.text)
    return {
        Current(hit.subject, words[1], hit.ref, hit.earlier) for hit in holding if (words := _WORDS.match(hit.text))
    }


def by_listings(library):
    """Each value's subject and its last word, and whether it is an earlier one; and the references that are given."""
    facts = library.facts()
    rows = [(fact, fact.value, "(an earlier" in fact.remarks) for fact in facts.facts]
    rows += ((conflict.stated, conflict.stated.value, False) for conflict in facts.conflicts)
    items = (item for subject in library.state() for item in subject.items)
    rows += ((item, words[1], item.is_earlier) for item in items if (words := _WORDS.match(item.text)))
    values = {(row.subject, words.split()[-1], is_earlier) for row, words, is_earlier in rows}
    values |= {(row.subject, value.split()[0], True) for row, _, _ in rows for value in row.earlier}
    return values, {row.ref for row, _, _ in rows}


def by_every_read(library):
    """What is current, once every read has been seen to agree on it."""
    current = by_context(library)
    assert by_search(library) == current
    values, refs = by_listings(library)
    listed = [
        each for each in current if "Remark" not in each.words and ("longer" not in each.words or each.ref in refs)
    ]
    assert values == {(each.subject, each.words.split()[-1], each.is_earlier) for each in listed}
    assert {each.ref for each in listed if not each.is_earlier} <= refs <= {each.ref for each in listed}
    # The whole files have the history too, so they can only be asked to lack nothing.
    whole = library.context(full=True).text
    whole += "".join(library.read(file.name).text for file in subject_files(library, whole))
    assert [each for each in current if each.words not in whole] == []
    return current


def subject_files(library, whole):
    """The files that the whole read does not hold, but tells its reader of."""
    return [row for row in library.index().routing if row.number >= 3 and row.name in whole]


class History:
    """Random notes, through memlib and from a connector."""

    def __init__(self, seed, memory, library, clock):
        self.random, self.memory, self.library, self.clock = random.Random(seed), memory, library, clock
        self.number = 0

    def blocks(self):
        pick, self.number = self.random.choice, self.number + 1
        earlier = self.random.randrange(self.number)
        return pick(
            [
                {"long": [f"[{pick(TAGS)}] {pick(KEYS)}{pick(MARKERS)}: {pick(VALUES)}"]},
                {"long": [f"[{pick(TAGS)}] {key}: {pick(VALUES)}" for key in self.random.sample(KEYS, 2)]},
                {"long": [f"[stated] Remark {self.number} was made"]},
                {"long": [f'[stated] Remark {self.number} was made (supersedes: "Remark {earlier} was made")']},
                {"short": [f"{pick(LABELS)}{pick(MARKERS)}: {pick(VALUES)}"]},
                {"short": [f"{pick(LABELS)}: {pick(VALUES)}", f"Open: errand {self.number}"]},
                {"short": [f"[stated] {pick(LABELS)}{pick(MARKERS)}: {pick(VALUES)}"]},
                {"short": [f"{pick(LABELS)}: {pick(VALUES)} until 2020-01-05"]},
                {"drop": [f"{pick(LABELS)}: Done.", f"Open: errand {earlier}. Done."]},
            ]
        )

    def file(self):
        self.clock.sleep(self.random.choice([1, 61, 3600]))
        if self.random.random() < 0.5:
            self.library.file(self.random.choice(SUBJECTS), **self.blocks())
            return
        self.clock.sleep(60)
        data = b"".join(
            note(subject, **self.blocks()).partition(b".\n")[2] for subject in self.random.sample(SUBJECTS, 2)
        )
        name = f"mem-{self.clock.now():%Y-%m-%dT%H%M}Z"
        for suffix in ("-phone", "-phone (1)")[: self.random.choice([1, 1, 2])]:
            (self.memory / f"{name}{suffix}.md").write_bytes(data)


@pytest.mark.seeds(1, thorough=2)
def test_all_reads_agree_over_a_random_history_and_at_every_kill_point_of_its_passes(seed, memory, watched, clock):
    library = watched()
    history, kill_points = History(seed, memory, library, clock), []

    def as_a_kill_would_leave_it(moment, operation, name):
        """Only a write changes what a kill leaves behind."""
        if moment == "after" and operation in WRITES:
            kill_points.append(name)
            assert by_every_read(library) == expected, f"after {operation} {name}"

    for subject in SUBJECTS:
        library.file(subject, long="It is there")
    for day in range(2):
        for _ in range(12):
            history.file()
        expected = by_every_read(library)
        watched(as_a_kill_would_leave_it).absorb()
        if not day:
            library.file("boat", long="The boat is blue")
            watched(as_a_kill_would_leave_it).absorb()
            watched(as_a_kill_would_leave_it).split("boat")
        assert by_every_read(library) == expected
    assert any(each.is_earlier for each in expected) and len(kill_points) > 30


def test_search_marks_the_replaced_item_and_not_its_twin_under_another_subject(library):
    library.file("garden", short="Seeds: ordered")
    library.file("balcony", short="Seeds: ordered")
    library.absorb()
    library.file("garden", short="Seeds (now): arrived")
    assert {(hit.subject, hit.text, hit.superseded) for hit in library.search("seeds")} == {
        ("garden", "- Seeds (now): arrived", False),
        ("garden", "- Seeds: ordered", True),
        ("balcony", "- Seeds: ordered", False),
    }
    recalled = library.recall("have my garden seeds been ordered?")
    assert "Seeds (now): arrived (garden" in recalled and "ordered (garden" not in recalled


def test_search_tells_sub_headings_and_the_subjects_of_one_note_apart(library):
    first = library.file_addendum(
        "## -> short | family\n### Mia\n- Dentist: booked\n### Tom\n- Dentist: booked\n\n"
        "## -> long | garden\n- [stated] soil: clay\n\n## -> long | balcony\n- [stated] soil: clay\n"
    )
    library.file_addendum(
        "## -> short | family\n### Mia\n- Dentist (now): done\n\n## -> long | garden\n- [corrected] soil: loam\n"
    )
    toms = library.read(first.file).text.split("\n").index("### Tom") + 2
    assert {(hit.line, hit.superseded) for hit in library.search("booked") if "booked" in hit.text} == {
        (toms - 2, True),
        (toms, False),
    }
    clay = {hit.subject: hit.superseded for hit in library.search("clay") if "clay" in hit.text}
    assert clay == {"garden": True, "balcony": False}


def test_the_context_has_a_filed_line_after_a_pass_was_killed_between_two_record_files(library, watched):
    library.file("boat", long="[stated] hull: oak")
    library.absorb()
    library.split("boat")
    library.file_addendum(
        "## -> long | boat\n- [stated] mast: spruce\n\n## -> long | health\n- [stated] allergy: penicillin\n"
    )
    with pytest.raises(Killed):
        watched(once("before", "replace", "01-", kill)).absorb()
    context = library.context().text
    assert context.count("penicillin") == context.count("spruce") == 1
