"""The particulars of an item: its numbers, dates, names and links, with the words that say what each belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations
from typing import Literal, NamedTuple

from memlib.english.labels import KIND_WORDS
from memlib.english.terms import sought
from memlib.english.vocabulary import COMMON, EMPTY, EVERYDAY, FOREIGN, PROGRAMMING
from memlib.english.words import IRREGULAR_FORMS, MONTHS, WEEKDAYS, word_set
from memlib.format.items import split_label, without_bullet
from memlib.format.keys import stem
from memlib.format.markdown import TAG_NAMES, unescape

ParticularKind = Literal["number", "date", "name", "link"]

TAG = re.compile(rf"\\?\[\s*({TAG_NAMES})\s*\\?\](?![(\[])", re.IGNORECASE)
_SPELT = "zero _ two three four five six seven eight nine ten eleven twelve"
_VALUES = {word: str(value) for value, word in enumerate(_SPELT.split()) if word != "_"}
_MORE = (
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty "
    "ninety hundred thousand million billion dozen half twice"
)
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth"
"""The ordinals that count as numbers. `first` and `second` too often count nothing."""
_VALUES |= {word: str(value) for value, word in enumerate(_ORDINALS.split(), 3)}
_UNITS = (
    "%|[€£$¥]|°[cf]?|(?:[mck]?m|[mk]?g|m?l|[kmgt]b|kwh?|k|[ap]m|ft|lbs?|oz|eur|usd|gbp|euro|dollar|pound"
    r"|second|minute|hour|day|week|month|year)s?\b"
)
# Without the capital, `may` and `march` are verbs, and `sat` and `sun` are no days.
_MONTH = "|".join([*(m for m in MONTHS if m not in ("may", "march")), *(f"(?-i:{m[:3].title()})" for m in MONTHS)])
_MONTH = rf"(?:{_MONTH}|(?-i:March|Sept))\b"
_WEEKDAY = "|".join([*WEEKDAYS, *(f"(?-i:{day[:3].title()})" for day in WEEKDAYS)])
# These languages give a month or a day no capital, so it would not be held as a name.
_FOREIGN_DATES = word_set(
    """janvier février mars avril mai juin juillet août septembre octobre novembre décembre lundi mardi mercredi jeudi
    vendredi samedi dimanche enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    lunes martes miércoles jueves viernes sábado domingo gennaio febbraio aprile maggio giugno luglio settembre ottobre
    dicembre lunedì martedì mercoledì giovedì venerdì sabato domenica janeiro fevereiro março maio junho julho setembro
    outubro novembro dezembro segunda terça quarta quinta sexta januari februari maart mei juni juli augustus oktober
    maandag dinsdag woensdag donderdag vrijdag zaterdag zondag"""
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_TOKEN = re.compile(
    rf"""(?P<link>\b\w{{1,20}}://[^\s<>)\]]*[^\s<>)\].,;:!?'"]|`[^`\n]+`|\b[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+
        |(?<![\w/])(?:~|\.\.?)?(?:/[\w.-]*\w)+|(?<![\w-])[\w-]{{2,99}}+(?:[./][\w-]{{1,99}}+){{0,12}}
            \.(?-i:[a-z]{{2,4}})\b(?:/[\w/.?=&%-]*\w)?)
    |(?P<date>\b\d{{4}}-\d\d-\d\d\b|\b{_DAY}(?:\ of)?\ {_MONTH}|\b{_MONTH}(?:\.?\ {_DAY}(?![:.]\d))?
        |\b(?:{_WEEKDAY})s?\b
        |\b(?:today|tonight|tomorrow|yesterday|(?:this|next|last)\ (?:week(?:end)?|month|year))\b)
    |(?P<number>(?:(?<!\w)[-−](?=\d))?[€£$¥]?\d+(?:[.,:/]\d+)*(?:st\b|nd\b|rd\b|th\b)?(?:[ -]?(?:{_UNITS}))?
        |\b(?:{"|".join([*_VALUES, *_MORE.split()])})\b(?:[ -]?(?:{_UNITS}))?)
    |(?P<word>[^\W\d_]+(?:['’][^\W\d_]+)?)
    |(?P<stop>[.!?。\n]\s*|[:—–|"“(]|\s-\s)|(?P<pause>[,;，；、)])""",
    re.IGNORECASE | re.VERBOSE,
)
_ORDINARY = frozenset(map(stem, {*EMPTY, *EVERYDAY, *COMMON, *PROGRAMMING, *FOREIGN, *KIND_WORDS, *IRREGULAR_FORMS}))
_NO_NAME = re.compile(r"...(?:ing|ed|ion|ment|ness|ity|able|ance|ence|ery|ive|ful|ally)s?$")
_ACTS = re.compile(r" (?:will|has|wants|says|said|can|asked|needs)\b")
"""Matches a verb before which a word's ending tells nothing: Ahmed and Marion are names."""
_FIRST_UNSPACED = "\u2e80"
"""The character from which on scripts have no spaces, so that one character says what a number counts."""
_JOINS = word_set("and but while whereas then")


class Token(NamedTuple):
    """One word or particular of an item. An ordinary word has no kind."""

    kind: ParticularKind | None
    key: str
    written: str
    opens_sentence: bool


class Particular(NamedTuple):
    """A number, date, name or link, with its surroundings."""

    kind: ParticularKind
    key: str
    """Its form for comparing, which is the same however it is spaced, cased or inflected."""
    written: str
    near: dict[str, float]
    """The stems in its clause and its item's label, each weighted by how close it stands."""
    following: str
    """The stem of the next word that says something, which for a number is what it counts."""
    opens_sentence: bool


def plain_text(item: str) -> str:
    """Return an item without its bullets, quoting, escapes and tags."""
    return "\n".join(without_bullet(line) for line in unescape(TAG.sub("", item)).split("\n")).strip()


def tags(text: str) -> set[str]:
    """Return the provenance tags that stand anywhere in a text."""
    return {tag.lower() for tag in TAG.findall(text)}


@lru_cache(maxsize=65536)
def meaning(item: str) -> frozenset[str]:
    """Return the stems of an item's words that say something, in any script."""
    return frozenset(word for clause in clauses(item) for word in meaning_of(clause))


def meaning_of(clause: Iterable[Token]) -> list[str]:
    """Return the stems of the tokens that say something."""
    return [word for token in clause for word in ([token.key] if token.kind else _telling(token.written))]


@lru_cache(maxsize=65536)
def _telling(written: str) -> list[str]:
    return [stem(word) for word in sought(written) if word not in EMPTY]


def spelt(clause: Iterable[Token]) -> str:
    """Return a clause as it was written, without its punctuation."""
    return " ".join(token.written for token in clause)


def tokens(item: str) -> Iterator[Token]:
    return chain.from_iterable(clauses(item))


@lru_cache(maxsize=4096)
def particulars(item: str) -> list[Particular]:
    label = dict.fromkeys(meaning(split_label(plain_text(item))[0] or ""), 0.6)
    found = []
    for clause in clauses(item):
        words = [token for token in clause if token.kind or token.written.casefold() not in EMPTY]
        for at, (kind, key, written, opens_sentence) in enumerate(words):
            if kind:
                around = range(max(at - 6, 0), min(at + 7, len(words)))
                near = {words[n].key: 1 / abs(at - n) for n in around if n != at}
                near |= {word: weight + near.get(word, 0) for word, weight in label.items()}
                following = next((w.key for w in words[at + 1 : at + 4] if w.written.casefold() not in FOREIGN), "")
                following = following[:1] if following >= _FIRST_UNSPACED else following
                found.append(Particular(kind, key, written, near, following, opens_sentence))
    return found


@lru_cache(maxsize=4096)
def clauses(item: str) -> list[list[Token]]:
    """Split an item into clauses of tokens. A colon starts a sentence, but leaves a label with its value."""
    found: list[list[Token]] = [[]]
    opens_sentence = True
    for match in _TOKEN.finditer(plain_text(item)):
        written, group = match[0], match.lastgroup
        if group in ("link", "date", "number", "word") and written.casefold() not in _JOINS:
            acts = opens_sentence and bool(_ACTS.match(match.string, match.end()))
            found[-1].append(_token(group, written, opens_sentence, acts))
        elif written[0] not in ':("“':
            found.append([])
        opens_sentence = group == "stop"
    return found


@lru_cache(maxsize=65536)
def _token(group: str, written: str, opens_sentence: bool, acts: bool) -> Token:
    if group == "link":
        return Token("link", written.strip("`"), written, opens_sentence)
    if group == "number":
        return Token("number", _number_key(written), written, opens_sentence)
    if group == "date":
        return Token("date", _date_key(written), written, opens_sentence)
    if written.casefold() in _FOREIGN_DATES:
        return Token("date", stem(written), written, opens_sentence)
    return Token("name" if _is_name(written, opens_sentence, acts) else None, stem(written), written, opens_sentence)


def _is_name(word: str, opens_sentence: bool, acts: bool) -> bool:
    """Whether a word is a name.

    At the start of a sentence a capital tells nothing, so there any uncommon word counts.
    """
    if word.casefold() == word or word.replace("’", "'").partition("'")[0].casefold() in EMPTY:
        return False
    is_common = stem(word) in _ORDINARY or (_NO_NAME.search(word) and not acts)
    return not (opens_sentence and word[0].isupper() and is_common)


def _date_key(written: str) -> str:
    if written[:4].isdigit() or written.casefold().startswith(("this", "next", "last", "to")):
        return written.casefold()
    words = re.findall(r"\d+|[a-z]{3,}", written.casefold())
    return " ".join(sorted(str(int(word)) if word.isdigit() else word[:3] for word in words))


def _number_key(written: str) -> str:
    in_digits = re.sub(r"^[a-z]+", lambda word: _VALUES.get(word[0], word[0]), written.casefold())
    return re.sub(r"(?<=.)[ -]|,(?=\d{3}\b)|(?<=\d)(?:st|nd|rd|th)$|(?<=[a-z]{2})s$", "", in_digits)


_Origins = Mapping[str, Sequence[Particular]]
"""The places where each particular stood in the sources, by its key."""
_MARGIN = 0.25
_CLOSE = 0.5
"""The weight of a word that stands within two places, or in the label."""


def swaps(old: Iterable[str], new: Iterable[str]) -> Iterator[tuple[str, Particular, Particular]]:
    """Yield each pair of particulars that have changed places, after the new text that has the first of them."""
    origins = defaultdict(list)
    for each in (each for text in old for each in particulars(text)):
        origins[each.key].append(each)
    placed = [(each, text) for text in new for each in particulars(text)]
    said = set()
    for (one, first), (other, _) in combinations(placed, 2):
        if one.kind != other.kind or one.key == other.key or (pair := frozenset((one.key, other.key))) in said:
            continue
        if _is_reversed(one, other, origins) or _is_crossed(one, other, origins) or _has_traded(one, other, origins):
            said.add(pair)
            yield first, one, other


def _is_reversed(one: Particular, other: Particular, origins: _Origins) -> bool:
    """Whether the two stand in the opposite order, as in "from 14 to 16", where only the order says which is which."""
    return _runs_on([one], other) and _runs_on(origins[other.key], one) and not _runs_on(origins[one.key], other)


def _is_crossed(one: Particular, other: Particular, origins: _Origins) -> bool:
    """Whether each fits the other's surroundings better than its own. Names side by side have the same ones."""
    if one.kind == "name" and _runs_on([one], other):
        return False
    pair = frozenset((one.key, other.key))
    fits = _fit(one, origins[one.key], pair), _fit(other, origins[other.key], pair)
    crossed = _fit(one, origins[other.key], pair), _fit(other, origins[one.key], pair)
    return min(crossed) > 0 and sum(crossed) > sum(fits) + _MARGIN


def _has_traded(one: Particular, other: Particular, origins: _Origins) -> bool:
    """Whether each keeps a word of its own but has taken the other's: "12 bags of tiles and 40 boxes of grout"."""

    def has_taken(taker: Particular, giver: Particular) -> bool:
        was_near = {word for each in origins[taker.key] for word in each.near}
        return bool(_close([taker]) & _close(origins[giver.key]) - was_near - giver.near.keys())

    return one.kind != "name" and has_taken(one, other) and has_taken(other, one)


def _close(places: Sequence[Particular]) -> set[str]:
    return {word for place in places for word, weight in place.near.items() if weight >= _CLOSE}


def _runs_on(places: Sequence[Particular], to: Particular) -> bool:
    return any(place.following == to.key for place in places)


def _fit(place: Particular, origins: Sequence[Particular], pair: frozenset[str]) -> float:
    """Score how far the words around a place in a new item are those that stood around a particular in the sources."""
    near = [(word, weight) for word, weight in place.near.items() if word not in pair]
    return max((sum(weight * each.near.get(word, 0) for word, weight in near) for each in origins), default=0)
