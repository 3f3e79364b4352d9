"""Counts, sizes and spans of time, worded for a person to read."""

from collections.abc import Sequence
from datetime import timedelta


def counted(number: int, one: str, many: str = "") -> str:
    """Word a count, as in `3 notes`. `many` is needed only where the plural is not made with an s."""
    if number == 1:
        return f"1 {one}"
    return f"{number} {many or one + 's'}"


def kilobytes(size: int) -> str:
    return f"{size / 1000:,.1f} KB"


def duration(span: timedelta) -> str:
    """Word a span of time in the largest unit of which there are at least two."""
    for unit in "days", "hours", "minutes":
        number = span // timedelta(**{unit: 1})
        if number >= 2:
            return f"{number} {unit}"
    return "about a minute"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names with commas, and count the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
