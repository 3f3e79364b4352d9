"""Installing for a phone or web assistant, which has only a file connector: an instruction, and the briefing."""

from collections.abc import Callable
from pathlib import Path

from memlib.backends.store import Entry
from memlib.commands.context.briefing import find_briefing, is_ours
from memlib.commands.install.clients import NAME
from memlib.commands.install.files import Output, PendingFiles, Setup, SetupChange, put_skill, put_zip, zip_path
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.keys import name_key
from memlib.format.names import BRIEFING, INDEX_FILE, MEMORY, START_UP_FILES
from memlib.templates import render
from memlib.view.core import Core
from memlib.view.root import Root

CONNECTOR = "connector"


def install(
    root: Root, name: str, start_briefing: Callable[[], Entry | None], *, dry_run: bool, output: Output
) -> Setup:
    """Start the briefing, and write the standing instruction with this library's IDs."""
    core, archive = Core(root), zip_path(CONNECTOR, output)
    core.require_whole()
    briefing = _own_briefing(root)
    is_users_own = not briefing and find_briefing(root) is not None

    def prepare() -> tuple[str, PendingFiles]:
        briefing_id = _id(root, briefing) if briefing else None
        start = "the three core files" if is_users_own else _address(BRIEFING, briefing_id)
        instruction, pending = _instruction(core, name, start), PendingFiles()
        put_zip(pending, archive, f"{NAME}-{CONNECTOR}", instruction)
        return instruction, pending

    instruction, pending = prepare()
    changes = pending.changes()
    if not is_users_own:
        where = f"{BRIEFING} in {root.store.location}"
        changes.append(SetupChange("change" if briefing else "create", where, ["each pass refreshes it"]))
    if not dry_run:
        briefing = start_briefing()
        instruction, pending = prepare()
        pending.commit(removing=False)
    notices = []
    if is_users_own:
        notices.append(f"The {BRIEFING} in the library is your own, so it stays, and there is no briefing.")
    if not (root.store.traits.stable_ids or core.holds_foreign_ids):
        notices.append("This store has no IDs, so files are given by name. It must be somewhere the connector reaches.")
    step = f"Paste the instruction into the assistant's standing instructions, or upload {archive} as a skill."
    return Setup(CONNECTOR, dry_run, changes, steps=[] if dry_run else [step], notices=notices, instruction=instruction)


def uninstall(root: Root | None, *, dry_run: bool) -> Setup:
    """Trash memlib's briefing, after which no pass writes one, and delete the skill's ZIP.

    `root` is None where the library is gone.
    """
    pending = PendingFiles()
    put_skill(pending, zip_path(CONNECTOR), None)
    changes = pending.changes()
    if root and (briefing := _own_briefing(root)):
        changes.append(SetupChange("remove", f"{BRIEFING} in {root.store.location}", []))
        if not dry_run:
            root.store.trash(briefing)
    if not dry_run:
        pending.commit(removing=True)
    steps = ["Delete the instruction and the skill in the assistant's settings."] if changes and not dry_run else []
    notices = [] if root else [f"The library was not found, so no {BRIEFING} was removed."]
    return Setup(CONNECTOR, dry_run, changes, steps=steps, notices=notices)


def _own_briefing(root: Root) -> Entry | None:
    """Return the library's briefing, unless there is none or the user wrote it."""
    found = find_briefing(root)
    content = root.store.read(found, MAX_NOTE_BYTES) if found else None
    return content.entry if content and is_ours(content.data) else None


def _instruction(core: Core, name: str, start: str) -> str:
    """Return the standing instruction. `start` says what the assistant reads first."""
    store = core.root.store
    # Seen through a synced folder, the cloud's IDs are known only where the index has them.
    listed = {row.number: row.id for row in core.rows if row.number != INDEX_FILE} if core.holds_foreign_ids else {}
    index, long_term, short_term = (
        _address(core.files[number].name, _id(core.root, core.files[number].entry) or listed.get(number))
        for number in START_UP_FILES
    )
    if store.traits.stable_ids:
        folder = _address(store.stat(store.root).name, store.root)
    else:
        path = "/".join(Path(store.location.replace("#", "/")).parts[-2:])
        folder = _address(path, core.index.folders.get(name_key(MEMORY)) if listed else None)
    files = {"index": index, "long_term": long_term, "short_term": short_term}
    return render("connector.md", name=name, folder=folder, start=start, **files)


def _id(root: Root, entry: Entry) -> str | None:
    return entry.id if root.store.traits.stable_ids else None


def _address(name: str, id: str | None) -> str:
    """Word a file for the assistant: its name, and its ID if that says more."""
    return f"`{name}` (ID `{id}`)" if id and id != name else f"`{name}`"
