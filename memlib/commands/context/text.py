"""The text of a context: what an assistant reads at the start of a conversation, or about one subject."""

import sys
from collections.abc import Iterator, Sequence
from itertools import filterfalse

from memlib.backends import login_notice
from memlib.commands.context.budget import Budget, Extras
from memlib.commands.context.episodes import episode_listing
from memlib.commands.context.local import Context
from memlib.commands.context.page import BRIEF, ContextPage, Listing, clip
from memlib.commands.context.project import ProjectAtHand
from memlib.commands.context.subjects import SubjectLines, about, all_subjects, by_subject, remembered
from memlib.commands.editor.tidy import TidyCheck
from memlib.english.words import WEEKDAYS
from memlib.format.amounts import counted
from memlib.format.imitations import disarmed
from memlib.format.markdown import excerpt, one_line
from memlib.format.names import FIRST_SUBJECT_FILE, START_UP_FILES
from memlib.local.invocation import runnable
from memlib.view.projects import Workplace
from memlib.view.questions import Question, questions
from memlib.view.root import ALARM, local_copy
from memlib.view.routing import Routing
from memlib.view.view import View

SHOWN_QUESTIONS = 2

_NOTHING = Listing("", ())


def context(
    view: View,
    name: str,
    budget: int | None,
    warnings: Sequence[str] = (),
    *,
    recalled: str = "",
    directory: str | None = None,
    shared: Sequence[SubjectLines] = (),
    tidying: TidyCheck | None = None,
    is_a_copy: bool = False,
    profile: int = 800,
    character: int = 1000,
    days: int = 30,
) -> Context:
    """Word what is current in at most `budget` bytes. With no budget, give the files themselves.

    The first claim on the budget goes to `profile` characters of Identity and `character` of Operating Doctrine. The
    `recalled` lines follow the opening, and the `shared` ones are another library's. A `directory` brings its project's
    episodes, and keeps other projects out. A context that `is_a_copy` is read on other days, so it does not call its
    day today. An item that nobody has confirmed for `days` is a question.
    """
    opening, recall = _opening(view, name, warnings, is_a_copy=is_a_copy), _recall_listing(recalled)
    statements = remembered(view, view.notable) if budget else []
    shelves = [*view.concordance.shelves] if budget else []
    project = ProjectAtHand(view, directory, statements, shelves)
    episodes = episode_listing(project, view.zone)
    if budget is None:
        whole = [opening + project.explanation, recall.text, *map(_whole, shared), *_whole_files(view), episodes.text]
        return _result(view, "\n".join(filter(None, whole)), [])

    offer = tidying.offer(view.state) if tidying else ""
    asked = _main_questions(
        [each for each in questions(view, days) if not any(map(project.is_withheld, each.statements))]
    )
    extras = Extras(Listing("", [offer] if offer else []), recall, episodes, _file_listing(view), asked, project.others)
    shown = filterfalse(project.is_withheld, statements), filterfalse(project.withholds_shelf, shelves)
    subjects = [*by_subject(view, *shown), *shared]
    opening += project.explanation if budget >= BRIEF else ""
    page = ContextPage(view, budget, opening, subjects, extras.above, extras.below)
    Budget(view, page, extras, project.workplace).fill({"Identity": profile, "Operating Doctrine": character})
    return _result(view, page.text, page.left_out)


def subject_context(view: View, name: str, subject: str, budget: int | None, recalled: str, days: int) -> Context:
    """Word all that is current about one subject, under any of its names, or as much as fits a `budget`.

    Where nothing is, the text says so and names the subjects that there are.
    """
    opening, budget = _opening(view, name), budget or sys.maxsize
    subjects = by_subject(view, about(view, subject))
    if not subjects:
        return _unknown(view, opening, subject, budget)
    asked = _questions_about(questions(view, days), subjects, view.core.routing)
    extras = Extras(_NOTHING, _recall_listing(recalled), _NOTHING, _NOTHING, asked, _NOTHING)
    page = ContextPage(view, budget, opening, subjects, extras.above, extras.below, detailed=True)
    Budget(view, page, extras, Workplace(None, view.core.routing)).fill_with_one_subject()
    return _result(view, page.text, page.left_out)


def _unknown(view: View, opening: str, subject: str, budget: int) -> Context:
    names = sorted((one_line(each.name) for each in all_subjects(view)), key=str.casefold)
    known = f"The subjects are: {'; '.join(names)}." if names else "The library has no subjects yet."
    answer = (
        f"Nothing is current under {excerpt(subject)}. {runnable('search WORDS')} looks through every line. {known}"
    )
    return _result(view, clip(f"{opening}\n{answer}\n", budget), [])


def _result(view: View, text: str, left_out: Sequence[str]) -> Context:
    return Context(disarmed(text), len(view.root.addenda), left_out, view.held, view.core.problems)


def _opening(view: View, name: str, warnings: Sequence[str] = (), *, is_a_copy: bool = False) -> str:
    """Word the first lines: the library's name, the date, what waits, and whatever is amiss."""
    today = view.now.date()
    day = f"{'As of' if is_a_copy else 'Today is'} {WEEKDAYS[today.weekday()].title()}, {today}."
    waiting = f"{counted(len(view.root.addenda), 'addendum is', 'addenda are')} waiting to be absorbed."
    lines = [f"# Memory: {view.core.index.name or name}", f"{day} {waiting}", *_amiss(view, warnings)]
    return "\n".join(lines) + "\n"


def _amiss(view: View, warnings: Sequence[str]) -> Iterator[str]:
    core, held, offline = view.core, view.held, view.root.store.offline
    if len(view.root.addenda) > ALARM:
        yield f"That is more than {ALARM}: tell the user before anything else, and offer to run {runnable('absorb')}."
    if notice := login_notice(view.root.store.location):
        yield f"{notice} Tell the user before anything else."
    yield from warnings
    if offline:
        yield f"The store cannot be reached, so this is {local_copy(offline, undated=' of unknown age')}."
    yield from (f"Incomplete: {one_line(problem)}" for problem in core.problems)
    yield from (f"{copy.name} is a conflict copy, and is not included." for copy, _ in core.conflict_copies())
    if held:
        more = f" and {len(held) - 3} more" if len(held) > 3 else ""
        yield f"Held, and not included: {', '.join(notice.file for notice in held[:3])}{more}."


def _recall_listing(recalled: str) -> Listing:
    """Split what was recalled into its title and its lines, so that a small budget loses only whole ones."""
    title, *lines = recalled.strip().split("\n- ")
    return Listing(f"{title}\n", [f"- {line}" for line in lines])


def _main_questions(found: Sequence[Question]) -> Listing:
    """List how many questions are open, and then those that matter most."""
    count = f"## {counted(len(found), 'open question')}: memory_review or {runnable('review')} lists and answers them"
    main = (f"- {each.id}: {each.asks} ({' or '.join(each.choices)})" for each in found[:SHOWN_QUESTIONS])
    return Listing("", [count, *main] if found else [])


def _questions_about(found: Sequence[Question], subjects: Sequence[SubjectLines], routing: Routing) -> Listing:
    """List the questions that are about these subjects, or about any of their lines."""
    refs = {each.ref for subject in subjects for each in subject.statements}

    def is_theirs(question: Question) -> bool:
        if question.statements:
            return any(each.ref in refs for each in question.statements)
        return any(routing.same_subject(name, subject.name) for name in question.subjects for subject in subjects)

    lines = [f"- {each.id}: {each.text}" for each in found if is_theirs(each)]
    return Listing(
        f"## Open questions: memory_review or {runnable('review')} answers them\n", lines, "question", "review"
    )


def _file_listing(view: View) -> Listing:
    rows = [f"- {row.name}: {row.read}" for row in view.core.rows if row.number >= FIRST_SUBJECT_FILE]
    return Listing("## Subject files: read one when the work touches it\n", rows, "subject file", "index")


def _whole(subject: SubjectLines) -> str:
    """Word a subject of another library, to stand beside whole files."""
    lines = [f"===== {one_line(subject.name)} ====="]
    for each in subject.statements:
        lines.append(each.text + each.remarks(None) + (f" (under “{each.heading}”)" if each.heading else ""))
    return "\n".join(lines) + "\n"


def _whole_files(view: View) -> Iterator[str]:
    """Yield the start-up files and the waiting addenda, and a subject file that the index cannot lead to yet."""
    core = view.core
    numbers = [*START_UP_FILES, *(row.number for row in core.coming_rows)]
    files = [(core.files[number].name, "\n".join(core.lines(number))) for number in numbers if number in core.files]
    for name, text in [*files, *((note.name, note.text) for note in view.notes)]:
        yield f"===== {name} =====\n{text.rstrip()}\n"
