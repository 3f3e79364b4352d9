"""The grammar behind drop matching: it finds the thing that an item is about, and a drop line's topic and outcome."""

import re
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from memlib.english.labels import KIND_WORDS, says_open, topic_words
from memlib.english.words import IRREGULAR_FORMS, MONTHS, WEEKDAYS, Word, content, own_text, read, split, word_set
from memlib.format.items import checkbox, split_label, without_bullet

# Grammar is read no further into a text than this, which keeps the cost of a huge line in proportion.
MAX_WORDS = 200
# Words that end a matter, whatever the matter is.
CLOSING = word_set(
    """abandoned answered arrived cancelled canceled closed complete completed dealt decided done drop dropped ended
    expired finished fixed gone handled happened irrelevant longer moot obsolete over received remove removed
    repaired resolved settled solved sorted stale superseded unnecessary withdrawn"""
)
# Nouns that stand for the item itself, as in `the permit question`.
_PLACEHOLDERS = word_set("bullet decision entry issue item line matter problem question reminder task thing todo")
# Verbs that leave the naming to what follows them, as in `waiting for` and `look into`.
_LIGHT_VERBS = word_set(
    """ask asked await awaiting chase check decide deciding find follow get go hear look looking remember reply respond
    speak talk think try wait waiting want wants work working"""
)
_TIMES = word_set("last next morning afternoon evening night day days week weeks weekend month months year years") | {
    *MONTHS,
    *WEEKDAYS,
}
_STOPS = word_set(". ? ;")
_CLAUSE_ENDS = _STOPS | word_set(", : — ( ) but so because since after once when though although therefore hence")
_STILL_OPEN = (
    r"\b(?:still|yet|remain(?:s|ing)?|pending|outstanding|ongoing|in progress|under ?way|partly|partially|half|almost"
    r"|nearly|reopened|a?waiting|un(?:resolved|paid|finished|done|decided|answered|changed)|(?:is|stays?) open|^only"
    r"|^(?:keep|leave)\b(?! \w+ing)|(?:to|please) keep|be kept|stays$|^kept$|will(?! not)|should|must|^to be|needs"
    r"|(?:not|never|\w+n't) (?:been |be )?(?!needed|required|wanted)(?:\w+ed|done|paid|sent|drop|remove|delete|ready)"
    r"|noch|encore|toujours pas|todavía|aún|ainda|ancora|nog)\b|まだ|未[完解]|[还還][没沒]|尚未"
)
_NO_NEED = r"\b(?:no|not|nothing|none|\w+n't) (?:\w+ )?(?:needs|pending|outstanding|waiting|remains)"
_REMAINDER = word_set("rest remainder balance other others part half second one two three")


class ParsedItem(NamedTuple):
    """An item's own words, and what they are about."""

    words: list[Word]
    label: set[str]
    names: list[list[Word]]  # the noun phrases that name its thing, as against its circumstances
    statements: list[set[str]]  # the stems of each separate thing that it says, if it says several
    children: set[str]
    is_task: bool  # it opens with an action to take
    is_prose: bool  # a paragraph of several sentences


class ParsedDrop(NamedTuple):
    """A drop line, divided into what it is about and what it says of that."""

    topic: list[Word]
    outcome: list[Word]


def unlabelled(text: str) -> str:
    """Return a text without a label like `Open:`, which names only a kind of item."""
    label, rest = split_label(text) if ":" in text else (None, text)
    return rest if label and not topic_words(label) and not any(map(str.isdigit, label)) else text


def is_task(item: str) -> bool:
    """Whether an item may be something to do: it has an empty checkbox, a label like `Open:`, or is an order."""
    label, rest = split_label(own_text(item)[0])
    if checkbox(item) is False or (label and not topic_words(label)):
        return True
    words = rest.split()
    if says_open(label or " ".join(words[:2])):
        return True
    is_order = len(words) > 1 and words[0].casefold() in IRREGULAR_FORMS.values() and words[1].casefold() != "until"
    return not label and (is_order or read_item(item).is_task)


@lru_cache(maxsize=256)
def read_item(text: str) -> ParsedItem:
    """Parse a raw state item."""
    own, children = own_text(text)
    label, value = split_label(unlabelled(own))
    naming, body = read(label or ""), [word for word in read(value) if word.text != '"']
    first_line = text.lstrip(" \t\n>").partition("\n")[0]
    is_prose = without_bullet(first_line) == first_line and len(split(body, _STOPS)) > 1
    is_task = len(body) > 1 and body[0].kind == "noun" and body[1].kind == "determiner"
    statements = _statements(body)
    return ParsedItem(
        words=naming + body,
        label=content(naming),
        names=_names(naming, False) + _names(body[1:] if is_task else body, not is_task and value == own),
        statements=statements if len(statements) > 1 else [],
        children=content(read(children)),
        is_task=is_task,
        is_prose=is_prose,
    )


def _names(words: list[Word], may_be_sentence: bool) -> list[list[Word]]:
    """Return the noun phrases before the first circumstance, such as `at the flat`, `when it rains`, `, seen twice`."""
    words = words[:MAX_WORDS]
    names: list[list[Word]] = [[]]
    finite = not may_be_sentence or any(word.kind == "auxiliary" for word in first_clause(words))
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else None
        if word.text in _LIGHT_VERBS and not any(names):
            continue
        if word.kind in ("noun", "number") and not (word.text in _PLACEHOLDERS and names[-1]):
            if not finite and names[-1] and following and _is_present_verb(word, following):
                finite = True
                names += [[*names[-1], word], []]
            else:
                names[-1].append(word)
            continue
        # A bracket after a number says what the number stands for.
        is_gloss = word.text == "(" and words[index - 1].kind == "number"
        is_circumstance = word.kind in ("preposition", "link", "mark") and word.text not in ("about", "and", "or", "of")
        if is_circumstance and not is_gloss and any(name and not _is_person(name, words) for name in names):
            subject_matter = list(dropwhile(lambda each: each.text != "about", words[index:]))
            return [name for name in names if name] + _names(subject_matter, False)
        names.append([])
    return [name for name in names if name]


def _is_person(name: list[Word], words: list[Word]) -> bool:
    """Whether a phrase is whom the item waits for or asks, so that its thing is still to come."""
    return len(name) == 1 and name[0].capital and name[0] is not words[0]


def _is_present_verb(word: Word, following: Word) -> bool:
    """Whether a word after a noun may be its verb, as in `the lease ends in May`."""
    inflected = word.text.endswith("s") and not word.text.endswith(("ss", "'s"))
    return inflected and following.kind != "mark" and following.text not in ("for", "of", "and")


def _statements(words: list[Word]) -> list[set[str]]:
    """Return what each sentence, or each side of an `and`, says.

    One that only goes on about the one before joins it.
    """
    joined = word_set("between both") & {word.text for word in words}
    statements: list[set[str]] = []
    for run in split(words, _STOPS if joined else _STOPS | {"and"}):
        if statements and (run[0].kind not in ("noun", "number", "determiner") or not content(run)):
            statements[-1] |= content(run)
        else:
            statements.append(content(run))
    shared = set.intersection(*statements) if len(statements) > 1 else set()
    return [each - shared for each in statements]


def lead_in(words: list[Word]) -> int:
    """Count the words that come before the topic, as in `Resolved: …`, `Open: …` and `Drop the item "…"`."""
    lead = 0
    for index, word in enumerate(words[:12]):
        if word.text in (":", "—", '"'):
            lead = index + 1
            if word.text == '"':
                break
        elif (
            word.kind in ("mark", "link", "number")
            or word.text == "by"
            or (word.kind == "noun" and word.text not in KIND_WORDS | CLOSING | _PLACEHOLDERS)
        ):
            break
    return lead


def read_drop(words: list[Word]) -> ParsedDrop:
    """Divide a drop line, its lead-in gone, at its first separator or its verb of outcome."""
    texts = [word.text for word in words]
    if texts.count('"') % 2:
        end = texts.index('"')
        if end + 1 == len(words) or words[end + 1].kind != "noun" or texts[end + 1] in _PLACEHOLDERS:
            return ParsedDrop(words[:end], words[end + 1 :])
    words = _without_asides([word for word in words if word.text != '"'])
    end = next((index for index, word in enumerate(words) if word.text in _CLAUSE_ENDS), len(words))
    head, rest = words[:end], words[end:]
    topic, outcome = _divide(head, is_label=bool(rest) and rest[0].text in (":", "—", "("))
    numbered = {index - 1 for index, word in enumerate(topic) if word.kind == "number"}
    topic = [word for index, word in enumerate(topic) if word.text not in _PLACEHOLDERS or index in numbered]
    return ParsedDrop(topic, outcome + rest)


def _without_asides(words: list[Word]) -> list[Word]:
    """Take a bracket into the topic where the line goes on after it: `Passport (Tom's): renewed`."""
    texts = [word.text for word in words]
    start = next((index for index, text in enumerate(texts) if text in _CLAUSE_ENDS), 0)
    if texts[start : start + 1] != ["("] or ")" not in texts[start:]:
        return words
    end = texts.index(")", start)
    if texts[end + 1 : end + 2] in ([], ["."]):
        return words
    return words[:start] + [word for word in words[start + 1 : end] if word.kind != "mark"] + words[end + 1 :]


def _divide(head: list[Word], is_label: bool) -> tuple[list[Word], list[Word]]:
    """Divide a clause into its subject and object, and the rest of it."""
    verb = next((index for index in range(len(head)) if _starts_outcome(head, index, is_label)), len(head))
    subject, start = head[:verb], verb
    while start < len(head) and (start == verb or head[start].kind in ("auxiliary", "verb", "adverb")):
        start += 1
    after = head[start:]
    if not content(subject):
        return ([], head) if any(word.text == "by" for word in after[:1]) else (_untimed(after), head[:start])
    active = head[verb:start] and head[start - 1].kind == "verb" and head[verb].text not in ("is", "are", "was", "were")
    if active and after and (after[0].kind == "determiner" or (after[0].kind == "noun" and len(subject) == 1)):
        return subject + _untimed(after), head[verb:]
    return subject, head[verb:]


def _starts_outcome(head: list[Word], index: int, is_label: bool) -> bool:
    """Whether the word at this index begins what a drop line says of its topic."""
    word, later = head[index], head[index + 1 :]
    before = head[index - 1] if index else None
    if word.kind == "verb":
        # `the cracked boxes` and `Broken window: mended` name things.
        attributive = later and later[0].kind in ("noun", "number") and later[0].text not in _TIMES
        if attributive and before and before.kind in ("determiner", "preposition"):
            return False
        has_verb = is_label or any(each.kind in ("verb", "auxiliary") for each in later)
        return not (attributive and has_verb and word.text not in CLOSING)
    if word.kind == "noun":
        is_last = not later or later[0].kind != "noun"
        return (
            bool(before) and is_last and (word.text in CLOSING or (bool(later) and later[0].text in ("again", "fine")))
        )
    if word.kind == "adverb":
        return bool(before) and word.text not in ("up", "out", "off", "down")
    return word.kind == "auxiliary" or (word.text == "no" and bool(later) and later[0].text == "longer")


def _untimed(words: list[Word]) -> list[Word]:
    """Return a phrase without the time that closes it: `the invoice on 3 May`, `the van last week`."""
    for index, word in enumerate(words):
        if word.text in _TIMES and all(each.text in _TIMES or each.kind != "noun" for each in words[index:]):
            dated = index and words[index - 1].kind == "number" and word.text not in WEEKDAYS and word.text != "last"
            return words[: index - 1] if dated else words[:index]
    return words


def first_clause(words: list[Word]) -> list[Word]:
    """Return the words before any reason or afterthought."""
    start = next((index for index, word in enumerate(words) if word.kind != "mark"), len(words))
    end = next((index for index in range(start, len(words)) if words[index].text in _CLAUSE_ENDS), len(words))
    return words[start:end]


def is_open(outcome: list[Word], item: ParsedItem) -> bool:
    """Whether an outcome says that the item is unfinished or is to be kept."""
    if any(word.text == "?" for word in outcome[-1:]):
        return True
    clauses = split([word for word in outcome if word.text != '"'], _CLAUSE_ENDS)
    own = {word.stem for word in item.words}
    settling = (number for number, clause in enumerate(clauses) if any(_settles(word, own) for word in clause))
    last_settling = max(settling, default=0)
    for number, clause in enumerate(clauses):
        text = " ".join(word.text for word in clause)
        found = re.search(_STILL_OPEN, text)
        if not found or re.search(_NO_NEED, text):
            continue
        # `Not booked yet: booked today` repeats the item before it settles it.
        if all(word.stem in own or word.kind == "auxiliary" for word in clause) and number < last_settling:
            continue
        subject = content(clause[: text.count(" ", 0, found.start())])
        about_another = number and subject and not subject <= own and not {word.text for word in clause} & _REMAINDER
        if not about_another:
            return True
    return False


def _settles(word: Word, own: set[str]) -> bool:
    return word.text in CLOSING or word.text == "now" or (word.kind == "verb" and word.stem in own)
