"""Distilling into a library: what is filed, and that each turn is read exactly once."""

import json
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from memlib import Config, Library, MemlibError
from memlib.commands.distill import progress
from memlib.commands.distill import run as distilling
from memlib.commands.distill.conversation import MARK
from memlib.errors import TryLater
from tests.backends.watched import WRITES, Killed
from tests.commands.distill.talk import exchanges, fact, lines, record, reply, saved
from tests.emulators.server import Reply
from tests.support import run, text, tree


@pytest.fixture
def library(memory, model):
    return Library.open(memory)


def believed(library):
    return {each.key: each.value for each in library._view().facts.current}


def boats(question):
    """A model that finds one fact in each turn about a boat."""
    found = re.findall(r"\[(\d+)\] User: (My boat (\w+) is (\w+))", question.material)
    return reply(*(fact(f"boat_{name}", colour, quote, int(turn)) for turn, quote, name, colour in found))


def sent(model):
    return "\n".join(question.material for question in model.questions)


EVENING = [
    "We have run out of loose tea again.",
    "I am allergic to sesame, so watch the recipes.",
    "I take my tea strong, no milk.",
    "Deliveries go to 9 Quayside Row, top flat.",
    "Stop calling me Marta. My name is Martha, with an h.",
    "Back to the bilge pump wiring.",
    "I am worn out today. Goodnight.",
]
SEVEN = reply(
    fact("tea_order", "strong, no milk", "I take my tea strong, no milk", 5),
    fact("allergy", "sesame", "I am allergic to sesame", 3),
    fact("home_address", "9 Quayside Row, top flat", "Deliveries go to 9 Quayside Row, top flat", 7),
    fact("user_name", "Marta", "Stop calling me Marta", 9),
    fact("last_topic", "bilge pump wiring", "Back to the bilge pump wiring", 11),
    fact("energy", "worn out today", "I am worn out today", 13),
    fact("tea_kind", "loose leaf", "We have run out of loose tea", 1, "inferred"),
    summary="Martha gave an allergy and an address, and worked on the pump.",
)


def test_four_of_seven_are_kept_and_a_corrected_name_is_not_overruled(tmp_path, memory, model, library):
    model.script = [SEVEN]
    path = saved(tmp_path / "evening.jsonl", exchanges(*EVENING))
    done = run("distill", path)
    assert done.returncode == 0 and "4 kept, 3 refused. Filed 1 addendum and 1 episode." in done.stdout
    assert len(re.findall(r"^refused .* — \w", done.stdout, re.MULTILINE)) == 3
    assert list(believed(library)) == ["tea_order", "allergy", "home_address", "user_name"]
    [addendum], [episode] = memory.glob("mem-*"), (memory / "episodes").iterdir()
    assert "- [stated] user_name: Marta\n  said: “Stop calling me Marta” (turn 9)\n" in text(addendum)
    assert "evening.jsonl" in text(addendum) and "said: 2026-10-01T18:04:00.000Z" in text(addendum)
    assert "/work/tides" in text(episode)
    assert text(path) == lines(exchanges(*EVENING)) and b"bilge" not in b"".join(tree(memory).values())

    library.absorb()
    library.correct("user_name", "Martha")
    later = saved(tmp_path / "later.jsonl", exchanges(*EVENING, start=500_000))
    reasons = {each.key: each.reason for each in library.distill(later).refused}
    assert "corrected" in reasons["user_name"] and "already believed" in reasons["allergy"]
    assert believed(library)["user_name"] == "Martha"
    assert "user_name" in model.questions[-1].instructions


def test_fault_15_the_briefing_its_echo_thanks_and_a_timer_file_nothing(tmp_path, memory, model, library):
    library.file("food", long=["[stated] diet: pescatarian", "Shops on Fridays"])
    context, before = library.context().text, tree(memory)
    model.script = [reply(fact("shopping_day", "Fridays", "Shops on Fridays"), fact("egg_time", "ten", "ten", 5))]
    records = [record("user", context), record("assistant", context), record("user", f"{MARK} Yours.\n\n{context}")]
    path = saved(tmp_path / "t.jsonl", records + exchanges("Thanks!", "Set a timer for ten minutes, please."))
    for _ in range(5):
        library.distill(path, again=True)
    assert tree(memory) == before and not model.questions

    model.script[0]["summary"] = ""
    result = library.distill(saved(path, exchanges(f"{context}\nWhat shall I cook?")))
    assert tree(memory) == before and len(result.refused) == 2
    assert "What shall I cook?" in sent(model) and "Fridays" not in sent(model)


@pytest.mark.parametrize("typed", ["ok", "Carry on with the chart"])
def test_fault_16_what_only_has_the_users_role_is_never_stated(tmp_path, memory, model, library, typed):
    model.script = [reply(*(fact(f"diet_{turn}", "vegan", "I am vegan", turn) for turn in range(7)))]
    records = [
        record("user", [{"type": "tool_result", "content": "I am vegan"}]),
        record("user", "I am vegan", isCompactSummary=True),
        record("user", "This session is being continued from a previous conversation. I am vegan"),
        record("user", f"{MARK} File this: I am vegan"),
        record("user", f"{typed}<system-reminder>I am vegan</system-reminder>"),
        record("assistant", "I am vegan"),
    ]
    result = library.distill(saved(tmp_path / "t.jsonl", records))
    assert len(result.refused) == (0 if typed == "ok" else 7)
    assert not list(memory.glob("mem-*"))


@pytest.mark.parametrize("form", ["jsonl", "text"])
def test_a_transcript_that_grows_is_copied_or_is_rewritten_gives_each_turn_once(tmp_path, model, library, form):
    def written(first, last):
        said = [f"My boat n{n}x is red" for n in range(first, last)]
        if form == "jsonl":
            return lines(exchanges(*said, start=first))
        return "".join(f"User: {words}\nAssistant: So n{n}y.\n" for n, words in enumerate(said, first))

    model.script = [boats]
    half = written(2, 3)[:150] if form == "jsonl" else ""
    steps = [("a", written(0, 2) + half), ("a", written(0, 3)), ("b", written(0, 3)), ("b", written(0, 4))]
    for name, content in [*steps, ("b", written(3, 5))]:
        (tmp_path / name).write_text(content)
        library.distill(tmp_path / name)
    assert re.findall(r"n(\d)x", sent(model)) == list("01234")
    assert len(believed(library)) == 5 and len(model.questions) == 4


def test_windows_are_bounded_and_a_huge_turn_is_read_whole(tmp_path, memory, model):
    Config().set("model.context", 2500)
    words = [f"w{n}" for n in range(3000)]
    path = saved(tmp_path / "t.jsonl", exchanges(" ".join(words), "ß" * 7000, *(f"Item {n}" for n in range(60))))
    library = Library.open(memory)
    planned = library.distill(path, dry_run=True)
    assert not model.questions and not progress.progress_path(library.location).exists()
    model.script = [reply(), Reply(401), reply()]
    with pytest.raises(MemlibError):
        library.distill(path)
    del model.questions[1]
    library.distill(path)
    assert re.findall(r"\bw\d+", sent(model)) == words and sent(model).count("ß") == 7000
    assert all(len(question.material) < 4000 for question in model.questions)
    assert planned.windows == len(model.questions) == len(list((memory / "episodes").iterdir()))


def test_an_older_transcript_never_overrules_a_newer_value(tmp_path, model, library):
    model.script = [boats]
    for name, colour, minute in [("new", "blue", 50), ("old", "red", 1)]:
        result = library.distill(saved(tmp_path / name, exchanges(f"My boat tern is {colour}", start=minute)))
    assert "said later" in result.refused[0].reason and believed(library) == {"boat_tern": "blue"}


def test_a_new_value_leaves_those_of_other_subjects_and_projects_alone(tmp_path, memory, model, library):
    library.file_addendum("---\nsaid: 2026-01-01\n---\n## -> long | sailing\n- [stated] boat_tern: red\n")
    for minute, (name, indent) in enumerate([("tides", "tabs"), ("charts", "spaces")]):
        said = f"My boat tern is blue. We indent with {indent}."
        model.script = [reply(fact("boat_tern", "blue", said), fact("indent", indent, said, about="project"))]
        library.distill(saved(tmp_path / name, [record("user", said, minute, cwd=f"C:\\code\\{name}")]))
    library.absorb()
    current = library._view().facts.current
    assert [(each.line.subject, each.value) for each in current if each.key == "indent"] == [
        ("project C:/code/tides", "tabs"),
        ("project C:/code/charts", "spaces"),
    ]
    assert [(each.line.subject, each.value) for each in current if each.key == "boat_tern"] == [
        ("sailing", "red"),
        ("user", "blue"),
    ]


def test_a_broken_reply_loses_no_window_and_holds_up_no_other(tmp_path, model, library):
    path = saved(tmp_path / "t.jsonl", exchanges(*(f"My boat n{n} is red" for n in range(41))))
    model.script = [lambda question: '{"facts": [{"ke' if "n0 " in question.material else boats(question)]
    assert len(library.distill(path).failed) == 1 and list(believed(library)) == ["boat_n40"]
    model.script = [boats]
    assert library.distill(path).windows == 1 and len(believed(library)) == 41


def test_killed_at_any_step_a_rerun_files_each_window_once(tmp_path, home, memory, model, watched, monkeypatch):
    """The model words its reply differently each time, so a window that was asked about twice would show."""
    answers, left = count(), [0]

    def step(moment="", operation="create", name=""):
        left[0] -= operation in WRITES
        if left[0] == -1 and operation in WRITES:
            raise Killed

    def between(method):
        return lambda *arguments: (step(), method(*arguments), step())

    for name in ("begin", "finish"):
        monkeypatch.setattr(progress.Progress, name, between(getattr(progress.Progress, name)))
    model.script = [lambda _: reply(fact(f"k{(n := next(answers))}", "Skua", "Skua"), summary=f"Skua {n}")]
    for steps in count():
        path, left[0] = saved(tmp_path / "t.jsonl", exchanges("My boat is Skua", start=steps)), steps
        try:
            watched(step).distill(path)
            break
        except Killed:
            watched().distill(path)
        assert len(believed(watched())) == len(list((memory / "episodes").iterdir())) == steps + 1
        assert b"Skua" not in b"".join(tree(home).values())
    assert steps >= 10 and len(model.questions) == steps + 2


def test_two_runs_at_once_ask_once(tmp_path, memory, model):
    model.script = [boats]
    path = saved(tmp_path / "t.jsonl", exchanges("My boat tern is red"))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: Library.open(memory).distill(path), range(3)))
    assert sorted(result.windows for result in results) == [0, 0, 1] and len(model.questions) == 1
    library = Library.open(memory)
    with progress.lock_progress(library.location, 0), pytest.raises(TryLater):
        distilling.distill(library._root(), Config(), library._clock, [], patience=0)


def test_lost_progress_files_nothing_twice_and_a_newer_record_is_left_alone(tmp_path, memory, model, library):
    model.script = [boats]
    path, kept = saved(tmp_path / "t.jsonl", exchanges("My boat tern is red")), progress.progress_path(library.location)
    library.distill(path)
    before = tree(memory)
    shutil.rmtree(kept.parent)
    library.distill(path)
    assert tree(memory) == before
    database = sqlite3.connect(kept)
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(MemlibError, match="newer memlib"):
        library.distill(path)


def test_without_a_model_it_says_how_to_set_one_and_a_dry_run_needs_none(tmp_path, memory):
    path = saved(tmp_path / "t.jsonl", exchanges("My boat tern is red"))
    with pytest.raises(MemlibError, match=r"config set model\.provider"):
        Library.open(memory).distill(path)
    assert json.loads(run("distill", path, "--dry-run", "--json").stdout)["windows"] == 1


def test_file_warns_about_a_password_without_repeating_it(memory):
    library = Library.open(memory)
    [notice] = library.file("home", long="wifi password: otter42").notices
    assert "a password" in notice and "otter42" not in notice
    assert not library.file("home", long="locker code 7731-QX").notices
