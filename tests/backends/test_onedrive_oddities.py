"""Where Graph differs from other stores, and how it fails."""

import base64
import logging
import random
import subprocess
import sys
import traceback

import pytest

from memlib import Library
from memlib.backends import open_store
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import RetryingStore
from memlib.backends.errors import (
    BadName,
    Changed,
    Denied,
    Interrupted,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    TooLarge,
    Unreachable,
)
from memlib.backends.onedrive import store as store_module
from memlib.backends.onedrive.api import Graph, GraphCall
from memlib.backends.onedrive.items import ItemAddress, quick_xor_hash
from memlib.backends.store import Entry, Move, outcome
from memlib.commands.probe import CONDITIONAL, probe
from tests.backends.contract import LIMIT
from tests.backends.test_onedrive import bare, emulator, store
from tests.emulators.onedrive import HOST, OnedriveEmulator

__all__ = ["bare", "emulator", "store"]


def fail_next(emulator, method, kind, second_host=False):
    emulator.faults.script.append((lambda r: (r.method, r.second_host) == (method, second_host), kind))


def contents(emulator, folder):
    return sorted((node.name, node.data) for node in emulator.files.children(folder))


def test_the_hash_matches_the_known_vector():
    assert quick_xor_hash(b"hello world") == "aCgDG9jwBhDc4Q1yawMZAAAAAAA="


@pytest.mark.parametrize("size", [0, 1, 159, 160, 161, 40_959, 40_961, 90_000])
def test_the_hash_matches_its_definition(size):
    data, digest = random.Random(size).randbytes(size), size << 96
    for place, byte in enumerate(data):
        for bit in range(8):
            digest ^= (byte >> bit & 1) << (11 * place + bit) % 160
    assert quick_xor_hash(data) == base64.b64encode(digest.to_bytes(20, "little")).decode()


def test_an_id_opens_without_a_request_a_login_or_an_sdk(emulator, tmp_path):
    script = (
        "import sys, pathlib; from memlib.backends import open_store;"
        "print(open_store(sys.argv[1], pathlib.Path(sys.argv[2])).root, *{'msal', 'requests'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, emulator.location(emulator.root), tmp_path])
    assert (printed.decode().split(), emulator.requests) == ([emulator.root], 0)


def test_a_plain_id_is_in_the_users_own_drive(emulator, home):
    folder = emulator.files.add(emulator.root, "Notes")
    made = open_store(f"onedrive:{folder.id}", home).create(folder.id, "a.md", b"text")
    assert (emulator.files.path(made.id), made.parent) == ("/Notes/a.md", folder.id)


def test_a_path_is_made_once_and_outlasts_a_rename(emulator, home):
    with pytest.raises(NotFound, match="no folder Work"):
        open_store("onedrive:/Work/My #1 notes", home)
    fail_next(emulator, "POST", "lost reply")
    made = open_store("onedrive:/Work/My #1 notes", home, create=True)
    assert (emulator.files.path(made.root), made.location) == ("/Work/My #1 notes", emulator.location(made.root))
    assert contents(emulator, emulator.root) == [("Work", None)]
    emulator.files.update(made.root, name="Renamed")
    assert open_store("onedrive:/Work/My #1 notes", home).root == made.root


@pytest.mark.parametrize("target", ["/", "root"])
def test_the_top_of_the_drive_opens_by_its_real_id(emulator, home, target):
    assert open_store(f"onedrive:{target}", home).location == emulator.location(emulator.root)


@pytest.mark.parametrize(
    ("site", "address"),
    [
        ("/sites/Team", "/sites/Team/Documents/Notes"),
        ("/sites/Team", "/sites/team/Shared%20Documents/Notes/"),
        ("/sites/Team", "/sites/Team/Shared Documents/Forms/All.aspx?id=%2Fsites%2FTeam%2FShared%20Documents%2FNotes"),
        ("", "/Shared Documents/Notes"),
    ],
)
def test_a_sharepoint_address_leads_into_its_library(emulator, home, site, address):
    emulator.add_library(site, "Assets", "SiteAssets")
    folder = emulator.files.add(emulator.add_library(site, "Documents", "Shared Documents"), "Notes")
    store = open_store(f"onedrive:https://{HOST}{address}", home)
    assert store.location == emulator.location(folder.id)
    assert emulator.files.nodes[store.create(store.root, "a.md", b"text").id].parent == folder.id


def test_a_wrong_library_is_answered_with_the_right_ones(emulator, home):
    emulator.add_library("/sites/Team", "Documents", "Shared Documents")
    with pytest.raises(NotFound, match="libraries: Documents"):
        open_store(f"onedrive:https://{HOST}/sites/Team/Papers", home, create=True)


@pytest.mark.parametrize("target", ["", "two words", "a/b/c", "/a/../b", "/a:b", f"https://{HOST}/:f:/s/Team/Eabc"])
def test_what_is_no_location_is_refused_without_a_request(emulator, home, target):
    with pytest.raises(BadName):
        open_store(f"onedrive:{target}", home, create=True)
    assert not emulator.requests


def test_a_shared_folder_is_reached_through_its_shortcut(emulator, home):
    shared = emulator.files.add(emulator.add_drive(), "Theirs")
    shortcut = emulator.add_shortcut(emulator.root, "Ours", shared.id)
    assert open_store("onedrive:/Ours", home).location == emulator.location(shared.id)
    top = open_store("onedrive:/", home)
    (listed,) = top.list(top.root)
    assert (listed.name, listed.kind) == ("Ours", "folder")
    made = top.create(listed.id, "a.md", b"text")
    assert (made.parent, top.stat(made.id).name) == (listed.id, "a.md")
    inner = top.within(listed)
    assert [entry.id for entry in inner.list(inner.root)] == [node.id for node in emulator.files.children(shared.id)]
    assert isinstance(outcome(top.trash, listed), Denied)
    assert isinstance(outcome(top.move, made, top.root, "a.md"), Denied)
    with pytest.raises(NotFound, match=emulator.location(shared.id)):
        open_store(f"onedrive:{shortcut.id}", home).list(shortcut.id)


def test_the_emulator_overwrites_unless_told_to_fail(emulator, bare, home):
    bare.create(bare.root, "a.md", b"first")
    Graph(Vault("onedrive", home)).call(
        GraphCall("PUT", f"{ItemAddress.of(bare.root).child('A.md')}/content", "a", b"second")
    )
    assert contents(emulator, bare.root) == [("a.md", b"second")]


@pytest.mark.parametrize("name", ["10:30.md", "why?.md", "dot.", " space", "x" * 256], ids=ascii)
def test_a_name_that_onedrive_cannot_hold_is_refused_and_never_found(bare, name):
    assert isinstance(outcome(bare.create, bare.root, name, b"text"), BadName)
    assert bare.find(bare.root, name) == bare.find_many(bare.root, [name])[name] == []


def test_a_listing_is_one_call_and_survives_failing_pages(emulator, bare):
    ids = sorted(emulator.files.add(bare.root, f"{number}.md", b"x").id for number in range(2500))
    emulator.faults.script += [(lambda r: "$skiptoken" in r.query, kind) for kind in ("throttle", "lost reply")]
    assert sorted(entry.id for entry in bare.list(bare.root)) == ids
    assert (len(emulator.calls), emulator.faults.script) == (1, [])


def test_batches_hold_twenty_and_get_through_failing_parts(emulator, bare, clock):
    store, archive = RetryingStore(bare, clock), bare.make_folder(bare.root, "archive")
    names = [emulator.files.add(bare.root, f"{number}.md", b"x").name for number in range(45)]
    emulator.calls.clear()
    found = store.find_many(bare.root, names)
    assert len(emulator.calls) == 3
    emulator.faults.rate = 0.2
    moved = store.move_many([Move(found[name][0], archive.id, name) for name in names])
    assert [(entry.name, entry.parent) for entry in moved] == [(name, archive.id) for name in names]
    assert store.find_many(archive.id, names) == {entry.name: [entry] for entry in moved}


def test_a_read_is_one_call_and_a_large_file_is_not_fetched(emulator, bare):
    entry = bare.create(bare.root, "a.md", b"text")
    emulator.calls.clear()
    assert bare.read(entry, LIMIT) == (entry, b"text")
    assert isinstance(outcome(bare.read, entry, 3), TooLarge)
    assert len(emulator.calls) == 1


def test_a_file_without_a_hash_is_read_with_its_own_version(emulator, bare):
    emulator.gives_hashes = False
    old = bare.create(bare.root, "a.md", b"first")
    emulator.files.update(old.id, data=b"fifth")
    assert bare.read(old, LIMIT) == (bare.stat(old.id), b"fifth")


@pytest.mark.parametrize("conflicts", [[412], [412] * 3, [409], ["409 after the write"]], ids=str)
def test_a_conflict_without_cause_does_not_stop_a_replace(emulator, store, conflicts):
    entry = store.create(store.root, "a.md", b"first")
    emulator.false_conflicts += conflicts
    assert store.replace(entry, b"second") == store.stat(entry.id)
    assert (contents(emulator, store.root), emulator.false_conflicts) == ([("a.md", b"second")], [])


@pytest.mark.parametrize("conflict", [409, "409 after the write"])
def test_a_conflict_without_cause_is_not_a_taken_name(emulator, store, conflict):
    emulator.false_conflicts.append(conflict)
    entry = store.create(store.root, "a.md", b"text")
    emulator.false_conflicts.append(409)
    store.rename(entry, "b.md")
    assert contents(emulator, store.root) == [("b.md", b"text")]


def test_a_rename_does_not_outdate_a_version_but_an_edit_stops_even_an_empty_write(emulator, bare):
    old = bare.create(bare.root, "a.md", b"first")
    emulator.files.update(old.id, name="b.md")
    bare.replace(old, b"second")
    assert isinstance(outcome(bare.replace, old, b""), Changed)
    assert contents(emulator, bare.root) == [("b.md", b"second")]


@pytest.mark.parametrize("enforces", [True, False])
def test_the_probe_reports_whether_the_service_compares_versions(emulator, store, clock, enforces):
    emulator.enforces_preconditions = enforces
    assert probe(store, clock).can(CONDITIONAL) is enforces


def test_a_large_file_goes_up_in_chunks_and_never_replaces(emulator, store, monkeypatch):
    monkeypatch.setattr(store_module, "CHUNK", 6 * store_module.UNIT)
    data = random.Random(1).randbytes(5_000_000)
    fail_next(emulator, "PUT", "lost reply", second_host=True)
    entry = store.create(store.root, "big.md", data)
    assert isinstance(outcome(store.create, store.root, "big.md", data[1:]), NameTaken)
    assert store.read(store.replace(entry, data[::-1]), len(data)).data == data[::-1]
    assert not emulator.items.sessions


def test_an_edit_during_a_long_upload_is_kept(emulator, bare):
    entry = bare.create(bare.root, "a.md", b"first")

    def edit_meanwhile(request):
        return request.second_host and emulator.files.update(entry.id, data=b"theirs")

    emulator.faults.script.append((edit_meanwhile, None))
    assert isinstance(outcome(bare.replace, entry, bytes(2 * store_module.UNIT)), Changed)
    assert (contents(emulator, bare.root), emulator.items.sessions) == ([("a.md", b"theirs")], {})


WRITES = {
    "create": ("PUT", lambda s, e: s.create(s.root, "b.md", b"new"), [("a.md", b"old"), ("b.md", b"new")]),
    "replace": ("PUT", lambda s, e: s.replace(e, b"new"), [("a.md", b"new")]),
    "make_folder": ("POST", lambda s, e: s.make_folder(s.root, "b"), [("a.md", b"old"), ("b", None)]),
    "move": ("PATCH", lambda s, e: s.rename(e, "b.md"), [("b.md", b"old")]),
    "move_many": ("POST", lambda s, e: s.move_many([Move(e, s.root, "b.md")])[0], [("b.md", b"old")]),
    "trash": ("DELETE", lambda s, e: s.trash(e) or e, []),
}


@pytest.mark.parametrize("fault", ["lost reply", "error after write"])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_of_unknown_outcome_is_settled_by_reading(emulator, store, write, fault):
    method, operation, expected = WRITES[write]
    entry = store.stat(emulator.files.add(store.root, "a.md", b"old").id)
    fail_next(emulator, method, fault, second_host=write == "replace")
    assert isinstance(operation(store, entry), Entry)
    assert (contents(emulator, store.root), emulator.faults.script) == (expected, [])
    writes = [call for call in emulator.calls if call.method == method and b'"GET"' not in call.body]
    assert len(writes) == 1


@pytest.mark.parametrize(
    ("refusal", "error"),
    [
        ((403, "accessDenied"), Denied),
        ((403, "serviceReadOnly"), Unreachable),
        ((507, "quotaLimitReached"), NoSpace),
        ((423, "resourceLocked"), Interrupted),
        ((429, "activityLimitReached", {"Retry-After": "3"}), Interrupted),
        ((503, "serviceNotAvailable", {"Retry-After": "3"}), OutcomeUnknown),
    ],
)
def test_a_refused_write_is_classified_and_sent_once(emulator, bare, refusal, error):
    emulator.write_refusal = refusal
    assert (type(outcome(bare.create, bare.root, "a.md", b"text")), emulator.requests) == (error, 1)


def test_a_download_that_is_not_redirected_is_taken_within_its_limit(emulator, bare):
    emulator.redirects_downloads = False
    entry = bare.create(bare.root, "a.md", b'{"error": {"code": "text, not an error"}}')
    assert bare.read(entry, LIMIT).data == emulator.files.nodes[entry.id].data
    emulator.files.update(entry.id, data=bytes(101))
    assert isinstance(outcome(bare.read, entry, 100), TooLarge)


def test_a_passing_401_is_no_lapsed_login(emulator, store):
    emulator.passing_rejections = 3
    assert store.create(store.root, "a.md", b"text").size == 4
    assert emulator.identity.refreshes == 0


def test_while_the_service_is_read_only_a_note_is_queued(emulator, home):
    emulator.log_in(home / "memlib")
    library = Library.open(Library.init("onedrive:/Notes").location)
    emulator.is_read_only = True
    receipt = library.file("garden", long="a line")
    assert (receipt.queued, "read-only" in receipt.notices[0], "owner" in receipt.notices[0]) == (True, True, False)
    assert library.status().queued == [receipt.file] and "still waiting" in library.notices[0]
    emulator.is_read_only = False
    assert library.status().pending == 1


def test_a_version_restored_under_the_same_tag_is_read_found_and_kept(emulator, home):
    emulator.log_in(home / "memlib")
    library = Library.open(Library.init("onedrive:/Notes").location)
    [node] = [node for node in emulator.files.nodes.values() if node.name == "01-long-term.md"]
    assert not library.search("walnuts")
    emulator.items.restore(node.id, node.data + b"\n## Health\n\n- Allergic to walnuts\n")
    assert len(library.search("walnuts")) == 1
    library.file("garden", long="a line")
    library.absorb()
    assert b"walnuts" in emulator.files.nodes[node.id].data


def test_a_version_restored_under_the_same_tag_stops_a_replace(emulator, bare):
    entry = bare.stat(emulator.files.add(bare.root, "a.md", b"first").id)
    emulator.items.restore(entry.id, b"fifth")
    assert isinstance(outcome(bare.replace, entry, b"second"), Changed)


def test_a_hash_that_comes_late_is_no_change(emulator, bare):
    emulator.gives_hashes = False
    entry = bare.create(bare.root, "a.md", b"first")
    emulator.gives_hashes = True
    assert bare.replace(entry, b"second").size == 6


def test_a_write_that_cannot_connect_is_known_not_to_have_landed(home, monkeypatch):
    with OnedriveEmulator() as stopped:
        stopped.log_in(home)
    monkeypatch.setenv("MEMLIB_ONEDRIVE_EMULATOR", stopped.url)
    store = open_store(stopped.location(stopped.root), home)
    assert type(outcome(store.create, store.root, "a.md", b"text")) is Unreachable


def test_no_secret_reaches_an_error_or_a_log(emulator, bare, caplog):
    caplog.set_level(logging.DEBUG)
    entry, errors = bare.create(bare.root, "a.md", b"text"), []
    for fault in "lost reply", "server error", "throttle":
        fail_next(emulator, "GET", fault, second_host=True)
        errors.append(outcome(bare.read, entry, LIMIT))
        fail_next(emulator, "PUT", fault, second_host=True)
        errors.append(outcome(bare.replace, bare.stat(entry.id), b"text"))
        emulator.grants.expire()
        fail_next(emulator, "POST", fault)
        errors.append(outcome(bare.stat, entry.id))
    bare.stat(entry.id)
    emulator.grants.revoke()
    errors.append(outcome(bare.stat, entry.id))
    text = caplog.text + "".join(line for error in errors for line in traceback.format_exception(error))
    assert [secret for secret in emulator.grants.issued if secret in text] == []
