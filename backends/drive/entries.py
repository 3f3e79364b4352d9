"""Drive's descriptions of files, and the entries that they become."""

from __future__ import annotations

import hashlib
from datetime import datetime
from typing import Any

from memlib.backends.errors import NotFound
from memlib.backends.store import Entry

Description = dict[str, Any]
"""A file resource of version 3 of the API, with `FIELDS`."""

NATIVE = "application/vnd.google-apps."
FOLDER, DOCUMENT, SHORTCUT = f"{NATIVE}folder", f"{NATIVE}document", f"{NATIVE}shortcut"

_COMMON = "id,mimeType,version,headRevisionId,md5Checksum,capabilities(canEdit,canAddChildren)"
FIELDS = f"{_COMMON},name,parents,size,createdTime,modifiedTime,trashed,driveId,resourceKey,shortcutDetails"
V2_FIELDS = f"{_COMMON},title,parents(id),fileSize,createdDate,modifiedDate,labels(trashed),etag"


def from_v2(file: dict[str, Any]) -> Description:
    return file | {
        "name": file["title"],
        "parents": [parent["id"] for parent in file.get("parents", ())],
        "size": file.get("fileSize"),
        "createdTime": file["createdDate"],
        "modifiedTime": file["modifiedDate"],
        "trashed": file["labels"]["trashed"],
    }


def entry_of(file: Description) -> Entry:
    """Raises `NotFound` for what is in the trash, which Drive describes like anything else."""
    if file["trashed"]:
        raise NotFound(f"{file['name']} is in Google Drive's trash. Restore it there if it is still needed.")
    type, checksum = file["mimeType"], file.get("md5Checksum")
    # `version` also rises on changes that nobody can see, so it serves only where there is no revision. A shortcut's
    # says nothing of its target, and a Doc's size is not that of its export.
    version = f"{file.get('headRevisionId', '')}:{checksum}" if checksum else file["version"]
    return Entry(
        id=file["id"],
        name=file["name"],
        parent=next(iter(file.get("parents", ())), ""),
        kind="folder" if type == FOLDER else "document" if type == DOCUMENT else "file",
        size=int(file["size"]) if checksum else None,
        modified=datetime.fromisoformat(file["modifiedTime"]),
        created=datetime.fromisoformat(file["createdTime"]),
        version=None if type == SHORTCUT else version,
        checksum=checksum,
        writable=file.get("capabilities", {}).get("canAddChildren" if type == FOLDER else "canEdit", True),
    )


def target_of(file: Description) -> tuple[str, str]:
    """The ID and type of what a shortcut points to, or else of the file itself."""
    details = file.get("shortcutDetails")
    return (details["targetId"], details["targetMimeType"]) if details else (file["id"], file["mimeType"])


def md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
