"""The project of the working directory in a context: its own lines and episodes are shown, and no other project's."""

from collections.abc import Sequence
from contextlib import suppress

from memlib.backends.errors import StoreError
from memlib.commands.context.page import BY_SUBJECT, Listing
from memlib.format.episode import Episode
from memlib.format.markdown import one_line
from memlib.format.names import EPISODES
from memlib.lazy import cached_property
from memlib.view.catalogue import Shelf
from memlib.view.episodes import live_episodes
from memlib.view.facts import is_distilled
from memlib.view.project_episodes import ProjectEpisodes
from memlib.view.projects import Workplace
from memlib.view.statements import Statement
from memlib.view.view import View


class ProjectAtHand:
    """Tells which statements and shelves belong to other projects than the directory's. Without a directory none do."""

    def __init__(
        self, view: View, directory: str | None, statements: Sequence[Statement], shelves: Sequence[Shelf]
    ) -> None:
        self._view = view
        subjects = {*(each.subject for each in statements), *(subject for subject, _ in shelves)}
        self._subjects = sorted(filter(None, subjects))
        self.workplace = Workplace(directory, view.core.routing, self._subjects)
        self._elsewhere = set(filter(self.workplace.is_elsewhere, self._subjects))
        namesakes = set(filter(self.workplace.is_namesake, self._subjects))
        distilled = {each.subject or "" for each in statements if each.subject in namesakes and _is_distilled(each)}
        self._anothers = {name for name in distilled if self._claims_to(name) == {False}}
        """The subjects that have this folder's name, but got their distilled facts in another folder of that name."""

    def is_withheld(self, statement: Statement) -> bool:
        """Whether a line is another project's."""
        return statement.subject in self._elsewhere or (
            statement.subject in self._anothers and _is_distilled(statement)
        )

    def withholds_shelf(self, shelf: Shelf) -> bool:
        """Whether the ordinary lines on a shelf are another project's."""
        return shelf[0] in self._elsewhere

    @property
    def explanation(self) -> str:
        """A line that says which project this is, or where that is none, how to read the projects' lines."""
        project = self.workplace.project
        if project and self.workplace.is_in_project:
            return f"File what holds only in this project under the subject “{project.subject}”.\n"
        if any(map(self.workplace.is_project, self._subjects)):
            return "The lines under a project's name hold only in that project.\n"
        return ""

    @property
    def others(self) -> Listing:
        """The names of the projects whose lines are withheld."""
        subjects = sorted(self._elsewhere | self._anothers)
        lines = [f"- {one_line(name)}" for name in dict.fromkeys(map(self._view.core.routing.name, subjects))]
        title = "## Other projects, whose lines do not hold here\n"
        return Listing(title, lines, "other project", BY_SUBJECT, only_names=True)

    def newest_episodes(self, most: int) -> tuple[list[Episode], int]:
        """Return its newest episodes and their number. They are an extra, so a store that fails just now gives none."""
        with suppress(StoreError, OSError):
            return self._episodes.newest(most)
        return [], 0

    def _claims_to(self, subject: str) -> set[bool]:
        with suppress(StoreError, OSError):
            return self._episodes.claims_to(subject)
        return set()

    @cached_property
    def _episodes(self) -> ProjectEpisodes:
        root = self._view.root
        entries = live_episodes(root) if self.workplace.project and root.folder(EPISODES) else []
        return ProjectEpisodes(root, entries, self.workplace)


def _is_distilled(statement: Statement) -> bool:
    return bool(statement.fact and is_distilled(statement.fact))
