"""`status` and the open questions."""


def test_questions_are_counted_and_are_a_sign_until_they_are_answered(library):
    assert (library.status().questions, library.status().signs) == (0, [])
    library.file("garden", short="Seeds: ordered")
    library.file("garden", short="Seeds: sown")
    assert (library.status().questions, library.status().signs) == (1, ["1 question is open. Run `memlib review`."])
    library.file("son", long="[stated] allergy: peanuts")
    library.file("son", long="[stated] allergy: kiwi")
    assert library.status().questions == 2
    assert library.status().signs == ["2 questions are open. Run `memlib review`."]
    library.answer({question.id: "both" for question in library.review().questions})
    assert (library.status().questions, library.status().signs) == (0, [])


def test_a_conflict_is_a_sign(library):
    library.file("mother", long="[stated] dose: 7 mg")
    library.correct("dose", "5 mg")
    library.file("mother", long="[stated] dose: 10 mg")
    assert library.status().signs == ["1 correction conflicts with what the user said later. Run `memlib review`."]


def test_a_core_file_near_its_size_limit_is_a_sign_with_its_remedy(library, memory, monkeypatch):
    monkeypatch.setattr("memlib.commands.doctor.signs.NEARLY_FULL", 2**20)
    with (memory / "01-long-term.md").open("ab") as file:
        file.write(b"\n" + b" " * 2**20)
    assert (
        "01-long-term.md has 1 MB, and no pass can take a core file past 50 MB. "
        "`memlib split SUBJECT` moves a subject into a file of its own."
    ) in library.status().signs


def test_an_imported_note_has_waited_since_it_was_filed_and_not_since_it_was_said(library, memory):
    [name] = [library.file("garden", long="The pond is dug").file]
    path = memory / name
    path.write_bytes(path.read_bytes().replace(b"memlib: 1\n", b"memlib: 1\nsaid: 2020-01-01T09:00:00Z\n"))
    assert (library.status().oldest.year, library.status().signs) == (2020, [])
