"""`briefing.md`, for assistants that have no memlib."""

from memlib.commands.context.briefing import write_briefing
from tests.support import text


def start(library):
    return write_briefing(library._root(), library._clock.now(), library.name, 9000, create=True)


def test_each_pass_refreshes_the_briefing_in_the_same_file_within_the_budget(memory, library):
    start(library)
    path = memory / "briefing.md"
    inode = path.stat().st_ino
    library.file("garden", long=[f"[stated] rule {number} {'word ' * 30}" for number in range(100)])
    result = library.absorb()
    assert result.pass_id in text(path) and "rule 0" in text(path)
    assert (path.stat().st_ino, path.stat().st_size <= 9000) == (inode, True)
    written = path.read_bytes()
    library.absorb()
    assert path.read_bytes() == written
    library.undo()
    assert "1 addendum is waiting" in text(path)


def test_no_briefing_is_made_unasked_and_somebodys_own_file_is_left_alone(memory, library):
    library.file("garden", long="a line")
    library.absorb()
    assert not (memory / "briefing.md").exists()
    (memory / "briefing.md").write_text("Notes for Monday's briefing")
    assert start(library) is None
    library.file("garden", long="another")
    library.absorb()
    assert text(memory / "briefing.md") == "Notes for Monday's briefing"
