"""Which lines a later one may have finished or outdated. This only chooses what to ask: it never hides a line.

There are two tests. `related` ranks lines by the rare words that they share with a note, and so depends on the rest of
the library. `may_outdate` looks only at a fact and one later line, so every read comes to the same result.

Where embeddings are on, the caller passes in `Alike`, and closeness in meaning then counts as shared words do.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache, partial
from itertools import chain, filterfalse, islice, takewhile
from math import fsum, sqrt
from operator import attrgetter
from typing import NamedTuple

from memlib.english.keywords import has_other_amount, keywords, quantities, specificity
from memlib.english.labels import is_specific
from memlib.english.terms import words_of
from memlib.format.addendum import GENERAL
from memlib.format.items import written_label
from memlib.format.keys import name_key
from memlib.format.projects import address_in, are_two_projects, short_subject
from memlib.format.state import CARRY, UNMATCHED_DROP
from memlib.format.times import LONG_AGO
from memlib.view.answers import Answers
from memlib.view.concordance import COMMON, Concordance, Handle
from memlib.view.facts import Fact
from memlib.view.routing import THE_USER, Routing
from memlib.view.slots import label_of
from memlib.view.statements import Statement

CANDIDATES = 15
"""How many statements are scored for one note."""
NEWEST = 200
"""How many of the newest lines are compared with all before them. Their receipts did that for the older ones."""

# A score is in shared words: 1 is a long word that no third line has, within one subject.
ENOUGH_TO_OFFER = 0.8
ENOUGH_TO_ASK = 0.9
"""A question costs its reader more than a line of a receipt does."""
ENOUGH_FOR_A_DROP = 0.3
"""A drop is known to be about some item, so the question is only which."""
RARITY = 0.3
"""The power of the number of other lines that have a word, by which its weight is divided."""
IN_A_LABEL = 1.5
INDIRECT = 0.5
"""The factor for a word that is only a subject's name, or that stands elsewhere in the note."""
ITEM = 1.1
DUE_ITEM = 1.6
"""The factor for an item whose day had come when the note was filed."""
OTHER_AMOUNT = 1.5
LINKED_SUBJECT = 0.7
OTHER_SUBJECT = 0.5
ONLY_ITEM = 0.6
"""What is added for the only item of the note's subject. Several items share it."""
UNSTATED = 0.45
"""The factor for each side that is not the user's word, where the older line is in the record."""
USUAL_LENGTH = 8
"""How many keywords a line may have before its length counts against it."""
UNRELATED, CLOSENESS_OF_A_WORD = 0.2, 0.2
"""The closeness in meaning that says nothing, and how much beyond that counts as one shared word."""

Nearest = Mapping[str, float]
"""By their references, how close some statements are to a line in meaning: about 0 if unrelated, and 1 if the same."""
Alike = Callable[[Sequence[str]], Sequence[Nearest]]
"""A function that finds the nearest statements for each of these texts."""


class Match(NamedTuple):
    """A statement, the later one that may have finished or outdated it, and how likely that is."""

    score: float
    old: Statement
    new: Statement


def related(
    new: Sequence[Statement],
    among: Concordance,
    is_wanted: Callable[[Statement], bool] = bool,
    alike: Alike | None = None,
    most: int = 5,
) -> list[Statement]:
    """Return the wanted statements that one note's may have finished or outdated, best first.

    Left out are the note's own, and the values that are shown with those anyway.
    """
    if not new:
        return []
    own = {each.ref for statement in new for each in statement.with_values()}
    said = _keywords_of(new)

    def is_eligible(old: Statement) -> bool:
        return old.ref not in own and is_wanted(old)

    matches = list(_Matcher(new, among, keywords(new[0].title)).matches(is_eligible))
    matches += (match for match in _by_meaning(new, among, alike) if is_eligible(match.old))
    likely = [match.old for match in sorted(matches, key=_rank) if match.score >= ENOUGH_TO_OFFER]
    facts = ((old, old.fact) for old in among.notable if old.fact)
    named = ((old, fact) for old, fact in facts if is_eligible(old) and not said.isdisjoint(lookup_words(fact)))
    doubted = [old for old, fact in named if any(may_outdate(fact, each, among.routing) for each in new)]
    return list({old.ref: old for old in (*doubted, *likely)}.values())[:most]


def outdated(among: Concordance, answers: Answers) -> list[Match]:
    """Return the unanswered matches between these statements and the newest among them, best first.

    Titles are not used, since state does not keep them and a pass must not change the result.
    """
    notes = defaultdict(list)
    for each in sorted(_newest(among, answers), key=attrgetter("ref")):
        notes[each.subject, each.time.replace(microsecond=0)].append(each)

    def likely(note: Sequence[Statement], _: object) -> list[Match]:
        matches = _Matcher(note, among).matches(partial(_is_worth_asking, note[0]), among.is_small_talk)
        # Two notes of one second are taken together here, and a line of the first must not outdate itself.
        return [match for match in matches if match.score >= ENOUGH_TO_ASK and match.old != match.new]

    return _still_open(chain.from_iterable(among.cached("outdated", likely, notes.values(), among.marks)), answers)


def outdated_in_meaning(among: Concordance, answers: Answers, alike: Alike) -> list[Match]:
    """Return what `outdated` does, going by meaning in place of words."""
    matches = _by_meaning(_newest(among, answers), among, alike)
    likely = (match for match in matches if match.score >= ENOUGH_TO_ASK and _is_worth_asking(match.new, match.old))
    return _still_open(likely, answers)


def _newest(among: Concordance, answers: Answers) -> list[Statement]:
    # An answer renews an item's time, which does not make it news.
    return among.newest(NEWEST, lambda new: new.kind == "record" or (new.kind == "item" and not answers.kept(new)))


def _still_open(matches: Iterable[Match], answers: Answers) -> list[Match]:
    return sorted((match for match in matches if not answers.holds_despite(match.old, match.new.time)), key=_rank)


def _by_meaning(lines: Sequence[Statement], among: Concordance, alike: Alike | None) -> Iterator[Match]:
    """Yield a match for each of these lines and each statement that is near it in meaning."""
    if not (alike and lines):
        return
    nearest = alike([each.text for each in lines])
    found = among.with_references({ref for near in nearest for ref in near})
    by_ref = {each.ref: each for each in found if _may_end(each) and not (each.is_earlier or each.disputes)}
    for new, near in zip(lines, nearest, strict=True):
        for ref in near.keys() & by_ref.keys():
            if (words := (near[ref] - UNRELATED) / CLOSENESS_OF_A_WORD) > 0:
                yield Match(_score(by_ref[ref], new, words, among), by_ref[ref], new)


def _may_end(old: Statement) -> bool:
    return old.kind != "report" and not old.text.startswith(CARRY)


def _is_worth_asking(new: Statement, old: Statement) -> bool:
    """Whether an older statement is state, a fact or the user's word. The rest of the record tells what happened."""
    return is_later(new, old) and (old.kind == "item" or bool(old.fact) or old.is_stated)


def meant_items(
    reports: Sequence[Statement], items: Sequence[Statement], routing: Routing
) -> Iterator[tuple[Statement, list[Statement]]]:
    """Yield each drop that matched nothing, with the items that it may have meant, best first."""
    drops = [each._replace(text=each.text.removeprefix(UNMATCHED_DROP)) for each in reports]
    among = Concordance([*items, *drops], routing)
    for report, drop in zip(reports, drops, strict=True):
        matches = sorted(_Matcher([drop], among).matches(partial(_is_no_older, drop)), key=_rank)
        yield report, [match.old for match in matches if match.score >= ENOUGH_FOR_A_DROP]


def _is_no_older(new: Statement, old: Statement) -> bool:
    return not is_later(old, new)


def is_later(new: Statement, old: Statement) -> bool:
    """Whether one statement came in a later note than another."""
    if new.digest and old.digest:
        return new.digest != old.digest and new.time >= old.time
    # State keeps times to the second.
    return new.time.replace(microsecond=0) > old.time.replace(microsecond=0)


def _rank(match: Match) -> tuple[float, str, str]:
    return -round(match.score, 6), match.old.ref, match.new.ref


def _keywords_of(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset().union(*(keywords(each.text) for each in statements))


class _Matcher:
    """Finds the statements that have most in common with one note, and with the keywords of its `title`."""

    def __init__(self, note: Sequence[Statement], among: Concordance, title: Set[str] = frozenset()) -> None:
        self._note, self._among = note, among
        self._holders: dict[str, Sequence[Handle]] = {
            word: found for word in sorted(_keywords_of(note) | title) if (found := among.rare(word))
        }
        self._weights = {
            word: specificity(word) / (len(found) - 1 or 1) ** RARITY for word, found in self._holders.items()
        }

    def matches(
        self, is_eligible: Callable[[Statement], bool], is_skipped: Callable[[Handle], bool] = lambda _: False
    ) -> Iterator[Match]:
        """Yield the eligible statements that have most in common with the note, each with the note's closest line.

        What `is_skipped` is known not to be eligible, and is not read.
        """
        candidates = filter(_may_end, map(self._among.at, filterfalse(is_skipped, self._candidates())))
        for old in islice(filter(is_eligible, candidates), CANDIDATES):
            shared = self._weights.keys() & keywords(old.text)
            new = max(self._note, key=lambda each: self._sum(shared & keywords(each.text)))
            yield Match(_score(old, new, self._overlap(old, new, shared), self._among), old, new)

    def _candidates(self) -> Iterator[Handle]:
        """Return the statements that share words or a subject with the note, by a rough count, the most first."""
        groups = [(self._weights[word], found) for word, found in self._holders.items()]
        for subject in sorted({each.subject or GENERAL for each in self._note}):
            if 0 < len(items := self._among.items(subject)) <= COMMON:
                groups.append((_share(subject, self._among), items))
        totals: dict[int, float] = defaultdict(float)
        handles: dict[int, Handle] = {}
        for weight, found in groups:
            for each in found:
                # A statement is slow to hash, so it goes by its `id`, which is kept apart from the places.
                key = each if isinstance(each, int) else -id(each)
                totals[key] += weight
                handles[key] = each
        return (handles[key] for key in sorted(totals, key=totals.__getitem__, reverse=True))

    def _sum(self, words: Iterable[str]) -> float:
        return fsum(map(self._weights.__getitem__, words))

    def _overlap(self, old: Statement, new: Statement, shared: Set[str]) -> float:
        """Add up the shared words. A long line has more of them by chance."""
        said, labels = keywords(new.text), _label(old.text) | _label(new.text)
        names = _name(old.subject) | _name(new.subject)
        weights = []
        for word in shared:
            weight = self._weights[word] * (IN_A_LABEL if word in labels else 1)
            if len(word) == 3 and word.islower() and word.upper() in old.text:
                weight /= specificity(word)  # An abbreviation is short, but names a thing.
            weights.append(weight if word in said and word not in names else weight * INDIRECT)
        return fsum(weights) / sqrt(max(len(keywords(old.text)) / USUAL_LENGTH, 1))


def _score(old: Statement, new: Statement, overlap: float, among: Concordance) -> float:
    """Return how likely a new line is to end an old one, given how many words they have in common."""
    ours, theirs = old.subject or GENERAL, new.subject or GENERAL
    is_same = among.routing.same_owner(ours, theirs)
    if _are_apart(old, new, is_same) or (not is_same and are_two_projects(ours, theirs)):
        return 0
    score = overlap
    is_linked = is_same or _are_linked(old, new, among.routing)
    if not is_same:
        score *= LINKED_SUBJECT if is_linked else OTHER_SUBJECT
    if old.kind != "item":
        return score * _record_factor(old, new)
    score += _share(ours, among) if is_linked else 0
    timing = old.timing(new.time) if new.time > LONG_AGO else None
    is_due = timing and (timing.kind != "coming" or timing.day == new.time.date())
    return score * (DUE_ITEM if is_due else ITEM)


def _share(subject: str, among: Concordance) -> float:
    """Return what it counts that a note is about an item's subject: the less, the more items that has."""
    return float(ONLY_ITEM / len(among.items(subject)) ** 0.75)


def _are_linked(old: Statement, new: Statement, routing: Routing) -> bool:
    """Whether either line names the other's subject. Any subject may speak of the user's own facts."""
    ours, theirs = _name(old.subject), _name(new.subject)
    is_the_users = old.fact and routing.owner(old.subject or GENERAL) == THE_USER
    return bool(is_the_users or ours & theirs or ours & keywords(new.text) or theirs & keywords(old.text))


def _record_factor(old: Statement, new: Statement) -> float:
    """Return what the score for a line of the record is multiplied by.

    Most of the record tells what happened, and stays true. What changes is what the user says, and amounts above all.
    """
    key = _label(old.text) if old.fact else None
    names_key = key and key <= keywords(new.text)
    factor = OTHER_AMOUNT if has_other_amount(new.text, quantities(old.text)) else 1
    factor *= 1 if old.is_stated or old.fact else UNSTATED
    return factor * (1 if new.is_stated or names_key else UNSTATED)


def _are_apart(old: Statement, new: Statement, is_same_subject: bool) -> bool:
    """Whether their keys or labels already say how two lines stand to each other, or that they are two things."""
    if old.fact and new.fact:
        return True
    ours, theirs = _label(old.text), _label(new.text)
    if ours and is_same_subject and old.kind == new.kind and label_of(old.text) == label_of(new.text):
        return True
    return bool(ours & theirs) and bool(_numbers(ours - theirs)) and bool(_numbers(theirs - ours))


@lru_cache(maxsize=4096)
def _label(text: str) -> frozenset[str]:
    """Return the keywords of a line's key or label, unless that is only a kind of item, like `Open`."""
    label = written_label(text)
    return keywords(label) if label and is_specific(label) else frozenset()


def _name(subject: str | None) -> frozenset[str]:
    """Return the keywords by which a line can name a subject. For a project, those are of its short name."""
    return keywords(short_subject(subject))


def _numbers(words: Set[str]) -> frozenset[str]:
    return frozenset(word for word in words if word[0].isdigit())


# A fact and one later line


class _Topic(NamedTuple):
    """The words and numbers by which a line without a fact's key is known to speak of that fact."""

    key: frozenset[str]
    """The keywords of its key."""
    numbers: frozenset[str]
    """Those of them that are numbers, which tell `room_2` from `room_3`."""
    main: frozenset[str]
    """The keyword of the key's longest word, which is most likely the thing itself: `ramipril` in `ramipril_dose`."""
    measured: frozenset[str]
    """The keywords before the value's quantity: `Ramipril` in `medicine: Ramipril 5 mg`."""
    quantities: frozenset[tuple[str, str]]


@lru_cache(maxsize=4096)
def _topic(key: str, value: str) -> _Topic:
    words, amounts = keywords(key), quantities(value)
    numbers = _numbers(words)
    longest = max((word for word in words_of(key) if keywords(word) - numbers), key=len, default="")
    before = takewhile(lambda word: not any(map(str.isdigit, word)), value.split()) if amounts else ()
    measured = frozenset(word for word in keywords(" ".join(before)) if len(word) > 3)
    return _Topic(words, numbers, keywords(longest), measured, amounts)


def lookup_words(fact: Fact) -> list[str]:
    """Return the beginnings of words, one of which is in every line that `may_outdate` a fact."""
    topic = _topic(fact.key, fact.value)
    return sorted(topic.numbers or topic.key | topic.measured)


def may_outdate(fact: Fact, later: Statement, routing: Routing) -> bool:
    """Whether a later line seems to give a fact another value, or to end it, without using its key.

    Under the fact's own subject the line has to name it. Under another it also has to give a value of the same sort.
    """
    topic, said = _topic(fact.key, fact.value), keywords(later.text)
    if fact.marker == "no longer" or later.kind == "report" or not topic.numbers <= said:
        return False
    owner, subject = fact.line.about or GENERAL, later.subject or GENERAL
    if address_in(subject) and not routing.is_called(subject, owner):
        return False  # What is said in one project holds only there.
    is_named = bool(topic.main) and topic.main <= said
    is_changed = has_other_amount(later.text, topic.quantities)
    if later.fact:
        has_other_key = name_key(later.fact.key) != name_key(fact.key)
        return has_other_key and is_changed and _is_same_thing(topic, _topic(later.fact.key, later.fact.value))
    if routing.same_owner(owner, subject) or _name(owner) & said:
        if is_changed and said & (topic.key | topic.measured):
            return True
        # What a value measures, as a medicine, is named as well as by a key. The same amount only says it again.
        is_named |= bool(topic.measured) and topic.measured <= said and not topic.quantities <= quantities(later.text)
        return is_named and (later.is_stated or (later.kind == "record" and not keywords(fact.value) <= said))
    if subject[0].isupper() and subject in later.text:
        return False  # It says whom it is about.
    if is_changed:
        return is_named or bool(topic.measured & said)
    return is_named and later.is_stated and bool(keywords(fact.value) & said)


def _is_same_thing(one: _Topic, other: _Topic) -> bool:
    """Whether two keys measure one thing, as `ramipril_dose`, `ramipril` and `medicine: Ramipril 5 mg` do."""
    return bool((one.measured or one.main) & (other.measured or other.main)) and (
        bool(one.measured or other.measured) or one.key <= other.key or other.key <= one.key
    )


def with_later(
    statements: Sequence[Statement], routing: Routing, answers: Answers, among: Concordance | None = None
) -> list[Statement]:
    """Return the statements, each fact with its `later_lines`. Those are by default sought among themselves."""
    among = among or Concordance(statements, routing)
    facts = (each for each in statements if each.fact)
    found = iter(among.cached("later", partial(_suspects, among=among), facts, among.mark))
    return [
        each._replace(later=news) if each.fact and (news := _unanswered(each, next(found)[0], answers)) else each
        for each in statements
    ]


def later_lines(old: Statement, among: Concordance, answers: Answers) -> tuple[Statement, ...]:
    """Return the statements that may outdate a fact and that nobody has answered for, newest first."""
    return _unanswered(old, _suspects(old, None, among)[0], answers)


_Suspects = tuple[list[Statement], bytes]
"""The statements that may outdate a fact, and the packed places of the settled ones that were found not to."""


def _suspects(old: Statement, before: _Suspects | None, among: Concordance) -> _Suspects:
    if not (fact := old.fact):
        return [], b""
    owners = None, among.routing.owner(old.subject or GENERAL)
    lists = (among.latest(word, old.time, owner) for word in lookup_words(fact) for owner in owners)
    found, cleared = dict[str, Statement](), set(array("I", before[1] if before else b""))
    for handle in chain.from_iterable(lists):
        if isinstance(handle, int) and handle in cleared:
            continue
        if is_later(new := among.at(handle), old) and may_outdate(fact, new, among.routing):
            found[new.ref] = new
        elif isinstance(handle, int):
            cleared.add(handle)
    return sorted(found.values(), key=attrgetter("time", "ref"), reverse=True), array("I", cleared).tobytes()


def _unanswered(old: Statement, suspects: Sequence[Statement], answers: Answers) -> tuple[Statement, ...]:
    return tuple(new for new in suspects if not _is_answered(old, new, answers))


def _is_answered(old: Statement, new: Statement, answers: Answers) -> bool:
    """Whether somebody has said that a fact holds despite a later line, whose time another answer may have renewed."""
    is_renewed = new.kind == "item" and answers.holds_despite(new, new.time)
    return answers.holds_despite(old, new.time) or (is_renewed and bool(answers.kept(old)))
