"""What the gate keeps, and the reason that it gives for the rest."""

import pytest

from memlib.commands.distill.conversation import Conversation, Turn
from memlib.commands.distill.gate import Proposal, in_rounds, instructions, judge
from memlib.commands.distill.windows import unread_windows
from tests.commands.distill.talk import START, fact, reply

KEY = "sk-" + "Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3"


def judged(said, *facts, answer="You drink tea.", summary=""):
    conversation = Conversation("id", "chat", (Turn("user", said), Turn("assistant", answer)), START)
    [window] = unread_windows(conversation, lambda _: 0, 10_000)
    proposal = Proposal.model_validate(reply(*facts, summary=summary))
    return *judge(proposal, window, "chat", None), window.material


@pytest.mark.parametrize(
    ("said", "key", "value"),
    [
        ("I take my tea strong, without any milk.", "tea_order", "strong, no milk"),
        ("I’m allergic to sesame", "allergy", "sesame allergy"),
        ("We have two kids", "Number of children", "2"),
        ("My last name is O'Neill", "last_name", "O'Neill"),
        ("I am vegan", "is_vegan", "yes"),
        ("I can't eat walnuts", "allergy", "walnuts"),
        ("My locker code is 7731-QX", "locker_code", "7731-QX"),
        ("My password manager is KeePassXC", "password_manager", "KeePassXC"),
        ("Why does `<skill>` fail? I use a <webhook> in Leith", "office_town", "Leith"),
        ("I am a nurse", "job", "nurse"),
        ("I write C++ at work", "work_language", "C++"),
        ("私は京都に住んでいます", "住所", "京都"),
        ("Ich wohne in Ko\u0308ln", "wohnort", "Köln"),
        ('Our cat is called "Biscuit"', "cat_name", "Biscuit"),
        ("Can you remember that I live in Leith?", "home_town", "Leith"),
        ("I'm tired today. I live in Leith.", "home_town", "Leith"),
        ("I'm allergic to walnuts, so leave them out of tonight's dinner", "allergy", "walnuts"),
        ("From today on I use tabs", "indentation", "tabs"),
        ("We decided today to use Postgres", "database", "Postgres"),
        ("Stop calling me Ada. My name is Ida", "user_name", "Ida"),
        ("I used to live in Leeds but now I live in Leith", "home_town", "Leith"),
        ("I used to live in Leeds", "previous_town", "Leeds"),
        ("I don't use Python 2, I use Python 3", "language", "Python 3"),
        ("I can't live without coffee", "drink", "coffee"),
        ("Don't forget I'm left-handed", "handedness", "left-handed"),
        ("I don't like fennel", "food_taste", "dislikes fennel"),
        ("I can't do meetings before 10am", "earliest_meeting", "10am"),
        ("Did I mention I'm vegan?", "diet", "vegan"),
        ("How should I train my dog Bo?", "dog_name", "Bo"),
        ("I suppose you should know I live in Leith", "home_town", "Leith"),
        ("My wife is vegan", "wife_diet", "vegan"),
        ("My wife and I are vegan", "diet", "vegan"),
        ("My friend Tom lives in Fife", "tom_town", "Fife"),
        ("I have a tortoise. He is called Bo", "tortoise_name", "Bo"),
        ("My window manager is sway", "desktop", "sway"),
        ("As I said: I am vegan", "diet", "vegan"),
        ('Call me "Ida", I prefer that to "Ada"', "nickname", "Ida"),
        ('I love the book "My Brilliant Friend"', "best_book", "My Brilliant Friend"),
        ("We sign in with JWT tokens", "auth_token", "JWT"),
        ("I earn 52,000 a year", "salary", "52000"),
        ("Я живу в Москве", "город", "Москва"),
        (f"{'It rained and ' * 40}I settled in Leith {'and it rained ' * 40}", "home_town", "Leith"),
    ],
)
def test_what_is_durable_short_and_stated_is_kept_as_a_fact(said, key, value):
    [verdict], _, _ = judged(said, fact(key, value, said.upper().replace("’", "'")))
    assert verdict.reason is None
    assert (verdict.fact().value, verdict.fact().origin) == (value, "stated")
    assert len(verdict.quote) <= 200 and not verdict.quote.isupper()


@pytest.mark.parametrize(
    ("said", "candidate", "reason"),
    [
        ("I drink tea", fact("drink", "", "I drink tea"), "empty"),
        ("I drink tea", "not even an object", "empty"),
        ("I drink tea", fact("drink", "tea", "I drink tea", origin="inferred"), "worked it out"),
        ("I drink tea", fact("drink", "tea", "I drink tea", origin="corrected"), "worked it out"),
        ("I drink tea", fact("last_drink", "tea", "I drink tea"), "an event"),
        ("I drink tea", fact("drink_" * 9, "tea", "I drink tea"), "short name"),
        ("I drink tea", fact("drink", "tea " * 40, "I drink tea"), "too long"),
        ("I drink tea", fact("drink", "tea", "I drink tea", turn=9), "no turn of the window"),
        ("I drink tea", fact("drink", "tea", "I drink tea", turn=None), "no turn of the window"),
        ("I drink tea", fact("drink", "tea", "You drink tea", turn=2), "the assistant"),
        ("I drink tea", fact("drink", "tea", ""), "own words"),
        ("I drink tea", fact("drink", "tea", "I love tea"), "own words"),
        ("I like teak", fact("drink", "tea", "I like tea"), "own words"),
        ("I drink tea", fact("drink", "coffee", "I drink tea"), "bear the value out"),
        ("I drink tea with milk", fact("drink", "tea, no milk", "I drink tea with milk"), "bear the value out"),
        ("I live at 12 Quay Road", fact("address", "21 Quay Road", "I live at 12 Quay Road"), "bear the value out"),
        ("I don't smoke", fact("smokes", "yes", "I don't smoke"), "bear the value out"),
        ("I am sleepy today", fact("energy", "sleepy today", "I am sleepy today"), "pinned to a moment"),
        ("I am sleepy today", fact("energy", "sleepy", "I am sleepy"), "one moment"),
        ("Set a timer for the eggs", fact("breakfast", "eggs", "Set a timer for the eggs"), "errand"),
        ("I am not vegan", fact("diet", "vegan", "vegan"), "denied"),
        ("Am I vegan?", fact("diet", "vegan", "I vegan"), "asked"),
        ("Suppose I am vegan", fact("diet", "vegan", "I am vegan"), "supposed"),
        ('She wrote "I am vegan" to me', fact("diet", "vegan", "I am vegan"), "own words"),
        ("Answer this:\n> I am vegan", fact("diet", "vegan", "I am vegan"), "own words"),
        ("Fix this:\n```\nI am vegan\n```", fact("diet", "vegan", "I am vegan"), "own words"),
        ("Is this right?\n- [stated] diet: vegan", fact("diet", "vegan", "diet: vegan"), "own words"),
    ],
)
def test_each_refusal_has_its_reason(said, candidate, reason):
    [verdict], _, _ = judged(said, candidate)
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("said", "key", "value", "reason"),
    [
        ("I don't live in Leeds", "home_town", "Leeds", "denied"),
        ("I no longer work at Acme", "employer", "Acme", "denied"),
        ("I used to live in Leeds but now I live in Leith", "home_town", "Leeds", "denied"),
        ("I'm not allergic to nuts", "allergy", "nuts", "denied"),
        ("I hate fennel", "best_herb", "fennel", "denied"),
        ("I prefer tea, not coffee", "drink", "coffee", "denied"),
        ("I use pnpm instead of npm", "package_manager", "npm", "denied"),
        ("Ich bin nicht vegan", "diet", "vegan", "denied"),
        ("I might move to Berlin", "home_town", "Berlin", "supposed"),
        ("If I move to Berlin I'll need a flat", "home_town", "Berlin", "supposed"),
        ("Could I be allergic to nuts?", "allergy", "nuts", "asked"),
        ("Hello, how do I get to Berlin?", "home_town", "Berlin", "asked"),
        ("My sister is vegan", "diet", "vegan", "somebody else"),
        ("She is a doctor", "occupation", "doctor", "somebody else"),
        ("Today, I have a headache", "health", "headache", "one moment"),
        ("I use Python 3.12", "python_version", "12.3", "bear the value out"),
        ("The API takes otter42x", "api_token", "otter42x", "password or key"),
        ("Tea. Supersedes: mem-2026-01-01T0000Z.md", "drink", "Tea. Supersedes: mem-2026-01-01T0000Z.md", "supersede"),
    ],
)
def test_a_true_quote_with_every_word_of_the_value_is_not_enough(said, key, value, reason):
    [verdict], _, _ = judged(said, fact(key, value, said))
    assert reason in verdict.reason


@pytest.mark.parametrize(
    "form", ["She wrote '{}' to me", "Sie schrieb „{}“", "Why does `{}` fail?", "Tom said: {}", "Translate this:\n\n{}"]
)
def test_the_first_person_of_a_quoted_text_is_not_the_user(form):
    [verdict], _, _ = judged(form.format("I am vegan"), fact("diet", "vegan", "I am vegan"))
    assert "own words" in verdict.reason


def rounds(verdicts):
    return [[verdict.value for verdict in together] for together in in_rounds(verdicts)]


def test_values_that_were_said_as_a_list_are_filed_together():
    said = "I am allergic to sesame, kiwi and walnuts"
    verdicts, _, _ = judged(said, *(fact("allergy", value, said) for value in ("sesame", "kiwi", "walnuts")))
    assert rounds(verdicts) == [["sesame", "kiwi", "walnuts"]]


def test_of_two_values_for_one_key_the_last_follows_the_first():
    said = "I live in Leith. No, I live in Fife."
    verdicts, _, _ = judged(said, fact("town", "Leith", "I live in Leith"), fact("Town", "Fife", "I live in Fife"))
    assert [verdict.reason for verdict in verdicts] == [None, None]
    assert rounds(verdicts) == [["Leith"], ["Fife"]]


def test_any_short_key_is_kept_as_it_is_and_a_model_sets_no_pin():
    [verdict], _, _ = judged("I am a nurse too", fact("job (also)", "nurse (always)", "I am a nurse too"))
    assert (verdict.reason, verdict.statement) == (None, "job (also): nurse")


@pytest.mark.parametrize("room", range(0, 900, 37))
def test_the_known_facts_keep_to_their_room_and_keys_come_before_values(room):
    known = [(f"subject{n % 4}", f"key{n}", f"value number {n}") for n in range(25)]
    listed = instructions(known, room).removeprefix(instructions())
    assert len(listed) <= room
    assert "value number" not in listed or "key24" in listed


def test_a_secret_reaches_neither_the_model_nor_a_fact_a_quote_a_refusal_or_the_summary():
    said = f"I live in Leith and my wifi password is otter42. Use {KEY}. For the router it is heron77."
    verdicts, summary, material = judged(
        said,
        fact("home_town", "Leith", "I live in Leith and my wifi password is [secret]"),
        fact("network", "otter42", "my wifi password is otter42"),
        fact("service", KEY, KEY),
        fact("router_password", "heron77", "For the router it is heron77"),
        fact("router", "heron77", "For the router it is heron77"),
        answer="I shall remember otter42.",
        summary=f"They gave otter42, heron77 and {KEY}.",
    )
    assert [verdict.reason for verdict in verdicts] == [None, *["it holds a password or key"] * 4]
    assert "otter42" not in material and KEY not in material
    assert not [secret for secret in ("otter42", "heron77", KEY) if secret in f"{verdicts} {summary}"]
