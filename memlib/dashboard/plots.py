"""A figure over the passes, as SVG path data in a box of 100 by 100."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.browse.log import PastPass


class Plot(NamedTuple):
    line: str
    dots: str
    bars: str
    values: Sequence[int]
    first: datetime | None
    last: datetime | None


def plot(passes: Sequence[PastPass], figure: str) -> Plot | None:
    """From zero to the largest value, over the passes that recorded this figure."""
    known = [each for each in passes if getattr(each, figure) is not None]
    if not known:
        return None
    values: list[int] = [getattr(each, figure) for each in known]
    step, most = 100 / len(values), max(*values, 1)
    points = [(step * (at + 0.5), 100 - 100 * value / most) for at, value in enumerate(values)]
    half = min(step * 0.32, 4)
    return Plot(
        line="M" + "L".join(f"{x:.2f} {y:.1f}" for x, y in points),
        dots="".join(f"M{x:.2f} {y:.1f}h0" for x, y in points),
        bars="".join(f"M{x - half:.2f} 100V{y:.1f}h{2 * half:.2f}V100z" for x, y in points),
        values=values,
        first=known[0].time,
        last=known[-1].time,
    )
