"""Which subjects are the project that somebody is working in, and which are other projects."""

from collections.abc import Iterable
from functools import cache

from memlib.format.keys import subject_key
from memlib.format.projects import address_in, is_folder, project_subject
from memlib.local.projects import Project, project_of
from memlib.view.routing import Routing


class Workplace:
    """A library's subjects, as seen from a working directory. With None for that, no project is at hand.

    `subjects` are those that the library has. They are only looked through for a directory that is in no repository.
    `remote` is the repository's URL, where a transcript records it.
    """

    def __init__(
        self, directory: str | None, routing: Routing, subjects: Iterable[str | None] = (), remote: str | None = None
    ) -> None:
        self.project: Project | None = project_of(directory, remote) if directory else None
        self.directory, self._routing = directory, routing
        addresses = (self.project.address, *self.project.folders) if self.project else ()
        self._keys = {routing.key(project_subject(address)) for address in addresses}
        self.is_here = cache(self._is_here)
        """Whether a subject is this very project's."""
        self.is_in_project = bool(self.project and (self.project.is_repository or any(map(self.is_here, subjects))))
        """Whether the directory is known to be a project, unlike a home folder or the one that a server starts in."""

    def is_elsewhere(self, subject: str | None) -> bool:
        """Whether a subject is another project than the one being worked in, so that its lines do not hold here."""
        return self.is_in_project and self.is_project(subject) and not self.is_here(subject)

    def is_project(self, subject: str | None) -> bool:
        """Whether a subject is some project's, by any of its names."""
        return bool(self._addresses(subject))

    def is_namesake(self, subject: str | None) -> bool:
        """Whether a subject has this project's short name, as `kiln` has, and is not known to be another's."""
        names = self.project.names if self.project and subject and not self.is_project(subject) else ()
        return any(self._routing.same_subject(subject or "", name) for name in names)

    def _is_here(self, subject: str | None) -> bool:
        if not (self.project and subject):
            return False
        if self._routing.key(subject) in self._keys:
            return True
        # A folder was taken for a project of its own while it had no repository or remote, or on another machine.
        # A path on a network is not looked at, since that would call on whatever machine a line names.
        paths = (each for each in self._addresses(subject) if is_folder(each) and not each.startswith("//"))
        return any(subject_key(project_of(path).subject) == subject_key(self.project.subject) for path in paths)

    def _addresses(self, subject: str | None) -> list[str]:
        names = (subject, self._routing.name(subject), *self._routing.other_names(subject)) if subject else ()
        return list(filter(None, map(address_in, names)))
