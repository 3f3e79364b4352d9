"""An item as clauses of the words that carry meaning, each with what is said of it: denied, doubted or waited for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from memlib.english.dates import with_plain_days
from memlib.english.vocabulary import COMMON, EMPTY, EVERYDAY
from memlib.english.words import IRREGULAR_FORMS, MONTHS, NUMBERS, WEEKDAYS, word_set
from memlib.format.items import checkbox, without_bullet
from memlib.format.keys import stem
from memlib.format.markdown import TAG_NAMES, unescape

Qualifier = Literal["denial", "doubt", "condition", "wait", "task", "future", "guess"]

_QUALIFIER_WORDS: dict[Qualifier, str] = {
    "denial": """no not never none nothing nobody neither nor without cannot nicht kein keine keinen keinem keiner nie
        nichts ohne pas jamais aucun aucune sans nunca sin ni ningún ninguna tampoco non mai senza não sem niet geen
        nooit zonder inte ikke ingen ei nem nu değil yok tidak không δεν не нет без ні לא لا لم नहीं 안 못
        不 没 未 無 别 ない なかっ ません""",
    "doubt": """maybe may might could would should perhaps probably possibly likely apparently provisional provisionally
        tentative tentatively roughly approx approximately around ~ ? vielleicht wahrscheinlich vermutlich eventuell
        wohl könnte etwa ca peut-être probablement pourrait environ quizá quizás probablemente posiblemente podría
        aproximadamente unos forse probabilmente circa talvez provavelmente misschien waarschijnlijk возможно наверное
        可能 也许 大约 かも たぶん""",
    "condition": "if whether or falls wenn ob oder si ou если или 如果",
    "wait": """wait waits waiting await awaits awaiting awaited pending outstanding warte warten wartet ausstehend
        attente attends attend esperando espero pendiente attesa aguardando pendente wacht ждём 等 待""",
    "task": """need needs needed must todo open muss müssen offen faut doit dois falta devo moet нужно надо 要""",
    "future": "will be being wird werden être sera ser será essere sarà worden будет",
}
_QUALIFIERS = {word: name for name, words in _QUALIFIER_WORDS.items() for word in words.split()}
_DOUBTING_VERBS = frozenset(map(stem, ["seem", "think", "hope", "consider", "suspect", "believe", "guess"]))
_LIMITS = word_set(
    """before after until unless only except least most max min over under less more want plan suggest propose expect
    vor bis nur außer mindestens höchstens avant après seulement sauf moins antes después hasta solo menos máximo"""
)
"""The words that limit what is said, and so are kept like a number."""
_LIMIT_KEYS = frozenset(map(stem, _LIMITS))
_OR = word_set("or oder ou или")
_YET = word_set("yet still noch encore toujours todavía aún ancora ainda nog ещё пока 还 まだ")
"""With one of these, a denial only says that something is waited for."""
_AND = word_set("and und et y e и")
_JOINS = _AND | word_set("but while whereas then aber mais pero ma mas но")
_CONNECTING = _YET | word_set(
    """a an the this that these those it its i me my we us our you your he him his she her they them their there is
    are am was were been has have had having do does did of to in on at by for from with into as per via re about so
    also too now just some any which who because both please next note status s der die das den dem des ein eine
    einen einem einer ist sind war hat haben habe wurde ich wir er sie es ihn ihm ihr uns im am an auf bei beim für
    mit von vom zu zum zur um dass sich auch jetzt le la les l un une du de d au aux à est sont été ai ont je j il
    elle nous ne n en dans par pour sur avec chez que qu qui se el los las una del al o está están ha he han hay fue
    con para por lo su mi il gli di della dal alla è sono stato stata da che os um uma na em com foi é het een van
    voor met op bij naar zijn heeft в на с к у о по для от 的 是 在 我 和 之 把 给"""
)
_SAME = {word: str(number) for word, number in NUMBERS.items()}
_SAME |= {"£": "pound", "gbp": "pound", "€": "euro", "eur": "euro", "$": "dollar", "usd": "dollar", "%": "percent"}
_SAME |= {name[:3]: name for name in (*MONTHS, *WEEKDAYS)}

TAG = re.compile(rf"\\?\[\s*({TAG_NAMES})\s*\\?\](?![(\[])", re.IGNORECASE)
_LETTER = r"(?:(?![\u3040-\u30ff\u3400-\u9fff])[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0e31-\u0e4e])"
_UNSPACED_WORDS = "|".join(word for word in (*_QUALIFIERS, *_YET) if "\u3040" <= word < "\ua000" and len(word) > 1)
_TOKEN = re.compile(
    rf"""(?P<link>\b\w{{1,20}}://[^\s<>)\]]*[^\s<>)\].,;:!?'"]|\b[a-z][\w/-]{{1,99}}\.(?-i:[a-z]{{2,4}})\b(?!@)
        |(?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+|\(always\))
    |(?P<date>\d{{4}}-\d\d-\d\d)
    |(?P<number>(?:(?<!\w)[-−](?=\d))?\d+(?:[.,:/]\d+)*(?:(?:st|nd|rd|th)\b)?)
    |(?P<word>{_UNSPACED_WORDS}|peut-être
        |{_LETTER}+|[\u30a0-\u30ff]+|[\u3400-\u9fff]|(?<=[しっ])た|~~|<!--|\.\.\.|[?~<>%])
    |(?P<pause>[,，、—|]|\s[-–]\s)|(?P<sign>[^\w\s]|[\0-\x08])""",
    re.IGNORECASE | re.VERBOSE,
)
_REWORDINGS = (
    (r"(?i)\b(?:can|won)['’]t\b|n['’]t\b", " not"),
    (r"(?i)\bun(?=\w+(?:ed|t|aid|own|one|old)\b)(?!it|[dt]er)", "not "),
    (r"(?i)\bto[- ]do\b|\bha(?:ve|s) to\b|\bhay que\b|\bà faire\b|\bstill to\b", "todo"),
    (r"(?i)\b(?:about|c\.)(?= \W?\d)", "approx"),
    (r"(?i)\b(approx|ca|dr|mrs?|ms|st|nr)\.|\bno\.(?= ?\d)", r"\1"),
    (r"->|→", " to "),
)
"""Patterns for what can be written in several ways, each with the one way in which it is read."""
_DONE = re.compile(
    r"..(?:[^e]ed|[ai]d[oa]s?|ée?s?|ó|iert|[ае]н[аоы]?)$|...[aiu]t[oa]$|^(?:be|ver|er|\w*ge)\w{3,}t$", re.IGNORECASE
)
_PAST_ENDING = re.compile(r"(?<=...)(?:ad[oa]s?|ó)$")
_ORDINARY = frozenset(map(stem, EMPTY | EVERYDAY | COMMON))


class Token(NamedTuple):
    """A word, number, date or sign that carries meaning."""

    kind: str
    """`word` for an ordinary one. The others are particulars: `name`, `number`, `date`, `link` and `limit`."""
    key: str
    """Its form for comparing, which is the same however it is cased or inflected."""
    written: str
    lead: str
    """The connecting words that stand directly before it. `and` stands for that word in any language."""
    under: frozenset[Qualifier]
    """The qualifiers that may be meant for it."""
    marks: frozenset[Qualifier]
    """Those that are surely meant for it, since it is the word that they stand next to."""

    @property
    def is_done(self) -> bool:
        """Whether it has the form that reports something as done: `paid`, `bezahlt`, `pagada`."""
        return self.kind == "word" and (self.written.lower() in IRREGULAR_FORMS or bool(_DONE.search(self.written)))


Clause = tuple[Token, ...]


class _Piece(NamedTuple):
    """A token before its clause is known, or one of the small words between tokens."""

    kind: str
    written: str

    @property
    def word(self) -> str:
        return self.written.lower()

    @property
    def qualifier(self) -> Qualifier | None:
        return "doubt" if stem(self.written) in _DOUBTING_VERBS else _QUALIFIERS.get(self.word)


def tags(text: str) -> set[str]:
    """Return the provenance tags that stand anywhere in a text."""
    return {tag.lower() for tag in TAG.findall(text)}


@lru_cache(maxsize=65536)
def meaning(item: str) -> frozenset[str]:
    """Return the keys of an item's words that carry meaning, in any script."""
    return frozenset(token.key for clause in clauses(item) for token in clause)


@lru_cache(maxsize=4096)
def clauses(item: str, said: date | None = None) -> list[Clause]:
    """Split an item into its clauses. Given the day on which it was said, each day that it names is one token."""
    text = "\n".join(map(without_bullet, unescape(item).split("\n"))) + (" ✓" if checkbox(item) else "")
    text = with_plain_days(text, said) if said else text
    for form, reading in _REWORDINGS:
        text = re.sub(form, reading, text)
    found: list[Clause] = []
    lasting: set[Qualifier] = set()
    for sentence in re.split(r"(?<=[.!;])\s|[。；\n]", text):
        if "inferred" in tags(sentence):
            lasting.add("guess")
        found += (_clause(pieces, lasting) for pieces in _runs(TAG.sub("", sentence)))
    return list(filter(None, found))


def _runs(sentence: str) -> Iterator[list[_Piece]]:
    """Yield the pieces of each clause. One that only qualifies, as in `…, not yet`, stays with its neighbour."""
    runs: list[list[_Piece]] = [[]]
    for match in _TOKEN.finditer(sentence):
        written, kind = match[0], match.lastgroup or ""
        if kind == "pause" or written.lower() in _JOINS:
            runs.append([_Piece("small", "and")] if written.lower() in _AND else [])
        elif kind != "sign" or unicodedata.category(written) in ("So", "Sc", "Cc", "Cf") or written in "…≤≥":
            runs[-1].append(_Piece(_kind(written, kind, sentence[: match.start()]), written))
    joined: list[_Piece] = []
    for run in runs:
        if all(any(piece.kind != "small" for piece in each) for each in (joined, run)):
            yield joined
            joined = []
        joined += run
    yield joined


def _kind(written: str, kind: str, before: str) -> str:
    """Say what a piece is. At the start of a sentence a capital tells nothing, so there an uncommon word is a name."""
    word, opens = written.lower(), not before.rpartition(":")[2].strip(' *_"“(')
    has_capital = word != written and word != "i"
    is_small = word in _CONNECTING or _Piece(kind, written).qualifier
    if is_small and not (has_capital and not opens and (written.istitle() or len(written) == 1)):
        return "small"
    if kind not in ("word", "sign"):
        return kind
    if _SAME.get(word, "").isdigit():
        return "number"
    if stem(word) in _LIMIT_KEYS:
        return "limit"
    is_ordinary = opens and (stem(word) in _ORDINARY or _DONE.search(word) or word.endswith("ing"))
    return "name" if has_capital and not is_ordinary else "word"


def _clause(pieces: Sequence[_Piece], lasting: set[Qualifier]) -> Clause:
    """Make a clause's tokens. A qualifier is meant for the next one, or at the end of the clause for the last."""
    places = [at for at, piece in enumerate(pieces) if piece.kind != "small"]
    under, marks = ({at: set(lasting) for at in places} for _ in range(2))
    is_yet = any(piece.word in _YET for piece in pieces)
    for at, piece in enumerate(pieces):
        if places and piece.kind == "small" and (qualifier := piece.qualifier):
            following = [place for place in places if place > at]
            mark = "wait" if qualifier == "denial" and is_yet else qualifier
            marks[following[0] if following else places[-1]].add(mark)
            # Both sides of an `or` depend on it.
            for place in [place for place in places if place < at][-1:] if piece.word in _OR else ():
                marks[place].add(mark)
            for place in following if following and qualifier in ("denial", "future") else places:
                under[place].add(qualifier)
            for place in places if mark == "wait" else ():
                under[place].add(mark)
    tokens = []
    for previous, at in pairwise([-1, *places]):
        kind, written = pieces[at]
        lead = " ".join(piece.word for piece in pieces[previous + 1 : at] if not piece.qualifier)
        tokens.append(Token(kind, _key(pieces[at]), written, lead, frozenset(under[at]), frozenset(marks[at])))
    return tuple(tokens)


def _key(piece: _Piece) -> str:
    if piece.kind in ("link", "date"):
        return piece.written
    word = _SAME.get(piece.word, piece.word.removesuffix(".00"))
    return stem(_PAST_ENDING.sub("a", word))
