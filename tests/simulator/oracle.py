"""What must be true at the end. This imports nothing from memlib: it counts words in the raw files.

Every line that an actor writes holds a word found nowhere else, such as `long007x`.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

_WORD = re.compile(rb"(?:long|state|hand|pointer)\d{3}x")
_QUOTING = re.compile("- Reported as resolved: .*|.*“.*".encode())
_CORE = ("00-index.md", "01-long-term.md", "02-short-term.md", "03-boat.md")

_PASS = re.compile(rb"pass (\d{4}-\w{6}) \(")
OVERWRITTEN = "a connector wrote over a waiting note"
ADDED_IN_THE_ARCHIVE = "a connector added to a note that had just been archived"
ARCHIVED_AFTER_UNDO = "a move by a pass that had lost its lease landed after an undo"
SAVED_IN_THE_GAP = "a save fell between a folder's comparison and rename"
SAVED_OVER = "the person saved over an edit of their own"
LOG_SAVED_OVER = "an editor saved old versions over both a pass's text and its row in the log"
RENAMED_IN_THE_ARCHIVE = "the sync client renamed a note in the archive before its pass could check it"
DISCARDED = "the sync client discarded a person's edit, or a connector's note that had no suffix"
LEAVES_A_TRACE = {RENAMED_IN_THE_ARCHIVE, ADDED_IN_THE_ARCHIVE, ARCHIVED_AFTER_UNDO, LOG_SAVED_OVER}
"""No pass notices these, but `doctor --fix` must find them and bring the lines back."""


def words_in(data):
    return [word.decode() for word in _WORD.findall(data)]


def _lost(gone, kept):
    """The words of the lines that are in `gone` and not in `kept`. A quotation of a line is not the line."""
    return set(words_in(_QUOTING.sub(b"", gone))) - set(words_in(_QUOTING.sub(b"", kept)))


def own_part(note):
    """An addendum without its drop line or answer, which quotes another's word."""
    return re.sub(b'- ".*|.*\xe2\x80\x9c.*', b"", note)


@dataclass
class Line:
    file: str
    """Where it belongs."""
    acknowledged: bool = False
    may_leave: bool = False
    """For state: some note gave its label with `(now)`, or dropped it."""
    forgotten: bool | None = None
    """Whether it must be in no file. False where it may or may not be, and None where nobody has begun a forget."""
    is_quoted: bool = False
    """Whether a drop line, an answer or a longer version of its note has it, which may count as saying it again."""
    excuse: str | None = None
    """What happened in the schedule that no store could have kept it through."""


@dataclass
class Ledger:
    """What the actors wrote and were told."""

    lines: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)
    """The bytes of each acknowledged addendum."""
    plainly_named: list = field(default_factory=list)
    """The bytes of each addendum that a connector named without a suffix."""
    saves: list = field(default_factory=list)
    """The bytes of each save by the person."""
    labels: dict = field(default_factory=dict)
    """The words of the state items of each subject and label."""
    replacing: set = field(default_factory=set)
    unlogged: list = field(default_factory=list)
    """The words of each pass whose row in the log was saved over."""
    saved_away: set = field(default_factory=set)

    def word(self, kind, file):
        word = f"{kind}{len(self.lines):03}x"
        self.lines[word] = Line(file)
        return word

    def label(self, word, subject, label, replaces=False):
        """Clocks may be days off, so a `(now)` may end any other item with its label, even one that is filed later."""
        peers = self.labels.setdefault((subject, label), [])
        peers.append(word)
        self.replacing.update([word] if replaces else [])
        for peer in peers:
            self.lines[peer].may_leave |= any(other != peer and other in self.replacing for other in peers)

    def acknowledge(self, words):
        for word in words:
            self.lines[word].acknowledged = True

    def saved_over(self, name, gone, kept, files):
        """A pass's lines are excused once stale saves have struck both them and that pass's row in the log.

        Its pointers went with that row.
        """
        if name == "00-index.md":
            lost = set(_PASS.findall(gone)) - set(_PASS.findall(kept))
            manifests = [data for _, data in files if any(b'"pass_id": "%s"' % each in data for each in lost)]
            self.unlogged += (set(words_in(data)) for data in manifests)
        else:
            self.saved_away.update(_lost(gone, kept))
        for words in (words for words in self.unlogged if words & self.saved_away):
            for word in (word for word in words if word in self.saved_away or word.startswith("pointer")):
                self.lines[word].excuse = self.lines[word].excuse or LOG_SAVED_OVER

    def excuse(self, reason, gone, kept, kind=""):
        """The lines that were in the bytes `gone` and are not in `kept` may be missing at the end."""
        for word in _lost(gone, kept):
            if word.startswith(kind):
                self.lines[word].excuse = reason


def judge(ledger, files):
    """Given every file's path and bytes, returns the violations, and the excuses used for what is missing."""
    violations = [
        f"{path} is left in the root" for path, _ in files if not re.search("/|^forgotten", path) and path not in _CORE
    ]
    places = {}
    for path, data in files:
        for word in words_in(_QUOTING.sub(b"", data)) if path in _CORE else ():
            places.setdefault(word, []).append(path)
    departed = _departed(files)
    archived = [data for path, data in files if path.startswith("absorbed/mem-")]
    excuses = Counter()
    for word, line in ledger.lines.items():
        found = places.get(word, [])
        if found not in ([], [line.file]):
            violations.append(f"{word} belongs once in {line.file} and stands in {', '.join(found)}")
        elif found or not line.acknowledged or line.forgotten is not None or (line.may_leave and word in departed):
            continue
        elif not line.excuse:
            violations.append(f"{word} was acknowledged and is not in {line.file}")
        else:
            excuses[line.excuse] += 1
    for note in ledger.notes:
        words = words_in(own_part(note))
        parts = [note]
        if any(ledger.lines[word].forgotten is not None for word in words_in(note)):
            words = [word for word in words if ledger.lines[word].forgotten is None]
            parts = [word.encode() for word in words]
        if not all(any(part in data for data in archived) for part in parts):
            if all(ledger.lines[word].excuse in (OVERWRITTEN, DISCARDED) for word in words):
                excuses[ledger.lines[words[0]].excuse] += 1
            else:
                violations.append(f"the addendum with {words[0]} was acknowledged and is not in the archive")
    return violations, excuses


def revived(ledger, files):
    """The violations where a file has a word whose forget was acknowledged."""
    return _traces([word for word, line in ledger.lines.items() if line.forgotten and not line.is_quoted], files)


def _traces(words, files):
    return [
        f"{word} was forgotten and stands in {path}" for word in words for path, data in files if word.encode() in data
    ]


@dataclass
class Truth:
    """What must be current where one thing happened at a time. Long lines share one key, and state lines one label."""

    current: dict = field(default_factory=dict)
    """For each current word, whether it is pinned. None until somebody says, since a value may inherit a pin."""
    said: set = field(default_factory=set)
    """Every value that the key has had."""
    forgotten: set = field(default_factory=set)

    def say(self, word, replaces):
        if replaces:
            self._end(word[:4])
        self.current[word] = None
        self.said.update([word] if word.startswith("long") else [])

    def answer(self, word, ruling):
        if ruling == "no longer holds":
            del self.current[word]
        elif "pinned" in ruling:
            self.current[word] = ruling == "pinned"

    def forget(self):
        self._end("long")
        self.forgotten |= self.said

    def _end(self, kind):
        self.current = {word: pinned for word, pinned in self.current.items() if not word.startswith(kind)}

    def differences(self, shown):
        """The violations, given whether each word that a read shows is pinned."""
        lost = [
            f"{word} was acknowledged, is the latest, and is not shown" for word in self.current if word not in shown
        ]
        stale = [f"{word} has ended and is shown" for word in shown if word not in self.current]
        pins = [f"{word} has the wrong pin" for word in shown if self.current.get(word) not in (None, shown[word])]
        return lost + stale + pins

    def traces(self, files):
        return _traces(sorted(self.forgotten), files)


def _departed(files):
    """The words of the items that left state, by the manifests of the passes that were not undone."""
    manifests = [
        json.loads(data.rpartition(b"```json")[2].rstrip().removesuffix(b"```"))
        for path, data in files
        if path.startswith("absorbed/pass-")
    ]
    manifests = [manifest for manifest in manifests if "pass_id" in manifest]
    undone = {manifest["undoes"] for manifest in manifests}
    departures = (each for one in manifests if one["pass_id"] not in undone for each in one["departures"])
    return {word for each in departures if each["reason"] for word in words_in(each["text"].encode())}
