"""Results in pages that are small enough for no client to cut them. Clients count bytes, so this does too."""

from memlib.errors import BadInput

LIMIT = 8900
"""The most bytes in one result."""
QUERY = "?page="
"""How an address, which takes no arguments, asks for a page."""
_HEADING = 600
"""The bytes that are kept free for a page's heading."""
_CUT = "\n[…] The rest is left out, to keep this result short."


def split(text: str, size: int = LIMIT - _HEADING) -> list[str]:
    """Split a text into pieces of at most `size` bytes. Each ends with a line, unless that wastes half of it."""
    data = text.encode(errors="replace")
    pieces = []
    start = 0
    while len(data) - start > size:
        line_feed = data.rfind(b"\n", start + size // 2, start + size)
        end = line_feed + 1 if line_feed >= 0 else start + size
        while data[end] & 0xC0 == 0x80:  # Inside a character.
            end -= 1
        pieces.append(data[start:end].decode())
        start = end
    return [*pieces, data[start:].decode()]


def page(name: str, text: str, number: int, how: str) -> str:
    """Return one page of a text exactly as it stands, under one line of heading. Raises `BadInput`.

    `how` is the words that, followed by a number, tell the reader how to ask for the next page.
    """
    pieces = split(text)
    if not 1 <= number <= len(pieces):
        raise BadInput(f"{name} has no such page. Ask for one from 1 to {len(pieces)}.")
    more = f" For the next, {how}{number + 1}." if number < len(pieces) else ""
    heading = f"{split(' '.join(name.split()), _HEADING // 2)[0]}, page {number} of {len(pieces)}.{more}"
    return f"{heading}\n{pieces[number - 1]}"


def number(text: str) -> int:
    """Read the number of the page that an address asks for. What is not a number gives 0, which no file has."""
    if not text:
        return 1
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def fitted(text: str) -> str:
    """Cut a text down to one result if it is longer, and say that it was cut."""
    whole, *rest = split(text, LIMIT)
    if not rest:
        return whole
    return split(text, LIMIT - len(_CUT.encode()))[0].rstrip("\n") + _CUT
