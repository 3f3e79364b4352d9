"""The git store keeps the store contract, in a working tree alone and through a remote."""

import pytest

from memlib.backends import open_store, path_of
from tests.backends.contract import StoreContract
from tests.backends.git_repositories import bare, connect


class TestInAWorkingTree(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return connect(tmp_path / "notes", create=True)


@pytest.mark.slow
class TestThroughARemote(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return connect(f"{bare(tmp_path)}#deep/down", create=True)


def test_a_store_says_where_its_files_are(tmp_path, home):
    notes, remote = tmp_path.resolve() / "notes", bare(tmp_path.resolve())
    for store in connect(notes, create=True), open_store(str(notes), home):
        assert (store.local_folder, store.cloned_from, path_of(store.location)) == (str(notes), None, str(notes))
    clone = connect(f"{remote}#deep/down", create=True)
    assert (clone.local_folder, clone.cloned_from) == (None, (str(remote), "deep/down"))
