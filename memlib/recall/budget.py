"""Sharing a number of bytes between the parts of a context."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple


class Candidate(NamedTuple):
    text: str
    group: str = ""
    """The subheading that it stands under."""
    aside: str = ""
    """Its date or subject, which survives when the text is cut short."""

    def shown(self, limit: int) -> str:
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

    def fill(self, room: int, limit: int, *, first_only: bool = False) -> int:
        """Take the next candidates while they fit in `room` more bytes. Returns the bytes spent."""
        before = self.used
        while self.taken < len(self.candidates) and not (first_only and self.taken):
            candidate = self.candidates[self.taken]
            shown = candidate.shown(limit)
            frame = "" if candidate.group in self.groups else _subheading(candidate.group)
            cost = size(shown + frame + ("" if self.taken else f"\n## {self.title}\n"))
            if self.used + cost > before + room:
                break
            self.groups.setdefault(candidate.group, []).append(shown)
            self.taken, self.used = self.taken + 1, self.used + cost
            self.cut += size(candidate.text) > limit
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
        # A part's newest item may be larger than its share, and would then keep the whole part out.
        room -= part.fill(room, limit, first_only=True)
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


def _subheading(group: str) -> str:
    return f"### {group}\n" if group else ""
