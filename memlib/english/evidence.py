"""The checks that a fact drawn from a conversation is something that the user really said.

`passage` finds the quote in a turn, and `evidence` finds the value in the quote. `doubt` and `is_momentary` then ask
whether the user asserted it, for "I don't live in Leeds" has every word of `Leeds`. `is_small_talk` picks out words
that leave nothing to remember.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from memlib.english.words import NUMBERS, SENTENCE, read, word_set
from memlib.format.keys import stem
from memlib.format.markdown import one_line
from memlib.format.patterns import pattern

MAX_QUOTE = 200
DENIED = "the user denied it"

_CLAUSE_BREAK = pattern(
    r"(?i)[,;:](?!\d)|[—()，；]| [-–] | (?:but|so|because|although|though)\b"
    r"| (?:and|since|as|(?:remember|know|mention|forget|given)(?: that)?) (?=(?:i|my|we|our)\b)"
)
# In these scripts a word's edges are not marked, so any stretch can be one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_PIECE = pattern(rf"[{_UNSPACED}]|(?:{_LETTER}|[\u0300-\u036f\u0900-\u0dff])+[+#]*")
_GROUPED_DIGITS = pattern(r"\d+(?:[ ,-]\d+)+")
_DOTTED_NUMBER = pattern(r"\d+(?:\.\d+)+")
_CYRILLIC_ENDING = pattern("(?<=[а-я]{4})[аеиоуыья]+$")
_NEGATION = pattern(
    r"(?i)\b(?:no|not|non|never|none|without|cannot|nor|avoid\w*|stop\w*|free|dislikes?|hates?)\b|n['’]t\b"
)
_NUMBERS = {stem(word): str(number) for word, number in {"zero": 0, **NUMBERS}.items()}
_FRAMING = frozenset(map(stem, word_set("user prefer use yes true false none called named dislike")))
YES_OR_NO = word_set("yes no true false none never")


class Evidence(NamedTuple):
    """The user's words that bear a value out."""

    quote: str
    """The quote, as the user wrote it."""
    sentence: str
    """The whole sentence that the value is in, which a quote may have cropped."""
    clause: str
    """The part of that sentence which has most of the value."""
    lead: str
    """What that clause says before the value."""


def passage(quote: str, words: str) -> tuple[int, int] | None:
    """Find where the quote stands in the words, word for word. Case, spacing and punctuation may differ."""
    wanted = [piece.casefold() for piece in _PIECE.findall(unicodedata.normalize("NFC", quote))]
    if not wanted:
        return None
    pieces = list(_PIECE.finditer(words))
    said = [piece[0].casefold() for piece in pieces]
    for at, first in enumerate(said):
        if first == wanted[0] and said[at : at + len(wanted)] == wanted:
            return pieces[at].start(), pieces[at + len(wanted) - 1].end()
    return None


def evidence(key: str, value: str, words: str, span: tuple[int, int]) -> Evidence | None:
    """Return the passage at `span`, or a short part of it, if that bears the value out."""
    start, end = span
    quote = next((each for each in _short(words[start:end]) if _bears_out(each, key, value)), None)
    if quote is None:
        return None
    around = [each[0] for each in SENTENCE.finditer(words) if each.start() < end and each.end() > start]
    sentence = one_line(next((each for each in around if _bears_out(each, key, value)), "".join(around)))
    wanted = _claimed(key, value) or stems(f"{key} {value}")
    clauses = [each.strip() for each in _CLAUSE_BREAK.split(sentence)]
    clause = max(clauses, key=lambda each: (len(wanted & stems(each)), each in quote or quote in each))
    first = next((piece.start() for piece in _PIECE.finditer(clause) if _stem(piece[0]) in wanted), 0)
    return Evidence(quote, sentence, clause, clause[:first])


def is_negative(text: str) -> bool:
    """Whether the text has a word of denial or dislike."""
    return bool(_NEGATION.search(text))


def stems(text: str) -> set[str]:
    """Return the stems of a text's words, with small numbers in digits."""
    return set(map(_stem, _PIECE.findall(text)))


def _stem(word: str) -> str:
    bare = _CYRILLIC_ENDING.sub("", stem(word))
    return _NUMBERS.get(bare, bare)


def _short(passage: str) -> Iterator[str]:
    """Yield the passage, or else each sentence and each stretch of it that is short enough to be a quote."""
    if len(whole := one_line(passage)) <= MAX_QUOTE:
        yield whole
        return
    for sentence in map(one_line, SENTENCE.findall(passage)):
        starts = [0] if len(sentence) <= MAX_QUOTE else [piece.start() for piece in _PIECE.finditer(sentence)]
        for start in starts:
            stretch = sentence[start : start + MAX_QUOTE + 1]
            if len(stretch) > MAX_QUOTE:
                stretch = stretch.rpartition(" ")[0] or stretch[:-1]
            yield stretch


def _bears_out(quote: str, key: str, value: str) -> bool:
    """Whether each telling word of the value is in the quote. For a bare yes or no, those of the key must be."""
    denies = is_negative(value) or value.casefold() == "false"
    if denies and not is_negative(quote):
        return False
    if any(number not in quote for number in _DOTTED_NUMBER.findall(value)):
        return False
    said = stems(quote) | {re.sub(r"\D", "", number) for number in _GROUPED_DIGITS.findall(quote)}
    if claimed := _claimed(key, value):
        return claimed <= said
    if value.casefold() in YES_OR_NO:
        named = _telling(key.replace("_", " "))
        return bool(named) and named <= said and denies == is_negative(quote)
    return passage(value, quote) is not None


def _claimed(key: str, value: str) -> set[str]:
    """Return what the value adds to its key: `sesame allergy` under `allergy` claims only the sesame."""
    telling = _telling(value)
    return (telling - _telling(key.replace("_", " "))) or telling


def _telling(text: str) -> set[str]:
    words = (word.text for word in read(text) if word.kind in ("noun", "verb", "number") or word.capital)
    return stems(" ".join(word.removesuffix("'s") for word in words)) - _FRAMING


MOMENTS = (
    r"today|tonight|tomorrow|yesterday|right now|just now|for now|at the moment"
    r"|this (?:morning|afternoon|evening|week(?:end)?)|next week(?:end)?|last night"
    r"|heute|aujourd['’]hui|vandaag|hoy|hoje|oggi|сегодня"
)
"""The source of a pattern for the words that tie a statement to the moment."""
_MOMENT = pattern(rf"(?i)\b(?:{MOMENTS})\b")
_LASTS = pattern(
    rf"(?i)\b(?:(?:from|starting|as of) (?:{MOMENTS})|(?:i|we)(?:['’]ve| have| just)* "
    r"(?:decided|moved to|switched to|joined|adopted|got married))\b"
)

_YES_NO_QUESTION = pattern(r"(?i)(?:am|is|are|was|do|does|did|should|(?:can|could|would|will) (?:i|we))\b")
_OPEN_QUESTION = pattern(r"(?i)(?:what|which|who|how|where|when|why)\b")
_TAKEN_AS_GIVEN = pattern(r"(?i)\b(?:my|our) (?:\S+ ){0,2}$")
_MAKE_BELIEVE = pattern(
    r"(?i)\b(?:if i (?:were|had)|what if|(?<!\bi )suppos(?:e|ing)|imagine|pretend|let['’]s say|hypothetically)\b"
)
_UNSURE = pattern(
    r"(?i)\b(?:might|maybe|perhaps|wish(?! to)|thinking (?:about|of)|considering|you (?:said|think|claim))\b"
    r"|\bif (?:i|we)\b\S* (?:\S+ ){0,3}$"
)

# A negation reaches a few words on, and not past a new subject or into a limit such as "before ten".
_REACH = 7
_END_OF_REACH = pattern(r"(?i)\b(?:i|we|my|our|and|before|after|until|every)\b")
_NOT = pattern(
    r"(?i)(?:n['’]t|(?<!why )\bnot)\b(?! only| just)|\b(?:never|cannot|dont|no longer|(?:have|has) no|hates?|dislikes?"
    r"|(?<!['’]m )(?<!am )(?<!got )(?<!is )used to|nicht|kein\w*|niet|geen|(?-i:pas)|não|no (?:soy|vivo|tengo)|не)\b"
    r"|\b(?:instead of|rather than|without|quit) (?:an? |the )?$"
)
_AVERSION = pattern(
    r"(?i)(?<![a-z])(?:allerg|intoleran|avoid|avers|dislike|hate|restrict|forbid|banned|exclu|unwanted|unavailable"
    r"|peeve|least|former|previous|quit|(?:no|not|non|never|dont|cannot|off|past|old|ex)(?![a-z]))"
)

_PEOPLE = (
    "wife|husband|spouse|partner|girlfriend|boyfriend|mother|mum|mom|father|dad|parent|sister|brother|sibling|son"
    "|daughter|child|children|kid|baby|aunt|uncle|cousin|niece|nephew|grandma|grandmother|grandpa|grandfather|family"
    "|friend|neighbour|neighbor|colleague|coworker|boss|manager|flatmate|roommate"
)
_OF_ANOTHER = pattern(
    rf"(?i)(?:she|he|(?:my|our) (?:(?:best|big|little|old|young|eld)(?:er|est)? )?(?:{_PEOPLE})s?)\b"
    r"(?!.*\b(?:i|me|my|we|us|our)\b)"
)
_OTHERS = frozenset(map(stem, f"{_PEOPLE}|pet|dog|cat|contact|kin".split("|")))


def is_momentary(found: Evidence) -> bool:
    """Whether the statement holds only for the moment.

    "I am sleepy today" does, and "I am a nurse, so I sleep late tomorrow" does not.
    """
    has_moment = _MOMENT.search(found.clause) or _MOMENT.match(found.sentence)
    return bool(has_moment) and not _LASTS.search(found.sentence)


def doubt(key: str, value: str, found: Evidence, words: str) -> str | None:
    """Return why the value is not something that the user asserted, or None if it is. `words` is the whole turn."""
    if _is_asked(found):
        return "the user asked it, and did not say it"
    if _MAKE_BELIEVE.search(found.sentence) or _UNSURE.search(found.lead):
        return "the user only supposed it"
    if _is_denied(key, value, found.lead):
        return DENIED
    if _OF_ANOTHER.match(found.lead) and not _names_another(key, value, found.clause, words):
        return "it was said of somebody else, and the key does not say of whom"
    return None


def is_withdrawn(key: str, value: str, marker: str, quote: str) -> bool:
    """Whether a quote plainly ends a value: it has the marker's own words, and denies that value and nothing more.

    "I no longer take metformin" does. "I no longer take metformin at night" and "I take insulin now" do not.
    """
    found = evidence(key, value, quote, (0, len(quote))) if passage(marker, quote) else None
    if not found or doubt(key, value, found, quote) != DENIED:
        return False
    is_of_another = _OF_ANOTHER.match(found.lead) and not _names_another(key, value, found.clause, quote)
    return not is_of_another and stems(found.clause[len(found.lead) :]) <= stems(f"{key} {value} {marker}")


def _is_asked(found: Evidence) -> bool:
    if not found.clause.endswith("?"):
        return False
    if _OPEN_QUESTION.match(found.clause):
        return not _TAKEN_AS_GIVEN.search(found.lead)
    return bool(_YES_NO_QUESTION.match(found.clause))


def _is_denied(key: str, value: str, lead: str) -> bool:
    """Whether the words before the value deny it.

    An allergy is borne out by "I can't eat walnuts" and denied by "I'm not allergic to walnuts".
    """
    if value.casefold() in YES_OR_NO:
        return False
    reach = " ".join(_END_OF_REACH.split(lead)[-1].split(" ")[-_REACH:])
    if len(_NOT.findall(reach)) % 2 == 0:
        return False
    if _AVERSION.search(_NOT.sub("", reach)):
        return True
    return not (is_negative(value) or _AVERSION.search(f"{key} {value}"))


def _names_another(key: str, value: str, clause: str, words: str) -> bool:
    """Whether the fact has a word such as `sister`, or its key a name or something that the turn brought up before."""
    names = " ".join(word for word in clause.split()[1:] if word.istitle())
    earlier = one_line(words).partition(clause)[0]
    return bool(stems(f"{key} {value}") & _OTHERS or stems(key) & stems(f"{names} {earlier}"))


_PLEASANTRIES = word_set(
    """a afternoon again all alright and awesome bye cheers continue cool day done evening fine for go good goodbye
    goodnight got great hello help hey hi hmm is it k later lot lovely many me morning much nice night no nope now oh ok
    okay on perfect please pls proceed right s see so sorry sounds sure ta thank thanks that the then there thx ty very
    wow yeah yep yes you your how are ahead will be"""
)
_ERRAND = pattern(
    r"(?i)\b(?:(?:set|start|stop|cancel|put|give me|make) (?:[\w-]+ ){0,4}(?:timer|alarm|reminder)|^timer"
    r"|remind me (?:in|at|to|tomorrow|tonight|later)|wake me"
    r"|what time is it|what(?:['’]s| is) the (?:time|date|weather)"
    r"|(?:turn|switch) (?:on |off )?the \w* ?lights?|what (?:do|can) you (?:know|remember|recall))\b"
)
_CLAUSES = pattern(r"[.!?;,\n]+| (?:and|but|because|since) (?=(?:[Ii]|my|we|our)\b)")


def is_errand(sentence: str) -> bool:
    """Whether a sentence asks for something of the moment, such as a timer, or asks about the memory itself."""
    return bool(_ERRAND.search(sentence))


def is_small_talk(words: str) -> bool:
    """Whether the words are nothing but greetings, thanks and errands."""
    return all(
        is_errand(clause.strip()) or _PLEASANTRIES.issuperset(re.findall(r"\w+", clause.casefold()))
        for clause in _CLAUSES.split(words)
    )
