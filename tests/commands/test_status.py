"""`status` and the open questions."""


def test_questions_are_counted_and_only_those_about_the_users_words_spoil_good_health(library):
    assert (library.status().questions, library.status().signs) == (0, [])
    library.file("garden", short="Seeds: ordered")
    library.file("garden", short="Seeds: sown")
    assert (library.status().questions, library.status().signs) == (1, [])
    library.file("son", long="[stated] allergy: peanuts")
    library.file("son", long="[stated] allergy: kiwi")
    assert library.status().questions == 2
    assert library.status().signs == ["1 open question is about the user's own words. Run `memlib review`."]
    library.answer({question.id: "both" for question in library.review().questions})
    assert (library.status().questions, library.status().signs) == (0, [])


def test_a_conflict_is_a_sign(library):
    library.file("mother", long="[stated] dose: 7 mg")
    library.correct("dose", "5 mg")
    library.file("mother", long="[stated] dose: 10 mg")
    assert library.status().signs == ["1 correction conflicts with what the user said later. Run `memlib review`."]
