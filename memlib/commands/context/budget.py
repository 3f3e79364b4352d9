"""Sharing a number of bytes between the parts of a context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import NamedTuple


class Candidate(NamedTuple):
    text: str
    group: str = ""
    """The subheading that it stands under."""
    aside: str = ""
    """Its date or subject, which survives when the text is cut short."""
    promised: int = 0
    """The bytes of its text that are shown whatever else there is."""

    def shown(self, limit: int) -> str:
        limit = max(limit, self.promised)
        text = self.text if size(self.text) <= limit else clip(self.text, limit).rstrip() + " […]"
        return f"{text} ({self.aside})\n" if self.aside else f"{text}\n"


@dataclass
class Part:
    title: str
    share: float
    candidates: Sequence[Candidate]
    """The most important first."""
    noun: str
    source: str
    """What to read for the rest."""
    beyond: int = 0
    """How many more there are, which could not fit whatever the others leave."""
    groups: dict[str, list[str]] = field(default_factory=dict)
    taken: int = 0
    cut: int = 0
    used: int = 0

    def promise(self, characters: Mapping[str, int], room: int) -> int:
        """Put first this many characters of each group, fewer only if `room` is too small. Returns their bytes."""
        first = _first_of(self.candidates, characters)
        while first and (cost := self._cost(list(first.values()), 0)) > room:
            scale = 0.98 if cost < 1.3 * room else 0.8
            characters = {group: int(count * scale) for group, count in characters.items()}
            first = _first_of(self.candidates, characters)
        self.candidates = [*first.values(), *(each for at, each in enumerate(self.candidates) if at not in first)]
        return self._cost(list(first.values()), 0)

    def fill_promised(self, room: int, limit: int) -> int:
        """Take what was promised. An item that runs past the promise is cut there only when room is short."""
        first = list(takewhile(lambda each: each.promised, self.candidates))
        return self.fill(room, limit if self._cost(first, limit) <= room else 0, until=len(first))

    def _cost(self, first: Sequence[Candidate], limit: int) -> int:
        frame = f"\n## {self.title}\n" + "".join(map(_subheading, {each.group for each in first}))
        return size(frame + "".join(each.shown(limit) for each in first)) if first else 0

    def fill(self, room: int, limit: int, *, until: int | None = None) -> int:
        """Take the next candidates while they fit in `room` more bytes. Returns the bytes spent."""
        before = self.used
        while self.taken < len(self.candidates) and (until is None or self.taken < until):
            candidate = self.candidates[self.taken]
            shown = candidate.shown(limit)
            frame = "" if candidate.group in self.groups else _subheading(candidate.group)
            cost = size(shown + frame + ("" if self.taken else f"\n## {self.title}\n"))
            if self.used + cost > before + room:
                break
            self.groups.setdefault(candidate.group, []).append(shown)
            self.taken, self.used = self.taken + 1, self.used + cost
            self.cut += size(candidate.text) > max(limit, candidate.promised)
        return self.used - before

    @property
    def text(self) -> str:
        groups = "".join(_subheading(group) + "".join(items) for group, items in self.groups.items())
        return f"\n## {self.title}\n{groups}" if groups else ""


def share_out(parts: Sequence[Part], room: int) -> None:
    """Give each part its share, then what the others left. Long items are cut short only if not everything fits."""
    sizes = (size(each.text + each.aside + each.group) + 10 for part in parts for each in part.candidates)
    limit = room if all(total <= room for total in accumulate(sizes)) else max(120, room // 12)
    for part in parts:
        room -= part.fill_promised(room, limit)
    for part in parts:
        # A part's newest item may be larger than its share, and would then keep the whole part out.
        room -= part.fill(room, limit, until=1)
    while wanting := [part for part in parts if part.taken < len(part.candidates)]:
        shares = sum(part.share for part in wanting)
        spent = sum(part.fill(int(room * part.share / shares), limit) for part in wanting)
        spent = spent or next(filter(None, (part.fill(room, limit) for part in wanting)), 0)
        if not spent:
            return
        room -= spent


def size(text: str) -> int:
    return len(text.encode())


def clip(text: str, limit: int) -> str:
    return text[:limit].encode()[:limit].decode(errors="ignore")


def _first_of(candidates: Sequence[Candidate], characters: Mapping[str, int]) -> dict[int, Candidate]:
    """The candidates that hold each group's first characters, by their places."""
    left, first = dict(characters), {}
    for at, each in enumerate(candidates):
        if (count := left.get(each.group, 0)) > 0:
            first[at] = each._replace(promised=size(each.text[:count]))
            left[each.group] -= len(each.text)
    return first


def _subheading(group: str) -> str:
    return f"### {group}\n" if group else ""
