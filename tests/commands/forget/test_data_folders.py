"""The registry of this machine's data folders is complete, and true in what it says of each."""

import re
from fnmatch import fnmatch
from pathlib import Path
from typing import get_args

import pytest

import memlib
from memlib import Library
from memlib.assistants.mcp import http
from memlib.assistants.mcp.remote.grants import Grants
from memlib.backends import open_store
from memlib.commands.forget.machine import CLEARERS
from memlib.commands.repeats import file_once
from memlib.local import activity, folders
from memlib.local.folders import FOLDERS, ClearedByCommand, LeftAlone
from tests.assistants.test_hooks import hook
from tests.backends.git_repositories import bare
from tests.cloud.conftest import cloud, offline, service  # noqa: F401
from tests.commands.distill.talk import exchanges, saved
from tests.commands.forget.traces import ADDRESS, holding
from tests.commands.search.test_embeddings import server  # noqa: F401
from tests.support import note, tree

FACT = f"[stated] home_address: {ADDRESS}"


def declaration_of(name):
    found = [folder for folder in FOLDERS if fnmatch(name, folder.name)]
    assert len(found) == 1, f"Declare {name} once in memlib/local/folders.py, with what `forget` does to it."
    return found[0]


def folders_with_the_address(data):
    return {declaration_of(path.partition("/")[0]) for path in holding(tree(data))}


def use_every_local_feature(library, tmp_path):
    file_once(library, note("home", long=[FACT], short=[f"Van: due at {ADDRESS}"]).decode(), "test")
    (tmp_path / "MEMORY.md").write_text(f"# Post\n\n- Parcels go to {ADDRESS}.\n", encoding="utf-8")
    library.import_path(tmp_path / "MEMORY.md")
    library.distill(saved(tmp_path / "talk.jsonl", exchanges(f"I live at {ADDRESS}")))
    library.flush(True)
    library.flush(False)
    Library.run_schedule()
    library.rewrite(library.sheet("home").base, [f"write s1: Van: it is due at {ADDRESS}"], "test")
    library.reindex()
    library.doctor()
    for event in "start", "prompt", "stop":
        hook(event)
    library.install("claude-desktop", prove=False)
    library.install("connector")
    http._token()
    Grants().pair()


def write_in_place(library, data):
    store = open_store(library.location, data)
    entry = store.create(store.root, "scratch.md", b"old")
    store.trash(store.replace(entry, ADDRESS.encode(), in_place=True))


@pytest.mark.usefixtures("model", "server")
@pytest.mark.parametrize("service", ["dropbox"], indirect=True)
def test_every_folder_is_declared_and_forget_clears_them(tmp_path, home, monkeypatch, cloud, offline):  # noqa: F811
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")
    monkeypatch.setattr("memlib.view.cache.WORTH_CACHING", 0)
    data, library = home / "memlib", Library.open()
    use_every_local_feature(library, tmp_path)
    write_in_place(library, data)
    remote = Library.init(cloud.location(cloud.files.add(cloud.root, "Notes").id)).location
    cloned = Library.init(f"git:{bare(tmp_path)}").location
    for location in remote, cloned:
        Library.open(location).file("home", long=FACT)
        Library.open(location).search("address")
    with offline():
        assert Library.open(remote).file("home", short=f"Keys: at {ADDRESS}").queued

    # The embedding model has to be downloaded, so it alone is missing.
    assert {declaration_of(path.name) for path in data.iterdir()} == {*FOLDERS} - {folders.MODELS}
    assert {path.name for path in folders.ACTIVITY.path().iterdir()} <= {*get_args(activity.RecordKind)}
    with_text = folders_with_the_address(data)
    assert with_text >= {folders.ACTIVITY, folders.SUBMISSIONS, folders.SEARCH_INDEX, folders.CACHE, folders.OUTBOX}
    assert all(folder.has_text for folder in with_text)

    for location in library.location, remote, cloned:
        assert Library.open(location, check=False).forget(text=ADDRESS, agree=True).done
    assert folders_with_the_address(data) == set()
    assert not [*folders.RECENT_FILINGS.path().glob("*.sent")]


def test_no_folder_with_text_is_left_alone_and_each_that_a_command_clears_has_its_code():
    assert [folder.name for folder in FOLDERS if folder.has_text and isinstance(folder.on_forget, LeftAlone)] == []
    assert {*CLEARERS} == {folder for folder in FOLDERS if isinstance(folder.on_forget, ClearedByCommand)}


def test_no_code_names_a_data_folder_except_through_the_registry():
    package = Path(memlib.__file__).parent
    # Outside the backends, `home` may be the user's own folder.
    joins = {package: r"data_home\(\) /", package / "backends": r"\bhome /"}
    for top, join in joins.items():
        sources = [*top.resolve().rglob("*.py")]
        assert sources
        assert [path.name for path in sources if re.search(join, path.read_text(encoding="utf-8"))] == []
