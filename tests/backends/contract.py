"""What every store promises. A backend joins with `class TestX(StoreContract)` and a `store` fixture.

The fixture gives a store whose root is an empty scratch folder. Tests branch on `store.traits` alone, and wait up
to `traits.lag` for a write to show.
"""

import pytest

from memlib.backends.errors import BadName, Changed, NameTaken, NotFound, StoreError, TooLarge
from memlib.backends.store import Content, Entry, Move, outcome
from memlib.clock import Clock

LIMIT = 1_000_000
NAMES = ["two words.md", "Ann's copy (1).md", "100% #1 [a]+b&c.md", "%41.md", "café ñ.md", "記憶.md", "-n.md", ".dot"]
BYTES = {
    "empty": b"",
    "line ends": b"one\r\ntwo\rthree\nno end",
    "BOM": b"\xef\xbb\xbftext\r\n",
    "NUL": b"a\0b\0",
    "UTF-16": "é 記憶\r\n".encode("utf-16"),
    "every byte": bytes(range(256)) * 1200,
}


def settles(store, observe, expected):
    """Assert that `observe()` comes to give `expected` within the store's lag."""
    for _ in Clock().attempts(store.traits.lag):
        seen = outcome(observe)
        if seen == expected:
            break
    assert seen == expected


def holds(store, entry, data):
    settles(store, lambda: store.read(entry, LIMIT).data, data)


def lists(store, folder, *names):
    settles(store, lambda: sorted(entry.name for entry in store.list(folder)), sorted(names))


def finds(store, folder, name, *entries):
    settles(store, lambda: sorted(entry.id for entry in store.find(folder, name)), sorted(e.id for e in entries))


def is_gone(store, id):
    settles(store, lambda: type(outcome(store.stat, id)), NotFound)


def put(store, name, data=b"text", folder=None):
    """Create a file and wait until it shows."""
    entry = store.create(folder or store.root, name, data)
    holds(store, entry, data)
    return entry


def trashed(store, entry):
    store.trash(entry)
    is_gone(store, entry.id)
    return entry


class StoreContract:
    def test_the_root_is_an_empty_folder(self, store):
        root = store.stat(store.root)
        assert (root.id, root.kind) == (store.root, "folder")
        assert not store.list(store.root)
        assert store.location

    def test_a_store_in_order_has_nothing_to_report(self, store):
        assert not store.refresh()
        assert store.offline is None
        assert not store.queued()

    def test_every_call_describes_a_new_file_alike(self, store):
        made = put(store, "a.md", b"hello")
        lists(store, store.root, "a.md")
        finds(store, store.root, "a.md", made)
        read = store.read(made, LIMIT).entry
        for entry in made, read, store.stat(made.id), *store.list(store.root), *store.find(store.root, "a.md"):
            assert entry[:5] == (made.id, "a.md", store.root, "file", 5)
            assert entry.modified.utcoffset() is not None
            assert entry.writable
            assert entry.version in (None, made.version)
            assert entry.checksum in (None, store.checksum(b"hello"))
        assert read.version == made.version is not None

    def test_a_checksum_tells_contents_apart_where_there_is_one(self, store):
        assert store.checksum(b"one") is None or store.checksum(b"one") != store.checksum(b"two")

    @pytest.mark.parametrize("data", BYTES.values(), ids=BYTES)
    def test_bytes_come_back_exactly(self, store, data):
        made = put(store, "a.md", data)
        assert made.size == len(data)
        holds(store, store.replace(made, data + data[:9]), data + data[:9])

    def test_awkward_names_are_kept(self, store):
        folder = store.make_folder(store.root, "Zoë's (old) #2 100%")
        made = [put(store, name, name.encode()) for name in NAMES]
        lists(store, store.root, folder.name, *NAMES)
        for name, entry in zip(NAMES, made, strict=True):
            finds(store, store.root, name, entry)
        for name, entry in zip(NAMES, store.move_many([Move(e, folder.id, e.name) for e in made]), strict=True):
            holds(store, entry, name.encode())
        lists(store, folder.id, *NAMES)

    @pytest.mark.parametrize("name", ["", ".", "..", "../a.md", "a/b.md", "/a.md", "a\\b.md", "a\0.md"], ids=ascii)
    def test_a_path_is_not_a_name(self, store, name):
        entry = put(store, "a.md")
        assert isinstance(outcome(store.create, store.root, name, b"text"), BadName)
        assert isinstance(outcome(store.make_folder, store.root, name), BadName)
        assert isinstance(outcome(store.rename, entry, name), BadName)
        lists(store, store.root, "a.md")

    def test_find_matches_whole_names_in_one_folder(self, store):
        folder = store.make_folder(store.root, "sub")
        put(store, "inner.md", folder=folder.id)
        note = put(store, "note.md")
        finds(store, store.root, "sub", folder)
        for name in "note", "ote.md", "note.md.txt", "inner.md":
            assert not store.find(store.root, name)
        # A store that folds case may answer with the other spelling.
        assert [entry.name.lower() for entry in store.find(store.root, "NOTE.md")] in ([], [note.name])

    def test_find_many_answers_for_every_name(self, store):
        made = put(store, "a.md")
        finds(store, store.root, "a.md", made)
        found = store.find_many(store.root, ["a.md", "b.md"])
        assert {name: [entry.id for entry in found[name]] for name in found} == {"a.md": [made.id], "b.md": []}

    def test_empty_batches_are_empty(self, store):
        assert not store.find_many(store.root, [])
        assert not store.read_many([], LIMIT)
        assert not store.move_many([])
        assert not store.create_many(store.root, {})

    def test_create_never_replaces(self, store):
        first = put(store, "a.md", b"first")
        second = outcome(store.create, store.root, "a.md", b"second")
        if store.traits.exclusive_create:
            assert isinstance(second, NameTaken)
            assert "a.md" in str(second)
            lists(store, store.root, "a.md")
        else:
            finds(store, store.root, "a.md", first, second)
            holds(store, second, b"second")
        holds(store, first, b"first")

    def test_create_refuses_a_taken_name_even_for_the_same_bytes(self, store):
        put(store, "a.md", b"same")
        second = outcome(store.create, store.root, "a.md", b"same")
        assert isinstance(second, NameTaken if store.traits.exclusive_create else Entry)

    def test_a_name_in_another_case_never_replaces(self, store):
        first = put(store, "a.md", b"first")
        assert isinstance(outcome(store.create, store.root, "A.md", b"second"), Entry | NameTaken)
        holds(store, first, b"first")

    def test_files_and_folders_never_replace_each_other(self, store):
        file, folder = put(store, "file"), store.make_folder(store.root, "folder")
        inner = put(store, "inner.md", folder=folder.id)
        expected = NameTaken if store.traits.exclusive_create else Entry
        assert isinstance(outcome(store.make_folder, store.root, "file"), expected)
        assert isinstance(outcome(store.make_folder, store.root, "folder"), expected)
        assert isinstance(outcome(store.create, store.root, "folder", b"text"), expected)
        holds(store, file, b"text")
        holds(store, inner, b"text")

    def test_the_limit_is_exact(self, store):
        entry = put(store, "a.md", b"12345")
        assert store.read(entry, 5).data == b"12345"
        with pytest.raises(TooLarge, match=r"a\.md"):
            store.read(entry, 4)

    def test_the_limit_holds_for_a_file_that_has_grown(self, store):
        small = put(store, "a.md", b"1")
        holds(store, store.replace(small, b"123456"), b"123456")
        settles(store, lambda: type(outcome(store.read, small, 5)), TooLarge)

    def test_a_folder_cannot_be_read(self, store):
        with pytest.raises(StoreError):
            store.read(store.make_folder(store.root, "sub"), LIMIT)

    def test_read_many_keeps_order_and_reports_each_failure(self, store):
        a, big, b = put(store, "a.md", b"a"), put(store, "big.md", b"too big"), put(store, "b.md", b"b")
        gone = trashed(store, put(store, "gone.md", b"g"))
        results = store.read_many([b, gone, big, a], 3)
        assert [type(result) for result in results] == [Content, NotFound, TooLarge, Content]
        assert (results[0].data, results[3].data) == (b"b", b"a")
        assert results[0].entry.version == b.version

    def test_peek_gives_the_bytes_or_nothing(self, store):
        entry = put(store, "a.md", b"text")
        assert store.peek(entry, LIMIT) in (b"text", None)
        assert store.peek(entry, 3) is None

    @pytest.mark.parametrize("in_place", [False, True])
    def test_replace_keeps_the_id_and_changes_the_version(self, store, in_place):
        entry = made = put(store, "a.md", b"first")
        for data in b"fifth", b"a longer text", b"short", b"":
            before, entry = entry, store.replace(entry, data, in_place=in_place)
            assert entry[:5] == (made.id, "a.md", store.root, "file", len(data))
            assert entry.version not in (None, before.version)
            holds(store, entry, data)
        lists(store, store.root, "a.md")

    @pytest.mark.parametrize("in_place", [False, True])
    def test_replace_refuses_a_stale_version(self, store, in_place):
        stale = put(store, "a.md", b"first")
        fresh = store.replace(stale, b"fifth")
        holds(store, fresh, b"fifth")
        with pytest.raises(Changed, match=r"a\.md"):
            store.replace(stale, b"lost update", in_place=in_place)
        holds(store, fresh, b"fifth")

    def test_reading_an_old_entry_gives_the_version_of_the_bytes_read(self, store):
        old = put(store, "a.md", b"first")
        store.replace(old, b"second")
        holds(store, old, b"second")
        holds(store, store.replace(store.read(old, LIMIT).entry, b"third"), b"third")

    def test_changing_one_file_does_not_outdate_another(self, store):
        a, b = put(store, "a.md", b"a"), put(store, "b.md", b"b")
        store.replace(a, b"new a")
        holds(store, store.replace(b, b"new b"), b"new b")

    def test_a_new_folder_is_listed_and_empty(self, store):
        folder = store.make_folder(store.root, "sub")
        assert (folder.name, folder.parent, folder.kind) == ("sub", store.root, "folder")
        lists(store, store.root, "sub")
        lists(store, folder.id)
        assert store.stat(folder.id).kind == store.list(store.root)[0].kind == "folder"

    def test_a_listing_is_one_level_deep(self, store):
        outer = store.make_folder(store.root, "outer")
        inner = store.make_folder(outer.id, "inner")
        file = put(store, "a.md", folder=inner.id)
        lists(store, store.root, "outer")
        lists(store, outer.id, "inner")
        assert (inner.parent, file.parent) == (outer.id, inner.id)
        assert store.traits.stable_ids or file.id == "outer/inner/a.md"

    def test_a_folder_outlives_its_last_file(self, store):
        folder = store.make_folder(store.root, "sub")
        trashed(store, put(store, "a.md", folder=folder.id))
        lists(store, folder.id)
        lists(store, store.root, "sub")

    def test_rename_keeps_the_folder_and_frees_the_name(self, store):
        renamed = store.rename(put(store, "a.md", b"first"), "b.md")
        assert (renamed.name, renamed.parent) == ("b.md", store.root)
        lists(store, store.root, "b.md")
        put(store, "a.md", b"second")
        holds(store, renamed, b"first")

    def test_a_move_keeps_the_bytes_and_a_stable_id(self, store):
        folder, entry = store.make_folder(store.root, "sub"), put(store, "a.md")
        moved = store.move(entry, folder.id, "b.md")
        assert moved[:5] == (entry.id if store.traits.stable_ids else "sub/b.md", "b.md", folder.id, "file", 4)
        holds(store, moved, b"text")
        lists(store, store.root, "sub")
        finds(store, folder.id, "b.md", moved)
        finds(store, store.root, "a.md")
        if not store.traits.stable_ids:
            is_gone(store, entry.id)

    def test_a_file_that_has_changed_is_still_moved_and_described_anew(self, store):
        folder, old = store.make_folder(store.root, "sub"), put(store, "a.md", b"first")
        holds(store, store.replace(old, b"first, grown"), b"first, grown")
        moved = store.move(old, folder.id, "a.md")
        assert moved.size == len(b"first, grown")
        assert moved.version != old.version
        assert moved.checksum in (None, store.checksum(b"first, grown"))
        holds(store, moved, b"first, grown")

    def test_a_move_never_replaces(self, store):
        folder = store.make_folder(store.root, "sub")
        there, here = put(store, "a.md", b"there", folder.id), put(store, "a.md", b"here")
        moved = outcome(store.move, here, folder.id, "a.md")
        if store.traits.exclusive_create:
            assert isinstance(moved, NameTaken)
        else:
            finds(store, folder.id, "a.md", there, moved)
        holds(store, there, b"there")
        holds(store, here, b"here")

    def test_a_folder_moves_with_its_contents(self, store):
        folder, outer = store.make_folder(store.root, "sub"), store.make_folder(store.root, "outer")
        put(store, "a.md", folder=folder.id)
        moved = store.move(folder, outer.id, "renamed")
        assert (moved.kind, moved.parent) == ("folder", outer.id)
        lists(store, store.root, "outer")
        lists(store, moved.id, "a.md")
        holds(store, store.list(moved.id)[0], b"text")

    def test_move_many_keeps_order_and_reports_each_failure(self, store):
        folder = store.make_folder(store.root, "sub")
        a, b, c = (put(store, f"{name}.md", name.encode()) for name in "abc")
        gone = trashed(store, put(store, "gone.md"))
        names = ["1.md", "2.md", "../3.md", "4.md"]
        results = store.move_many([Move(e, folder.id, name) for e, name in zip([b, gone, c, a], names, strict=True)])
        assert [type(result) for result in results] == [Entry, NotFound, BadName, Entry]
        holds(store, results[0], b"b")
        holds(store, results[3], b"a")
        lists(store, folder.id, "1.md", "4.md")
        lists(store, store.root, "c.md", "sub")

    def test_two_moves_to_one_name_lose_neither_file(self, store):
        entries = [put(store, "a.md", b"a"), put(store, "b.md", b"b")]
        results = store.move_many([Move(entry, store.root, "c.md") for entry in entries])
        assert sum(isinstance(result, NameTaken) for result in results) == store.traits.exclusive_create
        for entry, result, data in zip(entries, results, [b"a", b"b"], strict=True):
            holds(store, entry if isinstance(result, NameTaken) else result, data)

    def test_a_trashed_file_is_not_found_and_not_revived(self, store):
        gone = trashed(store, put(store, "a.md"))
        finds(store, store.root, "a.md")
        settles(store, lambda: type(outcome(store.read, gone, LIMIT)), NotFound)
        # A store that checks the version first cannot tell a file that is gone from one that has changed.
        assert isinstance(outcome(store.replace, gone, b"revived"), NotFound | Changed)
        assert isinstance(outcome(store.rename, gone, "b.md"), NotFound)
        assert isinstance(outcome(store.trash, gone), NotFound)
        lists(store, store.root)
        put(store, "a.md", b"the name is free")

    def test_a_trashed_folder_takes_its_contents(self, store):
        folder, kept = store.make_folder(store.root, "sub"), put(store, "sub.md")
        inner = put(store, "a.md", folder=folder.id)
        trashed(store, folder)
        is_gone(store, inner.id)
        settles(store, lambda: type(outcome(store.list, folder.id)), NotFound)
        lists(store, store.root, "sub.md")
        holds(store, kept, b"text")

    def test_nothing_goes_into_a_folder_that_is_gone(self, store):
        gone, entry = trashed(store, store.make_folder(store.root, "sub")), put(store, "a.md")
        assert isinstance(outcome(store.create, gone.id, "b.md", b"text"), NotFound)
        assert isinstance(outcome(store.make_folder, gone.id, "inner"), NotFound)
        assert isinstance(outcome(store.move, entry, gone.id, "a.md"), NotFound)
        lists(store, store.root, "a.md")

    def test_create_many_keeps_order_and_reports_each_failure(self, store):
        taken = put(store, "taken.md")
        results = store.create_many(store.root, {"b.md": b"b", "../c.md": b"c", "taken.md": b"", "a.md": b"a"})
        second = NameTaken if store.traits.exclusive_create else Entry
        assert [type(result) for result in results] == [Entry, BadName, second, Entry]
        for entry, data in (results[0], b"b"), (results[3], b"a"), (taken, b"text"):
            holds(store, entry, data)

    def test_forgetting_in_a_subfolder_changes_only_what_it_names(self, store):
        folder = store.make_folder(store.root, "absorbed")
        archived = store.move(put(store, "a.md", b"private"), folder.id, "a.md")
        doomed, other = put(store, "b.md", b"private", folder.id), put(store, "c.md", b"other", folder.id)
        stale = store.replace(store.read(archived, LIMIT).entry, b"still private")
        redacted = store.redact(stale, b"clean")
        assert redacted[:5] == (archived.id, "a.md", folder.id, "file", 5)
        holds(store, redacted, b"clean")
        assert isinstance(outcome(store.redact, stale, b"lost update"), Changed)
        store.erase(doomed)
        is_gone(store, doomed.id)
        assert isinstance(outcome(store.erase, doomed), NotFound)
        assert not store.unsaved()
        store.revise_unsaved(lambda name, data: pytest.fail(f"{name} is saved"))
        assert all(what and remedy for what, remedy in store.erase_traces([redacted, doomed, other, folder]))
        lists(store, folder.id, "a.md", "c.md")
        holds(store, other, b"other")
        holds(store, store.replace(redacted, b"later"), b"later")

    def test_an_id_from_another_store_is_not_found(self, store):
        with pytest.raises(NotFound):
            store.stat("1AbCdEfGhIjKlMnOpQrStUvWxYz012345")

    def test_within_makes_a_folder_the_root(self, store):
        put(store, "outside.md")
        folder = store.make_folder(store.root, "Memory")
        inner = store.within(folder)
        made = put(inner, "a.md")
        assert made.parent == inner.root
        assert inner.root == folder.id if store.traits.stable_ids else made.id == "a.md"
        assert (inner.traits, inner.stat(inner.root).kind) == (store.traits, "folder")
        assert inner.location != store.location
        lists(inner, inner.root, "a.md")
        lists(store, folder.id, "a.md")
        lists(store, store.root, "Memory", "outside.md")
