"""When files last changed. A checkout stamps each file with its own time, so history has to be asked."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
from contextlib import suppress
from datetime import UTC, datetime

from memlib.backends.git.repository import Repository

_SAME_EVENT_SECONDS = 60


def modified(on_disk: float, committed: int | None = None) -> datetime:
    """The file's own time, unless it is so much later than its commit that a checkout must have set it."""
    checked_out = committed is not None and on_disk - committed > _SAME_EVENT_SECONDS
    return datetime.fromtimestamp(committed if committed is not None and checked_out else on_disk, UTC)


def commit_times(repository: Repository, tip: str, folder: str) -> dict[str, int]:
    """When each file directly in the folder was last committed. A cache leaves only new commits to be read."""
    cache = repository.own_dir / f"times-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.json"
    try:
        known_tip, times = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        known_tip, times = None, {}
    if known_tip == tip:
        return dict(times)
    span = [tip, f"^{known_tip}"] if known_tip else [tip]
    pattern = posixpath.join(re.sub(r"[*?\[\\]", r"\\\g<0>", folder), "*")
    options = ("--reverse", "--name-status", "--format=%x01%at", "--ignore-missing")
    fields, time = iter(repository.log(*options, *span, "--", f":(glob){pattern}")), 0
    for field in fields:
        if field.startswith("\x01"):
            time = int(field[1:] or 0)
        elif field.strip() == "D":
            times.pop(next(fields), None)
        else:
            times[next(fields)] = time
    with suppress(OSError):
        repository.own_dir.mkdir(exist_ok=True)
        cache.write_text(json.dumps([tip, times]), encoding="ascii")
    return dict(times)
