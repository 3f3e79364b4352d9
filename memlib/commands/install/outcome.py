"""What installing or uninstalling did, or in a dry run would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Change(NamedTuple):
    action: Literal["create", "change", "remove"]
    path: str
    parts: Sequence[str]
    """memlib's own entries, in words. The rest of a settings file may hold secrets, so it is never shown."""


@dataclass(frozen=True)
class Setup:
    client: str
    dry_run: bool
    changes: Sequence[Change]
    proofs: Sequence[str] = ()
    steps: Sequence[str] = ()
    """What is left for the user to do."""
    notices: Sequence[str] = ()
    instruction: str | None = None
    """The connector's standing instruction."""
