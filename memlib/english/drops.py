"""The matching of a `-> drop-from-short` line to the state item that it clearly means.

A line means the item that it restates, else the one with its label, else the one whose thing its topic names. Every
doubt ends in no match: a wrong removal is a fault, and an item that stays too long is not.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, dropwhile, pairwise

from memlib.english.labels import is_specific, topic_words
from memlib.english.phrases import (
    CLOSING,
    MAX_WORDS,
    ParsedDrop,
    ParsedItem,
    first_clause,
    is_open,
    lead_in,
    read_drop,
    read_item,
    unlabelled,
)
from memlib.english.words import MONTHS, WEEKDAYS, Word, content, own_text, parts, read, stems
from memlib.format.items import split_label, split_tag
from memlib.format.keys import name_key, stem
from memlib.format.patterns import pattern

# A topic that this many items mention singles out none of them, and reading them all would be slow.
MAX_CANDIDATES = 12
# A longer run of words without a function word is probably not English, so its last word need not be its head.
MAX_NAME_WORDS = 4
_DIGITS = pattern(r"\d+")
# A quotation of an item may include its bullet, tag and kind label, which the item is not indexed by.
_OPENING_QUOTATION = pattern(r"^((?:[\w ]{1,20}:? )?[\"“„«'‘])(.*)")


class DropIndex:
    """An index of one subject's state items, in which a drop line finds its item.

    Items are raw Markdown, under the caller's keys. Little is parsed until a match needs it.
    """

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._holders: defaultdict[str, set[int]] = defaultdict(set)
        """The keys of the items that have each label and each whole wording."""
        self._names: defaultdict[int, list[str]] = defaultdict(list)
        self._stems: dict[int, set[str]] = {}
        self._unread: defaultdict[str, list[tuple[int, str, str]]] = defaultdict(list)
        """The items whose words no line has needed yet, by their first word."""

    def add(self, key: int, text: str) -> None:
        """Make an item matchable, in place of any that has its key."""
        self.remove(key)
        self._texts[key] = text
        own = unlabelled(own_text(text)[0])
        self._unread[_first_stem(own)].append((key, text, own))
        label = split_label(own)[0]
        if label and is_specific(label):
            self._name(key, _label(label))

    def remove(self, key: int) -> None:
        """Forget an item. An unknown key is ignored."""
        self._texts.pop(key, None)
        self._stems.pop(key, None)
        for name in self._names.pop(key, ()):
            self._holders[name].discard(key)

    def _name(self, key: int, name: str) -> None:
        self._names[key].append(name)
        self._holders[name].add(key)

    def _read(self, first: str) -> None:
        """Index by their wording the unread items that start with this word."""
        for key, text, own in self._unread.pop(first, ()):
            if self._texts.get(key) == text and (found := stems(own)):
                self._name(key, _wording(found))
                self._stems[key] = set(found).union(*(parts(term) for term in found if "_" in term))

    def match(self, line: str, *, by_topic: bool = True) -> int | None:
        """Return the key of the one item that a raw drop line clearly means, else None. Removes nothing.

        A topic is clear only against all of a subject's items, so an index of some of them must not go `by_topic`.
        """
        own, children = own_text(line)
        own = _OPENING_QUOTATION.sub(lambda quotation: quotation[1] + unlabelled(split_tag(quotation[2])[1]), own, 1)
        text = f"{own} — {children}" if children else own
        words = read(text)
        lead = lead_in(words)
        for keys, rest in self._named(text, words, lead):
            if len(keys) > 1:
                return None
            (key,) = keys
            if own_text(line) == own_text(self._texts[key]):
                return key
            item = read_item(self._texts[key])
            return None if is_open(words[:lead] + rest, item) or _is_partial(rest, item, set()) else key
        return self._by_topic(words, lead) if by_topic and len(words) <= MAX_WORDS else None

    def _named(self, text: str, words: list[Word], lead: int) -> Iterator[tuple[set[int], list[Word]]]:
        """Yield the items that the line restates or labels, best first, each with what the line goes on to say."""
        for start in dict.fromkeys((lead, 0)):
            self._read(next((word.stem for word in words[start:] if word.stem), ""))
            ends = [end for end in range(start + 1, min(len(words), MAX_WORDS)) if _ends_restatement(words, end)]
            for end in [len(words), *reversed(ends)]:
                if keys := self._holders.get(_wording([word.stem for word in words[start:end] if word.stem])):
                    yield keys, words[end:]
        label, rest = split_label(unlabelled(text))
        if label and (keys := self._holders.get(_label(label))):
            outcome = read(rest)
            item = read_item(self._texts[min(keys)])
            if not item.is_prose and not _other_number(read(label), outcome, item):
                yield keys, outcome

    def _by_topic(self, words: list[Word], lead: int) -> int | None:
        """Return the key of the one item whose thing the line's topic names, else None."""
        drop = read_drop(words[lead:])
        topic = {word.stem for word in drop.topic if word.kind in ("noun", "number", "verb")}
        for first in list(self._unread):
            self._read(first)
        keys = list(compress(self._stems, map(topic.issubset, self._stems.values()))) if topic else []
        if len(keys) > MAX_CANDIDATES:
            return None
        items = {key: read_item(self._texts[key]) for key in keys}
        if len(items) > 1 and len(topic) > 1:
            # An item that has the topic only as a circumstance is no rival of one that is about it.
            items = {key: item for key, item in items.items() if any(topic & content(name) for name in item.names)}
        if len(items) != 1:
            return None
        ((key, item),) = items.items()
        if is_open(words[:lead] + drop.outcome, item):
            return None
        # `Gift idea: book` does not mean `Gift idea: scarf`.
        label = split_label(unlabelled(own_text(self._texts[key])[0]))[0]
        is_one_of_many = label and topic_words(label) and not is_specific(label)
        if is_one_of_many and not (content(words) - item.label) & content(item.words):
            return None
        return key if _means(drop, topic, item, words[:lead]) else None


def closes(line: str, item: str) -> bool:
    """Whether a drop line that quotes an item says that all of it is over, and not that it is still open."""
    index = DropIndex()
    index.add(0, item)
    return index.match(line) is not None


def _first_stem(text: str) -> str:
    first = text.partition(" ")[0]
    return stem(first) if first.isalnum() else (stems(first) or stems(text) or [""])[0]


def _wording(found: list[str]) -> str:
    return "=" + " ".join(found)


def _label(label: str) -> str:
    # The key alone would not tell `Release 1.12` from `Release 11.2`.
    return " ".join([":", name_key(label), *_DIGITS.findall(label)])


def _ends_restatement(words: list[Word], end: int) -> bool:
    """Whether the words before `end` stand alone, rather than begin a longer name."""
    mark, later = words[end].text, words[end + 1 : end + MAX_WORDS]
    if mark == "(":
        return all(word.kind == "mark" for word in dropwhile(lambda word: word.text != ")", later))
    if mark == '"':
        return not later or later[0].kind != "noun" or not later[0].text.isascii()
    if mark == ",":
        return any(word.text in CLOSING for word in first_clause(later))
    return words[end].kind == "mark" and mark != ")"


def _means(drop: ParsedDrop, topic: set[str], item: ParsedItem, lead: list[Word]) -> bool:
    """Whether a topic, all of whose words the item holds, is that item's own thing, and the whole of it."""
    clause = first_clause(drop.outcome)
    said = topic | content(clause)
    # A verb may serve both sides of an `and`, so it does not show which of them the line is about.
    things = content([word for word in drop.topic + drop.outcome if word.kind != "verb"])
    if item.is_prose or _is_partial(drop.outcome, item, topic) or not all(things & each for each in item.statements):
        return False
    if _other_number(drop.topic, drop.outcome, item) or _other_party(drop.topic, clause, item):
        return False
    if not any(_is_named(name, topic, said) for name in item.names):
        return False
    if len(topic) > 1 or topic == item.label or (said - topic) & content(item.words):
        return True
    # One word is thin evidence: `Car: insured` does not settle `wash the car`, nor `Sam: left` all that Sam does.
    closes = any(word.text in CLOSING for word in lead + drop.outcome)
    is_person = any(word.stem in topic and word.capital and word.kind == "noun" for word in item.words[1:])
    return not is_person and (len(item.names) <= 2 if closes else len(item.names) == 1 and not item.is_task)


def _is_named(name: list[Word], topic: set[str], said: set[str]) -> bool:
    """Whether the line has the head of a noun phrase, or its number, and not only a modifier."""
    head = next((word for word in reversed(name) if word.kind == "noun"), name[-1])
    if len(name) > MAX_NAME_WORDS and 2 * len(said & content(name)) <= len(name):
        return False
    numbered = name[-1].kind == "number" and name[-1].stem in topic
    return numbered or head.stem in said or parts(head.stem) <= said


def _is_partial(outcome: list[Word], item: ParsedItem, topic: set[str]) -> bool:
    """Whether the outcome is about one of the item's children or statements, and not about the item."""
    said = content(first_clause(outcome)) - item.label
    if said & item.children and not said & content(item.words):
        return True
    everything = topic | content(outcome)
    return any(said & each for each in item.statements) and not all(everything & each for each in item.statements)


def _other_number(topic: list[Word], outcome: list[Word], item: ParsedItem) -> bool:
    """Whether the line gives one of the topic's words another number than the item does."""
    numbers = _numbers([word for word in item.words if word.kind != "mark"])
    said = [word for word in topic + outcome if word.kind not in ("mark", "auxiliary", "verb") and word.text != "no"]
    given = _numbers(said)
    return any(numbers[name] != given[name] for name in content(topic) & numbers.keys() & given.keys())


def _numbers(words: list[Word]) -> dict[str, str]:
    """Return the first number that directly follows each noun."""
    pairs = reversed(list(pairwise(words)))
    return {word.stem: number.stem for word, number in pairs if word.kind == "noun" and number.kind == "number"}


def _other_party(topic: list[Word], clause: list[Word], item: ParsedItem) -> bool:
    """Whether the line has `to` where the item has `from`, or hangs another party on a bare noun."""
    ours, theirs = _objects(topic), _objects(item.words)
    if any(ours[one] & theirs[other] - theirs[one] for one, other in (("to", "from"), ("from", "to"))):
        return True
    later = _objects(clause)
    parties, own_parties = (each["to"] | each["from"] | each["for"] | each["with"] for each in (later, theirs))
    is_bare = len(content(topic)) == 1
    return is_bare and bool(parties and own_parties - content(topic)) and not parties & content(item.words)


def _objects(words: list[Word]) -> defaultdict[str, set[str]]:
    """Return the nouns that each preposition governs, dates aside."""
    objects: defaultdict[str, set[str]] = defaultdict(set)
    preposition = ""
    for word in words:
        if word.kind == "noun" and word.text not in MONTHS and word.text not in WEEKDAYS:
            objects[preposition].add(word.stem)
        elif word.kind != "determiner":
            preposition = word.text
    return objects
