"""Finding the earlier line that a new one supersedes by naming it. Every doubt ends in none, with a reason."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from memlib.english.keywords import keywords
from memlib.english.words import content, own_text, read, stems
from memlib.format.answers import Answer, answer_in
from memlib.format.items import RANK, Claim, claims_in, split_tag
from memlib.format.keys import name_key
from memlib.format.markdown import excerpt, unescape
from memlib.format.names import LONG_TERM_FILE, Stamp, stamp_of
from memlib.format.record import BY_AN_ANSWER, CORRECTIONS_LOG, Record
from memlib.format.references import is_quoted, the_one_meant
from memlib.format.state import said_in
from memlib.lazy import cached_property
from memlib.view.cache import Cache
from memlib.view.catalogue import Catalogue, Sort
from memlib.view.core import Core
from memlib.view.lines import Line
from memlib.view.routing import Routing
from memlib.view.slots import label_of

MOST_KEYWORDS = 4
"""So many of a quotation's rarest keywords find the lines that it is then compared with."""


class Claims:
    """What the `claimants` say that they supersede among the lines, and among those that are `stored`.

    Once a pass has taken a claim, the note that it wrote in the record has the effect instead.
    """

    def __init__(
        self, lines: Sequence[Line], routing: Routing, claimants: Iterable[Line], stored: Catalogue | None = None
    ) -> None:
        self._lines, self._routing, self._stored = lines, routing, stored or Catalogue({}, Cache())
        self._successors: dict[Line, Line] = {}
        self.refused: list[tuple[Line, str]] = []
        """Each line whose claim has no effect, with the reason."""
        for line in claimants:
            if answer := answer_in(line.text):
                self._follow(line, answer)
                continue
            for claim in claims_in(line.text):
                for stamp in claim.stamps or (None,):
                    self._settle(line, claim, stamp)

    @property
    def upheld(self) -> list[tuple[Line, Line]]:
        """Each earlier line, with the one that supersedes it."""
        return list(self._successors.items())

    @property
    def superseded(self) -> set[Line]:
        """The earlier lines that the claims end."""
        return set(self._successors)

    @cached_property
    def _by_reference(self) -> dict[str, list[Line]]:
        found = defaultdict(list)
        for line in self._lines:
            found[line.ref].append(line)
        return found

    def _copies(self, ref: str, new: Line) -> list[Line]:
        """Return the lines with this reference that were there when a new line named it."""
        found = [*self._stored.lines(self._stored.find("ref", [ref])), *self._by_reference.get(ref, ())]
        copies = [old for old in found if old.ref == ref and old.digest != new.digest]
        # An imported line bears its source's date, so only its addendum's name tells that it came later.
        copies = [old for old in copies if not (old.imported and old.waiting and old.source > new.source)]
        return _rather(copies, lambda old: old.time <= new.time)

    def _follow(self, line: Line, answer: Answer) -> None:
        """End the line that an answer says no longer holds. An answer needs no rank: it is the last word."""
        if answer.ruling == "no longer holds":
            new = line._replace(text=f"- {answer.other}" if answer.other else BY_AN_ANSWER)
            for old in self._copies(answer.ref, line):
                if is_quoted(answer.quote, old.text):
                    self._uphold(old, new)

    def _uphold(self, old: Line, new: Line) -> None:
        if not (old.noted or old in self._successors or self._successors.get(new) == old):
            self._successors[old] = new

    def _settle(self, line: Line, claim: Claim, stamp: Stamp | None) -> None:
        """Uphold or refuse one claim, for one of the addenda that it names."""
        speakers = [(line, claim.own)]
        if not claim.own:
            speakers = [*((other, other.text) for other in self._block(line)), (line, claim.remark)]
        if named := self._copies(claim.reference, line) if claim.reference else []:
            meant = the_one_meant(named, claim.target, lambda old: said_in(old.text))
            pairs = [(old, speakers[0][0]) for old in meant]
        else:
            named = self._named(line, claim, stamp)
            is_sure = bool(stamp or claim.quotes) or all(self._shares_subject(old, line) for old in named)
            pairs = _meant(named, speakers, is_sure)
        if not pairs:
            cause = "it is unclear which line that means; quote it" if named else "the record has no such line"
            self.refused.append((line, f"nothing was marked as superseded for {excerpt(claim.target)}: {cause}"))
        for old, new in pairs:
            if not may_supersede(old, new):
                needed = "[corrected]" if _rank(old) == RANK["corrected"] else "[stated] or [corrected]"
                self.refused.append((line, f"{excerpt(old.text)} stands: only a {needed} line can supersede it"))
            else:
                self._uphold(old, new)

    def _block(self, line: Line) -> list[Line]:
        """Return the lines that a claim in a bullet of its own speaks for, the nearest above it first."""
        lines = [*self._stored.lines(self._stored.find("digest", [line.digest])), *self._lines]
        block = [other for other in lines if (other.digest, other.subject) == (line.digest, line.subject)]
        at = block.index(line)
        return [other for other in block[at::-1] + block[at:] if not claims_in(other.text) and other.text[0] != "#"]

    def _candidates(self, claim: Claim, stamp: Stamp | None) -> set[int]:
        """Return the places of the stored lines that a claim may name, by its note, its day, a title or a quotation."""
        if stamp:
            return self._stored.find("day of its note", [stamp.key[:8]])
        if claim.day:
            return self._stored.find("day", [str(claim.day.date())])
        titled = self._stored.find("title", map(name_key, (claim.target, *claim.quotes)))
        return titled.union(*map(self._quotable, claim.quotes))

    def _quotable(self, quote: str) -> Iterable[int]:
        """Return the places of the stored lines that have a quotation's keywords, of which one may be reworded."""
        holders = sorted(map(self._stored.having, keywords(split_tag(quote)[1])), key=len)[:MOST_KEYWORDS]
        if not holders:
            return range(len(self._stored.columns.sorts))
        counts, enough = Counter(chain.from_iterable(holders)), max(len(holders) - 1, 1)
        # Only the start of a long line has keywords.
        return [*(place for place, count in counts.items() if count >= enough), *self._stored.columns.long]

    def _named(self, line: Line, claim: Claim, stamp: Stamp | None) -> list[Line]:
        """Return the lines that fit all that the claim says."""
        found = [
            old
            for old in (*self._stored.lines(self._candidates(claim, stamp)), *self._lines)
            if old.digest != line.digest and not (old.text.startswith("#") or answer_in(old.text))
        ]
        if stamp:
            # A name is used again after a pass. And a clock may be wrong, so the named note may seem the later one.
            found = [old for old in found if _is_from(old, stamp)]
            found = _rather(found, lambda old: bool(old.digest) and old.digest in claim.target)
            found = _rather(found, lambda old: old.time <= line.time)
        else:
            day = claim.day and claim.day.date()
            # Whoever quotes a line has seen it, whatever its date.
            found = [old for old in found if (claim.quotes or old.time <= line.time) and day in (None, old.time.date())]
        titles = {title for title in {old.title for old in found} if _holds(claim.target, title)}
        keys = set(map(name_key, titles))
        if quote := next((quote for quote in claim.quotes if name_key(quote) not in keys), None):
            found = [old for old in found if _holds(_says(old), quote)]
            found = _rather(found, lambda old: old.time <= line.time)
            found = _rather(found, lambda old: stems(own_text(_says(old))[0]) == stems(split_tag(quote)[1]))
            found = _rather(found, lambda old: not old.noted)
        elif stamp or claim.day:
            found = _rather(found, lambda old: old.title in titles)
        else:
            whole = {name_key(text) for text in (claim.target, *claim.quotes)}
            found = [old for old in found if old.title and name_key(old.title) in whole]
        if claim.quotes and not quote:
            found = _rather(found, lambda old: any(_holds(_says(old), each) for each in claim.quotes))
        return _rather(found, lambda old: self._shares_subject(old, line))

    def _shares_subject(self, old: Line, new: Line) -> bool:
        return self._routing.same_subject(old.subject or old.standing or "", new.subject or "")


def unfollowed_answers(core: Core) -> list[Line]:
    """Return the stored answers that end a line, but for which no pass has marked that line and logged it.

    An older memlib, or a person, has absorbed them as plain text.
    """
    catalogue = core.catalogue

    def ends_a_line(line: Line) -> bool:
        answer = answer_in(line.text)
        if not answer or answer.ruling != "no longer holds":
            return False
        copies = catalogue.lines(catalogue.find("ref", [answer.ref]))
        return any(old.ref == answer.ref and old.time <= line.time and not old.noted for old in copies)

    def places() -> list[int]:
        answers = list(filter(ends_a_line, catalogue.lines(catalogue.of_sort(Sort.ANSWER))))
        if not answers:
            return []
        lines = core.lines(LONG_TERM_FILE)
        log = Record(lines).section(CORRECTIONS_LOG)
        rows = [unescape(row) for row in (lines[log.end :] if log else ()) if "is superseded by" in row]
        return [line.place for line in answers if not any(f"({line.source})." in row for row in rows)]

    return catalogue.lines(catalogue.cache.get("unfollowed", catalogue.version, places))


def may_supersede(old: Line, new: Line) -> bool:
    """Whether a line has the rank to supersede another.

    Only the user's own words hide the user's own words, and only a correction hides a correction.
    """
    return _rank(new) >= _rank(old)


def _rank(line: Line) -> int:
    return max(RANK[split_tag(text)[0] or "inferred"] for text in line.text.split("\n"))


def _rather(lines: list[Line], fits: Callable[[Line], bool]) -> list[Line]:
    """Return the lines that fit, or all of them if none does."""
    return list(filter(fits, lines)) or lines


def _meant(named: Sequence[Line], speakers: Sequence[tuple[Line, str]], is_sure: bool) -> list[tuple[Line, Line]]:
    """Pair each new line with the named line that it means.

    That is the only one, or the one with its label, or the one with twice as many words in common as any other.
    """
    closest: dict[Line, list[tuple[int, Line]]] = defaultdict(list)
    for new, text in speakers if named else ():
        about, label = _words(text) - _words(new.subject or ""), label_of(text)
        scores = {old: len(about & _words(_says(old))) for old in named}
        scores |= {old: len(about) * 2 + 2 for old in named if label and label_of(old.text) == label}
        best, second = [*sorted(scores.values(), reverse=True), 0][:2]
        # One word in common is chance, unless the line has few.
        enough = max(2 * second, 1 if is_sure and len(about) <= 3 else 2)
        if best >= enough or (is_sure and len(named) == 1):
            closest[max(named, key=scores.__getitem__)].append((best, new))
    return [(old, max(news, key=lambda scored: scored[0])[1]) for old, news in closest.items()]


def _says(line: Line) -> str:
    """Return a line's text without any claim of its own, whose quotation is another line's."""
    return next((claim.own for claim in claims_in(line.text)), line.text)


def _words(text: str) -> set[str]:
    return content(read(own_text(text)[0]))


def _is_from(line: Line, stamp: Stamp) -> bool:
    own = stamp_of(line.source)
    return bool(own and (own.key == stamp.key or (len(stamp.key) == 8 and own.key.startswith(stamp.key))))


def _holds(text: str, quote: str) -> bool:
    """Whether the text has the quote's words in order, whatever their case and punctuation, around any ellipsis."""
    parts = [stems(part) for part in split_tag(quote)[1].replace("...", "…").split("…")]
    words = f" {' '.join(stems(text))} "
    return any(parts) and all(f" {' '.join(part)} " in words for part in parts if part)
