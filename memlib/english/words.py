"""The splitting of an item into words, each with its stem and a rough part of speech."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from memlib.format.items import split_tag, without_bullet
from memlib.format.keys import FROZEN_VERB_FORMS, stem
from memlib.format.patterns import pattern

WordKind = Literal[
    "noun", "number", "verb", "determiner", "preposition", "auxiliary", "pronoun", "link", "adverb", "mark"
]


class Word(NamedTuple):
    """A word or a mark. `noun` stands for any open-class word that is not plainly a verb."""

    text: str
    stem: str
    kind: WordKind
    capital: bool = False


def word_set(words: str) -> frozenset[str]:
    """Return the words of a list that is written with spaces."""
    return frozenset(words.split())


_CLASSES: dict[WordKind, str] = {
    "determiner": "the a an this that these those my our your his her its their some any all both each every no",
    "preposition": """about above across against along around as at behind below beside between by during for from in
        inside into near of on onto outside over per re regarding through to towards under via with within without""",
    "auxiliary": """am is are was were be been being has have had do does did will would shall should can cannot could
        may might must need needs""",
    "pronoun": "i we you he she it they me us him them there none nothing everything what which who how where",
    "link": """and or but so because since after before when while once if unless until though although then whether
        therefore hence""",
    "adverb": """not never now still yet already again just also too very only longer anymore finally fully successfully
        properly safely currently up out off down back away ahead here today yesterday tomorrow tonight soon asap please
        due overdue pending outstanding ready fine ok okay obsolete moot stale unnecessary irrelevant""",
}
_KINDS = {word: kind for kind, words in _CLASSES.items() for word in words.split()}
_NAMES = word_set("A IT US May Will")
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS.split(), 1)}
"""The numbers that people spell out, by their words."""
IRREGULAR_FORMS = dict(FROZEN_VERB_FORMS)
"""The verb that each irregular form belongs to. Add forms here: the table that this starts from is frozen."""
SENTENCE = pattern(r"(?:\b(?:Dr|Mr|Mrs|Ms|St)\.|[^.!?。！？\n]|\.(?=\w))+[.!?。！？]*")

# The longer patterns stay strings until their first use, since compiling them would slow every start.
# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
_WORD_CHARACTERS = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]+"
_WORD = rf"{_WORD_CHARACTERS}(?:[./'’@]{_WORD_CHARACTERS}|(?<=\d)[,:]\d+)*[+#]*"
_TOKENS = (
    rf"({_WORD})|([.!?](?![\w.])|[。！？])|([—]|(?<!\S)(?:[-–]+|[-=]>)(?!\S)|[→⇒])|([:;,()：；，、（）&])"
    r"""|(["“”„«»「」『』]|(?<!\w)['‘]|['’](?![\w ])|(?<!s)['’](?!\w))"""
)
_WIDE_MARKS = str.maketrans("：；，、（）。！？!", ":;,,()..?.")
_LINK_TARGET = pattern(r"\]\([^()\s]*\)")
_ABBREVIATION = pattern(r"\b(Dr|Mr|Mrs|Ms|Prof|St|No(?=\. ?\d)|vs|etc|approx|e\.g|i\.e)\.", re.IGNORECASE)
_CHILD = pattern(r"\n[ \t>]*(?:(?:\\?[-*+•–]|\d{1,3}[.)])[ \t]|\n|```|~~~|\|)")
_REMARK = pattern(r"(?:[,;] | ?[(—]| [-–] | from ).*")
_AMOUNT = pattern(r" (?=[\d(]|from \d)")
_BRACKETS = pattern(r"\([^()]*\)")
_ID_NUMBER = pattern(r"-\d")


def own_text(item: str) -> tuple[str, str]:
    """Split an item into its own text and that of its children, each on one line without bullets, tags and escapes."""
    item = item.strip("\n")
    if "\n" not in item:
        text = without_bullet(item).strip()
        return (text if text[:1].isalpha() and "]" not in text else split_tag(text)[1]).replace("\\", ""), ""
    child = _CHILD.search(item)
    own, children = (item[: child.start()], item[child.start() :]) if child else (item, "")
    own = split_tag(" ".join(without_bullet(line).strip() for line in own.split("\n")))[1]
    children = "; ".join(filter(None, (split_tag(line)[1].strip() for line in children.split("\n"))))
    return own.replace("\\", ""), children.replace("\\", "")


def stems(text: str) -> list[str]:
    """Return the stem of every word, in order. This is much cheaper than `read`."""
    return list(chain.from_iterable(map(_unspaced_stems, _LINK_TARGET.sub("", text).split())))


@lru_cache(maxsize=65536)
def _unspaced_stems(text: str) -> tuple[str, ...]:
    return (stem(text),) if text.isalnum() else tuple(map(stem, re.findall(_WORD, text)))


def parts(identifier: str) -> set[str]:
    """Return the stems that make up an identifier such as `test_login_timeout`."""
    return {stem(part) for part in identifier.split("_")}


def read(text: str) -> list[Word]:
    """Return the words and marks of a text. A mark is one of `. ? : ; , ( ) — "`, whichever way it was written."""
    text = _ABBREVIATION.sub(r"\1", _LINK_TARGET.sub("", text))
    words: list[Word] = []
    for token in re.finditer(_TOKENS, text):
        written = token[0]
        if token[1] and "-" not in text and written not in _NAMES:
            words.append(_word(written))
        elif written == "&":
            words.append(Word("and", "", "link"))
        elif token[1]:
            kind = _word(written).kind
            inside = bool(words) and words[-1].kind != "mark"
            hyphenated = "-" in (text[token.start() - 1 : token.start()], text[token.end() : token.end() + 1])
            # `Plan A`, `in May`, `IT` and `check-in` are names, though spelt like function words.
            if kind not in ("number", "verb") and (hyphenated or (inside and written in _NAMES)):
                kind = "noun"
            if written.isupper() and _ID_NUMBER.match(text, token.end()):
                kind = "number"
            words.append(_word(written)._replace(kind=kind))
        else:
            words.append(Word("—" if token[3] else '"' if token[5] else written.translate(_WIDE_MARKS), "", "mark"))
    return words


@lru_cache(maxsize=65536)
def _word(written: str) -> Word:
    folded = written.casefold().replace("’", "'").strip("_")
    return Word(folded, stem(written), _kind(folded), written[0].isupper())


def _kind(word: str) -> WordKind:
    if word in _KINDS:
        return _KINDS[word]
    if word.endswith(("n't", "'ve", "'ll", "'re", "'m", "'d")) or word in ("it's", "that's", "there's"):
        return "auxiliary"
    if word.removeprefix("v")[:1].isdigit():
        return "number"
    regular = len(word) > 4 and word.endswith("ed") and word.isalpha()
    if regular and word.endswith("eed"):
        regular = word.endswith(("greed", "freed", "nteed"))
    return "verb" if regular or word in IRREGULAR_FORMS or word.removeprefix("un") in IRREGULAR_FORMS else "noun"


def content(words: list[Word]) -> set[str]:
    """Return the stems of the words that carry meaning, and the parts of identifiers among them."""
    found = {word.stem for word in words if word.kind in ("noun", "number", "verb")}
    return found.union(*(parts(name) for name in found if "_" in name))


def split(words: list[Word], at: frozenset[str]) -> list[list[Word]]:
    """Split words into the runs between the given marks and words."""
    runs: list[list[Word]] = [[]]
    for word in words:
        if word.text in at:
            runs.append([])
        else:
            runs[-1].append(word)
    return [run for run in runs if run]


def named_values(values: Sequence[str], words: str) -> list[int]:
    """Return the places of the values that these words name, which is none in any doubt.

    The words may add a remark to a value, or leave out its amount. No words name the only value.
    """
    said, without_remark = stems(words), stems(_REMARK.sub("", words))
    if not said:
        return [0] if len(values) == 1 else []
    for wanted in (said, without_remark):
        if exact := [at for at, value in enumerate(values) if wanted and stems(value) == wanted]:
            return exact
    partly = [at for at, value in enumerate(values) if _name_in(value) == (without_remark or said)]
    return partly if len(partly) == 1 else []


def _name_in(value: str) -> list[str]:
    """Return the stems of a value without its amount or aside: `metformin 500 mg`. A list of things gives none."""
    name, *rest = _AMOUNT.split(value, maxsplit=1)
    later = read(_BRACKETS.sub("", " ".join(rest)))
    is_list = any(word.kind == "link" or word.text in (",", ";") for word in later)
    is_dated = value[len(name) :].lstrip().startswith("from")
    return [] if is_list or (sum(word.kind == "number" for word in later) > 1 and not is_dated) else stems(name)
