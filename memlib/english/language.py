"""Whether a sentence is English, so that the checks which know only English can be trusted with it."""

from memlib.english.everyday import EVERYDAY_WORDS
from memlib.english.vocabulary import COMMON, EMPTY, EVERYDAY, PROGRAMMING
from memlib.english.words import Word, read, stems

_KNOWN = EMPTY | EVERYDAY | COMMON | PROGRAMMING | EVERYDAY_WORDS
_FIRST_PERSON = ("i", "my", "we", "our", "me")


def is_english(sentence: str, value: str) -> bool:
    """Whether the words around a value are English. In doubt they are not, which only costs a question.

    Half of them must be known as English, names aside, if one plainly is. Otherwise over two thirds must, since short
    words such as `is`, `in` and `hat` belong to other languages too.
    """
    words = [word for word in read(sentence) if word.kind not in ("mark", "number")]
    given = set(stems(value))
    around = [word for word in words if word.stem not in given] or words
    unknown = [word for word in around if not _is_known(word)]
    names = sum(word.capital for word in unknown)
    if any(not (word.capital or word.text.isascii()) for word in unknown):
        return False
    if any(_is_plainly_english(word, is_first=word is words[0]) for word in words):
        return 2 * (len(unknown) - names) <= len(around) - names
    return 3 * len(unknown) < len(around) or (len(words) == 1 and sentence.isascii())


def _is_known(word: Word) -> bool:
    text = word.text.removesuffix("'s")
    is_listed = text in _KNOWN or text.removesuffix("s") in _KNOWN or text.endswith(("ing", "ly", "ies"))
    return text.isascii() and (word.kind != "noun" or is_listed)


def _is_plainly_english(word: Word, *, is_first: bool) -> bool:
    """Whether a word is the English first person, the article, or one of the longer words of grammar."""
    text = word.text.partition("'")[0]
    if word.text == "i":
        return word.capital or is_first
    return text in (*_FIRST_PERSON, "the") or (len(text) > 3 and text in EMPTY)
