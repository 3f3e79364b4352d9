"""What the pages show and the forms do, through a plain HTTP client."""

import os
import re
import shutil
import sys

import pytest

from memlib import Config, Library
from memlib.view.root import ALARM
from tests.backends.watched import Killed, kill, once
from tests.commands.forget.traces import ADDRESS
from tests.dashboard.serving import served
from tests.support import SAMPLES, note, tree


def test_an_empty_library_says_what_to_do_on_every_page(client):
    for page in ("", "health", "state", "waiting", "facts"):
        assert "add a note" in client.get(page).text.lower(), page
    assert "Connect an assistant" in client.get().text
    assert "No pass has run yet" in client.get("passes").text
    assert "Try other words" in client.get("search", q="zebra").text
    assert "nothing to absorb" in client.post("absorb").text


def test_health_shows_the_alarm_the_plots_and_the_findings(lived_in, client, memory):
    assert all(words in client.get("health").text for words in ("Notes waiting 1 Fine up to 15", "Nothing needs you"))
    for minute in range(ALARM):
        (memory / f"mem-2020-01-01T10{minute:02d}Z.md").write_bytes(note("boat", short=["Hull: scraped"]))
    [archived] = (memory / "absorbed").glob("mem-*")
    archived.unlink()
    page = client.get("health")
    assert "Notes waiting 16 More than 15" in page.text
    plotted = re.findall(r'aria-label="([^"]*) over 1 pass', page.html)
    assert plotted == ["Notes absorbed", "Size of ongoing items", "Corrections", "Size of the main files"]
    findings = lived_in.doctor().findings
    assert findings and all(finding.id in page.html for finding in findings)
    assert not re.search("(?i)addend|memlib absorb", page.text)


def test_only_what_nobody_has_confirmed_for_long_is_stale(lived_in, client, memory):
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(note("boat", short=["Hull: scraped"]))
    assert all(words in client.get("state").text for words in ("2020 in “A note” stale", "Seeds: ordered", "Worktop"))
    stale = client.get("state", stale="on").text
    assert ("Hull" in stale, "Seeds" in stale, "Worktop" in stale) == (True, False, False)


def test_an_entry_links_to_its_own_addendum_though_the_name_was_used_again(library, client, memory):
    for words in ("The first.", "The second.", "The third."):
        library.absorb()
        (memory / "mem-2020-01-01T1000Z.md").write_bytes(note("boat", long=[words]))
    sources = [client.send(link).text for link in client.get("record").links if "mem-" in link]
    assert [re.search(r"The \w+\.", text)[0] for text in sources] == ["The second.", "The first."]


def test_absorbing_does_what_the_diff_showed_and_accounts_for_each_line(lived_in, client):
    diff = client.get("diff").text
    assert all(words in diff for words in ("Tiles", "+- [stated] tile_colour: sage green", "+- Worktop: measured"))
    done = client.post("absorb").text
    assert all(words in done for words in ("Absorbed 1 note", "1 kept for good, 1 kept as ongoing"))
    assert lived_in.status().pending == 0
    assert lived_in.log()[-1].pass_id in client.get("passes").html


def test_passes_that_have_left_the_log_are_still_listed(lived_in, memory):
    index = memory / "00-index.md"
    [row] = lived_in.log()
    index.write_text(re.sub(rf"(?m)^\|.*{row.pass_id}.*\n", "", index.read_text("utf-8")), "utf-8")
    assert not lived_in.log()
    assert [(each.pass_id, each.addenda) for each in lived_in.passes()] == [(row.pass_id, 1)]


def test_an_edit_that_keeps_a_files_size_and_time_is_seen(lived_in, client, memory):
    path = memory / "01-long-term.md"
    client.settle()
    assert "45 cm" in client.get("facts").text and "45 cm" in client.get("search", q="bed_height").text
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"45 cm", b"54 cm"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "54 cm" in client.get("facts").text and "54 cm" in client.get("search", q="bed_height").text


def test_search_outlives_its_index(lived_in, client, home):
    client.settle()
    assert "1 result" in client.get("search", q="weedkiller").text
    shutil.rmtree(home / "memlib" / "index")
    assert "1 result" in client.get("search", q="weedkiller").text


def test_search_reaches_other_libraries_only_when_asked(client, tmp_path):
    Library.open(Library.init(tmp_path / "other", name="work").location).file("tax", long="The return is due.")
    assert "Nothing was found" in client.get("search", q="return due").text
    assert "The return is due. in the library work" in client.get("search", q="return due", all="on").text


def test_the_embedding_provider_can_be_set_but_not_to_nonsense(client):
    assert client.post("embeddings", provider="nonsense").status == 400
    assert "Search uses keywords" in client.get("search").text
    assert "on this machine. 0 lines have a vector" in client.post("embeddings", provider="local").text
    assert Config().get("embeddings.provider") == "local"
    client.post("embeddings", provider="off")
    assert "Indexed" in client.post("reindex").text


def test_a_long_list_is_paged_and_each_row_is_on_one_page(library, client):
    library.file(
        "shop", long=[f"[stated] shelf_{n}: oak" for n in range(120)], short=[f"Box {n}: x" for n in range(120)]
    )
    for name, row in (("facts", r"shelf (\d+)"), ("state", r"Box (\d+)")):
        pages = [re.findall(row, client.get(name, page=number).text) for number in (1, 2, 3)]
        assert [len(page) for page in pages] == [50, 50, 20]
        assert sorted(int(n) for page in pages for n in page) == [*range(120)]
        assert any("page=2" in link for link in client.get(name).links)
    for number, shown in (("99", "3 of 3"), ("0", "1 of 3"), ("-1", "1 of 3"), ("x", "1 of 3"), ("9" * 5000, "1 of 3")):
        assert shown in client.get("facts", page=number).text


def test_a_file_opens_at_the_page_of_a_line_however_long_its_lines(client, memory):
    (memory / "long.md").write_text("x" * 1_000_000 + "\nThe last line.\n")
    assert len(client.get("file", name="long.md").html) < 450_000
    assert "The last line." in client.get("file", name="long.md", line=2).text


def test_nothing_is_forgotten_that_was_not_shown(lived_in, client, memory):
    before, preview = tree(memory), client.post("forgetting", text="weedkiller")
    assert "No weedkiller. What stays: No (forgotten). in 01-long-term.md" in preview.text
    assert client.post("forget", text="weedkiller").status == 503
    assert tree(memory) == before
    lived_in.file("garden", short="Ask the neighbour about weedkiller")
    assert "nothing was forgotten" in client.post("forget", text="weedkiller", shown=preview.field("shown")).text
    shown = client.post("forgetting", text="weedkiller").field("shown")
    assert "Forgotten" in client.post("forget", text="weedkiller", shown=shown).text
    assert not any(b"weedkiller" in data for data in tree(memory).values())


@pytest.mark.parametrize("subject", ["R&D / 50% #1?", 'Zoë "the cat" <b>'])
def test_odd_keys_and_subjects_make_links_and_forms_that_work(library, client, subject):
    library.file(subject, long="[stated] größe 尺寸: a+b & c")
    [link] = [link for link in client.get("facts").links if link.startswith("/fact?")]
    page = client.send(link)
    done = client.post("correct", key=page.field("key"), subject=page.field("subject"), value="50% <d>")
    assert "is now “50% <d>”. It was “a+b & c”" in done.text
    assert [fact.value for fact in library.facts().facts] == ["50% <d>"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse some of these names.")
def test_every_file_opens_whatever_its_name(client, memory):
    names = ["a b&c=d#e?f%20+.md", '<i>"ü".md', "line\r\nend.md", "back\\slash.md", os.fsdecode(b"caf\xe9.md")]
    for number, name in enumerate(names):
        (memory / name).write_text(f"Text {number}.")
    opened = " ".join(client.send(link).text for link in client.get("library").links if link.startswith("/file?"))
    assert sorted(re.findall(r"Text (\d)\.", opened)) == [*"01234"]


def test_bad_input_gets_its_cause_and_writes_nothing(lived_in, client, memory):
    before = tree(memory)
    replies = {
        "no such page": (client.get("nowhere"), 404),
        "has no file": (client.get("file", name="gone.md"), 404),
        "no readable record file": (client.get("record", file=77), 404),
        "no manifest": (client.get("accounting", id="../x"), 404),
        "bed_height": (client.get("fact", key="bed_hieght"), 400),
        "value is empty": (client.post("correct", key="bed_height", value=" "), 400),
        "Give": (client.post("forgetting"), 400),
    }
    for cause, (reply, status) in replies.items():
        assert (reply.status, cause in reply.text) == (status, True), reply.text
    for page in ("subject", "questions", "file", "fact", "facts", "state", "record", "accounting", "search"):
        for value in ("", "%00", "%FF%ED%A0%80", "%22*("):
            fields = "".join(f"&{name}={value}" for name in ("name", "key", "subject", "file", "id", "q", "line"))
            assert client.send(client.address(page) + fields).status < 500, (page, value)
    assert tree(memory) == before


def test_a_held_note_is_named_and_stops_nothing(lived_in, client, memory):
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(b"")
    assert "mem-2020-01-01T1000Z.md : it" in client.get("waiting").text
    done = client.post("absorb").text
    assert "Absorbed 1 note" in done and "mem-2020-01-01T1000Z.md" in done


@pytest.mark.parametrize("name", ["00-index.md", "01-long-term.md", "02-short-term.md"])
def test_a_damaged_core_file_is_named_and_every_section_still_opens(lived_in, client, memory, name):
    (memory / name).write_bytes(b"\0\1\2")
    for page in ("", "subject", "note", "told", "health", "library", "state", "waiting", "facts"):
        reply = client.get(page)
        assert (reply.status, name in reply.text) == (200, True), (page, reply.text)
    assert "sage green" in client.get("search", q="tile").text
    assert name in client.post("absorb").text


def test_a_library_that_goes_away_and_comes_back(client, memory):
    away = memory.rename(memory.with_name("away"))
    assert "There is no library" in client.get().text
    away.rename(memory)
    assert client.get().status == 200


def test_an_interrupted_pass_is_left_alone_until_its_button_is_pressed(lived_in, client, memory, watched):
    with pytest.raises(Killed):
        watched(once("before", "move", "mem-", kill)).absorb()
    before = tree(memory)
    assert {reply.status for reply in client.crawl().values()} == {200}
    assert "Finish it and absorb" in client.get("waiting").text
    assert tree(memory) == before
    assert "Absorbed 1 note" in client.post("absorb").text
    assert (lived_in.status().pending, lived_in.doctor().findings) == (0, [])


@pytest.mark.parametrize("sample", ["v1-kept", "connector-kept", "format-1"])
def test_every_link_of_a_library_that_others_kept_works(sample, tmp_path):
    memory = shutil.copytree(SAMPLES / sample / "Memory", tmp_path / "Memory")
    with served(Library.open(memory)) as client:
        pages = client.crawl()
    assert [reply.text for reply in pages.values() if reply.status != 200] == []
    assert [address for address, reply in pages.items() if "Nothing is known about this" in reply.text] == []
    assert tree(memory) == tree(SAMPLES / sample / "Memory")


@pytest.mark.parametrize("wanted", [{"key": "home_address"}, {"text": ADDRESS}])
def test_no_page_shows_forgotten_text_that_a_late_note_brings_back(library, client, memory, wanted):
    library.file("home", long=f"[stated] home_address: {ADDRESS}")
    library.absorb()
    library.forget(**wanted, agree=True)
    late = note(
        "home",
        long=[f"[stated] home_address: {ADDRESS}"],
        short=[f"Parcel: on its way to {ADDRESS}"],
        drop=[f"The keys of {ADDRESS} were found"],
    )
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(late.replace(b"A note", f"Moving to {ADDRESS}".encode()))
    pages = client.crawl() | {"search": client.get("search", q="parcel")}
    assert [address for address, reply in pages.items() if "quince" in reply.html.lower()] == []
    assert "Parcel: on its way to (forgotten)" in client.get("state").text
    assert "Moving to (forgotten)" in client.get("waiting").text


@pytest.mark.parametrize(
    ("block", "line"),
    [
        ("long", "[stated] child (also): Quince **Smith** (always)"),
        ("long", "We met Quince at the fair,\nand he keeps bees."),
        ("long", "[stated] friend: Quince"),
        ("short", "Open: ring Quince by 2099-01-01 (always)"),
    ],
)
def test_the_forget_button_of_a_line_takes_that_line_and_no_other(library, client, memory, block, line):
    library.file("family", long="[stated] child: Emil", short="Open: ring the school")
    library.file("family", **{block: line})
    library.absorb()
    preview = client.post("consider", **client.get("subject", name="family").form("consider", "Quince"))
    assert "Forgotten" in client.post("forget", **preview.form("forget")).text
    assert [name for name, data in tree(memory).items() if b"Quince" in data] == []
    about = library.about("family")
    assert [each.text for each in (*about.record, *about.state)] == [
        "- [stated] child: Emil",
        "- Open: ring the school",
    ]


def test_a_changed_preview_of_a_forget_is_shown_again(lived_in, client):
    preview = client.post("consider", **client.get("forgetting").form("consider"), text="weedkiller")
    lived_in.file("garden", short="Ask the neighbour about weedkiller")
    again = client.post("forget", **preview.form("forget"))
    assert "nothing was forgotten" in again.text and "Ask the neighbour" in again.text
    assert "Forgotten" in client.post("forget", **again.form("forget")).text


def test_the_same_form_counts_again_once_its_page_was_shown_again(library, client):
    for _ in range(2):
        form = client.get("note").form("add") | {"subject": "garden", "text": "Watered."}
        assert all("Saved" in client.post("add", **form).text for _ in range(2))
    assert library.status().pending == 2


def test_a_form_leads_back_only_to_the_dashboard(client):
    for back in ("//example.com", "https://example.com/?", "\\example.com", "health?token=x&page=1"):
        place = client.send(client.address("sync"), {"back": back}).headers["location"]
        assert re.match(r"/(home|health)\?", place) and client.send(place).status == 200


def test_undo_does_not_take_a_later_pass_than_the_one_shown(lived_in, client):
    form = client.get("passes").form("undo")
    lived_in.absorb()
    assert "Nothing was changed" in client.post("undo", **form).text
    assert not any(each.undone for each in lived_in.passes())


def test_a_large_subject_gets_its_own_file_by_a_button(library, client):
    library.file("garden", long=[f"Bed {number} {'is long. ' * 160}" for number in range(100)])
    library.absorb()
    assert "its own file, 03-garden.md" in client.post("split", **client.get().form("split")).text


def test_projects_imported_lines_and_unchecked_facts_say_what_they_are(library, client, tmp_path):
    library.file("project github.com/ida/kiln", long="[stated] test_runner: pytest")
    library.file("me", long="[inferred] town: Ely\nsaid: “Ich wohne in Ely” (turn 1), as a model read it")
    (tmp_path / "Boat.md").write_text("# Boat\n\n- The hull is blue.\n")
    library.import_path(tmp_path / "Boat.md")
    home = client.get()
    assert "kiln (project)" in home.text and "Did you say this, and was it about you?" in home.text
    shown = " ".join(client.send(link).text for link in {*home.links} if link.startswith("/subject"))
    assert "The project at github.com/ida/kiln" in shown
    assert re.search(r"unconfirmed.{0,80} from “Ich wohne in Ely”", shown)
    assert re.search(r"The hull is blue.{0,40} imported from \S*Boat.md", shown)


def test_the_told_page_has_the_context_word_for_word(lived_in, client):
    assert " ".join(lived_in.context(directory=False).text.split()) in client.get("told").text


def test_a_pasted_list_is_filed_line_by_line_under_its_heading(library, client):
    client.post("add", subject="house", kind="task", pinned="on", text="Before the move:\r\n- pack\r\n\r\n* ring Al.")
    state = library.about("house").state
    assert [(each.heading, each.text) for each in state] == [
        ("Before the move", "- Open: pack (always)"),
        ("Before the move", "- Open: ring Al (always)"),
    ]


@pytest.mark.parametrize("is_absorbed", [False, True])
@pytest.mark.parametrize(
    "block",
    [
        {"short": "Open: buy glaze by 2099-03-01"},
        {"short": ["Shopping:", "glaze"]},
        {"long": "[stated] glaze: celadon (always)"},
        {"long": "[inferred] Likes a matt glaze\n  on mugs"},
    ],
)
def test_a_line_that_was_ended_by_mistake_is_put_back_as_it_was(library, client, block, is_absorbed):
    def current():
        about = library.about("pottery")
        return [(each.ref, each.heading, each.origin, each.pinned) for each in (*about.state, *about.record)]

    library.file("pottery", **block)
    if is_absorbed:
        library.absorb()
    before = current()
    ended = client.post("end", **client.get("subject", name="pottery").form("end"))
    assert len(before) == 1 and current() == []
    assert "It is back" in client.post("restore", **ended.form("restore")).text
    assert current() == before
    library.absorb()
    assert current() == before


def test_a_line_whose_day_would_move_is_not_offered_back(client, memory):
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(note("Tom", short=["Open: pay for the trip tomorrow"]))
    page = client.post("end", **client.get("subject", name="Tom").form("end")).text
    assert "Marked “pay for the trip tomorrow” as done." in page and "Put it back" not in page


def test_a_task_with_only_a_relative_day_is_warned_of(client):
    page = client.post("add", subject="work", kind="task", text="Send the report by Friday").text
    assert "says “by Friday” and has no date" in page


def test_a_finished_task_is_listed_and_a_forgotten_lines_copies_are_called_that(library, client):
    library.file("work", short="Open: Send the report")
    library.absorb()
    client.post("end", **client.get("subject", name="work").form("end"))
    page = client.get("subject", name="work")
    assert "Done, or no longer true Send the report done or replaced" in page.text
    preview = client.post("consider", **page.form("consider"))
    assert "That counts every copy" in client.post("forget", **preview.form("forget")).text


def test_a_task_reads_as_it_was_typed_with_its_day_once(client):
    page = client.post("add", subject="work", kind="task", text="Send the report", day="2099-01-05").text
    assert "ongoing Send the report by 5 Jan 2099 coming up noted" in page


def test_a_new_note_asks_only_once_about_a_line_that_it_may_outdate(client, memory):
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(note("work", short=["Open: Send the budget to Priya"]))
    page = client.post("add", subject="work", text="I sent the budget to Priya").text
    assert "Is the first line still true" in page and "Does that finish" not in page


def test_a_list_that_only_grows_is_reported_without_the_name_of_its_file(library, client):
    for thing in ("Hull: scraped", "Mast: varnished", "Sail: patched"):
        library.file("boat", short=thing)
        library.absorb()
    page = client.get().text
    assert "has only grown" in page and "short-term" not in page
