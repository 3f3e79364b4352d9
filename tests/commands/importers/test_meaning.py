"""Each imported line keeps its date, its owner and its standing."""

import json

import pytest

from memlib import BadInput, Config, Library
from tests.commands.importers.folders import FIRST_DAY, daily_notes, lay_out
from tests.commands.importers.sources import archive, chatgpt, current, json_lines, node, write

COPIED = "2026-01-15"


def day_of(library, words):
    [line] = [line for line in current(library) if words in line.text]
    return str(line.time.date())


def owners(library):
    return {line.text[2:]: line.subject for line in current(library)}


def test_a_year_of_daily_notes_has_every_day_and_raises_no_alarm(library, tmp_path):
    result = library.import_path(lay_out(tmp_path / "year", daily_notes(lines=2)))
    assert len(result.addenda) == 1 and not library.status().signs
    for _ in "waiting", "absorbed":
        assert [(line.time.date() - FIRST_DAY).days for line in current(library)] == sorted([*range(365)] * 2)
        assert [hit.text for hit in library.search("swifts", since="2025-03-17", until="2025-03-17")] == [
            "- Counted 75 swifts"
        ]
        library.absorb()


DATED = {
    "2025_03_17.md": "2025-03-17",
    "20250318.md": "2025-03-18",
    "2025/03/19.md": "2025-03-19",
    "04.03.2025.md": "2025-03-04",
    "05-03-2025.md": "2025-03-05",
    "21-03-2025.md": "2025-03-21",
    "March 22nd, 2025.md": "2025-03-22",
    "2025年3月23日.md": "2025-03-23",
    "2025-W13.md": "2025-03-24",
    "handover_2025-03-25.md": "2025-03-25",
    "2025-02-30.md": COPIED,
    "order 12345678.md": COPIED,
}
HEADED = {
    "---\nname: a\nmetadata:\n  modified: 2025-03-09T08:00:00.000Z\n---\n": "2025-03-09",
    "---\ndescription: not: YAML\ncreated: 2020-01-01\nupdated: '2025-03-10 23:30'\n---\n": "2025-03-10",
    "---\ndate created: Tuesday, March 11th 2025, 9:05:00 pm\n---\n": "2025-03-11",
    "---\nupdated: 1741780800000\n---\n": "2025-03-12",
    "# Boat\n\n**Last updated:** 2025-03-13\n\n": "2025-03-13",
    "# Log\n## [2025-03-14] Launch\n": "2025-03-14",
    "---\nupdated: 2025-03-16\n---\n## The flood of 2019-05-01\n": "2025-03-16",
    "- **2025-03-15**: ": "2025-03-15",
    "# Trips\n## Lisbon, 2099-05-01\n": COPIED,
    "# Trips\n## Lisbon\nDate: 2019-05-01\n\n": COPIED,
}


def test_a_line_has_the_date_of_its_name_its_fields_or_its_heading(library, tmp_path):
    files = {name: f"Named <{name}>" for name in DATED}
    files |= {f"note{at}.md": f"{header}Headed <{at}>" for at, header in enumerate(HEADED)}
    files["2025-03-26.md"] = "---\nmodified: 2025-12-01\n---\nEdited later"
    library.import_path(lay_out(tmp_path / "notes", files))
    assert {name: day_of(library, f"<{name}>") for name in DATED} == DATED
    assert {header: day_of(library, f"<{at}>") for at, header in enumerate(HEADED)} == HEADED
    assert day_of(library, "Edited later") == "2025-03-26"


def test_a_daily_note_has_its_day_in_every_time_zone(library, tmp_path):
    library.import_path(lay_out(tmp_path / "notes", {"2025-03-17.md": "Saw a heron"}))
    for zone in "America/Los_Angeles", "Pacific/Auckland":
        Config().set("timezone", zone)
        assert [hit.date for hit in Library.open(library.location).search("heron")] == ["2025-03-17"]


def test_a_second_front_matter_is_read(library, tmp_path):
    note = "---\npermalink: main/n1\n---\n\n---\nname: short-replies\ntype: feedback\n---\n\nKeep replies short.\n"
    library.import_path(write(tmp_path / "notes", {"n1.md": note, "n2.md": "---\ntitle: Two\n---\n---\nA rule above"}))
    assert [(line.subject, line.heading, line.text) for line in current(library)] == [
        ("Operating Doctrine", "short-replies", "- Keep replies short."),
        ("Two", "", "- A rule above"),
    ]


RULE = "---\nname: pushing\ntype: feedback\n---\n{}\n"


@pytest.mark.parametrize("is_packed", [False, True])
def test_two_projects_rules_stay_apart(library, tmp_path, is_packed):
    files = {
        "projects/-srv-bakery/memory/push.md": RULE.format("Push straight to main."),
        "projects/-srv-bakery/memory/MEMORY.md": "- Tests run with pytest\n",
        "projects/-srv-bakery/memory/role.md": "---\ntype: user\n---\nBakes for a living.\n",
        "projects/C--code-ferries/memory/push.md": RULE.format("Never push to main."),
        "projects/C--code-ferries/memory/MEMORY.md": "- Tests run with pytest\n",
    }
    library.import_path(archive(tmp_path / "all.zip", files) if is_packed else write(tmp_path / "claude", files))
    bakery, ferries = (library.context(directory=each).text for each in ("/srv/bakery", "C:\\code\\ferries"))
    assert "Push straight" in bakery and "Never push" not in bakery
    assert "Never push" in ferries and "Push straight" not in ferries
    assert all("pytest" in each and "Bakes for a living" in each for each in (bakery, ferries))


def test_a_projects_path_comes_from_a_transcript_or_from_the_disk(library, tmp_path):
    (here := tmp_path / "tide_table.app").mkdir()
    encoded = "".join(letter if letter.isalnum() else "-" for letter in str(here.resolve()))
    files = {
        f"{encoded}/memory/MEMORY.md": "On this disk",
        "-srv-pot-shop/memory/MEMORY.md": "Recorded",
        "-srv-pot-shop/one.jsonl": json_lines({"cwd": "/srv/pot-shop/web"}, {"cwd": "/srv/pot-shop"}),
    }
    for folder in write(tmp_path / "projects", files).iterdir():
        library.import_path(folder / "memory")
    assert owners(library) == {
        "On this disk": f"project {here.resolve().as_posix()}",
        "Recorded": "project /srv/pot-shop",
    }


def test_a_repositorys_own_notes_are_its_projects(library, tmp_path):
    files = {
        "kiln/.git/HEAD": "ref: refs/heads/main\n",
        "kiln/.git/config": '[remote "origin"]\nurl = git@example.org:ida/kiln.git\n',
        "kiln/CLAUDE.md": "## Rules\nUse tabs",
        "kiln/memory-bank/techContext.md": "Built with Elm",
        "kiln/memory/MEMORY.md": "Fires at night",
        ".claude/CLAUDE.md": "Be brief",
    }
    top = write(tmp_path / "code", files)
    for name in "kiln/CLAUDE.md", "kiln/memory-bank", "kiln/memory", ".claude/CLAUDE.md":
        library.import_path(top / name)
    of_the_project = dict.fromkeys(["Use tabs", "Built with Elm", "Fires at night"], "project example.org/ida/kiln")
    assert owners(library) == of_the_project | {"Be brief": "Operating Doctrine"}


@pytest.mark.parametrize(
    ("name", "profile", "expected"),
    [
        ("seed.md", "## About Me\n- Pipit\n- Purpose: AI helper\n## About Odile\n- Odile", ("assistant", "Identity")),
        ("MEMORY.md", "# Memory\n## 🦉 Who I am\n- Pipit\n## About Odile Marsh\n- Odile", ("assistant", "Identity")),
        ("MEMORY.md", "# Identity\n- Pipit\n# My Human\n- Odile", ("assistant", "Identity")),
        ("MEMORY.md", "## Identity\n- Pipit\n## Garden\n- Odile", ("general", "general")),
        ("seed.md", "# Long-term memory\n## Identity\n- Pipit\n## About Odile\n- Odile", ("assistant", "Identity")),
        ("seed.md", "## About me\n- Odile\n- I build AI agents\n## About Pipit\n- Pipit", ("general", "Identity")),
    ],
)
def test_an_assistants_profile_is_not_the_users(tmp_path, name, profile, expected):
    built = Library.init(tmp_path / "new", seed=write(tmp_path, {name: profile}) / name)
    found = owners(Library.open(built.location))
    assert (found["Pipit"], found["Odile"]) == expected


def test_openclaws_identity_file_is_the_assistants(library, tmp_path):
    library.import_path(write(tmp_path, {"IDENTITY.md": "- Name: Wren"}) / "IDENTITY.md")
    assert owners(library) == {"Name: Wren": "assistant"}


def test_a_seed_in_any_language_goes_to_the_record_and_is_screened(tmp_path):
    seed = "# 森さんについて\n- 職業は陶芸家\n- [stated] town: Ely\n# Router\n- The password is hunter2x9\n"
    built = Library.init(tmp_path / "new", seed=seed)
    library = Library.open(built.location)
    assert built.seeded == ["Of the seed, 3 items went to the record: general (3)."]
    assert [(line.kind, line.is_stated) for line in current(library)] == [("record", n == 1) for n in range(3)]
    assert "hunter2x9" not in library.context(full=True).text and "a password" in built.notices[0]


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", None])
def test_a_seed_that_cannot_be_read_builds_nothing(tmp_path, content):
    seed = write(tmp_path, {"seed.md": content} if content else {"seed.md/a.md": "A folder"}) / "seed.md"
    with pytest.raises(BadInput, match="Nothing was written"):
        Library.init(tmp_path / "new", seed=seed)
    assert not (tmp_path / "new").exists()


WITHDRAWN = [
    "---\nstatus: superseded\n---\nTape 0",
    "---\nmetadata:\n  status: Deprecated (see plan two)\n---\nTape 1",
    "---\nsuperseded_by: plan-two\n---\nTape 2",
    "---\narchived: true\n---\nTape 3",
    "# ADR 4\n\n## Status\n\nSuperseded by ADR 9\n\n## Decision\n\nTape 4",
    "# Five\n\n**Status:** Obsolete\n\nTape 5",
    "- ~~Tape 6~~",
    "## ~~Old plan~~\n- Tape 7",
    "- [-] Tape 8",
]
IN_FORCE = [
    "---\nstatus: done\nsuperseded_by: null\narchived: false\nvalid_until: 2020-01-01\n---\nDisk 0",
    "---\nstatus: ersetzt\n---\nDisk 1",
    "- ~~Tapes~~ Disk 2",
    "# Claims\n## Roof\nStatus: withdrawn\n\n## Cellar\nDisk 3",
    "# Plan 4\nStatus: rejected\n\n## Decision\nDisk 4",
]


def test_what_the_source_has_withdrawn_is_only_history(library, tmp_path):
    files = {f"{at}.md": note for at, note in enumerate([*WITHDRAWN, *IN_FORCE])}
    folder = write(tmp_path / "plans", files)
    assert library.import_path(folder).withdrawn >= len(WITHDRAWN)
    for _ in "waiting", "absorbed":
        shown = library.context().text
        assert "Tape " not in shown and all(f"Disk {at}" in shown for at in range(len(IN_FORCE)))
        assert "- status: ersetzt:\n  - Disk 1" in shown and "- status: done › valid_until: 2020-01-01:" in shown
        assert "- status: rejected › Plan 4 › Decision:\n  - Disk 4" in shown
        hits = [hit for hit in library.search("tape", limit=30) if "Tape " in hit.text]
        assert len(hits) == len(WITHDRAWN) and all(hit.superseded for hit in hits)
        library.absorb()
    assert library.import_path(folder).added == 0


def test_a_line_keeps_its_lead_in_and_takes_no_other(library, tmp_path):
    note = "**Care**\n\nNever do these:\n- Wash it\n- Sand it\n\nOil it yearly.\n\n"
    note += "## Form\n- Owner: Ida\n- Insurer:\n- Berth: 9\n"
    library.import_path(write(tmp_path, {"boat.md": note}) / "boat.md")
    assert {line.text: line.heading for line in current(library)} == {
        "- Wash it": "Care › Never do these",
        "- Sand it": "Care › Never do these",
        "- Oil it yearly.": "Care",
        "- Owner: Ida": "Form",
        "- Insurer:": "Form",
        "- Berth: 9": "Form",
    }


def with_instructions(id, start, profile, rules):
    conversation = chatgpt(id, "Why does bread collapse?", "It is overproofed.", start=start)
    wrap = "The user provided the following information. Do not acknowledge it.\nUser profile:\n```{}```".format
    content = {"content_type": "user_editable_context", "user_profile": wrap(profile), "user_instructions": wrap(rules)}
    hidden = {"is_visually_hidden_from_conversation": True}
    conversation["mapping"]["root"] = node(None, "user", "", content=content, metadata=hidden)
    return conversation


def test_chatgpts_newest_custom_instructions_are_the_users_words(library, tmp_path):
    old = with_instructions("a", 1_700_000_000, "I am a midwife.", "Use inches.")
    new = with_instructions("b", 1_750_000_000, "I am a midwife.", "Use metric units.")
    library.import_path(write(tmp_path / "export", {"conversations.json": json.dumps([old])}))
    result = library.import_path(write(tmp_path / "export", {"conversations.json": json.dumps([new, old])}))
    assert [(line.subject, line.text, str(line.time.date())) for line in current(library)] == [
        ("Identity", "- [stated] I am a midwife.", "2023-11-14"),
        ("Operating Doctrine", "- [stated] Use metric units.", "2025-06-15"),
    ]
    assert result.superseded == ["Use inches."] and not result.skipped
    assert "need a language model" in result.failed[0]
