"""Those who use the library. Each is a program for `World.start`, and tells the ledger what it wrote and was told."""

from contextlib import suppress
from datetime import timedelta
from itertools import count

from memlib.backends.errors import StoreError
from memlib.commands.absorb.run import absorb
from memlib.commands.doctor.run import doctor
from memlib.commands.file import file_note
from memlib.commands.forget.run import Forget
from memlib.commands.review import answer_lines, write_blocks
from memlib.commands.undo import undo
from memlib.errors import AuditFailed, MemlibError
from memlib.format.compose import write_body
from memlib.passes.run import run_pass
from memlib.view.root import Root
from memlib.view.view import View
from tests.simulator import oracle
from tests.simulator.store import Connection

RECORDS = {"garden": "01-long-term.md", "boat": "03-boat.md"}
HAND_KEPT = {
    "00-index.md": b"- Kept by hand.\n",
    "01-long-term.md": b"- Keeps bees.\n",
    "02-short-term.md": b"- Post the parcel.\n",
    "03-boat.md": b"- Berth nine.\n",
}
_LONG = ("Learned", "[stated] learned:", "[stated] learned (also):")
_MARKERS = ("", " (now)", "", " (also)", "")


def command(world, process, use):
    """What `use` returns for a new listing, or None where it refuses. An audit that fails is a fault in memlib."""
    try:
        store = world.open_store(process)
        store.refresh()
        result = use(Root(store))
    except AuditFailed:
        raise
    except MemlibError as error:
        world.scheduler.log(process.name, "refuses:", type(error).__name__, error)
        return None
    world.scheduler.log(process.name, "returns", result)
    return result


def filer(world, process):
    _, text, words = _compose(world)
    world.scheduler.log(process.name, "files", *words)
    if command(world, process, lambda root: file_note(root, process, "simulated", text, hints=False)):
        _acknowledge(world, process, text.encode(), words)


def absorber(world, process):
    return command(world, process, lambda root: absorb(root, process, process))


def undoer(world, process):
    if command(world, process, lambda root: undo(root, process, process)):
        world.scheduler.fire("undo", process.name)


def forgetter(world, process):
    """Forgets the word of a line that somebody was told is stored."""
    words = [word for word, line in world.ledger.lines.items() if line.acknowledged and line.forgotten is None]
    if words:
        word = world.scheduler.random.choice(words)
        world.scheduler.log(process.name, "forgets", word)
        line = world.ledger.lines[word]
        line.forgotten = False
        is_done = command(world, process, lambda root: forget(world, process, root, None, word))
        # A copy that the forget could not see yet is known for an old one only by its time.
        is_dated = not (word.startswith(("hand", "pointer")) or any(world.skews.values()))
        line.forgotten = bool(is_done and is_dated)


def forget(world, process, root, key, text):
    outcome = run_pass(Forget(root, process, key, text, None), root, process)
    world.scheduler.fire("forget", process.name)
    return outcome


def answerer(world, process):
    """Says of a current line that it no longer holds, or that it still does."""
    random = world.scheduler.random

    def use(root):
        view = View(root, process.now())
        if not (lines := [each for each in view.statements if oracle.words_in(each.text.encode())]):
            return None
        line, ruling = random.choice(lines), random.choice(("no longer holds", "still holds"))
        for word in oracle.words_in(line.text.encode()):
            world.ledger.lines[word].may_leave |= ruling == "no longer holds"
            world.ledger.lines[word].is_quoted = True
        world.scheduler.fire("answer", f"{process.name} {ruling} {line.text}")
        body = write_body("Answers", "simulated", "garden", write_blocks(answer_lines(view, line, ruling)))
        return file_note(root, process, "simulated", body, hints=False)

    command(world, process, use)


def repairer(world, process):
    command(world, process, lambda root: doctor(root, process, fix=True, agree=lambda findings: True, holder=process))


def connector(world, process):
    """An assistant with a bare file connector, which follows the index: list, take a free name, create, read back."""
    scheduler, store, volume = world.scheduler, Connection(world, process), world.volume_of(process.machine)
    subject, text, words = _compose(world)
    data = text.encode()
    scheduler.log(process.name, "files", *words)
    with suppress(StoreError):
        store.refresh()
        taken = {entry.name for entry in store.list(store.root)}
        suffix = f"-{process.token()[:4]}" if scheduler.random.random() < 0.3 else ""
        world.ledger.plainly_named += [] if suffix else [data]
        names = (f"mem-{process.now() + timedelta(minutes=minutes):%Y-%m-%dT%H%M}Z{suffix}.md" for minutes in count())
        name = next(name for name in names if name not in taken)
        process.sleep(scheduler.random.uniform(0, 3))
        theirs = volume.named(store.root, name) if store.traits.exclusive_create else []
        if theirs and scheduler.strikes("connector that overwrites", process.name):
            world.ledger.excuse(oracle.OVERWRITTEN, oracle.own_part(volume.get(theirs[0].id).data), b"")
            entry = volume.commit(*volume.overwrite(theirs[0].id, data))
            store.refresh()
        else:
            entry = store.create(store.root, name, data)
        if store.read(entry, len(data)).data == data:
            _acknowledge(world, process, data, words)
            if scheduler.chance("note that grows"):
                process.sleep(scheduler.random.uniform(0, 6))
                _add_to_note(world, process, store, entry, data, subject)


def _add_to_note(world, process, store, entry, data, subject):
    store.refresh()
    current = store.read(store.stat(entry.id), len(data))
    if current.data != data or current.entry.parent != store.root:
        return
    word = world.ledger.word("long", RECORDS[subject])
    more = f"\n## -> long | {subject}\n\n- Later {word}.\n".encode()
    for again in oracle.words_in(data):
        world.ledger.lines[again].is_quoted = True
    grown = store.replace(current.entry, data + more)
    if grown.parent != store.root:
        world.ledger.excuse(oracle.ADDED_IN_THE_ARCHIVE, more, b"")
    if store.read(grown, len(data + more)).data == data + more:
        world.scheduler.fire("note that grows", process.name)
        _acknowledge(world, process, more, [word])


def person(world, process):
    """Adds a line in an editor. Most editors notice that the file has changed since it was opened, and reload it."""
    scheduler, ledger, volume = world.scheduler, world.ledger, world.volume_of(process.machine)
    name = scheduler.random.choice(list(HAND_KEPT))
    id = volume.named(volume.root, name)[0].id
    opened = volume.get(id).data
    process.sleep(scheduler.random.uniform(0, 6))
    current = volume.get(id).data
    if current != opened and not world.profile.cloned and scheduler.strikes("save from a stale editor", process.name):
        ledger.excuse(oracle.SAVED_OVER, current, opened, "hand")
        ledger.saved_over(name, current, opened, volume.by_path())
    else:
        opened = current
    word = ledger.word("hand", name)
    data = opened.replace(HAND_KEPT[name], HAND_KEPT[name] + f"- Remember {word}.\n".encode())
    volume.commit(*volume.overwrite(id, data))
    ledger.saves.append(data)
    ledger.acknowledge([word])
    scheduler.log(process.name, "SAVES", name, "with", word)


def _compose(world):
    """A note's subject and text, and the words that are its own."""
    random, ledger = world.scheduler.random, world.ledger
    subject = random.choice(list(RECORDS))
    blocks, words = {}, []

    def add(disposition, start, kind, file):
        words.append(ledger.word(kind, file))
        blocks[disposition] = f"- {start} {words[-1]}."

    shape = random.random()
    if shape < 0.8:
        add(f"long | {subject}", _LONG[len(ledger.lines) % len(_LONG)], "long", RECORDS[subject])
    if shape > 0.3:
        label = random.choice(("Paint", "Timber"))
        marker = _MARKERS[len(ledger.lines) % len(_MARKERS)]
        add(f"short | {subject}", f"{label}{marker}:", "state", "02-short-term.md")
        ledger.label(words[-1], subject, label, replaces=marker == " (now)")
    if random.random() < 0.1:
        add("index | library-wide", "pointer:", "pointer", "00-index.md")
    earlier = [(label, word) for (own, label), peers in ledger.labels.items() if own == subject for word in peers]
    if earlier and random.random() < 0.2 and (dropped := random.choice(earlier))[1] not in words:
        blocks[f"drop-from-short | {subject}"] = f'- "{dropped[0]}: {dropped[1]}." Done.'
        ledger.lines[dropped[1]].may_leave = ledger.lines[dropped[1]].is_quoted = True
    return (
        subject,
        "# Addendum — Note\n" + "".join(f"\n## -> {head}\n\n{line}\n" for head, line in blocks.items()),
        words,
    )


def _acknowledge(world, process, data, words):
    world.ledger.notes.append(data)
    world.ledger.acknowledge(words)
    world.scheduler.log(process.name, "is told that it stored", *words)
