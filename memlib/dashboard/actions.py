"""What each button does. An action's name is the address to which its form is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memlib import messages
from memlib.commands.forget.report import Forgotten
from memlib.dashboard.layout import Query
from memlib.dashboard.pages import preview_digest
from memlib.errors import TryLater
from memlib.library import Library


@dataclass(frozen=True)
class Outcome:
    """The page to go to after an action, with its parameters, and what to tell the user there."""

    page: str
    said: str
    notices: Sequence[object] = ()
    query: Query = field(default_factory=dict)


def sync(library: Library, form: Query) -> Outcome:
    """Ask the store for changes."""
    library.sync()
    return Outcome("health", "The store was asked for changes.")


def absorb(library: Library, form: Query) -> Outcome:
    """Absorb by the rules alone, since that is what the diff showed."""
    result = library.absorb(model=False)
    committed = [each for each in (*result.finished, result) if each.pass_id]
    said = messages.passes_for_dashboard(committed)
    if not committed:
        return Outcome("waiting", said)
    return Outcome("accounting", said, result.held, {"id": committed[-1].pass_id or ""})


def correct(library: Library, form: Query) -> Outcome:
    """Set a fact to the value in the form."""
    corrected = library.correct(form.get("key", ""), form.get("value", ""), subject=form.get("subject"))
    if corrected.receipt.queued:
        return Outcome("health", "The correction is queued, not saved. Press Sync once the store can be reached.")
    return Outcome("fact", corrected.text, corrected.notices, {"key": corrected.key, "subject": corrected.subject})


def forget(library: Library, form: Query) -> Outcome:
    """Forget a key or a text. Raises `TryLater` if what would go is not what the user was shown."""
    key, text, subject = (form.get(name) for name in ("key", "text", "subject"))

    def is_as_shown(preview: Forgotten) -> bool:
        return preview_digest(preview) == form.get("shown")

    result = library.forget(key, text=text, subject=subject, agree=is_as_shown)
    if not result.done:
        raise TryLater("What would go has changed since it was shown, so nothing was forgotten. Ask again to see it.")
    said, *unreached = result.report()
    return Outcome("facts", said, [*unreached, *result.notices])


def embeddings(library: Library, form: Query) -> Outcome:
    """Set the provider of embeddings."""
    provider = library.embeddings(form.get("provider", "")).provider
    purpose = "delete the vectors" if provider == "off" else "embed every line"
    return Outcome("search", f"The provider is now {provider}. Rebuild the index to {purpose}.")


def reindex(library: Library, form: Query) -> Outcome:
    """Build the search index anew."""
    return Outcome("search", messages.indexed(library.reindex()))


ACTIONS = (sync, absorb, correct, forget, embeddings, reindex)
