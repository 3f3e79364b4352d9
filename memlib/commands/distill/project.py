"""The subject under which a conversation's facts about its project are filed."""

from collections.abc import Iterable, Iterator

from memlib.format.answers import Answer
from memlib.format.keys import subject_key
from memlib.format.projects import address_in
from memlib.view.episodes import archived_episodes, live_episodes
from memlib.view.facts import is_distilled
from memlib.view.project_episodes import ProjectEpisodes
from memlib.view.projects import Workplace
from memlib.view.view import View


def subject_in_use(view: View, directory: str, remote: str | None) -> str:
    """Return the subject that has a project's facts, so that new values meet them, or else the project's own.

    That may be its folder, from before it had a remote, or the folder's bare name, as earlier releases filed them.
    """
    routing, facts = view.core.routing, view.facts.every
    workplace = Workplace(directory, routing, remote=remote)
    assert workplace.project
    own, subjects = workplace.project.subject, sorted({fact.line.subject or "" for fact in facts})
    if any(routing.same_subject(each, own) for each in subjects):
        return own
    if former := next(filter(workplace.is_here, subjects), None):
        return former
    distilled = {fact.line.subject or "" for fact in filter(is_distilled, facts)}
    if namesakes := sorted(filter(workplace.is_namesake, distilled)):
        episodes = ProjectEpisodes(view.root, [*live_episodes(view.root), *archived_episodes(view.root)], workplace)
        return next((name for name in namesakes if episodes.claims_to(name) == {True}), own)
    return own


def joining_answers(view: View, subjects: Iterable[str], own: str) -> Iterator[str]:
    """Yield the lines that make a project's former address another name for its `own` subject, which clones know."""
    for former in filter(address_in, subjects):
        is_answered = frozenset(map(subject_key, (former, own))) in view.facts.answers.subjects
        if not (is_answered or view.core.routing.same_subject(former, own)):
            yield Answer("same subject", former, other=own).text
