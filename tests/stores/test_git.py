"""The git store keeps the store contract, in a working tree alone and through a remote."""

import pytest

from tests.stores.contract import StoreContract
from tests.stores.git_repositories import bare, connect


class TestInAWorkingTree(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return connect(tmp_path / "notes", create=True)


class TestThroughARemote(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return connect(f"{bare(tmp_path)}#deep/down", create=True)
