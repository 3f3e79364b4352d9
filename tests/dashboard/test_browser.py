"""The dashboard in headless Chromium. Without one these are skipped, unless `REQUIRE_BROWSER` is 1."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from memlib import Config, Library
from tests.cloud.conftest import cloud, offline, remote, service  # noqa: F401
from tests.dashboard.browsing import Person
from tests.dashboard.serving import CHROMIUM, chromium, served
from tests.emulators.browser import COMMAND
from tests.released.tour import CRONTAB
from tests.support import note, tree

pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("REQUIRE_BROWSER") != "1", reason="There is no chromium on PATH."
)
MARKUP = (
    "<script>document.title='ran'</script> \"><img src=https://images.invalid/a.png onerror=\"document.title='ran'\"> "
    "[a](javascript:document.title='ran') <a href=\"javascript:void(0)\">b</a> ![c](https://images.invalid/c.png)"
)
SECTIONS = "home questions state facts record note waiting diff passes connect told health library"
WIDTHS = {"keyboard": 320, "touch": 320, "mouse": 800}
"""The window's width for each way of using the dashboard. The tests take the hardest, unless they name another."""
one_cloud = pytest.mark.parametrize("service", ["onedrive"], indirect=True)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """One tab for all the tests, since a new one is slow to open."""
    assert CHROMIUM, "REQUIRE_BROWSER is set, but there is no chromium on PATH."
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser.new_page(has_touch=True)


@pytest.fixture
def way():
    return "keyboard"


@pytest.fixture
def seated(page, way):
    """Seat a person at a dashboard. Afterwards the tab must have asked nobody else, and had nothing blocked."""
    page.set_viewport_size({"width": WIDTHS[way], "height": 400})
    hosts, asked, complaints = [], [], []
    listeners = {"request": lambda each: asked.append(each.url), "console": lambda each: complaints.append(each.text)}
    for event, listener in listeners.items():
        page.on(event, listener)

    def seat(client):
        hosts.append(f"http://{client.host}/")
        page.goto(client.link)
        return Person(page, client, way)

    yield seat
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert [url for url in asked if not url.startswith(tuple(hosts))] == []
    assert [text for text in complaints if "Content Security Policy" in text] == []


@pytest.fixture
def person(seated, lived_in, client):
    return seated(client)


def values(library, key):
    return sorted(fact.value for fact in library.facts().facts if fact.key == key)


def old_note(memory, days, subject, **blocks):
    time = datetime.now(UTC) - timedelta(days=days)
    path = memory / f"mem-{time:%Y-%m-%dT%H%M}Z.md"
    path.write_bytes(note(subject, **blocks))
    os.utime(path, (time.timestamp(),) * 2)


# The actions


@pytest.mark.parametrize("way", ["keyboard", pytest.param("touch", marks=pytest.mark.slow)])
def test_an_empty_library_leads_to_a_first_note_whose_line_can_be_tended(seated, library, client, memory):
    person = seated(client)
    person.follow("Add a note")
    person.write("What should be remembered?", "I cycle to work\nshoe size: 41")
    person.press("Save the note")
    assert "Saved" in person.told and "shoe size: 41 you said" in person.text

    line = person.edit("I cycle")
    person.write("The right wording", "I walk to work", line)
    person.press_twice("Correct", line)
    assert "Corrected to “I walk to work”" in person.told and library.status().pending == 2
    assert "Done, or no longer true I cycle to work" in person.text

    person.press("Pin", person.edit("I walk"))
    assert [each.pinned for each in library.about("me").record] == [True, False]
    person.press("Unpin", person.edit("I walk"))
    assert [each.pinned for each in library.about("me").record] == [False, False]

    before = tree(memory)
    person.press("Forget…", person.edit("shoe size"))
    assert "What goes shoe size: 41" in person.text and tree(memory) == before
    person.press_twice("Forget for good")
    assert "Forgotten" in person.told
    assert [name for name, data in tree(memory).items() if b"size: 41" in data] == []
    assert person.page.go_back().ok and "Nothing is waiting to be forgotten" in person.text
    assert person.page.go_back().ok and "I walk to work" in person.text


def test_all_that_needs_the_person_is_settled_from_the_first_page(seated, lived_in, client, memory):
    lived_in.file("garden", long="[stated] bed_height: 60 cm", short="Open: return the ladder by 2020-03-01")
    (memory / "mem-2020-01-01T1000Z.md").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\1")
    [archived] = (memory / "absorbed").glob("mem-*")
    shutil.copy(memory / "02-short-term.md", memory / "02-short-term (conflicted copy).md")
    archived.unlink()
    person = seated(client)
    person.press("Done", person.line("return the ladder"))
    assert lived_in.subjects().overdue == []
    person.press("Only the last is true")
    assert (values(lived_in, "bed_height"), lived_in.review().questions) == (["60 cm"], [])
    person.press("Fix")
    assert "Fixed" in person.told and not list(memory.glob("*conflicted*"))

    person.follow("Open")
    assert "Open it with another program" in person.text
    person.press("Set aside")
    assert lived_in.waiting().held == []
    person.follow("Memory")
    person.press("Accept as it is")
    assert "Nothing needs you" in person.text and lived_in.doctor().findings == []


def test_a_pass_absorbs_what_was_shown_once_and_can_be_undone(person, lived_in):
    lived_in.correct("bed_height", "40 cm")
    lived_in.file("garden", drop="Seeds: ordered")
    person.follow("Notes", "Waiting")
    assert "add 2 lines, replace 1 and close 1" in person.text
    assert "in place of “bed height: 45 cm”" in person.text and "Will be closed Seeds: ordered" in person.text

    lived_in.file("boat", short="Hull: scraped")
    person.press("Absorb 3 notes")
    assert "Hull: scraped" in person.text and lived_in.status().pending == 4
    person.press_twice("Absorb 4 notes")
    assert "Absorbed 4 notes" in person.told
    person.visit("record")
    assert "no longer true" in person.line("bed height: 45 cm").inner_text()

    person.follow("Notes", "Passes")
    person.press_twice("Undo this pass")
    assert "Undid the last pass of test" in person.told
    assert (lived_in.status().pending, [each.undone for each in lived_in.passes()]) == (4, [False, True, False])


def test_a_hit_is_ended_and_two_subjects_are_merged(person, lived_in):
    person.follow("Search")
    person.write("Words or a question", "weedkiller")
    person.press("Search")
    person.press("No longer true", person.edit("No weedkiller"))
    assert "no longer true" in person.line("No weedkiller").inner_text()

    person.follow("Memory", "kitchen")
    person.choose("Merge", "garden")
    person.press("Merge")
    assert "bed height: 45 cm" in person.text and "tile colour: sage green" in person.text


@pytest.mark.skipif(os.name != "posix", reason="The stand-in for cron is a shell script.")
def test_an_assistant_is_connected_and_daily_absorbing_is_switched_on(person, home, monkeypatch):
    (home / "crontab").write_text(CRONTAB)
    (home / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr("memlib.commands.install.assistant._prove", lambda *_: [])  # It has slow tests of its own.
    person.follow("Connect an assistant")
    person.press("Connect", person.page.locator("li", has_text="Cursor"))
    assert "Restart Cursor" in person.told and Library.installed() == {"cursor": "test"}
    person.press("Disconnect")
    assert Library.installed() == {}
    person.press("Make the instruction")
    assert "00-index.md" in person.page.get_by_label("The instruction to copy").input_value()
    person.press("Absorb every day")
    assert Library.scheduled().installed
    person.press("Stop absorbing every day")
    assert not Library.scheduled().installed


@pytest.mark.parametrize("way", ["mouse"])
def test_a_task_comes_up_on_its_day_and_a_refused_note_keeps_its_words(person):
    person.visit("note")
    person.write("Who or what", " ")
    person.write("What should be remembered?", "Renew the passport.")
    person.page.get_by_label("Something to do").check()
    person.write("The day", "2099-03-14")
    person.press("Save the note")
    assert "Nothing was saved" in person.told
    person.write("Who or what", "travel")
    person.page.get_by_role("button", name="Save the note").dblclick()
    person.page.get_by_role("status").wait_for()
    person.follow("Memory")
    assert "Coming up Renew the passport by 14 Mar 2099 coming up" in person.text
    person.follow("Notes", "Waiting")
    assert "Absorb 2 notes" in person.text


# The faults that the tests above do not meet


def test_undo_takes_back_the_pass_of_the_library_that_is_shown(seated, lived_in, tmp_path):
    other = Library.open(Library.init(tmp_path / "other", name="work").location)
    other.file("tax", long="The return is due.")
    with served(other) as client:
        person = seated(client)
        person.visit("waiting")
        person.press("Absorb 1 note")
        person.press("Undo this pass")
        assert "pass of work" in person.told
    assert [each.passes()[0].undone for each in (Library.open(), other)] == [False, True]


def test_a_conflict_or_a_long_wait_is_never_nothing(seated, library, client, memory):
    old_note(memory, 85, "boat", long=["[corrected] mooring: north pier"])
    person = seated(client)
    for page in ("home", "health"):
        person.visit(page)
        assert "85 days" in person.text and "Nothing needs you" not in person.text
    library.absorb()
    library.file("boat", long="[stated] mooring: south pier")
    for page, words in {"home": "Which is right?", "health": "conflict"}.items():
        person.visit(page)
        assert words in person.text and "Nothing needs you" not in person.text


def test_a_long_corrections_log_shows_the_newest_first(seated, library, client):
    for size in range(9):
        library.correct("pot_size", f"{size} litres", subject="garden")
    library.absorb()
    person = seated(client)
    person.visit("record")
    log = person.page.locator("h2:has-text('Corrections') + ul li")
    assert "is now “8 litres”" in log.first.inner_text()
    person.follow("All 8 lines")
    assert "is now “1 litres”" in log.last.inner_text()


# Other stores


def test_a_git_library_is_fetched_only_on_a_button(seated, lived_in, pushed):
    library = Library.open(f"git:{pushed().as_uri()}")
    lived_in.file("boat", short="Hull: scraped")
    pushed()
    with served(library) as client:
        person = seated(client)
        assert "Hull" not in person.text
        person.follow("Upkeep")
        person.press("Sync")
        person.visit("state")
        person.press("Done", person.line("Hull: scraped"))
        person.visit("waiting")
        person.press("Absorb 3 notes")
        assert "Absorbed 3 notes" in person.told
    assert [each.name for each in library.state()] == ["garden", "kitchen"]


@one_cloud
def test_an_offline_cloud_is_read_and_what_is_changed_waits(seated, cloud, remote, offline):  # noqa: F811
    library = Library.open()
    library.file("garden", long="[stated] bed_height: 45 cm")
    with served(library) as client:
        with offline():
            person = seated(client)
            person.follow("garden")
            assert "This is a local copy" in person.text
            line = person.edit("45 cm")
            person.write("The right wording", "bed_height: 40 cm", line)
            person.press("Correct", line)
            assert "queued, not saved" in person.told
            person.press("Try again")
            assert "Queued notes stay queued" in person.told
        person.press("Try again")
        assert "local copy" not in person.text
    assert values(library, "bed_height") == ["40 cm"]


@one_cloud
def test_a_lapsed_login_is_renewed_by_a_button(seated, cloud, remote, monkeypatch):  # noqa: F811
    Library.open().file("garden", long="[stated] bed_height: 45 cm")
    cloud.grants.revoke()
    cloud.identity.has_admin_consent = True
    monkeypatch.setenv("BROWSER", COMMAND)
    with served(Library.open()) as client:
        person = seated(client)
        assert "Login needed" in person.text and "45 cm" in person.text
        person.press("Log in again")
        assert "logged in again" in person.told and "Login needed" not in person.text


# Every page


def test_markup_stays_text_and_every_page_fits_a_phone_and_a_finger(person, lived_in):
    text = f"{MARKUP} **bold** `code` {'x' * 150}"
    subject = f"<img src=x> {'w' * 50}"
    for turn in range(2):
        lived_in.absorb()
        lines = {"long": f"[stated] trap: {text} {turn}", "short": f"Trap: {text}", "pointers": text}
        lived_in.file(subject, title=MARKUP, writer="<script>", **lines)
    pages = {name: {} for name in SECTIONS.split()} | {
        "file": {"name": "01"},
        "accounting": {"id": lived_in.log()[-1].pass_id},
        "search": {"q": "trap"},
        "subject": {"name": lived_in.subjects().subjects[0].name},
        "fact": {"key": "trap"},
    }
    look = """() => {
        document.querySelectorAll("details").forEach(each => each.open = true);
        const targets = "a:not(p a), .more a, button, summary, select, textarea, .check, input:not([hidden], .check *)";
        const isSmall = box => box.width && Math.min(box.width, box.height) < 44;
        const small = [...document.querySelectorAll(targets)].filter(each => isSmall(each.getBoundingClientRect()));
        return [
            document.querySelectorAll("script, img, [onerror], a:not([href^='/'], [href^='#'])").length,
            small.map(each => each.outerHTML),
            document.documentElement.scrollWidth, document.title.endsWith("memlib"), document.body.innerText]}"""
    shown = {}
    for name in [*pages, "forgetting"]:
        if name in pages:
            assert person.visit(name, **pages[name]).ok
        else:
            person.press("Forget every value…")
        *found, shown[name] = person.page.evaluate(look)
        assert found == [0, [], 320, True], name
    rendered = {"home", "questions", "state", "record", "waiting", "facts", "fact", "search", "subject", "forgetting"}
    assert {name for name, words in shown.items() if f"{MARKUP} bold code" in words} >= rendered
    assert {name for name, words in shown.items() if "**bold**" in words} <= {"file", "diff", "told"}


def test_times_are_local(seated, library, client, memory):
    Config().set("timezone", "Asia/Tokyo")
    (memory / "mem-2020-01-01T2030Z.md").write_bytes(note("boat", short=["Hull: scraped"]))
    person = seated(client)
    person.visit("waiting")
    assert "2 Jan 2020, 05:30" in person.text


def test_it_follows_the_systems_light_or_dark(person, page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        look = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
        return [page.evaluate(look, name) > 128 for name in ("backgroundColor", "color")]

    assert (brightness("light"), brightness("dark")) == ([True, False], [False, True])


def test_a_form_from_another_origin_is_refused_even_with_the_token(page, lived_in, client):
    with served(lived_in) as other:
        page.route("**/elsewhere", lambda route: route.fulfill(content_type="text/html", body=form))
        form = f'<form method="post" action="http://{client.host}{client.address("absorb")}"><button>Go</button></form>'
        page.goto(f"http://{other.host}/elsewhere")
        page.get_by_role("button").click()
        page.get_by_text("came from another site").wait_for()
        page.unroute("**/elsewhere")
    assert lived_in.status().pending == 1
