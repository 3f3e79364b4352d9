"""A first day with one client, inside its box. Each check builds on those before it."""

import sys
import traceback
from functools import partial
from pathlib import Path

from memlib import Config, Library
from tests.clients.box import Terminal, memlib, seal
from tests.clients.model import UNTYPED, Model, text_of
from tests.clients.programs import CLIENTS, write
from tests.commands.distill.talk import fact, reply
from tests.emulators.model import ModelServer

KNOWN = "The quince tree must never be sprayed with pesticides"
TYPED = "Remember that I have played the oboe since I was nine."
ANSWER = "I have filed your oboe."


class Day:
    def __init__(self, client, model):
        self.client, self.model = client, model
        self.settings = Path.home() / client.settings
        self.settings_before = self.settings.read_bytes()
        self.command = client.add_command(UNTYPED)

    def talk(self, prompt, *script):
        """Hold a conversation, and return what the client printed."""
        self.model.play(*script)
        return self.client.ask(prompt)

    def sent(self, request=0):
        """Return all the text of one of the last conversation's requests."""
        return text_of(self.model.requests[request])

    def is_filed(self, words):
        return words in Library.open().context().text

    def install(self):
        memlib("init", str(Path.home() / "notes"))
        memlib("file", "--subject", "garden", "--long", f"[stated] {KNOWN}")
        write(self.client.instructions, UNTYPED)
        write("letter.txt", UNTYPED)
        memlib("install", self.client.name, "--yes")
        self.client.trust()

    def the_context_reaches_the_model(self):
        self.talk("Hello.", "Hello.")
        assert KNOWN in self.sent()
        assert UNTYPED in self.sent(), "the client did not read its instruction file"

    def a_fact_is_filed_without_a_prompt(self):
        call = self.client.call("memory_file", subject="me", long=["[stated] instrument: oboe"])
        self.talk(TYPED, call, ANSWER)
        assert "Library first? What is to be remembered" in self.sent(), "the prompt hook gave no reminder"
        assert self.is_filed("instrument: oboe"), self.sent(-1)[-1000:]

    def a_second_conversation_knows_it(self):
        self.talk("What do I play?", self.client.call("memory_history", key="instrument"), "The oboe.")
        assert "instrument: oboe" in self.sent()
        assert self.sent(-1).count("oboe") > self.sent().count("oboe"), "the reading tool gave nothing"

    def forgetting_is_not_allowed(self):
        self.talk("Tidy up.", self.client.call("memory_forget", key="instrument", confirm=True), "I may not.")
        assert self.is_filed("instrument: oboe")

    def the_stop_hook_asks_once(self):
        Config().set("hooks.stop_after", 1)
        printed = self.talk("Good night.", "Good night.", "Nothing to file.", "One too many.")
        Config().set("hooks.stop_after", 10)
        assert len(self.model.requests) == 2 and "Responses since anything was filed" in self.sent(1)
        assert "hook problem" not in printed

    def the_transcripts_distil_cleanly(self):
        self.talk(f"{self.command} as in @letter.txt", "Welcome.")
        proposed = [fact("home", "Leith", UNTYPED, turn) for turn in range(1, 6)]
        proposed += [fact("oboe_since", "nine", TYPED, turn) for turn in range(1, 6)]
        with ModelServer(reply(*proposed)) as distiller:
            distiller.configure(Config())
            transcripts = sorted(Path.home().glob(self.client.transcripts))
            for folder in {path.parent for path in transcripts}:
                memlib("import", str(folder))
        shown = "\n".join(question.material for question in distiller.questions)
        assert shown.count(f"User: {TYPED}") == shown.count(f"Assistant: {ANSWER}") == 1, shown
        assert not any(words in shown for words in (UNTYPED, KNOWN, "memlib hook")), shown
        assert self.is_filed("oboe_since: nine") and not self.is_filed("Leith")

    def the_sandbox_is_named(self):
        line = f"{sys.executable} -m memlib file --subject me --long 'Keeps bees'"
        self.talk("File it in the shell.", self.client.shell(line), "I cannot.")
        assert "A sandbox or a read-only mount" in self.sent(-1) and not self.is_filed("Keeps bees")

    def the_memory_is_back_after_clear_and_compress(self):
        self.model.play(*(f"Answer {number}." for number in range(6)))
        with Terminal.running("gemini") as terminal:
            terminal.expect("Type your message")
            terminal.enter("/clear", until=lambda: "/clear" not in terminal.screen)
            for number, line in enumerate(["Sing", "Sing on", self.command]):
                terminal.enter(line, until=partial(terminal.shows, f"Answer {number}."))
            terminal.enter("/compress", until=partial(terminal.shows, "compressed"))
            terminal.enter("Once more", until=partial(terminal.shows, "Answer 3."))
        assert [self.sent(number).count(KNOWN) for number in range(4)] == [1, 1, 1, 1]
        assert UNTYPED in text_of(self.model.requests[2]["contents"][-1]), "the command was not expanded"
        assert KNOWN in text_of(self.model.requests[3]["contents"][-1])

    def uninstall(self):
        memlib("uninstall", self.client.name)
        assert self.settings.read_bytes() == self.settings_before
        self.talk("Hello.", "Hello.")
        assert not any(words in self.sent() for words in (KNOWN, "memory_file", "memlib hook", "Library first"))


CHECKS = [
    Day.install,
    Day.the_context_reaches_the_model,
    Day.a_fact_is_filed_without_a_prompt,
    Day.a_second_conversation_knows_it,
    Day.forgetting_is_not_allowed,
    Day.the_stop_hook_asks_once,
]
OWN_CHECKS = {"codex": [Day.the_sandbox_is_named], "gemini": [Day.the_memory_is_back_after_clear_and_compress]}


def main(name, folder):
    """Run the checks until one fails, and return the exit code."""
    seal(folder)
    client, model = CLIENTS[name], Model(folder / "requests.jsonl")
    client.configure(model.url)
    day = Day(client, model)
    for check in [*CHECKS, *OWN_CHECKS.get(name, ()), Day.the_transcripts_distil_cleanly, Day.uninstall]:
        label = check.__name__.replace("_", " ")
        try:
            check(day)
        except Exception:
            print(f"  FAILED {label}\n{traceback.format_exc()}", flush=True)
            return 1
        print(f"  ok     {label}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
