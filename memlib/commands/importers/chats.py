"""The conversations of chat exports and transcripts, as distilling takes them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from memlib.commands.distill.conversation import Conversation
from memlib.commands.distill.transcripts import read_transcript
from memlib.commands.importers.exports import CONVERSATION_KEYS, read_conversations
from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.recognising import Kind
from memlib.commands.importers.records import records
from memlib.commands.importers.report import Skips
from memlib.errors import BadInput
from memlib.view.episodes import archived_episodes, live_episodes, read_episodes
from memlib.view.root import Root

_WINDOW = re.compile(r"(.+), turn (\d{1,6})(?: from character \d+)?(?: to (\d{1,6}))?")


def conversations_in(
    files: Sequence[tuple[Kind, SourceFile]], skips: Skips, on_read: Callable[[int], None]
) -> Iterator[Conversation]:
    for kind, file in files:
        if kind is Kind.EXPORT:
            yield from read_conversations(records(file, CONVERSATION_KEYS, skips, on_read), file, skips)
        else:
            yield from _transcript(file, skips)
            on_read(file.size)


def _transcript(file: SourceFile, skips: Skips) -> Iterator[Conversation]:
    name = str(file.name)
    if not file.path:
        skips.damaged(name, "a transcript cannot be read inside an archive: unpack it and import the folder")
        return
    try:
        conversation = read_transcript(file.path)
    except BadInput:
        skips.leave_out(name, "no turn of the user's can be read in it; `memlib distill` on it says more")
        return
    for cause in conversation.damaged:
        skips.damaged(name, cause)
    if _is_cut_off(file):
        skips.damaged(name, "its last line is cut off")
    # A session's file has a name of its own, which a copy keeps, unlike its path.
    yield replace(conversation, id=file.name.name, source=file.name.name, damaged=())


def _is_cut_off(file: SourceFile) -> bool:
    with suppress(OSError), file.open() as stream:
        stream.seek(-min(file.size, 64), os.SEEK_END)
        return file.name.suffix == ".jsonl" and not stream.read().rstrip(b" \t\0").endswith((b"}", b"\n"))
    return False


def not_summarised(conversations: Iterable[Conversation], root: Root) -> Iterator[Conversation]:
    """Leave out those whose every turn the library's episodes cover, as after an import on another machine."""
    spans: defaultdict[str, list[tuple[range, datetime]]] = defaultdict(list)
    for _, episode in read_episodes(root, [*live_episodes(root), *archived_episodes(root)]):
        if window := _WINDOW.fullmatch(episode.source):
            spans[window[1]].append((range(int(window[2]), int(window[3] or window[2]) + 1), episode.time))
    for conversation in conversations:
        found, last = spans.get(conversation.source, ()), conversation.turns[-1].time
        covered = {number for turns, _ in found for number in turns}
        # After an edit, a conversation can have as many turns as before, but they are later ones.
        is_the_same = last and any(abs(time - last) < timedelta(seconds=1) for _, time in found)
        if not (is_the_same and covered.issuperset(range(1, len(conversation.turns) + 1))):
            yield conversation
