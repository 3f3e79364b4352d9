"""Episodes on each cloud store."""

from datetime import UTC, datetime, timedelta

from memlib import Library
from memlib.commands.distill.episodes import file_episode
from memlib.format.episode import Episode


def test_episodes_are_filed_once_shown_offline_and_archived(remote, offline, tmp_path):
    library, now = Library.open(), datetime.now(UTC)
    old = Episode(now - timedelta(days=40), str(tmp_path), "talk:1", "Rebuilt the flue.")
    for episode in old, old._replace(summary="Again."), Episode(now, str(tmp_path), "talk:2", "Swept up."):
        file_episode(library._root(), episode)
    assert len(library.cleanup(30).archived) == 1
    assert "flue" in library.read(library.search("flue", history=True)[0].file).text
    assert "Swept up." in library.context(directory=tmp_path).text
    with offline():
        shown = Library.open().context(directory=tmp_path).text
    assert ("Swept up." in shown, "flue" in shown) == (True, False)
