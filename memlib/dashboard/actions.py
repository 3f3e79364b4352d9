"""What each button does. An action's name is the address to which its form is sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from threading import Thread

from memlib import messages
from memlib.backends import scheme_of
from memlib.commands.file import Receipt
from memlib.commands.forget.report import Forgotten
from memlib.commands.review import Answered
from memlib.commands.reword import as_written, bare_words
from memlib.config import Config
from memlib.dashboard.layout import Query
from memlib.dashboard.wording import COMMAND, OPEN
from memlib.english.dates import vague_day
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.amounts import counted
from memlib.format.items import is_lead_in, without_bullet
from memlib.format.markdown import excerpt
from memlib.format.names import digest
from memlib.format.references import references_in
from memlib.library import Library

WRITER = "dashboard"
LOGIN_SECONDS = 60
"""How long the Log in button waits for the user to finish in the service's page. The login goes on after that."""


@dataclass(frozen=True)
class Outcome:
    """What came of an action, and the page to show it on: by default the one that its form was on."""

    said: str = ""
    notices: Sequence[object] = ()
    page: str = ""
    query: Query = field(default_factory=dict)
    failure: str = ""
    """Why it was not done."""
    form: Query = field(default_factory=dict)
    """The fields that the page is to go on with."""
    related: Sequence[str] = ()
    """The references of the lines that a note may have finished."""
    instruction: str | None = None
    """A text for the user to copy."""
    ended: Query = field(default_factory=dict)
    """The fields with which `restore` puts back the line that was just ended."""


Action = Callable[[Library, Query], Outcome]


# Notes and lines


def add(library: Library, form: Query) -> Outcome:
    """File each line of the text: as something that lasts, as a task, or as how things stand."""
    kind, day, subject = form.get("kind", "lasting"), form.get("day"), form.get("subject", "").strip()
    lines = [*filter(None, (without_bullet(line).strip() for line in form.get("text", "").splitlines()))]
    if not (subject and lines):
        raise BadInput("Nothing was saved. A note needs both who or what it is about, and some words.")
    opening, before_day = {"task": (OPEN, "by"), "now": ("", "on")}.get(kind, ("[stated] ", "from"))
    ending = (f" {before_day} {day}" if day else "") + (" (always)" if "pinned" in form else "")
    # A line such as "Shopping:" only heads those below it.
    items = [line if is_lead_in(line) else opening + (line.rstrip(".") + ending if ending else line) for line in lines]
    long, short = (None, items) if kind in ("task", "now") else (items, None)
    receipt = library.file(subject, writer=WRITER, long=long, short=short)
    # An effect that cites a line asks the writer to settle something, which the page does with buttons.
    notices = [*(each for each in receipt.effects if not references_in(each)), *receipt.notices]
    said = "Saved. Your assistants know it from their next conversation."
    return _filed(said, receipt, "subject", {"name": subject}, notices)


def reword(library: Library, form: Query) -> Outcome:
    """Correct one line."""
    receipt = library.reword(form.get("ref", ""), form.get("words", ""), writer=WRITER)
    return _filed(f"Corrected to “{form['words'].strip()}”.", receipt)


def correct(library: Library, form: Query) -> Outcome:
    """Set a fact to the value in the form, in place of all that it has."""
    done = library.correct(form.get("key", ""), form.get("value", ""), subject=form.get("subject"), writer=WRITER)
    return _filed(done.text, done.receipt, "fact", {"key": done.key, "subject": done.subject}, done.notices)


def end(library: Library, form: Query) -> Outcome:
    """Mark a line as done or no longer true, and offer to put it back."""
    ref = form.get("ref", "")
    line = library.lines([ref]).get(ref)
    answered = library.end(ref, writer=WRITER)
    if line:
        verdict = "no longer true" if line.kind == "record" else "done"
        answered = replace(
            answered, effects=[f"Marked {excerpt(bare_words(line.text).removeprefix(OPEN))} as {verdict}."]
        )
    outcome = _answered(answered)
    if not line or line.kind not in ("record", "item") or line.is_unchecked:
        return outcome
    if line.time and vague_day(line.text, line.time.date()):
        return outcome  # Filed again today, its “tomorrow” could be another day.
    first, *rest = as_written(line.text).split("\n")
    tag = {"stated": "[stated] ", "corrected": "[stated] ", "inferred": "[inferred] "}.get(line.origin or "", "")
    text = "\n".join([tag + first + " (always)" * line.pinned, *rest])
    return replace(outcome, ended={"subject": line.subject, "kind": line.kind, "heading": line.heading, "text": text})


def restore(library: Library, form: Query) -> Outcome:
    """File a line again that was ended by mistake."""
    heading = [f"{form['heading']}:"] if "heading" in form else []
    lines = [*heading, "\n".join(form.get("text", "").splitlines())]
    long, short = (lines, None) if form.get("kind") == "record" else (None, lines)
    return _filed("It is back.", library.file(form.get("subject", ""), writer=WRITER, long=long, short=short))


def pin(library: Library, form: Query) -> Outcome:
    """Keep a line in what every assistant is told."""
    return _answered(library.pin(form.get("ref", ""), writer=WRITER))


def unpin(library: Library, form: Query) -> Outcome:
    """Take a pin back."""
    return _answered(library.unpin(form.get("ref", ""), writer=WRITER))


def answer(library: Library, form: Query) -> Outcome:
    """Answer one question."""
    return _answered(library.answer({form.get("id", ""): form.get("choice", "")}, writer=WRITER))


def _answered(answered: Answered) -> Outcome:
    assert answered.receipt
    return _filed(" ".join(answered.effects), answered.receipt)


def _filed(
    said: str, receipt: Receipt, page: str = "", query: Query | None = None, notices: Sequence[str] = ()
) -> Outcome:
    """Report a note. One that is only queued is not in what the pages show, so the user stays where they were."""
    if receipt.queued:
        return Outcome("This is queued, not saved. It is safe on this computer, and counts once it is delivered.")
    return Outcome(said, notices or receipt.notices, page, query or {}, related=[each.ref for each in receipt.related])


def merge(library: Library, form: Query) -> Outcome:
    """Make one subject another name for a second."""
    merged = library.alias(form.get("old", ""), form.get("new", ""))
    said = f"“{merged.old}” is now another name for “{merged.new}”. You can undo that under Notes, Passes."
    return Outcome(said if merged.changes else "They are one already.", merged.notices, "subject", {"name": merged.new})


# Forgetting


def consider(library: Library, form: Query) -> Outcome:
    """Go to the page that shows what forgetting would remove."""
    if not target_in(form):
        raise BadInput("Give the words to forget. Nothing was forgotten.")
    return Outcome(page="forgetting", form=form)


def forget(library: Library, form: Query) -> Outcome:
    """Forget a key or a text. Raises `TryLater` if what would go is not what the user was shown."""

    def is_as_shown(preview: Forgotten) -> bool:
        return preview_digest(preview) == form.get("shown")

    result = library.forget(form.get("key"), text=form.get("text"), subject=form.get("subject"), agree=is_as_shown)
    if not result.done:
        raise TryLater("What would go has changed since it was shown, so nothing was forgotten. Look at it again.")
    said, *unreached = result.report()
    if len({place.file for place in result.places}) > 1:
        said += " That counts every copy of a line, such as the one in its original note."
    return Outcome(said, [*unreached, *result.notices], "forgetting")


def target_in(form: Query) -> Query:
    """Return the fields that say what to forget."""
    return {name: form[name] for name in ("key", "text", "subject") if name in form}


def preview_digest(preview: Forgotten) -> str:
    """Digest the lines that would go. The confirmation carries this, so that nothing goes that was not shown."""
    return digest(repr(sorted(preview.places)))


# Passes and upkeep


def absorb(library: Library, form: Query) -> Outcome:
    """Absorb by the rules alone, since that is what the preview showed, and only the notes that it showed."""
    result = library.absorb(model=False, shown=form.get("shown"))
    committed = [each for each in (*result.finished, result) if each.pass_id]
    if not committed:
        return Outcome("There was nothing to absorb.", page="waiting")
    said = f"Absorbed {counted(sum(len(each.absorbed) for each in committed), 'note')}."
    return Outcome(said, result.held, "accounting", {"id": committed[-1].pass_id or ""})


def undo(library: Library, form: Query) -> Outcome:
    """Take back the pass that the form names."""
    if "id" not in form:
        raise BadInput("No pass was named, so none was undone.")
    undone = library.undo(form["id"])
    again = f" {counted(len(undone.waiting), 'note is', 'notes are')} waiting again." if undone.waiting else ""
    return Outcome(f"Undid the last pass of {undone.library}.{again}", page="passes")


def split(library: Library, form: Query) -> Outcome:
    """Give a large subject a file of its own."""
    done = library.split(form.get("subject", ""))
    return Outcome(f"It now has its own file, {done.file}. You can undo that under Notes, Passes.", done.notices)


def fix(library: Library, form: Query) -> Outcome:
    """Repair what one finding is about."""
    return Outcome(f"Fixed. {library.fix(form.get('id', '')).cause}")


def accept(library: Library, form: Query) -> Outcome:
    """Keep one finding quiet from now on."""
    return Outcome(f"Accepted, and not shown again unless it changes. {library.accept(form.get('id', '')).cause}")


def aside(library: Library, form: Query) -> Outcome:
    """Move a held file out of the way."""
    return Outcome(str(library.set_aside(form.get("name", ""))), page="waiting")


def sync(library: Library, form: Query) -> Outcome:
    """Ask the store for changes, and deliver what is queued."""
    library.sync()
    return Outcome("Everything is up to date with the store.")


def login(library: Library, form: Query) -> Outcome:
    """Log in to the store again, in a page of the service's that opens in the user's browser."""
    failures, shown = SimpleQueue[MemlibError | None](), list[str]()

    def cannot_ask(question: str) -> str:
        raise MemlibError(f"The login needs an answer that only a terminal can give. {library.login_notice}")

    def log_in() -> None:
        try:
            library.login(scheme_of(library.location) or library.location, show=shown.append, ask=cannot_ask)
        except MemlibError as error:
            failures.put(error)
        else:
            failures.put(None)

    Thread(target=log_in, daemon=True).start()
    try:
        if failure := failures.get(timeout=LOGIN_SECONDS):
            raise failure
    except Empty:
        return Outcome("Finish logging in, and then press Sync under Upkeep.", shown)
    library.sync()
    return Outcome("You are logged in again.")


# Setting up


def install(library: Library, form: Query) -> Outcome:
    """Set an assistant up to use this library, and to read and file without asking each time."""
    # Tied to its name, the assistant follows the library when that is moved.
    named = Library.open(Config().name_of(library.location) or library.location, check=False)
    setup = named.install(form.get("client", ""), pin=True, agree=True)
    said = "The instruction is ready." if setup.instruction else "Connected."
    # The steps that are commands are optional, and have buttons of their own.
    steps = (step for step in setup.steps if not COMMAND.search(step))
    return Outcome(" ".join([said, *steps]), setup.notices, instruction=setup.instruction)


def uninstall(library: Library, form: Query) -> Outcome:
    """Take back what `install` did."""
    setup = library.uninstall(form.get("client", ""), library.location)
    return Outcome(" ".join(["Disconnected. The memory itself is unchanged.", *setup.steps]), setup.notices)


def schedule(library: Library, form: Query) -> Outcome:
    """Have this computer absorb every day."""
    return Outcome("This computer now absorbs the notes every day.", library.schedule().warnings)


def unschedule(library: Library, form: Query) -> Outcome:
    """Stop absorbing every day."""
    return Outcome("This computer no longer absorbs by itself.", library.unschedule(library.location).warnings)


def embeddings(library: Library, form: Query) -> Outcome:
    """Set the provider of embeddings."""
    provider = library.embeddings(form.get("provider", "")).provider
    purpose = "delete the vectors" if provider == "off" else "embed every line"
    return Outcome(f"The provider is now {provider}. Rebuild the index to {purpose}.", page="search")


def reindex(library: Library, form: Query) -> Outcome:
    """Build the search index anew."""
    return Outcome(messages.indexed(library.reindex()), page="search")


ACTIONS: Sequence[Action] = (
    *(add, reword, correct, end, restore, pin, unpin, answer, merge, consider, forget),
    *(absorb, undo, split, fix, accept, aside, sync, login),
    *(install, uninstall, schedule, unschedule, embeddings, reindex),
)
