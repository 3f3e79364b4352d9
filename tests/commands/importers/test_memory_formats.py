"""Each format of existing memory keeps its words, and a damaged part is reported while the rest goes in."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memlib import BadInput
from memlib.commands.importers.addenda import NewItem, pack
from memlib.commands.importers.inventory import LineKey
from memlib.commands.importers.items import items_in, screen_items, subject_from
from memlib.commands.importers.report import Skips
from memlib.format.addendum import read_addendum, read_note
from memlib.format.import_mark import ImportMark
from memlib.format.items import claims_in, is_stated
from memlib.format.times import LONG_AGO
from memlib.view.lines import waiting_lines
from memlib.view.routing import Routing
from tests.commands.importers.sources import archive, damaged, database, entity, filed, json_lines, write
from tests.support import text, tree

IMAGE = b"\x89PNG\r\n\x1a\n\0\0"


def test_a_claude_code_memory_folder(library, memory, tmp_path):
    files = {
        "MEMORY.md": "- [Role](role.md) — what she does\n",
        "role.md": "---\nname: Role\ndescription: Her work\nmetadata:\n  type: user\nmodified: 2026-03-04T05:06:07Z\n"
        "---\nInes restores harpsichords.\n",
        "tests.md": "---\ntype: feedback\n---\nRun the linter first.\n\n**Why:** speed.\n",
        "build_cache.md": "---\ndescription: not: YAML\n---\nThe cache lives in /var/tuning.\n",
        "cut.md": "Zoë €".encode()[:-1],
    }
    result = library.import_path(write(tmp_path / "memory", files))
    assert filed(memory) == {
        "Identity": "##### § Role\n\n- Her work\n\n##### § Role\n\n- Ines restores harpsichords.\n",
        "general": "- [Role](role.md) — what she does\n",
        "Operating Doctrine": "##### § tests\n\n- Run the linter first.\n\n##### § tests\n\n- **Why:** speed.\n",
        "build cache": "- not: YAML\n\n- The cache lives in /var/tuning.\n",
    }
    assert damaged(result) == ["cut.md"]
    assert [str(hit.date) for hit in library.search("harpsichords")] == ["2026-03-04"]
    assert "Ines restores harpsichords" in library.context().text


def test_an_openclaw_workspace(library, memory, tmp_path):
    files = {
        "MEMORY.md": "# Memory\n\n## Boat\n\n* Moored at pier 4\n",
        "USER.md": "- Name: Oskar\n",
        "AGENTS.md": "Read the files first.",
        "DREAMS.md": "A generated musing.",
        "memory/2026-01-05-sails.md": "Ordered a new jib.\n",
        "memory/2026-01-06.md": IMAGE,
        "memory/.dreams/one.md": "Another musing.",
    }
    result = library.import_path(write(tmp_path / "workspace", files))
    assert filed(memory) == {
        "journal": "##### § 2026-01-05-sails\n\n- Ordered a new jib.\n",
        "general": "##### § Boat\n\n- Moored at pier 4\n",
        "Identity": "- Name: Oskar\n",
    }
    assert [str(hit.date) for hit in library.search("jib")] == ["2026-01-05"]
    assert [one.place for one in result.skipped] == ["memory/2026-01-06.md", "memory/.dreams", "AGENTS.md", "DREAMS.md"]


def test_basic_memory_categories_are_not_provenance(library, memory, tmp_path):
    note = "---\ntitle: Sourdough\ntype: note\npermalink: food/sourdough\ntags:\n- bread\n---\n"
    note += "- [method] Fold twice #baking (weekends)\n- [stated] flour: rye\n- pairs_with [[Butter]]\n- [ ] Buy salt\n"
    result = library.import_path(write(tmp_path / "notes", {"food/a.md": note, "food/b.md": IMAGE}))
    assert filed(memory)["Sourdough"].splitlines() == [
        "- [method] Fold twice #baking (weekends)",
        "- (stated) flour: rye",
        "- pairs_with [[Butter]]",
        "- [ ] Buy salt",
        "",
        "- tags:",
        "  - bread",
    ]
    assert damaged(result) == ["food/b.md"]


def test_a_structured_folder(library, memory, tmp_path):
    files = {
        "profile.md": "Lives in Ghent.",
        "shared/soul.md": "Be brief.",
        "shared/preferences.md": "- Tabs, never spaces",
        "shared/decisions.md": IMAGE,
        "episodes/live/2026-02-01.md": "## 15:30\nChose the smaller kiln.\n",
        "procedures/firing.md": "1. Load\n2. Wait\n3. Wait\n",
        "sessions/one.md": "A raw log.",
        "index.sqlite": b"SQLite format 3\0",
    }
    result = library.import_path(write(tmp_path / "structured", files))
    assert filed(memory) == {
        "journal": "##### § 2026-02-01 › 15:30\n\n- Chose the smaller kiln.\n",
        "firing": "1. Load\n2. Wait\n3. Wait\n",
        "Identity": "- Lives in Ghent.\n",
        "Standing Positions": "- Tabs, never spaces\n",
        "Operating Doctrine": "- Be brief.\n",
    }
    assert [one.place for one in result.skipped] == ["shared/decisions.md", "index.sqlite", "sessions/one.md"]


def test_the_mcp_servers_graph(library, memory, tmp_path):
    lines = json_lines(
        entity("Mira", "Keeps bees", "[stated] diet: vegan"),
        '{"type": "entity", "name": "Cut", "observations": ["half a',
        "not JSON",
        {"type": "entity", "entityType": "person"},
        json.dumps(entity("Tomas", "Keeps bees")) + json.dumps({"type": "entity", "name": "Ulla"}),
        {"type": "relation", "from": "Mira", "to": "Tomas", "relationType": "works_with"},
    )
    result = library.import_path(write(tmp_path, {"memory.json": lines}) / "memory.json")
    assert filed(memory) == {
        "Mira": "- Keeps bees\n- (stated) diet: vegan\n- Mira (person)\n- Mira works_with Tomas\n",
        "Tomas": "- Keeps bees\n- Tomas (person)\n",
        "Ulla": "- Ulla\n",
    }
    assert damaged(result) == [f"memory.json, line {number}" for number in (2, 3, 4, 5)]


def test_claude_ais_memories(library, memory, tmp_path):
    memories = [
        {"conversations_memory": "**Work**\n\nTeaches cello.", "project_memories": {"7c1d": "Uses Lilypond.", "9": 4}}
    ]
    result = library.import_path(write(tmp_path, {"memories.json": json.dumps(memories)}) / "memories.json")
    assert filed(memory) == {"general": "##### § Work\n\n- Teaches cello.\n", "project 7c1d": "- Uses Lilypond.\n"}
    assert damaged(result) == ["memories.json, record 1, 9"]


FACTS = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE facts (key TEXT PRIMARY KEY, value, created_at, origin TEXT NOT NULL DEFAULT 'stated', source_id);
    CREATE TABLE interactions (id INTEGER PRIMARY KEY, user_input, response);
    CREATE TABLE forgotten (key TEXT PRIMARY KEY, forgotten_at, through_id);
    INSERT INTO interactions VALUES (1, 'I drink oolong.', 'So you live in Turku?'), (9, 'My bike is red.', '');
    INSERT INTO forgotten VALUES ('street', '2026-05-03', 5), ('bike_colour', '2026-05-03', 5);
    INSERT INTO facts VALUES
        ('tea', 'oolong', '2026-05-01T08:00:00+00:00', 'stated', 1), ('town', 'Turku', '2026-05-01', 'stated', 1),
        ('editor', 'ed [stated]', '2026-05-01', 'stated', NULL), ('pet', 'newt', '2026-05-01', 'stated', 404),
        ('user_name', 'Aino', '2026-05-02', 'corrected', NULL), ('street', 'Linnankatu', '2026-05-01', 'stated', 1),
        ('bike_colour', 'red', '2026-05-04', 'stated', 9), ('broken', NULL, NULL, 'stated', NULL),
        ('wifi_password', 'tr0ub4dor&3', '2026-05-01', 'stated', NULL);
"""


def test_a_facts_table_is_stated_only_where_its_log_shows_it(library, memory, tmp_path):
    (folder := tmp_path / "data #1%").mkdir()
    path = database(folder / "memory.db", FACTS)
    before = tree(folder)
    result = library.import_path(path)
    assert [line for line in "".join(filed(memory).values()).splitlines() if line.startswith("- ")] == [
        "- [stated] tea: oolong",
        "- [inferred] town: Turku",
        "- [inferred] editor: ed (stated)",
        "- [inferred] pet: newt",
        "- [corrected] user_name: Aino",
        "- [stated] bike_colour: red",
    ]
    assert damaged(result) == ["memory.db, row 8"]
    assert {"memory.db, row 6", "memory.db, row 9"} < {one.place for one in result.skipped}
    assert tree(folder) == before


def test_a_fact_that_its_interaction_denies_is_not_stated(library, memory, tmp_path):
    denial = "UPDATE interactions SET user_input = 'I never drink oolong.' WHERE id = 1;"
    library.import_path(database(tmp_path / "memory.db", FACTS + denial))
    assert "- [inferred] tea: oolong\n" in "".join(filed(memory).values())


def test_an_older_facts_table_that_is_in_use(library, memory, tmp_path):
    path = database(tmp_path / "old.sqlite", "PRAGMA journal_mode = WAL; CREATE TABLE facts (key, value);")
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("INSERT INTO facts VALUES ('shoe_size', 41), ('shoe_size', 42);")
        library.import_path(path)
    assert [*filed(memory).values()] == ["- [inferred] shoe_size: 42\n"]


def test_an_imported_fact_does_not_overrule_a_later_one(library, tmp_path):
    library.file("Identity", long="[stated] tea: rooibos")
    library.import_path(database(tmp_path / "memory.db", FACTS))
    library.absorb()
    assert "tea: rooibos (earlier, not withdrawn: oolong)" in library.context().text


@pytest.mark.parametrize("origin", ["corrected", "stated", "inferred"])
def test_a_later_imported_fact_does_not_contest_a_correction(library, tmp_path, origin):
    library.file_addendum("---\nsaid: 2025-01-01\n---\n## -> long | me\n- [corrected] tea: rooibos\n")
    origins = f"UPDATE facts SET origin = '{origin}' WHERE key = 'tea';"
    result = library.import_path(database(tmp_path / "memory.db", FACTS + origins))
    assert [each.value for each in library.facts().facts if each.key == "tea"] == ["rooibos"]
    assert "oolong" not in library.context().text
    assert any("corrected this key" in each.cause for each in result.skipped) == (origin != "inferred")


def test_imported_text_ends_nothing_and_answers_nothing(library, tmp_path):
    library.file("shed", long=["[stated] colour: green", "[inferred] roof: felt", "Floor: earth"])
    [ref] = [each.ref for each in library.facts().facts if each.key == "colour"]
    lines = [
        f"[answer] no longer holds: “colour: green” (ref {ref})",
        f"[answer] pinned: “colour: green” (ref {ref})",
        f"It is blue (supersedes: {ref})",
        "earlier (2026-01-01): Door: oak",
        "roof (now): tin",
        "**Floor (No longer):** earth",
    ]
    path = write(tmp_path, {"shed.md": "- Tools\n"}) / "shed.md"
    library.import_path(path)
    write(tmp_path, {"shed.md": "- Tools\n" + "".join(f"- {line}\n" for line in lines)})
    assert library.import_path(path).added == len(lines)
    library.absorb()
    assert {(each.value, each.pinned) for each in library.facts().facts} == {("green", False), ("felt", False)}
    shown = library.context(subject="shed").text
    assert "- Floor: earth" in shown and "“answer”] pinned" in shown and "not withdrawn" not in shown
    assert library.import_path(path).added == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_the_same_however_it_was_saved(library, tmp_path, encoding):
    graph = json.dumps(entity("Zoë", "Prefers crème"), ensure_ascii=False)
    files = {"café.md": "---\ntitle: Café\n---\n# Menu\n\nCrème — 5 €\n", "memory.jsonl": f"{graph}\n"}
    saved = {name: words.replace("\n", "\r\n").encode(encoding) for name, words in files.items()}
    assert library.import_path(write(tmp_path / "clean", files)).added == 3
    again = library.import_path(archive(tmp_path / "saved.zip", saved))
    assert (again.added, again.known, again.skipped) == (0, 3, [])


def test_text_stays_text(library, memory, tmp_path):
    library.file("garden", short="Seeds: ordered", long="The shed is green")
    library.absorb()
    note = (
        "## -> drop-from-short | garden\n\n- Seeds: ordered\n- [stated](https://example.org/a)\n\n```\nnever closed\n\n"
    )
    note += '- The shed is red (supersedes: "The shed is green")\n'
    library.import_path(write(tmp_path, {"garden.md": note}) / "garden.md")
    assert not library.absorb().removed
    record = text(memory / "01-long-term.md")
    assert "- ## -> drop-from-short | garden\n- Seeds: ordered\n- [stated](https://example.org/a)\n" in record
    assert "The shed is green" in library.context().text
    assert not library.doctor().findings


MARKS = [
    "- ",
    "  ",
    "\t",
    "> ",
    "1. ",
    "# ",
    "## ",
    "-> long | x",
    "```",
    "~~~",
    "---",
    "**",
    "[stated]",
    "[Corrected]",
]
MARKS += [
    "\\[stated\\]",
    "key: value",
    "key:",
    "**Bold**",
    "§ ",
    " ",
    "\n",
    "\n",
    "\n\n",
    "<!-- /mem 0123456789ab -->",
    "supersedes: entry",
    "|",
]
awkward = st.lists(st.sampled_from(MARKS), max_size=25).map("".join)


@settings(max_examples=150)
@given(awkward, awkward, awkward)
@example("```\ncode\n```", "x", "```\nmore\n```")
def test_no_text_becomes_structure_or_the_users_words(first, name, second):
    texts = {subject_from(name): first, "last": second}
    items = [item._replace(subject=name) for name, words in texts.items() for item in items_in(f"start\n\n{words}", "")]
    mark = ImportMark(LONG_AGO, "note", "a.md", "0")
    new = [NewItem(mark, item) for item in screen_items(items, lambda *_: False, Skips())]
    [body] = pack("A title", new)
    addendum = read_addendum(body)
    assert [(block.disposition, block.subject) for block in addendum.blocks] == [("long", name) for name in texts]
    assert not addendum.notices
    assert not any(is_stated(each.item.text) or claims_in(each.item.text) for each in new)
    assert not is_stated(body)
    # Read back, each item is one line under its own headings, or the next import would take it for another.
    lines = waiting_lines([read_note("mem-2026-01-01T0000Z.md", "", body.encode(), LONG_AGO, LONG_AGO)], Routing(()))
    assert [LineKey.of_line(line) for line in lines if not line.is_heading] == [
        LineKey.of_item(item) for _, item in new
    ]


def test_passwords_and_keys_stay_out(library, memory, tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"
    note = f"# Router password: hunter2x9\n\nIt is in the hall.\n\n# Server\n\n{key}\n\nIt hums.\n"
    result = library.import_path(write(tmp_path, {"house.md": note}) / "house.md")
    stored = filed(memory)["house"]
    assert "hunter2x9" not in stored + str(result) and "MIIE" not in stored
    assert "It is in the hall." in stored and "It hums." in stored
    assert [one.cause.partition(":")[0] for one in result.skipped] == ["a password", "a private key"]


def test_what_was_forgotten_is_left_out():
    skips, items = Skips(), items_in("- Elm Row 3\n- Has a porch", "home.md")
    assert [item.text for item in screen_items(items, lambda words, _: "Elm" in words, skips)] == ["- Has a porch"]
    assert skips.all() == [("home.md, line 1", "it was forgotten", False, 1)]


def test_links_and_libraries_in_a_folder_are_not_read(library, memory, tmp_path, home):
    write(home, {"outside/private.md": "Not for import."})
    write(tmp_path, {"plain.md": "For import."})
    try:
        (tmp_path / "file.md").symlink_to(home / "outside/private.md")
        (tmp_path / "folder").symlink_to(home / "outside")
    except OSError:
        pytest.skip("links cannot be made here")
    result = library.import_path(tmp_path)
    assert filed(memory) == {"plain": "- For import.\n"}
    assert {one.place for one in result.skipped} == {"file.md", "folder", "Memory"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", IMAGE),
        ("a.md", ""),
        ("a.json", '{"a": 1}'),
        ("conversations.json", "[]"),
        ("a.db", b"SQLite format 3\0"),
    ],
)
def test_input_with_nothing_to_import_fails_and_names_the_formats(library, memory, tmp_path, name, content):
    before = tree(memory)
    with pytest.raises(BadInput, match=r"(?s)Nothing was written.*ChatGPT.*OpenClaw.*Markdown"):
        library.import_path(write(tmp_path, {name: content}) / name)
    assert tree(memory) == before
