"""Which one machine absorbs on schedule in a synced folder, where a lease cannot keep two passes apart.

A machine claims the turn with a file that only it writes, so claims never conflict. The highest turn holds. Its file's
time is renewed while its runs succeed, and once that has stopped for days another machine claims the next turn.
"""

import socket
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from memlib.backends.errors import NotFound
from memlib.backends.store import Content, Entry
from memlib.clock import Clock
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter, write_front_matter
from memlib.format.manifest import NewerFormat
from memlib.format.markdown import one_line
from memlib.format.names import ABSORBER, digest
from memlib.format.times import read_time, write_time
from memlib.local import activity, folders, platforms
from memlib.view.root import Root

FORMAT = 1
RENEWAL = timedelta(hours=12)
"""How often the machine that has the turn says that it is still there."""
DOUBT = timedelta(days=2)
"""After this long without doing so, it lets the sync client catch up before it absorbs again."""
SILENCE = timedelta(days=3)
"""After this long, another machine takes over."""
_MAX_BYTES = 10_000


class Absorber(NamedTuple):
    """A machine that claims to absorb on schedule. Of two with one number, the order of `machine` decides."""

    number: int
    machine: str
    name: str
    """The machine's host name, for people."""
    renewed: datetime
    entry: Entry


class Absorbers:
    """The machines that claim to absorb a library, as this one sees them."""

    def __init__(self, root: Root, now: datetime) -> None:
        self._store, self._now, self._machine = root.store, now, _this_machine()
        files = [entry for entry in root.files if entry.name.startswith(ABSORBER)]
        contents = (each for each in root.store.read_many(files, _MAX_BYTES) if isinstance(each, Content))
        self._absorbers = sorted(filter(None, map(_read_claim, contents)), key=lambda absorber: absorber[:4])

    @property
    def other(self) -> Absorber | None:
        """The claim that holds, if it is another machine's."""
        return self._absorbers[-1] if self._absorbers and self._absorbers[-1].machine != self._machine else None

    def may_absorb(self) -> bool:
        """Return whether this machine has the turn, and claim it for the next run if nobody else uses it.

        A new claim must first reach the other machines. And what looks like their silence may be this machine's own
        sleep, of which the sync client has yet to catch up.
        """
        if self.other and not self._is_silent(self.other):
            return False
        if self.other or not self._absorbers or self._now - self._absorbers[-1].renewed > DOUBT:
            self.take_turn()
            return False
        return True

    def take_turn(self) -> None:
        """Claim the turn, or renew this machine's claim, and remove the claims that it outranks."""
        number = self._absorbers[-1].number + bool(self.other) if self._absorbers else 1
        host, name = one_line(socket.gethostname()), f"{ABSORBER}{self._machine}.md"
        data = _write_claim(number, self._machine, host, self._now).encode()
        if found := self._store.find(self._store.root, name):
            entry = self._store.replace(self._store.read(found[0], _MAX_BYTES).entry, data)
        else:
            entry = self._store.create(self._store.root, name, data)
        self._remove([absorber for absorber in self._absorbers if absorber.entry.name != name])
        self._absorbers = [Absorber(number, self._machine, host, self._now, entry)]

    def renew_turn(self) -> None:
        """Say that this machine, which has the turn, is still there, if that is due."""
        if len(self._absorbers) > 1 or abs(self._now - self._absorbers[-1].renewed) > RENEWAL:
            self.take_turn()

    def give_up_turn(self) -> None:
        """Remove this machine's claim, so that another need not wait for its silence."""
        self._remove([absorber for absorber in self._absorbers if absorber.machine == self._machine])

    def _remove(self, absorbers: list[Absorber]) -> None:
        for absorber in absorbers:
            with suppress(NotFound):
                self._store.trash(absorber.entry)

    def _is_silent(self, absorber: Absorber) -> bool:
        """Whether a claim has gone unrenewed for days. Its clock may be ahead, so when it was first seen counts too."""
        renewed, noted = write_time(absorber.renewed), activity.kept("absorber", self._store.location)
        seen = (noted.get("renewed") == renewed and read_time(str(noted.get("seen")))) or self._now
        activity.keep("absorber", self._store.location, renewed=renewed, seen=write_time(min(seen, self._now)))
        return self._now - min(absorber.renewed, seen) > SILENCE


def _this_machine() -> str:
    """Return a lasting name for this installation. Two machines may have one host name, user name and home folder."""
    if not activity.kept("absorber", ""):
        activity.keep("absorber", "", token=Clock().token())
    return digest(repr([platforms.host_id(), str(folders.data_home()), activity.kept("absorber", "")]))


def _write_claim(number: int, machine: str, host: str, now: datetime) -> str:
    fields = {"memlib": str(FORMAT), "turn": str(number), "machine": machine, "name": host, "renewed": write_time(now)}
    return (
        f"{write_front_matter(fields)}# The machine that absorbs\n\n"
        "Only the machine named above absorbs on schedule. To move that to another, run "
        "`memlib schedule --take-over` there.\n"
    )


def _read_claim(content: Content) -> Absorber | None:
    """Read a claim. A file that is damaged, or is somebody's own, is none. Raises `NewerFormat`."""
    with suppress(NotText, KeyError, ValueError):
        matter = read_front_matter(read_text(content.data).split("\n"), 0)
        fields = (matter and matter.fields) or {}
        if int(fields["memlib"]) > FORMAT:
            raise NewerFormat(f"A newer memlib has written {content.entry.name}. Upgrade memlib.")
        if renewed := read_time(fields["renewed"]):
            return Absorber(
                int(fields["turn"]), fields["machine"], fields.get("name", "unnamed"), renewed, content.entry
            )
    return None
