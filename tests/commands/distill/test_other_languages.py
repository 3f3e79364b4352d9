"""Where the gate cannot tell whom a sentence is about, the fact is shown with its words and asked about."""

from itertools import count

import pytest

from memlib import Library
from tests.commands.distill.talk import exchanges, fact, reply, saved
from tests.commands.distill.test_gate import judged


@pytest.fixture
def library(memory, model):
    return Library.open(memory)


@pytest.fixture
def say(library, model, tmp_path):
    minutes = count()

    def say(sentence, key, value):
        model.script = [reply(fact(key, value, sentence))]
        return library.distill(saved(tmp_path / "t.jsonl", exchanges(sentence, start=next(minutes))))

    return say


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("我姐姐是护士。", "护士"),
        ("Mi hermana es celíaca.", "celíaca"),
        ("妹は看護師です。", "看護師"),
        ("Мой брат врач.", "врач"),
        ("أختي ممرضة", "ممرضة"),
        ("Die Mutter hat Diabetes.", "Diabetes"),
        ("Mijn zus is verpleegster.", "verpleegster"),
        ("Ze is in Leiden.", "Leiden"),
        ("I miei genitori sono celiaci.", "celiaci"),
        ("Min syster bor i Malmö.", "Malmö"),
        ("Son mari a un chien.", "chien"),
        ("Ablam hemşire.", "hemşire"),
        ("Ich wohne in Köln.", "Köln"),
        ("Thanks for all of the help with this one, mi hermana es vegana.", "vegana"),
    ],
)
def test_a_sentence_in_another_language_is_quoted_whole_and_left_unchecked(said, value):
    [verdict], _, _ = judged(f"Please fix the build. {said}", fact("condition", value, value))
    assert (verdict.reason, verdict.is_unchecked, verdict.quote) == (None, True, said)


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("I'm coeliac", "coeliac"),
        ("i live in leith", "leith"),
        ("My name is 美咲", "美咲"),
        ("Use tabs", "tabs"),
        ("Tests run with vitest", "vitest"),
        ("Our database is MariaDB.", "MariaDB"),
        ("Always use pnpm workspaces in this repo", "pnpm"),
        ("I take my tea strong, no milk.", "strong, no milk"),
    ],
)
def test_english_is_checked_however_terse(said, value):
    [verdict], _, _ = judged(said, fact("habit", value, said))
    assert (verdict.reason, verdict.is_unchecked) == (None, False)


def test_an_unchecked_fact_displaces_nothing_and_has_its_words_in_every_read(library, model, say):
    say("I am a teacher.", "job", "teacher")
    say("我姐姐是护士。", "job", "护士")

    remark = "(unconfirmed, and maybe not about the user: “我姐姐是护士。”)"
    for _ in "waiting", "absorbed":
        teacher, nurse = library.facts().facts
        assert (teacher.value, teacher.remarks, nurse.remarks.strip()) == ("teacher", "", remark)
        assert f"job: 护士 {remark}" in library.context().text
        assert remark in next(hit for hit in library.search("护士") if "job" in hit.text).remarks
        [question] = library.review().questions
        assert question.kind == "unchecked" and "我姐姐是护士。" in question.text
        library.absorb(model=False)
    assert [(each.quote, each.turn) for each in library.history("job").values][-1] == ("我姐姐是护士。", 1)
    asked = len(model.questions)
    assert library.review_by_model().receipt is None and len(model.questions) == asked
    library.answer({question.id: "end"})
    assert [each.value for each in library.facts().facts] == ["teacher"] and not library.review().questions


def test_once_it_is_confirmed_it_is_a_value_like_any_other(library, say):
    say("I live in Leith.", "town", "Leith")
    say("Ich wohne jetzt in Köln.", "town", "Köln")
    library.answer({library.review().questions[0].id: "keep"})

    [town] = library.facts().facts
    assert (town.value, town.remarks) == ("Köln", " (earlier, not withdrawn: Leith)")
    assert [question.kind for question in library.review().questions] == ["earlier"]


def test_saying_it_again_confirms_it_only_where_the_gate_can_check(library, say):
    say("Ich wohne in Köln.", "town", "Köln")
    assert not say("Ja, ich wohne in Köln.", "town", "Köln").kept
    assert say("I live in Köln.", "town", "Köln").kept

    assert [each.remarks for each in library.facts().facts] == [""] and not library.review().questions
