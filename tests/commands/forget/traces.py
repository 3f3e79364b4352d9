"""A library in which an address has got everywhere, and a search for it that shares nothing with memlib's own."""

import json
import unicodedata

from tests.support import note

ADDRESS, NEW_ADDRESS = "14 Quince Lane", "9 Störgasse"
WORDS = ("quince", "störgasse")
OTHER_LINES = ("[stated] coffee_order: black", "The boiler was serviced in May", "Bins: go out on Tuesday")


def holding(files, *words):
    """The files whose name or bytes have one of the words, in any case, encoding or escape."""
    forms = {unicodedata.normalize(form, word) for word in words or WORDS for form in ("NFC", "NFD")}
    forms |= {each.upper() for each in forms}
    forms |= {json.dumps(each)[1:-1] for each in forms}
    encodings = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
    needles = {each.encode(encoding, "ignore").lower() for each in forms for encoding in encodings} - {b""}
    return sorted(name for name, data in files.items() if any(n in (name.encode() + data).lower() for n in needles))


def live_with_the_address(library):
    """Two passes and a waiting note: an old and a new value, a title, prose, and state that came and went."""
    library.file(
        "home",
        title=f"Moved to {ADDRESS}",
        long=[f"[stated] home_address: {ADDRESS}", *OTHER_LINES[:2], f"A parcel for {ADDRESS.upper()} went astray"],
        short=[f"[stated] Keys: collect at {ADDRESS.lower()}", OTHER_LINES[2], f"Van: due at {ADDRESS}"],
    )
    library.absorb()
    library.correct("home_address", NEW_ADDRESS)
    library.file("home", short="Keys: collected", drop=f"Van: due at {ADDRESS}")
    library.absorb()
    library.file("post", short=f"Redirect: from {ADDRESS} to {NEW_ADDRESS}, for a year")


def late_note(memory, stamp, **blocks):
    (path := memory / f"mem-{stamp}.md").write_bytes(note("home", **blocks))
    return path
