"""What is Drive's own: lost replies, etags, pages, Docs, shortcuts, shared drives and locations."""

import subprocess
import sys

import pytest

from memlib import Library
from memlib.backends import errors, open_store
from memlib.backends.drive import connect
from memlib.backends.drive.reads import unescaped
from memlib.backends.store import Entry, Move, outcome
from memlib.clock import Clock
from memlib.commands.probe import CONDITIONAL, probe
from tests.backends import test_drive
from tests.emulators.drive_discovery import Violation, check_value, route
from tests.emulators.drive_formats import export_markdown

drive, bare, store = test_drive.drive, test_drive.bare, test_drive.store

LIMIT = 10_000_000
NOTE = """\
# Addendum — C:\\temp\\_x

## -> long | garden

- [stated] soil_type: *clay* & <sand> | 1. `a\\_b`


```sh
echo \\$HOME \\* [a]
```
"""


def is_write(request):
    return request.method != "GET" and request.path != "/token"


def writes(drive):
    return [request for request in drive.calls if is_write(request)]


def names(drive, folder):
    return sorted(node.name for node in drive.files.children(folder))


def before_the_next(drive, test, act):
    """Act as another writer just before a request is answered."""
    drive.faults.script.append((lambda request: test(request) and bool(act()), None))


@pytest.mark.parametrize("fault", ["lost reply", "error after write"])
@pytest.mark.parametrize("write", ["create", "make_folder", "replace", "move", "trash"])
def test_a_write_whose_reply_is_lost_is_sent_once_even_while_listings_lag(drive, store, write, fault):
    entry = store.stat(drive.files.add(store.root, "a.md", b"old").id)
    drive.faults.lag, drive.faults.script = 60, [(is_write, fault)]
    arguments, expected = {
        "create": ((store.root, "b.md", b"new"), [("a.md", b"old"), ("b.md", b"new")]),
        "make_folder": ((store.root, "b"), [("a.md", b"old"), ("b", None)]),
        "replace": ((entry, b"new"), [("a.md", b"new")]),
        "move": ((entry, store.root, "b.md"), [("b.md", b"old")]),
        "trash": ((entry,), []),
    }[write]
    getattr(store, write)(*arguments)
    assert [(node.name, node.data) for node in drive.files.children(store.root)] == expected
    assert len(writes(drive)) == 1


def test_a_repeated_create_finds_its_file_in_the_archive(drive, bare):
    drive.faults.script = [(is_write, "lost reply")]
    with pytest.raises(errors.OutcomeUnknown):
        bare.create(bare.root, "a.md", b"text")
    [node] = drive.files.children(bare.root)
    drive.files.update(node.id, parent=drive.root)
    assert bare.create(bare.root, "a.md", b"text").id == node.id
    assert not names(drive, bare.root)


def test_a_create_that_lands_after_its_repeat_has_looked_is_not_doubled(drive, bare):
    drive.faults.script = [(is_write, "lost reply")]
    assert isinstance(outcome(bare.create, bare.root, "a.md", b"text"), errors.OutcomeUnknown)
    [node] = drive.files.children(bare.root)
    del drive.files.nodes[node.id]
    before_the_next(drive, is_write, lambda: drive.files.add(bare.root, "a.md", b"text", node.id))
    assert bare.create(bare.root, "a.md", b"text").id == node.id
    assert names(drive, bare.root) == ["a.md"]


def test_a_rename_just_before_a_replace_does_not_stop_it(drive, bare):
    entry = bare.create(bare.root, "a.md", b"old")
    before_the_next(drive, is_write, lambda: drive.files.update(entry.id, name="b.md"))
    assert bare.replace(entry, b"new").name == "b.md"
    assert drive.files.nodes[entry.id].data == b"new"


def test_an_edit_just_before_a_replace_is_kept(drive, bare):
    entry = bare.create(bare.root, "a.md", b"old")
    before_the_next(drive, is_write, lambda: drive.files.update(entry.id, data=b"theirs"))
    assert isinstance(outcome(bare.replace, entry, b"ours"), errors.Changed)
    assert drive.files.nodes[entry.id].data == b"theirs"


@pytest.mark.parametrize("enforced", [True, False])
def test_the_probe_reports_the_service_though_memlib_compares_versions_anyway(drive, store, enforced):
    drive.enforces_preconditions = enforced
    assert probe(store, Clock()).can(CONDITIONAL) == enforced
    entry = store.create(store.root, "a.md", b"old")
    drive.files.update(entry.id, data=b"theirs")
    assert isinstance(outcome(store.replace, entry, b"ours"), errors.Changed)


def test_large_files_go_up_resumably_and_once(drive, store):
    data = bytes(range(256)) * 21_000
    drive.faults.script = [(lambda request: "upload_id" in request.query, "lost reply")]
    entry = store.replace(store.create(store.root, "big.md", data), data + b"more")
    assert store.read(entry, LIMIT).data == data + b"more"
    assert names(drive, store.root) == ["big.md"]


def test_a_long_listing_is_one_call_and_survives_faults(drive, store):
    ids = [drive.files.add(store.root, "same.md", b"").id for _ in range(60)]
    drive.page_sizes = (0, 4, 0, 3)
    store.list(store.root)
    assert len(drive.calls) == 1
    drive.faults.rate = 0.2
    assert sorted(entry.id for entry in store.list(store.root)) == sorted(ids)


def test_a_listing_starts_again_when_its_token_is_refused(drive, store):
    for number in range(5):
        drive.files.add(store.root, f"{number}.md", b"")
    before_the_next(drive, lambda request: "pageToken" in request.query, drive.methods.pages.popitem)
    assert len(store.list(store.root)) == 5


def test_an_incomplete_search_is_narrowed_and_never_taken_for_the_folder(drive, bare):
    shared = drive.add_shared_drive("Team").id
    drive.files.add(shared, "a.md", b"")
    drive.incomplete_corpora = ["allDrives"]
    assert [entry.name for entry in bare.list(shared)] == ["a.md"]
    drive.incomplete_corpora = ["allDrives", "drive"]
    assert isinstance(outcome(bare.list, shared), errors.Interrupted)


def test_many_names_are_found_in_a_large_archive_with_one_call(drive, bare):
    archive = drive.files.add(bare.root, "absorbed").id
    for number in range(3_000):
        drive.files.add(archive, f"mem-{number}.md", b"")
    found = bare.find_many(archive, [f"mem-{number}.md" for number in range(2_850, 3_150)])
    assert [len(entries) for entries in found.values()] == [1] * 150 + [0] * 150
    assert [call.path for call in drive.calls] == ["/batch/drive/v3"]


@pytest.mark.parametrize("rate", [0, 0.2])
def test_many_moves_go_in_batches_and_all_arrive(drive, store, rate):
    for number in range(120):
        drive.files.add(store.root, f"{number}.md", b"")
    entries, archive = store.list(store.root), drive.files.add(drive.root, "absorbed").id
    drive.faults.rate, drive.calls = rate, []
    moved = store.move_many([Move(entry, archive, f"é {entry.name}") for entry in entries])
    assert [entry[:3] for entry in moved] == [(entry.id, f"é {entry.name}", archive) for entry in entries]
    assert rate or len(drive.calls) == 4


def test_a_file_is_moved_from_where_it_is_now(drive, bare):
    entry, target = bare.create(bare.root, "a.md", b""), bare.make_folder(bare.root, "sub")
    drive.files.update(entry.id, parent=drive.root)
    assert bare.move(entry, target.id, "a.md").parent == target.id


def test_a_read_is_one_call_and_none_when_the_file_is_too_large(drive, bare):
    entry = bare.create(bare.root, "a.md", b"\\[kept\\]  \n")
    drive.calls.clear()
    assert isinstance(outcome(bare.read, entry, 3), errors.TooLarge)
    assert bare.read(entry, LIMIT).data == b"\\[kept\\]  \n"
    assert len(drive.calls) == 1


def test_a_search_by_name_that_lags_misleads_neither_the_probe_nor_a_second_machine(drive, home, monkeypatch):
    drive.name_lag, locations = 300, set()
    for machine in "first", "second":
        monkeypatch.setenv("MEMLIB_HOME", str(home / machine))
        drive.log_in(home / machine)
        built = Library.init("gdrive:/Notes")
        assert not built.probe or all(map(built.probe.can, ["folder", "rename", "move", "trash"]))
        locations.add(built.location)
    assert (len(locations), names(drive, drive.root)) == (1, ["Notes"])


def test_a_queued_note_that_had_landed_is_not_doubled_while_names_lag(drive, home):
    drive.name_lag, store = 300, open_store(drive.location(drive.root), home)
    store.queue(store.root, drive.files.add(drive.root, "a.md", b"text").name, b"text")
    store.refresh()
    assert (names(drive, drive.root), store.queued()) == (["a.md"], [])


def test_a_refused_connection_is_known_to_have_written_nothing(drive, bare):
    entry = bare.stat(drive.files.add(bare.root, "a.md", b"").id)
    drive.faults.script = [(lambda _: True, "lost reply")]
    assert type(outcome(bare.stat, entry.id)) is errors.Interrupted
    drive.__exit__()
    assert type(outcome(bare.replace, entry, b"new")) is errors.Unreachable


def test_a_full_drive_and_a_read_only_folder_say_so(drive, bare):
    folder = drive.files.add(bare.root, "theirs", read_only=True).id
    assert not bare.stat(folder).writable
    assert type(outcome(bare.create, folder, "a.md", b"text")) is errors.Denied
    drive.is_full = True
    assert isinstance(outcome(bare.create, bare.root, "a.md", b"text"), errors.NoSpace)


@pytest.mark.parametrize("formatted", [False, True])
def test_a_doc_reads_as_it_was_written(drive, bare, formatted):
    assert b"\\[stated\\] soil\\_type" in export_markdown(NOTE, formatted)
    drive.add_document(bare.root, "mem-2026-10-02T0815Z", NOTE, formatted)
    [entry] = bare.list(bare.root)
    assert entry.kind == "document"
    assert bare.read(entry, LIMIT) == (entry, NOTE.encode())
    assert isinstance(outcome(bare.read, entry, 10), errors.TooLarge)


@pytest.mark.parametrize(
    ("export", "text"),
    [
        (rb"\#\# \-\> long  " + b"\r\n", b"## -> long\r\n"),
        (rb"a\\_b \n \\\[", rb"a\_b \n \["),
        (rb"\`a\_b\` ``c`\_`` ` \_", rb"`a_b` ``c`\_`` ` _"),
        (b"````\n```\n\\_  \n&nbsp;\n````\n\\_  \n&nbsp;\n", b"````\n```\n\\_  \n&nbsp;\n````\n_\n\n"),
        (b"```a\\_```\n\\_", b"```a\\_```\n_"),
    ],
)
def test_escapes_are_undone_once_and_never_in_code(export, text):
    assert unescaped(export) == text


def test_a_doc_that_is_edited_during_a_read_gets_the_version_of_its_text(drive, bare):
    old = bare.stat(drive.add_document(bare.root, "note", "one").id)
    before_the_next(drive, lambda request: request.path.endswith(old.id), lambda: drive.files.update(old.id, data=b"2"))
    assert bare.read(old, LIMIT) == (bare.stat(old.id), b"2")
    assert bare.stat(old.id).version != old.version


def test_a_doc_is_never_replaced(drive, bare):
    entry = bare.stat(drive.add_document(bare.root, "01-long-term.md", "text").id)
    with pytest.raises(errors.Denied, match="Download > Markdown"):
        bare.replace(entry, b"new")
    assert not writes(drive)


def test_a_shortcut_is_read_through_until_its_target_is_gone(drive, home):
    target = drive.files.add(drive.root, "elsewhere.md", b"one").id
    store = connect(drive.root, home, create=False)
    entry = store.stat(drive.add_shortcut(drive.root, "a.md", target).id)
    assert store.read(entry, LIMIT).data == b"one"
    drive.files.update(target, data=b"two")
    assert store.read(store.stat(entry.id), LIMIT).data == b"two"
    assert isinstance(outcome(store.replace, entry, b"three"), errors.Denied)
    drive.files.update(target, trashed=True)
    with pytest.raises(errors.Unreadable, match=r"a\.md is a shortcut to a file that is gone"):
        store.read(entry, LIMIT)


def test_a_sheet_is_unreadable(drive, bare):
    sheet = drive.files.add(bare.root, "a.md", b"", type="application/vnd.google-apps.spreadsheet")
    with pytest.raises(errors.Unreadable, match="spreadsheet"):
        bare.read(bare.stat(sheet.id), LIMIT)


def test_everything_works_in_a_shared_drive(drive, home):
    store = connect(drive.add_shared_drive("Team").id, home, create=False)
    found = probe(store, Clock())
    assert [each.name for each in found.capabilities if not each.works] == ["refusal to overwrite"]


@pytest.mark.parametrize(
    "link",
    ["drive/folders/{}", "drive/u/0/folders/{}/", "drive/folders/{}?usp=sharing", "open?id={}&usp=drive_fs"],
)
def test_a_pasted_link_is_its_id(home, link):
    assert open_store(f"https://drive.google.com/{link.format('1a-B_c')}", home).location == "gdrive:1a-B_c"


@pytest.mark.parametrize("target", ["", "My Notes", "https://drive.google.com/file/d/1abc/view", "a?resourcekey=%0A"])
def test_what_names_no_folder_is_refused(home, target):
    with pytest.raises(errors.BadName, match="gdrive:/Notes"):
        connect(target, home, create=False)


def test_a_resource_key_stays_with_the_location(drive, home):
    folder = drive.files.add(drive.root, "old", resource_key="0-abc").id
    drive.files.add(folder, "Memory", resource_key="0-def")
    assert isinstance(outcome(connect(folder, home, create=False).list, folder), errors.NotFound)
    store = open_store(f"https://drive.google.com/drive/folders/{folder}?resourcekey=0-abc&usp=sharing", home)
    inner = open_store(store.within(store.list(folder)[0]).location, home)
    assert isinstance(inner.create(inner.root, "a.md", b"text"), Entry)


def test_a_path_is_made_once_despite_lag_and_outlasts_a_rename(drive, home):
    assert isinstance(outcome(lambda: connect("/A/Ann's", home, create=False)), errors.NotFound)
    drive.faults.lag, drive.faults.script = 60, [(is_write, "lost reply")]
    first, second = (connect("/A/Ann's/", home, create=True) for _ in range(2))
    assert sorted(map(drive.files.path, drive.files.nodes)) == ["", "/A", "/A/Ann's"]
    drive.files.update(first.root, name="other")
    assert second.location == connect("/A/Ann's", home, create=False).location == f"gdrive:{first.root}"


def test_a_path_follows_shortcuts_and_refuses_to_choose_between_twins(drive, home):
    shared = drive.add_shared_drive("Team").id
    drive.add_shortcut(drive.root, "Team", shared)
    twins = [drive.files.add(drive.root, "Notes").id for _ in range(2)]
    assert connect("/Team", home, create=False).root == shared
    assert connect("root", home, create=False).root == drive.root
    error = outcome(lambda: connect("/Notes", home, create=True))
    assert isinstance(error, errors.BadName)
    assert all(id in str(error) for id in twins)


def test_opening_an_id_imports_no_sdk(home):
    code = (
        "import sys, pathlib; from memlib.backends import open_store; open_store('gdrive:1a', pathlib.Path.home());"
        "print([name for name in ('googleapiclient', 'google.auth', 'requests') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("verb", "path", "query"),
    [
        ("PUT", "/drive/v3/files/a", {}),
        ("GET", "/drive/v3/files", {"maxResults": "5"}),
        ("GET", "/drive/v3/files", {"pageSize": "1001"}),
        ("GET", "/drive/v3/files", {"fields": "files(etag)"}),
        ("GET", "/drive/v3/files", {"fields": "files(id"}),
        ("GET", "/drive/v2/files/a", {"fields": "name"}),
        ("GET", "/drive/v3/files/a/export", {}),
    ],
)
def test_the_emulator_rejects_a_request_that_is_not_in_googles_documents(verb, path, query):
    with pytest.raises(Violation):
        route(verb, path, query)


@pytest.mark.parametrize("body", [{"title": "a"}, {"parents": "a"}, {"md5Checksum": "a"}])
def test_the_emulator_rejects_a_body_that_is_not_in_googles_documents(body):
    with pytest.raises(Violation):
        check_value("v3", body, {"$ref": "File"}, is_input=True)
