"""A life: one thing at a time, with a clock that goes wrong and is set right.

A storm shows that no line is lost. Here the true order is known, so the oracle also says which lines must be current.
"""

from datetime import timedelta
from functools import partial
from random import Random

from memlib.commands.correct import correct
from memlib.commands.file import file_note
from memlib.commands.review import answer_lines, write_blocks
from memlib.format.compose import write_body
from memlib.view.view import View
from tests.simulator import actors
from tests.simulator.oracle import Truth, words_in
from tests.simulator.store import Connection

MINUTE, HOUR, DAY = 60, 3600, 86400
STEPS = 7
PAUSES = (HOUR, HOUR, HOUR, 5 * HOUR, DAY, 3 * DAY)
SKEWS = (HOUR / 2, 2 * HOUR, 9 * HOUR, 9 * HOUR, 2 * DAY, 365 * DAY)
ZONES = (0, 1, 5.5, 9, 9)
"""The hours by which a connector is ahead when it writes its local time as UTC."""


class Life:
    """In some lives one machine's clock is wrong now and then. In the others it is a connector's."""

    def __init__(self, world):
        self._world, self._truth = world, Truth()
        self._random = Random(world.scheduler.random.random())
        """Its own, so that a seed keeps its steps when memlib makes other requests."""
        self._has_connector = self._random.random() < 0.3
        self._skew = 0 if self._has_connector else self._random.choice(SKEWS) * self._random.choice((1, 1, -1))
        self._violations, self._steps = [], 0
        world.scheduler.rates = {}
        world.skews.update(dict.fromkeys(world.machines, 0))

    def run(self):
        """Return the violations."""
        writer = self._connector if self._has_connector else self._filer
        steps = {self._filer: 4, self._corrector: 0.5, self._answerer: 1.5, self._forgetter: 1.5, self._absorber: 3}
        steps[writer] = 6
        for step in [writer, *self._random.choices(list(steps), steps.values(), k=STEPS - 1), self._reader]:
            self._alone(step)
        for step in (self._absorber, *([actors.repairer] if self._truth.forgotten else []), self._reader):
            self._alone(step, is_clock_right=True)
        return self._violations + self._truth.traces(self._world.volumes[0].by_path())

    def _alone(self, step, is_clock_right=False):
        """Take a step once all is quiet. Each has its own minutes of the half hour, since the log gives no seconds."""
        world, scheduler = self._world, self._world.scheduler
        machine = self._random.choice(("A", *world.machines))
        world.skews["A"] = 0 if is_clock_right or self._random.random() < 0.4 else self._skew
        if world.skews["A"]:
            scheduler.fire("clock that is wrong for a while", f"A {self._skew / HOUR:+} h")
        self._steps += 1
        start = (scheduler.now // HOUR + 1) * HOUR + self._random.choice(PAUSES) + self._steps * 2 * MINUTE
        world.start(step.__name__.lstrip("_"), step, start - scheduler.now, machine)
        scheduler.run()

    def _must(self, process, use):
        result = actors.command(self._world, process, use)
        if not result:
            self._violations.append(f"{process.name} was refused")
        return result

    def _note(self):
        """Compose a note with a fact, a state item or both, and apply it to the truth."""
        body = "# Addendum — Note\n"
        for kind, start in self._random.choice((_LINES[:1], _LINES[1:], _LINES)):
            marker, word = self._random.choice(("now", "now", "also")), self._world.ledger.word(kind, "")
            body += f"\n## -> {'long' if kind == 'long' else 'short'} | garden\n\n- {start} ({marker}): {word}\n"
            self._truth.say(word, replaces=marker == "now")
        return body

    def _filer(self, world, process):
        body = self._note()
        world.scheduler.log(process.name, "files", *body.split("\n")[1:])
        self._must(process, lambda root: file_note(root, process, "simulated", body, hints=False))

    def _connector(self, world, process):
        body, hours = self._note(), self._random.choice(ZONES)
        world.scheduler.log(process.name, "files", *body.split("\n")[1:])
        if hours:
            world.scheduler.fire("local time written as UTC", process.name)
        store = Connection(world, process)
        name = f"mem-{process.now() + timedelta(hours=hours):%Y-%m-%dT%H%M}Z.md"
        store.create(store.root, name, body.encode())

    def _corrector(self, world, process):
        word = world.ledger.word("long", "")

        def use(root):
            file = partial(file_note, root, process, "simulated", hints=False)
            return correct(lambda: View(root, process.now()), file, process.now(), "code", word, "garden", None)

        self._must(process, use)
        self._truth.say(word, replaces=True)

    def _answerer(self, world, process):
        """Say of a current line that it no longer holds, still holds, or is pinned or not."""
        if not self._truth.current:
            return
        word = self._random.choice(sorted(self._truth.current))
        ruling = self._random.choice(("no longer holds", "no longer holds", "still holds", "pinned", "unpinned"))
        world.scheduler.fire("answer", f"{process.name} {ruling} {word}")

        def use(root):
            view = View(root, process.now())
            lines = [line for each in view.statements if word in each.text for line in answer_lines(view, each, ruling)]
            body = write_body("Answers", "simulated", "garden", write_blocks(lines))
            return file_note(root, process, "simulated", body, hints=False)

        self._must(process, use)
        self._truth.answer(word, ruling)

    def _forgetter(self, world, process):
        if self._truth.said - self._truth.forgotten:
            if self._has_connector:
                # Redacting a waiting note renews its file's time, which is all that tells when a connector wrote it.
                self._absorber(world, process)
            self._must(process, lambda root: actors.forget(world, process, root, "code", None))
            self._truth.forget()

    def _absorber(self, world, process):
        self._must(process, lambda root: actors.absorb(root, process, process))

    def _reader(self, world, process):
        statements = self._must(process, lambda root: View(root, process.now()).statements) or ()
        values = [each for statement in statements for each in statement.with_values()]
        shown = {word: each.pinned for each in values for word in words_in(each.text.encode())}
        self._violations += self._truth.differences(shown)


_LINES = (("long", "[stated] code"), ("state", "Order"))
