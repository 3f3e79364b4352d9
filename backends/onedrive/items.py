"""Graph's drive items: their addresses, the names that they can have, and their descriptions as entries.

An item's ID means something only within its drive. IDs in the store's own drive are plain, as a connector writes them
in the index. A shared folder that was added to it lies in another drive: it, and what is in it, are `<drive>/<item>`.
"""

from __future__ import annotations

import re
from base64 import b64encode
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from memlib.backends.errors import BadName, NotFound
from memlib.backends.onedrive.api import Json, garbled
from memlib.backends.store import Entry, check_name

SELECT = "$select=id,name,size,cTag,eTag,createdDateTime,lastModifiedDateTime,parentReference,file,remoteItem,deleted"
ID = re.compile(r"(?:(?P<drive>\w[\w!.-]*)/)?(?P<item>\w[\w!.-]*)", re.ASCII)

_FORBIDDEN = re.compile(r'["*:<>?|\x00-\x1f\ud800-\udfff]|^ |^~\$|[ .]$')
_LONGEST_NAME = 255

_WIDTH = 160
_SHIFT = 11
_BLOCK = _WIDTH * 256


class ItemAddress(NamedTuple):
    """Where Graph finds an item: its drive, and its ID there."""

    drive: str
    """The drive's ID. Empty for the user's own."""
    item: str

    @classmethod
    def of(cls, id: str, drive: str = "") -> ItemAddress:
        """Return the address that an ID stands for, in a store on this drive."""
        if not (parts := ID.fullmatch(id)):
            raise NotFound(f"{id!r} is not a OneDrive ID.")
        return cls(parts["drive"] or drive, parts["item"])

    def __str__(self) -> str:
        return f"{self.drive}/{self.item}".removeprefix("/")

    @property
    def path(self) -> str:
        return f"/drives/{self.drive}/items/{self.item}" if self.drive else f"/me/drive/items/{self.item}"

    def child(self, name: str) -> str:
        """Return the path by which Graph finds a name in this folder."""
        return f"{self.path}:/{quote(name, safe='')}:"


def can_hold(name: str) -> bool:
    """Tell whether OneDrive allows this name. Raises `BadName` for what is a path rather than a name."""
    check_name(name)
    return len(name) <= _LONGEST_NAME and not _FORBIDDEN.search(name)


def holdable(name: str) -> str:
    """Return the name, or raise `BadName` if OneDrive does not allow it."""
    if not can_hold(name):
        raise BadName(
            f'OneDrive cannot hold the name {name!r}. Choose one of up to {_LONGEST_NAME} characters without " * : < > '
            "? or |, that neither starts with a space or ~$ nor ends with a space or a dot."
        )
    return name


def entry_of(item: Json, reached_by: str, *, written: bool = False) -> Entry:
    """Describe an item. `reached_by` is the ID that was asked about, whose drive the item shares."""
    drive = reached_by.rpartition("/")[0]
    try:
        id, parent = ItemAddress(drive, item["id"]), item.get("parentReference", {}).get("id")
        if "deleted" in item:
            raise NotFound(f"{item.get('name', id)} is in OneDrive's recycle bin.")
        if remote := item.get("remoteItem"):
            id, item = ItemAddress(remote["parentReference"]["driveId"], remote["id"]), remote | item
        is_file = "file" in item
        size = item["size"] if is_file else None
        hashes = item["file"].get("hashes", {}) if is_file else {}
        checksum = quick_xor_hash(b"") if size == 0 else hashes.get("quickXorHash")
        return Entry(
            id=str(id),
            name=item["name"],
            parent=str(ItemAddress(drive, parent) if parent else id),
            kind="file" if is_file else "folder",
            size=size,
            modified=datetime.fromisoformat(item["lastModifiedDateTime"]),
            created=datetime.fromisoformat(item["createdDateTime"]),
            version=checksum or content_tag(item),
            checksum=checksum,
        )
    except (KeyError, ValueError, TypeError, AttributeError):
        raise garbled(item.get("name", reached_by), writes=written) from None


def content_tag(item: Json) -> str:
    """Return the tag that is meant to follow an item's content. It serves as a version only where there is no hash.

    The cTag can stay as it was when an old version is restored, and move by itself after an upload. The eTag also
    changes with a move.
    """
    return str(item.get("cTag") or item["eTag"])


def quick_xor_hash(data: bytes) -> str:
    """Return quickXorHash, the one content hash that every kind of drive reports.

    Byte number i is rotated left by 11·i bits within 160 and XORed in; the length goes in at bit 96.
    """
    # Bytes that are 160 apart get the same rotation, so they are first XORed together, as large integers.
    columns = _folded(_folded(data, _BLOCK), _WIDTH)
    spread = 0
    for place, byte in enumerate(columns):
        spread ^= byte << (place * _SHIFT % _WIDTH)
    digest = (spread % (1 << _WIDTH)) ^ (spread >> _WIDTH) ^ (len(data) << 96)
    return b64encode(digest.to_bytes(_WIDTH // 8, "little")).decode()


def _folded(data: bytes, size: int) -> bytes:
    """Return the XOR of the data's pieces of this size."""
    total = 0
    for start in range(0, len(data), size):
        total ^= int.from_bytes(data[start : start + size], "little")
    return total.to_bytes(min(size, len(data)), "little")
