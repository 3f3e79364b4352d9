"""What is recalled for a prompt, and that nothing is when nothing is relevant."""

import json
import random
from pathlib import Path

import pytest

from memlib import Library
from memlib.commands.search.block import HEADING
from memlib.commands.search.recall import Request, recall
from memlib.commands.search.searcher import Searcher
from memlib.english import vocabulary
from tests.support import SAMPLES, copy_sample, note, text

SETS = json.loads(text(SAMPLES / "prompts.json"))["sets"]


def recaller(library, home):
    searcher = Searcher(library._root(), library.name, home, library._clock.now())
    return lambda prompt, hits=4, characters=2800: "".join(
        block.text for block in recall(searcher, Request(prompt, hits, characters))
    )


def fill(library, name):
    """File each block of the sample as an addendum, and absorb them."""
    for minute, block in enumerate(text(SAMPLES / "prompt-libraries" / f"{name}.md").split("## ")[1:]):
        heading, *lines = block.strip().split("\n- ")
        disposition, subject = heading.split(" | ")
        path = Path(library.location) / f"mem-2020-01-01T09{minute:02}Z.md"
        path.write_bytes(note(subject, **{disposition: lines}))
    library.absorb()


@pytest.mark.parametrize("name", SETS)
def test_related_prompts_recall_their_line_and_unrelated_ones_nothing(library, home, name):
    fill(library, name)
    recalled, related, unrelated = recaller(library, home), SETS[name]["related"], SETS[name]["unrelated"]
    missed = [prompt for prompt, words in related.items() if words not in recalled(prompt)]
    noisy = [prompt for prompt in unrelated if recalled(prompt)]
    assert len(missed) <= 0.2 * len(related), missed
    assert len(noisy) <= 0.1 * len(unrelated), noisy


def test_a_line_comes_with_its_subject_date_and_file(memory, library, home):
    (memory / "mem-2020-03-04T0900Z.md").write_bytes(note("garden", long=["[stated] no pesticides"]))
    shown = recaller(library, home)("Do I use pesticides?")
    assert shown == f"{HEADING}- [stated] no pesticides (garden, 2020-03-04, mem-2020-03-04T0900Z.md)\n"


def test_a_superseded_line_is_never_recalled_even_by_its_own_words(library, home):
    library.file("kitchen", long="[stated] worktop: oiled oak", short="[stated] Tile order: placed with Zellico")
    library.absorb()
    library.file("kitchen", long="[corrected] worktop: granite", short="Tile order (now): delivered")
    for _ in "waiting", "absorbed":
        shown = recaller(library, home)("Is our worktop oiled oak? Was the tile order placed with Zellico?")
        assert "granite" in shown and "delivered" in shown
        assert "oak" not in shown and "Zellico" not in shown
        library.absorb()


def test_memlibs_own_lines_are_never_recalled(memory, home):
    library = Library.open(memory)
    Library.probe(memory)
    for _ in "waiting", "absorbed":
        assert library.search("probe read lag", history=True)
        assert recaller(library, home)("What read lag did my probe find? Where is the filing-time trigger?") == ""
        library.absorb()


@pytest.mark.parametrize("prompt", ["", "thanks!", "fix this", "```\npesticides\n```", "see docs/garden/beds.md"])
def test_a_prompt_with_no_telling_word_opens_no_index(library, home, prompt):
    assert recaller(library, home)(prompt) == ""
    assert not (home / "index").exists()


def test_a_sentence_beside_a_long_paste_counts_and_the_paste_does_not(library, home):
    library.file("work", long=["The ledger worker sends invoices at night.", "Staging runs on a box called heron."])
    paste = '  File "/srv/ledger/worker.py", line 9, in invoices\n    ledger.worker(invoices)\n' * 300
    recall = recaller(library, home)
    assert recall(f"Traceback (most recent call last):\n{paste}KeyError: 'ledger invoices'") == ""
    for prompt in f"Is heron down?\n{paste}", f"{paste}Is heron down?":
        assert "heron" in recall(prompt) and "ledger" not in recall(prompt)


def test_the_limits_hold_and_a_long_item_is_cut_around_what_matched(library, home):
    filler = "Nothing of note happened then. " * 150
    library.file("boat", long=[f"{filler}Mooring {number} is at Pin Mill. {filler}" for number in range(6)])
    recall = recaller(library, home)
    assert recall("Where is my mooring?", 2).count("\n- ") == 2
    assert recall("Where is my mooring?").count("is at Pin Mill") == 4
    for characters in 0, 50, 200, 400, 1000, 2800:
        shown = recall("Where is my mooring?", characters=characters)
        assert len(shown) <= characters
        assert ("Mooring" in shown) == (characters >= 200)
    assert recall("Where is my mooring?", 0) == ""


def test_other_languages_are_recalled_by_their_exact_words(library, home):
    cases = {
        "Wann ist mein Termin beim Zahnarzt?": "Der Zahnarzt ist in der Goethestraße, Termin am 3. Mai.",
        "Où est la clé de la cave ?": "La clé de la cave est chez le gardien.",
        "Когда истекает мой паспорт?": "Паспорт истекает в июле.",
        "我的护照什么时候到期？": "护照在明年七月到期。",
        "陶芸教室はいつですか？": "陶芸教室は毎週木曜日です。",
        "치과 예약이 언제예요?": "치과 예약은 금요일입니다.",
    }
    library.file("notes", long=list(cases.values()))
    recall = recaller(library, home)
    for prompt, line in cases.items():
        assert line in recall(prompt) and recall(prompt).count("\n- ") == 1, prompt
    for prompt in (
        "Wie ist das Wetter in der Stadt?",
        "merci, c'est la fin",
        "谢谢",
        "请修复这个测试",
        "ありがとうございます",
    ):
        assert recall(prompt) == "", prompt


def test_a_library_that_a_connector_kept(tmp_path, home):
    recall = recaller(Library.open(copy_sample(tmp_path / "kept")), home)
    assert "oiled ash" in recall("what worktop did we choose?")
    assert "the joiner" in recall("Draft a note to Teodor about the delay")
    assert "14 October" in (shown := recall("when is the electrician coming")) and "not booked" not in shown
    assert "28 feet" not in recall("Was my boat recorded as 28 feet?")
    assert not any(map(recall, SETS["developer"]["unrelated"][:20]))


@pytest.mark.parametrize(
    ("rule", "prompts"),
    [
        (
            "Never merge pull requests or rename the default branch",
            ["can you merge the pull requests?", "rename the default branch to trunk"],
        ),
        ("Don't delete the log files", ["delete the old log files"]),
        ("[stated] Always run the tests before a commit", ["commit and run it"]),
        ("[stated] Ask me before you push to main", ["push this to main"]),
        ("[stated] No force push", ["force push it"]),
    ],
)
def test_a_rule_of_everyday_or_programming_words_is_recalled(library, rule, prompts):
    library.file("repo", long=rule)
    for prompt in prompts:
        assert rule in library.recall(prompt), prompt
    assert library.recall("rename this variable and add a comment") == ""


def test_among_2000_stated_lines_recall_stays_quiet_and_still_finds_its_line(memory, library, home):
    fill(library, "developer")
    words = sorted(vocabulary.COMMON)
    chance = random.Random(1)
    lines = [f"[stated] Talked about the {' and the '.join(chance.sample(words, 2))} of lot {n}" for n in range(2000)]
    (memory / "mem-2019-01-01T0900Z.md").write_bytes(note("diary", long=lines))
    library.absorb()
    recalled, related, unrelated = recaller(library, home), SETS["developer"]["related"], SETS["developer"]["unrelated"]
    assert sum(words in recalled(prompt) for prompt, words in related.items()) >= 0.8 * len(related)
    assert sum(not recalled(prompt) for prompt in unrelated) >= 0.9 * len(unrelated)
